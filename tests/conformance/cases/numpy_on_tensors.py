"""NumPy's functions, called on tensors."""

import numpy as np
import tensorflow as tf


def case_numpy_reduces_a_list_of_tensors():
    a, b = tf.constant([1.0, 2.0]), tf.constant([3.0, 5.0])
    with tf.Session() as sess:
        return sess.run([np.sum([a, b]), np.prod([a, b, 2.0]), np.array([a, b])[1]])


def case_numpy_gives_the_static_shape():
    return np.shape(tf.zeros([2, 3])).as_list()
