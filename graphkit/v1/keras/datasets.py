"""`keras.datasets`.

A download must match its published checksum. A file that is already in the cache is the user's own
copy: it is read if it is whole, with a warning if it is not the published one.
"""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np

from graphkit.formats import arrays, download, files, idx
from graphkit.v1.api import export
from graphkit.v1.keras.file_utils import cache_path, unpack_tar
from graphkit.v1.layers import config
from graphkit.v1.platform import logging

KERAS_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
CIFAR_URL = "https://www.cs.toronto.edu/~kriz/"
CHECKSUMS = {
    "mnist.npz": "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1",
    "cifar-10-python.tar.gz": "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce",
    "cifar-100-python.tar.gz": "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
    "boston_housing.npz": "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5",
    "imdb.npz": "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f",
    "imdb_word_index.json": "bfafd718b763782e994055a2d397834f",
    "reuters.npz": "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916",
    "reuters_word_index.json": "4d44cc38712099c9e383dc6e5f11a921",
}
_FASHION_CHECKSUMS = (
    "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "25c81989df183df01b3e8a0aad5dffbe",
    "bef4ecab320f06d8554ea6380940ec79",
    "bb300cfdad3c16e7a12a480ee83cd310",
)
_PARTS = ("x_train", "y_train", "x_test", "y_test")

Pair = tuple[np.ndarray, np.ndarray]
Split = tuple[Pair, Pair]


def _cached(name: str, path: files.Path, base_url: str) -> str:
    """The local copy, at `path` in the cache, of the published file `name`."""
    local = cache_path("datasets", path)
    if not os.path.exists(local):
        return download.fetch(base_url + name, local, CHECKSUMS[name])
    if not download.has_checksum(local, CHECKSUMS[name]):
        logging.warning("%s is not the published %s; delete it to download that one.", local, name)
    return local


def _pairs(name: str, path: files.Path, keys: tuple[str, ...]) -> list[Pair]:
    local = _cached(name, path, KERAS_URL)
    values = arrays.read_npz(local, keys)
    pairs = list(zip(values[::2], values[1::2]))
    for x, y in pairs:
        if x.shape[:1] != y.shape[:1]:
            raise files.damaged(local, f"it has samples {x.shape} and labels {y.shape}")
    return pairs


@export("keras.datasets.mnist.load_data")
def load_mnist(path: files.Path = "mnist.npz") -> Split:
    train, test = _pairs("mnist.npz", path, _PARTS)
    return train, test


@export("keras.datasets.fashion_mnist.load_data")
def load_fashion_mnist() -> Split:
    paths = idx.fetch_set(cache_path("datasets", "fashion-mnist"), KERAS_URL, _FASHION_CHECKSUMS)
    return idx.read_labelled(*paths[:2]), idx.read_labelled(*paths[2:])


def _cifar_folder(name: str, published: str) -> str:
    folder = cache_path("datasets", name)
    if not os.path.isdir(folder):
        # Keras names the archive after its folder; a browser keeps the published name.
        saved_as = published if os.path.exists(cache_path("datasets", published)) else f"{name}.tar.gz"
        unpack_tar(_cached(published, saved_as, CIFAR_URL), os.path.dirname(folder))
    return folder


def _cifar(folder: str, names: list[str], label_key: str, label_dtype: type) -> Pair:
    images, labels = zip(*(arrays.read_cifar(os.path.join(folder, name), label_key) for name in names))
    x = np.concatenate(images)
    if config.image_data_format() == "channels_last":
        x = np.ascontiguousarray(x.transpose(0, 2, 3, 1))
    return x, np.concatenate(labels).astype(label_dtype).reshape(-1, 1)


@export("keras.datasets.cifar10.load_data")
def load_cifar10() -> Split:
    folder = _cifar_folder("cifar-10-batches-py", "cifar-10-python.tar.gz")
    batches = [f"data_batch_{number}" for number in range(1, 6)]
    return _cifar(folder, batches, "labels", np.uint8), _cifar(folder, ["test_batch"], "labels", np.uint8)


@export("keras.datasets.cifar100.load_data")
def load_cifar100(label_mode: str = "fine") -> Split:
    if label_mode not in ("fine", "coarse"):
        raise ValueError(f"label_mode must be 'fine' or 'coarse', got {label_mode!r}")
    folder, key = _cifar_folder("cifar-100-python", "cifar-100-python.tar.gz"), f"{label_mode}_labels"
    return _cifar(folder, ["train"], key, np.int64), _cifar(folder, ["test"], key, np.int64)


@export("python.keras.datasets.cifar.load_batch")
def load_batch(fpath: files.Path, label_key: str = "labels") -> tuple[np.ndarray, list[int]]:
    images, labels = arrays.read_cifar(fpath, label_key)
    return images, labels.tolist()


def _shuffled(pairs: list[Pair], seed: int | None) -> Pair:
    """The pairs, each shuffled by NumPy's global generator, end to end."""
    np.random.seed(seed)
    orders = [np.random.permutation(len(x)) for x, _ in pairs]
    xs, ys = zip(*((x[order], y[order]) for (x, y), order in zip(pairs, orders)))
    return np.concatenate(xs), np.concatenate(ys)


def _split(x: Any, y: np.ndarray, count: int) -> Split:
    return (_stacked(x[:count]), y[:count]), (_stacked(x[count:]), y[count:])


def _stacked(rows: Any) -> np.ndarray:
    """An array of the rows; of objects, if their lengths differ."""
    return np.fromiter(rows, object) if len(set(map(len, rows))) > 1 else np.array(rows)


@export("keras.datasets.boston_housing.load_data")
def load_boston_housing(
    path: files.Path = "boston_housing.npz", test_split: float = 0.2, seed: int = 113
) -> Split:
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split must be in [0, 1), got {test_split}")
    x, y = _shuffled(_pairs("boston_housing.npz", path, ("x", "y")), seed)
    return _split(x, y, int(len(x) * (1 - test_split)))


def _documents(
    pair: Pair,
    num_words: int | None,
    skip_top: int,
    maxlen: int | None,
    start_char: int | None,
    oov_char: int | None,
    index_from: int,
) -> tuple[list[list[int]], np.ndarray]:
    """Lists of word numbers, shifted and limited to a vocabulary, and their labels."""
    start = [] if start_char is None else [start_char]
    texts, labels = [start + [word + index_from for word in text] for text in pair[0]], pair[1]
    if maxlen:
        kept = [index for index, text in enumerate(texts) if len(text) < maxlen]
        if not kept:
            raise ValueError(f"No sequence is shorter than maxlen={maxlen}")
        texts, labels = [texts[index] for index in kept], labels[kept]
    limit = num_words or max(map(max, texts))
    if oov_char is None:
        return [[word for word in text if skip_top <= word < limit] for text in texts], labels
    return [[word if skip_top <= word < limit else oov_char for word in text] for text in texts], labels


@export("keras.datasets.imdb.load_data")
def load_imdb(
    path: files.Path = "imdb.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
    *,
    nb_words: int | None = None,
) -> Split:
    pairs = _pairs("imdb.npz", path, _PARTS)
    options = (nb_words or num_words, skip_top, maxlen, start_char, oov_char, index_from)
    return _split(*_documents(_shuffled(pairs, seed), *options), len(pairs[0][0]))


@export("keras.datasets.reuters.load_data")
def load_reuters(
    path: files.Path = "reuters.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    test_split: float = 0.2,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
    *,
    nb_words: int | None = None,
) -> Split:
    options = (nb_words or num_words, skip_top, maxlen, start_char, oov_char, index_from)
    texts, labels = _documents(_shuffled(_pairs("reuters.npz", path, ("x", "y")), seed), *options)
    return _split(texts, labels, int(len(texts) * (1 - test_split)))


def _word_index(name: str, path: files.Path) -> dict[str, int]:
    local = _cached(name, path, KERAS_URL)
    try:
        return json.loads(files.read_bytes(local))
    except ValueError as error:
        raise files.damaged(local, error) from None


@export("keras.datasets.imdb.get_word_index")
def imdb_word_index(path: files.Path = "imdb_word_index.json") -> dict[str, int]:
    return _word_index("imdb_word_index.json", path)


@export("keras.datasets.reuters.get_word_index")
def reuters_word_index(path: files.Path = "reuters_word_index.json") -> dict[str, int]:
    return _word_index("reuters_word_index.json", path)
