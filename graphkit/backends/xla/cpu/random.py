"""Uniform float32 numbers for a CPU."""

from __future__ import annotations

import numpy as np

from graphkit.backends.xla.lowerings.random import register_uniform
from graphkit.backends.xla.namespace import barrier
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops import philox

_ONE = np.uint64(1)


def _in_pairs(xp: Backend, stream: Array, count: int, dtype: np.dtype) -> Array:
    """Two numbers to an element halve the repeats of a block. The barrier spares each user its own draw."""
    places = xp.arange(2 * -(-count // 4), dtype=np.uint64)
    columns = philox.uniforms(xp, philox.blocks(stream, places >> _ONE), dtype)
    a, b, c, d = (xp.bitcast(column, np.uint32) for column in columns)
    pairs = barrier(xp.where(places & _ONE, philox.joined(c, d), philox.joined(a, b)))
    return xp.bitcast(pairs, dtype).reshape(-1)[:count]


register_uniform(_in_pairs, "cpu", lambda *inputs, dtype, **attrs: dtype.size == 4)
