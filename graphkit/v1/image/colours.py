"""Pixel types, colour spaces and adjustments of colour."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays, checks, random

_LUMA = [0.299, 0.587, 0.114]
_TO_YIQ = np.array([_LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]])
_TO_YUV = np.array([_LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]])
_FROM_YIQ = np.array(
    [[1, 0.95598634, 0.6208248], [1, -0.27201283, -0.64720424], [1, -1.10674021, 1.70423049]]
)
_FROM_YUV = np.array([[1, 0, 1.13988303], [1, -0.394642334, -0.58062185], [1, 2.03206185, 0]])
_TO_GREY = np.array([[0.2989, 0.587, 0.114]])


@export("image.convert_image_dtype")
def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """Casts an image, and rescales its values to the range of the new dtype.

    Floats span [0, 1), and integers the range from 0 to their largest value.
    """
    source, target = (image := convert_to_tensor(image, name="image")).dtype, as_dtype(dtype)
    if target.kind not in "iuf":
        raise AttributeError("dtype must be either floating point or integer")
    if source == target:
        return raw.Identity(image, name=name)
    cast = arrays.saturate_cast if saturate and target.is_integer else arrays.cast
    with name_scope(name, "convert_image", [image]) as scope:
        if source.is_floating:
            return cast(image * (target.max + 0.5) if target.is_integer else image, target, scope)
        if target.is_floating:
            return raw.Mul(cast(image, target), 1.0 / source.max, name=scope)
        if source.max > target.max:
            return cast(image // ((source.max + 1) // (target.max + 1)), target, scope)
        return raw.Mul(cast(image, target), (target.max + 1) // (source.max + 1), name=scope)


def _as_floats(image: Any, change: Callable[[Tensor], Tensor], name: str, saturate: bool = True) -> Tensor:
    """Change an image as floats, and give it back in its own dtype."""
    with name_scope(name, None, [image]) as scope:
        image = convert_to_tensor(image, name="image")
        floats = image if image.dtype.is_floating else convert_image_dtype(image, dtypes.float32)
        return convert_image_dtype(change(floats), image.dtype, saturate, scope)


def _mixed(images: Any, matrix: np.ndarray) -> Tensor:
    """Each new channel is a row of the matrix times the old three."""
    images = convert_to_tensor(images, name="images")
    channels = arrays.unstack(images, 3, axis=-1)
    red, green, blue = (
        raw.ExpandDims(x, -1) * constant(weights, images.dtype) for x, weights in zip(channels, matrix.T)
    )
    return red + green + blue


def _colour_space(name: str, matrix: np.ndarray) -> Callable[[Any], Tensor]:
    def function(images: Any) -> Tensor:
        with name_scope(name, None, [images]):
            return _mixed(images, matrix)

    return export_as(f"image.{name}", function)


rgb_to_yiq = _colour_space("rgb_to_yiq", _TO_YIQ)
rgb_to_yuv = _colour_space("rgb_to_yuv", _TO_YUV)
yiq_to_rgb = _colour_space("yiq_to_rgb", _FROM_YIQ)
yuv_to_rgb = _colour_space("yuv_to_rgb", _FROM_YUV)


@export("image.rgb_to_grayscale")
def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """The luminance of RGB images, in the same dtype, with a last axis of size 1."""
    return _as_floats(images, lambda x: _mixed(x, _TO_GREY), name or "rgb_to_grayscale", saturate=False)


@export("image.grayscale_to_rgb")
def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Repeats the one channel of images three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        rules.require_rank(images.spec, 2, "A grayscale image")
        grey = raw.Squeeze(images, squeeze_dims=(-1,))
        return raw.Pack(grey, grey, grey, axis=-1, name=scope)


@export("image.rgb_to_hsv")
def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    return raw.RGBToHSV(images, name=name)


@export("image.hsv_to_rgb")
def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    return raw.HSVToRGB(images, name=name)


@export("image.per_image_standardization")
def per_image_standardization(image: Any) -> Tensor:
    """As in TensorFlow 1.15, an image of integers stays one, so its negative values are lost."""

    def standardize(x: Tensor) -> Tensor:
        rules.require_rank(x.spec, 3, "The image")
        mean = lambda y: raw.Mean(y, [-3, -2, -1], keep_dims=True)
        centred = x - mean(x)
        least = raw.Rsqrt(arrays.cast(raw.Prod(arrays.shape(x)[-3:], [0]), x.dtype))
        return centred / raw.Maximum(raw.Sqrt(mean(raw.Square(centred))), least)

    return _as_floats(image, standardize, "per_image_standardization")


@export("image.adjust_brightness")
def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Adds `delta` to every pixel, on the scale from 0 to 1 whatever the dtype."""
    return _as_floats(image, lambda x: x + arrays.cast(delta, x.dtype), "adjust_brightness")


@export("image.adjust_contrast")
def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Multiplies each channel's distance from its mean by `contrast_factor`."""

    def stretch(x: Tensor) -> Tensor:
        rules.require_rank(x.spec, 3, "The image")
        mean = raw.Mean(x, [-3, -2], keep_dims=True)
        return (x - mean) * arrays.cast(contrast_factor, x.dtype) + mean

    return _as_floats(images, stretch, "adjust_contrast")


@export("image.adjust_gamma")
def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    message, known = "Gamma should be a non-negative real number.", folding.constant_value(gamma)
    if known is not None and np.any(known < 0):
        raise ValueError(message)
    with control_dependencies([checks.assert_non_negative(gamma, message=message)] if known is None else []):
        return _as_floats(image, lambda x: x**gamma * gain, "adjust_gamma")


@export("image.adjust_hue")
def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turns the hue of RGB images by `delta`, a share of the circle."""
    return _as_floats(
        image, lambda x: raw.AdjustHue(x, arrays.to_float(delta)), name or "adjust_hue", saturate=False
    )


@export("image.adjust_saturation")
def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Multiplies the saturation of RGB images by `saturation_factor`."""
    scaled = lambda x: raw.AdjustSaturation(x, arrays.to_float(saturation_factor))
    return _as_floats(image, scaled, name or "adjust_saturation", saturate=False)


@export("image.adjust_jpeg_quality")
def adjust_jpeg_quality(image: Any, jpeg_quality: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "adjust_jpeg_quality", [image]):
        image = convert_to_tensor(image, name="image")
        data = raw.EncodeJpegVariableQuality(convert_image_dtype(image, dtypes.uint8), jpeg_quality)
        return convert_image_dtype(raw.DecodeJpeg(data), image.dtype)


def _factor(lower: Any, upper: Any, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(
            f"lower must be non-negative and upper must be > lower, but they are {lower} and {upper}"
        )
    return random.random_uniform([], lower, upper, seed=seed)


@export("image.random_brightness")
def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    """Adds one random number, from `-max_delta` to `max_delta`, to every pixel. Floats are not clipped."""
    if max_delta < 0:
        raise ValueError("max_delta must be non-negative.")
    return adjust_brightness(image, random.random_uniform([], -max_delta, max_delta, seed=seed))


@export("image.random_contrast")
def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """Scales each channel's distance from its mean, by one random factor from `lower` to `upper`."""
    return adjust_contrast(image, _factor(lower, upper, seed))


@export("image.random_saturation")
def random_saturation(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """Multiplies the saturation of an RGB image by one random factor from `lower` to `upper`."""
    return adjust_saturation(image, _factor(lower, upper, seed))


@export("image.random_hue")
def random_hue(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    """Turns the hue of an RGB image by a random share of the circle, up to `max_delta` (at most 0.5)."""
    if not 0 <= max_delta <= 0.5:
        raise ValueError(f"max_delta must be in [0, 0.5], but is {max_delta}")
    return adjust_hue(image, random.random_uniform([], -max_delta, max_delta, seed=seed))


@export("image.random_jpeg_quality")
def random_jpeg_quality(
    image: Any, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    if not 0 <= min_jpeg_quality < max_jpeg_quality <= 100:
        raise ValueError("The JPEG qualities must be between 0 and 100, and the first less than the second.")
    quality = random.random_uniform([], min_jpeg_quality, max_jpeg_quality, dtypes.int32, seed)
    return adjust_jpeg_quality(image, quality)
