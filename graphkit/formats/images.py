"""PNG, JPEG, GIF and BMP through Pillow and libjpeg-turbo, with TensorFlow's conventions.

Images are arrays of [height, width, channels]. `channels=0` asks for the file's own number.
"""

from __future__ import annotations

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats import image_segments
from graphkit.graph.errors import InvalidArgumentError

_MAGIC = {b"\xff\xd8\xff": "JPEG", b"\x89PNG\r\n\x1a\n": "PNG", b"GIF8": "GIF", b"BM": "BMP"}
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_PNG_PALETTE = 3
_BMP_HEADER = struct.Struct("<10xI4xii2xHI")
# Pillow looks at a larger image first, and refuses one that would fill the memory.
_MOST_UNCHECKED_PIXELS = 1 << 26


def image_format(data: bytes) -> str | None:
    """One of "JPEG", "PNG", "GIF" and "BMP", by the first bytes; None for anything else."""
    return next((name for magic, name in _MAGIC.items() if data.startswith(magic)), None)


def decode(data: bytes, channels: int = 0, dtype: Any = np.uint8, **jpeg_options: Any) -> np.ndarray:
    """One image in any of the four formats, as `decode_png` and `decode_jpeg` read each other's files."""
    kind = _known_format(data)
    if kind == "PNG":
        return decode_png(data, channels, dtype)
    if np.dtype(dtype) != np.uint8:
        raise InvalidArgumentError.of(f"A {kind} image decodes to uint8, not {np.dtype(dtype)}")
    if kind == "JPEG":
        return decode_jpeg(data, channels, **jpeg_options)
    if kind == "BMP":
        return decode_bmp(data, channels)
    _require("channels of a GIF", channels, (0, 3))
    frames = decode_gif(data)
    if len(frames) != 1:
        raise InvalidArgumentError.of(f"Got {len(frames)} frames; animated GIFs need decode_gif")
    return frames[0]


def _known_format(data: bytes) -> str:
    kind = image_format(data)
    if kind is None:
        found = f"unknown format starting with {data[:16]!r}" if data else "empty file"
        raise InvalidArgumentError.of(f"Expected image (JPEG, PNG, GIF or BMP), got {found}")
    return kind


def _require(name: str, value: Any, allowed: tuple[Any, ...]) -> None:
    if value not in allowed:
        raise InvalidArgumentError.of(f"{name} must be one of {allowed}, got {value!r}")


@contextlib.contextmanager
def _opened(data: bytes, kind: str) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=[kind]) as image:
            yield image
    except InvalidArgumentError:
        raise
    except Exception as error:  # Pillow's parsers raise a dozen unrelated classes.
        cause = "bad header" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InvalidArgumentError.of(f"Invalid {kind} data, size {len(data)}: {cause}") from None


def _pixels(image: Any, mode: str | None = None) -> np.ndarray:
    return np.atleast_3d(np.array(image if mode in (None, image.mode) else image.convert(mode)))


def decode_png(data: bytes, channels: int = 0, dtype: Any = np.uint8) -> np.ndarray:
    _require("channels", channels, (0, 1, 2, 3, 4))
    _require("dtype", np.dtype(dtype).name, ("uint8", "uint16"))
    data = image_segments.essential_png(data)
    with _opened(data, "PNG") as image:
        depth, colour_type = data[24:26]
        key = image.info.get("transparency")
        if colour_type == _PNG_PALETTE:
            pixels, key = _pixels(image, "RGB" if key is None else "RGBA"), None
        elif depth == 16 and colour_type:
            pixels = _deep_colour(data, colour_type)
        elif depth == 16:
            pixels = _pixels(image).astype(np.uint16)
        else:
            pixels = _pixels(image, "L" if depth < 8 else None)
            if key is not None and depth in (2, 4):
                key *= 255 // (2**depth - 1)
    pixels = _with_channels(pixels, channels or pixels.shape[2], key, 2**depth - 1)
    if pixels.dtype == dtype:
        return np.ascontiguousarray(pixels)
    return (pixels >> 8).astype(np.uint8) if depth == 16 else pixels.astype(np.uint16) * 257


def _deep_colour(data: bytes, colour_type: int) -> np.ndarray:
    """A 16-bit PNG of several channels. Pillow keeps a byte of each sample, so it is asked for each."""

    def unpacked(raw_mode: str) -> np.ndarray:
        with _opened(data, "PNG") as image:
            image.tile = [tile._replace(args=raw_mode) for tile in image.tile]
            return _pixels(image)

    if colour_type == _PNG_COLOUR_TYPES[2]:
        return unpacked("RGBA").view(">u2").astype(np.uint16)
    mode = "RGB" if colour_type == _PNG_COLOUR_TYPES[3] else "RGBA"
    return unpacked(f"{mode};16B").astype(np.uint16) << 8 | unpacked(f"{mode};16L")


def _with_channels(
    pixels: np.ndarray, channels: int, transparent: Any = None, opaque: int = 255
) -> np.ndarray:
    """Converts between grey and RGB, with and without alpha, as libpng does.

    An added alpha is `opaque`, which TensorFlow leaves at 1, 3 or 15 for a PNG of fewer than 8 bits.
    """
    own = pixels.shape[2]
    if own == channels:
        return pixels
    colour = pixels[..., : 1 if own < 3 else 3]
    if channels >= 3 > own:
        colour = np.repeat(colour, 3, axis=2)
    elif own >= 3 > channels:
        rounding = 1 << 14 if pixels.dtype == np.uint16 else 0
        weighted = colour @ np.array([[9797], [19234], [3737]], np.uint32)
        colour = (weighted + rounding >> 15).astype(pixels.dtype)
    if channels % 2:
        return colour
    if own % 2 == 0:
        alpha = pixels[..., -1:]
    else:
        alpha = np.full_like(pixels[..., :1], opaque if transparent is None else max(opaque, 255))
        if transparent is not None:
            alpha[(pixels == np.asarray(transparent)).all(axis=2)] = 0
    return np.concatenate([colour, alpha], axis=2)


def jpeg_shape(data: bytes) -> tuple[int, int, int]:
    """Height, width and channels, from the header alone."""
    with _opened(image_segments.essential_jpeg(data), "JPEG") as image:
        return image.height, image.width, len(image.getbands())


def decode_jpeg(
    data: bytes,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    dct_method: str = "",
    try_recover_truncated: bool = False,
) -> np.ndarray:
    """What a truncated file lacks is grey, or in a progressive one blurred."""
    _require("channels of a JPEG", channels, (0, 1, 3))
    _require("ratio", ratio, (1, 2, 4, 8))
    _require("dct_method", dct_method, ("", "INTEGER_FAST", "INTEGER_ACCURATE"))
    fast = dct_method != "INTEGER_ACCURATE"
    if ratio == 1 and (pixels := _turbo_jpeg(data, channels, fast, fancy_upscaling, strict=True)) is not None:
        return pixels
    data = image_segments.essential_jpeg(data)
    if try_recover_truncated:
        data += image_segments.JPEG_END
    with _opened(data, "JPEG") as image:
        if not image_segments.jpeg_ends(data):
            raise EOFError("the file is truncated")
        mode = "L" if channels == 1 or image.mode == "L" else "RGB"
        size = (-(-image.width // ratio), -(-image.height // ratio))
        sampling = [layer[1:3] for layer in image.layer]
        shrunk_to_chroma = ratio > 1 and sampling[0] == (2, 2)
        subsampled = mode == "RGB" and len(set(sampling)) > 1 and not shrunk_to_chroma
        image.draft(mode, None)
        # `draft` infers a scale from a size, which is ambiguous for small images: state it instead.
        image._size = size
        image.tile = [image.tile[0]._replace(extents=(0, 0, *size))]
        # Pillow has one switch for libjpeg's fast transform and its plain upscaling of chroma.
        image.decoderconfig = (ratio, int(not fancy_upscaling if subsampled else fast))
        if image.mode == "CMYK":
            _require("channels of a CMYK JPEG", channels, (0, 3))
            light = _pixels(image).astype(np.uint16)
            light = 255 - light if "adobe" in image.info else light
            return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)
        pixels = _pixels(image, mode)
    # The file is whole, so libjpeg only warned of it.
    if ratio == 1 and (exact := _turbo_jpeg(data, channels, fast, fancy_upscaling, strict=False)) is not None:
        return exact
    return np.repeat(pixels, 3, axis=2) if channels == 3 and mode == "L" else pixels


def _turbo_jpeg(data: bytes, channels: int, fast: bool, smooth: bool, strict: bool) -> np.ndarray | None:
    """With TensorFlow's settings of libjpeg, which Pillow cannot choose. None for an unusual file."""
    import simplejpeg

    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=strict)
        if colours in ("CMYK", "YCCK") or (strict and height * width > _MOST_UNCHECKED_PIXELS):
            return None
        is_grey = channels == 1 or (not channels and colours == "Gray")
        return simplejpeg.decode_jpeg(data, "GRAY" if is_grey else "RGB", fast, not smooth, strict=strict)
    except (ValueError, KeyError):
        return None


def decode_gif(data: bytes) -> np.ndarray:
    """Every frame, as [frames, height, width, 3]. A still image of another format is one frame."""
    from PIL import ImageSequence

    if _known_format(data) != "GIF":
        return decode(data, 3)[np.newaxis]
    with _opened(data, "GIF") as image:
        return np.stack([_pixels(frame.convert("RGBA"))[..., :3] for frame in ImageSequence.Iterator(image)])


def _plain_bmp(data: bytes, channels: int) -> np.ndarray | None:
    """Uncompressed bytes as TensorFlow reads them, which ignores a palette. None for any other file."""
    if len(data) < _BMP_HEADER.size:
        return None
    start, width, height, bits, compression = _BMP_HEADER.unpack_from(data)
    depth, rows = bits // 8, abs(height)
    if compression or bits not in (8, 24, 32) or channels not in (0, depth):
        return None
    stride = (width * depth + 3) // 4 * 4
    if width <= 0 or not rows or start + (rows - 1) * stride + width * depth > len(data):
        return None
    pixels = np.ndarray((rows, width, depth), np.uint8, data, start, (stride, depth, 1))
    return np.take(pixels[:: -1 if height > 0 else 1], [2, 1, 0, 3][:depth] if depth > 1 else [0], axis=2)


def decode_bmp(data: bytes, channels: int = 0) -> np.ndarray:
    _require("channels", channels, (0, 1, 3, 4))
    if (pixels := _plain_bmp(data, channels)) is not None:
        return pixels
    with _opened(data, "BMP") as image:
        if image.mode == "RGB" and image.tile[0].args[0] == "BGRX":  # The fourth byte is alpha to TF.
            tile = image.tile[0]
            image._mode, image.tile = "RGBA", [tile._replace(args=("BGRA", *tile.args[1:]))]
        pixels = _pixels(image, {"1": "L", "P": "RGB"}.get(image.mode))
    return np.ascontiguousarray(_with_channels(pixels, channels or pixels.shape[2]))


def _checked(image: Any, channels: tuple[int, ...], dtypes: tuple[str, ...]) -> np.ndarray:
    pixels = np.asarray(image)
    if pixels.ndim != 3 or 0 in pixels.shape[:2]:
        raise InvalidArgumentError.of(f"image must be 3-dimensional and not empty, got {list(pixels.shape)}")
    _require("The image's channels", pixels.shape[2], channels)
    _require("The image's dtype", pixels.dtype.name, dtypes)
    return pixels


def _saved(pixels: np.ndarray, kind: str, **options: Any) -> bytes:
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def encode_png(image: Any, compression: int = -1) -> bytes:
    pixels = _checked(image, (1, 2, 3, 4), ("uint8", "uint16"))
    _require("compression", compression, tuple(range(-1, 10)))
    if pixels.dtype == np.uint8:
        return _saved(pixels, "PNG", compress_level=compression)
    # Pillow cannot write 16-bit colour. Each row is a zero, for "no filter", and its samples.
    height, width, channels = pixels.shape
    rows = np.pad(pixels.astype(">u2", order="C").reshape(height, -1).view(np.uint8), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", width, height, 16, _PNG_COLOUR_TYPES[channels]),
        b"IDAT" + zlib.compress(rows.tobytes(), compression),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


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
    xmp_metadata: bytes = b"",
) -> bytes:
    channels = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}
    _require("format", format, tuple(channels))
    _require("density_unit", density_unit, ("in", "cm"))
    if not 0 <= quality <= 100:
        raise InvalidArgumentError.of(f"quality must be in [0, 100], got {quality}")
    pixels = _checked(image, channels[format], ("uint8",))
    data = _saved(
        pixels,
        "JPEG",
        quality=max(int(quality), 1),
        progressive=progressive,
        optimize=optimize_size,
        subsampling=2 if chroma_downsampling and pixels.shape[2] == 3 else 0,
        dpi=(x_density, y_density),
        xmp=xmp_metadata,
    )
    return data if density_unit == "in" else data[:13] + b"\x02" + data[14:]  # The JFIF header's unit.


def encode_gif(frames: Any, milliseconds: int = 100) -> bytes:
    """An animation from [frames, height, width, 1 or 3]. Each frame is reduced to 256 colours."""
    from PIL import Image

    first, *rest = (_with_channels(_checked(frame, (1, 3), ("uint8",)), 3) for frame in frames)
    others = [Image.fromarray(frame) for frame in rest]
    return _saved(first, "GIF", save_all=True, append_images=others, duration=milliseconds, loop=0)


def encode_bmp(image: Any) -> bytes:
    return _saved(_checked(image, (1, 3, 4), ("uint8",)), "BMP")
