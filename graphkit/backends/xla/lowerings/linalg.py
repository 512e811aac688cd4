"""Factorizations and solves. XLA raises no errors, so these look at the factors for a bad matrix."""

from __future__ import annotations

import jax

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.linalg import INDEFINITE, adjoint_matrices, require_pivots

_MOST_SQUARINGS = 64  # With JAX's default of 16, a matrix of large norm gives NaN.


@lowering("Cholesky")
def _cholesky(xp: Backend, input: Array) -> Array:
    factor = jax.lax.linalg.cholesky(input, symmetrize_input=False)
    xp.check(~xp.isnan(factor).any() | xp.isnan(input).any(), INDEFINITE)
    return factor


@lowering("MatrixSolve")
def _solve(xp: Backend, matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    if not rhs.size:
        return rhs
    factors = xp.scipy_linalg.lu_factor(adjoint_matrices(xp, matrix) if adjoint else matrix)
    require_pivots(xp, factors[0])
    return xp.scipy_linalg.lu_solve(factors, rhs)


@lowering("MatrixTriangularSolve")
def _triangular_solve(xp: Backend, matrix: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Array:
    require_pivots(xp, matrix)
    if adjoint:
        matrix, lower = adjoint_matrices(xp, matrix), not lower
    batch = xp.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
    matrix, rhs = (xp.broadcast_to(x, batch + x.shape[-2:]) for x in (matrix, rhs))
    return xp.scipy_linalg.solve_triangular(matrix, rhs, lower=lower)


@lowering("MatrixExponential")
def _exponential(xp: Backend, input: Array) -> Array:
    return xp.scipy_linalg.expm(input, max_squarings=_MOST_SQUARINGS) if input.size else input
