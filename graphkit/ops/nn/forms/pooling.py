"""Max and average pools and their gradients. There is a slide for every axis.

XLA's own window reductions and their gradients are slow on a CPU. There, and in NumPy, a small window is
written out tap by tap, and a larger one is taken one axis at a time.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide

Slides = Sequence[Slide]
_MOST_TAPS = 16


def lowest(dtype: Any) -> Any:
    return np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf


def _count(slides: Slides) -> int:
    return math.prod(s.taps for s in slides)


def _is_native(xp: Backend, slides: Slides) -> bool:
    too_long = any(s.taps > _MOST_TAPS and not _is_global(s) for s in slides)
    return xp.traced and (xp.platform != "cpu" or too_long)


def _is_global(s: Slide) -> bool:
    return s.out == 1 and s.pads == (0, 0)


def _native(xp: Backend, x: Array, slides: Slides, start: Any, combine: Any) -> Array:
    x = windows.pad(xp, x, [(0, min(s.pads[1], 0)) for s in slides])
    pads = [(s.before, max(s.pads[1], 0)) for s in slides]
    sizes, strides = [s.taps for s in slides], [s.stride for s in slides]
    return xp.lax.reduce_window(x, np.array(start, x.dtype), combine, sizes, strides, pads)


def _stages(slides: Slides) -> list[Slides]:
    """Pools that give this one, one after the other. The last axis is first, so that ties end as in one."""
    if _count(slides) <= _MOST_TAPS:
        return [slides]
    before, after = [Slide(s.size, s.size) for s in slides], [Slide(s.out, s.out) for s in slides]
    stages = [[*before[:i], s, *after[i + 1 :]] for i, s in enumerate(slides) if s != before[i]]
    return list(stages[::-1])


def _global_axis(stage: Slides) -> int | None:
    """The one axis of a stage that takes it whole."""
    moving = [i for i, s in enumerate(stage) if s != Slide(s.size, s.size)]
    return moving[0] if len(moving) == 1 and _is_global(stage[moving[0]]) else None


def _reduced(xp: Backend, x: Array, slides: Slides, start: Any, combine: Any, reduce: Any) -> Array:
    for stage in _stages(slides):
        if (axis := _global_axis(stage)) is not None:
            x = reduce(x, axis=axis, keepdims=True)
        else:
            x = windows.settled(xp, functools.reduce(combine, windows.taps(xp, x, stage, start)))
    return x


def maximum(xp: Backend, x: Array, slides: Slides) -> Array:
    if _is_native(xp, slides):
        return _native(xp, x, slides, lowest(x.dtype), xp.lax.max)
    return _reduced(xp, x, slides, lowest(x.dtype), xp.maximum, xp.max)


def _winners(xp: Backend, x: Array, slides: Slides) -> Array:
    """The first tap of each window that holds its maximum."""
    best, *others = windows.taps(xp, x, slides, lowest(x.dtype))
    winner = xp.zeros(best.shape, np.int32)
    for tap, cells in enumerate(others, 1):
        winner = xp.where(cells > best, np.int32(tap), winner)
        best = xp.maximum(best, cells)
    return winner.astype(np.int8 if len(others) < 128 else np.int32)


def _is_first_maximum(xp: Backend, x: Array, axis: int) -> Array:
    size = x.shape[axis]
    places = np.arange(size, dtype=np.float32).reshape(-1, *[1] * (x.ndim - 1 - axis))
    return places == xp.min(xp.where(x < xp.max(x, axis, keepdims=True), np.inf, places), axis, keepdims=True)


def _inputs(xp: Backend, x: Array, slides: Slides) -> list[tuple[Array, Slides]]:
    """Each stage of a max pool, with its input."""
    stages, inputs = _stages(slides), [x]
    for stage in stages[:-1]:
        inputs.append(maximum(xp, inputs[-1], stage))
    return list(zip(inputs, stages))


def to_winners(xp: Backend, x: Array, g: Array, slides: Slides) -> Array:
    """The gradient of `maximum`."""
    if _is_native(xp, slides) and x.dtype.kind == "f":
        return xp.jax.vjp(lambda x: maximum(xp, x, slides), x)[1](g)[0]
    won = lambda tap, g, winner: xp.where(winner == tap.astype(winner.dtype), g, 0)
    for cells, stage in reversed(_inputs(xp, x, slides)):
        if (axis := _global_axis(stage)) is not None:
            g = xp.where(_is_first_maximum(xp, cells, axis), g, 0)
        else:
            g = windows.spread(xp, [g, _winners(xp, cells, stage)], won, stage)
    return g


def from_winners(xp: Backend, x: Array, values: Array, slides: Slides) -> Array:
    """What `values` holds where `x` has each window's maximum."""
    for cells, stage in _inputs(xp, x, slides):
        winner, choices = _winners(xp, cells, stage), windows.taps(xp, values, stage)
        values = sum(xp.where(winner == tap, choice, 0) for tap, choice in enumerate(choices))
    return values


def _counts(slides: Slides, dtype: Any) -> np.ndarray:
    """How many cells of each window are not padding."""
    counts = []
    for s in slides:
        starts = np.arange(s.out) * s.stride - s.before
        inside = np.minimum(starts + s.taps, s.size) - np.maximum(starts, 0)
        counts.append(inside[:1] if (inside == inside[0]).all() else inside)
    return functools.reduce(np.multiply, np.ix_(*counts)).astype(dtype)


def average(xp: Backend, x: Array, slides: Slides) -> Array:
    if _is_native(xp, slides):
        return _native(xp, x, slides, 0, xp.lax.add) / _counts(slides, x.dtype)
    return _reduced(xp, x, slides, 0, xp.add, xp.sum) / _counts(slides, x.dtype)


def average_gradient(xp: Backend, g: Array, slides: Slides) -> Array:
    if _is_native(xp, slides):
        like = xp.jax.ShapeDtypeStruct([s.size for s in slides], g.dtype)
        return xp.jax.linear_transpose(lambda x: average(xp, x, slides), like)(g)[0]
    g = g / _counts(slides, g.dtype)
    for stage in reversed(_stages(slides)):
        if _global_axis(stage) is not None:
            g = xp.broadcast_to(g, [s.size for s in stage])
        else:
            g = windows.spread(
                xp, [g], lambda tap, g: g if tap.min() >= 0 else xp.where(tap >= 0, g, 0), stage
            )
    return g
