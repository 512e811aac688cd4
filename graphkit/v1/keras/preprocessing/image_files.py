"""Conversions between image files, Pillow images and arrays."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.layers import config

COLOR_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "hamming", "box", "lanczos")


def pillow_mode(color_mode: str) -> str:
    """Pillow's name for a colour mode. It has a letter per channel."""
    if color_mode not in COLOR_MODES:
        raise ValueError(f"color_mode must be one of {list(COLOR_MODES)}, got {color_mode!r}")
    return COLOR_MODES[color_mode]


@export("keras.preprocessing.image.load_img", "keras.utils.load_img")
def load_img(
    path: Any,
    grayscale: bool = False,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
) -> Any:
    """A Pillow image, resized to `target_size` = (height, width)."""
    from PIL import Image

    mode = pillow_mode("grayscale" if grayscale is True else color_mode)
    if interpolation not in _INTERPOLATIONS:
        raise ValueError(f"interpolation must be one of {_INTERPOLATIONS}, got {interpolation!r}")
    with io.BytesIO(path.read()) if hasattr(path, "read") else open(path, "rb") as file:
        try:
            image = Image.open(file)
            image.load()
        except (OSError, SyntaxError, ValueError) as error:
            kind = type(error) if isinstance(error, OSError) else OSError
            raise kind(f"{path} is not a whole image: {error}") from None
    if image.mode != mode and not (mode == "L" and image.mode in ("I", "I;16")):
        image = image.convert(mode)
    if target_size is not None and image.size != (target_size[1], target_size[0]):
        image = image.resize((target_size[1], target_size[0]), Image.Resampling[interpolation.upper()])
    return image


@export("keras.preprocessing.image.img_to_array", "keras.utils.img_to_array")
def img_to_array(img: Any, data_format: str | None = None, dtype: Any = None) -> np.ndarray:
    pixels = np.array(img, dtype or config.floatx())
    if pixels.ndim not in (2, 3):
        raise ValueError(f"An image has 2 or 3 dimensions, got shape {pixels.shape}")
    pixels = np.atleast_3d(pixels)
    return (
        pixels if config.data_format_or_default(data_format) == "channels_last" else pixels.transpose(2, 0, 1)
    )


@export("keras.preprocessing.image.array_to_img", "keras.utils.array_to_img")
def array_to_img(x: Any, data_format: str | None = None, scale: bool = True, dtype: Any = None) -> Any:
    """A Pillow image. `scale` stretches the values to fill [0, 255]."""
    from PIL import Image

    pixels = np.asarray(x, dtype or config.floatx())
    if pixels.ndim == 3 and config.data_format_or_default(data_format) == "channels_first":
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise ValueError(f"Expected one image of 1, 3 or 4 channels, got shape {np.shape(x)}")
    if scale:
        pixels = pixels - pixels.min()
        pixels = pixels / (pixels.max() or 1) * 255
    if pixels.shape[2] > 1:
        return Image.fromarray(pixels.astype(np.uint8))
    return Image.fromarray(pixels[..., 0].astype(np.int32 if pixels.max() > 255 else np.uint8))


@export("keras.preprocessing.image.save_img", "keras.utils.save_img")
def save_img(
    path: Any,
    x: Any,
    data_format: str | None = None,
    file_format: str | None = None,
    scale: bool = True,
    **kwargs: Any,
) -> None:
    image = array_to_img(x, data_format, scale)
    kind = (file_format or os.path.splitext(str(path))[1][1:]).lower()
    if kind in ("jpg", "jpeg"):
        image, file_format = image.convert("RGB") if image.mode == "RGBA" else image, "jpeg"
    elif kind == "png" and image.mode == "I":
        image = image.convert("I;16")
    image.save(path, file_format, **kwargs)
