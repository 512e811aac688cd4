"""Looking up rows of a table, which may be split into shards."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import beside, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.clip import clip_by_norm
from graphkit.v1.tensors.indexing import unread
from graphkit.v1.tensors.reductions import reduce_prod, reduce_sum


def _shards(params: Any) -> list[Tensor]:
    if hasattr(params, "_get_variable_list"):
        params = params._get_variable_list()
    if params is None or (isinstance(params, (list, tuple)) and not params):
        raise ValueError("Need at least one param")
    return [
        convert_to_tensor(unread(shard), name="params")
        for shard in (params if isinstance(params, list) else [params])
    ]


def _rows(table: Tensor, ids: Tensor, max_norm: Any, name: str | None = None) -> Tensor:
    with beside(table):
        rows = raw.GatherV2(table, ids, 0, name=name)
        if max_norm is None:
            return rows
        return clip_by_norm(rows, max_norm, raw.Range(raw.Rank(ids), raw.Rank(rows), 1))


def _shape(table: Tensor) -> Tensor:
    with beside(table):
        return raw.Shape(table)


def _locate(shards: list[Tensor], ids: Tensor, strategy: str) -> tuple[Tensor, Tensor]:
    """Each id's shard, and its row there."""
    count = len(shards)
    if strategy == "mod":
        return ids % count, ids // count
    if strategy != "div":
        raise ValueError(f'partition_strategy must be "mod" or "div", not {strategy!r}')
    total = raw.Cast(raw.AddN(*[_shape(shard)[0] for shard in shards]), DstT=ids.dtype)
    size, longer = total // count, total % count  # The first `longer` shards have one more row.
    shard = raw.Maximum(ids // (size + 1), (ids - longer) // size)
    return shard, ids - shard * size - raw.Minimum(shard, longer)


@export("nn.embedding_lookup")
def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """The rows of `params` at `ids`, in the shape of `ids` plus that of a row.

    On a CPU an id out of range raises.
    """
    with name_scope(name, "embedding_lookup", [params, ids]) as scope:
        shards, ids = _shards(params), convert_to_tensor(ids, name="ids")
        if len(shards) == 1:
            return raw.Identity(_rows(shards[0], ids, max_norm, scope))
        owners, places = _locate(shards, raw.Reshape(ids, [-1]), partition_strategy)
        owners = raw.Cast(owners, DstT=dtypes.int32)
        wanted = raw.DynamicPartition(places, owners, num_partitions=len(shards))
        order = raw.DynamicPartition(raw.Range(0, raw.Size(ids), 1), owners, num_partitions=len(shards))
        found = [_rows(shard, rows, max_norm) for shard, rows in zip(shards, wanted)]
        joined = raw.DynamicStitch(*order, *found, name=scope)
        result = raw.Reshape(joined, raw.ConcatV2(raw.Shape(ids), _shape(shards[0])[1:], 0))
        result.set_shape(ids.shape.concatenate(shards[0].shape[1:]))
        return result


def _combined(
    rows: Tensor, weights: Tensor, combiner: str | None, add_up: Callable[[Tensor], Tensor]
) -> list[Tensor]:
    """The weighted sums of the rows, and what the combiner divides them by."""
    if combiner not in (None, "mean", "sqrtn", "sum"):
        raise ValueError(f'combiner must be "mean", "sqrtn" or "sum", not {combiner!r}')
    rows = cast(rows, dtypes.float32) if rows.dtype.size == 2 else rows
    weights = raw.Reshape(cast(weights, rows.dtype), raw.ConcatV2([-1], raw.Fill([raw.Rank(rows) - 1], 1), 0))
    if combiner == "sum":
        return [add_up(rows * weights), constant(1, rows.dtype)]
    return [
        add_up(rows * weights),
        raw.Sqrt(add_up(raw.Square(weights))) if combiner == "sqrtn" else add_up(weights),
    ]


def _sparse_weights(ids: Any, weights: Any) -> Tensor:
    if not isinstance(ids, SparseTensor) or not isinstance(weights, SparseTensor | None):
        raise TypeError("The ids must be a SparseTensor, and their weights a SparseTensor or None")
    if weights is None:
        return raw.OnesLike(ids.values)
    ids.values.shape.assert_is_compatible_with(weights.values.shape)
    return weights.values


def _distinct_rows(params: Any, ids: Tensor, strategy: str, max_norm: Any) -> Tensor:
    """Each row is read once, so that the table's gradient holds it once."""
    distinct, places = raw.Unique(ids)
    return raw.GatherV2(embedding_lookup(params, distinct, strategy, max_norm=max_norm), places, 0)


def _first_rows(params: Any, ids: Tensor, strategy: str, max_norm: Any) -> Tensor:
    """Like `_distinct_rows`, but a repeated id adds a row of zeros to the gradient, so no shape varies."""
    count, (_, places) = raw.Size(ids), raw.Unique(ids)
    firsts = raw.UnsortedSegmentMin(raw.Range(0, count, 1), places, count)
    rows = embedding_lookup(params, ids, strategy, max_norm=max_norm)
    return raw.GatherV2(rows, raw.GatherV2(firsts, places, 0), 0)


@export("nn.embedding_lookup_sparse")
def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    with name_scope(name, "embedding_lookup_sparse", [params, sp_ids]) as scope:
        weights, owners = _sparse_weights(sp_ids, sp_weights), cast(sp_ids.indices[:, 0], dtypes.int32)
        rows = _distinct_rows(params, sp_ids.values, partition_strategy, max_norm)
        sums = _combined(rows, weights, combiner, lambda x: raw.SegmentSum(x, owners))
        return (raw.DivNoNan if sp_weights is None else raw.RealDiv)(*sums, name=scope)


@export("nn.safe_embedding_lookup_sparse")
def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """Drops ids < 0 and, but for a sum, weights <= 0. An empty row gets zeros or `default_id`'s row."""
    with name_scope(name, "embedding_lookup", [embedding_weights, sparse_ids, sparse_weights]) as scope:
        weights, outer = _sparse_weights(sparse_ids, sparse_weights), sparse_ids.dense_shape[:-1]
        valid = sparse_ids.values >= 0 if combiner == "sum" else (sparse_ids.values >= 0) & (weights > 0)
        kept = raw.Reshape(raw.Where(valid), [-1])
        places, ids, weights = (
            raw.GatherV2(x, kept, 0) for x in (sparse_ids.indices, sparse_ids.values, weights)
        )
        owners = reduce_sum(places[:, :-1] * raw.Cumprod(outer, 0, exclusive=True, reverse=True), 1)
        add_up = lambda x: raw.UnsortedSegmentSum(x, owners, reduce_prod(outer))
        rows = _first_rows(embedding_weights, ids, partition_strategy, max_norm)
        result = raw.DivNoNan(*_combined(rows, weights, combiner, add_up))
        if default_id is not None:
            default = embedding_lookup(embedding_weights, [default_id], partition_strategy, max_norm=max_norm)
            empty = raw.Equal(add_up(raw.OnesLike(ids)), 0)
            result = raw.Select(
                empty, raw.BroadcastTo(cast(default, result.dtype), raw.Shape(result)), result
            )
        result = raw.Reshape(
            result, raw.ConcatV2(cast(outer, dtypes.int32), raw.Shape(rows)[1:], 0), name=scope
        )
        result.set_shape(
            TensorShape(None if outer.shape[0].value is None else [None] * outer.shape[0].value)
            + rows.shape[1:]
        )
        return result
