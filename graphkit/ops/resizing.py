"""Resampling of images, by TensorFlow 1's conventions for where a pixel lies.

A resize works on one axis at a time, from a table of the source pixels and weights of each result pixel.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.evaluation import NUMPY
from graphkit.graph.registry import Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules

Taps = tuple[np.ndarray, np.ndarray]
"""Source positions and their weights, both of shape [result size, taps]."""

_F32 = np.float32
_CUBIC_STEPS = 1024
_MOST_GATHERS = 8


def _positions(xp: Backend, count: int, scale: Any, half_pixel: bool) -> Array:
    shift = _F32(0.5 * half_pixel)
    return xp.rounded(xp.rounded(xp.arange(count, dtype=_F32) + shift) * scale) - shift


def _nearest(xp: Backend, size: int, count: int, scale: Any, align: bool, half_pixel: bool) -> Taps:
    places = xp.rounded(xp.rounded(xp.arange(count, dtype=_F32) + _F32(0.5 * half_pixel)) * scale)
    return xp.floor(places.astype(float) + 0.5 * align)[:, None], xp.ones((count, 1))


def _bilinear(xp: Backend, size: int, count: int, scale: Any, align: bool, half_pixel: bool) -> Taps:
    places = _positions(xp, count, scale, half_pixel)[:, None]
    below = xp.floor(places)
    return xp.hstack([below, xp.ceil(places)]), xp.hstack([1 - (places - below), places - below])


def _bicubic(xp: Backend, size: int, count: int, scale: Any, align: bool, half_pixel: bool) -> Taps:
    """Keys' kernel, sampled in steps. With half-pixel centres it is softer, and ignores what lies outside."""
    places, offsets = _positions(xp, count, scale, half_pixel)[:, None], np.arange(-1, 3)
    sources = xp.floor(places) + offsets
    x = abs(xp.rint((places - xp.floor(places)) * _CUBIC_STEPS) / _CUBIC_STEPS - offsets)
    a = -0.5 if half_pixel else -0.75
    weights = xp.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
    if half_pixel:
        weights *= (sources >= 0) & (sources < size)
        weights /= weights.sum(axis=1, keepdims=True)
    return sources, weights


def _area(xp: Backend, size: int, count: int, scale: Any, align: bool, half_pixel: bool) -> Taps:
    edges = _positions(xp, count + 1, scale, False)[:, None]
    start, stop = edges[:-1], edges[1:]
    sources = np.floor(start) + np.arange(max(int((np.ceil(stop) - np.floor(start)).max()), 1))
    with np.errstate(all="ignore"):
        return sources, np.maximum(np.minimum(sources + 1, stop) - np.maximum(sources, start), 0) / scale


METHODS = {"NearestNeighbor": _nearest, "Bilinear": _bilinear, "Bicubic": _bicubic, "Area": _area}


@functools.lru_cache(maxsize=1024)
def table(method: str, size: int, count: int, align: bool, half_pixel: bool) -> Taps:
    scale = _F32(size - 1) / _F32(count - 1) if align and count > 1 else _F32(size) / _F32(count)
    sources, weights = METHODS[method](NUMPY, size, count, scale, align, half_pixel)
    return np.clip(sources, 0, size - 1).astype(np.int32), weights.astype(_F32)


def _transposed(taps: Taps, size: int) -> Taps:
    """The table of the gradient, which so needs no scatter."""
    sources, weights = taps
    targets, columns = np.nonzero(weights)
    order = np.argsort(sources[targets, columns], kind="stable")
    targets, columns = targets[order], columns[order]
    rows = sources[targets, columns]
    slots = np.arange(rows.size) - np.searchsorted(rows, rows)
    shape = (size, slots.max() + 1)
    back = np.zeros(shape, np.int32), np.zeros(shape, _F32)
    back[0][rows, slots], back[1][rows, slots] = targets, weights[targets, columns]
    return back


def _picked(xp: Backend, x: Array, sources: np.ndarray, axis: int) -> Array:
    """`take`, as a repeat or a strided slice where it is one: XLA runs those much faster."""
    if not isinstance(sources, np.ndarray):  # An export with open sizes computes them.
        return xp.take(x, sources, axis, mode="clip")
    size, count = x.shape[axis], len(sources)
    if count % size == 0 and np.array_equal(sources, np.arange(count) // (count // size)):
        return xp.repeat(x, count // size, axis)
    step = max(size // count, 1)
    if np.array_equal(sources, sources[0] + step * np.arange(count)):
        return x[(slice(None),) * axis + (slice(int(sources[0]), int(sources[-1]) + 1, step),)]
    return xp.take(x, sources, axis, mode="clip")


def _column(weights: np.ndarray, axis: int) -> np.ndarray:
    return weights.reshape(-1, *[1] * (3 - axis))


def _weighted(xp: Backend, x: Array, taps: Taps, axis: int) -> Array:
    sources, weights = taps
    if sources.shape[1] <= _MOST_GATHERS:
        terms = [_picked(xp, x, s, axis) * _column(w, axis) for s, w in zip(sources.T, weights.T)]
        return functools.reduce(xp.add, terms)
    matrix = np.zeros((x.shape[axis], len(sources)), _F32)
    np.add.at(matrix, (sources, np.arange(len(sources))[:, None]), weights)
    return xp.moveaxis(xp.tensordot(x, matrix, (axis, 0)), -1, axis)


def resampled(xp: Backend, method: str, x: Array, taps: Taps, axis: int) -> Array:
    sources, weights = taps
    if method == "NearestNeighbor":
        return _picked(xp, x, sources[:, 0], axis)
    if method != "Bilinear":
        return _weighted(xp, x.astype(_F32), taps, axis)
    # In this form a flat area stays exactly flat, which matters to those who cast the result to bytes.
    low, high = (_picked(xp, x, column, axis).astype(_F32) for column in sources.T)
    return low + (high - low) * _column(weights[:, 1], axis)


def new_size(size: Spec, what: str) -> tuple[Any, ...]:
    sizes = rules.vector(size, what) or [None, None]
    if len(sizes) != 2 or any(n is not None and n <= 0 for n in sizes):
        raise ValueError(f"{what} must be a positive height and width, but is {sizes}")
    return tuple(sizes)


def image_sizes(images: Spec) -> tuple[Any, ...]:
    sizes = images.dims(4, "The images")
    if 0 in sizes[1:3]:
        raise ValueError("The images must be of non-zero size")
    return sizes


def _resize_op(method: str) -> None:
    def rule(images: Spec, size: Spec, **attrs: bool) -> Spec:
        if attrs["align_corners"] and attrs.get("half_pixel_centers"):
            raise ValueError("If half_pixel_centers is True, align_corners must be False.")
        batch, _, _, depth = image_sizes(images)
        dtype = images.dtype if method == "NearestNeighbor" else dtypes.float32
        return Spec(dtype, (batch, *new_size(size, "The size"), depth))

    def grad(node: Operation, g: Tensor) -> Any:
        images = node.inputs[0]
        if not images.dtype.is_floating:
            return [None]
        back = raw.ResizeGrad(g, shape_of(images)[1:3], method=method, **node.attrs)
        return [raw.Cast(back, DstT=images.dtype)]

    def kernel(
        xp: Backend,
        images: Array,
        size: Array,
        *,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
    ) -> Array:
        for axis in (2, 1):
            taps = table(method, images.shape[axis], int(size[axis - 1]), align_corners, half_pixel_centers)
            images = resampled(xp, method, images, taps, axis)
        return images

    def corners_only(xp: Backend, images: Array, size: Array, *, align_corners: bool = False) -> Array:
        return kernel(xp, images, size, align_corners=align_corners)

    op(f"Resize{method}", rule, static=[1], kinds="iuf", grad=grad)(
        corners_only if method == "Area" else kernel
    )


for _method in METHODS:
    _resize_op(_method)


def _resize_grad_rule(g: Spec, size: Spec) -> Spec:
    batch, _, _, depth = g.dims(4)
    return g.like((batch, *new_size(size, "The size"), depth))


def _resize_grad_grad(node: Operation, g: Tensor) -> Any:
    flags = {name: True for name, value in node.attrs.items() if value is True}
    resized = getattr(raw, f"Resize{node.attrs['method']}")(g, shape_of(node.inputs[0])[1:3], **flags)
    return [raw.Cast(resized, DstT=g.dtype)]


@op("ResizeGrad", _resize_grad_rule, static=[1], grad=_resize_grad_grad)
def _resize_grad(
    xp: Backend,
    g: Array,
    size: Array,
    *,
    method: str,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Array:
    for axis, original in enumerate(size.tolist(), 1):
        taps = table(method, original, g.shape[axis], align_corners, half_pixel_centers)
        g = _weighted(xp, g, _transposed(taps, original), axis)
    return g
