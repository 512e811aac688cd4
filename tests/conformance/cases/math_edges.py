"""Edges of math, linear algebra and random ops: refusals, streams over several runs, unknown shapes."""

import numpy as np
import tensorflow as tf

SINGULAR = np.float32([[1, 2], [2, 4]])
X = np.random.RandomState(0).uniform(-1, 1, (2, 3, 4)).astype(np.float32)


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def hidden(value, shape=None):
    """A tensor whose value, and by default whose shape, is not known while the graph is built."""
    return tf.placeholder_with_default(value, shape)


def case_each_random_op_advances_its_stream():
    tf.set_random_seed(7)
    draws = [
        tf.random_uniform([3], 0, 9, tf.int64, seed=1),
        tf.random_normal([3], dtype=tf.float64, seed=1),
        tf.random_shuffle(tf.range(7), seed=1),
        tf.random_shuffle([b"a", b"b", b"c"], seed=1),
        tf.multinomial(X[0], 5, seed=1),
        tf.random_gamma([2], [0.5, 3], seed=1),
        tf.random_poisson([2.0, 40], [2], seed=1),
        tf.random_uniform([0, 2], seed=1),
    ]
    with tf.Session() as sess:
        return [sess.run(draws) for _ in range(3)]


def case_long_draws():
    functions = [tf.random_uniform, tf.random_normal, tf.truncated_normal]
    return [run(f([150001], seed=2))[::10000] for f in functions]


def case_seeds():
    found = [tf.get_seed(None), tf.get_seed(5), tf.get_seed(-1)]
    tf.set_random_seed(0)
    return found + [tf.get_seed(0), tf.get_seed(2**40)]


def case_a_graph_seed_repeats_and_no_seed_does_not():
    free = tf.random_normal([8])
    tf.set_random_seed(3)
    first, second = tf.random_normal([8]), tf.random_normal([8])
    return [np.array_equal(run(a), run(b)) for a, b in ((free, free), (first, first), (first, second))]


def case_default_names():
    x = tf.ones([2, 2])
    built = [tf.reduce_mean(x), tf.argmax(x), x @ x, abs(x), tf.clip_by_value(x, 0, 1), tf.clip_by_norm(x, 1)]
    built += [tf.random_normal([1]), tf.random_uniform([1], name="u"), tf.tensordot(x, x, 1), tf.trace(x)]
    built += [tf.reduce_sum(x, name="total"), tf.global_norm([x]), tf.add_n([x, x]), tf.cholesky(x)]
    return [tensor.name for tensor in built]


def case_clipping_keeps_slices_and_none():
    slices = tf.IndexedSlices(tf.constant([[3.0, 4]]), tf.constant([1]), tf.constant([3, 2]))
    (clipped, missing), norm = tf.clip_by_global_norm([slices, None], 1.0)
    others = [tf.clip_by_norm(slices, 2.0), tf.clip_by_value(slices, 0.0, 3.5), tf.scalar_mul(2, slices)]
    infinite = tf.clip_by_global_norm([tf.constant([np.inf, 1])], 1.0)[0]
    return [missing, run([norm, infinite] + [s.values for s in [clipped] + others])]


def case_half_precision_and_integers():
    half, whole = tf.cast(X, tf.float16), tf.constant([[100, 100], [-7, 2]], tf.int32)
    small = tf.cast(whole, tf.int8)
    return run(
        [tf.reduce_max(half, 1), whole @ whole, tf.reduce_sum(small), tf.cumsum(small), tf.argmin(small)]
    )


def case_unknown_shapes():
    x, batch = hidden(X), hidden(X, [None, None, 4])
    spectrum = tf.signal.stft(batch, 4, 2)
    built = [tf.matmul(x, x, transpose_b=True), tf.norm(x, axis=-1), tf.tensordot(batch, X[0].T, 1)]
    built += [tf.einsum("bij,kj->bik", batch, tf.constant(X[0])), spectrum, tf.signal.frame(x, 3, 1)]
    built += [
        tf.reduce_logsumexp(batch, 1),
        tf.matrix_solve_ls(hidden(X[0]), hidden(X[1])),
        tf.linspace(0.0, 1, hidden(3, [])),
    ]
    return [[str(built[i].shape) for i in (2, 3, 4, 6)], run(built)]


def case_second_derivatives():
    x = tf.constant(X[0].astype(np.float64))
    gram = tf.matmul(x, x, transpose_b=True)
    losses = [tf.linalg.logdet(gram), tf.matrix_inverse(gram), tf.reduce_prod(x), tf.reduce_max(x, 0) ** 2]
    return run([tf.gradients(tf.gradients(loss, x)[0] ** 2, x) for loss in losses])


def case_empty_operands():
    empty = hidden(np.zeros((0, 2, 2), np.float32))
    functions = [tf.cholesky, tf.matrix_inverse, tf.matrix_determinant, tf.cumsum, tf.self_adjoint_eigvals]
    return run([f(empty) for f in functions] + [tf.matmul(tf.ones([2, 0]), tf.ones([0, 3]))])


def refuse_inverting_a_singular_matrix():
    run(tf.matrix_inverse(hidden(SINGULAR)))


def refuse_solving_with_a_zero_on_the_diagonal():
    run(tf.matrix_triangular_solve(hidden(SINGULAR - 1), SINGULAR))


def refuse_cholesky_of_an_indefinite_matrix():
    run(tf.cholesky(hidden(-SINGULAR)))


def refuse_matmul_of_vectors():
    tf.matmul([1.0], [1.0])


def refuse_matmul_of_two_dtypes():
    tf.matmul(SINGULAR, SINGULAR.astype(np.float64))


def refuse_an_axis_out_of_range():
    tf.reduce_sum(X, 3)


def refuse_argmax_of_an_empty_axis():
    run(tf.argmax(hidden(X[:0])))


def refuse_sqrt_of_integers():
    tf.sqrt(4)


def refuse_an_empty_integer_range():
    run(tf.random_uniform([1], 3, hidden(3, []), tf.int32))


def refuse_a_crop_larger_than_the_input():
    run(tf.random_crop(hidden(X), [3, 3, 3]))


def refuse_einsum_with_sizes_that_differ():
    tf.einsum("ij,jk->ik", tf.constant(X[0]), tf.constant(X[0]))


def case_a_normal_quantile_is_flat_outside_its_range():
    p = tf.constant([0, 0.3, 1, -1, 2.0])
    quantile = tf.distributions.Normal(0.0, 1.0).quantile(p)
    with tf.Session() as session:
        return session.run([quantile, tf.gradients(quantile, p)])
