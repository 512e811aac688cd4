"""Convolutions for a CPU.

There XLA's own convolution is slow with few channels, with a dilated input and for a depthwise filter, so
those shapes are rearranged first.
"""

from __future__ import annotations

import functools
import math

import numpy as np
from jax import lax

from graphkit.backends.xla.cpu import windows as cpu_windows
from graphkit.backends.xla.lowerings.convolution import XlaConvolver, convolve, register
from graphkit.backends.xla.namespace import barrier
from graphkit.graph.backend import Backend
from graphkit.graph.registry import OPS, Array, Sizes
from graphkit.ops.nn import windows
from graphkit.ops.nn.convolver import Convolver, Geometry
from graphkit.ops.nn.windows import Slide, Slides

_SMALL_PATCH = 32
_MOST_COPIES = 9  # Of a line with many channels, when it is cut into patches.
_PARTS = 4
_MOST_TAPS = 49  # Of a filter that is written out tap by tap.


def _taps(xp: Backend, x: Array, slides: Slides) -> list[Array]:
    return cpu_windows.taps(xp, x, windows.whole(x.shape, slides))


def _patches(xp: Backend, x: Array, slides: Slides) -> Array:
    """A matrix with a row per window. Neighbouring taps of a row of the filter are copied as one run."""
    (down, across), (batch, *_, channels) = slides, x.shape
    if down.taps * across.taps == 1:
        return _taps(xp, x, slides)[0].reshape(-1, channels)
    x = barrier(windows.pad(xp, x, [s.pads for s in windows.whole(x.shape, slides)]))
    count = lambda n: xp.arange(n, dtype=np.int32)
    rows = count(down.out)[:, None, None] * down.stride + count(down.taps) * down.dilation
    starts = (rows * across.padded + count(across.out)[:, None] * across.stride) * channels
    numbers = lax.GatherDimensionNumbers((0, 4), (), (1,))
    sizes = batch, across.taps * channels
    runs = lax.gather(x.reshape(batch, -1), starts[..., None], numbers, sizes, mode="promise_in_bounds")
    return barrier(runs.reshape(-1, down.taps * across.taps * channels))


def _suits_patches(w: Sizes, slides: Slides) -> bool:
    return slides[1].dilation == 1 and (math.prod(w[:3]) <= _SMALL_PATCH or w[:2] == (1, 1))


def _plane(xp: Backend, x: Array, w: Array, slides: Slides) -> Array:
    if not _suits_patches(w.shape, slides):
        return convolve(x, w, slides)
    y = _patches(xp, x, slides) @ w.reshape(-1, w.shape[-1])
    return y.reshape(x.shape[0], *[s.out for s in slides], w.shape[-1])


def _by_shifts(xp: Backend, w: Array, g: Array, slides: Slides) -> Array:
    """With many features, one matrix product gives every tap's share, and these are added where they fall."""
    features = w.shape[-1]
    shares = g.reshape(-1, features) @ barrier(w.reshape(-1, features).T)
    shares = barrier(shares.reshape(*g.shape[:-1], -1))
    placed = []
    for taps, share in zip(np.ndindex(w.shape[:2]), xp.split(shares, w.shape[0] * w.shape[1], -1)):
        starts = [tap * s.dilation - s.before for tap, s in zip(taps, slides)]
        pads = [(start, s.size - s.out - start) for start, s in zip(starts, slides)]
        placed.append(windows.pad(xp, share, [(0, 0), *pads, (0, 0)]))
    return barrier(functools.reduce(xp.add, placed))


def _by_phases(xp: Backend, w: Array, g: Array, slides: Slides) -> Array:
    """With strides, one convolution of stride 1 gives each block of cells, as channels, with no dilation."""
    (down, across), (channels, features) = slides, w.shape[-2:]
    taps = [-(-s.taps // s.stride) for s in slides]
    blocks = [-(-(s.size + s.before) // s.stride) for s in slides]
    w = windows.pad(xp, w, [*[(0, n * s.stride - s.taps) for n, s in zip(taps, slides)], (0, 0), (0, 0)])
    w = xp.flip(w.reshape(taps[0], down.stride, taps[1], across.stride, channels, features), (0, 2))
    w = barrier(w.transpose(0, 2, 5, 1, 3, 4).reshape(*taps, features, -1))
    y = _plane(xp, g, w, [Slide(s.out, size, n, 1, 1, n - 1) for s, size, n in zip(slides, blocks, taps)])
    y = y.reshape(-1, *blocks, down.stride, across.stride * channels).swapaxes(2, 3)
    y = y.reshape(-1, blocks[0] * down.stride, blocks[1] * across.stride, channels)
    return y[:, down.before : down.before + down.size, across.before : across.before + across.size]


class _General(XlaConvolver):
    def filter_gradient(self, x: Array, g: Array) -> Array:
        return super().filter_gradient(barrier(x), barrier(g))  # Transposing is slow inside a fused loop.


class _Plane(_General):
    """Two spatial axes and one group."""

    def forward(self, x: Array, w: Array) -> Array:
        return _plane(self.xp, x, w, self.geometry.slides)

    def input_gradient(self, w: Array, g: Array) -> Array:
        xp, slides = self.xp, self.geometry.slides
        if all(s.stride == 1 for s in slides):
            if 1 < w.shape[0] * w.shape[1] <= _MOST_TAPS and math.prod(w.shape[:3]) <= 2 * w.shape[3]:
                return _by_shifts(xp, w, g, slides)
            back = [Slide(s.out, s.size, s.taps, 1, s.dilation, s.span - 1 - s.before) for s in slides]
            return _plane(xp, g, barrier(xp.flip(w, (0, 1)).mT), back)
        if all(s.dilation == 1 and s.taps >= s.stride for s in slides):
            return _by_phases(xp, w, g, slides)
        return super().input_gradient(w, g)

    def filter_gradient(self, x: Array, g: Array) -> Array:
        shape, slides = self.geometry.w, self.geometry.slides
        is_line = shape[0] == 1 and shape[1] <= _MOST_COPIES and slides[1].dilation == 1
        if not is_line and not _suits_patches(shape, slides):
            return super().filter_gradient(x, g)
        x, g = barrier(x), barrier(g)
        factors = _patches(self.xp, x, slides), g.reshape(-1, shape[-1])
        return self.xp.apply(OPS["MatMul"], factors, {"transpose_a": True, "transpose_b": False}).reshape(
            shape
        )


class _WholeRows(Convolver):
    """A filter as wide as the input, as over text, slides along one line whose channels are the rows."""

    def __init__(self, xp: Backend, geometry: Geometry) -> None:
        super().__init__(xp, geometry)
        dtype, x, w, slides = geometry
        shapes = (x[0], 1, x[1], x[2] * x[3]), (1, w[0], w[1] * w[2], w[3])
        self._line = Geometry(dtype, *shapes, [Slide(1, 1), slides[0]])
        self._along = _Plane(xp, self._line)

    def forward(self, x: Array, w: Array) -> Array:
        return self._along.forward(x.reshape(self._line.x), w.reshape(self._line.w)).reshape(self.geometry.y)

    def input_gradient(self, w: Array, g: Array) -> Array:
        return self._along.input_gradient(w.reshape(self._line.w), g.swapaxes(1, 2)).reshape(self.geometry.x)

    def filter_gradient(self, x: Array, g: Array) -> Array:
        return self._along.filter_gradient(x.reshape(self._line.x), g.swapaxes(1, 2)).reshape(self.geometry.w)


class _Depthwise(Convolver):
    """One elementwise product per tap."""

    def _cells(self, x: Array) -> list[Array]:
        multiplier = self.geometry.w[-1] // self.geometry.groups
        return _taps(self.xp, self.xp.repeat(x, multiplier, -1), self.geometry.slides)

    def forward(self, x: Array, w: Array) -> Array:
        pairs = zip(self._cells(x), w.reshape(-1, w.shape[-1]))
        return barrier(functools.reduce(self.xp.add, [a * b for a, b in pairs]))

    def input_gradient(self, w: Array, g: Array) -> Array:
        rows = windows.pad(self.xp, w.reshape(-1, w.shape[-1]), [(0, 1), (0, 0)])  # The tap -1 finds zeros.

        def product(tap: Array, g: Array) -> Array:
            return g * barrier(rows[tap.ravel()]).reshape(*tap.shape[:-2], -1, 1)

        total = cpu_windows.overlap_add(self.xp, [g], product, windows.whole(g.shape, self.geometry.slides))
        return total.reshape(*self.geometry.x, -1).sum(-1)

    def filter_gradient(self, x: Array, g: Array) -> Array:
        xp, x, g = self.xp, barrier(x), barrier(g)
        cells = self._cells(x)
        # Adding parts of the batch first keeps the slices in one loop, where a sum alone would copy them.
        parts = math.gcd(x.shape[0], _PARTS)
        grads = xp.split(g, parts)
        shares = [functools.reduce(xp.add, map(xp.multiply, xp.split(a, parts), grads)) for a in cells]
        return xp.stack([barrier(share).sum((0, 1, 2)) for share in shares]).reshape(self.geometry.w)


def _is_tuned(geometry: Geometry) -> bool:
    return geometry.dtype in (np.float32, np.float64) and len(geometry.slides) == 2


def _is_plane(geometry: Geometry) -> bool:
    return _is_tuned(geometry) and geometry.x[-1] == geometry.w[-2]


def _takes_whole_rows(geometry: Geometry) -> bool:
    across = geometry.slides[1]
    is_whole = across.taps == across.size and across.out == 1 and across.before == 0 and across.dilation == 1
    return _is_plane(geometry) and is_whole and geometry.x[1] > 1


def _is_depthwise(geometry: Geometry) -> bool:
    return _is_tuned(geometry) and geometry.w[-2] == 1 and geometry.w[0] * geometry.w[1] <= _MOST_TAPS


register(_WholeRows, "cpu", _takes_whole_rows)
register(_Plane, "cpu", _is_plane)
register(_Depthwise, "cpu", _is_depthwise)
register(_General, "cpu")
