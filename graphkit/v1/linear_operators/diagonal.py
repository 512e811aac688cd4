"""Diagonal operators, identities and zeros."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from graphkit.graph import dtypes, errors, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.base import HINTS, Hint, LinearOperator
from graphkit.v1.linear_operators.dense import Triangular
from graphkit.v1.linear_operators.operands import flipped, joint_sizes, require, sizes, with_rank
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import concat
from graphkit.v1.tensors.control_flow import group, with_dependencies


def _counts(value: Any, rank: int, name: str, checked: bool) -> Tensor:
    """A size or a vector of sizes. What is not known yet is `checked` in the run, or not at all."""
    if operands.is_ref(value):
        raise TypeError(f"{name} must not change, so it cannot be a variable (at {user_line()})")
    tensor = index_tensor(value, name)
    if not tensor.dtype.is_integer:
        raise TypeError(f"{name} must be of integer type, not {tensor.dtype.name} (at {user_line()})")
    claim = f"{name} must have rank {rank}, and must not be negative"
    known = folding.constant_value(tensor)
    if known is not None and (known.ndim != rank or (known < 0).any()):
        raise ValueError(f"{claim}, but is {known} (at {user_line()})")
    if checked and known is None:
        checks = [require(raw.Equal(raw.Rank(tensor), rank), claim), require(tensor >= 0, claim)]
        tensor = with_dependencies(checks, tensor)
    return arrays.to_int32(tensor)


def _known(counts: Tensor, rank: int) -> TensorShape:
    return TensorShape(folding.needed_shape(counts if rank else raw.Reshape(counts, [1])))


class Diagonal(Triangular):
    """A subclass gives `_factors`, which broadcast to its diagonal, and can be made of other factors."""

    def _factors(self) -> Tensor:
        raise NotImplementedError

    def _like(self, factors: Tensor, **hints: Any) -> LinearOperator:
        raise NotImplementedError

    def _diag_part(self) -> Tensor:
        result = raw.BroadcastTo(self._factors(), self.shape_tensor()[:-1])
        result.set_shape(self.shape[:-1])
        return result

    def _to_dense(self) -> Tensor:
        return raw.MatrixDiag(self.diag_part())

    def _column(self, adjoint: bool) -> Tensor:
        return raw.ExpandDims(conj(self._factors()) if adjoint else self._factors(), -1)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return flipped(x, adjoint_arg) * self._column(adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return flipped(rhs, adjoint_arg) / self._column(adjoint)

    def _adjoint_operator(self) -> LinearOperator:
        return self._like(conj(self._factors()), **self._hints())

    def _inverse_operator(self) -> LinearOperator:
        return self._like(1 / self._factors(), **self._hints())

    def _factor_operator(self) -> LinearOperator:
        return self._like(raw.Sqrt(self._factors()), **self._hints())

    def _assert_positive_definite(self) -> Operation:
        return require(math.real(self._factors()) > 0, f"{self.name} is not positive definite")

    def _assert_self_adjoint(self) -> Operation:
        return operands.assert_real(self._factors(), f"{self.name} is not self-adjoint")


@export("linalg.LinearOperatorDiag")
class LinearOperatorDiag(Diagonal):
    def __init__(
        self,
        diag: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = with_rank(diag, 1, "diag")
        real = None if self.diag.dtype.is_complex else True
        self._start(locals(), self.diag.dtype, [self.diag], is_square=True, is_self_adjoint=real)

    def _shape(self) -> TensorShape:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([sizes(self.diag), sizes(self.diag)[-1:]], 0)

    def _factors(self) -> Tensor:
        return convert_to_tensor(self.diag)

    _diag_part = _factors

    def _like(self, factors: Tensor, **hints: Any) -> LinearOperator:
        return LinearOperatorDiag(factors, **hints)


class _Sized(LinearOperator):
    """An operator whose sizes are arguments."""

    _num_rows: Tensor
    _num_columns: Tensor
    _batch: Tensor

    def _set_sizes(self, given: Mapping[str, Any]) -> None:
        checked, columns, batch = (
            given["assert_proper_shapes"],
            given.get("num_columns"),
            given.get("batch_shape"),
        )
        self._num_rows = self._num_columns = _counts(given["num_rows"], 0, "num_rows", checked)
        if columns is not None:
            self._num_columns = _counts(columns, 0, "num_columns", checked)
        self._batch = _counts([] if batch is None else batch, 1, "batch_shape", checked)

    def _batch_shapes(self) -> tuple[TensorShape, Callable[[], Tensor]]:
        return _known(self._batch, 1), lambda: self._batch

    def _shape(self) -> TensorShape:
        sides = [_known(side, 0)[0] for side in (self._num_rows, self._num_columns)]
        return self._batch_shapes()[0].concatenate(sides)

    def _shape_tensor(self) -> Tensor:
        return concat([self._batch_shapes()[1](), [self._num_rows, self._num_columns]], 0)

    def add_to_tensor(self, mat: Any, name: str = "add_to_tensor") -> Tensor:  # TensorFlow renames `x` here.
        return super().add_to_tensor(mat, name)


@export("linalg.LinearOperatorIdentity")
class LinearOperatorIdentity(_Sized, Diagonal):
    def __init__(
        self,
        num_rows: Any,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: Hint = True,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = True,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        given = locals()
        if not all(given[key] for key in HINTS):
            raise ValueError(f"An identity always has {', '.join(HINTS)} (at {user_line()})")
        self._start(given, dtype or dtypes.float32, [])
        self._set_sizes(given)

    def _factors(self) -> Tensor:
        return arrays.ones(concat([self._batch, [1]], 0), self.dtype)

    def _inverse_operator(self) -> LinearOperator:
        return self

    _factor_operator = _inverse_operator


@export("linalg.LinearOperatorScaledIdentity")
class LinearOperatorScaledIdentity(_Sized, Diagonal):
    def __init__(
        self,
        num_rows: Any,
        multiplier: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self.multiplier = operands.kept(multiplier, name="multiplier")
        real = None if self.multiplier.dtype.is_complex else True
        self._start(locals(), self.multiplier.dtype, [], is_square=True, is_self_adjoint=real)
        self._set_sizes(locals())

    def _batch_shapes(self) -> tuple[TensorShape, Callable[[], Tensor]]:
        return self.multiplier.shape, lambda: sizes(self.multiplier)

    def _factors(self) -> Tensor:
        return raw.ExpandDims(convert_to_tensor(self.multiplier), -1)

    def _like(self, factors: Tensor, **hints: Any) -> LinearOperator:
        return LinearOperatorScaledIdentity(self._num_rows, factors[..., 0], **hints)


@export("linalg.LinearOperatorZeros")
class LinearOperatorZeros(_Sized):
    def __init__(
        self,
        num_rows: Any,
        num_columns: Any = None,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: Hint = False,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = False,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        if is_non_singular or is_positive_definite or (is_square and not is_self_adjoint):
            raise ValueError(
                f"Zeros are singular, not positive definite, and self-adjoint if square (at {user_line()})"
            )
        self._start(locals(), dtype or dtypes.float32, [])
        self._set_sizes(locals())
        if is_square and not self.range_dimension.is_compatible_with(self.domain_dimension):
            raise ValueError(f"is_square is set, but the shape is {self.shape} (at {user_line()})")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        given = raw.Shape(x)
        sides = [self._num_columns if adjoint else self._num_rows, given[-2 if adjoint_arg else -1]]
        return arrays.zeros(concat([joint_sizes([self._batch, given[:-2]]), sides], 0), self.dtype)

    def _determinant(self) -> Tensor:
        return arrays.zeros(self._batch, self.dtype)

    def _assert_non_singular(self) -> NoReturn:
        raise errors.InvalidArgumentError(None, None, "Zeros are singular, and not positive definite")

    _assert_positive_definite = _assert_non_singular

    def _assert_self_adjoint(self) -> Operation:
        return group()
