"""The base class works on the dense matrix. A subclass replaces what its structure makes cheaper."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import Dimension, TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.module import Module
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.operands import flipped, require
from graphkit.v1.tensors import arrays, graphs, linalg, linalg_solvers, math
from graphkit.v1.tensors.reductions import reduce_max, reduce_min

Hint = bool | None
HINTS = ("is_non_singular", "is_self_adjoint", "is_positive_definite", "is_square")

forms: dict[str, Callable[..., Any]] = {}
"""What the base class makes of operators: their `adjoint`, `inverse`, `factor` and `product`."""


@export("linalg.LinearOperator")
class LinearOperator(Module, linalg.Structured):
    """A batch of matrices. A subclass defines `_shape`, `_shape_tensor` and `_matmul`."""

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
        self._graph_parents = list(graph_parents or [])
        if not all(graphs.is_tensor(parent) or operands.is_ref(parent) for parent in self._graph_parents):
            raise ValueError(f"graph_parents must all be tensors, but are {graph_parents}")
        self._dtype = dtype and dtypes.as_dtype(dtype).base_dtype
        self._is_non_singular = is_positive_definite or is_non_singular
        self._is_self_adjoint = is_self_adjoint
        self._is_positive_definite = is_positive_definite
        self._is_square = must_be_square or is_square
        self._name = name or type(self).__name__

    def _start(self, given: Mapping[str, Any], dtype: Any, parents: Iterable[Any], **implied: Hint) -> None:
        """Initializes from a constructor's arguments, and from the hints that the structure implies."""
        hints = {key: given[key] for key in HINTS}
        for key, value in implied.items():
            if value is not None:
                if hints[key] is not None and bool(hints[key]) != value:
                    kind = type(self).__name__
                    raise ValueError(
                        f"This {kind} always has {key}={value}, not {hints[key]} (at {user_line()})"
                    )
                hints[key] = value
        parents = [parent for parent in parents if parent is not None]
        LinearOperator.__init__(self, dtype, parents, **hints, name=given["name"])

    def _name_scope(self, name: str | None = None) -> contextlib.AbstractContextManager[str]:
        return name_scope(f"{self.name}/{name}" if name else self.name, values=self._graph_parents)

    dtype = property(lambda self: self._dtype)
    graph_parents = property(lambda self: self._graph_parents)
    is_non_singular = property(lambda self: self._is_non_singular)
    is_self_adjoint = property(lambda self: self._is_self_adjoint)
    is_positive_definite = property(lambda self: self._is_positive_definite)

    @property
    def is_square(self) -> Hint:
        found = self.domain_dimension == self.range_dimension
        if found and self._is_square is False:
            raise ValueError(f"{self.name} was given is_square=False, but has shape {self.shape}")
        return found if self._is_square is None else self._is_square

    def _hints(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in HINTS}

    def _can_use_cholesky(self) -> bool:
        return bool(self.is_self_adjoint and self.is_positive_definite)

    # Shapes

    def _shape(self) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} must define _shape")

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _shape_tensor")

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

    def _sizes(self, part: Any, name: str) -> Tensor:
        """Part of the shape, as a constant if that is known."""
        with self._name_scope(name):
            known = self.shape[part]
            if isinstance(part, slice):
                return (
                    index_tensor(known.as_list()) if known.is_fully_defined() else self._shape_tensor()[part]
                )
            return self._shape_tensor()[part] if known.value is None else convert_to_tensor(known.value)

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        return self._sizes(slice(None), name)

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self._sizes(slice(-2), name)

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        rank = self.tensor_rank
        return raw.Size(self.shape_tensor(name)) if rank is None else convert_to_tensor(rank)

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self._sizes(-1, name)

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self._sizes(-2, name)

    # Products and solves

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _matmul")

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if self._can_use_cholesky():
            return operands.cholesky_solve(
                linalg_solvers.cholesky(self.to_dense()), flipped(rhs, adjoint_arg)
            )
        return operands.solve(self.to_dense(), flipped(rhs, adjoint_arg), adjoint)

    def _matvec(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return raw.Squeeze(self.matmul(raw.ExpandDims(x, -1), adjoint), squeeze_dims=(-1,))

    def _solvevec(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return raw.Squeeze(self.solve(raw.ExpandDims(rhs, -1), adjoint), squeeze_dims=(-1,))

    def _operand(self, x: Any) -> Tensor:
        x = convert_to_tensor(x, dtype_hint=self.dtype)
        if x.dtype != self.dtype:
            raise TypeError(
                f"Expected an argument of dtype {self.dtype.name}, not {x.dtype.name} (at {user_line()})"
            )
        return x

    def _apply(self, method: Callable[..., Tensor], x: Any, adjoint: bool, adjoint_arg: bool) -> Tensor:
        x = self._operand(x)
        rows, inner = (self.shape[-1], self.shape[-2]) if adjoint else (self.shape[-2], self.shape[-1])
        given, columns = (x.shape[-1], x.shape[-2]) if adjoint_arg else (x.shape[-2], x.shape[-1])
        inner.assert_is_compatible_with(given)
        result = convert_to_tensor(method(x, adjoint=adjoint, adjoint_arg=adjoint_arg))
        if type(self).__module__.startswith(__package__):  # Users' operators need not broadcast.
            result.set_shape(
                operands.joint_shape([self.batch_shape, x.shape[:-2]]).concatenate([rows, columns])
            )
        return result

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        with self._name_scope(name):
            if isinstance(x, LinearOperator):
                return forms["product"](self.H if adjoint else self, x.H if adjoint_arg else x)
            return self._apply(self._matmul, x, adjoint, adjoint_arg)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Tensor:
        with self._name_scope(name):
            return self._matvec(self._operand(x), adjoint=adjoint)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        if self.is_non_singular is False or self.is_square is False:
            raise NotImplementedError(f"{self.name} is singular or not square, so it has no exact solve")
        with self._name_scope(name):
            if isinstance(rhs, LinearOperator):
                return (self.H if adjoint else self).inverse().matmul(rhs, adjoint_arg=adjoint_arg)
            return self._apply(self._solve, rhs, adjoint, adjoint_arg)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Tensor:
        with self._name_scope(name):
            return self._solvevec(self._operand(rhs), adjoint=adjoint)

    # Entries and determinants

    def _to_dense(self) -> Tensor:
        ones = arrays.ones(
            arrays.concat([self.batch_shape_tensor(), [self.domain_dimension_tensor()]], 0), self.dtype
        )
        return self.matmul(raw.MatrixDiag(ones))

    def _diag_part(self) -> Tensor:
        return raw.MatrixDiagPart(self.to_dense())

    def _trace(self) -> Tensor:
        return raw.Sum(self.diag_part(), -1)

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        return self.to_dense() + x

    def _determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return raw.Exp(self.log_abs_determinant())
        return linalg_solvers.det(self.to_dense())

    def _log_abs_determinant(self) -> Tensor:
        if self._can_use_cholesky():
            return arrays.cast(linalg_solvers.logdet(self.to_dense()), self.dtype)
        return linalg_solvers.slogdet(self.to_dense())[1]

    def _scoped(self, method: Callable[[], Any], name: str, needs_square: bool = False) -> Any:
        if needs_square and self.is_square is False:
            raise NotImplementedError(f"{self.name} is not square, so it has no determinant")
        with self._name_scope(name):
            return method()

    def to_dense(self, name: str = "to_dense") -> Tensor:
        return convert_to_tensor(self._scoped(self._to_dense, name))

    def diag_part(self, name: str = "diag_part") -> Tensor:
        return convert_to_tensor(self._scoped(self._diag_part, name))

    def trace(self, name: str = "trace") -> Tensor:
        return self._scoped(self._trace, name)

    def determinant(self, name: str = "det") -> Tensor:
        return self._scoped(self._determinant, name, needs_square=True)

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        return self._scoped(self._log_abs_determinant, name, needs_square=True)

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        with self._name_scope(name):
            return self._add_to_tensor(self._operand(x))

    # Other operators

    def _adjoint_operator(self) -> LinearOperator:
        return forms["adjoint"](self)

    def _inverse_operator(self) -> LinearOperator:
        return forms["inverse"](self)

    def _factor_operator(self) -> LinearOperator:
        factor = linalg_solvers.cholesky(self.to_dense())
        return forms["factor"](factor, is_non_singular=True, is_self_adjoint=False)

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        return self if self.is_self_adjoint else self._scoped(self._adjoint_operator, name)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> LinearOperator:
        if self.is_square is False or self.is_non_singular is False:
            raise ValueError(f"{self.name} is singular or not square, so it has no inverse")
        return self._scoped(self._inverse_operator, name)

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        if not self._can_use_cholesky():
            raise ValueError("Only a self-adjoint, positive definite operator has a Cholesky factor.")
        return self._scoped(self._factor_operator, name)

    # Checks

    def _assert_non_singular(self) -> Operation:
        if self._can_use_cholesky():
            return self._assert_positive_definite()
        values = linalg_solvers.svd(self.to_dense(), compute_uv=False)
        size = arrays.cast(raw.Maximum(reduce_max(self.shape_tensor()[-2:]), 100), values.dtype)
        floor = reduce_max(values, -1) * size * np.finfo(values.dtype.numpy).eps
        return require(reduce_min(values, -1) > floor, f"{self.name} is singular")

    def _assert_self_adjoint(self) -> Operation:
        dense = self.to_dense()
        return require(raw.Equal(dense, linalg.adjoint(dense)), f"{self.name} is not self-adjoint")

    def _assert_positive_definite(self) -> Operation:
        dense = self.to_dense()
        values = linalg_solvers.eigvalsh(dense + linalg.adjoint(dense))
        return require(math.real(values) > 0, f"{self.name} is not positive definite")

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation:
        return self._scoped(self._assert_non_singular, name)

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation:
        return self._scoped(self._assert_self_adjoint, name)

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation:
        return self._scoped(self._assert_positive_definite, name)
