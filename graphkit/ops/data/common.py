"""What the host ops of this package share."""

from __future__ import annotations

import functools
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Runs, Spec, op

host_op = functools.partial(op, runs=Runs.HOST, grad=None)
stateful_op = functools.partial(host_op, stateful=True)

HEAD_START = 0.001
"""How long a producer rests after room is made for it, unless a reader is waiting.

The thread that made the room is about to launch a step. A producer that took the interpreter's lock first
would delay that step instead of running beside it.
"""
_LONGEST_PAUSE = 0.002
_FIRST_PROCESS = os.getpid()


def once_free(lock: threading.Lock) -> threading.Lock:
    """The lock, when nobody holds it. It is for one that several threads take again and again.

    A thread that blocks on a lock gets it while it still waits for the interpreter, and so blocks the next.
    They would go on taking turns at every element, which costs more than the element.
    """
    pause = 0.0
    while lock.locked():
        time.sleep(pause)
        pause = min(2 * pause + 2e-5, _LONGEST_PAUSE)
    return lock


def wait_for(condition: threading.Condition, is_ready: Callable[[], Any], deadline: float | None) -> None:
    if not is_ready() and os.getpid() != _FIRST_PROCESS and threading.active_count() == 1:
        raise errors.FailedPreconditionError.of(
            "This forked process would wait for ever: the threads that fill its queue or prefetch its input "
            "stayed in the parent. Start them again here, or open a new session."
        )
    if not condition.wait_for(is_ready, None if deadline is None else deadline - time.monotonic()):
        raise errors.DeadlineExceededError.of("Timed out waiting for input")


def scalar(dtype: DType) -> Callable[..., Spec]:
    """The rule of an op that gives one scalar."""
    return lambda *inputs: Spec(dtype, ())


def sparse_specs(dtype: DType, rank: int | None) -> list[Spec]:
    """The indices, values and dense shape of a sparse tensor."""
    return [Spec(dtypes.int64, (None, rank)), Spec(dtype, (None,)), Spec(dtypes.int64, (rank,))]


def array_of(items: Iterable[Any], shape: Sequence[int] = (-1,), dtype: Any = object) -> Array:
    """An array with one element per item, even if the items are sequences themselves."""
    return np.fromiter(items, dtype).reshape(shape)


def each(function: Callable[[Any], Any], x: Array, dtype: Any = object) -> Array:
    return array_of(map(function, x.ravel().tolist()), x.shape, dtype)


def kept(x: Any) -> Any:
    """A value that stays as it is after the run, although the caller may change what it fed."""
    return x.copy() if type(x) is np.ndarray and x.flags.writeable else x


def sparse_rows(lengths: Sequence[int] | Array) -> tuple[Array, Array]:
    """The indices and dense shape of a matrix whose rows start with this many values."""
    if len(lengths) == 1:  # As in a function that is mapped over lines.
        indices = np.zeros((lengths[0], 2), np.int64)
        indices[:, 1] = np.arange(lengths[0])
        return indices, np.array([1, lengths[0]])
    counts = np.asarray(lengths, np.int64)
    rows = np.repeat(np.arange(len(counts)), counts)
    columns = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return np.stack([rows, columns], 1), np.array([len(counts), counts.max(initial=0)])


def padded(rows: Sequence[Array], shape: Sequence[int | None], filler: Array) -> Array:
    """Arrays stacked, each padded to `shape`, or where that has None to the largest of them."""
    for row in rows:
        if row.ndim != len(shape) or any(size is not None and n > size for n, size in zip(row.shape, shape)):
            raise errors.InvalidArgumentError.of(
                f"Cannot pad an element of shape {list(row.shape)} to {list(shape)}"
            )
    largest = [max((row.shape[axis] for row in rows), default=0) for axis in range(len(shape))]
    sizes = [most if size is None else size for size, most in zip(shape, largest)]
    result: Array = np.full((len(rows), *sizes), filler, filler.dtype)
    for i, row in enumerate(rows):
        result[(i, *map(slice, row.shape), ...)] = row
    return result


def stacked(rows: Sequence[Array]) -> Array:
    first = rows[0]
    for i, row in enumerate(rows):
        if row.shape != first.shape:
            raise errors.InvalidArgumentError.of(
                f"Cannot batch tensors with different shapes: the first element has shape "
                f"{list(first.shape)} and element {i} has shape {list(row.shape)}"
            )
    return np.stack(rows) if first.dtype == object else np.array(rows)
