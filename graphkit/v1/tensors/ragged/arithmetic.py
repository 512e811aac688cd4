"""Elementwise functions and reductions of ragged tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, nest
from graphkit.graph.build import raw
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, indexing, segments
from graphkit.v1.tensors.ragged import rows, splits
from graphkit.v1.tensors.ragged.tensor import (
    RaggedTensor,
    as_ragged_or_dense,
    deepened,
    is_ragged,
    nested,
    nrows,
    positive_axis,
)

Combine = Callable[[Any, Any, Any], Tensor]  # As `unsorted_segment_sum`.


@export("ragged.map_flat_values")
def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    levels: list[Tensor] = []

    def flat(leaf: Any) -> Any:
        if not is_ragged(leaf):
            return leaf
        leaf = as_ragged_or_dense(leaf)
        if levels and len(levels) != leaf.ragged_rank:
            raise ValueError(f"The ragged arguments differ in their ragged rank (at {user_line()})")
        levels[:] = map(splits.same, levels or leaf.nested_row_splits, leaf.nested_row_splits)
        return leaf.flat_values

    args, kwargs = nest.map_structure(flat, (args, kwargs))
    return nested(op(*args, **kwargs), levels)


def elementwise(function: Callable[..., Tensor], operands: Sequence[Any]) -> Any:
    """`function` of operands that broadcast to one ragged shape."""
    ragged = [x for x in operands if isinstance(x, RaggedTensor)]
    if not ragged:
        return function(*operands)
    ranks = [x.shape.ndims for x in operands if hasattr(x, "graph")]
    rank = max(filter(None, ranks), default=None)
    if any(x.shape.ndims not in (None, rank) for x in ragged):
        raise UnsupportedError("A ragged tensor cannot be broadcast to a higher rank; use tf.expand_dims")
    row_splits = ragged[0].row_splits
    for other in ragged[1:]:
        row_splits = splits.same(row_splits, other.row_splits)
    values = [x.values if isinstance(x, RaggedTensor) else _spread(x, row_splits, rank) for x in operands]
    return RaggedTensor(elementwise(function, values), row_splits)


def _spread(dense: Any, row_splits: Tensor, rank: int | None) -> Any:
    """A dense operand's element for each of the values that these splits divide."""
    own = dense.shape.ndims if hasattr(dense, "graph") else 0
    if own is None or (rank is None and own):
        raise ValueError(f"To broadcast against a ragged tensor, ranks must be known (at {user_line()})")
    if not own or own < (rank or 0) - 1:
        return dense
    dense = dense if own == rank else dense[None]
    height, width = (splits.size_of(dense, axis, row_splits.dtype) for axis in (0, 1))
    row_splits = splits.checked(
        row_splits,
        "A dense tensor does not broadcast against the rows of a ragged one",
        raw.Equal(height, 1) | raw.Equal(height, nrows(row_splits, row_splits.dtype) - 1),
        raw.Equal(width, 1) | raw.Equal(width, splits.lengths_of(row_splits)),
    )
    ids = splits.row_ids(row_splits)
    return indexing.gather_nd(dense, arrays.stack([ids % height, splits.columns(row_splits, ids) % width], 1))


def by_segment(combine: Combine, data: Any, ids: Any, count: Any) -> Any:
    """Combines the rows that have one id. Each result is as long as the longest of its rows."""
    data, ids = as_ragged_or_dense(data), as_ragged_or_dense(ids)
    if isinstance(ids, RaggedTensor):
        if not isinstance(data, RaggedTensor):
            raise ValueError(f"Ragged segment ids need ragged data (at {user_line()})")
        return by_segment(combine, rows.values_beside(data, ids), ids.values, count)
    if not isinstance(data, RaggedTensor):
        return combine(data, ids, count)
    ids = arrays.cast(splits.vector(ids, "segment_ids"), data.row_splits.dtype)
    row_splits = splits.of_lengths(
        raw.Maximum(segments.unsorted_segment_max(data.row_lengths(), ids, count), 0)
    )
    source = data.value_rowids()
    target = indexing.gather(ids, source)
    places = indexing.gather(row_splits, raw.Maximum(target, 0)) + splits.columns(data.row_splits, source)
    places = indexing.where(target < 0, target, places)
    return RaggedTensor(by_segment(combine, data.values, places, row_splits[-1]), row_splits)


def reduced(whole: Callable[..., Tensor], combine: Combine, value: Any, axis: Any, keep: bool = False) -> Any:
    """`whole(tensor, axis)` reduces a dense tensor."""
    value = as_ragged_or_dense(value)
    if isinstance(axis, Tensor) and (axis := folding.needed_value(axis)) is None:
        raise ValueError(f"The axis along which to reduce a ragged tensor must be known (at {user_line()})")
    if keep:
        raise UnsupportedError("As in TensorFlow 1.15, a ragged tensor is not reduced with keepdims=True")
    if axis is None:
        return whole(value.flat_values, None)
    axes = axis if np.ndim(axis) else [axis]
    for one in sorted({positive_axis(one, value.shape.ndims) for one in axes}, reverse=True):
        value = _along(whole, combine, value, one)
    return value


def _along(whole: Callable[..., Tensor], combine: Combine, value: Any, axis: int) -> Any:
    if not isinstance(value, RaggedTensor):
        return whole(value, axis)
    if axis == 0:
        return by_segment(combine, value, arrays.zeros_like(value.row_starts()), 1).values
    if axis == 1:
        return by_segment(combine, value.values, value.value_rowids(), value.nrows())
    return value.with_values(_along(whole, combine, value.values, axis - 1))


def averaged(total: Callable[[Any], Any], value: Any, root: bool = False) -> Any:
    """A sum divided by the number of its terms, or by the root of that."""
    value = as_ragged_or_dense(value)
    counts = total(map_flat_values(arrays.ones_like, value))
    return map_flat_values(lambda x, n: x / (raw.Sqrt(n) if root else n), total(value), counts)


def logical(combine: Combine) -> Combine:
    return lambda data, ids, count: combine(arrays.cast(data, dtypes.int32), ids, count) > 0


def one_hot(function: Callable[..., Tensor], indices: Any, axis: int | None = None, **options: Any) -> Any:
    indices = as_ragged_or_dense(indices)
    if axis is not None and axis >= 0 and (axis := axis - indices.ragged_rank) < 1:
        raise ValueError(f"The new axis must come after the ragged ones (at {user_line()})")
    return indices.with_flat_values(function(indices.flat_values, axis=axis, **options))


def fully_ragged(value: Any) -> Any:
    """Every dimension but the first made ragged, so that the flat values are a vector."""
    if value.shape.ndims is None:
        raise ValueError(f"The rank of the input must be known (at {user_line()})")
    return deepened(value, value.shape.ndims - 1)
