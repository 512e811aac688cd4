"""Products of matrices, vectors and general tensors."""

from __future__ import annotations

import string

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import convert_all, converts, same_as
from graphkit.backends.onnx.terms import Inexpressible, Term
from graphkit.ops.products import subscripts


def _product(g: Builder, a: Term, b: Term, *flips: bool) -> Term:
    return g.MatMul(*(g.moveaxis(x, -1, -2) if flip else x for x, flip in zip((a, b), flips)))


@converts("MatMul")
def _matrix_product(g: Builder, a: Term, b: Term, *, transpose_a: bool, transpose_b: bool) -> Term:
    return _product(g, a.shaped((None, None)), b.shaped((None, None)), transpose_a, transpose_b)


convert_all(
    {
        "BatchMatMul BatchMatMulV2": lambda g, x, y, adj_x, adj_y: _product(g, x, y, adj_x, adj_y),
        "MatrixDeterminant": same_as("Det"),
    }
)


@converts("Cross")
def _cross(g: Builder, a: Term, b: Term) -> Term:
    turned = lambda x: g.Gather(x, [1, 2, 0], axis=-1)
    return turned(a * turned(b) - turned(a) * b)


@converts("Einsum")
def _einsum(g: Builder, *inputs: Term, equation: str) -> Term:
    """Not every consumer takes capitals or an ellipsis."""
    terms, result = subscripts(equation, [x.rank for x in inputs])
    letters = list(dict.fromkeys("".join(terms)))
    if len(letters) > len(string.ascii_lowercase):
        raise Inexpressible("it has too many axes")
    plain = str.maketrans(dict(zip(letters, string.ascii_lowercase)))
    return g.Einsum(*inputs, equation=f"{','.join(terms)}->{result}".translate(plain))
