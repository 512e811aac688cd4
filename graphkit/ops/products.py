"""Products of matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.ir import shapes
from graphkit.ir.backend import Backend
from graphkit.ir.build import raw
from graphkit.ir.registry import ALL, Array, Spec, op
from graphkit.ir.shapes import Shape
from graphkit.ir.tensor import Operation, Tensor
from graphkit.ops import rules


def matrices(x: Spec, flipped: bool = False) -> tuple[Shape, Any, Any]:
    """The batch shape, the rows and the columns of a stack of matrices."""
    if x.shape is None:
        return None, None, None
    if x.rank < 2:
        raise ValueError(f"Shape must be at least rank 2 but is rank {x.rank}")
    rows, columns = x.shape[-2:]
    return (x.shape[:-2], columns, rows) if flipped else (x.shape[:-2], rows, columns)


def stacked(x: Spec, batch: Shape, *sizes: Any) -> Spec:
    """The dtype of `x`, with a batch shape that may be unknown followed by `sizes`."""
    return x.like(None if batch is None else (*batch, *sizes))


def _product_rule(
    a: Spec, b: Spec, flip_a: bool, flip_b: bool, join: Callable[[Shape, Shape], Shape]
) -> Spec:
    batch_a, rows, inner_a = matrices(a, flip_a)
    batch_b, inner_b, columns = matrices(b, flip_b)
    rules.equal_size(inner_a, inner_b)
    return stacked(a, join(batch_a, batch_b), rows, columns)


def _product(xp: Backend, a: Array, b: Array, flip_a: bool, flip_b: bool) -> Array:
    if not xp.traced:
        return xp.matmul(a.swapaxes(-1, -2) if flip_a else a, b.swapaxes(-1, -2) if flip_b else b)
    batch: tuple[int, ...] = ()
    if b.ndim > 2:
        sizes = xp.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = xp.broadcast_to(a, sizes + a.shape[-2:]), xp.broadcast_to(b, sizes + b.shape[-2:])
        batch = tuple(range(len(sizes)))
    inner = (a.ndim - 1 - flip_a,), (b.ndim - 2 + flip_b,)
    return xp.lax.dot_general(a, b, (inner, (batch, batch)))


def _slopes(
    product: Callable[[Tensor, Tensor, bool, bool], Tensor], g: Tensor, a: Tensor, b: Tensor, *flips: bool
) -> list[Tensor]:
    flip_a, flip_b = flips
    return [
        product(b, g, flip_b, True) if flip_a else product(g, b, False, not flip_b),
        product(g, a, True, flip_a) if flip_b else product(a, g, not flip_a, False),
    ]


def _plain(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return raw.MatMul(a, b, transpose_a=flip_a, transpose_b=flip_b)


def _mat_mul_rule(a: Spec, b: Spec, *, transpose_a: bool, transpose_b: bool) -> Spec:
    a, b = a.like(a.dims(2, "Shape")), b.like(b.dims(2, "Shape"))
    return _product_rule(a, b, transpose_a, transpose_b, shapes.merge)


def _mat_mul_grad(node: Operation, g: Tensor) -> Any:
    a, b = map(rules.conj, node.inputs)
    return _slopes(_plain, g, a, b, node.attrs["transpose_a"], node.attrs["transpose_b"])


@op("MatMul", _mat_mul_rule, same=ALL, kinds="ifc", heavy=True, grad=_mat_mul_grad)
def _mat_mul(
    xp: Backend, a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False
) -> Array:
    return _product(xp, a, b, transpose_a, transpose_b)


def _batched(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return raw.BatchMatMulV2(a, b, adj_x=flip_a, adj_y=flip_b)


def _batch_grad(node: Operation, g: Tensor) -> Any:
    x, y = node.inputs
    adj_x, adj_y = node.attrs["adj_x"], node.attrs["adj_y"]
    if y.spec.rank == 2 and not adj_x and shapes.size_of(y.spec.shape):
        # One matrix for the whole batch: its gradient is one product, not a sum of many.
        _, inner, columns = matrices(y.spec, adj_y)
        rows, flat = rules.conj(raw.Reshape(x, [-1, inner])), raw.Reshape(g, [-1, columns])
        dy = (
            _plain(rules.conj(flat), rules.conj(rows), True, False)
            if adj_y
            else _plain(rows, flat, True, False)
        )
        return [_batched(g, y, False, not adj_y), dy]
    dx, dy = _slopes(_batched, g, x, y, adj_x, adj_y)
    return [rules.unbroadcast(dx, x), rules.unbroadcast(dy, y)]


def _batch_product(name: str, join: Callable[[Shape, Shape], Shape]) -> None:
    def rule(x: Spec, y: Spec, *, adj_x: bool, adj_y: bool) -> Spec:
        return _product_rule(x, y, adj_x, adj_y, join)

    @op(name, rule, same=ALL, kinds="ifc", heavy=True, grad=_batch_grad)
    def kernel(xp: Backend, x: Array, y: Array, *, adj_x: bool = False, adj_y: bool = False) -> Array:
        if x.dtype.kind == "c":
            x, y = xp.conj(x) if adj_x else x, xp.conj(y) if adj_y else y
        return _product(xp, x, y, adj_x, adj_y)


_batch_product("BatchMatMul", shapes.merge)
_batch_product("BatchMatMulV2", rules.broadcast_shapes)
