"""`image_dataset_from_directory`, from later versions of Keras."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.formats import files, image_folders, images
from graphkit.graph import dtypes, errors
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.dataset import Dataset
from graphkit.v1.data.options import AUTOTUNE
from graphkit.v1.tensors import arrays, host

_CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
_RESIZERS = {"bilinear": "ResizeBilinear", "nearest": "ResizeNearestNeighbor", "bicubic": "ResizeBicubic"}


def _listing(directory: Any, labels: Any, class_names: Any, follow_links: bool) -> image_folders.Listing:
    if isinstance(labels, str):
        if labels != "inferred":
            raise ValueError(f'`labels` must be "inferred", None or a list of integers, not {labels!r}.')
        return image_folders.list_classes(directory, class_names, follow_links=follow_links)
    if class_names is not None:
        raise ValueError('`class_names` needs labels="inferred".')
    paths = image_folders.image_files(directory, follow_links=follow_links)
    if labels is not None and len(labels) != len(paths):
        raise ValueError(f"There are {len(labels)} labels, but {len(paths)} images in {directory}.")
    numbers = [0] * len(paths) if labels is None else list(labels)
    return image_folders.Listing(paths, numbers, [str(n) for n in range(max(numbers, default=0) + 1)])


def _targets(listing: image_folders.Listing, label_mode: str) -> np.ndarray:
    numbers, count = np.array(listing.labels, np.int32), len(listing.class_names)
    if label_mode == "binary":
        if count != 2:
            raise ValueError(f'label_mode="binary" needs exactly 2 classes, but found {listing.class_names}.')
        return numbers[:, None].astype(np.float32)
    return numbers if label_mode == "int" else (numbers[:, None] == np.arange(count)).astype(np.float32)


def _decoded(data: bytes, channels: int) -> np.ndarray:
    kind = images.image_format(data)
    if kind != "PNG" and not (kind == "JPEG" and channels < 4):  # Only PNG converts to any channels.
        data = images.encode_png(images.decode(data), compression=0)
    return images.decode(data, channels)


def _centre(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """The largest part of an image that has these proportions."""
    rows = max(min(image.shape[0], image.shape[1] * height // width), 1)
    columns = max(min(image.shape[1], image.shape[0] * width // height), 1)
    top, left = (image.shape[0] - rows) // 2, (image.shape[1] - columns) // 2
    return image[top : top + rows, left : left + columns]


@export("keras.preprocessing.image_dataset_from_directory", "keras.utils.image_dataset_from_directory")
def image_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: Sequence[int] = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    crop_to_aspect_ratio: bool = False,
) -> Any:
    """Batches of float32 images in [0, 255] and labels, with `class_names` and `file_paths`."""
    if label_mode not in ("int", "categorical", "binary", None):
        raise ValueError(f'`label_mode` must be "int", "categorical", "binary" or None, not {label_mode!r}.')
    if color_mode not in _CHANNELS:
        raise ValueError(f"`color_mode` must be one of {list(_CHANNELS)}, not {color_mode!r}.")
    if interpolation not in _RESIZERS:
        raise errors.UnsupportedError(
            f"`interpolation` must be one of {list(_RESIZERS)}, not {interpolation!r}"
        )
    if subset not in (("training", "validation", "both") if validation_split else (None,)):
        raise ValueError('`validation_split` goes with a `subset` of "training", "validation" or "both".')
    if validation_split and (not 0 < validation_split < 1 or (shuffle and seed is None)):
        raise ValueError("`validation_split` must be between 0 and 1, and with `shuffle` it needs a `seed`.")
    channels, (height, width) = _CHANNELS[color_mode], image_size
    listing = _listing(directory, labels, class_names, follow_links)
    targets = [] if labels is None or label_mode is None else [_targets(listing, label_mode)]
    order = np.arange(len(listing.paths))
    if shuffle:
        np.random.RandomState(np.random.randint(1_000_000) if seed is None else seed).shuffle(order)

    def read(path: bytes) -> np.ndarray:
        data = files.read_bytes(path)
        try:
            image = _decoded(data, channels)
        except errors.OpError as error:
            raise type(error).of(f"{os.fsdecode(path)}: {error.message}") from None
        return _centre(image, height, width) if crop_to_aspect_ratio else image

    def load(path: Tensor, *target: Tensor) -> Any:
        image = host.py_func(read, [path], dtypes.uint8, stateful=False)
        image.set_shape([None, None, channels])
        resized = getattr(raw, _RESIZERS[interpolation])(
            image[None], [height, width], half_pixel_centers=True
        )
        image = arrays.cast(resized[0], dtypes.float32)
        return (image, *target) if target else image

    def dataset_of(chosen: np.ndarray, shuffled: bool) -> Dataset:
        if not len(chosen):
            raise ValueError(f"No images found in {directory}. Allowed formats: {image_folders.EXTENSIONS}")
        paths = [listing.paths[i] for i in chosen]
        dataset: Any = Dataset.from_tensor_slices(
            (list(map(os.fsencode, paths)), *[y[chosen] for y in targets])
        )
        dataset = dataset.shuffle(8 * batch_size if batch_size else 1024, seed) if shuffled else dataset
        dataset = dataset.map(load, AUTOTUNE)
        dataset = (dataset.batch(batch_size) if batch_size else dataset).prefetch(AUTOTUNE)
        dataset.class_names, dataset.file_paths = listing.class_names, paths
        return dataset

    print(f"Found {len(order)} files belonging to {len(listing.class_names)} classes.")
    training, validation = np.split(order, [len(order) - int((validation_split or 0) * len(order))])
    if subset == "both":
        return [dataset_of(training, shuffle), dataset_of(validation, False)]
    return dataset_of(validation if subset == "validation" else training, shuffle)
