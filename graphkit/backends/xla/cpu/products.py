"""Matrix products for a CPU."""

from __future__ import annotations

import functools

from jax import lax

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array

_SMALL_RESULT = 1024
_LONG = 1024
_PARTS = 4


def _is_long_and_thin(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> bool:
    rows, width = a.shape
    is_small = transpose_a and not transpose_b and width * b.shape[1] <= _SMALL_RESULT
    return is_small and rows >= _LONG and rows % _PARTS == 0


@lowering("MatMul", target="cpu", when=_is_long_and_thin)
def _in_parts(xp: Backend, a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    """`a.T @ b`. XLA shares out only the result among its threads, so the long sum is cut into parts."""
    a, b = (x.reshape(_PARTS, x.shape[0] // _PARTS, x.shape[1]) for x in (a, b))
    return functools.reduce(xp.add, lax.dot_general(a, b, (((1,), (1,)), ((0,), (0,)))))
