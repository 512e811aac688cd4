"""Matrix products as one `dot_general`, which reads a factor transposed without moving it."""

from __future__ import annotations

from jax import lax

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import OPS, Array
from graphkit.ops.products import conjugated


def _product(xp: Backend, a: Array, b: Array, flip_a: bool, flip_b: bool) -> Array:
    batch: tuple[int, ...] = ()
    if b.ndim > 2:
        sizes = xp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = xp.broadcast_to(a, sizes + a.shape[-2:]), xp.broadcast_to(b, sizes + b.shape[-2:])
        batch = tuple(range(len(sizes)))
    inner = (a.ndim - (2 if flip_a else 1),), (b.ndim - (1 if flip_b else 2),)
    return lax.dot_general(a, b, (inner, (batch, batch)))


@lowering("MatMul")
def _mat_mul(xp: Backend, a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    return _product(xp, a, b, transpose_a, transpose_b)


@lowering("BatchMatMul", "BatchMatMulV2")
def _batch_mat_mul(xp: Backend, x: Array, y: Array, *, adj_x: bool, adj_y: bool) -> Array:
    x, y = conjugated(xp, x, adj_x), conjugated(xp, y, adj_y)
    if x.ndim == y.ndim == 2:
        return xp.apply(OPS["MatMul"], (x, y), {"transpose_a": adj_x, "transpose_b": adj_y})
    return _product(xp, x, y, adj_x, adj_y)
