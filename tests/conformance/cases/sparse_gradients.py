"""What functions make of the IndexedSlices that a gather's gradient is."""

import tensorflow as tf


def case_identity_makes_them_dense():
    x = tf.constant([1.0, 2.0, 3.0])
    with tf.Session() as sess:
        return sess.run(tf.identity(tf.gradients(tf.gather(x, [2, 0, 2]) ** 2, x)[0]))
