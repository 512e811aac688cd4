"""Linear operators that are made from others. Each holds its dense matrix."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, linalg
from graphkit.v1.tensors.arrays import concat
from graphkit.v1.tensors.linalg_operators import (
    Hint,
    LinearOperator,
    LinearOperatorFullMatrix,
    batched_sizes,
    joint_batch,
)


class _Combination(LinearOperatorFullMatrix):
    """Several operators, joined two at a time by `_join`."""

    _join: Any

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        if not self.operators:
            raise ValueError("Expected at least one operator.")
        matrix = functools.reduce(type(self)._join, [operator.to_dense() for operator in self.operators])
        super().__init__(
            matrix,
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name or type(self).__name__,
        )


@export("linalg.LinearOperatorComposition")
class LinearOperatorComposition(_Combination):
    _join = linalg.matmul


def _kronecker(a: Tensor, b: Tensor) -> Tensor:
    sizes = concat([joint_batch(a, b), raw.Shape(a)[-2:] * raw.Shape(b)[-2:]], 0)
    return raw.Reshape(a[..., :, None, :, None] * b[..., None, :, None, :], sizes)


@export("linalg.LinearOperatorKronecker")
class LinearOperatorKronecker(_Combination):
    _join = _kronecker


def _block_diagonal(a: Tensor, b: Tensor) -> Tensor:
    corner = arrays.zeros(batched_sizes(joint_batch(a, b), raw.Shape(a)[-2], raw.Shape(b)[-1]), a.dtype)
    top = concat([a + corner[..., :1], corner], -1)
    return concat([top, concat([linalg.matrix_transpose(corner), b + corner[..., :1, :]], -1)], -2)


@export("linalg.LinearOperatorBlockDiag")
class LinearOperatorBlockDiag(_Combination):
    _join = _block_diagonal

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        if any(operator.is_square is False for operator in operators):
            raise ValueError("The blocks must be square.")
        super().__init__(operators, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)


@export("linalg.LinearOperatorLowRankUpdate")
class LinearOperatorLowRankUpdate(LinearOperatorFullMatrix):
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
        self.base_operator, self.is_diag_update_positive = base_operator, is_diag_update_positive
        self.u = convert_to_tensor(u, base_operator.dtype)
        self.v = self.u if v is None else convert_to_tensor(v, self.u.dtype)
        self.diag_update = None if diag_update is None else convert_to_tensor(diag_update, self.u.dtype)
        scaled = self.u if self.diag_update is None else self.u * self.diag_update[..., None, :]
        super().__init__(
            base_operator.add_to_tensor(linalg.matmul(scaled, self.v, adjoint_b=True)),
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )
