"""Input functions over arrays in memory. The data stays out of the graph, and needs no queue or thread."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.convert import string_array
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.tensors.host import py_func


def _batches(count: int, size: int, epochs: int | None, shuffler: Any) -> Iterator[np.ndarray]:
    """The rows of each batch. Batches run on across epochs, so only the very last can be short."""
    waiting = np.zeros(0, np.intp)
    for _ in itertools.count() if epochs is None and count else range(epochs or 0):
        waiting = np.concatenate([waiting, shuffler.permutation(count) if shuffler else np.arange(count)])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]
    if len(waiting):
        yield waiting


def _shuffler() -> np.random.Generator:
    """A generator that follows the graph's seed, and is the same in every process."""
    seed = get_default_graph().seed
    drawn = np.random.default_rng(seed and abs(seed)).integers(1 << 32, size=4)
    return np.random.default_rng(cluster.from_leader(drawn))


def _columns(array: Any) -> Any:
    """An array or a dictionary of them, with text as tensors hold it."""
    if isinstance(array, dict):
        return {key: _columns(value) for key, value in array.items()}
    if not isinstance(array, np.ndarray):
        raise TypeError(
            f"Expected a NumPy array or a dictionary of them, got {type(array)} (at {user_line()})"
        )
    return string_array(array) if array.dtype.kind in "OSU" else array


@export("estimator.inputs.numpy_input_fn")
def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    """With `shuffle`, each epoch is a new permutation of all rows, which follows the graph's seed."""
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be given, as True or False (at {user_line()})")

    def input_fn() -> Any:
        parts = [_columns(part) for part in (x, y) if part is not None]
        data = parts[0] if y is None else tuple(parts)
        columns = nest.flatten(data)
        if not all(map(nest.flatten, parts)) or len({len(column) for column in columns}) != 1:
            shapes = nest.map_structure(np.shape, data)
            raise ValueError(
                f"x and y need arrays of one length, but have the shapes {shapes} (at {user_line()})"
            )
        batches = _batches(len(columns[0]), batch_size, num_epochs, _shuffler() if shuffle else None)

        def next_batch() -> list[np.ndarray]:
            rows = next(batches)
            return [column[rows] for column in columns]

        tensors = py_func(next_batch, [], [as_dtype(c.dtype) for c in columns], name="next_batch")
        for tensor, column in zip(tensors, columns):
            tensor.set_shape((batch_size if num_epochs is None else None, *column.shape[1:]))
        return nest.pack_sequence_as(data, tensors)

    return input_fn


@export("estimator.inputs.pandas_input_fn")
def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Any]:
    """A DataFrame becomes a dictionary of its columns."""
    if not isinstance(target_column, str):
        raise TypeError(f"target_column must be a string, not {target_column!r} (at {user_line()})")
    if y is not None and target_column in x:
        raise ValueError(f"x already has a column named as the target, {target_column!r} (at {user_line()})")
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError(f"x and y must have the same index (at {user_line()})")

    def arrays(table: Any) -> Any:
        if hasattr(table, "columns"):
            return {key: np.array(table[key]) for key in table.columns}
        return None if table is None else np.array(table)

    return numpy_input_fn(arrays(x), arrays(y), batch_size, num_epochs, shuffle)
