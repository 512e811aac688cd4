"""Convolutions and pools."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Inexpressible, Size, Term
from graphkit.backends.onnx.transposes import channels_first, channels_last
from graphkit.graph.dtypes import DType
from graphkit.ops.nn import windows
from graphkit.ops.nn.convolution import FAMILIES, Family

Steps = Sequence[tuple[int, int, windows.Padding]]
"""The stride, dilation and padding along each spatial axis."""


def in_channels_first(x: Term, data_format: str, layer: Callable[[Term], Term]) -> Term:
    if data_format[1] == "C":
        return layer(x)
    rank = len(data_format)
    return x.g.Transpose(layer(x.g.Transpose(x, perm=channels_first(rank))), perm=channels_last(rank))


def same_margins(g: Builder, size: Size, span: int, stride: int) -> tuple[Size, Size]:
    """The cells that the padding SAME adds before and after."""
    missing = span - 1 if stride == 1 or span == 1 else span - 1 - (size + stride - 1) % stride
    missing = max(missing, 0) if isinstance(missing, int) else g.Max(missing, 0)
    return missing // 2, missing - missing // 2


def _spans(window: Sequence[int], steps: Steps) -> list[int]:
    return [(taps - 1) * dilation + 1 for taps, (_, dilation, _) in zip(window, steps)]


def _margins(
    g: Builder, sizes: Sequence[Size], window: Sequence[int], steps: Steps
) -> list[tuple[Size, Size]]:
    return [
        same_margins(g, size, span, stride)
        if padding == "SAME"
        else (0, 0)
        if isinstance(padding, str)
        else padding
        for size, span, (stride, _, padding) in zip(sizes, _spans(window, steps), steps)
    ]


def _as_pads(margins: Sequence[Sequence[Size]]) -> list[Size] | None:
    pads = [n for side in zip(*margins) for n in side]
    return None if any(isinstance(n, Term) for n in pads) else pads


def _slid(
    g: Builder, x: Term, window: Sequence[int], steps: Steps, fill: float
) -> tuple[Term, dict[str, Any]]:
    """The input and the attributes of a node. It is padded here only where no attribute will do."""
    attrs: dict[str, Any] = {"kernel_shape": list(window), "strides": [stride for stride, _, _ in steps]}
    margins = _margins(g, g.sizes(x)[2:], window, steps)
    if pads := _as_pads(margins):
        return x, attrs | {"pads": pads}
    # ONNX Runtime refuses this padding with a dilation, and lets it go below zero.
    if all(dilation == 1 and taps >= stride for taps, (stride, dilation, _) in zip(window, steps)):
        return x, attrs | {"auto_pad": "SAME_UPPER"}
    return g.pad(x, [(0, 0), (0, 0), *margins], fill), attrs


def _filter(g: Builder, family: Family, w: Term, channels: Any) -> tuple[Term, Any, Any]:
    """As ONNX orders it, with its window and the number of groups."""
    *window, depth, last = g.sizes(w.shaped((None,) * family.rank))
    if any(isinstance(n, Term) for n in (*window, *[depth] * family.depthwise)):
        raise Inexpressible("the shape of its filter is unknown")
    is_known = isinstance(channels, int) and isinstance(depth, int)
    groups = depth if family.depthwise else channels // max(depth, 1) if is_known else 1
    w = g.reshape(w, [*window, 1, depth * last]) if family.depthwise else w
    return g.Transpose(w, perm=[family.rank - 1, family.rank - 2, *range(family.rank - 2)]), window, groups


def _convolve(family: Family, g: Builder, x: Term, w: Term, **attrs: Any) -> Term:
    steps = family.steps(attrs)

    def layer(x: Term) -> Term:
        weights, window, groups = _filter(g, family, w, x.dims[1])
        x, slide = _slid(g, x, window, steps, 0)
        return g.Conv(x, weights, dilations=[dilation for _, dilation, _ in steps], group=groups, **slide)

    return in_channels_first(x.shaped((None,) * family.rank), attrs["data_format"], layer)


def _convolve_back(family: Family, g: Builder, shape: Term, w: Term, y: Term, **attrs: Any) -> Term:
    steps, wanted = family.steps(attrs), g.items(shape.shaped((family.rank,)))
    _, *sizes, channels = windows.to_last(wanted, family.channels_first(attrs))
    weights, window, groups = _filter(g, family, w, channels)
    strides, dilations, _ = map(list, zip(*steps))
    spread = functools.partial(
        g.ConvTranspose, strides=strides, dilations=dilations, group=groups, kernel_shape=window
    )
    starts = [before for before, _ in _margins(g, sizes, window, steps)]

    def layer(y: Term) -> Term:
        along = zip(g.sizes(y)[2:], strides, _spans(window, steps), starts, sizes)
        spare = [(n - 1) * stride + span - start - size for n, stride, span, start, size in along]
        if pads := _as_pads(list(zip(starts, spare))):
            extra = [max(-n, 0) for n in pads[len(steps) :]]
            return spread(y, weights, pads=[max(n, 0) for n in pads], output_padding=extra)
        whole = spread(y, weights, output_padding=[stride - 1 for stride in strides])
        stops = [start + size for start, size in zip(starts, sizes)]
        found = g.Slice(whole, starts, stops, range(2, family.rank), [1] * len(steps))
        return g.reshape(found, [wanted[0], channels, *sizes])  # It fails for sizes that do not fit.

    return in_channels_first(y.shaped((None,) * family.rank), attrs["data_format"], layer)


for _family in FAMILIES:
    converts(_family.forward)(functools.partial(_convolve, _family))
    converts(_family.backprop_input)(functools.partial(_convolve_back, _family))


@converts("BiasAdd")
def _bias_add(g: Builder, x: Term, bias: Term, *, data_format: str) -> Term:
    """The bias of a convolution becomes its third input."""
    is_first = data_format == "NCHW"
    if x.shape is not None and x.rank > 3:
        inner = (x if is_first else g.Transpose(x, perm=channels_first(x.rank))).maker
        if inner and inner.kind in ("Conv", "ConvTranspose") and len(inner.inputs) == 2:
            whole = g.node(inner.kind, *inner.inputs, bias, **inner.attrs)
            return whole if is_first else g.Transpose(whole, perm=channels_last(x.rank))
    return x + g.trailing(bias, x.rank - 2 if is_first else 0)


def _pool(
    kind: str,
    g: Builder,
    x: Term,
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    data_format: str,
) -> Term:
    is_first, x = data_format[1] == "C", x.shaped((None,) * len(data_format))
    (_, *window, depth), (_, *moves, skip) = (
        windows.to_last(list(map(int, n)), is_first) for n in (ksize, strides)
    )
    steps = [(stride, 1, padding) for stride in moves]

    def layer(x: Term) -> Term:
        batch, channels, *space = g.sizes(x)
        if depth > 1:
            x = g.reduce(
                "Max" if kind == "MaxPool" else "Mean",
                g.reshape(x, [batch, channels // depth, depth, *space]),
                2,
            )
        elif skip > 1:
            x = g.cut(x, 1, 0, step=skip)
        lowest = -np.inf if x.dtype.is_floating else x.dtype.min
        padded, slide = _slid(g, x, window, steps, lowest if kind == "MaxPool" else 0)
        found = g.node(kind, padded, **slide)
        if padded is x or kind == "MaxPool":
            return found
        real, _ = _slid(g, g.full([1, 1, *space], g.constant(1, x.dtype)), window, steps, 0)
        return found / g.AveragePool(real, **slide)

    return in_channels_first(x, data_format, layer)


converts("MaxPool", "MaxPool3D")(functools.partial(_pool, "MaxPool"))
converts("AvgPool", "AvgPool3D")(functools.partial(_pool, "AveragePool"))


@converts("MaxPoolV2")
def _max_pool(g: Builder, x: Term, ksize: Term, strides: Term, **attrs: Any) -> Term:
    return _pool("MaxPool", g, x, ksize=ksize.constant.tolist(), strides=strides.constant.tolist(), **attrs)


@converts("MaxPoolWithArgmax")
def _max_pool_with_places(
    g: Builder, x: Term, *, Targmax: DType, include_batch_in_index: bool, **attrs: Any
) -> list[Term]:
    """ONNX counts the places with the channels first."""
    steps = [(stride, 1, attrs["padding"]) for stride in attrs["strides"][1:3]]
    moved = g.Transpose(x, perm=channels_first(4))
    padded, slide = _slid(g, moved, attrs["ksize"][1:3], steps, x.dtype.min)
    if padded is not moved or (attrs["ksize"][3], attrs["strides"][3]) != (1, 1):
        raise Inexpressible("it pools channels, or skips cells of an image of open size")
    found, places = (g.Transpose(y, perm=channels_last(4)) for y in g.MaxPool(moved, outputs=2, **slide))
    area, depth = product(g.sizes(x)[1:3]), g.size(x, 3)
    inside = places % area * depth + places // area % depth
    return [found, inside + places // (area * depth) * (area * depth) if include_batch_in_index else inside]
