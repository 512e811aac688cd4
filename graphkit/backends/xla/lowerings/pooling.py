"""Pools as XLA's window reductions."""

from __future__ import annotations

from collections.abc import Callable

import jax
import numpy as np

from graphkit.backends.xla.registry import lowering
from graphkit.graph.registry import Array
from graphkit.ops.nn import pooling, windows
from graphkit.ops.nn.pooler import Pooler, lowest
from graphkit.ops.nn.windows import Slides


class XlaPooler(Pooler):
    def reduce_window(self, x: Array, slides: Slides, start: float, combine: Callable[..., Array]) -> Array:
        x = windows.pad(self.xp, x, [(0, min(s.pads[1], 0)) for s in slides])
        pads = [(s.before, max(s.pads[1], 0)) for s in slides]
        sizes, strides = [s.taps for s in slides], [s.stride for s in slides]
        return jax.lax.reduce_window(x, np.array(start, x.dtype), combine, sizes, strides, pads)

    def maximum(self, x: Array, slides: Slides) -> Array:
        return self.reduce_window(x, slides, lowest(x.dtype), jax.lax.max)

    def to_winners(self, x: Array, g: Array, slides: Slides) -> Array:
        if x.dtype.kind != "f":  # JAX does not differentiate with respect to integers.
            return super().to_winners(x, g, slides)
        return jax.vjp(lambda x: self.maximum(x, slides), x)[1](g)[0]

    def total(self, x: Array, slides: Slides) -> Array:
        return self.reduce_window(x, slides, 0, jax.lax.add)

    def total_gradient(self, g: Array, slides: Slides) -> Array:
        like = jax.ShapeDtypeStruct([s.size for s in slides], g.dtype)
        return jax.linear_transpose(lambda x: self.total(x, slides), like)(g)[0]


for _name, _kernel in pooling.kernels(XlaPooler).items():
    lowering(_name)(_kernel)
