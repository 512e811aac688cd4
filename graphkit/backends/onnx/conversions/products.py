"""Matrix products."""

from __future__ import annotations

from graphkit.backends.onnx.builder import Builder, Operand, Term
from graphkit.backends.onnx.registry import converts


def _flipped(g: Builder, x: Term, flips: bool) -> Operand:
    return g.Transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]) if flips else x


@converts("MatMul")
def _product(g: Builder, a: Term, b: Term, *, transpose_a: bool, transpose_b: bool) -> Operand:
    return g.MatMul(_flipped(g, a, transpose_a), _flipped(g, b, transpose_b))
