"""Factorizations, solves and functions of matrices. Each works on a stack of them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, OPS, Array, Fails, Runs, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.products import matrices, stacked

_SINGULAR = "Input matrix is not invertible."
INDEFINITE = "Cholesky decomposition was not successful. The input might not be valid."


def _square(x: Spec) -> tuple[Shape, Any]:
    batch, rows, columns = matrices(x)
    return batch, rules.equal_size(rows, columns)


def _square_rule(x: Spec) -> Spec:
    batch, size = _square(x)
    return stacked(x, batch, size, size)


def _solve_rule(matrix: Spec, rhs: Spec, join: Callable[[Shape, Shape], Shape] = shapes.merge) -> Spec:
    batch, size = _square(matrix)
    rhs_batch, rows, columns = matrices(rhs)
    return stacked(rhs, join(batch, rhs_batch), rules.equal_size(size, rows), columns)


@contextlib.contextmanager
def _failing(message: str) -> Iterator[None]:
    """Turn NumPy's refusal of a matrix into TensorFlow's."""
    try:
        yield
    except np.linalg.LinAlgError:
        raise errors.InvalidArgumentError.of(message) from None


def adjoint_matrices(xp: Backend, x: Array) -> Array:
    return xp.conj(x.swapaxes(-1, -2))


def require_pivots(xp: Backend, factor: Array) -> None:
    xp.check(xp.diagonal(factor, axis1=-2, axis2=-1) != 0, _SINGULAR)


def _times(a: Tensor, b: Tensor, adj_x: bool = False, adj_y: bool = False) -> Tensor:
    return raw.BatchMatMulV2(a, b, adj_x=adj_x, adj_y=adj_y)


def _adjoint_of(x: Tensor) -> Tensor:
    return rules.conj(raw.MatrixTranspose(x))


def _transpose_rule(x: Spec) -> Spec:
    return stacked(x, *matrices(x, flipped=True))


@op("MatrixTranspose", _transpose_rule, grad=lambda node, g: [raw.MatrixTranspose(g)], moves_data=True)
def _matrix_transpose(xp: Backend, x: Array) -> Array:
    """Transpose, for where the rank is not known."""
    return x.swapaxes(-1, -2)


def _cholesky_grad(node: Operation, g: Tensor) -> Any:
    """The gradient is symmetric, though the kernel reads the lower triangle alone."""
    factor = node.outputs[0]
    lower = raw.MatrixBandPart(_times(factor, g, adj_x=True), -1, 0)
    lower -= raw.MatrixBandPart(lower, 0, 0) / 2
    half = raw.MatrixTriangularSolve(factor, lower + _adjoint_of(lower), adjoint=True)
    return [raw.MatrixTriangularSolve(factor, _adjoint_of(half), adjoint=True) / 2]


@op("Cholesky", _square_rule, kinds="fc", grad=_cholesky_grad, fails=Fails())
def _cholesky(xp: Backend, input: Array) -> Array:
    with _failing(INDEFINITE):
        return np.linalg.cholesky(input)


def _matrix_grad(node: Operation, rhs_grad: Tensor) -> Tensor:
    """The gradient of a solve's matrix, from that of its right-hand side."""
    pair = (node.outputs[0], rhs_grad) if node.attrs["adjoint"] else (rhs_grad, node.outputs[0])
    return -_times(*pair, adj_y=True)


def _solve_grad(node: Operation, g: Tensor) -> Any:
    grad = raw.MatrixSolve(node.inputs[0], g, adjoint=not node.attrs["adjoint"])
    return [_matrix_grad(node, grad), grad]


@op("MatrixSolve", _solve_rule, same=ALL, kinds="fc", grad=_solve_grad, fails=Fails())
def _solve(xp: Backend, matrix: Array, rhs: Array, *, adjoint: bool = False) -> Array:
    if not rhs.size:
        return rhs
    with _failing(_SINGULAR):
        return np.linalg.solve(adjoint_matrices(xp, matrix) if adjoint else matrix, rhs)


def _inverse_grad(node: Operation, g: Tensor) -> Any:
    inverse = node.outputs[0]
    grad = -_times(inverse, _times(g, inverse, adj_y=True), adj_x=True)
    return [_adjoint_of(grad) if node.attrs["adjoint"] else grad]


@op("MatrixInverse", _square_rule, kinds="fc", grad=_inverse_grad, fails=Fails())
def _inverse(xp: Backend, input: Array, *, adjoint: bool = False) -> Array:
    identity = xp.broadcast_to(xp.eye(input.shape[-1], dtype=input.dtype), input.shape)
    return xp.apply(OPS["MatrixSolve"], (input, identity), {"adjoint": adjoint})


def _triangular_grad(node: Operation, g: Tensor) -> Any:
    matrix, rhs = node.inputs
    lower = node.attrs["lower"]
    grad = raw.MatrixTriangularSolve(matrix, g, lower=lower, adjoint=not node.attrs["adjoint"])
    triangle = raw.MatrixBandPart(_matrix_grad(node, grad), *((-1, 0) if lower else (0, -1)))
    return [rules.unbroadcast(triangle, matrix), rules.unbroadcast(grad, rhs)]


def _triangular_rule(matrix: Spec, rhs: Spec) -> Spec:
    return _solve_rule(matrix, rhs, rules.broadcast_shapes)


@op("MatrixTriangularSolve", _triangular_rule, same=ALL, kinds="fc", grad=_triangular_grad, fails=Fails())
def _triangular_solve(
    xp: Backend, matrix: Array, rhs: Array, *, lower: bool = True, adjoint: bool = False
) -> Array:
    require_pivots(xp, matrix)
    if adjoint:
        matrix, lower = adjoint_matrices(xp, matrix), not lower
    if matrix.ndim == rhs.ndim == 2 and rhs.size:
        return xp.scipy_linalg.solve_triangular(matrix, rhs, lower=lower, check_finite=False)
    with _failing(_SINGULAR):
        return np.linalg.solve(np.tril(matrix) if lower else np.triu(matrix), rhs)


def _per_matrix(x: Spec) -> Spec:
    return stacked(x, _square(x)[0])


def _through_log_determinant(matrix: Tensor, g: Tensor) -> Any:
    return [g[..., None, None] * raw.MatrixInverse(matrix, adjoint=True)]


def _determinant_grad(node: Operation, g: Tensor) -> Any:
    return _through_log_determinant(node.inputs[0], g * rules.conj(node.outputs[0]))


def _slogdet_grad(node: Operation, of_sign: Tensor | None, g: Tensor | None) -> Any:
    return [None] if g is None else _through_log_determinant(node.inputs[0], g)


@op("MatrixDeterminant", _per_matrix, kinds="fc", grad=_determinant_grad)
def _determinant(xp: Backend, input: Array) -> Array:
    return xp.linalg.det(input)


@op("LogMatrixDeterminant", lambda x: [_per_matrix(x)] * 2, kinds="fc", grad=_slogdet_grad)
def _slogdet(xp: Backend, input: Array) -> Any:
    return tuple(xp.linalg.slogdet(input))


def _sides(x: Spec, full: bool) -> tuple[Shape, Any, Any, Any, Any, Any]:
    """The batch, rows and columns, the smaller of the two, and the widths of a left and a right basis."""
    batch, rows, columns = matrices(x)
    least = None if rows is None or columns is None else min(rows, columns)
    return batch, rows, columns, least, rows if full else least, columns if full else least


def _qr_rule(x: Spec, *, full_matrices: bool) -> list[Spec]:
    batch, rows, columns, _, width, _ = _sides(x, full_matrices)
    return [stacked(x, batch, rows, width), stacked(x, batch, width, columns)]


@op("Qr", _qr_rule, kinds="fc")
def _qr(xp: Backend, input: Array, *, full_matrices: bool = False) -> Any:
    full = full_matrices and input.shape[-2] > input.shape[-1]
    return tuple(xp.linalg.qr(input, "complete" if full else "reduced"))


def _svd_rule(x: Spec, *, compute_uv: bool, full_matrices: bool) -> list[Spec]:
    batch, rows, columns, least, left, right = _sides(x, full_matrices)
    bases = [stacked(x, batch, rows, left), stacked(x, batch, columns, right)]
    return [stacked(x, batch, least), *(bases if compute_uv else [x.like((0,))] * 2)]


@op("Svd", _svd_rule, kinds="fc", fails=Fails())
def _svd(xp: Backend, input: Array, *, compute_uv: bool = True, full_matrices: bool = False) -> Any:
    with _failing("The singular value decomposition did not converge. The input might not be valid."):
        if not compute_uv:
            return xp.linalg.svd(input, compute_uv=False), *[np.zeros(0, input.dtype)] * 2
        u, s, vh = xp.linalg.svd(input, full_matrices and input.shape[-1] != input.shape[-2])
    return s, u, adjoint_matrices(xp, vh)


def _eig_rule(x: Spec, *, compute_v: bool) -> list[Spec]:
    return [stacked(x, *_square(x)), _square_rule(x) if compute_v else x.like((0,))]


@op("SelfAdjointEigV2", _eig_rule, kinds="fc", fails=Fails())
def _eigh(xp: Backend, input: Array, *, compute_v: bool = True) -> Any:
    whole = xp.tril(input) + adjoint_matrices(xp, xp.tril(input, -1))
    xp.check(
        xp.isfinite(whole), "Self-adjoint eigen decomposition was not successful: the input is not finite."
    )
    with _failing("Self-adjoint eigen decomposition was not successful. The input might not be valid."):
        if compute_v:
            return tuple(xp.linalg.eigh(whole))
        return xp.linalg.eigvalsh(whole), np.zeros(0, input.dtype)


def _lu_rule(x: Spec, *, output_idx_type: DType) -> list[Spec]:
    return [_square_rule(x), stacked(Spec(output_idx_type, None), *_square(x))]


@op("Lu", _lu_rule, kinds="fc", runs=Runs.XLA, fails=Fails())
def _lu(xp: Backend, input: Array, *, output_idx_type: DType = dtypes.int32) -> Any:
    factors, _, permutation = xp.lax.linalg.lu(input)
    require_pivots(xp, factors)
    return factors, permutation


def _function_grad(node: Operation, g: Tensor) -> Any:
    """A function of [[A, G], [0, A]] holds its derivative at A along G in the upper right block."""
    a = _adjoint_of(node.inputs[0])
    block = raw.ConcatV2(raw.ConcatV2(a, g, -1), raw.ConcatV2(raw.ZerosLike(a), a, -1), -2)
    top = raw.Split(-2, getattr(raw, node.type)(block), num_split=2)[0]
    return [raw.Split(-1, top, num_split=2)[1]]


def _principal(scipy: Any, function: str, matrix: np.ndarray) -> np.ndarray:
    """Rounding leaves negative eigenvalues on either side of the branch cut. They all go to the upper one."""
    triangle, basis = scipy.schur(matrix, output="complex")
    values = triangle.diagonal()
    on_cut = (values.real < 0) & (np.abs(values.imag) < 1e-13 * np.abs(values).max())
    np.fill_diagonal(triangle, np.where(on_cut, values.real * (1 - 1e-16j), values))
    return basis @ getattr(scipy, function)(triangle) @ basis.conj().T


def _matrix_function(name: str, function: str) -> None:
    @op(name, _square_rule, kinds="fc", grad=_function_grad, runs=Runs.HOST)
    def kernel(xp: Backend, input: Array) -> Array:
        result = np.full(input.shape, np.nan, np.complex128)
        for index in np.ndindex(input.shape[:-2]):
            if input[index].size and np.isfinite(input[index]).all():
                result[index] = _principal(xp.scipy_linalg, function, input[index].astype(np.complex128))
        if input.dtype.kind == "c":
            return result
        return np.where(np.isclose(result, result.real, atol=1e-6), result.real, np.nan)


_matrix_function("MatrixSquareRoot", "sqrtm")
_matrix_function("MatrixLogarithm", "logm")


@op("MatrixExponential", _square_rule, kinds="fc")
def _exponential(xp: Backend, input: Array) -> Array:
    return xp.scipy_linalg.expm(input) if input.size else input


def _tridiagonal_rule(diagonals: Spec, rhs: Spec) -> Spec:
    batch, three, size = matrices(diagonals)
    rules.equal_size(three, 3, "The number of diagonals and 3")
    return _solve_rule(stacked(diagonals, batch, size, size), rhs)


@op("TridiagonalSolve", _tridiagonal_rule, same=ALL, kinds="fc", runs=Runs.XLA, fails=Fails())
def _tridiagonal_solve(xp: Backend, diagonals: Array, rhs: Array, *, partial_pivoting: bool = True) -> Array:
    above, main, below = xp.moveaxis(diagonals, -2, 0)
    result = xp.lax.linalg.tridiagonal_solve(below.at[..., 0].set(0), main, above.at[..., -1].set(0), rhs)
    xp.check(xp.isfinite(result).all() | ~(xp.isfinite(main).all() & xp.isfinite(rhs).all()), _SINGULAR)
    return result
