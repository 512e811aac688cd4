"""What a session gives for a ragged tensor, and how nested lists become one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.graph.errors import user_line
from graphkit.v1 import api
from graphkit.v1.api import export


@export("ragged.RaggedTensorValue")
class RaggedTensorValue:
    def __init__(self, values: Any, row_splits: np.ndarray) -> None:
        if not (isinstance(row_splits, np.ndarray) and row_splits.dtype.kind == "i" and row_splits.ndim == 1):
            raise TypeError(f"row_splits must be a NumPy vector of integers (at {user_line()})")
        if not isinstance(values, (np.ndarray, np.generic, RaggedTensorValue)):
            raise TypeError(f"values must be a NumPy array or a RaggedTensorValue (at {user_line()})")
        self.values: Any = values
        self.dtype: np.dtype = self.values.dtype
        self.row_splits = row_splits
        self.flat_values: Any = getattr(values, "flat_values", values)
        self.nested_row_splits: tuple[Any, ...] = (row_splits, *getattr(values, "nested_row_splits", ()))
        self.ragged_rank = len(self.nested_row_splits)
        self.shape: tuple[Any, ...] = (len(row_splits) - 1, None, *values.shape[1:])
        api.dispatch.is_needed = True

    @classmethod
    def nested(cls, flat_values: Any, nested_row_splits: Sequence[Any]) -> Any:
        for row_splits in reversed(nested_row_splits):
            flat_values = cls(flat_values, row_splits)
        return flat_values

    def parts(self) -> list[Any]:
        return [self.flat_values, *self.nested_row_splits]

    def to_list(self) -> list[Any]:
        values = self.values.to_list() if self.ragged_rank > 1 else self.values.tolist()
        return [values[start:end] for start, end in itertools.pairwise(self.row_splits)]

    def __str__(self) -> str:
        return f"<tf.RaggedTensorValue {self.to_list()}>"

    def __repr__(self) -> str:
        return f"tf.RaggedTensorValue(values={self.values!r}, row_splits={self.row_splits!r})"


def _is_list(item: Any) -> bool:
    return isinstance(item, (list, tuple)) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _levels(pylist: Any) -> Iterator[list[Any]]:
    """The items at each depth, down to the scalars."""
    level = [pylist]
    while level and any(map(_is_list, level)):
        if not all(map(_is_list, level)):
            raise ValueError(f"All scalars of a ragged list must be at one depth (at {user_line()})")
        yield level
        level = [item for row in level for item in row]
    yield level


def taken_apart(pylist: Any, ragged_rank: int | None, inner_shape: Any) -> tuple[Any, Any, list[list[int]]]:
    """The flat values of nested lists, their shape, and the splits of each ragged dimension."""
    if isinstance(pylist, RaggedTensorValue) or hasattr(pylist, "graph"):
        raise TypeError(f"A ragged constant is made of nested lists, not of {pylist!r} (at {user_line()})")
    levels = list(_levels(pylist))
    depth, has_scalars = len(levels) - 1, bool(levels[-1])
    if ragged_rank is None:
        is_dense = depth - len(inner_shape or ()) < 2
        ragged_rank = 0 if is_dense else depth - 1 - len((has_scalars and inner_shape) or ())
    if ragged_rank < 0 or (has_scalars and ragged_rank > max(depth - 1, 0)):
        raise ValueError(f"Lists of depth {depth} cannot have ragged_rank={ragged_rank} (at {user_line()})")
    if ragged_rank == 0:
        return pylist, np.shape(pylist) if inner_shape is None else tuple(inner_shape), []
    levels += [[]] * (ragged_rank + 1 - depth)
    splits = [[0, *itertools.accumulate(map(len, level))] for level in levels[1 : ragged_rank + 1]]
    sizes = [set(map(len, level)) for level in levels[ragged_rank + 1 : -1]]
    shape = [max(size, default=0) for size in sizes]
    if inner_shape is not None and not (has_scalars or sizes):
        shape = list(inner_shape)
    if any(len(size) > 1 for size in sizes) or list(shape if inner_shape is None else inner_shape) != shape:
        raise ValueError(f"The dimensions after the ragged ones must each have one size (at {user_line()})")
    return levels[-1], (len(levels[ragged_rank + 1]), *shape), splits


@export("ragged.constant_value")
def constant_value(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    row_splits_dtype: Any = "int64",
) -> Any:
    flat, shape, splits = taken_apart(pylist, ragged_rank, inner_shape)
    dtype, row_splits_dtype = (getattr(kind, "as_numpy_dtype", kind) for kind in (dtype, row_splits_dtype))
    values = np.array(flat, dtype).reshape(shape)
    return RaggedTensorValue.nested(values, [np.array(level, row_splits_dtype) for level in splits])
