"""Choosing, joining and repeating the rows of ragged tensors. Any operand may be dense."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, control_flow, indexing, segments, sorting
from graphkit.v1.tensors.ragged import splits
from graphkit.v1.tensors.ragged.tensor import (
    RaggedTensor,
    as_ragged_or_dense,
    deepened,
    is_ragged,
    nrows,
    parts_of,
    positive_axis,
)


def splits_dtype(*values: Any) -> Any:
    return next((x.row_splits.dtype for x in values if isinstance(x, RaggedTensor)), dtypes.int64)


def alike(values: Sequence[Any]) -> list[Any]:
    """Operands of one dtype. Python's values take that of the tensors."""
    dtype = next((x.dtype for x in values if hasattr(x, "graph")), None)
    return [as_ragged_or_dense(x, preferred_dtype=dtype) for x in values]


def take(value: Any, rows: Tensor) -> Any:
    """The rows that a vector names."""
    if not isinstance(value, RaggedTensor):
        return indexing.gather(value, rows)
    starts, lengths = (indexing.gather(x, rows) for x in (value.row_starts(), value.row_lengths()))
    return take_ranges(value.values, starts, lengths)


def take_ranges(values: Any, starts: Tensor, lengths: Tensor, step: Any = None) -> RaggedTensor:
    places, row_splits = splits.ranges(starts, lengths, step)
    return RaggedTensor(take(values, places), row_splits)


def values_beside(value: RaggedTensor, other: RaggedTensor) -> Any:
    """The values of one ragged tensor, once its rows are found to be as long as another's."""
    agreed = splits.same(value.row_splits, other.row_splits)
    return value.with_flat_values(control_flow.with_dependencies([agreed], value.flat_values)).values


def _known_rank(value: Any, what: str) -> int:
    if value.shape.ndims is None:
        raise ValueError(f"The rank of {what} must be known (at {user_line()})")
    return value.shape.ndims


def _in_rows_of(indices: Any, rank: int, params: Any) -> Any:
    """Indices whose first `rank` dimensions but one are ragged, so that the results can be laid out alike."""
    found = deepened(indices, rank - 1, splits_dtype(params))
    return found.with_row_splits_dtype(splits_dtype(params, found))


def gather(
    params: Any, indices: Any, validate_indices: Any = None, axis: Any = None, batch_dims: int = 0
) -> Any:
    params, indices = as_ragged_or_dense(params), as_ragged_or_dense(indices)
    if axis not in (None, 0) or batch_dims:
        raise UnsupportedError("A ragged gather takes rows: axis and batch_dims must be 0")
    rank = _known_rank(indices, "indices")
    if rank == 0:
        return take(params, indices[None]).values
    if rank == 1:
        return take(params, indices)
    if isinstance(params, RaggedTensor):
        indices = _in_rows_of(indices, rank, params)
    return indices.with_flat_values(take(params, indices.flat_values))


def gather_nd(params: Any, indices: Any, batch_dims: int = 0) -> Any:
    params, indices = as_ragged_or_dense(params), as_ragged_or_dense(indices)
    if batch_dims:
        raise UnsupportedError("A ragged gather_nd takes no batch_dims")
    rank = _known_rank(indices, "indices")
    if not rank or (depth := indices.shape.as_list()[-1]) is None:
        raise ValueError(f"The last size of the indices must be known, and not ragged (at {user_line()})")
    if rank == 1:
        return gather_nd(params, indices[None])[0]
    if rank > 2:
        indices = _in_rows_of(indices, rank - 1, params)
        return indices.with_flat_values(gather_nd(params, indices.flat_values))
    if not isinstance(params, RaggedTensor):
        return indexing.gather_nd(params, indices)
    indices = arrays.cast(indices, params.row_splits.dtype)
    if depth < 2:
        whole = arrays.zeros(arrays.shape(indices)[:1], indices.dtype)
        return take(params, indices[:, 0]) if depth else take(expand_dims(params, 0), whole)
    places = _places(params, indices[:, 0], indices[:, 1])
    return gather_nd(params.values, arrays.concat([places[:, None], indices[:, 2:]], 1))


def _places(params: RaggedTensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Where these elements are in `params.values`."""
    is_inside = (columns >= 0) & (columns < indexing.gather(params.row_lengths(), rows))
    columns = splits.checked(columns, "An index is past the end of its row of a ragged tensor", is_inside)
    return indexing.gather(params.row_splits, rows) + columns


def batch_gather(params: Any, indices: Any) -> Any:
    params, indices = as_ragged_or_dense(params), as_ragged_or_dense(indices)
    rank, dtype = _known_rank(indices, "indices"), splits_dtype(params, indices)
    if not rank:
        raise ValueError(f"The indices of batch_gather cannot be a scalar (at {user_line()})")
    if not (isinstance(params, RaggedTensor) or isinstance(indices, RaggedTensor)):
        return indexing.batch_gather(params, indices)
    if rank == 1:
        return take(params, indices)
    params.shape.with_rank_at_least(rank)[:1].assert_is_compatible_with(indices.shape[:1])
    params, indices = deepened(params, 1, dtype), deepened(indices, 1, dtype)
    if rank > 2:
        row_splits = splits.same(indices.row_splits, params.row_splits)
        return RaggedTensor(batch_gather(params.values, indices.values), row_splits)
    places = _places(params, indices.value_rowids(), arrays.cast(indices.values, dtype))
    return indices.with_values(take(params.values, places))


@export("ragged.boolean_mask")
def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    with name_scope(name, "RaggedMask", parts_of([data, mask])):
        data, mask = as_ragged_or_dense(data), as_ragged_or_dense(mask, dtypes.bool)
        rank, dtype = _known_rank(mask, "a mask"), splits_dtype(data, mask)
        if not rank:
            raise ValueError(f"A mask cannot be a scalar (at {user_line()})")
        data.shape[:1].assert_is_compatible_with(mask.shape[:1])
        if rank == 1:
            return take(data, indexing.where(mask)[:, 0])
        data, mask = deepened(data, 1, dtype), deepened(mask, 1, dtype)
        row_splits = splits.same(data.row_splits, mask.row_splits)
        if rank == 2:
            row_splits = indexing.gather(splits.of_lengths(arrays.cast(mask.values, dtype)), row_splits)
        return RaggedTensor(boolean_mask(data.values, mask.values), row_splits)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError(f"Give both x and y, or neither (at {user_line()})")
    condition = as_ragged_or_dense(condition)
    if x is None:
        every = condition.to_sparse()
        return indexing.boolean_mask(every.indices, every.values)
    x, y = alike([x, y])
    if not isinstance(condition, RaggedTensor):
        if _known_rank(condition, "a condition") != 1:
            raise ValueError(f"A dense condition on ragged tensors must be a vector (at {user_line()})")
        rows = arrays.range(count := nrows(x, dtypes.int64))
        return take(concat([x, y], 0), indexing.where(condition, rows, rows + count))
    if not (isinstance(x, RaggedTensor) and isinstance(y, RaggedTensor)):
        raise ValueError(f"A ragged condition chooses between ragged tensors (at {user_line()})")
    row_splits = splits.same(splits.same(condition.row_splits, x.row_splits), y.row_splits)
    values = condition.values, x.values, y.values
    is_dense = not any(isinstance(value, RaggedTensor) for value in values)
    return RaggedTensor((indexing.where if is_dense else where)(*values), row_splits)


def expand_dims(input: Any, axis: Any = None, dim: Any = None) -> Any:
    value, axis = as_ragged_or_dense(input), arrays.either("axis", axis, "dim", dim)
    if not isinstance(value, RaggedTensor):
        return arrays.expand_dims(value, axis)
    axis, count = positive_axis(axis, value.shape.ndims and value.shape.ndims + 1), value.nrows()
    if axis > 1:
        return value.with_values(expand_dims(value.values, axis - 1))
    return RaggedTensor(value, arrays.range(count + 1) if axis else arrays.stack([0 * count, count]))


def squeeze(input: Any, axis: Any = None, squeeze_dims: Any = None) -> Any:
    value, axis = as_ragged_or_dense(input), arrays.either("axis", axis, "squeeze_dims", squeeze_dims)
    if axis is None:
        raise ValueError(f"To squeeze a ragged tensor, name the axes (at {user_line()})")
    axes = {positive_axis(one, value.shape.ndims) for one in (axis if hasattr(axis, "__iter__") else [axis])}
    for one in sorted(axes, reverse=True):
        value = _squeezed(value, one)
    return value


def _squeezed(value: Any, axis: int) -> Any:
    if not isinstance(value, RaggedTensor):
        return arrays.squeeze(value, [axis])
    if axis > 1:
        return value.with_values(_squeezed(value.values, axis - 1))
    is_one = raw.Equal(value.row_lengths(axis), 1)
    flat = splits.checked(value.flat_values, "Only a dimension of size 1 can be squeezed", is_one)
    return value.with_flat_values(flat).values


def _regrouped(value: RaggedTensor, order: Tensor, size: Any) -> RaggedTensor:
    """The rows in this order, with each `size` of them joined into one."""
    rows = take(value, arrays.reshape(order, [-1]))
    places = arrays.range(splits.size_of(order, 0, order.dtype) + 1) * size
    return RaggedTensor(rows.values, indexing.gather(rows.row_splits, places))


def concat(values: Any, axis: Any) -> Any:
    values = alike(values if isinstance(values, (list, tuple)) else [values])
    if not any(isinstance(value, RaggedTensor) for value in values):
        return arrays.concat(values, axis)
    ranks = {value.shape.ndims for value in values} - {None}
    if len(ranks) > 1:
        raise ValueError(f"Tensors of the ranks {sorted(ranks)} cannot be joined (at {user_line()})")
    axis, dtype = positive_axis(axis, min(ranks, default=None)), splits_dtype(*values)
    depth = max(getattr(value, "ragged_rank", min(ranks, default=2) - 1) for value in values)
    values = [deepened(value, depth, dtype) for value in values]
    if axis > 1:
        row_splits = values[0].row_splits
        for value in values[1:]:
            row_splits = splits.same(row_splits, value.row_splits)
        return RaggedTensor(concat([value.values for value in values], axis - 1), row_splits)
    lengths = arrays.concat([value.row_lengths() for value in values], 0)
    joined = RaggedTensor(concat([value.values for value in values], 0), splits.of_lengths(lengths))
    if axis == 0:
        return joined
    count = values[0].nrows()
    agree = [raw.Equal(value.nrows(), count) for value in values[1:]]
    rows = splits.checked(arrays.range(count), "The tensors to join differ in their number of rows", *agree)
    return _regrouped(joined, rows[:, None] + arrays.range(len(values), dtype=dtype) * count, len(values))


@export("ragged.stack")
def stack(values: Any, axis: int = 0, name: str | None = None) -> Any:
    values = values if isinstance(values, (list, tuple)) else [values]
    if not values:
        raise ValueError(f"There is nothing to stack (at {user_line()})")
    with name_scope(name, "RaggedConcat", parts_of(values)):
        values, ranks = (values := alike(values)), {value.shape.ndims for value in values} - {None}
        rank = min(ranks, default=None)
        axis = positive_axis(axis, None if rank is None else rank + 1)
        if rank == 0:
            return arrays.stack(values, axis)
        depth = max(getattr(value, "ragged_rank", (rank or 1) - 1) for value in values)
        grown = [expand_dims(deepened(value, depth, splits_dtype(*values)), axis) for value in values]
        return concat([deepened(value, 1) for value in grown], axis)


def tile(input: Any, multiples: Any) -> Any:
    value = as_ragged_or_dense(input)
    if not isinstance(value, RaggedTensor):
        return arrays.tile(value, multiples)
    multiples = arrays.cast(splits.vector(multiples, "multiples"), value.row_splits.dtype)
    known = folding.constant_value(multiples)
    if known is None or (known[2:] != 1).any():
        value = value.with_values(tile(value.values, arrays.pad(multiples[2:], [[1, 0]], constant_values=1)))
    rows = raw.Tile(arrays.range(value.nrows())[:, None], multiples[:2])
    return _regrouped(value, rows, multiples[1])


@export("ragged.stack_dynamic_partitions")
def stack_dynamic_partitions(data: Any, partitions: Any, num_partitions: Any, name: str | None = None) -> Any:
    with name_scope(name, "SegmentStack", parts_of([data, partitions])):
        data, partitions = as_ragged_or_dense(data), as_ragged_or_dense(partitions)
        rank, dtype = _known_rank(partitions, "partitions"), splits_dtype(data, partitions)
        dtype = dtype if is_ragged(data) or is_ragged(partitions) else partitions.dtype
        convert_to_tensor(num_partitions).shape.assert_has_rank(0)
        if rank == 0:
            return stack_dynamic_partitions(expand_dims(data, 0), partitions[None], num_partitions)
        if rank > 1:
            data, partitions = deepened(data, 1, dtype), deepened(partitions, 1, dtype)
            return stack_dynamic_partitions(
                values_beside(data, partitions), partitions.values, num_partitions
            )
        data.shape[:1].assert_is_compatible_with(partitions.shape)
        rows = splits.checked(
            arrays.cast(partitions, dtype),
            "There must be one partition, from 0 to below num_partitions, for each row",
            partitions >= 0,
            raw.Equal(nrows(partitions, dtype), nrows(data, dtype)),
        )
        lengths = segments.unsorted_segment_sum(arrays.ones_like(rows), rows, num_partitions)
        return RaggedTensor(take(data, sorting.argsort(rows, stable=True)), splits.of_lengths(lengths))


def dynamic_partition(data: Any, partitions: Any, num_partitions: int) -> list[Any]:
    stacked = stack_dynamic_partitions(data, partitions, num_partitions)
    return [stacked[i] for i in range(num_partitions)]
