"""Operators that hold a whole matrix, and reflections."""

from __future__ import annotations

from typing import Any, NoReturn

from graphkit.graph import errors
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.base import Hint, LinearOperator, forms
from graphkit.v1.linear_operators.operands import flipped, sizes, with_rank
from graphkit.v1.tensors import arrays, linalg, linalg_solvers, math
from graphkit.v1.tensors.arrays import cast, concat
from graphkit.v1.tensors.control_flow import group


def _matrix(value: Any, name: str) -> Any:
    value = with_rank(value, 2, name)
    if not (value.dtype.is_floating or value.dtype.is_complex):
        raise TypeError(f"{name} must be floating or complex, not {value.dtype.name} (at {user_line()})")
    return value


class _Dense(LinearOperator):
    _matrix: Any

    def _shape(self) -> TensorShape:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return sizes(self._matrix)

    def _to_dense(self) -> Tensor:
        return convert_to_tensor(self._matrix)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return linalg.matmul(self._to_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)


@export("linalg.LinearOperatorFullMatrix")
class LinearOperatorFullMatrix(_Dense):
    def __init__(
        self,
        matrix: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = _matrix(matrix, "matrix")
        self._start(locals(), self._matrix.dtype, [self._matrix])


class Triangular(LinearOperator):
    """An operator whose eigenvalues are on its diagonal."""

    def _determinant(self) -> Tensor:
        return raw.Prod(self.diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return cast(raw.Sum(raw.Log(math.abs(self.diag_part())), -1), self.dtype)

    def _assert_non_singular(self) -> Operation:
        return operands.assert_nonzero(self.diag_part(), f"{self.name} is singular")


@export("linalg.LinearOperatorLowerTriangular")
class LinearOperatorLowerTriangular(Triangular, _Dense):
    def __init__(
        self,
        tril: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        self._matrix = _matrix(tril, "tril")
        self._start(locals(), self._matrix.dtype, [self._matrix], is_square=True)

    def _to_dense(self) -> Tensor:
        return raw.MatrixBandPart(super()._to_dense(), -1, 0)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return operands.triangular_solve(self._to_dense(), flipped(rhs, adjoint_arg), adjoint=adjoint)


forms["factor"] = LinearOperatorLowerTriangular


@export("linalg.LinearOperatorHouseholder")
class LinearOperatorHouseholder(LinearOperator):
    """The reflection in the plane that is normal to an axis."""

    def __init__(
        self,
        reflection_axis: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        self.reflection_axis = with_rank(reflection_axis, 1, "reflection_axis")
        parents = [self.reflection_axis]
        self._start(locals(), parents[0].dtype, parents, is_self_adjoint=True, is_positive_definite=False)

    def _shape(self) -> TensorShape:
        return self.reflection_axis.shape.concatenate(self.reflection_axis.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([sizes(self.reflection_axis), sizes(self.reflection_axis)[-1:]], 0)

    def _unit(self) -> Tensor:
        return linalg_solvers.normalize(self.reflection_axis, axis=-1)[0]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x, column = flipped(x, adjoint_arg), self._unit()[..., None]
        return x - 2 * column * linalg.matmul(column, x, adjoint_a=True)

    _solve: Any = _matmul

    def _diag_part(self) -> Tensor:
        unit = self._unit()
        return 1 - 2 * unit * conj(unit)

    def _determinant(self) -> Tensor:
        return -arrays.ones(self.batch_shape_tensor(), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return arrays.zeros(self.batch_shape_tensor(), self.dtype)

    def _inverse_operator(self) -> LinearOperator:
        return self

    def _assert_non_singular(self) -> Operation:
        return group()

    _assert_self_adjoint = _assert_non_singular

    def _assert_positive_definite(self) -> NoReturn:
        raise errors.InvalidArgumentError(None, None, "A reflection is never positive definite")
