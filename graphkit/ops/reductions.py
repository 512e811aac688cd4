"""Ops that reduce or accumulate along axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import GENERIC, Array, Kernel, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.arithmetic import truncated_quotient

Axes = tuple[int, ...]
Scan = Callable[[Backend, Array, int], Array]


def axes_in(axes: Array, rank: int) -> Axes:
    return tuple(sorted({rules.axis_in(axis, rank) for axis in axes.reshape(-1).tolist()}))


def _require_integers(axes: Spec) -> None:
    if not axes.dtype.is_integer:
        raise TypeError(f"Axes must be int32 or int64, not {axes.dtype.name}")


def _reduced(x: Spec, axes: Spec, *, keep_dims: bool) -> Spec:
    _require_integers(axes)
    if (axes.rank or 0) > 1:
        raise ValueError(f"The axes must be at most rank 1 but are rank {axes.rank}")
    if x.shape is None or axes.value is None:
        return x.like((None,) * x.rank if keep_dims and x.shape is not None else None)
    gone = axes_in(axes.value, x.rank)
    if keep_dims:
        return x.like([1 if i in gone else size for i, size in enumerate(x.shape)])
    return x.like([size for i, size in enumerate(x.shape) if i not in gone])


def _unreduce_grad(node: Operation, g: Tensor) -> Any:
    reduce = raw.Mean if node.attrs["average"] else raw.Sum
    return [reduce(g, node.inputs[2], keep_dims=node.attrs["keep_dims"])]


def _unreduce_rule(x: Spec, shape: Spec, axes: Spec, *, keep_dims: bool) -> Spec:
    whole = x.like(rules.requested_shape(shape))
    shapes.merge(x.shape, _reduced(whole, axes, keep_dims=keep_dims).shape)
    return whole


@op("Unreduce", _unreduce_rule, static=[1, 2], grad=_unreduce_grad)
def _unreduce(
    xp: Backend, x: Array, shape: Array, axes: Array, *, keep_dims: bool = False, average: bool = False
) -> Array:
    """The transpose of Sum or of Mean, for gradients: repeats `x` along the axes that were reduced."""
    sizes = tuple(shape.tolist())
    gone = axes_in(axes, len(sizes))
    if average:
        x = xp.divide(_widened(x), max(math.prod(sizes[i] for i in gone), 1))
    return xp.broadcast_to(x.reshape([1 if i in gone else size for i, size in enumerate(sizes)]), sizes)


def _widened(x: Array) -> Array:
    """Half-precision floats as float32, in which sums and counts fit."""
    return x.astype(np.float32) if x.dtype.kind in "fV" and x.dtype.itemsize == 2 else x


def _unreduced(node: Operation, reduced: Tensor) -> Tensor:
    """A tensor shaped like a reduction's output, in the shape of its input."""
    x, axes = node.inputs
    whole = raw.Unreduce(reduced, shape_of(x), axes, average=node.type == "Mean", **node.attrs)
    whole.set_shape(x.spec.shape)
    return whole


def _sum_grad(node: Operation, g: Tensor) -> Any:
    return [_unreduced(node, g)]


def _extreme_grad(node: Operation, g: Tensor) -> Any:
    """Ties share the gradient equally."""
    x, axes = node.inputs
    winners = raw.Cast(raw.Equal(x, _unreduced(node, node.outputs[0])), DstT=g.dtype)
    return [winners * _unreduced(node, g / raw.Sum(winners, axes, **node.attrs))]


def _product_grad(node: Operation, g: Tensor) -> Any:
    """Each element gets the product of the others, which takes no division, as an element may be 0."""
    x, given = node.inputs
    rank, sizes = raw.Rank(x), shape_of(x)
    places = raw.Range(0, rank, 1)
    axes = raw.Reshape(raw.Cast(given, DstT=dtypes.int32) % raw.Maximum(rank, 1), [-1, 1])
    is_reduced = raw.Any(raw.Equal(axes, places), 0)
    order = raw.TopKV2(raw.Cast(is_reduced, DstT=dtypes.int32), rank)[1]  # The reduced axes come first.
    counts = [raw.Prod(raw.SelectV2(chosen, sizes, 1), 0) for chosen in (is_reduced, ~is_reduced)]
    columns = raw.Reshape(raw.Transpose(x, order), raw.Pack(*counts))
    others = raw.Cumprod(columns, 0, exclusive=True) * raw.Cumprod(columns, 0, exclusive=True, reverse=True)
    back = raw.Transpose(raw.Reshape(others, raw.GatherV2(sizes, order, 0)), raw.InvertPermutation(order))
    back.set_shape(x.spec.shape)
    return [_unreduced(node, g) * rules.conj(back)]


def _norm_grad(node: Operation, g: Tensor) -> Any:
    return [node.inputs[0] * _unreduced(node, g / node.outputs[0])]


def _sum(xp: Backend, x: Array, axes: Axes) -> Array:
    x = _widened(x)
    return xp.sum(x, axes, dtype=x.dtype)


def _mean(xp: Backend, x: Array, axes: Axes) -> Array:
    count = math.prod(x.shape[i] for i in axes)
    if x.dtype.kind not in "iu":
        return xp.divide(_sum(xp, x, axes), count)
    # TensorFlow keeps both the sum and the count in the input's dtype, where they may wrap around.
    divisor = np.array(max(count, 1)).astype(x.dtype)
    xp.check(divisor != 0, f"Integer division by zero: the count of {count} is 0 as {x.dtype}")
    return truncated_quotient(xp, _sum(xp, x, axes), divisor)


def limits(x: Array) -> tuple[Any, Any]:
    return (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind in "iu" else (-np.inf, np.inf)


def is_lone(x: Array, axes: Axes) -> bool:
    """Whether each reduction has one element. TensorFlow then copies it, be it NaN or negative."""
    return all(x.shape[i] == 1 for i in axes)


def _max(xp: Backend, x: Array, axes: Axes) -> Array:
    if x.size and x.dtype.kind in "iuO":  # Integers and an export's open sizes have no NaN to skip.
        return xp.max(x, axes)
    return x.squeeze(axes) if is_lone(x, axes) else np.fmax.reduce(x, axes, initial=limits(x)[0])


def _min(xp: Backend, x: Array, axes: Axes) -> Array:
    if x.size and x.dtype.kind in "iuO":
        return xp.min(x, axes)
    return x.squeeze(axes) if is_lone(x, axes) else np.fmin.reduce(x, axes, initial=limits(x)[1])


def _norm(xp: Backend, x: Array, axes: Axes) -> Array:
    return x.squeeze(axes) if is_lone(x, axes) else xp.sqrt(_sum(xp, x * xp.conj(x), axes))


def _reduction(
    name: str, kinds: str, grad: Any, reduce: Callable[[Backend, Array, Axes], Array], **traits: bool
) -> None:
    @op(name, _reduced, static=[1], kinds=kinds, grad=grad, **traits)
    def kernel(xp: Backend, input: Array, reduction_indices: Array, *, keep_dims: bool = False) -> Array:
        axes = axes_in(reduction_indices, input.ndim)
        result = reduce(xp, input, axes)
        return xp.expand_dims(result, axes) if keep_dims else result


_reduction("Sum", "iufc", _sum_grad, _sum, adds=True)
_reduction("Mean", "iufc", _sum_grad, _mean)
_reduction("Prod", "iufc", _product_grad, lambda xp, x, axes: xp.prod(x, axes, dtype=x.dtype))
_reduction("Max", "iuf", _extreme_grad, _max, exact=True)
_reduction("Min", "iuf", _extreme_grad, _min, exact=True)
_reduction("All", "b", None, lambda xp, x, axes: xp.all(x, axes))
_reduction("Any", "b", None, lambda xp, x, axes: xp.any(x, axes))
_reduction("EuclideanNorm", "iufc", _norm_grad, _norm)


def _one_axis(x: Spec, axis: Spec) -> int | None:
    """The axis that an op works along, where it is known."""
    _require_integers(axis)
    axis.dims(0, "The axis")
    return None if x.shape is None or axis.value is None else rules.axis_in(int(axis.value), x.rank)


def _position_rule(x: Spec, dimension: Spec, *, output_type: DType) -> Spec:
    if output_type not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"output_type must be int32 or int64, not {output_type.name}")
    axis = _one_axis(x, dimension)
    if x.shape is None or axis is None:
        return Spec(output_type, None if x.shape is None else (None,) * (x.rank - 1))
    return Spec(output_type, x.shape[:axis] + x.shape[axis + 1 :])


def candidates(xp: Backend, x: Array, axis: int, worst: float) -> Array:
    """What ArgMax or ArgMin chooses from: the input, with a value that never wins in place of NaN."""
    if not x.shape[axis]:
        raise errors.InvalidArgumentError.of(f"Reduction axis {axis} is empty in shape {x.shape}")
    return x if x.dtype.kind in "iu" else xp.where(xp.isnan(x), worst, x)


def _position(name: str, worst: float) -> None:
    @op(name, _position_rule, static=[1], kinds="iuf", grad=None)
    def kernel(xp: Backend, input: Array, dimension: Array, *, output_type: DType = dtypes.int64) -> Array:
        return getattr(xp, name.lower())(candidates(xp, input, int(dimension), worst), int(dimension))


_position("ArgMax", -np.inf)
_position("ArgMin", np.inf)


def _scan_rule(x: Spec, axis: Spec) -> Spec:
    with rules.when_run(result := x.like(x.shape)):
        _one_axis(x, axis)
    return result


def _backwards(node: Operation) -> dict[str, bool]:
    return {"exclusive": node.attrs["exclusive"], "reverse": not node.attrs["reverse"]}


def _cumsum_grad(node: Operation, g: Tensor) -> Any:
    return [raw.Cumsum(g, node.inputs[1], **_backwards(node))]


def _cumprod_grad(node: Operation, g: Tensor) -> Any:
    x, axis = node.inputs
    return [raw.Cumsum(g * rules.conj(node.outputs[0]), axis, **_backwards(node)) / rules.conj(x)]


def scan_kernel(start: float, scan: Scan) -> Kernel:
    """The kernel of an op that accumulates along an axis, from its inclusive, forward form."""

    def kernel(
        xp: Backend, x: Array, axis: Array, *, exclusive: bool = False, reverse: bool = False
    ) -> Array:
        along = int(axis) % x.ndim
        if not x.size:
            return x
        if reverse:
            x = xp.flip(x, along)
        if exclusive:
            before = (slice(None),) * along
            x = xp.concatenate([xp.full_like(x[*before, :1], start), x[*before, :-1]], along)
        result = scan(xp, x, along)
        return xp.flip(result, along) if reverse else result

    return kernel


def _scan(name: str, kinds: str, grad: Any, start: float, scan: Scan) -> None:
    op(name, _scan_rule, static=[1], kinds=kinds, grad=grad)(scan_kernel(start, scan))


def _cumsum(xp: Backend, x: Array, axis: int) -> Array:
    return xp.cumsum(x, axis, dtype=x.dtype) + 0  # The sum starts from 0, which absorbs a leading -0.


def at_least_lowest(xp: Backend, x: Array) -> Array:
    """Some of TensorFlow's kernels start from the lowest finite number and not from -inf."""
    lowest = x.dtype.type(ml_dtypes.finfo(x.dtype).min)
    return xp.where(x < lowest, lowest, x)


def _cumulative_logsumexp(xp: Backend, x: Array, axis: int) -> Array:
    return np.logaddexp.accumulate(at_least_lowest(xp, x), axis)


_scan("Cumsum", "iufc", _cumsum_grad, 0, _cumsum)
_scan("Cumprod", "iufc", _cumprod_grad, 1, lambda xp, x, axis: xp.cumprod(x, axis, dtype=x.dtype))
_scan("CumulativeLogsumexp", "f", GENERIC, -np.inf, _cumulative_logsumexp)
