import numpy as np
import tensorflow as tf
from recording import Record, floats
from tensorflow.python.ops import gen_math_ops

L = tf.linalg
A, B = floats(2, 3, 3, dtype=np.float64), floats(2, 3, 2, seed=1, dtype=np.float64)
POSITIVE = A @ A.transpose(0, 2, 1) + np.eye(3)
Z = A + 1j * A[::-1]
FLAGS = [(False, False), (False, True), (True, False), (True, True)]


def exact(covers, build, *inputs, **options):
    return Record(covers, build, *inputs, rtol=1e-9, atol=1e-10, **options)


def products(a, b):
    return [tf.matmul(a, b, *flags) for flags in FLAGS] + [tf.matmul(a, b, adjoint_a=True)]


def unsigned(values, *bases):
    return [values] + [basis * basis for basis in bases]


def einsums(a, b):
    equations = ["bij,bjk->bik", "...ij,...jk", "aij,bjk->ki", "bij,bjk->"]
    others = [tf.einsum("bij->jb", a), tf.einsum("ii", a[0]), tf.einsum("bij,bjk,bil->lk", a, b, b)]
    return [tf.einsum(equation, a, b) for equation in equations] + others


def tensordots(a, b):
    batch, unranked = tf.placeholder_with_default(a, [None, 3, 3]), tf.placeholder_with_default(a, None)
    known = [tf.tensordot(a, b[0], 1), tf.tensordot(a, b, [[0, -1], [2, 1]]), tf.tensordot(b[0], b[1], 0)]
    return known + [tf.tensordot(batch, b, [1, 1]), tf.tensordot(unranked, b[0], 1)]


def norms(a):
    vectors = [tf.norm(a, order, 1) for order in ("euclidean", 1, 3, np.inf)]
    return vectors + [tf.norm(a, order, (-2, -1), True) for order in ("fro", 1, np.inf)] + [L.normalize(a)]


def tridiagonal(a, b):
    sequence = (a[:, 0, :2], a[:, 1], a[:, 2, 1:])
    solved = [L.tridiagonal_solve(a, b), L.tridiagonal_solve(sequence, b[..., 0], "sequence")]
    return solved + [L.tridiagonal_matmul(a, b), L.tridiagonal_matmul(a, b, "matrix")]


RECORDS = {
    "matmul": exact("MatMul", products, Z[0], Z[1]),
    "batches": exact(
        "BatchMatMulV2 BatchMatMul",
        lambda a, b: products(a, b) + [gen_math_ops.batch_mat_mul(a, b)],
        Z,
        Z[::-1],
    ),
    "one_right_matrix": exact("BatchMatMulV2", products, Z, Z[1]),
    "one_left_matrix": exact("BatchMatMulV2", lambda a, b: [products(a, b), L.matvec(b, a[0])], A[0], A),
    "einsum": exact("Einsum", einsums, A, B),
    "tensordot": exact("MatMul", tensordots, A, B),
    "cross": exact("Cross", lambda a: [tf.cross(a, a[::-1]), tf.trace(a)], A),
    "transposes": exact(
        "MatrixTranspose", lambda z: [L.adjoint(z), L.transpose(tf.placeholder_with_default(z, None))], Z
    ),
    "norms": exact("Sum", norms, A),
    "spectral_norm": exact("Svd", lambda a: tf.reshape(tf.norm(a, 2, (1, 2)), [2]), B),
    "cholesky": exact(
        "Cholesky", lambda a, b: [L.cholesky_solve(L.cholesky(a), b), L.logdet(a)], POSITIVE, B
    ),
    "solve": exact(
        "MatrixSolve MatrixInverse", lambda a, b: [L.solve(a, b), L.solve(a, b, True), L.inv(a)], A, B
    ),
    "triangular": exact(
        "MatrixTriangularSolve", lambda a, b: [L.triangular_solve(a, b, *f) for f in FLAGS], A, B
    ),
    "determinant": exact("MatrixDeterminant", L.det, A),
    "slogdet": exact("LogMatrixDeterminant", lambda a: list(L.slogdet(a)), A, grad=False),
    "qr": exact("Qr", lambda b: list(L.qr(b)), B),
    "full_bases": exact("Qr Svd", lambda b: [list(L.qr(b, True)), unsigned(*L.svd(b, True))], B, grad=False),
    "svd": exact("Svd", lambda b: unsigned(*L.svd(b)), B),
    "eigh": exact("SelfAdjointEigV2", lambda a: [unsigned(*L.eigh(a)), L.eigvalsh(a)], A),
    "lu": exact("Lu", lambda a: list(L.lu(a)), A, grad=False),
    "least_squares": exact(
        "Cholesky", lambda a, b: [L.lstsq(b, a, 0.1), L.lstsq(L.transpose(b), a[:, :2])], A, B
    ),
    "rank_deficient": exact(
        "Svd",
        lambda a: [L.pinv(a), L.matrix_rank(a), L.lstsq(a, B[0], fast=False)],
        [[1.0, 2], [2, 4], [3, 6]],
        grad=False,
    ),
    "expm": exact("MatrixExponential", L.expm, A * 3),
    "sqrtm": exact("MatrixSquareRoot", L.sqrtm, POSITIVE + A / 4),
    "logm": exact("MatrixLogarithm", L.logm, Z, grad=False),
    "tridiagonal": exact("TridiagonalSolve", tridiagonal, A, B),
}
