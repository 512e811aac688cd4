"""Max and average pools and their gradients. There is a slide for every axis."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.ir.backend import Backend
from graphkit.ir.registry import Array
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide


def lowest(dtype: Any) -> Any:
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf


def maximum(xp: Backend, x: Array, slides: Sequence[Slide]) -> Array:
    return functools.reduce(xp.maximum, windows.taps(xp, x, slides, lowest(x.dtype)))


def winners(xp: Backend, x: Array, slides: Sequence[Slide]) -> Array:
    """The first tap of each window that holds its maximum."""
    best, *others = windows.taps(xp, x, slides, lowest(x.dtype))
    winner = xp.zeros(best.shape, np.int32)
    for tap, cells in enumerate(others, 1):
        winner = xp.where(cells > best, np.int32(tap), winner)
        best = xp.maximum(best, cells)
    return winner


def to_winners(xp: Backend, x: Array, g: Array, slides: Sequence[Slide]) -> Array:
    """The gradient of `maximum`."""
    winner, count = winners(xp, x, slides), np.prod([s.taps for s in slides])
    return windows.spread(xp, [xp.where(winner == tap, g, 0) for tap in range(count)], slides)


def from_winners(xp: Backend, x: Array, values: Array, slides: Sequence[Slide]) -> Array:
    """What `values` holds where `x` has each window's maximum."""
    winner = winners(xp, x, slides)
    return sum(
        xp.where(winner == tap, cells, 0) for tap, cells in enumerate(windows.taps(xp, values, slides))
    )


def _counts(slides: Sequence[Slide], dtype: Any) -> np.ndarray:
    """How many cells of each window are not padding."""
    counts = []
    for s in slides:
        starts = np.arange(s.out) * s.stride - s.before
        inside = np.minimum(starts + s.taps, s.size) - np.maximum(starts, 0)
        counts.append(inside[:1] if (inside == inside[0]).all() else inside)
    return functools.reduce(np.multiply, np.ix_(*counts)).astype(dtype)


def average(xp: Backend, x: Array, slides: Sequence[Slide]) -> Array:
    return functools.reduce(xp.add, windows.taps(xp, x, slides)) / _counts(slides, x.dtype)


def average_gradient(xp: Backend, g: Array, slides: Sequence[Slide]) -> Array:
    return windows.spread(xp, [g / _counts(slides, g.dtype)] * np.prod([s.taps for s in slides]), slides)
