"""Decoding and encoding images."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.formats import images
from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import rules
from graphkit.ops.values import single

_HOST: dict[str, Any] = {"runs": Runs.HOST, "grad": None}
_DECODER: dict[str, Any] = {"kinds": "S", **_HOST}


def _decoded(contents: Spec, *window: Spec, **attrs: Any) -> Spec:
    contents.dims(0, "contents")
    if attrs["channels"] not in range(5):
        raise ValueError(f"channels must be between 0 and 4, but is {attrs['channels']}")
    size = [None, None]
    for bounds in window:
        rules.equal_size(bounds.dims(1, "crop_window")[0], 4)
        size = bounds.partial[2:] if bounds.partial else size
    return Spec(attrs.get("dtype", dtypes.uint8), (*size, attrs["channels"] or None))


def _decode_jpeg(
    xp: Backend,
    contents: Array,
    *crop_window: Array,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1.0,
    dct_method: str = "",
) -> Array:
    options = {"ratio": ratio, "fancy_upscaling": fancy_upscaling, "dct_method": dct_method}
    pixels = images.decode(contents.item(), channels, try_recover_truncated=try_recover_truncated, **options)
    for window in crop_window:
        start, stop = window[:2], window[:2] + window[2:]
        fits = (start >= 0) & (start < stop) & (stop <= pixels.shape[:2])
        xp.check(fits, f"The crop window {window} does not lie in an image of shape {pixels.shape}")
        pixels = pixels[start[0] : stop[0], start[1] : stop[1]]
    return pixels


op("DecodeJpeg", _decoded, **_DECODER)(_decode_jpeg)
op("DecodeAndCropJpeg", _decoded, static=[1], **_DECODER)(_decode_jpeg)


@op("DecodePng", _decoded, **_DECODER)
def _decode_png(xp: Backend, contents: Array, *, channels: int = 0, dtype: DType = dtypes.uint8) -> Array:
    return images.decode(contents.item(), channels, dtype.numpy)


@op("DecodeBmp", _decoded, **_DECODER)
def _decode_bmp(xp: Backend, contents: Array, *, channels: int = 0) -> Array:
    return images.decode_bmp(contents.item(), channels)


@op("DecodeGif", lambda contents: Spec(dtypes.uint8, (*contents.dims(0), None, None, None, 3)), **_DECODER)
def _decode_gif(xp: Backend, contents: Array) -> Array:
    return images.decode_gif(contents.item())


def _any_image_rule(contents: Spec, *, channels: int, dtype: DType, expand_animations: bool) -> Spec:
    still = _decoded(contents, channels=channels, dtype=dtype)
    return still.like(None) if expand_animations else still


@op("DecodeImage", _any_image_rule, **_DECODER)
def _decode_image(
    xp: Backend,
    contents: Array,
    *,
    channels: int = 0,
    dtype: DType = dtypes.uint8,
    expand_animations: bool = True,
) -> Array:
    """Pixels of another depth than the file's are scaled as `convert_image_dtype` scales them."""
    data = contents.item()
    kind = images.image_format(data)
    if kind == "GIF":
        xp.check(channels in (0, 3), "Channels must be in (None, 0, 3) when decoding GIF images")
        pixels = images.decode_gif(data)[... if expand_animations else 0]
    else:
        pixels = images.decode(
            data, channels, np.uint16 if kind == "PNG" and dtype != dtypes.uint8 else np.uint8
        )
    top = np.iinfo(pixels.dtype).max
    if dtype.is_floating:
        return pixels * np.float32(1 / top)
    return pixels if pixels.dtype == dtype.numpy else pixels.astype(np.uint16) << 8


@op(
    "ExtractJpegShape", lambda contents, *, output_type: Spec(output_type, (*contents.dims(0), 3)), **_DECODER
)
def _jpeg_shape(xp: Backend, contents: Array, *, output_type: DType = dtypes.int32) -> Array:
    return np.array(images.jpeg_shape(contents.item()))


def _encoded(image: Spec, *quality: Spec) -> Spec:
    image.dims(3, "The image")
    return Spec(dtypes.string, ())


@op("EncodePng", _encoded, kinds="u", **_HOST)
def _encode_png(xp: Backend, image: Array, *, compression: int = -1) -> Array:
    return images.encode_png(image, compression)


@op("EncodeJpeg", _encoded, kinds="u", **_HOST)
def _encode_jpeg(
    xp: Backend,
    image: Array,
    *,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
) -> Array:
    options = (progressive, optimize_size, chroma_downsampling, density_unit, x_density, y_density)
    return images.encode_jpeg(image, format, quality, *options, xmp_metadata.encode())


@op("EncodeJpegVariableQuality", _encoded, kinds="u", **_HOST)
def _encode_jpeg_at(xp: Backend, image: Array, quality: Array) -> Array:
    return images.encode_jpeg(image, quality=single(quality, "quality"))
