"""`windows.taps` and its transpose, each arranged so that XLA makes one loop of it on a CPU."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np
from jax import lax

from graphkit.backends.xla.namespace import barrier
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slides


def taps(xp: Backend, x: Array, slides: Slides, fill: float = 0) -> list[Array]:
    """The array is padded once, so that no tap has to test for the edges."""
    padded = windows.pad(xp, x, [s.pads for s in slides], fill)
    padded = padded if padded is x else barrier(padded)
    return [xp.strided_slice(padded, at) for at in windows.cells(slides)]


def _paired(outer: Sequence[int], inner: Sequence[int]) -> list[int]:
    return [n for pair in zip(outer, inner) for n in pair]


def overlap_add(xp: Backend, sources: Sequence[Array], term: Callable[..., Array], slides: Slides) -> Array:
    """Cuts each axis into blocks of one stride. A block gathers from the few windows that reach it."""
    reach = [-(-s.span // s.stride) for s in slides]
    numbers = np.full([count * s.stride for count, s in zip(reach, slides)], -1, np.int32)
    places = tuple(slice(0, s.span, s.dilation) for s in slides)
    numbers[places] = np.arange(numbers[places].size).reshape(numbers[places].shape)
    first = [s.before // s.stride for s in slides]
    blocks = [-(-(s.before + s.size) // s.stride) - skipped for s, skipped in zip(slides, first)]
    margins = [(r - 1 - f, n + f - s.out) for r, f, n, s in zip(reach, first, blocks, slides)]
    sources = [barrier(windows.pad(xp, source, margins)) for source in sources]
    ones, strides, terms = [1] * len(slides), [s.stride for s in slides], []
    for back in np.ndindex(*reach):
        tap = numbers[tuple(slice(b * step, (b + 1) * step) for b, step in zip(back, strides))]
        if tap.max() >= 0:
            start = [r - 1 - b for r, b in zip(reach, back)]
            seen = [
                lax.slice(x, start, np.add(start, blocks).tolist()).reshape(_paired(blocks, ones))
                for x in sources
            ]
            terms.append(term(tap.reshape(_paired(ones, strides)), *seen))
    total = xp.broadcast_to(functools.reduce(xp.add, terms), _paired(blocks, strides))
    start = [s.before % s.stride for s in slides]
    return lax.slice(
        total.reshape(np.multiply(blocks, strides)), start, [n + s.size for n, s in zip(start, slides)]
    )
