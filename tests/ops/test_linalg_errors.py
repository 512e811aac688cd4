"""Matrices that TensorFlow refuses are refused by NumPy and by XLA alike."""

import pytest

import graphkit as tf
from graphkit.runtime import settings

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda a: tf.linalg.inv(a), "not invertible"),
        (lambda a: tf.linalg.triangular_solve(a - 1, a), "not invertible"),
        (lambda a: tf.linalg.cholesky(-a), "Cholesky decomposition was not successful"),
    ],
)
def test_a_bad_matrix_is_refused(build, message, engine):
    with tf.Graph().as_default(), settings.using(engine=engine), tf.Session() as session:
        a = tf.placeholder(tf.float32, [2, 2])
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            session.run(build(a), {a: SINGULAR})
