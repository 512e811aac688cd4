"""Routines for matrix products and convolutions. With `pairs`, they round their factors to bfloat16."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from graphkit.backends.native.routine import Call, window
from graphkit.compiler.native import Packing
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn.convolution import FAMILIES, Family
from graphkit.ops.nn.convolver import Geometry

_LINE = 16  # Packed rows are padded to whole cache lines.
_LEAST_PRODUCT = 1 << 15  # Multiply-adds. XLA merges a smaller product with the ops around it.
_LEAST_PACKED = 1 << 12  # Elements of a weight.
_FEW_ROWS = 4  # So few read the weights once in any layout, and gain too little for a large second copy.
_SMALL_COPY = 1 << 22
_FEW_CHANNELS = 6  # So few would leave most of a vector empty.
_MOST_PADDING = 64  # The kernels store it, and a dilation may be far larger than the image.
_WINOGRAD_CHANNELS = 16  # With fewer, or with fewer squares, the transforms cost more than they save.
_WINOGRAD_SQUARES = 36


def _packed_size(depth: int, columns: int, pairs: bool) -> int:
    return -(-depth // (1 + pairs)) * -(-columns // _LINE) * _LINE


def _product(a: Array, b: Array, flip_a: bool, flip_b: bool, pairs: bool) -> Call | None:
    rows, depth = a.shape[-2:][:: -1 if flip_a else 1]
    columns, batch = b.shape[-2 if flip_b else -1], math.prod(a.shape[:-2])
    shape = (*a.shape[:-2], rows, columns)
    if b.ndim == 2 and not flip_a:
        batch, rows = 1, batch * rows
    elif a.shape[:-2] != b.shape[:-2]:
        return None
    if batch * rows * depth * columns < _LEAST_PRODUCT:
        return None
    matrix, packing = (depth, columns, flip_b, pairs), None
    gains = pairs or rows > _FEW_ROWS or flip_b or b.size <= _SMALL_COPY
    if batch == 1 and b.size >= _LEAST_PACKED and gains:
        packing = Packing("pack_matrix", matrix, _packed_size(depth, columns, pairs), matrix)
    parameters = batch, rows, flip_a, *matrix
    return Call("matmul", parameters, (0, 1), (shape,), has_epilogue=True, packs=True, packing=packing)


def _suits_winograd(geometry: Geometry) -> bool:
    if len(geometry.slides) < 2 or min(geometry.w[-2:]) < _WINOGRAD_CHANNELS or geometry.slides[0].stride > 1:
        return False
    *planes, down, across = geometry.slides
    per_plane = -(-down.out // 2) * -(-across.out // 2)
    squares = geometry.x[0] * math.prod(s.out for s in planes) * per_plane
    fits = all((s.taps, s.stride, s.dilation) == (3, 1, 1) for s in (down, across))
    return fits and squares >= _WINOGRAD_SQUARES and 3 * per_plane <= down.out * across.out


def _suits_scatter(geometry: Geometry) -> bool:
    """For the input's gradient. Going back directly, each cell would take its share of the taps."""
    slides = geometry.slides
    is_mostly_padding = math.prod(s.size / (s.out * s.stride) for s in slides) > 2
    return (
        len(slides) == 2
        and slides[1].dilation == 1
        and (geometry.x[-1] <= _FEW_CHANNELS or is_mostly_padding)
    )


def _mirrored(geometry: Geometry) -> Geometry | None:
    """With strides of 1, a convolution is the input's gradient of this one, whose filter is `_turned`.

    The two swap their channels and features, of which only the latter have to fill vectors.
    """
    dtype, _, (*taps, channels, features), slides = geometry
    if any(s.stride > 1 or s.before >= s.span for s in slides):
        return None
    back = [s._replace(size=s.out, out=s.size, before=s.span - 1 - s.before) for s in slides]
    return Geometry(dtype, geometry.y, (*taps, features, channels), back)


def _turned(xp: Backend, filter: Array) -> Array:
    return xp.flip(filter, tuple(range(filter.ndim - 2))).mT


def _sweep(geometry: Geometry, data_format: str, is_backward: bool, pairs: bool) -> Call | None:
    """A convolution, or the gradient for its input."""
    _, (batch, *_, channels), w, slides = geometry
    image = 2 if is_backward else 0
    shape, place = geometry.x if is_backward else geometry.y, window(batch, channels, slides)
    call = partial(Call, operands=(image, 1), shapes=(shape,), data_format=data_format, images=(image,))
    if geometry.groups > 1:
        fits = _is_depthwise(geometry) and not pairs
        return call("depthwise", (*place, is_backward), has_epilogue=True) if fits else None
    if is_backward and _suits_scatter(geometry):
        return call("scatter", (*place, w[-1], pairs), has_epilogue=True, overwrites=False)
    if not is_backward and w[-1] <= _FEW_CHANNELS < channels and (mirror := _mirrored(geometry)):
        if _suits_scatter(mirror) and math.prod(w[:-2]) > 1:
            start = lambda xp, x, filter: [x, _turned(xp, filter)]
            parameters = *window(batch, w[-1], mirror.slides), channels, pairs
            return call("scatter", parameters, has_epilogue=True, overwrites=False, start=start)
    kernel, taps = "convolve", math.prod(w[:-2])
    if _suits_winograd(geometry) and not pairs:
        kernel, taps = "winograd", taps // 9 * 16
    parameters, (depth, columns) = (*place, w[-1], is_backward, pairs), w[-2:][:: -1 if is_backward else 1]
    # Going back, the slides decide the order of the taps.
    layout = kernel, w, pairs, is_backward and tuple(slides)
    packing = Packing(f"pack_{kernel}", parameters, taps * _packed_size(depth, columns, pairs), layout)
    has_all_taps = all(s.size >= s.stride for s in slides)
    is_worth_it = math.prod(w) >= _LEAST_PACKED and has_all_taps
    return call(kernel, parameters, has_epilogue=True, packs=True, packing=packing if is_worth_it else None)


def _is_depthwise(geometry: Geometry) -> bool:
    return geometry.w[-2:] == (1, geometry.x[-1]) and len(geometry.slides) == 2


def _filter_gradient(geometry: Geometry, data_format: str, sizes: Array, pairs: bool) -> Call | None:
    channels, features, shape = geometry.x[-1], geometry.w[-1], tuple(sizes.tolist())
    call = partial(Call, data_format=data_format, images=(0, 2), gives_image=False)
    place = window(geometry.x[0], channels, geometry.slides)
    if geometry.groups > 1:
        fits = _is_depthwise(geometry) and not pairs
        return call("depthwise_filter_gradient", place, (0, 2), (shape,)) if fits else None
    if _suits_winograd(geometry) and not pairs:
        return call("winograd_filter_gradient", (*place, features), (0, 2), (shape,))
    mirror = _mirrored(geometry) if 2 * features <= channels and features <= _LINE else None
    if mirror is None or math.prod(geometry.x[:-1]) > 1.5 * math.prod(geometry.y[:-1]):
        return call("convolve_filter_gradient", (*place, features, pairs), (0, 2), (shape,))
    parameters = *window(geometry.x[0], features, mirror.slides), channels, pairs
    finish = lambda xp, inputs, gradient: [_turned(xp, gradient).reshape(shape)]
    return call("convolve_filter_gradient", parameters, (2, 0), (mirror.w,), finish=finish)


def _convolution(family: Family, name: str, *inputs: Array, pairs: bool = False, **attrs: Any) -> Call | None:
    geometry, layout = family.geometries()[name](*inputs, **attrs), attrs["data_format"]
    copies = math.prod(s.padded / (s.size + s.out * s.taps) for s in geometry.slides if s.size)
    if 0 in (*geometry.x, *geometry.w) or copies > _MOST_PADDING:
        return None
    if name == family.backprop_filter:
        return _filter_gradient(geometry, layout, inputs[1], pairs)
    return _sweep(geometry, layout, name == family.backprop_input, pairs)


CHOOSERS: dict[str, Callable[..., Call | None]] = {
    "MatMul": lambda a, b, transpose_a, transpose_b, pairs=False: _product(
        a, b, transpose_a, transpose_b, pairs
    ),
    **dict.fromkeys(
        ("BatchMatMul", "BatchMatMulV2"),
        lambda x, y, adj_x, adj_y, pairs=False: _product(x, y, adj_x, adj_y, pairs),
    ),
    **{name: partial(_convolution, family, name) for family in FAMILIES for name in family.geometries()},
}
