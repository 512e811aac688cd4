"""Factorizations, solves, norms and functions of matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.tensors import math
from graphkit.v1.tensors.arrays import cast, concat, either, stack
from graphkit.v1.tensors.control_flow import smart_cond
from graphkit.v1.tensors.linalg import matmul, matrix_transpose, of_operators_too
from graphkit.v1.tensors.reductions import reduce_max, reduce_sum


def _of_matrix(kind: str, public: str) -> Callable[..., Any]:
    def function(input: Any, name: str | None = None) -> Any:
        return getattr(raw, kind)(input, name=name)

    function.__name__ = function.__qualname__ = public
    return export(f"linalg.{public}")(
        of_operators_too(function) if public in ("cholesky", "det") else function
    )


cholesky = _of_matrix("Cholesky", "cholesky")
det = _of_matrix("MatrixDeterminant", "det")
expm = _of_matrix("MatrixExponential", "expm")
logm = _of_matrix("MatrixLogarithm", "logm")
sqrtm = _of_matrix("MatrixSquareRoot", "sqrtm")


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


class Lu(NamedTuple):
    lu: Tensor
    p: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


@export("linalg.qr")
def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Qr:
    return Qr(*raw.Qr(input, full_matrices=bool(full_matrices), name=name))


@export("linalg.lu")
def lu(input: Any, output_idx_type: Any = dtypes.int32, name: str | None = None) -> Lu:
    return Lu(*raw.Lu(input, output_idx_type=as_dtype(output_idx_type), name=name))


@export("linalg.slogdet")
def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    return LogMatrixDeterminant(*raw.LogMatrixDeterminant(input, name=name))


@export("linalg.logdet")
@of_operators_too
def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The log determinant of a positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2 * raw.Sum(raw.Log(math.real(raw.MatrixDiagPart(cholesky(matrix)))), -1)


@export("linalg.svd")
def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    s, u, v = raw.Svd(tensor, compute_uv=bool(compute_uv), full_matrices=bool(full_matrices), name=name)
    return (math.real(s), u, v) if compute_uv else math.real(s)


@export("linalg.eigh")
def eigh(tensor: Any, name: str | None = None) -> tuple[Tensor, ...]:
    return tuple(raw.SelfAdjointEigV2(tensor, name=name))


@export("linalg.eigvalsh")
def eigvalsh(tensor: Any, name: str | None = None) -> Tensor:
    return raw.SelfAdjointEigV2(tensor, compute_v=False, name=name)[0]


@export("linalg.inv")
@of_operators_too
def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each square matrix in the last two axes.

    To solve a system, `matrix_solve` is more accurate.
    """
    return raw.MatrixInverse(input, adjoint=bool(adjoint), name=name)


@export("linalg.solve")
@of_operators_too
def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`, for each square matrix. `rhs` is a matrix too."""
    return raw.MatrixSolve(matrix, rhs, adjoint=bool(adjoint), name=name)


@export("linalg.triangular_solve")
def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    return raw.MatrixTriangularSolve(matrix, rhs, lower=bool(lower), adjoint=bool(adjoint), name=name)


@export("linalg.cholesky_solve")
def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True)


@export("linalg.lstsq")
def lstsq(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """Least squares, of least norm. As in TensorFlow, only the fast form is regularized."""
    with name_scope(name, "matrix_solve_ls", [matrix, rhs]):
        matrix = convert_to_tensor(matrix, name="matrix")
        rhs = convert_to_tensor(rhs, matrix.dtype, "rhs")
        if not fast:
            return matmul(pinv(matrix, _tolerance(matrix)), rhs)
        ridge = cast(convert_to_tensor(l2_regularizer, dtype_hint=matrix.dtype), matrix.dtype)

        def factor(gram: Tensor) -> Tensor:
            return cholesky(gram + ridge * raw.MatrixBandPart(raw.OnesLike(gram), 0, 0))

        def tall() -> Tensor:
            return cholesky_solve(
                factor(matmul(matrix, matrix, adjoint_a=True)), matmul(matrix, rhs, adjoint_a=True)
            )

        def wide() -> Tensor:
            return matmul(
                matrix, cholesky_solve(factor(matmul(matrix, matrix, adjoint_b=True)), rhs), adjoint_a=True
            )

        sizes = raw.Shape(matrix)
        return smart_cond(sizes[-2] >= sizes[-1], tall, wide)


def _tolerance(a: Tensor) -> Tensor:
    """The share of the largest singular value that rounding can account for."""
    real = a.dtype.real_dtype
    return cast(reduce_max(raw.Shape(a)[-2:]), real) * np.finfo(real.numpy).eps


@export("linalg.pinv")
def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The argument is always validated."""
    with name_scope(name, "pinv", [a, rcond]):
        a = convert_to_tensor(a, name="a")
        s, u, v = svd(a)
        share = 10 * _tolerance(a) if rcond is None else convert_to_tensor(rcond, s.dtype)
        kept = raw.SelectV2(s > (share * reduce_max(s, -1))[..., None], s, np.inf)
        return matmul(v * cast(1 / kept, a.dtype)[..., None, :], u, adjoint_b=True)


@export("linalg.matrix_rank")
def matrix_rank(a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The argument is always validated."""
    with name_scope(name, "matrix_rank", [a, tol]):
        a = convert_to_tensor(a, dtype_hint=dtypes.float32, name="a")
        s = svd(a, compute_uv=False)
        floor = _tolerance(a) * reduce_max(s, -1, keepdims=True) if tol is None else tol
        return reduce_sum(cast(s > floor, dtypes.int32), -1)


def _vector_norm(x: Tensor, order: Any, axis: Any, keepdims: bool) -> Tensor:
    if order in ("fro", "euclidean", 2):
        return raw.Sqrt(reduce_sum(x * conj(x), axis, keepdims))
    if order == 1:
        return reduce_sum(math.abs(x), axis, keepdims)
    if order == np.inf:
        return reduce_max(math.abs(x), axis, keepdims)
    return reduce_sum(math.abs(x) ** order, axis, keepdims) ** (1 / order)


def _matrix_norm(x: Tensor, order: Any, axis: tuple[int, ...], keepdims: bool) -> Tensor:
    if order != 2:
        sums = reduce_sum(math.abs(x), axis[0 if order == 1 else 1], keepdims=True)
        return reduce_max(sums, axis, keepdims)
    pair = convert_to_tensor(axis) % raw.Rank(x)
    if x.spec.shape is None:
        others = raw.ListDiff(raw.Range(0, raw.Rank(x), 1), pair)[0]
    else:
        others = np.delete(np.arange(x.spec.rank, dtype=np.int32), axis)
    largest = reduce_max(svd(raw.Transpose(x, concat([others, pair], 0)), compute_uv=False), -1)
    return raw.Reshape(largest, raw.Shape(reduce_sum(x, axis, keepdims=True))) if keepdims else largest


@export("compat.v2.norm")
def norm_v2(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """A vector norm, or a matrix norm where `axis` is a pair."""
    of_matrix = isinstance(axis, (tuple, list)) and len(axis) == 2
    if of_matrix:
        if axis[0] == axis[1]:
            raise ValueError(f"axis must be None, an integer, or two different integers, but is {axis}")
        if ord not in ("euclidean", "fro", 1, 2, np.inf):
            raise ValueError(f"ord must be 'euclidean', 'fro', 1, 2 or inf for a matrix norm, but is {ord!r}")
    elif axis is not None and not isinstance(axis, (int, np.integer)):
        raise ValueError(f"axis must be None, an integer, or two different integers, but is {axis}")
    elif ord != "euclidean" and (isinstance(ord, str) or ord <= 0):
        raise ValueError(f"ord must be 'euclidean' or a positive number for a vector norm, but is {ord!r}")
    with name_scope(name, "norm", [tensor]):
        compute = _matrix_norm if of_matrix and not isinstance(ord, str) else _vector_norm
        return compute(convert_to_tensor(tensor), ord, axis, bool(keepdims))


@export("linalg.norm")
def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The norm of a tensor, by default the Euclidean one of all its elements.

    One `axis` gives norms of vectors, and two those of matrices.
    """
    return norm_v2(tensor, ord, axis, either("keepdims", keepdims, "keep_dims", keep_dims), name)


@export("linalg.normalize")
def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "normalize", [tensor]):
        tensor = convert_to_tensor(tensor)
        length = cast(norm(tensor, ord, axis, keepdims=True), tensor.dtype)
        return tensor / length, length


def _shifted(x: Tensor, by: int, axis: int = -1) -> Tensor:
    """`x` moved one place up or down one of its last two axes, with zeros coming in."""
    after = (slice(None),) * (-1 - axis)
    edge = raw.ZerosLike(x[..., :1, *after])
    return concat([edge, x[..., :-1, *after]] if by > 0 else [x[..., 1:, *after], edge], axis)


def _three_diagonals(diagonals: Any, form: str) -> list[Tensor]:
    """The diagonals above, on and below the main one, each with one element for each row."""
    if form == "compact":
        return raw.Unpack(diagonals, num=3, axis=-2)
    if form == "matrix":
        matrix = convert_to_tensor(diagonals)
        diagonals = [raw.MatrixDiagPart(part) for part in (matrix[..., 1:], matrix, matrix[..., 1:, :])]
    elif form != "sequence":
        raise ValueError(f"diagonals_format must be 'compact', 'sequence' or 'matrix', but is {form!r}")
    above, main, below = map(convert_to_tensor, diagonals)
    edge, size = raw.ZerosLike(main[..., :1]), raw.Shape(main)[-1]
    return [concat([above, edge], -1)[..., :size], main, concat([edge, below], -1)[..., -size:]]


@export("linalg.tridiagonal_matmul")
def tridiagonal_matmul(
    diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    with name_scope(name, "TridiagonalMatMul", [diagonals, rhs]):
        above, main, below = (x[..., None] for x in _three_diagonals(diagonals, diagonals_format))
        rhs = convert_to_tensor(rhs, main.dtype)
        return above * _shifted(rhs, -1, -2) + main * rhs + below * _shifted(rhs, 1, -2)


@export("linalg.tridiagonal_solve")
def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    with name_scope(name, "TridiagonalSolve", [diagonals, rhs]):
        compact = stack(_three_diagonals(diagonals, diagonals_format), -2)
        rhs = convert_to_tensor(rhs, compact.dtype)
        rhs = conj(rhs) if conjugate_rhs else rhs
        single = rhs.spec.rank is not None and rhs.spec.rank + 1 == compact.spec.rank
        columns = rhs[..., None] if single else matrix_transpose(rhs) if transpose_rhs else rhs
        result = raw.TridiagonalSolve(compact, columns, partial_pivoting=bool(partial_pivoting))
        return result[..., 0] if single else result
