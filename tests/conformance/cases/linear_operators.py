"""Linear operators: values with known and unknown shapes, hints, and what keeps their structure."""

import numpy as np
import tensorflow as tf

RTOL, ATOL = 1e-6, 1e-8
la = tf.linalg


def operators(given):
    """One operator of size 4 and batch [2] per class. `given` makes a tensor of an array."""
    rng = np.random.RandomState(0)
    draw = lambda *shape: given(rng.randn(*shape))
    full = lambda *shape: la.LinearOperatorFullMatrix(given(rng.randn(*shape) + 3 * np.eye(shape[-1])), True)
    diag = la.LinearOperatorDiag(given(rng.rand(2, 4) + 1), is_positive_definite=True)
    spectrum = np.fft.fft2(rng.randn(2, 2, 2)) + 4
    return {
        "full": full(2, 4, 4),
        "diag": diag,
        "lower": la.LinearOperatorLowerTriangular(given(rng.randn(2, 4, 4) + 3 * np.eye(4))),
        "identity": la.LinearOperatorIdentity(4, [2], tf.float64),
        "scaled": la.LinearOperatorScaledIdentity(4, draw(2)),
        "householder": la.LinearOperatorHouseholder(draw(2, 4)),
        "toeplitz": la.LinearOperatorToeplitz(draw(2, 4) + 2, draw(2, 4)),
        "circulant": la.LinearOperatorCirculant(given(np.fft.fft(rng.randn(2, 4)) + 4), tf.float64),
        "circulant2d": la.LinearOperatorCirculant2D(given(spectrum), tf.float64),
        "adjoint": la.LinearOperatorAdjoint(full(2, 4, 4)),
        "inversion": la.LinearOperatorInversion(full(2, 4, 4)),
        "update": la.LinearOperatorLowRankUpdate(diag, draw(4, 2), draw(2, 2), draw(2, 4, 2)),
        "composition": la.LinearOperatorComposition([full(4, 4), diag]),
        "kronecker": la.LinearOperatorKronecker([full(2, 2, 2), full(2, 2)]),
        "blocks": la.LinearOperatorBlockDiag([full(2, 3, 3), full(1, 1)]),
    }


def values(given):
    x = given(np.random.RandomState(1).randn(3, 1, 4, 1))
    found = {
        name: [
            op.shape_tensor(),
            op.to_dense(),
            op.matmul(x, adjoint=True),
            op.solve(x),
            op.solve(la.adjoint(x), adjoint=True, adjoint_arg=True),
            op.determinant(),
            op.log_abs_determinant(),
            op.trace(),
        ]
        for name, op in operators(given).items()
    }
    with tf.Session() as session:
        return session.run(found)


def case_values():
    return values(tf.constant)


def case_values_of_unknown_sizes():
    return values(lambda array: tf.placeholder_with_default(array, [None] * array.ndim))


def described(op):
    hints = (op.is_non_singular, op.is_self_adjoint, op.is_positive_definite, op.is_square)
    return " ".join([type(op).__name__, str(op.shape), *map(str, hints)])


def case_hints_and_structure():
    ops = operators(tf.constant)
    del ops["circulant2d"]  # TensorFlow forgets its depth.
    pairs = ["diag diag", "identity full", "diag lower", "full lower"]
    return [
        {name: described(op) for name, op in ops.items()},
        {name: [type(op.H).__name__, type(op.inverse()).__name__] for name, op in ops.items()},
        {pair: described(ops[pair.split()[0]].matmul(ops[pair.split()[1]])) for pair in pairs},
        described(ops["diag"].cholesky()),
    ]


def case_functions_take_operators():
    ops, x = operators(tf.constant), tf.constant(np.random.randn(2, 4, 4))
    full = ops["full"]
    found = [tf.matmul(full, x), tf.matmul(x, full, adjoint_b=True), la.solve(full, x), la.det(full)]
    found += [la.inv(full).to_dense(), la.logdet(ops["diag"]), la.trace(full), la.diag_part(full)]
    with tf.Session() as session:
        return session.run(found)


def case_an_operator_reads_its_variable_at_each_use():
    variable = tf.Variable([1.0, 2.0], use_resource=True)
    op = la.LinearOperatorComposition([la.LinearOperatorDiag(variable)] * 2)
    with tf.control_dependencies([variable.assign([3.0, 4.0])]):
        later = op.determinant()
    with tf.Session() as session:
        session.run(variable.initializer)
        return [len(op.trainable_variables), session.run(later)]


def case_sums():
    from tensorflow.python.ops.linalg.linear_operator_addition import add_operators

    ops = operators(tf.constant)
    sums = [add_operators([ops["identity"], ops[other]])[0] for other in ("scaled", "diag", "lower", "full")]
    with tf.Session() as session:
        return [[type(op).__name__, session.run(op.to_dense())] for op in sums]


def refuse_a_hint_against_the_structure():
    la.LinearOperatorDiag([1.0, 2.0], is_self_adjoint=False)


def refuse_a_negative_size():
    la.LinearOperatorIdentity(-2)


def refuse_parts_of_two_dtypes():
    la.LinearOperatorKronecker([la.LinearOperatorIdentity(2), la.LinearOperatorIdentity(2, dtype=tf.float64)])


def refuse_a_singular_matrix():
    with tf.Session() as session:
        session.run(la.LinearOperatorFullMatrix([[1.0, 2.0], [2.0, 4.0]]).assert_non_singular())


def case_a_logarithm_with_eigenvalues_on_the_cut_is_undone():
    matrices = np.random.RandomState(42).uniform(-1, 1, [12, 31, 31]).astype("complex128")
    with tf.Session() as session:
        return np.abs(session.run(la.expm(la.logm(matrices))) - matrices).max() < 1e-6
