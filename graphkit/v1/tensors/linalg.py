"""Products of matrices and vectors."""

from __future__ import annotations

from typing import Any

from graphkit.ir.build import raw
from graphkit.ir.convert import convert_to_tensor
from graphkit.ir.graph import name_scope
from graphkit.ir.tensor import Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.tensors.arithmetic import install_operator


@export("linalg.matmul")
def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """`a_is_sparse` and `b_is_sparse` are hints, and change nothing."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("Only one of transpose and adjoint can be True for each operand.")
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    with name_scope(name, "MatMul", [a, b]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        if all(x.spec.shape is not None and x.spec.rank <= 2 for x in (a, b)):
            a, b = conj(a) if adjoint_a else a, conj(b) if adjoint_b else b
            return raw.MatMul(a, b, transpose_a=flip_a, transpose_b=flip_b, name=scope)
        a, b = conj(a) if transpose_a else a, conj(b) if transpose_b else b
        return raw.BatchMatMulV2(a, b, adj_x=flip_a, adj_y=flip_b, name=scope)


install_operator("matmul", matmul)


@export("sparse_matmul")
def sparse_matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    return matmul(a, b, transpose_a, transpose_b, name=name or "SparseMatMul")


@export("linalg.matvec")
def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "MatVec", [a, b]):
        column = matmul(a, raw.ExpandDims(b, -1), transpose_a=transpose_a, adjoint_a=adjoint_a)
        return raw.Squeeze(column, squeeze_dims=(-1,))
