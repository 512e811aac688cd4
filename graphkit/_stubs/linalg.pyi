# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.linear_operators.base import (LinearOperator as LinearOperator)
from graphkit.v1.linear_operators.circulant import (LinearOperatorToeplitz as LinearOperatorToeplitz)
from graphkit.v1.linear_operators.combined import (LinearOperatorBlockDiag as LinearOperatorBlockDiag,
    LinearOperatorComposition as LinearOperatorComposition,
    LinearOperatorKronecker as LinearOperatorKronecker)
from graphkit.v1.linear_operators.dense import (LinearOperatorFullMatrix as LinearOperatorFullMatrix,
    LinearOperatorHouseholder as LinearOperatorHouseholder,
    LinearOperatorLowerTriangular as LinearOperatorLowerTriangular)
from graphkit.v1.linear_operators.derived import (LinearOperatorAdjoint as LinearOperatorAdjoint,
    LinearOperatorInversion as LinearOperatorInversion,
    LinearOperatorLowRankUpdate as LinearOperatorLowRankUpdate)
from graphkit.v1.linear_operators.diagonal import (LinearOperatorDiag as LinearOperatorDiag,
    LinearOperatorIdentity as LinearOperatorIdentity,
    LinearOperatorScaledIdentity as LinearOperatorScaledIdentity, LinearOperatorZeros as LinearOperatorZeros)
from graphkit.v1.nn.normalization import (l2_normalize as l2_normalize)
from graphkit.v1.tensors.clip import (global_norm as global_norm)
from graphkit.v1.tensors.diagonals import (matrix_band_part as band_part, matrix_diag as diag,
    matrix_diag_part as diag_part, eye as eye, matrix_set_diag as set_diag, diag as tensor_diag,
    diag_part as tensor_diag_part)
from graphkit.v1.tensors.linalg import (adjoint as adjoint, cross as cross, einsum as einsum,
    matmul as matmul, matrix_transpose as matrix_transpose, matvec as matvec, tensordot as tensordot,
    trace as trace, matrix_transpose as transpose)
from graphkit.v1.tensors.linalg_solvers import (cholesky_solve as cholesky_solve, eigh as eigh,
    eigvalsh as eigvalsh, inv as inv, logdet as logdet, lstsq as lstsq, lu as lu, matrix_rank as matrix_rank,
    norm as norm, normalize as normalize, pinv as pinv, qr as qr, slogdet as slogdet, solve as solve,
    svd as svd, triangular_solve as triangular_solve, tridiagonal_matmul as tridiagonal_matmul,
    tridiagonal_solve as tridiagonal_solve)
__all__ = ['LinearOperator', 'LinearOperatorAdjoint', 'LinearOperatorBlockDiag', 'LinearOperatorCirculant',
    'LinearOperatorCirculant2D', 'LinearOperatorCirculant3D', 'LinearOperatorComposition',
    'LinearOperatorDiag', 'LinearOperatorFullMatrix', 'LinearOperatorHouseholder', 'LinearOperatorIdentity',
    'LinearOperatorInversion', 'LinearOperatorKronecker', 'LinearOperatorLowRankUpdate',
    'LinearOperatorLowerTriangular', 'LinearOperatorScaledIdentity', 'LinearOperatorToeplitz',
    'LinearOperatorZeros', 'adjoint', 'band_part', 'cholesky', 'cholesky_solve', 'cross', 'det', 'diag',
    'diag_part', 'eigh', 'eigvalsh', 'einsum', 'expm', 'eye', 'global_norm', 'inv', 'l2_normalize', 'logdet',
    'logm', 'lstsq', 'lu', 'matmul', 'matrix_rank', 'matrix_transpose', 'matvec', 'norm', 'normalize', 'pinv',
    'qr', 'set_diag', 'slogdet', 'solve', 'sqrtm', 'svd', 'tensor_diag', 'tensor_diag_part', 'tensordot',
    'trace', 'transpose', 'triangular_solve', 'tridiagonal_matmul', 'tridiagonal_solve']
class LinearOperatorCirculant(_Any):
    def __init__(self, spectrum, input_output_dtype=..., is_non_singular=None, is_self_adjoint=None, is_positive_definite=None, is_square=True, name='LinearOperatorCirculant') -> None: ...
class LinearOperatorCirculant2D(_Any):
    def __init__(self, spectrum, input_output_dtype=..., is_non_singular=None, is_self_adjoint=None, is_positive_definite=None, is_square=True, name='LinearOperatorCirculant2D') -> None: ...
class LinearOperatorCirculant3D(_Any):
    def __init__(self, spectrum, input_output_dtype=..., is_non_singular=None, is_self_adjoint=None, is_positive_definite=None, is_square=True, name='LinearOperatorCirculant3D') -> None: ...
def cholesky(input, name=None) -> _Any: ...
def det(input, name=None) -> _Any: ...
def expm(input, name=None) -> _Any: ...
def logm(input, name=None) -> _Any: ...
def sqrtm(input, name=None) -> _Any: ...
