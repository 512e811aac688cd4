"""`linear_operator_util`: operands that are read late, and solves that broadcast."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers.module import Module
from graphkit.v1.state.variables import VariableV2
from graphkit.v1.tensors import arrays, linalg, linalg_solvers, math
from graphkit.v1.tensors.reductions import reduce_all

_MODULE = "python.ops.linalg.linear_operator_util"

export_value(f"{_MODULE}.shape_tensor", lambda shape, name=None: index_tensor(shape, name))


@export(f"{_MODULE}.is_ref")
def is_ref(x: Any) -> bool:
    """Whether a value may change, so that it must be converted anew at each use."""
    return isinstance(x, VariableV2) or (
        isinstance(x, Module) and hasattr(x, "dtype") and hasattr(x, "shape")
    )


@export(f"{_MODULE}.convert_nonref_to_tensor")
def kept(value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None) -> Any:
    if value is not None and not is_ref(value):
        return convert_to_tensor(value, dtype, name, dtype_hint)
    if (
        value is not None
        and dtype is not None
        and value.dtype.base_dtype != dtypes.as_dtype(dtype).base_dtype
    ):
        raise TypeError(
            f"Expected dtype {dtypes.as_dtype(dtype).name}, not {value.dtype.name} (at {user_line()})"
        )
    return value


def with_rank(value: Any, least: int, name: str) -> Any:
    value = kept(value, name=name)
    if value.shape.ndims is not None and value.shape.ndims < least:
        raise ValueError(
            f"{name} needs a rank of {least} or more, but has shape {value.shape} (at {user_line()})"
        )
    return value


def sizes(x: Any) -> Tensor:
    return raw.Shape(convert_to_tensor(x))


def flipped(x: Tensor, flip: bool) -> Tensor:
    return linalg.adjoint(x) if flip else x


def joint_shape(shapes: Sequence[TensorShape]) -> TensorShape:
    return functools.reduce(arrays.broadcast_static_shape, shapes)


def joint_sizes(shapes: Sequence[Tensor]) -> Tensor:
    return functools.reduce(raw.BroadcastArgs, shapes)


def require(holds: Any, claim: str) -> Operation:
    return raw.Assert(reduce_all(holds), claim)


@export(f"{_MODULE}.assert_no_entries_with_modulus_zero")
def assert_nonzero(
    x: Any, message: Any = None, name: str = "assert_no_entries_with_modulus_zero"
) -> Operation:
    with name_scope(name, values=[x]):
        return require(math.abs(convert_to_tensor(x)) > 0, message or "An entry is zero")


@export(f"{_MODULE}.assert_zero_imag_part")
def assert_real(x: Any, message: Any = None, name: str = "assert_zero_imag_part") -> Operation:
    with name_scope(name, values=[x]):
        return require(raw.Equal(math.imag(convert_to_tensor(x)), 0), message or "An entry is not real")


@export(f"{_MODULE}.assert_compatible_matrix_dimensions")
def assert_compatible(operator: Any, x: Any) -> Operation:
    fits = raw.Equal(sizes(x)[-2], operator.domain_dimension_tensor())
    return require(fits, f"The operand's rows do not match the columns of {operator.name}")


@export(f"{_MODULE}.broadcast_matrix_batch_dims")
def broadcast_batches(batch_matrices: Any, name: str | None = None) -> list[Tensor]:
    with name_scope(name, "broadcast_matrix_batch_dims", list(batch_matrices)):
        matrices = [convert_to_tensor(with_rank(x, 2, "matrix")) for x in batch_matrices]
        if len(matrices) < 2:
            return matrices
        known = joint_shape([x.shape[:-2] for x in matrices])
        batch = joint_sizes([raw.Shape(x)[:-2] for x in matrices])

        def widened(x: Tensor) -> Tensor:
            if known.is_fully_defined() and x.shape[:-2] == known:
                return x
            result = raw.BroadcastTo(x, arrays.concat([batch, raw.Shape(x)[-2:]], 0))
            result.set_shape(known.concatenate(x.shape[-2:]))
            return result

        return [widened(x) for x in matrices]


def _solved(solve: Any, matrix: Any, rhs: Any, name: str | None, **options: Any) -> Tensor:
    with name_scope(name, "solve_with_broadcast", [matrix, rhs]):
        matrix = convert_to_tensor(matrix, name="matrix")
        rhs = convert_to_tensor(rhs, matrix.dtype, "rhs")
        rank, extra = rhs.spec.rank, (rhs.spec.rank or 0) - (matrix.spec.rank or 0)
        if matrix.spec.rank is None or rank is None or extra <= 0:
            return solve(*broadcast_batches([matrix, rhs]), **options)
        # Batch axes that the matrix lacks become more columns, so it is not copied and factored again.
        moved = raw.Transpose(rhs, [*range(extra, rank), *range(extra)])
        whole, last = raw.Shape(moved), rank - extra - 1
        columns = raw.Reshape(moved, arrays.concat([whole[:last], [raw.Prod(whole[last:], 0)]], 0))
        result = solve(*broadcast_batches([matrix, columns]), **options)
        result = raw.Reshape(result, arrays.concat([raw.Shape(result)[:-1], whole[last:]], 0))
        result = raw.Transpose(result, [*range(last + 1, rank), *range(last + 1)])
        result.set_shape(joint_shape([matrix.shape[:-2], rhs.shape[:-2]]).concatenate(rhs.shape[-2:]))
        return result


@export(f"{_MODULE}.cholesky_solve_with_broadcast")
def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    return _solved(linalg_solvers.cholesky_solve, chol, rhs, name)


@export(f"{_MODULE}.matrix_solve_with_broadcast")
def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    return _solved(linalg_solvers.solve, matrix, rhs, name, adjoint=adjoint)


@export(f"{_MODULE}.matrix_triangular_solve_with_broadcast")
def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    return _solved(linalg_solvers.triangular_solve, matrix, rhs, name, lower=lower, adjoint=adjoint)
