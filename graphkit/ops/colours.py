"""Hue, saturation and value."""

from __future__ import annotations

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Spec, op
from graphkit.ops import rules


def _three_channels(images: Spec, *amounts: Spec) -> Spec:
    rules.require_rank(images, 1, "The images")
    for amount in amounts:
        amount.dims(0, "The adjustment")
    if images.shape is None:
        return images.like(None)
    return images.like(
        (*images.shape[:-1], rules.equal_size(images.shape[-1], 3, "The number of channels and 3"))
    )


def _analysed(xp: Backend, images: Array) -> tuple[Array, Array, Array]:
    """The hue in turns, the largest channel, and its distance from the smallest."""
    r, g, b = (images[..., i] for i in range(3))
    value = xp.maximum(xp.maximum(r, g), b)
    chroma = value - xp.minimum(xp.minimum(r, g), b)
    unit = 1 / (6 * xp.where(chroma > 0, chroma, 1))
    hue = xp.where(
        r == value, (g - b) * unit, xp.where(g == value, (b - r) * unit + 1 / 3, (r - g) * unit + 2 / 3)
    )
    return xp.where(hue < 0, hue + 1, hue), value, chroma


def _saturation(xp: Backend, value: Array, chroma: Array) -> Array:
    return xp.where(value > 0, chroma / xp.where(value > 0, value, 1), 0)


def _mixed(xp: Backend, hue: Array, value: Array, chroma: Array) -> Array:
    sixths = hue * 6
    pure = (xp.abs(sixths - 3) - 1, 2 - xp.abs(sixths - 2), 2 - xp.abs(sixths - 4))
    return xp.stack([value - chroma * (1 - xp.clip(share, 0, 1)) for share in pure], -1)


@op("RGBToHSV", _three_channels, kinds="f", per_pixel=True)
def _rgb_to_hsv(xp: Backend, images: Array) -> Array:
    hue, value, chroma = _analysed(xp, images)
    return xp.stack([hue, _saturation(xp, value, chroma), value], -1)


@op("HSVToRGB", _three_channels, kinds="f", per_pixel=True, grad=None)
def _hsv_to_rgb(xp: Backend, images: Array) -> Array:
    return _mixed(xp, images[..., 0], images[..., 2], images[..., 1] * images[..., 2])


@op("AdjustHue", _three_channels, kinds="f", per_pixel=True)
def _adjust_hue(xp: Backend, images: Array, delta: Array) -> Array:
    hue, value, chroma = _analysed(xp, images)
    return _mixed(xp, hue + delta - xp.floor(hue + delta), value, chroma)


@op("AdjustSaturation", _three_channels, kinds="f", per_pixel=True)
def _adjust_saturation(xp: Backend, images: Array, scale: Array) -> Array:
    hue, value, chroma = _analysed(xp, images)
    return _mixed(xp, hue, value, value * xp.clip(_saturation(xp, value, chroma) * scale, 0, 1))
