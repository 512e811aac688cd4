"""A convolution and its two gradients, in any number of dimensions, as one matrix product per tap."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Sizes
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slides


class Geometry(NamedTuple):
    """The checked shapes of a convolution, with the channels last."""

    dtype: np.dtype
    x: Sizes  # (batch, *sizes, channels)
    w: Sizes  # (*taps, channels / groups, features)
    slides: Slides  # One for each spatial axis.

    @property
    def y(self) -> Sizes:
        return (self.x[0], *[s.out for s in self.slides], self.w[-1])

    @property
    def groups(self) -> int:
        return self.x[-1] // self.w[-2]


class Convolver:
    """Computes on arrays that are not empty; `g` is like the output. A lowering is a subclass."""

    def __init__(self, xp: Backend, geometry: Geometry) -> None:
        self.xp, self.geometry = xp, geometry

    def _grouped(self, x: Array) -> Array:
        groups = self.geometry.groups
        return x.reshape(-1, groups, x.shape[-1] // groups).transpose(1, 0, 2)

    def _grouped_taps(self, x: Array) -> Iterator[Array]:
        return map(self._grouped, windows.taps(self.xp, x, windows.whole(x.shape, self.geometry.slides)))

    def forward(self, x: Array, w: Array) -> Array:
        pairs = zip(self._grouped_taps(x), w.reshape(-1, *w.shape[-2:]))
        y: Array = sum(a @ self._grouped(b) for a, b in pairs)
        return y.transpose(1, 0, 2).reshape(self.geometry.y)

    def input_gradient(self, w: Array, g: Array) -> Array:
        by_tap = w.reshape(-1, *w.shape[-2:])

        def term(tap: Array, g: Array) -> Array:
            product = self._grouped(g) @ self._grouped(by_tap[tap]).mT
            return product.transpose(1, 0, 2).reshape(*g.shape[:-1], -1)

        return windows.overlap_add(self.xp, [g], term, windows.whole(self.geometry.x, self.geometry.slides))

    def filter_gradient(self, x: Array, g: Array) -> Array:
        g = self._grouped(g)
        pieces = [a.mT @ g for a in self._grouped_taps(x)]
        return self.xp.stack(pieces).transpose(0, 2, 1, 3).reshape(self.geometry.w)
