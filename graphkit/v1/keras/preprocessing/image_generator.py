"""`ImageDataGenerator`. It draws from NumPy's global generator in Keras's order, so seeded runs agree."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras.preprocessing import image_transforms as transforms
from graphkit.v1.keras.preprocessing.image_iterators import (
    DataFrameIterator,
    DirectoryIterator,
    NumpyArrayIterator,
)
from graphkit.v1.layers import config

_STD_EPSILON = 1e-6
_AFFINE = ("theta", "tx", "ty", "shear", "zx", "zy")


def _draw(bound: float) -> float:
    return np.random.uniform(-bound, bound) if bound else 0


def _draw_shift(bound: Any, size: int) -> float:
    """A float bounds the shift; an integer or a list offers choices. Values below 1 are fractions."""
    if not np.any(bound):
        return 0
    if isinstance(bound, float | np.floating):
        shift = _draw(float(bound))
    else:
        shift = np.random.choice(bound) * np.random.choice([-1, 1])
    return shift * size if np.max(bound) < 1 else shift


@export("keras.preprocessing.image.ImageDataGenerator")
class ImageDataGenerator:
    def __init__(
        self,
        featurewise_center: bool = False,
        samplewise_center: bool = False,
        featurewise_std_normalization: bool = False,
        samplewise_std_normalization: bool = False,
        zca_whitening: bool = False,
        zca_epsilon: float = 1e-6,
        rotation_range: float = 0,
        width_shift_range: Any = 0.0,
        height_shift_range: Any = 0.0,
        brightness_range: Any = None,
        shear_range: float = 0.0,
        zoom_range: Any = 0.0,
        channel_shift_range: float = 0.0,
        fill_mode: str = "nearest",
        cval: float = 0.0,
        horizontal_flip: bool = False,
        vertical_flip: bool = False,
        rescale: float | None = None,
        preprocessing_function: Callable[[np.ndarray], np.ndarray] | None = None,
        data_format: str | None = None,
        validation_split: float = 0.0,
        dtype: Any = None,
    ) -> None:
        if validation_split and not 0 < validation_split < 1:
            raise ValueError(f"validation_split must be strictly between 0 and 1, got {validation_split}")
        if isinstance(zoom_range, numbers.Real):
            zoom_range = [1 - zoom_range, 1 + zoom_range]
        if brightness_range is not None:
            transforms.checked_range("brightness_range", brightness_range)
        # Scaling and whitening imply centring, and whitening takes the place of scaling.
        self.featurewise_center = featurewise_center or featurewise_std_normalization or zca_whitening
        self.featurewise_std_normalization = featurewise_std_normalization and not zca_whitening
        self.samplewise_center = samplewise_center or samplewise_std_normalization
        self.samplewise_std_normalization = samplewise_std_normalization
        self.zca_whitening, self.zca_epsilon = zca_whitening, zca_epsilon
        self.rotation_range, self.shear_range = rotation_range, shear_range
        self.width_shift_range, self.height_shift_range = width_shift_range, height_shift_range
        self.zoom_range = list(transforms.checked_range("zoom_range", zoom_range))
        self.brightness_range, self.channel_shift_range = brightness_range, channel_shift_range
        self.fill_mode, self.cval, self.interpolation_order = fill_mode, cval, 1
        self.horizontal_flip, self.vertical_flip = horizontal_flip, vertical_flip
        self.rescale, self.preprocessing_function = rescale, preprocessing_function
        self.data_format = config.data_format_or_default(data_format)
        self.dtype = dtype or config.floatx()
        axes = (1, 2, 3) if self.data_format == "channels_last" else (2, 3, 1)
        self.row_axis, self.col_axis, self.channel_axis = axes
        self._validation_split = validation_split
        self.mean: Any = None
        self.std: Any = None
        self.principal_components: Any = None

    def flow(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        shuffle: bool = True,
        sample_weight: Any = None,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
    ) -> NumpyArrayIterator:
        batching = (batch_size, shuffle, sample_weight, seed)
        saving = (save_to_dir, save_prefix, save_format)
        return NumpyArrayIterator(x, y, self, *batching, self.data_format, *saving, subset, self.dtype)

    def flow_from_directory(
        self,
        directory: Any,
        target_size: Any = (256, 256),
        color_mode: str = "rgb",
        classes: Any = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
    ) -> DirectoryIterator:
        reading = (target_size, color_mode, classes, class_mode, batch_size, shuffle, seed, self.data_format)
        saving = (save_to_dir, save_prefix, save_format)
        return DirectoryIterator(
            directory, self, *reading, *saving, follow_links, subset, interpolation, self.dtype
        )

    def flow_from_dataframe(
        self,
        dataframe: Any,
        directory: Any = None,
        x_col: str = "filename",
        y_col: Any = "class",
        weight_col: str | None = None,
        target_size: Any = (256, 256),
        color_mode: str = "rgb",
        classes: Any = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        interpolation: str = "nearest",
        validate_filenames: bool = True,
        **kwargs: Any,
    ) -> DataFrameIterator:
        if kwargs:
            warnings.warn(f"flow_from_dataframe ignores {sorted(kwargs)}, as Keras does", stacklevel=2)
        return DataFrameIterator(
            dataframe,
            directory,
            self,
            columns=(x_col, y_col, weight_col),
            reading=(target_size, color_mode, interpolation, "raw" if class_mode == "other" else class_mode),
            batching=(batch_size, shuffle, seed),
            saving=(save_to_dir, save_prefix, save_format),
            classes=classes,
            subset=subset,
            validate_filenames=validate_filenames,
        )

    def _fitted(self, option: str, statistic: Any) -> bool:
        """Whether an option is on and has the statistic that it needs."""
        if getattr(self, option) and statistic is None:
            warnings.warn(
                f"{option} has no effect until the ImageDataGenerator's fit() is called", stacklevel=3
            )
        return getattr(self, option) and statistic is not None

    def standardize(self, x: np.ndarray) -> np.ndarray:
        """Rescales and normalizes, in place where it can."""
        if self.preprocessing_function:
            x = self.preprocessing_function(x)
        if self.rescale:
            x *= self.rescale
        if self.samplewise_center:
            x -= x.mean()
        if self.samplewise_std_normalization:
            x /= x.std() + _STD_EPSILON
        if self._fitted("featurewise_center", self.mean):
            x -= self.mean
        if self._fitted("featurewise_std_normalization", self.std):
            x /= self.std + _STD_EPSILON
        if self._fitted("zca_whitening", self.principal_components):
            x = (x.reshape(-1, len(self.principal_components)) @ self.principal_components).reshape(x.shape)
        return x

    def get_random_transform(self, img_shape: tuple[int, ...], seed: int | None = None) -> dict[str, Any]:
        if seed is not None:
            np.random.seed(seed)
        return {
            "theta": _draw(self.rotation_range),
            "tx": _draw_shift(self.height_shift_range, img_shape[self.row_axis - 1]),
            "ty": _draw_shift(self.width_shift_range, img_shape[self.col_axis - 1]),
            "shear": _draw(self.shear_range),
            **dict(zip(("zx", "zy"), transforms.draw_zoom(self.zoom_range))),
            "flip_horizontal": int(np.random.random() < 0.5 and self.horizontal_flip),
            "flip_vertical": int(np.random.random() < 0.5 and self.vertical_flip),
            "channel_shift_intensity": _draw(self.channel_shift_range) if self.channel_shift_range else None,
            "brightness": None
            if self.brightness_range is None
            else np.random.uniform(*self.brightness_range),
        }

    def apply_transform(self, x: np.ndarray, transform_parameters: dict[str, Any]) -> np.ndarray:
        rows, columns, channels = self.row_axis - 1, self.col_axis - 1, self.channel_axis - 1
        x = transforms.apply_affine_transform(
            x,
            **{name: value for name, value in transform_parameters.items() if name in _AFFINE},
            row_axis=rows,
            col_axis=columns,
            channel_axis=channels,
            fill_mode=self.fill_mode,
            cval=self.cval,
            order=self.interpolation_order,
        )
        if (intensity := transform_parameters.get("channel_shift_intensity")) is not None:
            x = transforms.apply_channel_shift(x, intensity, channels)
        for name, axis in (("flip_horizontal", columns), ("flip_vertical", rows)):
            if transform_parameters.get(name):
                x = np.flip(x, axis)
        if (brightness := transform_parameters.get("brightness")) is not None:
            x = np.moveaxis(
                transforms.apply_brightness_shift(np.moveaxis(x, channels, 2), brightness), 2, channels
            )
        return x

    def random_transform(self, x: np.ndarray, seed: int | None = None) -> np.ndarray:
        return self.apply_transform(x, self.get_random_transform(x.shape, seed))

    def fit(self, x: Any, augment: bool = False, rounds: int = 1, seed: int | None = None) -> None:
        """Learns the statistics that the featurewise options and whitening need."""
        x = np.array(x, self.dtype)
        if x.ndim != 4:
            raise ValueError(f"fit() takes images of rank 4, got shape {x.shape}")
        if seed is not None:
            np.random.seed(seed)
        if self.rescale:
            x *= self.rescale
        if augment:
            x = np.array([self.random_transform(image) for _ in range(rounds) for image in x], self.dtype)
        axes = (0, self.row_axis, self.col_axis)
        if self.featurewise_center:
            self.mean = x.mean(axes, keepdims=True)[0]
            x -= self.mean
        if self.featurewise_std_normalization:
            self.std = x.std(axes, keepdims=True)[0]
        if self.zca_whitening:
            flat = x.reshape(len(x), -1)
            vectors, variances, _ = np.linalg.svd(flat.T @ flat / len(flat))
            self.principal_components = vectors / np.sqrt(variances + self.zca_epsilon) @ vectors.T
