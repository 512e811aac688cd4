"""Operators that are made from one other."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.base import Hint, LinearOperator, forms
from graphkit.v1.linear_operators.diagonal import LinearOperatorDiag, LinearOperatorIdentity
from graphkit.v1.linear_operators.operands import flipped, joint_shape, joint_sizes, sizes, with_rank
from graphkit.v1.tensors import linalg, linalg_solvers
from graphkit.v1.tensors.arrays import concat


class _Wrapper(LinearOperator):
    """Has the properties of the operator that it wraps."""

    _suffix: str

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator, name = operator, name or operator.name + self._suffix
        self._start(locals(), operator.dtype, operator.graph_parents, **operator._hints())

    def _assert_non_singular(self) -> Operation:
        return self.operator.assert_non_singular()

    def _assert_positive_definite(self) -> Operation:
        return self.operator.assert_positive_definite()

    def _assert_self_adjoint(self) -> Operation:
        return self.operator.assert_self_adjoint()

    def _shape(self) -> TensorShape:
        return self.operator.batch_shape.concatenate(
            [self.operator.domain_dimension, self.operator.range_dimension]
        )

    def _shape_tensor(self) -> Tensor:
        whole = self.operator.shape_tensor()
        return concat([whole[:-2], [whole[-1], whole[-2]]], 0)


@export("linalg.LinearOperatorAdjoint")
class LinearOperatorAdjoint(_Wrapper):
    _suffix = "_adjoint"

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(x, not adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(rhs, not adjoint, adjoint_arg)

    def _to_dense(self) -> Tensor:
        return linalg.adjoint(self.operator.to_dense())

    def _diag_part(self) -> Tensor:
        return conj(self.operator.diag_part())

    def _determinant(self) -> Tensor:
        return conj(self.operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()

    def _adjoint_operator(self) -> LinearOperator:
        return self.operator


@export("linalg.LinearOperatorInversion")
class LinearOperatorInversion(_Wrapper):
    _suffix = "_inv"

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        if False in (operator.is_non_singular, operator.is_square, is_non_singular, is_square):
            raise ValueError(f"Only a square, non-singular operator has an inverse (at {user_line()})")
        super().__init__(operator, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1 / self.operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()

    def _inverse_operator(self) -> LinearOperator:
        return self.operator


forms.update(adjoint=LinearOperatorAdjoint, inverse=LinearOperatorInversion)


@export("linalg.LinearOperatorLowRankUpdate")
class LinearOperatorLowRankUpdate(LinearOperator):
    """`L + U D V*`, solved by Woodbury's identity."""

    def __init__(
        self,
        base_operator: LinearOperator,
        u: Any,
        diag_update: Any = None,
        v: Any = None,
        is_diag_update_positive: Hint = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        if diag_update is None and is_diag_update_positive is False:
            raise ValueError(
                f"Without diag_update the diagonal is ones, which are positive (at {user_line()})"
            )
        self.base_operator, dtype = base_operator, base_operator.dtype
        self.is_diag_update_positive = diag_update is None or is_diag_update_positive
        self.u = with_rank(operands.kept(u, dtype, name="u"), 2, "u")
        self.v = self.u if v is None else with_rank(operands.kept(v, dtype, name="v"), 2, "v")
        self.diag_update = operands.kept(diag_update, dtype, name="diag_update")
        definite = bool(v is None and self.is_diag_update_positive and base_operator._can_use_cholesky())
        symmetric = definite or (v is None and base_operator.is_self_adjoint and not dtype.is_complex)
        parents = [*base_operator.graph_parents, self.u, self.diag_update, self.v]
        self._start(
            locals(), dtype, parents, is_self_adjoint=symmetric or None, is_positive_definite=definite or None
        )
        self.diag_operator: LinearOperator
        if diag_update is None:
            self.diag_operator = LinearOperatorIdentity(
                self.u.shape[-1].value or sizes(self.u)[-1], dtype=dtype
            )
        else:
            self.diag_operator = LinearOperatorDiag(
                self.diag_update, is_positive_definite=is_diag_update_positive
            )
        for inner, outer in (
            (self.u, base_operator.range_dimension),
            (self.v, base_operator.domain_dimension),
        ):
            inner.shape[-2:].assert_is_compatible_with([outer, self.diag_operator.domain_dimension])
        self.u.shape[-1].assert_is_compatible_with(self.v.shape[-1])
        self._shape()  # The batches must broadcast.

    def _shape(self) -> TensorShape:
        batches = [x.shape[:-2] for x in (self.base_operator, self.u, self.v, self.diag_operator)]
        return joint_shape(batches).concatenate(self.base_operator.shape[-2:])

    def _shape_tensor(self) -> Tensor:
        whole = self.base_operator.shape_tensor()
        batches = [x[:-2] for x in (whole, sizes(self.u), sizes(self.v), self.diag_operator.shape_tensor())]
        return concat([joint_sizes(batches), whole[-2:]], 0)

    def _inward(self, x: Tensor, adjoint: bool) -> Tensor:
        """`D V* x`."""
        return self.diag_operator.matmul(
            linalg.matmul(self.u if adjoint else self.v, x, adjoint_a=True), adjoint
        )

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = flipped(x, adjoint_arg)
        update = linalg.matmul(self.v if adjoint else self.u, self._inward(x, adjoint))
        return self.base_operator.matmul(x, adjoint) + update

    def _capacitance(self, adjoint: bool = False) -> tuple[Tensor, Tensor]:
        """`I + D V* L^-1 U`, and `L^-1 U`."""
        solved = self.base_operator.solve(self.v if adjoint else self.u, adjoint)
        small = self._inward(solved, adjoint)
        return raw.MatrixSetDiag(small, raw.MatrixDiagPart(small) + 1), solved

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if self.base_operator.is_non_singular is False:
            raise ValueError(f"{self.name} cannot solve, as its base operator is singular (at {user_line()})")
        capacitance, solved = self._capacitance(adjoint)
        plain = self.base_operator.solve(rhs, adjoint, adjoint_arg)
        return plain - linalg.matmul(solved, operands.solve(capacitance, self._inward(plain, adjoint)))

    def _determinant(self) -> Tensor:
        return self.base_operator.determinant() * linalg_solvers.det(self._capacitance()[0])

    def _log_abs_determinant(self) -> Tensor:
        return self.base_operator.log_abs_determinant() + linalg_solvers.slogdet(self._capacitance()[0])[1]
