"""Max and average pools and their gradients, with a slide for every axis.

A small window is written out tap by tap, and a larger one is taken one axis at a time.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide, Slides

MOST_TAPS = 16
"""The largest window that is taken in one stage."""


def lowest(dtype: np.dtype) -> float:
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf


def is_global(s: Slide) -> bool:
    return s.out == 1 and s.pads == (0, 0)


def _stages(slides: Slides) -> list[Slides]:
    """Pools that give this one, one after the other. The last axis is first, so that ties end as in one."""
    if math.prod(s.taps for s in slides) <= MOST_TAPS:
        return [slides]
    before, after = [Slide(s.size, s.size) for s in slides], [Slide(s.out, s.out) for s in slides]
    stages = [[*before[:i], s, *after[i + 1 :]] for i, s in enumerate(slides) if s != before[i]]
    return list(stages[::-1])


def _global_axis(stage: Slides) -> int | None:
    """The one axis of a stage that takes it whole."""
    moving = [i for i, s in enumerate(stage) if s != Slide(s.size, s.size)]
    return moving[0] if len(moving) == 1 and is_global(stage[moving[0]]) else None


def _is_first_maximum(xp: Backend, x: Array, axis: int) -> Array:
    size = x.shape[axis]
    places = np.arange(size, dtype=np.float32).reshape(-1, *[1] * (x.ndim - 1 - axis))
    return places == xp.min(xp.where(x < xp.max(x, axis, keepdims=True), np.inf, places), axis, keepdims=True)


class Pooler:
    """Computes on arrays that are not empty. A lowering is a subclass."""

    def __init__(self, xp: Backend) -> None:
        self.xp = xp

    def taps(self, x: Array, slides: Slides, fill: float = 0) -> list[Array]:
        return windows.taps(self.xp, x, slides, fill)

    def overlap_add(self, sources: Sequence[Array], term: Callable[..., Array], slides: Slides) -> Array:
        return windows.overlap_add(self.xp, sources, term, slides)

    def combine_taps(self, x: Array, slides: Slides, fill: float, combine: Callable[..., Array]) -> Array:
        return functools.reduce(combine, self.taps(x, slides, fill))

    def _reduced(
        self,
        x: Array,
        slides: Slides,
        fill: float,
        combine: Callable[..., Array],
        reduce: Callable[..., Array],
    ) -> Array:
        for stage in _stages(slides):
            if (axis := _global_axis(stage)) is not None:
                x = reduce(x, axis=axis, keepdims=True)
            else:
                x = self.combine_taps(x, stage, fill, combine)
        return x

    def maximum(self, x: Array, slides: Slides) -> Array:
        return self._reduced(x, slides, lowest(x.dtype), self.xp.maximum, self.xp.max)

    def _winners(self, x: Array, slides: Slides) -> Array:
        """The first tap of each window that holds its maximum."""
        best, *others = self.taps(x, slides, lowest(x.dtype))
        winner = self.xp.zeros(best.shape, np.int32)
        for tap, cells in enumerate(others, 1):
            winner = self.xp.where(cells > best, np.int32(tap), winner)
            best = self.xp.maximum(best, cells)
        return winner.astype(np.int8 if len(others) < 128 else np.int32)

    def _inputs(self, x: Array, slides: Slides) -> list[tuple[Array, Slides]]:
        """Each stage of a max pool, with its input."""
        stages, inputs = _stages(slides), [x]
        for stage in stages[:-1]:
            inputs.append(self.maximum(inputs[-1], stage))
        return list(zip(inputs, stages))

    def to_winners(self, x: Array, g: Array, slides: Slides) -> Array:
        """The gradient of `maximum`."""
        won = lambda tap, g, winner: self.xp.where(winner == tap.astype(winner.dtype), g, 0)
        for cells, stage in reversed(self._inputs(x, slides)):
            if (axis := _global_axis(stage)) is not None:
                g = self.xp.where(_is_first_maximum(self.xp, cells, axis), g, 0)
            else:
                g = self.overlap_add([g, self._winners(cells, stage)], won, stage)
        return g

    def from_winners(self, x: Array, values: Array, slides: Slides) -> Array:
        """What `values` holds where `x` has each window's maximum."""
        for cells, stage in self._inputs(x, slides):
            winner, choices = self._winners(cells, stage), self.taps(values, stage)
            values = sum(self.xp.where(winner == tap, choice, 0) for tap, choice in enumerate(choices))
        return values

    def total(self, x: Array, slides: Slides) -> Array:
        return self._reduced(x, slides, 0, self.xp.add, self.xp.sum)

    def total_gradient(self, g: Array, slides: Slides) -> Array:
        share = lambda tap, g: g if tap.min() >= 0 else self.xp.where(tap >= 0, g, 0)
        for stage in reversed(_stages(slides)):
            if _global_axis(stage) is not None:
                g = self.xp.broadcast_to(g, [s.size for s in stage])
            else:
                g = self.overlap_add([g], share, stage)
        return g

    def counts(self, slides: Slides, dtype: np.dtype) -> Array:
        """How many cells of each window are not padding."""
        counts = []
        for s in slides:
            starts = np.arange(s.out) * s.stride - s.before
            inside = np.minimum(starts + s.taps, s.size) - np.maximum(starts, 0)
            counts.append(inside[:1] if (inside == inside[0]).all() else inside)
        return functools.reduce(np.multiply, np.ix_(*counts)).astype(dtype)

    def average(self, x: Array, slides: Slides) -> Array:
        return self.xp.divide(self.total(x, slides), self.counts(slides, x.dtype))

    def average_gradient(self, g: Array, slides: Slides) -> Array:
        """The quotient need not be exact: TensorFlow multiplies by the reciprocal here."""
        return self.total_gradient(g / self.counts(slides, g.dtype), slides)
