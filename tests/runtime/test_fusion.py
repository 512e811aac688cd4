import jax
import numpy as np
import pytest

import graphkit as tf


def barriers(result, feed):
    with tf.Session() as sess:
        return str(tf.lower(sess, result, feed)).count("optimization_barrier")


def running_sum(x, steps):
    """Each step adds a product to a total that the next product reads."""
    total = x
    for _ in range(steps):
        total = total + tf.matmul(total, x)
    return total


def test_a_chain_through_many_products_is_cut():
    x, value = tf.placeholder(tf.float32, [2, 2]), np.float32([[0.1, 0.2], [-0.3, 0.1]])
    total = running_sum(x, 12)
    assert barriers(total, {x: value}) == 3
    with tf.Session() as sess:
        expected = value @ np.linalg.matrix_power(np.eye(2) + value, 12)
        np.testing.assert_allclose(sess.run(total, {x: value}), expected, rtol=1e-5)


def test_a_short_chain_stays_whole():
    x = tf.placeholder(tf.float32, [2, 2])
    assert barriers(running_sum(x, 4), {x: np.eye(2)}) == 0


def test_jax_differentiates_through_the_cuts():
    x, value = tf.placeholder(tf.float32, [1, 1]), np.float32([[0.1]])
    with tf.Session() as sess:
        module = tf.to_flax(sess, inputs=x, outputs=running_sum(x, 6))
    slope = jax.grad(lambda a: module(a).sum())(value)
    np.testing.assert_allclose(slope, [[1.1**6 + 0.6 * 1.1**5]], rtol=1e-5)


@pytest.mark.parametrize("kind", ["pool", "random"])
def test_a_tiny_loop_may_hold_a_barrier(kind):
    def step(y):
        if kind == "pool":
            return tf.nn.max_pool(y, [1, 1, 2, 1], [1, 1, 1, 1], "SAME") + 1
        return tf.cond(tf.reduce_sum(y) > 0, lambda: y + tf.ceil(tf.random_uniform([], 0.5, 1)), lambda: y)

    x = tf.placeholder(tf.float32, [1, 1, 2, 1])
    y = tf.while_loop(lambda y: tf.reduce_sum(y) < 7, step, [x])
    assert tf.Session().run(y, {x: np.ones((1, 1, 2, 1))}).ravel().tolist() == [4, 4]
