"""Row splits: a vector in which row i runs from `splits[i]` to `splits[i + 1]`."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import InvalidArgumentError, user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, control_flow, indexing, reductions, segments, sorting


def vector(value: Any, what: str, dtype: Any = dtypes.int64) -> Tensor:
    """Something that divides values into rows. Python's numbers get `dtype`, and arrays keep theirs."""
    tensor = convert_to_tensor(value, preferred_dtype=None if hasattr(value, "dtype") else dtype)
    if tensor.dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"{what} must be int32 or int64, not {tensor.dtype.name} (at {user_line()})")
    if tensor.spec.rank not in (None, 1):
        raise ValueError(f"{what} must be a vector, but has the shape {tensor.shape} (at {user_line()})")
    return tensor if tensor.spec.rank else arrays.ensure_shape(tensor, [None])


def checked(tensor: Tensor, message: str, *conditions: Any) -> Tensor:
    """The tensor, once every element of the conditions has been found true."""
    checks = []
    for holds in map(reductions.reduce_all, conditions):
        if (known := folding.constant_value(holds)) is None:
            checks.append(control_flow.Assert(holds, [message]))
        elif not known:
            raise InvalidArgumentError.of(f"{message} (at {user_line()})")
    return control_flow.with_dependencies(checks, tensor) if checks else tensor


def same(first: Tensor, second: Tensor) -> Tensor:
    """The first of two splits that must be equal."""
    if first is second:
        return first
    if not first.shape.is_compatible_with(second.shape):
        raise ValueError(f"Ragged tensors differ in their number of rows (at {user_line()})")
    message, second = "Ragged tensors differ in the lengths of their rows", arrays.cast(second, first.dtype)
    first = checked(first, message, raw.Equal(arrays.size(first), arrays.size(second)))
    return checked(first, message, raw.Equal(first, second))


def size_of(tensor: Tensor, axis: int, dtype: Any) -> Tensor:
    known = tensor.spec.shape[axis] if tensor.spec.shape is not None else None
    return arrays.shape(tensor, out_type=dtype)[axis] if known is None else convert_to_tensor(known, dtype)


def lengths_of(splits: Tensor) -> Tensor:
    return splits[1:] - splits[:-1]


def of_lengths(lengths: Tensor) -> Tensor:
    return arrays.pad(reductions.cumsum(lengths), [[1, 0]])


def row_ids(splits: Tensor) -> Tensor:
    """The row of each value."""
    return sorting.searchsorted(splits[1:], arrays.range(splits[-1]), "right", splits.dtype)


def columns(splits: Tensor, rows: Tensor) -> Tensor:
    """The place of each value in its row."""
    return arrays.range(splits[-1]) - indexing.gather(splits, rows)


def of_row_ids(rows: Tensor, count: Any = None) -> Tensor:
    if count is None:
        count = reductions.reduce_max(arrays.pad(rows + 1, [[1, 0]]))
    return of_lengths(segments.unsorted_segment_sum(arrays.ones_like(rows), rows, count))


def ranges(starts: Tensor, lengths: Tensor, steps: Any = None) -> tuple[Tensor, Tensor]:
    """The values and splits of rows that count up from their starts, by one or by each row's step."""
    splits = of_lengths(lengths)
    rows = row_ids(splits)
    offsets = arrays.cast(columns(splits, rows), starts.dtype)
    if steps is not None:
        offsets *= indexing.gather(steps + arrays.zeros_like(starts), rows)
    return indexing.gather(starts, rows) + offsets, splits


@export("ragged.row_splits_to_segment_ids")
def row_splits_to_segment_ids(splits: Any, name: str | None = None, out_type: Any = None) -> Tensor:
    with name_scope(name, "RaggedSplitsToSegmentIds", [splits]):
        splits = vector(splits, "splits")
        if splits.spec.shape == (0,):
            raise ValueError(f"Row splits have at least one element (at {user_line()})")
        return arrays.cast(row_ids(splits), out_type or splits.dtype)


@export("ragged.segment_ids_to_row_splits")
def segment_ids_to_row_splits(
    segment_ids: Any, num_segments: Any = None, out_type: Any = None, name: str | None = None
) -> Tensor:
    with name_scope(name, "SegmentIdsToRaggedSplits", [segment_ids]):
        rows = vector(segment_ids, "segment_ids")
        if num_segments is not None:
            (num_segments := convert_to_tensor(num_segments)).shape.assert_has_rank(0)
        return arrays.cast(of_row_ids(rows, num_segments), out_type or rows.dtype)
