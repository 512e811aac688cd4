"""The image functions that `scipy.misc` had until SciPy 1.2.

They stretch any array that is not uint8 over 0 to 255, and programs rely on that.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

__all__ = ["bytescale", "fromimage", "imfilter", "imread", "imresize", "imrotate", "imsave", "toimage"]

_RESAMPLING = {
    "nearest": Image.Resampling.NEAREST,
    "lanczos": Image.Resampling.LANCZOS,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "cubic": Image.Resampling.BICUBIC,
}
_COLOUR_MODES = {3: ("RGB", "YCbCr"), 4: ("RGBA", "CMYK")}


def _span(data: np.ndarray, cmin: Any, cmax: Any) -> tuple[Any, Any]:
    """The lowest value and the distance to the highest, as Python numbers, which do not overflow."""
    least = data.min().item() if cmin is None else cmin
    most = data.max().item() if cmax is None else cmax
    if most < least:
        raise ValueError(f"cmax ({most}) is below cmin ({least})")
    return least, (most - least) or 1


def bytescale(data: np.ndarray, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"Need 0 <= low <= high <= 255, but low is {low} and high is {high}")
    data = data if data.dtype.kind == "f" else data.astype(np.float64)
    least, span = _span(data, cmin, cmax)
    stretched = (data - least) * ((high - low) / span) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    if not isinstance(im, Image.Image):
        raise TypeError(f"Expected a Pillow image, not {type(im).__name__}")
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode is not None:
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    data = np.asarray(arr)
    if data.dtype.kind == "c" or data.ndim not in (2, 3):
        raise ValueError(f"An image is a real array of 2 or 3 dimensions, not {data.dtype} {data.shape}")
    if data.ndim == 3:
        return _coloured(bytescale(data, cmin, cmax, high, low), mode, channel_axis)
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if mode == "1":
        return Image.fromarray(data > high)
    if mode == "I":
        least, span = _span(data, cmin, cmax)
        return Image.fromarray(((data * 1.0 - least) * (high - low) / span + low).astype(np.int32))
    if mode not in (None, "L", "P"):
        raise ValueError(f"An array of shape {data.shape} cannot be an image of mode {mode!r}")
    image = Image.fromarray(bytescale(data, cmin, cmax, high, low))
    if pal is not None or mode == "P":
        palette = np.arange(256).repeat(3) if pal is None else pal
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    return image


def _coloured(data: np.ndarray, mode: str | None, axis: int | None) -> Image.Image:
    """Without an axis, the channels are the first dimension of size 3, or else the first of size 4."""
    if axis is None:
        axis = next((data.shape.index(size) for size in _COLOUR_MODES if size in data.shape), -1)
    modes = _COLOUR_MODES.get(data.shape[axis])
    if not modes or mode not in (None, *modes):
        raise ValueError(f"An array of shape {data.shape} cannot be an image of mode {mode or 'RGB(A)'}")
    pixels = np.moveaxis(data, axis, -1)
    return Image.frombytes(mode or modes[0], (pixels.shape[1], pixels.shape[0]), pixels.tobytes())


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """`size` is a percentage if it is an integer, a factor if it is a float, or else height and width."""
    image = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        factor = size / 100 if isinstance(size, int | np.integer) else size
        size = int(image.height * factor), int(image.width * factor)
    return fromimage(image.resize((size[1], size[0]), _RESAMPLING[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(angle, _RESAMPLING[interp]))


def imfilter(arr: Any, ftype: str) -> np.ndarray:
    kernel = getattr(ImageFilter, ftype.upper(), None)
    if kernel is None:
        raise ValueError(f"Pillow has no filter named {ftype!r}")
    return fromimage(toimage(arr).filter(kernel))
