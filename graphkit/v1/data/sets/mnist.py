"""The MNIST reader of TensorFlow's tutorials: `input_data.read_data_sets`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.formats import files, idx
from graphkit.graph import dtypes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import get_default_graph
from graphkit.v1.api import export, export_value
from graphkit.v1.data.sets.base import Datasets

_MODULE = "contrib.learn.python.learn.datasets.mnist"
DEFAULT_SOURCE_URL = export_value(
    f"{_MODULE}.DEFAULT_SOURCE_URL", "https://storage.googleapis.com/cvdf-datasets/mnist/"
)
_CHECKSUMS = (
    "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "d53e105ee54ea40749a09fcbcd1e9432",
    "9fb629c4189551a2d022fa330f9573f3",
    "ec29112dd5afa0611ce80d1b7f02629c",
)
_MAX_SEED = 2**31 - 1


@export(f"{_MODULE}.dense_to_one_hot")
def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    labels = np.ravel(labels_dense)
    if labels.size and not 0 <= labels.min() <= labels.max() < num_classes:
        raise ValueError(f"Labels must be in [0, {num_classes}), got {labels.min()} to {labels.max()}")
    rows = np.zeros((len(labels), num_classes))
    rows[np.arange(len(labels)), labels] = 1
    return rows


@export(f"{_MODULE}.extract_images")
def extract_images(f: Any) -> np.ndarray:
    print("Extracting", f.name)
    return idx.parse(f.read(), f.name, 3)[..., np.newaxis]


@export(f"{_MODULE}.extract_labels")
def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    print("Extracting", f.name)
    labels = idx.parse(f.read(), f.name, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def _seed_numpy(seed: int | None) -> None:
    """Seeds NumPy's global generator from `seed`, or else from the graph's seed."""
    graph_seed = get_default_graph().seed
    if seed is not None:
        both_zero = graph_seed is not None and graph_seed % _MAX_SEED == seed % _MAX_SEED == 0
        np.random.seed(_MAX_SEED if both_zero else seed % _MAX_SEED)
    elif graph_seed is not None:
        np.random.seed(graph_seed % _MAX_SEED)


@export(f"{_MODULE}.DataSet")
class DataSet:
    """Images and labels in batches. Programs assign to the private attributes, so they are TensorFlow's."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        _seed_numpy(seed)
        dtype = dtypes.as_dtype(dtype).base_dtype
        if dtype not in (dtypes.uint8, dtypes.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"Got {len(images)} images and {len(labels)} labels")
            if reshape:
                if images.ndim != 4 or images.shape[3] != 1:
                    raise ValueError(
                        f"reshape=True needs images [count, rows, columns, 1], got {images.shape}"
                    )
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if dtype == dtypes.float32:
                images = np.multiply(images, np.float32(1 / 255), dtype=np.float32)
        self.one_hot = one_hot
        self._images, self._labels = images, labels
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = 0
        self._index_in_epoch = 0

    @property
    def images(self) -> Any:
        return self._images

    @property
    def labels(self) -> Any:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self.images[order], self.labels[order]

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, min(self._index_in_epoch + count, self._num_examples))
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next images and labels. A batch that crosses the end of an epoch is filled from the next."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and self._epochs_completed == 0 and self._index_in_epoch == 0:
            self._shuffle()
        images, labels = self._take(batch_size)
        if self._index_in_epoch <= self._num_examples:
            return images, labels
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - len(images))
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])


@export(f"{_MODULE}.read_data_sets")
def read_data_sets(
    train_dir: files.Path,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = dtypes.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> Datasets:
    """MNIST as `train`, `validation` and `test`, from `train_dir`, to which missing files are downloaded.

    By default an image is 784 floats from 0 to 1, and a label is an integer.
    """
    if fake_data:
        return Datasets._make(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3))
    url = source_url or DEFAULT_SOURCE_URL
    paths = idx.fetch_set(train_dir, url, _CHECKSUMS if url == DEFAULT_SOURCE_URL else None)
    for path in paths:
        print("Extracting", path)
    images, labels = idx.read_labelled(*paths[:2])
    if not 0 <= validation_size <= len(images):
        raise ValueError(
            f"Validation size should be between 0 and {len(images)}. Received: {validation_size}."
        )

    def part(images: np.ndarray, labels: np.ndarray) -> DataSet:
        labels = dense_to_one_hot(labels, 10) if one_hot else labels
        return DataSet(images[..., np.newaxis], labels, False, one_hot, dtype, reshape, seed)

    return Datasets(
        train=part(images[validation_size:], labels[validation_size:]),
        validation=part(images[:validation_size], labels[:validation_size]),
        test=part(*idx.read_labelled(*paths[2:])),
    )


@export(f"{_MODULE}.load_mnist")
def load_mnist(train_dir: files.Path = "MNIST-data") -> Datasets:
    return read_data_sets(train_dir)


@export("contrib.learn.python.learn.datasets.load_dataset")
def load_dataset(name: str, size: str = "small", test_with_fake_data: bool = False) -> Datasets:
    """`size` and `test_with_fake_data` concern DBpedia alone."""
    if name in ("iris", "boston", "dbpedia"):
        raise UnsupportedError(f"The data set {name!r} is not shipped; read a copy with load_csv_with_header")
    if name != "mnist":
        raise ValueError(f"Name of dataset is not found: {name}")
    return load_mnist()
