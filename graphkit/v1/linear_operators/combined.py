"""Operators that are made from several others."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from graphkit.graph import errors
from graphkit.graph.build import raw
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import Dimension, TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.base import HINTS, Hint, LinearOperator
from graphkit.v1.linear_operators.operands import flipped, joint_shape, joint_sizes
from graphkit.v1.tensors import arrays, linalg
from graphkit.v1.tensors.arrays import cast, concat
from graphkit.v1.tensors.control_flow import group


class _Combination(LinearOperator):
    _joint: str  # Stands between the names of the parts.
    _shared: Sequence[str] = HINTS[:3]  # The hints that hold for the whole if they hold for each part.

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        if isinstance(operators, (Tensor, LinearOperator)):
            raise TypeError(f"operators must be a list, not {operators!r} (at {user_line()})")
        self.operators = parts = list(operators)
        if not parts:
            raise ValueError(f"Expected at least one operator (at {user_line()})")
        if len(found := {part.dtype.name for part in parts}) > 1:
            raise TypeError(
                f"The operators must have the same dtype, but have {sorted(found)} (at {user_line()})"
            )
        name = name or self._joint.join(part.name for part in parts)
        implied = {key: all(getattr(part, key) for part in parts) or None for key in self._shared}
        self._start(locals(), parts[0].dtype, [x for part in parts for x in part.graph_parents], **implied)

    def _sides(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        """The numbers of rows and columns, from those of the parts: dimensions, or tensors."""
        raise NotImplementedError

    def _shape(self) -> TensorShape:
        parts = self.operators
        sides = self._sides([x.range_dimension for x in parts], [x.domain_dimension for x in parts])
        return joint_shape([x.batch_shape for x in parts]).concatenate(sides)

    def _shape_tensor(self) -> Tensor:
        parts = self.operators
        sides = self._sides(
            [x.range_dimension_tensor() for x in parts], [x.domain_dimension_tensor() for x in parts]
        )
        return concat([joint_sizes([x.batch_shape_tensor() for x in parts]), sides], 0)

    def _through_parts(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        raise NotImplementedError

    def _has_square_parts(self) -> bool:
        return all(part.is_square is not False for part in self.operators)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._through_parts("matmul", flipped(x, adjoint_arg), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if not self._has_square_parts():
            return super()._solve(rhs, adjoint, adjoint_arg)
        return self._through_parts("solve", flipped(rhs, adjoint_arg), adjoint)

    def _repeats(self, part: LinearOperator) -> Any:
        """How often a part's determinant is a factor of the whole one."""
        return 1

    def _determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._determinant()
        return functools.reduce(raw.Mul, [x.determinant() ** self._repeats(x) for x in self.operators])

    def _log_abs_determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._log_abs_determinant()
        return functools.reduce(
            raw.AddV2, [x.log_abs_determinant() * self._repeats(x) for x in self.operators]
        )


@export("linalg.LinearOperatorComposition")
class LinearOperatorComposition(_Combination):
    _joint, _shared = "_o_", HINTS[:1]

    def _sides(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        for left, right in zip(columns, rows[1:]):
            if isinstance(left, Dimension):
                left.assert_is_compatible_with(right)
        return [rows[0], columns[-1]]

    def _through_parts(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        for part in self.operators if (method == "solve") != bool(adjoint) else reversed(self.operators):
            x = getattr(part, method)(x, adjoint)
        return x


class _PartByPart(_Combination):
    """The adjoint, the inverse and the Cholesky factor are made of those of the parts."""

    def _adjoint_operator(self) -> LinearOperator:
        return type(self)([part.adjoint() for part in self.operators], **self._hints())

    def _inverse_operator(self) -> LinearOperator:
        return type(self)([part.inverse() for part in self.operators], **self._hints())

    def _factor_operator(self) -> LinearOperator:
        if not all(part._can_use_cholesky() for part in self.operators):
            return super()._factor_operator()
        return type(self)([part.cholesky() for part in self.operators], is_non_singular=True, is_square=True)

    def _assert_non_singular(self) -> Operation:
        if not self._has_square_parts():
            raise errors.InvalidArgumentError(None, None, f"{self.name} is singular, as a part is not square")
        return group([part.assert_non_singular() for part in self.operators])


@export("linalg.LinearOperatorKronecker")
class LinearOperatorKronecker(_PartByPart):
    _joint = "_x_"

    def _sides(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [functools.reduce(lambda a, b: a * b, side) for side in (rows, columns)]

    def _through_parts(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        """Each factor works on the leading axis of the operand, which then becomes its last."""
        count = raw.Shape(x)[-1]
        shaped = lambda x, rows: raw.Reshape(x, concat([raw.Shape(x)[:-2], [rows, -1]], 0))
        for part in self.operators:
            rows = part.range_dimension_tensor() if adjoint else part.domain_dimension_tensor()
            x = linalg.matrix_transpose(getattr(part, method)(shaped(x, rows), adjoint))
        return linalg.matrix_transpose(shaped(x, count))

    def _repeats(self, part: LinearOperator) -> Any:
        return cast(self.domain_dimension_tensor() // part.domain_dimension_tensor(), self.dtype)

    def _trace(self) -> Tensor:
        if not all(part.is_square for part in self.operators):
            return super()._trace()
        return functools.reduce(raw.Mul, [part.trace() for part in self.operators])


@export("linalg.LinearOperatorBlockDiag")
class LinearOperatorBlockDiag(_PartByPart):
    _joint = "_ds_"

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        super().__init__(operators, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)
        if not (is_square and all(part.is_square for part in self.operators)):
            raise ValueError(f"Each block must be known to be square (at {user_line()})")

    def _sides(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [sum(rows[1:], rows[0])] * 2

    def _through_parts(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        pieces = arrays.split(x, [part.domain_dimension_tensor() for part in self.operators], -2)
        results = [getattr(part, method)(piece, adjoint) for part, piece in zip(self.operators, pieces)]
        return concat(operands.broadcast_batches(results), -2)

    def _diag_part(self) -> Tensor:
        columns = [raw.ExpandDims(part.diag_part(), -1) for part in self.operators]
        return concat(operands.broadcast_batches(columns), -2)[..., 0]

    def _assert_self_adjoint(self) -> Operation:
        return group([part.assert_self_adjoint() for part in self.operators])

    def _assert_positive_definite(self) -> Operation:
        return group([part.assert_positive_definite() for part in self.operators])
