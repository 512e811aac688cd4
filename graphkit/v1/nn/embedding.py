"""Looking up rows of a table, which may be split into shards."""

from __future__ import annotations

from typing import Any

from graphkit.ir import dtypes
from graphkit.ir.build import raw
from graphkit.ir.convert import convert_to_tensor
from graphkit.ir.graph import name_scope
from graphkit.ir.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.clip import clip_by_norm


def _shards(params: Any) -> list[Tensor]:
    if hasattr(params, "_get_variable_list"):
        params = params._get_variable_list()
    if params is None or (isinstance(params, (list, tuple)) and not params):
        raise ValueError("Need at least one param")
    return [
        convert_to_tensor(shard, name="params")
        for shard in (params if isinstance(params, list) else [params])
    ]


def _rows(table: Tensor, ids: Tensor, max_norm: Any, name: str | None = None) -> Tensor:
    rows = raw.GatherV2(table, ids, 0, name=name)
    if max_norm is None:
        return rows
    return clip_by_norm(rows, max_norm, raw.Range(raw.Rank(ids), raw.Rank(rows), 1))


def _locate(shards: list[Tensor], ids: Tensor, strategy: str) -> tuple[Tensor, Tensor]:
    """Each id's shard, and its row there."""
    count = len(shards)
    if strategy == "mod":
        return ids % count, ids // count
    if strategy != "div":
        raise ValueError(f'partition_strategy must be "mod" or "div", not {strategy!r}')
    total = raw.Cast(raw.AddN(*[raw.Shape(shard)[0] for shard in shards]), DstT=ids.dtype)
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
    """Ids are always checked, as in TensorFlow."""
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
        result = raw.Reshape(joined, raw.ConcatV2(raw.Shape(ids), raw.Shape(shards[0])[1:], 0))
        result.set_shape(ids.shape.concatenate(shards[0].shape[1:]))
        return result
