import numpy as np
import pytest

import graphkit as tf


def test_a_mini_batch_step_keeps_each_centre_the_mean_of_all_it_has_seen():
    """TensorFlow races on its counts here, so the expected values are worked out by hand."""
    points = tf.constant([[1.0, 0.0], [2.0, 3.0], [9.0, 9.0]])
    means = tf.contrib.factorization.KMeans(points, 2, [[0.0, 0.0], [7.0, 7.0]], use_mini_batch=True)
    *_, start, step = means.training_graph()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for op in (start, step, start, step):
            sess.run(op)
        np.testing.assert_allclose(sess.run("clusters:0"), [[6 / 5, 6 / 5], [25 / 3, 25 / 3]], rtol=1e-6)


def test_an_unsupported_start_is_refused():
    with pytest.raises(tf.UnsupportedError, match="kmeans_plus_plus"):
        tf.contrib.factorization.KMeans(tf.zeros([3, 2]), 2, "kmeans_plus_plus")
