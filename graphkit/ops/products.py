"""Products of matrices, vectors and general tensors."""

from __future__ import annotations

import math
import re
import string
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import ALL, Array, Bilinear, Sizes, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Operation, Tensor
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


def _product_cost(inputs: Sequence[Sizes], outputs: Sequence[Sizes]) -> int:
    """Each size of a matrix product is in two of its three shapes."""
    return math.isqrt(math.prod(map(math.prod, [*inputs, *outputs])))


_PRODUCT = {"bilinear": Bilinear.PRODUCT, "cost": _product_cost}


def _product_rule(
    a: Spec, b: Spec, flip_a: bool, flip_b: bool, join: Callable[[Shape, Shape], Shape]
) -> Spec:
    batch_a, rows, inner_a = matrices(a, flip_a)
    batch_b, inner_b, columns = matrices(b, flip_b)
    rules.equal_size(inner_a, inner_b)
    return stacked(a, join(batch_a, batch_b), rows, columns)


def _product(xp: Backend, a: Array, b: Array, flip_a: bool, flip_b: bool) -> Array:
    return xp.matmul(a.swapaxes(-1, -2) if flip_a else a, b.swapaxes(-1, -2) if flip_b else b)


def conjugated(xp: Backend, x: Array, adjoint: bool) -> Array:
    """What is left to transpose of a factor that may be taken as its adjoint."""
    return xp.conj(x) if adjoint and x.dtype.kind == "c" else x


def _factor_grads(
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
    return _factor_grads(_plain, g, a, b, node.attrs["transpose_a"], node.attrs["transpose_b"])


@op("MatMul", _mat_mul_rule, same=ALL, kinds="ifc", grad=_mat_mul_grad, **_PRODUCT)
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
    dx, dy = _factor_grads(_batched, g, x, y, adj_x, adj_y)
    return [rules.unbroadcast(dx, x), rules.unbroadcast(dy, y)]


def _batch_product(name: str, join: Callable[[Shape, Shape], Shape]) -> None:
    def rule(x: Spec, y: Spec, *, adj_x: bool, adj_y: bool) -> Spec:
        return _product_rule(x, y, adj_x, adj_y, join)

    @op(name, rule, same=ALL, kinds="ifc", grad=_batch_grad, **_PRODUCT)
    def kernel(xp: Backend, x: Array, y: Array, *, adj_x: bool = False, adj_y: bool = False) -> Array:
        return _product(xp, conjugated(xp, x, adj_x), conjugated(xp, y, adj_y), adj_x, adj_y)


_batch_product("BatchMatMul", shapes.merge)
_batch_product("BatchMatMulV2", rules.broadcast_shapes)


def _cross_rule(a: Spec, b: Spec) -> Spec:
    shape = shapes.merge(a.shape, b.shape)
    if shape is not None and shape[-1:] not in ((3,), (None,)):
        raise ValueError("The last dimension must be 3")
    return a.like(shape)


def _cross_grad(node: Operation, g: Tensor) -> Any:
    return [raw.Cross(node.inputs[1], g), raw.Cross(g, node.inputs[0])]


op("Cross", _cross_rule, same=ALL, kinds="iuf", grad=_cross_grad)(lambda xp, a, b: xp.cross(a, b))


def subscripts(equation: str, ranks: Sequence[int | None]) -> tuple[list[str], str]:
    """The letters of each operand of an einsum and of its result, with any ellipsis spelled out."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in [*terms, result]):
        raise ValueError(f"Indices have incorrect format: {equation}")
    if len(terms) != len(ranks):
        raise ValueError(f"Got {len(ranks)} arguments for equation '{equation}', expecting {len(terms)}")
    spare, widest = "".join(c for c in string.ascii_letters if c not in equation), ""
    for i, rank in enumerate(ranks):
        if "..." in terms[i]:
            if rank is None:
                raise ValueError(f"The ellipsis in '{equation}' needs an operand of known rank")
            filler = spare[: max(rank - len(terms[i]) + 3, 0)][::-1]
            terms[i], widest = terms[i].replace("...", filler), max(widest, filler, key=len)
        if rank not in (None, len(terms[i])):
            raise ValueError(f"Operand {i} of '{equation}' has rank {rank}, not {len(terms[i])}")
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    result = result.replace("...", widest)
    if len(set(result)) < len(result) or not set(result) <= set("".join(terms)):
        raise ValueError(f"Each output axis of '{equation}' must appear once, and in an input")
    return terms, result


def _einsum_rule(*inputs: Spec, equation: str) -> Spec:
    terms, result = subscripts(equation, [x.rank for x in inputs])
    sizes: dict[str, int | None] = {}
    for term, x in zip(terms, inputs):
        if len(set(term)) < len(term):
            raise ValueError(f"An axis appears more than once in '{term}'")
        for letter, size in zip(term, x.dims(len(term))):
            sizes[letter] = rules.equal_size(sizes.get(letter), size)
    return inputs[0].like([sizes[letter] for letter in result])


def _einsum_grad(node: Operation, g: Tensor) -> Any:
    terms, result = subscripts(node.attrs["equation"], [x.spec.rank for x in node.inputs])
    grads = []
    for i, (term, x) in enumerate(zip(terms, node.inputs)):
        given = ",".join([result, *terms[:i], *terms[i + 1 :]])
        others = map(rules.conj, node.inputs[:i] + node.inputs[i + 1 :])
        grad = raw.Einsum(g, *others, equation=f"{given}->{''.join(c for c in term if c in given)}")
        if summed := [axis for axis, letter in enumerate(term) if letter not in given]:
            grad = raw.Unreduce(grad, shape_of(x), summed)
        grads.append(grad)
    return grads


@op("Einsum", _einsum_rule, same=ALL, kinds="ifc", grad=_einsum_grad, **_PRODUCT)
def _einsum(xp: Backend, *inputs: Array, equation: str) -> Array:
    return xp.einsum(equation, *inputs, optimize=True)
