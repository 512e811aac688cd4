"""Geometric and colour changes to one image array. Random ones draw from NumPy's global generator."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras.preprocessing.image_files import array_to_img, img_to_array


def _shift(rows: float, columns: float) -> np.ndarray:
    return np.array([[1, 0, rows], [0, 1, columns], [0, 0, 1]])


@export("keras.preprocessing.image.apply_affine_transform")
def apply_affine_transform(
    x: np.ndarray,
    theta: float = 0,
    tx: float = 0,
    ty: float = 0,
    shear: float = 0,
    zx: float = 1,
    zy: float = 1,
    row_axis: int = 0,
    col_axis: int = 1,
    channel_axis: int = 2,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    order: int = 1,
) -> np.ndarray:
    """Rotates, shifts, shears and zooms. Angles are degrees; `tx` and `zx` act along the rows."""
    if (theta, tx, ty, shear, zx, zy) == (0, 0, 0, 0, 1, 1):
        return x
    from scipy import ndimage

    turn, slant = np.deg2rad([theta, shear])
    steps = [
        np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]]),
        _shift(tx, ty),
        np.array([[1, -np.sin(slant), 0], [0, np.cos(slant), 0], [0, 0, 1]]),
        np.diag([zx, zy, 1]),
    ]
    centre = np.array([x.shape[row_axis], x.shape[col_axis]]) / 2 + 0.5
    matrix = _shift(*centre) @ functools.reduce(np.matmul, steps) @ _shift(*-centre)
    planes = [
        ndimage.affine_transform(plane, matrix[:2, :2], matrix[:2, 2], order=order, mode=fill_mode, cval=cval)
        for plane in np.moveaxis(x, channel_axis, 0)
    ]
    return np.stack(planes, channel_axis)


def _affine(
    x: np.ndarray, channel_axis: int, fill_mode: str, cval: float, order: int, **change: Any
) -> np.ndarray:
    """Keras's `random_*` functions take the centre from the first two axes, whatever axes they are given."""
    return apply_affine_transform(
        x, channel_axis=channel_axis, fill_mode=fill_mode, cval=cval, order=order, **change
    )


def checked_range(name: str, bounds: Any) -> Any:
    if np.shape(bounds) != (2,):
        raise ValueError(f"{name} must be two numbers, got {bounds!r}")
    return bounds


def draw_zoom(zoom_range: Any) -> tuple[float, float]:
    low, high = checked_range("zoom_range", zoom_range)
    return (1, 1) if low == high == 1 else tuple(np.random.uniform(low, high, 2))


@export("keras.preprocessing.image.random_rotation")
def random_rotation(
    x: np.ndarray,
    rg: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> np.ndarray:
    return _affine(x, channel_axis, fill_mode, cval, interpolation_order, theta=np.random.uniform(-rg, rg))


@export("keras.preprocessing.image.random_shift")
def random_shift(
    x: np.ndarray,
    wrg: float,
    hrg: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> np.ndarray:
    tx = np.random.uniform(-hrg, hrg) * x.shape[row_axis]
    ty = np.random.uniform(-wrg, wrg) * x.shape[col_axis]
    return _affine(x, channel_axis, fill_mode, cval, interpolation_order, tx=tx, ty=ty)


@export("keras.preprocessing.image.random_shear")
def random_shear(
    x: np.ndarray,
    intensity: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> np.ndarray:
    shear = np.random.uniform(-intensity, intensity)
    return _affine(x, channel_axis, fill_mode, cval, interpolation_order, shear=shear)


@export("keras.preprocessing.image.random_zoom")
def random_zoom(
    x: np.ndarray,
    zoom_range: Any,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> np.ndarray:
    zx, zy = draw_zoom(zoom_range)
    return _affine(x, channel_axis, fill_mode, cval, interpolation_order, zx=zx, zy=zy)


@export("keras.preprocessing.image.apply_channel_shift")
def apply_channel_shift(x: np.ndarray, intensity: float, channel_axis: int = 0) -> np.ndarray:
    """Adds the same amount to every channel, within the image's own range."""
    return np.clip(x + float(intensity), x.min(), x.max())


@export("keras.preprocessing.image.random_channel_shift")
def random_channel_shift(x: np.ndarray, intensity_range: float, channel_axis: int = 0) -> np.ndarray:
    return apply_channel_shift(x, np.random.uniform(-intensity_range, intensity_range), channel_axis)


@export("keras.preprocessing.image.apply_brightness_shift")
def apply_brightness_shift(x: np.ndarray, brightness: float) -> np.ndarray:
    """Stretches a channels-last image to [0, 255] and multiplies it by `brightness`."""
    from PIL import ImageEnhance

    image = array_to_img(x, "channels_last", dtype="float32")
    return img_to_array(ImageEnhance.Brightness(image).enhance(brightness), "channels_last", "float32")


@export("keras.preprocessing.image.random_brightness")
def random_brightness(x: np.ndarray, brightness_range: Any) -> np.ndarray:
    return apply_brightness_shift(x, np.random.uniform(*checked_range("brightness_range", brightness_range)))
