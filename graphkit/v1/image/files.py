"""Decoding and encoding JPEG, PNG, GIF and BMP."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.image.colours import convert_image_dtype


def _jpeg_options(*values: Any) -> dict[str, Any]:
    names = (
        "channels",
        "ratio",
        "fancy_upscaling",
        "try_recover_truncated",
        "acceptable_fraction",
        "dct_method",
    )
    kinds = (int, int, bool, bool, float, str)
    return {name: kind(value) for name, kind, value in zip(names, kinds, values) if value is not None}


@export("image.decode_jpeg")
def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """Decodes a file's bytes to uint8 `[height, width, channels]`.

    `channels=0` keeps as many as the file has.
    """
    options = _jpeg_options(
        channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    )
    return raw.DecodeJpeg(contents, name=name, **options)


@export("image.decode_and_crop_jpeg")
def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    options = _jpeg_options(
        channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    )
    return raw.DecodeAndCropJpeg(contents, crop_window, name=name, **options)


@export("image.decode_png")
def decode_png(
    contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """Decodes a file's bytes to `[height, width, channels]`.

    `channels=0` keeps as many as the file has, alpha included.
    """
    if as_dtype(dtype) not in (dtypes.uint8, dtypes.uint16):
        raise TypeError(f"A PNG decodes to uint8 or uint16, not {as_dtype(dtype).name}")
    return raw.DecodePng(contents, channels=int(channels or 0), dtype=as_dtype(dtype), name=name)


@export("image.decode_bmp")
def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    return raw.DecodeBmp(contents, channels=int(channels or 0), name=name)


@export("image.decode_gif")
def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    return raw.DecodeGif(contents, name=name)


@export("image.decode_image")
def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """Decodes a JPEG, PNG, GIF or BMP file's bytes.

    The static rank is unknown by default, as a GIF has an axis of frames.
    """
    if channels not in (None, 0, 1, 3, 4):
        raise ValueError("channels must be in (None, 0, 1, 3, 4)")
    with name_scope(name, "decode_image", [contents]):
        dtype = as_dtype(dtype)
        held = dtypes.float32 if dtype.is_floating else dtype if dtype == dtypes.uint8 else dtypes.uint16
        pixels = raw.DecodeImage(
            contents, channels=channels or 0, dtype=held, expand_animations=bool(expand_animations)
        )
        return convert_image_dtype(pixels, dtype)


@export("image.extract_jpeg_shape")
def extract_jpeg_shape(contents: Any, output_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
    return raw.ExtractJpegShape(contents, output_type=as_dtype(output_type), name=name)


@export("image.is_jpeg")
def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "is_jpeg", [contents]) as scope:
        return raw.Equal(raw.Substr(contents, 0, 3), b"\xff\xd8\xff", name=scope)


@export("image.encode_png")
def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """The bytes of a PNG file for a uint8 or uint16 image `[height, width, channels]`."""
    with name_scope(name, "EncodePng", [image]) as scope:
        image = convert_to_tensor(
            image, name="image", dtype_hint=None if hasattr(image, "dtype") else dtypes.uint8
        )
        return raw.EncodePng(image, compression=compression, name=scope)


@export("image.encode_jpeg")
def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """The bytes of a JPEG file for a uint8 image `[height, width, channels]`."""
    with name_scope(name, "EncodeJpeg", [image]) as scope:
        return raw.EncodeJpeg(
            convert_to_tensor(image, dtypes.uint8, "image"),
            format=format,
            quality=int(quality),
            progressive=progressive,
            optimize_size=optimize_size,
            chroma_downsampling=chroma_downsampling,
            density_unit=density_unit,
            x_density=x_density,
            y_density=y_density,
            xmp_metadata=xmp_metadata.decode() if isinstance(xmp_metadata, bytes) else xmp_metadata,
            name=scope,
        )
