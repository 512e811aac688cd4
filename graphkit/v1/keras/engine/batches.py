"""Cutting rows out of the values that a session takes, and joining those that it gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph.composite import SparseTensorValue
from graphkit.v1.tensors.ragged.values import RaggedTensorValue


def shape_of(value: Any) -> tuple[Any, ...]:
    return tuple(value.dense_shape) if isinstance(value, SparseTensorValue) else value.shape


def rows_of(value: Any, index: Any) -> Any:
    """`index` is a slice or an array of row numbers."""
    if isinstance(value, np.ndarray) or hasattr(value, "tocoo"):
        return value[index]
    if isinstance(value, RaggedTensorValue):
        kept, lengths = _spans(value.row_splits, index)
        return RaggedTensorValue(rows_of(value.values, kept), _splits(lengths, value))
    if isinstance(value, SparseTensorValue):
        indices, values, shape = map(np.asarray, value)
        order = np.argsort(indices[:, 0], kind="stable")
        kept, lengths = _spans(np.searchsorted(indices[order, 0], np.arange(shape[0] + 1)), index)
        places = np.column_stack([np.repeat(np.arange(len(lengths)), lengths), indices[order[kept], 1:]])
        return SparseTensorValue(places, values[order[kept]], np.array([len(lengths), *shape[1:]]))
    if isinstance(index, slice):
        return value[index]
    order = np.argsort(index)  # HDF5 reads rows only in rising order.
    return np.asarray(value[index[order].tolist()])[np.argsort(order)]


def _spans(splits: np.ndarray, index: Any) -> tuple[np.ndarray, np.ndarray]:
    """The places of the values in some rows, and each row's count of them."""
    starts, lengths = splits[:-1][index], np.diff(splits)[index]
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths), lengths


def _splits(lengths: np.ndarray, like: RaggedTensorValue) -> np.ndarray:
    return np.cumsum([0, *lengths]).astype(like.row_splits.dtype)


def joined(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, RaggedTensorValue):
        lengths = np.concatenate([np.diff(part.row_splits) for part in parts])
        return RaggedTensorValue(joined([part.values for part in parts]), _splits(lengths, first))
    if isinstance(first, SparseTensorValue):
        sizes = np.array([part.dense_shape for part in parts])
        starts, down = np.cumsum(sizes[:, 0]) - sizes[:, 0], np.eye(sizes.shape[1], dtype=np.int64)[0]
        indices = np.concatenate([part.indices + start * down for part, start in zip(parts, starts)])
        shape = np.array([sizes[:, 0].sum(), *sizes.max(0)[1:]])
        return SparseTensorValue(indices, joined([part.values for part in parts]), shape)
    return np.concatenate([np.atleast_1d(part) for part in parts])
