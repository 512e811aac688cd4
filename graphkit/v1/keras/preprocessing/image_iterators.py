"""The batch iterators that `ImageDataGenerator` makes."""

from __future__ import annotations

import os
import threading
import warnings
from typing import Any

import numpy as np

from graphkit.formats import image_folders
from graphkit.v1.api import export
from graphkit.v1.keras.preprocessing.image_files import array_to_img, img_to_array, load_img, pillow_mode
from graphkit.v1.keras.sequence import Sequence
from graphkit.v1.layers import config

_LABELLED_MODES = ("binary", "categorical", "sparse")


@export("keras.preprocessing.image.Iterator")
class Iterator(Sequence):
    """Endless batches. A subclass defines `_get_batches_of_transformed_samples(index_array)`."""

    white_list_formats = ("png", "jpg", "jpeg", "bmp", "ppm", "tif", "tiff")

    def __init__(self, n: int, batch_size: int, shuffle: bool, seed: int | None) -> None:
        self.n, self.batch_size, self.shuffle, self.seed = n, batch_size, shuffle, seed
        self.batch_index = 0
        self.total_batches_seen = 0
        self.lock = threading.Lock()
        self.index_array: Any = None
        self.index_generator = self._flow_index()

    def _set_index_array(self) -> None:
        self.index_array = np.random.permutation(self.n) if self.shuffle else np.arange(self.n)

    def _indices(self, batch: int, new_epoch: bool) -> np.ndarray:
        if self.seed is not None:
            np.random.seed(self.seed + self.total_batches_seen)
        self.total_batches_seen += 1
        if new_epoch:
            self._set_index_array()
        return self.index_array[batch * self.batch_size : (batch + 1) * self.batch_size]

    def _flow_index(self) -> Any:
        while True:
            batch = self.batch_index
            self.batch_index = batch + 1 if batch + 1 < len(self) else 0
            yield self._indices(batch, batch == 0)

    def _get_batches_of_transformed_samples(self, index_array: np.ndarray) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _get_batches_of_transformed_samples")

    def __len__(self) -> int:
        return -(-self.n // self.batch_size)

    def __getitem__(self, idx: int) -> Any:
        if idx >= len(self):
            raise ValueError(f"Asked for batch {idx}, but there are {len(self)}")
        return self._get_batches_of_transformed_samples(self._indices(idx, self.index_array is None))

    def on_epoch_end(self) -> None:
        self._set_index_array()

    def reset(self) -> None:
        self.batch_index = 0

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        return self.next()

    def next(self) -> Any:
        with self.lock:
            indices = next(self.index_generator)
        return self._get_batches_of_transformed_samples(indices)


def _subset(count: int, subset: str | None, generator: Any) -> slice:
    """The samples of a subset: validation takes the first ones."""
    if subset is None:
        return slice(None)
    if subset not in ("training", "validation"):
        raise ValueError(f"subset must be 'training' or 'validation', got {subset!r}")
    cut = int(count * generator._validation_split)
    return slice(cut) if subset == "validation" else slice(cut, None)


class _Augmenting(Iterator):
    """Passes each image through a generator, and may save the results."""

    image_shape: tuple[int, ...]
    _name_range = 10**7

    def _configure(
        self, generator: Any, data_format: str | None, dtype: Any, save_to_dir: Any, prefix: str, kind: str
    ) -> None:
        self.image_data_generator = generator
        self.data_format = config.data_format_or_default(data_format)
        self.dtype = dtype or config.floatx()
        self.save_to_dir, self.save_prefix, self.save_format = save_to_dir, prefix, kind

    def _augmented(self, images: Any, indices: np.ndarray) -> np.ndarray:
        batch = np.empty((len(indices), *self.image_shape), self.dtype)
        generator = self.image_data_generator
        for row, image in enumerate(images):
            if generator:
                image = generator.apply_transform(image, generator.get_random_transform(image.shape))
                image = generator.standardize(image)
            batch[row] = image
        for index, image in zip(indices, batch) if self.save_to_dir else ():
            name = f"{self.save_prefix}_{index}_{np.random.randint(self._name_range)}.{self.save_format}"
            array_to_img(image, self.data_format).save(os.path.join(self.save_to_dir, name))
        return batch


@export("keras.preprocessing.image.NumpyArrayIterator")
class NumpyArrayIterator(_Augmenting):
    """Batches from arrays. `x` may be a pair: the images, and one array or a list that passes unchanged."""

    _name_range = 10**4

    def __init__(
        self,
        x: Any,
        y: Any,
        image_data_generator: Any,
        batch_size: int = 32,
        shuffle: bool = False,
        sample_weight: Any = None,
        seed: int | None = None,
        data_format: str | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        dtype: Any = None,
    ) -> None:
        self._configure(image_data_generator, data_format, dtype, save_to_dir, save_prefix, save_format)
        extras = []
        if isinstance(x, tuple | list):
            x, extras = x[0], x[1] if isinstance(x[1], list) else [x[1]]
        rows = _subset(len(x), subset, image_data_generator)

        def beside(name: str, values: Any) -> Any:
            if values is not None and len(values) != len(x):
                raise ValueError(f"{name} has {len(values)} entries for {len(x)} images")
            return None if values is None else np.asarray(values)[rows]

        self.x = np.asarray(x[rows], self.dtype)
        if self.x.ndim != 4:
            raise ValueError(f"The images must have rank 4, got shape {np.shape(x)}")
        self.x_misc = [beside("An array in x", extra) for extra in extras]
        self.y, self.sample_weight = beside("y", y), beside("sample_weight", sample_weight)
        if subset and y is not None:
            if not np.array_equal(np.unique(self.y), np.unique(np.delete(y, rows, axis=0))):
                raise ValueError("The training and validation subsets have different classes; shuffle first")
        super().__init__(len(self.x), batch_size, shuffle, seed)

    def _get_batches_of_transformed_samples(self, index_array: np.ndarray) -> Any:
        self.image_shape = self.x.shape[1:]
        images = self._augmented((self.x[index].astype(self.dtype) for index in index_array), index_array)
        inputs = [images, *(extra[index_array] for extra in self.x_misc)] if self.x_misc else images
        if self.y is None:
            return inputs
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return inputs, self.y[index_array], *weights


class _FromFiles(_Augmenting):
    filepaths: list[str]
    classes: Any
    class_indices: dict[str, int]
    sample_weight: Any = None
    _class_modes: tuple[str | None, ...] = (*_LABELLED_MODES, "input", None)

    def _configure_files(
        self, target_size: Any, color_mode: str, interpolation: str, class_mode: str | None
    ) -> None:
        if class_mode not in self._class_modes:
            raise ValueError(f"class_mode must be one of {self._class_modes}, got {class_mode!r}")
        self.target_size, self.color_mode, self.interpolation = tuple(target_size), color_mode, interpolation
        self.class_mode = class_mode
        channels = len(pillow_mode(color_mode))
        last = self.data_format == "channels_last"
        self.image_shape = (*target_size, channels) if last else (channels, *target_size)

    @property
    def labels(self) -> Any:
        return self.classes

    def _load(self, index: int) -> np.ndarray:
        image = load_img(self.filepaths[index], False, self.color_mode, self.target_size, self.interpolation)
        return img_to_array(image, self.data_format, "float32")

    def _targets(self, images: np.ndarray, indices: np.ndarray) -> Any:
        if self.class_mode == "input":
            return images.copy()
        if self.class_mode != "categorical":
            return np.array([self.classes[index] for index in indices], self.dtype)
        targets = np.zeros((len(indices), len(self.class_indices)), self.dtype)
        for row, index in zip(targets, indices):
            row[self.classes[index]] = 1
        return targets

    def _get_batches_of_transformed_samples(self, index_array: np.ndarray) -> Any:
        images = self._augmented(map(self._load, index_array), index_array)
        if self.class_mode is None:
            return images
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return images, self._targets(images, index_array), *weights


@export("keras.preprocessing.image.DirectoryIterator")
class DirectoryIterator(_FromFiles):
    """Batches from a folder with one subfolder per class."""

    def __init__(
        self,
        directory: Any,
        image_data_generator: Any,
        target_size: Any = (256, 256),
        color_mode: str = "rgb",
        classes: Any = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        data_format: str | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
        dtype: Any = None,
    ) -> None:
        self._configure(image_data_generator, data_format, dtype, save_to_dir, save_prefix, save_format)
        self._configure_files(target_size, color_mode, interpolation, class_mode)
        self.directory, self.subset = directory, subset
        names = (
            list(classes) if classes is not None and len(classes) else image_folders.class_folders(directory)
        )
        self.class_indices = {name: label for label, name in enumerate(names)}
        self.filepaths, labels = [], []
        for label, name in enumerate(names):
            paths = image_folders.image_files(
                os.path.join(directory, name), self.white_list_formats, follow_links
            )
            paths = paths[_subset(len(paths), subset, image_data_generator)]
            self.filepaths += paths
            labels += [label] * len(paths)
        prefix = os.path.join(directory, "")
        self.filenames = [path.removeprefix(prefix) for path in self.filepaths]
        self.classes = np.array(labels, np.int32)
        self.samples, self.num_classes = len(labels), len(names)
        print(f"Found {self.samples} images belonging to {self.num_classes} classes.")
        super().__init__(self.samples, batch_size, shuffle, seed)


class DataFrameIterator(_FromFiles):
    """Batches from the files and labels that a pandas DataFrame lists."""

    _class_modes = (*_FromFiles._class_modes, "multi_output", "raw")

    def __init__(
        self,
        dataframe: Any,
        directory: Any,
        generator: Any,
        columns: tuple[Any, Any, Any],
        reading: tuple[Any, str, str, str | None],
        batching: tuple[int, bool, int | None],
        saving: tuple[Any, str, str],
        classes: Any,
        subset: str | None,
        validate_filenames: bool,
    ) -> None:
        self._configure(generator, generator.data_format, generator.dtype, *saving)
        self._configure_files(*reading)
        x_col, y_col, weight_col = columns
        self.directory, self.subset = directory or "", subset
        if not all(isinstance(name, str) for name in dataframe[x_col]):
            raise TypeError(f"All values in the column x_col={x_col!r} must be strings")
        if validate_filenames:
            valid = np.array([self._is_image(name) for name in dataframe[x_col]], bool)
            if not valid.all():
                first = dataframe[x_col][~valid].iloc[0]
                warnings.warn(
                    f"Ignoring {(~valid).sum()} invalid image filename(s), such as {first}", stacklevel=3
                )
            dataframe = dataframe[valid]
        if self.class_mode in _LABELLED_MODES:
            labels = self._number_classes(dataframe[y_col], classes)
            dataframe = dataframe[np.array([label != [] for label in labels], bool)]
            self.classes = [label for label in labels if label != []][
                _subset(len(dataframe), subset, generator)
            ]
        dataframe = dataframe.iloc[_subset(len(dataframe), subset, generator)]
        if self.class_mode == "raw":
            self.classes = dataframe[y_col].to_numpy()
        elif self.class_mode == "multi_output":
            if not isinstance(y_col, list):
                raise TypeError(f"With class_mode='multi_output', y_col must be a list, got {y_col!r}")
            self.classes = [np.array(dataframe[column].tolist()) for column in y_col]
        self.sample_weight = dataframe[weight_col].to_numpy() if weight_col else None
        self.filenames = dataframe[x_col].tolist()
        self.filepaths = [os.path.join(self.directory, name) for name in self.filenames]
        self.samples = len(self.filenames)
        of_classes = (
            f" belonging to {len(self.class_indices)} classes" if self.class_mode in _LABELLED_MODES else ""
        )
        checked = "validated" if validate_filenames else "non-validated"
        print(f"Found {self.samples} {checked} image filenames{of_classes}.")
        super().__init__(self.samples, *batching)

    def _is_image(self, name: str) -> bool:
        return name.lower().endswith(self.white_list_formats) and os.path.isfile(
            os.path.join(self.directory, name)
        )

    def _number_classes(self, column: Any, classes: Any) -> list[Any]:
        """Each row's class number, or its list of them; an empty list if it has none of `classes`."""
        allowed = (str, list, tuple) if self.class_mode == "categorical" else str
        if not all(isinstance(label, allowed) for label in column):
            raise TypeError(
                f"With class_mode={self.class_mode!r}, the column {column.name!r} must hold strings"
            )
        rows = [[label] if isinstance(label, str) else label for label in column]
        names = sorted(set(classes or (name for row in rows for name in row)))
        if self.class_mode == "binary" and len(names) != 2:
            raise ValueError(f"class_mode='binary' needs 2 classes, got {len(names)}")
        self.class_indices = {name: label for label, name in enumerate(names)}
        numbers = [[self.class_indices[name] for name in row if name in self.class_indices] for row in rows]
        return [row[0] if row and isinstance(label, str) else row for label, row in zip(column, numbers)]

    def _targets(self, images: np.ndarray, indices: np.ndarray) -> Any:
        if self.class_mode == "multi_output":
            return [output[indices] for output in self.classes]
        return self.classes[indices] if self.class_mode == "raw" else super()._targets(images, indices)
