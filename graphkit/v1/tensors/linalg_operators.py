"""Linear operators: matrices with a known structure.

The base class works on the dense matrix. A subclass replaces what its structure makes cheaper.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import Dimension, TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, linalg, linalg_solvers, math
from graphkit.v1.tensors.arrays import cast, concat
from graphkit.v1.tensors.reductions import reduce_all

Hint = bool | None


@export("linalg.LinearOperator")
class LinearOperator:
    """A batch of matrices. A subclass defines `_shape` and `_matmul`."""

    def __init__(
        self,
        dtype: Any,
        graph_parents: Any = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        if is_positive_definite and is_non_singular is False:
            raise ValueError("A positive definite matrix is always non-singular.")
        must_be_square = is_positive_definite or is_non_singular or is_self_adjoint
        if must_be_square and is_square is False:
            raise ValueError("A non-singular or self-adjoint matrix is always square.")
        self.dtype = as_dtype(dtype).base_dtype
        self.graph_parents = list(graph_parents or [])
        self.is_non_singular = is_positive_definite or is_non_singular
        self.is_self_adjoint = is_self_adjoint
        self.is_positive_definite = is_positive_definite
        self._is_square = must_be_square or is_square
        self.name = name or type(self).__name__

    def _scope(self, name: str) -> contextlib.AbstractContextManager[str]:
        return name_scope(f"{self.name}/{name}", values=self.graph_parents)

    def _shape(self) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} must define _shape")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _matmul")

    def _shape_tensor(self) -> Tensor:
        return convert_to_tensor(self.shape, dtypes.int32)

    def _to_dense(self) -> Tensor:
        sizes = self.shape_tensor()
        ones = arrays.ones(concat([sizes[:-2], sizes[-1:]], 0), self.dtype)
        return self._matmul(raw.MatrixDiag(ones))

    def _diag_part(self) -> Tensor:
        return raw.MatrixDiagPart(self._to_dense())

    def _determinant(self) -> Tensor:
        return linalg_solvers.det(self._to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return linalg_solvers.slogdet(self._to_dense())[1]

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        matrix, rhs = self._to_dense(), _flipped(rhs, adjoint_arg)
        batch = arrays.zeros(joint_batch(matrix, rhs), self.dtype)[..., None, None]
        return linalg_solvers.solve(matrix + batch, rhs + batch, adjoint)

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._shape())

    @property
    def batch_shape(self) -> TensorShape:
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        return self.shape.ndims

    @property
    def domain_dimension(self) -> Dimension:
        return self.shape[-1]

    @property
    def range_dimension(self) -> Dimension:
        return self.shape[-2]

    @property
    def is_square(self) -> Hint:
        return self.domain_dimension == self.range_dimension if self._is_square is None else self._is_square

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        with self._scope(name):
            return self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self.shape_tensor(name)[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        return raw.Size(self.shape_tensor(name))

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-1]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-2]

    def _apply(
        self, method: Callable[..., Tensor], x: Any, adjoint: bool, adjoint_arg: bool, axis: int
    ) -> Any:
        """A product or a solve, whose operand must match this operator's `axis`."""
        if isinstance(x, LinearOperator):
            return LinearOperatorFullMatrix(self._apply(method, x.to_dense(), adjoint, adjoint_arg, axis))
        x = convert_to_tensor(x, dtype_hint=self.dtype)
        if x.dtype != self.dtype:
            raise TypeError(f"Expected an argument of dtype {self.dtype.name}, not {x.dtype.name}")
        self.shape[-3 - axis if adjoint else axis].assert_is_compatible_with(
            x.shape[-1 if adjoint_arg else -2]
        )
        return method(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        with self._scope(name):
            return self._apply(self._matmul, x, adjoint, adjoint_arg, -1)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Tensor:
        column = convert_to_tensor(x, dtype_hint=self.dtype)[..., None]
        return self.matmul(column, adjoint, name=name)[..., 0]

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        if self.is_non_singular is False or self.is_square is False:
            raise UnsupportedError(f"{self.name} is singular or not square, so it has no exact solve")
        with self._scope(name):
            return self._apply(self._solve, rhs, adjoint, adjoint_arg, -2)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Tensor:
        column = convert_to_tensor(rhs, dtype_hint=self.dtype)[..., None]
        return self.solve(column, adjoint, name=name)[..., 0]

    def to_dense(self, name: str = "to_dense") -> Tensor:
        with self._scope(name):
            return self._to_dense()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        with self._scope(name):
            return self._diag_part()

    def determinant(self, name: str = "det") -> Tensor:
        with self._scope(name):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        with self._scope(name):
            return self._log_abs_determinant()

    def trace(self, name: str = "trace") -> Tensor:
        return raw.Sum(self.diag_part(name), -1)

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        return self.to_dense(name) + x

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        return self if self.is_self_adjoint else LinearOperatorAdjoint(self, name=name)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        return LinearOperatorInversion(self, name=name)

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        if not (self.is_self_adjoint and self.is_positive_definite):
            raise ValueError("Only a self-adjoint, positive definite operator has a Cholesky factor.")
        return LinearOperatorLowerTriangular(linalg_solvers.cholesky(self.to_dense(name)), True)

    def _require(self, holds: Tensor, what: str) -> Operation:
        return raw.Assert(reduce_all(holds), f"{self.name} is not {what}")

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation:
        dense = self.to_dense(name)
        return self._require(
            raw.Equal(linalg_solvers.matrix_rank(dense), raw.Shape(dense)[-1]), "non-singular"
        )

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation:
        dense = self.to_dense(name)
        return self._require(raw.Equal(dense, linalg.adjoint(dense)), "self-adjoint")

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation:
        dense = self.to_dense(name)
        values = linalg_solvers.eigvalsh(dense + linalg.adjoint(dense))
        return self._require(math.real(values) > 0, "positive definite")


def _flipped(x: Tensor, flip: bool) -> Tensor:
    return linalg.adjoint(x) if flip else x


def joint_batch(*matrices: Tensor) -> Tensor:
    return functools.reduce(raw.BroadcastArgs, [raw.Shape(x)[:-2] for x in matrices])


@export("linalg.LinearOperatorFullMatrix")
class LinearOperatorFullMatrix(LinearOperator):
    def __init__(
        self,
        matrix: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = convert_to_tensor(matrix, name="matrix")
        self._matrix.shape.with_rank_at_least(2)
        super().__init__(
            self._matrix.dtype,
            [self._matrix],
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )

    def _shape(self) -> TensorShape:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return raw.Shape(self._matrix)

    def _to_dense(self) -> Tensor:
        return self._matrix

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return linalg.matmul(self._matrix, x, adjoint_a=adjoint, adjoint_b=adjoint_arg)


class _Triangular(LinearOperator):
    """An operator whose determinant is the product of its diagonal."""

    def _determinant(self) -> Tensor:
        return raw.Prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return cast(raw.Sum(raw.Log(math.abs(self._diag_part())), -1), self.dtype)


@export("linalg.LinearOperatorLowerTriangular")
class LinearOperatorLowerTriangular(_Triangular, LinearOperatorFullMatrix):
    def __init__(
        self,
        tril: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        super().__init__(
            raw.MatrixBandPart(tril, -1, 0),
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return linalg_solvers.triangular_solve(self._matrix, _flipped(rhs, adjoint_arg), adjoint=adjoint)


@export("linalg.LinearOperatorDiag")
class LinearOperatorDiag(_Triangular):
    def __init__(
        self,
        diag: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = convert_to_tensor(diag, name="diag")
        self.diag.shape.with_rank_at_least(1)
        is_self_adjoint = is_self_adjoint or not self.diag.dtype.is_complex
        super().__init__(
            self.diag.dtype,
            [self.diag],
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )

    def _shape(self) -> TensorShape:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([raw.Shape(self.diag), raw.Shape(self.diag)[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return raw.MatrixDiag(self.diag)

    def _diag_part(self) -> Tensor:
        return self.diag

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return _flipped(x, adjoint_arg) * (conj(self.diag) if adjoint else self.diag)[..., None]

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return _flipped(rhs, adjoint_arg) / (conj(self.diag) if adjoint else self.diag)[..., None]


def batched_sizes(batch_shape: Any, *sizes: Any) -> Tensor:
    return concat([index_tensor([] if batch_shape is None else batch_shape), list(sizes)], 0)


def _add_to_tensor(self: LinearOperator, mat: Any, name: str = "add_to_tensor") -> Tensor:
    """The base method, under the parameter name that some subclasses have in TensorFlow."""
    return LinearOperator.add_to_tensor(self, mat, name)


@export("linalg.LinearOperatorIdentity")
class LinearOperatorIdentity(LinearOperatorDiag):
    add_to_tensor: Any = _add_to_tensor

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
        super().__init__(
            arrays.ones(batched_sizes(batch_shape, num_rows), dtype or dtypes.float32),
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )


@export("linalg.LinearOperatorScaledIdentity")
class LinearOperatorScaledIdentity(LinearOperatorDiag):
    add_to_tensor: Any = _add_to_tensor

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
        self.multiplier = convert_to_tensor(multiplier, name="multiplier")
        super().__init__(
            self.multiplier[..., None] * arrays.ones([num_rows], self.multiplier.dtype),
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )


@export("linalg.LinearOperatorZeros")
class LinearOperatorZeros(LinearOperatorFullMatrix):
    add_to_tensor: Any = _add_to_tensor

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
        sizes = batched_sizes(batch_shape, num_rows, num_rows if num_columns is None else num_columns)
        super().__init__(
            arrays.zeros(sizes, dtype or dtypes.float32),
            is_non_singular,
            is_self_adjoint,
            is_positive_definite,
            is_square,
            name,
        )


def _inherited(operator: LinearOperator, *hints: Hint) -> list[Hint]:
    own = (
        operator.is_non_singular,
        operator.is_self_adjoint,
        operator.is_positive_definite,
        operator.is_square,
    )
    return [theirs if hint is None else hint for hint, theirs in zip(hints, own)]


@export("linalg.LinearOperatorAdjoint")
class LinearOperatorAdjoint(LinearOperatorFullMatrix):
    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        hints: Any = _inherited(operator, is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(linalg.adjoint(operator.to_dense()), *hints)
        self.name = name or f"{operator.name}_adjoint"


@export("linalg.LinearOperatorInversion")
class LinearOperatorInversion(LinearOperatorFullMatrix):
    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        hints: Any = _inherited(operator, is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(linalg_solvers.inv(operator.to_dense()), *hints)
        self.name = name or f"{operator.name}_inv"
