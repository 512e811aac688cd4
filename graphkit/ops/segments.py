"""Reductions over the rows that share a segment id."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.registry import Array, Fails, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import lenient, rules

UNSORTED = {
    "UnsortedSegmentSum": "add",
    "UnsortedSegmentProd": "multiply",
    "UnsortedSegmentMax": "maximum",
    "UnsortedSegmentMin": "minimum",
}
"""How each op combines rows, as `xp.scatter` names it."""
SORTED: dict[str, tuple[str, float]] = {}
"""For each op on sorted ids: the like unsorted op, and the power of the lengths that divides its result."""
_WORTH_A_MATRIX = 1 << 15


def _unsorted_rule(data: Spec, ids: Spec, num_segments: Spec) -> Spec:
    rules.require_integers(ids, "segment_ids")
    count = rules.count(num_segments, "num_segments")
    if data.shape is None or ids.shape is None:
        return data.like(None)
    shapes.merge(data.shape[: ids.rank], ids.shape)
    return data.like((count, *data.shape[ids.rank :]))


def checked_rows(xp: Backend, data: Array, ids: Array, count: int) -> tuple[Array, Array]:
    """The ids as a vector, and the row of data for each."""
    _check_ids(xp, ids, count)
    return ids.reshape(-1), data.reshape(ids.size, *data.shape[ids.ndim :])


def _check_ids(xp: Backend, ids: Array, count: int) -> None:
    if ids.size:
        xp.check(ids.max() < count, f"segment_ids holds {{}}, which is out of range [0, {count})", ids.max())


def empty_segments(xp: Backend, rows: Array, count: int, how: str) -> Array:
    """The value of segments that have no rows."""
    if how in ("add", "multiply"):
        start = 0 if how == "add" else 1
    else:
        dtype = dtypes.as_dtype(rows.dtype)
        start = dtype.min if how == "maximum" else dtype.max
    return xp.full((count, *rows.shape[1:]), start, rows.dtype)


def _reduce_unsorted(xp: Backend, data: Array, ids: Array, count: int, how: str) -> Array:
    """Combine rows into `count` segments. Rows with a negative id are left out."""
    ids, rows = checked_rows(xp, data, ids, count)
    inner = rows.shape[1:]
    if ids.size and ids.min() < 0:
        ids, rows = ids[ids >= 0], rows[ids >= 0]
    if how == "add" and rows.size > _WORTH_A_MATRIX and rows.dtype.char in "fd":
        from scipy.sparse import csc_array

        summing = csc_array((np.ones(ids.size, rows.dtype), ids, np.arange(ids.size + 1)), (count, ids.size))
        return (summing @ rows.reshape(ids.size, math.prod(inner))).reshape(count, *inner)
    return xp.scatter(empty_segments(xp, rows, count, how), ids, rows, how)


def _per_row(per_segment: Tensor, ids: Tensor) -> Tensor:
    """Each row's segment's value, and zeros for rows with a negative id."""
    rows = raw.GatherV2(per_segment, raw.Maximum(ids, 0), 0)
    ones = raw.OnesLike(raw.Shape(per_segment)[1:])
    return raw.SelectV2(raw.Reshape(ids >= 0, raw.ConcatV2(raw.Shape(ids), ones, 0)), rows, 0)


def _extreme_grad(node: Operation, g: Tensor) -> Any:
    """Ties share the gradient."""
    data, ids = node.inputs[:2]
    chosen = raw.Equal(data, _per_row(node.outputs[0], ids))
    ties = raw.UnsortedSegmentSum(raw.Cast(chosen, DstT=g.dtype), ids, raw.Shape(g)[0])
    return [raw.Select(chosen, _per_row(g / raw.Maximum(ties, 1), ids), zeros_like(data))]


def _product_grad(node: Operation, g: Tensor) -> Any:
    (data, ids), count = node.inputs[:2], raw.Shape(g)[0]
    is_zero = raw.Equal(data, 0)
    safe = raw.SelectV2(is_zero, 1, data)
    zeros = raw.UnsortedSegmentSum(raw.Cast(is_zero, DstT=dtypes.int32), ids, count)
    of_the_rest = raw.SelectV2(zeros > 1, 0, raw.UnsortedSegmentProd(safe, ids, count))
    derivative = raw.Select(is_zero, _per_row(of_the_rest, ids), _per_row(node.outputs[0], ids) / safe)
    return [_per_row(g, ids) * derivative]


def _unsorted(name: str, grad: Any, kinds: str) -> None:
    how = UNSORTED[name]

    @op(
        name,
        _unsorted_rule,
        static=[2],
        kinds=kinds,
        grad=grad,
        accumulates=how == "add",
        lenient=lenient.segments,
        fails=Fails([1], lambda xp, data, ids, count: _check_ids(xp, ids, int(count))),
    )
    def kernel(xp: Backend, data: Array, segment_ids: Array, num_segments: Array) -> Array:
        return _reduce_unsorted(xp, data, segment_ids, int(num_segments), how)


_unsorted("UnsortedSegmentSum", lambda n, g: [_per_row(g, n.inputs[1])], "iufc")
_unsorted("UnsortedSegmentProd", _product_grad, "iufc")
_unsorted("UnsortedSegmentMax", _extreme_grad, "iuf")
_unsorted("UnsortedSegmentMin", _extreme_grad, "iuf")


def _sorted_rule(data: Spec, ids: Spec) -> Spec:
    rules.require_integers(ids, "segment_ids")
    rules.require_rank(data, 1, "data")
    (count,) = ids.dims(1, "segment_ids")
    with rules.when_run(result := data.like(data.shape and (None, *data.shape[1:]))):
        rules.equal_size(
            count, data.shape[0] if data.shape else None, "The numbers of rows and of segment ids"
        )
    return result


def require_sorted(xp: Backend, ids: Array) -> None:
    xp.check(ids[1:] >= ids[:-1], "segment ids are not increasing")
    xp.check(ids[:1] >= 0, "segment ids must be >= 0")


def _reduce_sorted(xp: Backend, data: Array, ids: Array, how: str, power: float = 0) -> Array:
    """Combine runs of rows, and divide each by its length to the `power`."""
    require_sorted(xp, ids)
    result = np.full((ids.max(initial=-1) + 1, *data.shape[1:]), how == "multiply", data.dtype)
    present, starts, lengths = np.unique(ids, return_index=True, return_counts=True)
    if data.size:
        runs = getattr(np, how).reduceat(data, starts, dtype=data.dtype)
        result[present] = (runs.T / lengths**power).T if power else runs
    return result


def divided_by_counts(sums: Tensor, ids: Tensor, power: float, name: str | None = None) -> Tensor:
    """Each segment's row over its number of members to the `power`, which is 0, 0.5 or 1."""
    if not power:
        return sums
    ones = raw.Cast(raw.OnesLike(ids), DstT=sums.dtype)
    counts = raw.Maximum(raw.UnsortedSegmentSum(ones, ids, shape_of(sums)[0]), 1)
    column = raw.ConcatV2(shape_of(counts), raw.OnesLike(shape_of(sums)[1:]), 0)
    divisor = raw.Reshape(counts if power == 1 else raw.Sqrt(counts), column)
    quotient = sums / divisor if name is None else raw.RealDiv(sums, divisor, name=name)
    quotient.set_shape(sums.spec.shape)
    return quotient


def _sum_grad(power: float) -> Any:
    return lambda node, g: [raw.GatherV2(divided_by_counts(g, node.inputs[-1], power), node.inputs[-1], 0)]


def _sorted(name: str, how: str, grad: Any, power: float = 0) -> None:
    SORTED[name] = next(other for other in UNSORTED if UNSORTED[other] == how), power

    @op(name, _sorted_rule, runs=Runs.HOST, kinds="iufc", grad=grad, accumulates=how == "add")
    def kernel(xp: Backend, data: Array, segment_ids: Array) -> Array:
        return _reduce_sorted(xp, data, segment_ids, how, power)


_sorted("SegmentSum", "add", _sum_grad(0))
_sorted("SegmentMean", "add", _sum_grad(1), power=1)
_sorted("SegmentProd", "multiply", _product_grad)
_sorted("SegmentMax", "maximum", _extreme_grad)
_sorted("SegmentMin", "minimum", _extreme_grad)


def _sparse_rule(data: Spec, indices: Spec, ids: Spec) -> Spec:
    rules.require_integers(indices, "indices")
    shapes.merge(indices.dims(1, "indices"), ids.dims(1, "segment_ids"))
    return _sorted_rule(data.like(data.shape and indices.dims(1, "indices") + data.shape[1:]), ids)


def _sparse(name: str, power: float) -> None:
    SORTED[name] = "UnsortedSegmentSum", power

    def grad(node: Operation, g: Tensor) -> Any:
        data, indices, _ = node.inputs
        return [raw.UnsortedSegmentSum(*_sum_grad(power)(node, g), indices, shape_of(data)[0])]

    @op(name, _sparse_rule, runs=Runs.HOST, kinds="iuf", grad=grad, accumulates=True)
    def kernel(xp: Backend, data: Array, indices: Array, segment_ids: Array) -> Array:
        xp.check_range(indices, len(data))
        return _reduce_sorted(xp, data[indices], segment_ids, "add", power)


_sparse("SparseSegmentSum", 0)
_sparse("SparseSegmentMean", 1)
_sparse("SparseSegmentSqrtN", 0.5)
