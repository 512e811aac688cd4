"""Scripts that score images overwrite the static batch size of a stored network."""

import numpy as np
import tensorflow as tf


def case_later_tensors_take_the_fed_size():
    batch = tf.expand_dims(tf.placeholder(tf.float32, [2]), 0)
    doubled = tf.tanh(batch * 2)
    batch.__dict__["_shape_val"] = tf.TensorShape([None, 2])
    total = tf.reduce_sum(tf.matmul(doubled, tf.ones([2, 3])), 1)
    with tf.Session() as sess:
        values = [sess.run(total, {batch: np.ones((n, 2))}) for n in (3, 1, 2)]
    return [str(batch.shape), str(doubled.shape), values]


def refuse_a_size_that_the_new_shape_lacks():
    x = tf.placeholder(tf.float32, [1, 2])
    x._shape_val = tf.TensorShape([None, 2])
    tf.Session().run(x, {x: np.ones((1, 3))})
