"""Resizing and cropping, by TensorFlow 1's conventions for where a pixel lies, and colours."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.windows import in_channels_first
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Size, Term
from graphkit.graph.dtypes import float32, float64

_CUBIC_STEPS = 1024


@converts("ResizeBilinear")
def _bilinear(g: Builder, images: Term, size: Term, *, align_corners: bool, half_pixel_centers: bool) -> Term:
    rule = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"

    def layer(x: Term) -> Term:
        sizes = [*g.sizes(x)[:2], size.shaped((2,))]
        found = g.Resize(x, None, None, sizes, mode="linear", coordinate_transformation_mode=rule)
        return found.shaped((*x.dims[:2], None, None))

    return in_channels_first(images.to(float32).shaped((None,) * 4), "NHWC", layer)


def _nearest(g: Builder, x: Term, axis: int, places: Term, scale: Term, align: bool, shift: float) -> Term:
    """ONNX's Resize divides where TensorFlow multiplies, and so at times takes the next pixel."""
    sources = g.index(g.Floor(((places + shift) * scale).to(float64) + 0.5 * align))
    return g.Gather(x, g.Min(sources, g.size(x, axis) - 1), axis=axis)


def _bicubic(g: Builder, x: Term, axis: int, places: Term, scale: Term, align: bool, shift: float) -> Term:
    at, last, a = (places + shift) * scale - shift, g.size(x, axis) - 1, -0.5 if shift else -0.75
    fraction = g.Round((at - g.Floor(at)) * _CUBIC_STEPS) / _CUBIC_STEPS
    terms, weights = [], []
    for offset in range(-1, 3):
        d, sources = abs(fraction - offset), g.index(g.Floor(at)) + offset
        weight = g.Where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))
        weights.append(
            g.trailing(g.Where((sources >= 0) & (sources <= last), weight, 0) if shift else weight, 3 - axis)
        )
        terms.append(g.Gather(x.to(float32), g.Clip(sources, 0, last), axis=axis) * weights[-1])
    return g.Sum(*terms) / g.Sum(*weights) if shift else g.Sum(*terms)


def _area(g: Builder, x: Term, axis: int, places: Term, scale: Term, align: bool, shift: float) -> Term:
    """A product with each pixel's share. The last pixel reaches as far as it is needed."""
    pixels = g.trailing(g.arange(g.size(x, axis)), 1)
    ends = g.Where(pixels + 1 < g.size(x, axis), pixels.to(float32) + 1, np.inf)
    shares = g.Max(g.Min(ends, (places + 1) * scale) - g.Max(pixels.to(float32), places * scale), 0) / scale
    return g.moveaxis(g.MatMul(g.moveaxis(x.to(float32), axis, -1), shares), -1, axis)


def _by_axis(
    resample: Callable[..., Term],
    g: Builder,
    x: Term,
    size: Term,
    *,
    align_corners: bool,
    half_pixel_centers: bool = False,
) -> Term:
    x, counts = x.shaped((None,) * 4), g.items(size.shaped((2,)))
    for axis in (2, 1):
        count = counts[axis - 1]
        less = g.index(g.Greater(count, 1)) if align_corners else g.index(0)
        scale = (g.size(x, axis) - less).to(float32) / (count - less).to(float32)
        x = resample(g, x, axis, g.arange(count).to(float32), scale, align_corners, 0.5 * half_pixel_centers)
    return x


for _method, _resample in (("NearestNeighbor", _nearest), ("Bicubic", _bicubic), ("Area", _area)):
    converts(f"Resize{_method}")(functools.partial(_by_axis, _resample))


def _crop_positions(g: Builder, boxes: Term, axis: int, size: Size, count: Size) -> Term:
    """Of shape [boxes, count]."""
    first, last = (g.cut(boxes, 1, column, column + 1) for column in (axis, axis + 2))
    reach, steps = g.index(size - 1).to(float32), g.index(count - 1).to(float32)
    spread = first * reach + g.arange(count).to(float32) * ((last - first) * reach / steps)
    return g.Where(steps > 0, spread, (first + last) * 0.5 * reach)


@converts("CropAndResize")
def _crop(
    g: Builder,
    image: Term,
    boxes: Term,
    owners: Term,
    crop_size: Term,
    *,
    method: str,
    extrapolation_value: float,
) -> Term:
    (batch, height, width, depth), (rows, columns) = g.sizes(image.shaped((None,) * 4)), g.items(crop_size)
    y = g.Unsqueeze(_crop_positions(g, boxes, 0, height, rows), [2])
    x = g.Unsqueeze(_crop_positions(g, boxes, 1, width, columns), [1])
    pixels, starts = (
        g.reshape(image, [batch * height * width, depth]),
        g.trailing(g.unwrapped(owners), 2) * height,
    )

    def between(at: Term, size: Size, look_up: Callable[[Term], Term]) -> Term:
        read = lambda place: look_up(g.Clip(g.index(place), 0, size - 1))
        if method == "nearest":
            return read(g.Floor(at + 0.5))
        low = read(g.Floor(at))
        return low + (read(g.Ceil(at)) - low) * g.trailing(at - g.Floor(at), 1)

    def along(row: Term) -> Term:
        return between(x, width, lambda column: g.Gather(pixels, (starts + row) * width + column).to(float32))

    inside_y, inside_x = (
        (at >= 0) & (at <= g.index(n - 1).to(float32)) for at, n in ((y, height), (x, width))
    )
    return g.Where(g.trailing(inside_y & inside_x, 1), between(y, height, along), extrapolation_value)


def _channels(g: Builder, images: Term) -> list[Term]:
    return [g.Gather(images, i, axis=-1) for i in range(3)]


def _analysed(g: Builder, images: Term) -> tuple[Term, Term, Term]:
    """The hue in turns, the largest channel, and its distance from the smallest."""
    red, green, blue = _channels(g, images)
    value = g.Max(g.Max(red, green), blue)
    chroma = value - g.Min(g.Min(red, green), blue)
    unit = 1 / (6 * g.Where(chroma > 0, chroma, 1))
    cold = g.Where(g.Equal(green, value), (blue - red) * unit + 1 / 3, (red - green) * unit + 2 / 3)
    hue = g.Where(g.Equal(red, value), (green - blue) * unit, cold)
    return g.Where(hue < 0, hue + 1, hue), value, chroma


def _mixed(g: Builder, hue: Term, value: Term, chroma: Term) -> Term:
    pure = (abs(hue * 6 - 3) - 1, 2 - abs(hue * 6 - 2), 2 - abs(hue * 6 - 4))
    return g.stack([value - chroma * (1 - g.Clip(share, 0, 1)) for share in pure], -1)


@converts("RGBToHSV")
def _to_hsv(g: Builder, images: Term) -> Term:
    hue, value, chroma = _analysed(g, images)
    return g.stack([hue, g.Where(value > 0, chroma / value, 0), value], -1)


@converts("HSVToRGB")
def _to_rgb(g: Builder, images: Term) -> Term:
    hue, saturation, value = _channels(g, images)
    return _mixed(g, hue, value, saturation * value)


@converts("AdjustHue")
def _adjust_hue(g: Builder, images: Term, delta: Term) -> Term:
    hue, value, chroma = _analysed(g, images)
    hue += delta.to(hue.dtype)
    return _mixed(g, hue - g.Floor(hue), value, chroma)


@converts("AdjustSaturation")
def _adjust_saturation(g: Builder, images: Term, scale: Term) -> Term:
    hue, value, chroma = _analysed(g, images)
    return _mixed(
        g, hue, value, value * g.Clip(g.Where(value > 0, chroma / value, 0) * scale.to(hue.dtype), 0, 1)
    )
