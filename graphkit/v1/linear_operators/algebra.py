"""Products and sums of operators that keep their structure, and `tf.linalg`'s functions of operators."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.linear_operators.base import Hint, LinearOperator, forms
from graphkit.v1.linear_operators.circulant import Circulant
from graphkit.v1.linear_operators.combined import LinearOperatorComposition
from graphkit.v1.linear_operators.dense import LinearOperatorFullMatrix, LinearOperatorLowerTriangular
from graphkit.v1.linear_operators.diagonal import (
    Diagonal,
    LinearOperatorDiag,
    LinearOperatorIdentity,
    LinearOperatorScaledIdentity,
    LinearOperatorZeros,
)
from graphkit.v1.linear_operators.operands import joint_shape
from graphkit.v1.tensors import linalg
from graphkit.v1.tensors.arrays import cast


def _both(a: LinearOperator, b: LinearOperator, key: str) -> Hint:
    """True if a hint holds for both, and False if it is known to hold for one alone."""
    found = {getattr(a, key), getattr(b, key)}
    return True if found == {True} else False if found == {True, False} else None


def _non_singular(a: LinearOperator, b: LinearOperator) -> Hint:
    return False if False in (a.is_non_singular, b.is_non_singular) else _both(a, b, "is_non_singular")


def _commuting_hints(a: LinearOperator, b: LinearOperator) -> dict[str, Any]:
    return {
        "is_non_singular": _non_singular(a, b),
        "is_self_adjoint": _both(a, b, "is_self_adjoint"),
        "is_positive_definite": (a._can_use_cholesky() and b._can_use_cholesky()) or None,
    }


def _adds_no_batch(identity: LinearOperator, other: LinearOperator) -> bool:
    batch = other.batch_shape
    return identity.batch_shape.ndims == 0 or (
        batch.is_fully_defined() and joint_shape([identity.batch_shape, batch]) == batch
    )


def product(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    if not a.domain_dimension.is_compatible_with(b.range_dimension):
        raise ValueError(f"Operators of shapes {a.shape} and {b.shape} have no product (at {user_line()})")
    for one, other in ((a, b), (b, a)):
        if isinstance(one, LinearOperatorIdentity) and _adds_no_batch(one, other):
            return other
        if (
            isinstance(one, LinearOperatorZeros)
            and one.is_square
            and other.is_square
            and _adds_no_batch(other, one)
        ):
            return one
    if isinstance(a, Diagonal) and isinstance(b, Diagonal):
        factors = a._factors() * b._factors()
        if isinstance(a, LinearOperatorDiag) or isinstance(b, LinearOperatorDiag):
            return LinearOperatorDiag(factors, **_commuting_hints(a, b))
        return LinearOperatorScaledIdentity(
            a.range_dimension_tensor(), factors[..., 0], **_commuting_hints(a, b)
        )
    if isinstance(a, Circulant) and isinstance(b, Circulant) and a.block_depth == b.block_depth == 1:
        left, right = a.spectrum, b.spectrum
        dtype = left.dtype if left.dtype.is_complex else right.dtype
        return a._like(cast(left, dtype) * cast(right, dtype), **_commuting_hints(a, b))
    if {type(a), type(b)} == {LinearOperatorDiag, LinearOperatorLowerTriangular}:
        return LinearOperatorLowerTriangular(a.matmul(b.to_dense()), _non_singular(a, b))
    square = _both(a, b, "is_square")
    if square is None and None not in (a.range_dimension.value, b.domain_dimension.value):
        square = a.range_dimension == b.domain_dimension
    non_singular = False if square is False else _non_singular(a, b) if a.is_square and b.is_square else None
    return LinearOperatorComposition([a, b], non_singular, is_square=square)


forms["product"] = product


def _sum(a: LinearOperator, b: LinearOperator, name: str | None) -> LinearOperator:
    hints: Any = {key: _both(a, b, key) or None for key in ("is_self_adjoint", "is_positive_definite")}
    hints["name"] = name or f"Add/{a.name}__{b.name}"
    if isinstance(a, Diagonal) and isinstance(b, Diagonal):
        factors = a._factors() + b._factors()
        if isinstance(a, LinearOperatorDiag) or isinstance(b, LinearOperatorDiag):
            return LinearOperatorDiag(factors, **hints)
        return LinearOperatorScaledIdentity(a.range_dimension_tensor(), factors[..., 0], **hints)
    lower = all(isinstance(x, (Diagonal, LinearOperatorLowerTriangular)) for x in (a, b))
    return (LinearOperatorLowerTriangular if lower else LinearOperatorFullMatrix)(
        a.add_to_tensor(b.to_dense()), **hints
    )


@export("python.ops.linalg.linear_operator_addition.add_operators")
def add_operators(
    operators: Any, operator_name: str | None = None, addition_tiers: Any = None, name: str | None = None
) -> list[LinearOperator]:
    """The sum, as a list of one operator with as much structure as it can have."""
    if addition_tiers is not None:
        raise UnsupportedError("graphkit's add_operators takes no addition_tiers")
    parts = list(operators)
    if not parts:
        raise ValueError(f"Expected at least one operator (at {user_line()})")
    if not all(isinstance(part, LinearOperator) for part in parts):
        raise TypeError(f"Expected only linear operators, but got {parts} (at {user_line()})")
    for part in parts:
        part.shape[-2:].assert_is_compatible_with(parts[0].shape[-2:])
    joint_shape([part.batch_shape for part in parts])
    with name_scope(name, "add_operators"):
        return [functools.reduce(lambda a, b: _sum(a, b, operator_name), parts)]


def _matmul(a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, **others: Any) -> Any:
    if any(value for key, value in others.items() if key != "name"):
        raise ValueError(f"A product with an operator takes adjoint_a and adjoint_b, not {sorted(others)}")
    if isinstance(a, LinearOperator):
        return a.matmul(b, adjoint_a, adjoint_b)
    return linalg.adjoint(b.matmul(a, not adjoint_b, not adjoint_a))


def _logdet(matrix: LinearOperator, name: Any = None) -> Tensor:
    if not matrix._can_use_cholesky():
        raise ValueError(f"logdet needs a self-adjoint, positive definite operator (at {user_line()})")
    return matrix.log_abs_determinant()


def _solve(matrix: Any, rhs: Any, adjoint: bool = False, name: Any = None) -> Any:
    if not isinstance(matrix, LinearOperator):
        raise ValueError(f"With an operator on the right, the matrix must be one too (at {user_line()})")
    return matrix.solve(rhs, adjoint)


linalg.Structured.functions.update(
    matmul=_matmul,
    logdet=_logdet,
    solve=_solve,
    adjoint=lambda matrix, name=None: matrix.adjoint(),
    cholesky=lambda input, name=None: input.cholesky(),
    det=lambda input, name=None: input.determinant(),
    inv=lambda input, adjoint=False, name=None: input.inverse().H if adjoint else input.inverse(),
    trace=lambda x, name=None: x.trace(),
    matrix_diag_part=lambda input, name=None: input.diag_part(),
)
