"""Results that must not change when a step moves from NumPy to XLA (its 17th run), or is compiled at once."""

import numpy as np
import tensorflow as tf


def first_and_last(fetch, feed, runs=20):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        seen = [session.run(fetch, feed) for _ in range(runs)]
    return [seen[0], seen[-1]]


def saturated_critic(batch, loss_of):
    """Three training steps of a critic that is sure of itself: its sigmoid is exactly 1."""
    x = tf.placeholder(tf.float32, [batch, 2])
    w = tf.Variable([[10.0], [10.0]])
    loss = loss_of(tf.sigmoid(tf.matmul(x, w)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        losses = [session.run([loss, train], {x: [[1, 1], [0.1, -0.2]]})[0] for _ in range(3)]
        return losses, session.run(w)


def case_epsilon_in_log_training_open_batch():
    return saturated_critic(None, lambda p: -tf.reduce_mean(tf.log(1.0 - p + 1e-8)))


def case_epsilon_first_in_log_training():
    return saturated_critic(None, lambda p: -tf.reduce_mean(tf.log(1e-8 + (1.0 - p))))


def case_epsilon_in_cross_entropy_training():
    y = np.array([[1.0], [0.0]], np.float32)
    return saturated_critic(
        None, lambda p: -tf.reduce_mean(y * tf.log(p + 1e-10) + (1 - y) * tf.log(1 - p + 1e-10))
    )


def case_keras_binary_crossentropy_of_a_sure_prediction():
    y = tf.constant([[0.0], [1.0]])
    return saturated_critic(None, lambda p: tf.reduce_mean(tf.keras.backend.binary_crossentropy(y, p * 1.0)))


def case_floor_division_of_floats_by_a_constant():
    x = tf.placeholder(tf.float32, [None])
    return first_and_last(x // 41.0, {x: [41.0, 82.0, 164.0]})


def case_fraction_of_the_largest_is_one():
    x = tf.placeholder(tf.float32, [None])
    return first_and_last(tf.equal(x / tf.reduce_max(x), 1.0), {x: [3.0, 41.0, 12.0]})


def case_cast_to_uint8_out_of_range():
    x = tf.placeholder(tf.float32, [None])
    return first_and_last(tf.cast(x, tf.uint8), {x: [-3.0, 100.0, 256.0, 300.0]})


def case_distance_between_equal_points():
    a, b = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    points = np.random.RandomState(0).randn(8).astype(np.float32)
    return first_and_last(tf.sqrt(a * a + b * b - 2 * a * b), {a: points, b: points.copy()})


def case_integer_power_with_a_large_exponent():
    a, b = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None])
    return first_and_last(tf.pow(a, b), {a: [0, 2, 3], b: [64, 64, 65]})


def case_top_k_with_nan():
    x = tf.placeholder(tf.float32, [None, 3])
    first, last = first_and_last(tf.nn.top_k(x, 2).indices, {x: [[np.nan, 3.0, 1.0]]})
    return bool((first == last).all())


def case_underflow_is_zero():
    x = tf.placeholder(tf.float32, [None])
    return first_and_last(tf.exp(x) * 1e-5 > 0, {x: [-80.0, -10.0]})
