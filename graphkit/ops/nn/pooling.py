"""Max and average pools, with the ops for their gradients."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, OPS, REQUIRED, Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows
from graphkit.ops.nn.forms import pooling as forms

Steps = Sequence[int]
_BACKWARD = forms.to_winners, forms.average_gradient


def _pooled(
    x: Spec, rank: int, ksize: Steps, strides: Steps, padding: str, data_format: str = "NHWC"
) -> Spec:
    windows.is_channels_first(data_format, rank)
    windows.check_padding(padding)
    windows.check_steps(rank, ksize=ksize, strides=strides)
    if ksize[0] != 1 or strides[0] != 1:
        raise ValueError(f"A pool cannot slide along the batch: ksize is {ksize} and strides is {strides}")
    sizes = zip(x.dims(rank)[1:], ksize[1:], strides[1:])
    return x.like([x.dims(rank)[0], *[windows.output_size(n, k, s, 1, padding) for n, k, s in sizes]])


def _slides(shape: Steps, ksize: Steps, strides: Steps, padding: str, **_: Any) -> list[windows.Slide]:
    return [windows.slide(n, k, s, 1, padding if n else "SAME") for n, k, s in zip(shape, ksize, strides)]


def _empty(xp: Backend, x: Array, slides: Sequence[windows.Slide]) -> Array:
    return xp.zeros([s.out for s in slides], x.dtype)


def _apply(xp: Backend, form: Callable[..., Array], shape: Steps, *arrays: Array, **attrs: Any) -> Array:
    """Run a form of a pool over an input of this shape."""
    layout, slides = attrs["data_format"], _slides(shape, **attrs)
    if 0 in shape:
        return xp.zeros(shape, arrays[0].dtype) if form in _BACKWARD else _empty(xp, arrays[0], slides)
    arrays = tuple(windows.moved_last(xp, x, layout) for x in arrays)
    return windows.moved_back(xp, form(xp, *arrays, windows.to_last(slides, layout[1] == "C")), layout)


def _max_pool(xp: Backend, input: Array, **attrs: Any) -> Array:
    return _apply(xp, forms.maximum, input.shape, input, **attrs)


def _max_pool_grad(xp: Backend, orig_input: Array, orig_output: Array, grad: Array, **attrs: Any) -> Array:
    return _apply(xp, forms.to_winners, orig_input.shape, orig_input, grad, **attrs)


def _max_pool_grad_grad(
    xp: Backend, orig_input: Array, orig_output: Array, grad: Array, **attrs: Any
) -> Array:
    return _apply(xp, forms.from_winners, orig_input.shape, orig_input, grad, **attrs)


def _avg_pool(xp: Backend, value: Array, **attrs: Any) -> Array:
    return _apply(xp, forms.average, value.shape, value, **attrs)


def _avg_pool_grad(xp: Backend, orig_input_shape: Array, grad: Array, **attrs: Any) -> Array:
    return _apply(xp, forms.average_gradient, orig_input_shape.tolist(), grad, **attrs)


def _define(rank: int, maximum: str, average: str) -> None:
    def pool_rule(x: Spec, **attrs: Any) -> Spec:
        return _pooled(x, rank, **attrs)

    def max_grad_rule(x: Spec, y: Spec, g: Spec, **attrs: Any) -> Spec:
        shapes.merge(shapes.merge(pool_rule(x, **attrs).shape, y.shape), g.shape)
        return x.like(x.dims(rank))

    def max_grad_grad_rule(x: Spec, y: Spec, g: Spec, **attrs: Any) -> Spec:
        return x.like(shapes.merge(pool_rule(x.like(shapes.merge(x.shape, g.shape)), **attrs).shape, y.shape))

    def avg_grad_rule(sizes: Spec, g: Spec, **attrs: Any) -> Spec:
        x = g.like(rules.requested_shape(sizes))
        return max_grad_rule(x, g, g, **attrs)

    def build(kind: str, node: Operation, *inputs: Tensor) -> Tensor:
        return getattr(raw, kind)(*inputs, **node.attrs)

    def through_winners(kind: str) -> Any:
        def grad(node: Operation, g: Tensor) -> Any:
            x, y, _ = node.inputs
            return [raw.ZerosLike(x), raw.ZerosLike(y), build(kind, node, x, y, g)]

        return grad

    def max_grad(node: Operation, g: Tensor) -> Any:
        return [build(f"{maximum}Grad", node, node.inputs[0], node.outputs[0], g)]

    def avg_grad(node: Operation, g: Tensor) -> Any:
        return [build(f"{average}Grad", node, shape_of(node.inputs[0]), g)]

    def avg_grad_grad(node: Operation, g: Tensor) -> Any:
        return [None, build(average, node, g)]

    backward, twice = f"{maximum}Grad", f"{maximum}GradGrad"
    op(maximum, pool_rule, kinds="iuf", grad=max_grad)(_max_pool)
    op(backward, max_grad_rule, same=ALL, kinds="iuf", grad=through_winners(twice))(_max_pool_grad)
    op(twice, max_grad_grad_rule, same=ALL, kinds="iuf", grad=through_winners(backward))(_max_pool_grad_grad)
    op(average, pool_rule, kinds="f", grad=avg_grad)(_avg_pool)
    op(f"{average}Grad", avg_grad_rule, static=[0], grad=avg_grad_grad)(_avg_pool_grad)
    for name in (maximum, backward, twice, average, f"{average}Grad"):
        required = dict.fromkeys(("ksize", "strides", "padding"), REQUIRED)
        OPS[name].attrs = {**required, "data_format": windows.FORMATS[rank][0]}


_define(4, "MaxPool", "AvgPool")
_define(5, "MaxPool3D", "AvgPool3D")


def _fed_window_rule(x: Spec, ksize: Spec, strides: Spec, *, padding: str, data_format: str) -> Spec:
    if ksize.value is None or strides.value is None:
        return x.like([None] * 4)
    ksize.dims(1, "ksize"), strides.dims(1, "strides")
    return _pooled(x, 4, ksize.partial, strides.partial, padding, data_format)


@op("MaxPoolV2", _fed_window_rule, static=[1, 2], kinds="iuf")
def _max_pool_v2(
    xp: Backend, input: Array, ksize: Array, strides: Array, *, padding: str, data_format: str = "NHWC"
) -> Array:
    slides = _slides(input.shape, ksize.tolist(), strides.tolist(), padding)
    return forms.from_winners(xp, input, input, slides) if input.size else _empty(xp, input, slides)


def _argmax_rule(x: Spec, *, ksize: Steps, strides: Steps, padding: str, Targmax: DType) -> list[Spec]:
    y = _pooled(x, 4, ksize, strides, padding)
    return [y, Spec(Targmax, y.shape)]


def _argmax_grad(node: Operation, g: Tensor | None, _: Any) -> Any:
    attrs = {name: node.attrs[name] for name in ("ksize", "strides", "padding")}
    return [None if g is None else raw.MaxPoolGrad(node.inputs[0], node.outputs[0], g, **attrs)]


@op("MaxPoolWithArgmax", _argmax_rule, kinds="iuf", grad=_argmax_grad)
def _max_pool_with_argmax(
    xp: Backend,
    input: Array,
    *,
    ksize: Steps,
    strides: Steps,
    padding: str,
    Targmax: DType = dtypes.int64,
    include_batch_in_index: bool = False,
) -> Any:
    slides = _slides(input.shape, ksize, strides, padding)
    if not input.size:
        return [_empty(xp, input, slides)] * 2
    shape = input.shape if include_batch_in_index else input.shape[1:]
    places = xp.broadcast_to(xp.arange(math.prod(shape), dtype=np.int64).reshape(shape), input.shape)
    return forms.maximum(xp, input, slides), forms.from_winners(xp, input, places, slides)


def _dilation_rule(x: Spec, w: Spec, *, strides: Steps, rates: Steps, padding: str) -> Spec:
    windows.check_padding(padding)
    windows.check_steps(4, strides=strides, rates=rates)
    if {strides[0], strides[3], rates[0], rates[3]} != {1}:
        raise ValueError(
            f"Strides and rates must be 1 along the batch and the channels, not {strides}, {rates}"
        )
    (batch, *sizes, channels), (*taps, depth) = x.dims(4), w.dims(3, "The filter")
    space = [
        windows.output_size(n, k, s, r, padding) for n, k, s, r in zip(sizes, taps, strides[1:], rates[1:])
    ]
    return x.like([batch, *space, rules.equal_size(channels, depth)])


@op("Dilation2D", _dilation_rule, same=ALL, kinds="iuf")
def _dilation(
    xp: Backend, input: Array, filter: Array, *, strides: Steps, rates: Steps, padding: str
) -> Array:
    """A max pool that adds the filter to each window first."""
    taps = 1, *filter.shape[:2], 1
    slides = [
        windows.slide(n, k, s, r, padding if n else "SAME")
        for n, k, s, r in zip(input.shape, taps, strides, rates)
    ]
    if not input.size:
        return _empty(xp, input, slides)
    inside = windows.taps(
        Backend(), np.ones((*input.shape[1:3], 1), bool), [*slides[1:3], windows.Slide(1, 1)]
    )
    best = xp.full([s.out for s in slides], forms.lowest(input.dtype), input.dtype)
    for cells, real, height in zip(
        windows.taps(xp, input, slides), inside, filter.reshape(-1, filter.shape[2])
    ):
        best = xp.where(real & (cells + height > best), cells + height, best)
    return best
