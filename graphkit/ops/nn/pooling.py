"""Max and average pools, with the ops for their gradients."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, OPS, REQUIRED, Array, Kernel, Spec, Unfit, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows
from graphkit.ops.nn.pooler import Pooler, lowest
from graphkit.ops.reductions import at_least_lowest

Steps = Sequence[int]
_NAMES = {4: ("MaxPool", "AvgPool"), 5: ("MaxPool3D", "AvgPool3D")}


def _pooled(
    x: Spec, rank: int, ksize: Steps, strides: Steps, padding: str, data_format: str = "NHWC"
) -> Spec:
    first = windows.is_channels_first(data_format, rank)
    windows.check_padding(padding)
    windows.check_steps(rank, ksize=ksize, strides=strides)
    sizes = zip(x.dims(rank)[1:], ksize[1:], strides[1:])
    result = x.like([x.dims(rank)[0], *[windows.output_size(n, k, s, 1, padding) for n, k, s in sizes]])
    with rules.when_run(result, error=errors.UnimplementedError):
        _check_window(*(windows.to_last(items, first) for items in (x.dims(rank), ksize, strides)))
    return result


def _check_window(shape: Sequence[Any], ksize: Steps, strides: Steps) -> None:
    """Refuses the windows that TensorFlow has no kernel for. The channels are last."""
    if ksize[0] != 1 or strides[0] != 1:
        raise ValueError(f"A pool cannot slide along the batch: ksize is {ksize} and strides is {strides}")
    depth = ksize[-1]
    if depth > 1 and (max(ksize[:-1]) > 1 or strides[-1] != depth or (shape[-1] or 0) % depth):
        raise ValueError(
            "A pool across channels must split them evenly, and pool nothing else: "
            f"ksize is {ksize} and strides is {strides}"
        )


def slides_over(shape: Steps, ksize: Steps, strides: Steps, padding: str, **_: Any) -> windows.Slides:
    return [windows.slide(n, k, s, 1, padding if n else "SAME") for n, k, s in zip(shape, ksize, strides)]


def has_floor(ksize: Steps, data_format: str, **_: Any) -> bool:
    """Whether TensorFlow's max pool starts from the lowest finite number, so that it never gives -inf."""
    return len(ksize) == 4 and ksize[data_format.index("C")] == 1


def _floored(xp: Backend, x: Array) -> Array:
    return x if x.dtype.kind in "iu" else at_least_lowest(xp, x)


def _empty(xp: Backend, x: Array, slides: Sequence[windows.Slide]) -> Array:
    return xp.zeros([s.out for s in slides], x.dtype)


def _run(xp: Backend, method: Callable[..., Array], shape: Steps, *arrays: Array, **attrs: Any) -> Array:
    """Call a method of a pooler, with the channels last, for an input of this shape."""
    layout, slides = attrs["data_format"], slides_over(shape, **attrs)
    if 0 in shape:
        return _empty(xp, arrays[0], slides)
    arrays = tuple(windows.moved_last(xp, x, layout) for x in arrays)
    return windows.moved_back(xp, method(*arrays, windows.to_last(slides, layout[1] == "C")), layout)


def kernels(pooler: type[Pooler]) -> dict[str, Kernel]:
    """For each op, a kernel that sees to the layout and to empty arrays and leaves the rest to a pooler.

    No kernel reads `orig_output`.
    """

    def max_pool(xp: Backend, input: Array, **attrs: Any) -> Array:
        found = _run(xp, pooler(xp).maximum, input.shape, input, **attrs)
        return _floored(xp, found) if has_floor(**attrs) else found

    def max_grad(xp: Backend, orig_input: Array, orig_output: Array, grad: Array, **attrs: Any) -> Array:
        if 0 in orig_input.shape:
            return xp.zeros(orig_input.shape, orig_input.dtype)
        return _run(xp, pooler(xp).to_winners, orig_input.shape, orig_input, grad, **attrs)

    def max_grad_grad(xp: Backend, orig_input: Array, orig_output: Array, grad: Array, **attrs: Any) -> Array:
        return _run(xp, pooler(xp).from_winners, orig_input.shape, orig_input, grad, **attrs)

    def avg_pool(xp: Backend, value: Array, **attrs: Any) -> Array:
        return _run(xp, pooler(xp).average, value.shape, value, **attrs)

    def avg_grad(xp: Backend, orig_input_shape: Array, grad: Array, **attrs: Any) -> Array:
        if 0 in (shape := orig_input_shape.tolist()):
            return xp.zeros(shape, grad.dtype)
        return _run(xp, pooler(xp).average_gradient, shape, grad, **attrs)

    found: dict[str, Kernel] = {}
    for maximum, average in _NAMES.values():
        found |= {maximum: max_pool, f"{maximum}Grad": max_grad, f"{maximum}GradGrad": max_grad_grad}
        found |= {average: avg_pool, f"{average}Grad": avg_grad}
    return found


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
    kernel, mean_grad = kernels(Pooler), f"{average}Grad"
    op(maximum, pool_rule, kinds="iuf", exact=True, grad=max_grad)(kernel[maximum])
    op(backward, max_grad_rule, same=ALL, kinds="iuf", adds=True, grad=through_winners(twice))(
        kernel[backward]
    )
    op(twice, max_grad_grad_rule, same=ALL, kinds="iuf", adds=True, grad=through_winners(backward))(
        kernel[twice]
    )
    op(average, pool_rule, kinds="f", grad=avg_grad, accumulates=True)(kernel[average])
    op(mean_grad, avg_grad_rule, static=[0], grad=avg_grad_grad, accumulates=True)(kernel[mean_grad])
    for name in (maximum, backward, twice, average, mean_grad):
        required = dict.fromkeys(("ksize", "strides", "padding"), REQUIRED)
        OPS[name].attrs = {**required, "data_format": windows.FORMATS[rank][0]}


for _rank, _names in _NAMES.items():
    _define(_rank, *_names)


def _at_maxima(xp: Backend, x: Array, values: Array, attrs: Mapping[str, Any]) -> Array:
    """What `values` holds where `x` has the first maximum of each window."""
    return xp.apply(OPS["MaxPoolGradGrad"], (x, None, values), attrs)


def _fed_window_rule(x: Spec, ksize: Spec, strides: Spec, *, padding: str, data_format: str) -> Spec:
    if ksize.value is None or strides.value is None:
        return x.like([None] * 4)
    ksize.dims(1, "ksize"), strides.dims(1, "strides")
    return _pooled(x, 4, ksize.partial, strides.partial, padding, data_format)


@op("MaxPoolV2", _fed_window_rule, static=[1, 2], kinds="iuf", exact=True)
def _max_pool_v2(
    xp: Backend, input: Array, ksize: Array, strides: Array, *, padding: str, data_format: str = "NHWC"
) -> Array:
    """Chooses the first maximum, so that the generic gradient does not share a tie out."""
    attrs = {
        "ksize": ksize.tolist(),
        "strides": strides.tolist(),
        "padding": padding,
        "data_format": data_format,
    }
    cells = _floored(xp, input) if has_floor(**attrs) else input  # So that padding wins no window of -inf.
    return _at_maxima(xp, cells, cells, attrs)


def _argmax_rule(x: Spec, *, ksize: Steps, strides: Steps, padding: str, Targmax: DType) -> list[Spec]:
    try:
        y = _pooled(x, 4, ksize, strides, padding)
    except Unfit as unfit:
        unfit.outputs.append(Spec(Targmax, unfit.outputs[0].shape))
        raise
    return [y, Spec(Targmax, y.shape)]


def _argmax_grad(node: Operation, g: Tensor | None, _: Any) -> Any:
    attrs = {name: node.attrs[name] for name in ("ksize", "strides", "padding")}
    return [None if g is None else raw.MaxPoolGrad(node.inputs[0], node.outputs[0], g, **attrs)]


@op("MaxPoolWithArgmax", _argmax_rule, kinds="iuf", exact=True, grad=_argmax_grad)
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
    attrs = {"ksize": ksize, "strides": strides, "padding": padding, "data_format": "NHWC"}
    shape = input.shape if include_batch_in_index else input.shape[1:]
    places = xp.broadcast_to(xp.arange(math.prod(shape), dtype=np.int64).reshape(shape), input.shape)
    # Unlike MaxPool, this op gives -inf for a window of -inf, as MaxPool3D does.
    volume = {"ksize": [1, *ksize], "strides": [1, *strides], "padding": padding, "data_format": "NDHWC"}
    maxima = xp.apply(OPS["MaxPool3D"], (input[None],), volume)[0]
    return maxima, _at_maxima(xp, _floored(xp, input), places, attrs)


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


def dilate(
    xp: Backend,
    x: Array,
    w: Array,
    taps: Callable[..., list[Array]],
    strides: Steps,
    rates: Steps,
    padding: str,
) -> Array:
    """A max pool that adds the filter to each window first. `taps` does what `windows.taps` does."""
    sizes = zip(x.shape, (1, *w.shape[:2], 1), strides, rates)
    slides = [windows.slide(n, k, s, r, padding if n else "SAME") for n, k, s, r in sizes]
    if not x.size:
        return _empty(xp, x, slides)
    plane = Backend() if isinstance(x.shape[1] * x.shape[2], int) else xp  # An export's sizes may be open.
    inside = windows.taps(plane, plane.ones((*x.shape[1:3], 1), bool), [*slides[1:3], windows.Slide(1, 1)])
    best = xp.full([s.out for s in slides], lowest(x.dtype), x.dtype)
    for cells, real, height in zip(taps(xp, x, slides), inside, w.reshape(-1, w.shape[2])):
        best = xp.where(real & (cells + height > best), cells + height, best)
    return _floored(xp, best)


@op("Dilation2D", _dilation_rule, same=ALL, kinds="iuf")
def _dilation(
    xp: Backend, input: Array, filter: Array, *, strides: Steps, rates: Steps, padding: str
) -> Array:
    return dilate(xp, input, filter, windows.taps, strides, rates, padding)
