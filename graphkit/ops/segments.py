"""Reductions over the rows that share a segment id."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.ir import dtypes, shapes
from graphkit.ir.backend import Backend
from graphkit.ir.build import raw, zeros_like
from graphkit.ir.registry import Array, Spec, op
from graphkit.ir.tensor import Operation, Tensor
from graphkit.ops import rules

_WORTH_A_MATRIX = 1 << 15


def _unsorted_rule(data: Spec, ids: Spec, num_segments: Spec) -> Spec:
    rules.require_integers(ids, "segment_ids")
    count = rules.count(num_segments, "num_segments")
    if data.shape is None or ids.shape is None:
        return data.like(None)
    shapes.merge(data.shape[: ids.rank], ids.shape)
    return data.like((count, *data.shape[ids.rank :]))


def _reduce(xp: Backend, data: Array, ids: Array, count: int, how: str, start: Any) -> Array:
    """Combine rows into `count` segments that begin as `start`. Rows with a negative id are left out."""
    inner = data.shape[ids.ndim :]
    ids, rows = ids.reshape(-1), data.reshape(ids.size, *inner)
    if ids.size:
        xp.check(ids.max() < count, f"segment_ids holds {{}}, which is out of range [0, {count})", ids.max())
    if xp.traced:
        target = xp.full((count, *inner), start, data.dtype).at[xp.where(ids < 0, count, ids)]
        return getattr(target, {"minimum": "min", "maximum": "max"}.get(how, how))(rows, mode="drop")
    if ids.size and ids.min() < 0:
        ids, rows = ids[ids >= 0], rows[ids >= 0]
    if how == "add" and rows.size > _WORTH_A_MATRIX and rows.dtype.char in "fd":
        from scipy.sparse import csc_array

        summing = csc_array((np.ones(ids.size, rows.dtype), ids, np.arange(ids.size + 1)), (count, ids.size))
        return (summing @ rows.reshape(ids.size, math.prod(inner))).reshape(count, *inner)
    return xp.scatter(np.full((count, *inner), start, data.dtype), ids, rows, how)


def _spread(per_segment: Tensor, ids: Tensor) -> Tensor:
    """Each row's segment's value, and zeros for rows with a negative id."""
    padded = raw.ConcatV2(
        per_segment, raw.Fill(_one_row(per_segment), rules.zero(per_segment.dtype.numpy)), 0
    )
    count = raw.Cast(raw.Shape(per_segment)[0], DstT=ids.dtype)
    return raw.GatherV2(padded, raw.SelectV2(ids < 0, count, ids), 0)


def _one_row(x: Tensor) -> Tensor:
    return raw.ConcatV2([1], raw.Shape(x)[1:], 0)


def _extreme_grad(node: Operation, g: Tensor) -> Any:
    """Ties share the gradient."""
    data, ids = node.inputs[:2]
    chosen = raw.Equal(data, _spread(node.outputs[0], ids))
    ties = raw.UnsortedSegmentSum(raw.Cast(chosen, DstT=g.dtype), ids, raw.Shape(g)[0])
    return [raw.Select(chosen, _spread(g / raw.Maximum(ties, 1), ids), zeros_like(data))]


def _product_grad(node: Operation, g: Tensor) -> Any:
    data, ids, count = node.inputs
    is_zero = raw.Equal(data, 0)
    safe = raw.SelectV2(is_zero, 1, data)
    zeros = raw.UnsortedSegmentSum(raw.Cast(is_zero, DstT=dtypes.int32), ids, count)
    of_the_rest = raw.SelectV2(zeros > 1, 0, raw.UnsortedSegmentProd(safe, ids, count))
    slope = raw.Select(is_zero, _spread(of_the_rest, ids), _spread(node.outputs[0], ids) / safe)
    return [_spread(g, ids) * slope]


def _unsorted(name: str, how: str, start: Any, grad: Any, kinds: str) -> None:
    @op(name, _unsorted_rule, static=[2], kinds=kinds, grad=grad)
    def kernel(xp: Backend, data: Array, segment_ids: Array, num_segments: Array) -> Array:
        return _reduce(xp, data, segment_ids, int(num_segments), how, start(dtypes.as_dtype(data.dtype)))


_unsorted("UnsortedSegmentSum", "add", lambda t: 0, lambda n, g: [_spread(g, n.inputs[1])], "iufc")
_unsorted("UnsortedSegmentProd", "multiply", lambda t: 1, _product_grad, "iufc")
_unsorted("UnsortedSegmentMax", "maximum", lambda t: t.min, _extreme_grad, "iuf")
_unsorted("UnsortedSegmentMin", "minimum", lambda t: t.max, _extreme_grad, "iuf")
