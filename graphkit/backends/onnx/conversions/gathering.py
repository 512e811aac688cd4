"""Ops that choose elements by index or by condition, and put them in places."""

from __future__ import annotations

import functools

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Size, Term
from graphkit.graph import dtypes


@converts("GatherV2")
def _gather(g: Builder, x: Term, indices: Term, axis: Term, *, batch_dims: int) -> Term:
    along, places = axis.constant.item(), g.unwrapped(indices)
    if not batch_dims:
        return g.Gather(x, places, axis=along)
    along, batch = along % x.rank, batch_dims + indices.rank * (batch_dims < 0)
    found = g.GatherND(g.moveaxis(x, along, batch), g.trailing(places, 1), batch_dims=batch)
    between = range(indices.rank, indices.rank + along - batch)
    rest = range(between.stop, x.rank + indices.rank - batch - 1)
    return g.Transpose(found, perm=[*range(batch), *between, *range(batch, indices.rank), *rest])


@converts("GatherNd")
def _gather_nd(g: Builder, x: Term, indices: Term) -> Term:
    if indices.shape and indices.shape[-1] == 0:
        return g.full([*g.sizes(indices)[:-1], g.Shape(x)], x)
    return g.GatherND(x, g.unwrapped(indices))


@converts("Select")
def _select(g: Builder, condition: Term, t: Term, e: Term) -> Term:
    """A vector of conditions chooses rows."""
    like = e if t.shape is None else t
    if condition.shape is not None and like.shape is not None:
        return g.Where(g.trailing(condition, like.rank - condition.rank if condition.rank else 0), t, e)
    missing = g.Size(g.Shape(t)) - g.Size(g.Shape(condition))
    return g.Where(g.reshape(condition, [g.Shape(condition), g.full([missing], g.index(1))]), t, e)


@converts("OneHot")
def _one_hot(g: Builder, indices: Term, depth: Term, on: Term, off: Term, *, axis: int) -> Term:
    """ONNX's own would wrap a negative index."""
    classes = g.trailing(g.arange(depth), 0 if axis == -1 else indices.rank - axis)
    return g.Where(g.Equal(g.Unsqueeze(g.index(indices), [axis]), classes), on, off)


def scatter_rows(g: Builder, x: Term, places: Term, rows: Term, how: str = "none") -> Term:
    """`places` is a vector. ONNX Runtime's ScatterND combines rows on several threads, and loses some."""
    spread = g.Expand(g.trailing(g.unwrapped(places), rows.rank - 1), g.Shape(rows))
    return g.ScatterElements(x, spread, rows, axis=0, reduction=how)


def scatter(g: Builder, x: Term, indices: Term, updates: Term, how: str = "none") -> Term:
    if indices.rank == 1 and updates.rank == x.rank:
        indices = g.trailing(indices, 1)
    sizes, columns = g.sizes(x), g.size(indices, -1)
    if isinstance(columns, Term):
        columns = x.rank - updates.rank + indices.rank - 1
    outer, inner, count = sizes[:columns], sizes[columns:], product(g.sizes(indices)[:-1])
    indices = g.reshape(g.index(indices), [count, columns])
    indices = g.checked(indices, (indices >= 0) & (indices < outer), "An index is out of range")
    places = g.reduce("Sum", indices * [product(outer[i + 1 :]) for i in range(columns)], 1)
    flat, rows = g.reshape(x, [product(outer), *inner]), g.reshape(updates, [count, *inner])
    return g.reshape(scatter_rows(g, flat, places, rows, how), sizes)


@converts("ScatterNd")
def _scatter_into_zeros(g: Builder, indices: Term, updates: Term, shape: Term) -> Term:
    return scatter(g, g.full(g.items(shape), g.zero(updates.dtype)), indices, updates, "add")


convert_all(
    {
        "TensorScatterUpdate": scatter,
        "TensorScatterAdd": functools.partial(scatter, how="add"),
        "TensorScatterSub": lambda g, x, indices, updates: scatter(g, x, indices, -updates, "add"),
        "InvertPermutation": lambda g, x: scatter_rows(g, g.index(x), x, g.arange(g.size(x, 0))),
    }
)


def as_rows(g: Builder, data: Term, ids: Term) -> tuple[Term, Term]:
    """The ids as a vector, and the row of data for each."""
    if ids.rank == 1:
        return g.index(ids), data
    count = product(g.sizes(ids))
    return g.reshape(g.index(ids), [count]), g.reshape(data, [count, *g.sizes(data)[ids.rank :]])


def past_last(g: Builder, ids: Term) -> Size:
    return g.reduce("Max", g.term([ids, -1])) + 1


@converts("DynamicPartition")
def _partition(g: Builder, data: Term, partitions: Term, *, num_partitions: int) -> list[Term]:
    ids, rows = as_rows(g, data, partitions)
    ids = g.checked(ids, (ids >= 0) & (ids < num_partitions), "A partition is out of range")
    return [g.Compress(rows, g.Equal(ids, i), axis=0) for i in range(num_partitions)]


@converts("DynamicStitch")
def _stitch(g: Builder, *inputs: Term) -> Term:
    count = len(inputs) // 2
    parts = [as_rows(g, data, ids) for ids, data in zip(inputs[:count], inputs[count:])]
    ids, rows = (g.Concat(*side, axis=0) for side in zip(*parts))
    return scatter_rows(g, g.full([past_last(g, ids), *g.sizes(rows)[1:]], g.zero(rows.dtype)), ids, rows)


@converts("ReverseSequence")
def _reverse_sequence(g: Builder, x: Term, lengths: Term, *, seq_dim: int, batch_dim: int) -> Term:
    ends = [batch_dim % x.rank, seq_dim % x.rank]
    front = sorted(ends)
    order = [*front, *(axis for axis in range(x.rank) if axis not in ends)]
    batch, time = map(front.index, ends)
    lengths = lengths.to(dtypes.int64)
    found = g.ReverseSequence(g.Transpose(x, perm=order), lengths, batch_axis=batch, time_axis=time)
    return g.Transpose(found, perm=[order.index(axis) for axis in range(x.rank)])
