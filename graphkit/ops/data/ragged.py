"""Ragged tensors as variants, which is how datasets carry them. A variant holds the splits and the values."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.ops.data.common import array_of, host_op


class Packed:
    def __init__(self, splits: list[Array], values: Array) -> None:
        self.splits, self.values = splits, values

    def between(self, start: int, end: int) -> Packed:
        kept = []
        for level in self.splits:
            kept.append(level[start : end + 1] - level[start])
            start, end = level[start], level[end]
        return Packed(kept, self.values[start:end])

    def __len__(self) -> int:
        return len(self.splits[0]) - 1 if self.splits else len(self.values)


def _to_rule(*parts: Spec, batched_input: bool) -> Spec:
    count = parts[0].dims(1)[0] if batched_input else None
    return Spec(dtypes.variant, (count and count - 1,) if batched_input else ())


@host_op("RaggedTensorToVariant", _to_rule)
def _to_variant(xp: Backend, *parts: Array, batched_input: bool) -> Array:
    *splits, values = map(np.array, parts)
    for level, below in zip(splits, [*(len(inner) - 1 for inner in splits[1:]), len(values)]):
        is_sorted = len(level) and level[0] == 0 and (np.diff(level) >= 0).all()
        xp.check(is_sorted and level[-1] == below, "The splits of a ragged tensor do not fit its values")
    if not batched_input:
        return array_of([Packed(splits, values)], ())
    rest = Packed(splits[1:], values)
    return array_of(itertools.starmap(rest.between, itertools.pairwise(splits[0])))


def _from_rule(encoded: Spec, *, output_ragged_rank: int, Tvalues: DType, Tsplits: DType) -> list[Spec]:
    return [*[Spec(Tsplits, (None,))] * output_ragged_rank, Spec(Tvalues, None)]


@host_op("RaggedTensorFromVariant", _from_rule)
def _from_variant(
    xp: Backend,
    encoded_ragged: Array,
    *,
    input_ragged_rank: int,
    output_ragged_rank: int,
    Tvalues: DType,
    Tsplits: DType = dtypes.int64,
) -> Any:
    """Each axis of the variants becomes a dimension in front of those that they hold."""
    outer, rows = encoded_ragged.shape, encoded_ragged.ravel().tolist()
    depth = output_ragged_rank - len(outer)
    fits = all(isinstance(row, Packed) and len(row.splits) == depth for row in rows)
    xp.check(
        fits and input_ragged_rank in (-1, depth), f"These are not ragged tensors of ragged rank {depth}"
    )
    if not outer:
        return [*rows[0].splits, rows[0].values]
    shapes = {row.values.shape[1:] for row in rows}
    xp.check(len(shapes) < 2, f"Ragged tensors whose values have the shapes {shapes} cannot be stacked")
    lengths = [np.full(int(np.prod(outer[:axis])), outer[axis]) for axis in range(1, len(outer))]
    lengths.append(np.array([len(row) for row in rows], int))
    lengths += [np.concatenate([[], *(np.diff(row.splits[i]) for row in rows)]) for i in range(depth)]
    values = np.concatenate([row.values for row in rows]) if rows else np.zeros(0, Tvalues.numpy)
    return [*(np.concatenate([[0], np.cumsum(level)]) for level in lengths), values]
