"""Import rules for the ops with which a stored graph names shards and starts from another vocabulary."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import import_rule


def _digits(number: Tensor) -> Tensor:
    return raw.AsString(number, width=5, fill="0")


@import_rule("ShardedFilename")
def _shard_name(prefix: Tensor, shard: Tensor, count: Tensor) -> Tensor:
    return raw.StringJoin(prefix, "-", _digits(shard), "-of-", _digits(count))


import_rule("ShardedFilespec")(lambda prefix, count: raw.StringJoin(prefix, "-?????-of-", _digits(count)))


@import_rule("LoadAndRemapMatrix")
def _remapped(
    path: Tensor,
    name: Tensor,
    rows: Tensor,
    columns: Tensor,
    fresh: Tensor,
    *,
    num_rows: int,
    num_cols: int,
    max_rows_in_memory: Any,
) -> Tensor:
    """A row or column of -1 is new, and the new cells take `fresh` in order. No columns stand for all."""
    stored = raw.RestoreV2(path, raw.Reshape(name, [1]), [""], dtypes=(dtypes.float32,))
    every = raw.Cast(raw.Range(0, num_cols - raw.Size(columns), 1), DstT=dtypes.int64)
    rows, columns = raw.Reshape(rows, [num_rows]), raw.Reshape(raw.ConcatV2(columns, every, 0), [num_cols])
    found = raw.GatherV2(raw.GatherV2(stored, raw.Maximum(rows, 0), 0), raw.Maximum(columns, 0), 1)
    new = raw.Where(raw.LogicalOr(rows[:, None] < 0, columns < 0))
    return raw.Reshape(raw.TensorScatterUpdate(found, new, raw.Reshape(fresh, [-1])), [num_rows, num_cols])
