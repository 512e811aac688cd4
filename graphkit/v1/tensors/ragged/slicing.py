"""`ragged[key]`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.tensors import arrays, indexing
from graphkit.v1.tensors.ragged import rows
from graphkit.v1.tensors.ragged.tensor import RaggedTensor

_ALL = slice(None)


def getitem(value: Any, key: Any) -> Any:
    keys = list(key) if isinstance(key, (list, tuple)) else [key]
    if not isinstance(value, RaggedTensor):
        return value[tuple(keys)] if keys else value
    keys = _spelled_out(keys, value.shape.ndims)
    if not keys:
        return value
    first, *rest = keys
    if first is None:
        return rows.expand_dims(getitem(value, rest), 0)
    if isinstance(first, slice):
        return _within_rows(
            value if _is_all(first) else rows.take(value, arrays.range(value.nrows())[first]), rest
        )
    if value._is_eager() and int(first) >= np.size(value.row_splits) - 1:
        raise IndexError(f"The ragged tensor has no row {int(first)} (at {user_line()})")
    start, limit = value.row_starts()[first], value.row_limits()[first]
    return getitem(getitem(value.values, slice(start, limit)), rest)


def _is_all(key: slice) -> bool:
    return key.start is None and key.stop is None and key.step is None


def _spelled_out(keys: list[Any], rank: int | None) -> list[Any]:
    places = [i for i, key in enumerate(keys) if key is Ellipsis]
    used = sum(key is not None and key is not Ellipsis for key in keys)
    if rank is not None and used > rank:
        raise IndexError(f"{used} indices are too many for rank {rank} (at {user_line()})")
    if not places:
        return keys
    if rank is None or len(places) > 1:
        raise ValueError(f"There can be one `...`, and it needs a known rank (at {user_line()})")
    return [*keys[: places[0]], *[_ALL] * (rank - used), *keys[places[0] + 1 :]]


def _within_rows(value: Any, keys: list[Any]) -> Any:
    """`value[:, *keys]`."""
    if not keys:
        return value
    if not isinstance(value, RaggedTensor):
        return value[(_ALL, *keys)]
    first, *rest = keys
    if first is None:
        return rows.expand_dims(_within_rows(value, rest), 1)
    if not isinstance(first, slice):
        raise ValueError(
            f"A ragged dimension takes a slice and not an index, which some rows may lack (at {user_line()})"
        )
    if not _is_all(first):
        value = _sliced(value, first)
    return value.with_values(_within_rows(value.values, rest))


def _sliced(value: RaggedTensor, key: slice) -> RaggedTensor:
    """Python's rule for a slice, in every row at once."""
    lengths = value.row_lengths()

    def number(given: Any) -> Tensor:
        if not (given := convert_to_tensor(given)).dtype.is_integer:
            raise TypeError(f"A slice takes integers, not {given} (at {user_line()})")
        return arrays.cast(given, lengths.dtype)

    step = number(1 if key.step is None else key.step)
    back = arrays.cast(step < 0, lengths.dtype)
    lowest, highest = arrays.zeros_like(lengths) - back, lengths - back

    def bound(given: Any, forwards: Tensor, backwards: Tensor) -> Tensor:
        if given is None:
            return indexing.where(step < 0, backwards, forwards)
        place = number(given)
        place += lengths * arrays.cast(place < 0, lengths.dtype)
        return raw.Minimum(raw.Maximum(place, lowest), highest)

    start, stop = bound(key.start, lowest, highest), bound(key.stop, highest, lowest)
    counts = raw.Maximum(-((start - stop) // step), 0)
    return rows.take_ranges(value.values, value.row_starts() + start, counts, step)
