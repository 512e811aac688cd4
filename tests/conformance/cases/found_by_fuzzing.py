"""Faults that scripts/fuzz_graphs.py found, each cut down to a few lines."""

import numpy as np
import tensorflow as tf

X = np.float32([[0.5, -1, 2], [1.5, 0.25, -0.75]])


def run(fetches, feed=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches, feed)


def case_second_gradient_of_a_branch_with_unknown_sizes():
    x, first = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.bool, [])
    y = tf.cond(first, lambda: tf.tanh(tf.sin(x)), lambda: tf.exp(tf.boolean_mask(x, x[:, 0] > 1)))
    grads = tf.gradients(tf.sin(tf.gradients(y, x)[0]), x)
    return [run(grads, {x: X, first: taken}) for taken in (True, False)]
