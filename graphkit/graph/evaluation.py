"""Runs a reference kernel in NumPy. Folding while a graph is built, folding in a pass and the host back end
all come here, so a value is the same wherever it is computed."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, OpDef, Runs

NUMPY = Backend()


class _Flags(threading.local):
    has_underflowed = False


_flags = _Flags()


def _note_underflow(kind: str, flags: int) -> None:
    _flags.has_underflowed = True


def arithmetic() -> np.errstate:
    """The mode that `run_kernel` needs. Entering it costs more than a small kernel, so it covers many."""
    return np.errstate(all="ignore", under="call", call=_note_underflow)


def as_outputs(found: Any, count: int) -> Sequence[Array]:
    """What a kernel returned, as a sequence with an item per output."""
    return [found] if count == 1 and not (type(found) in (tuple, list) and len(found) == 1) else found or ()


def run_kernel(
    op: OpDef, args: Sequence[Array], attrs: Mapping[str, Any], count: int, xp: Backend = NUMPY
) -> Sequence[Array]:
    """The `count` outputs of a kernel. What underflows is zero, as in TensorFlow and XLA, not a denormal."""
    found = as_outputs(op.kernel(xp, *args, **attrs), count)
    if _flags.has_underflowed:
        _flags.has_underflowed = False
        if op.runs is Runs.ANYWHERE and not op.writes_rows:
            return [_flushed(value) for value in found]
    return found


def _flushed(value: Array) -> Array:
    if not isinstance(value, (np.ndarray, np.generic)) or value.dtype.char not in "fd":
        return value
    smallest = np.finfo(np.float32).tiny if value.dtype.char == "f" else np.finfo(np.float64).tiny
    array: Array = value
    return array * (abs(array) >= smallest)  # A product keeps the sign, and NaN.
