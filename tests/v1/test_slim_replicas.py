import pytest

import graphkit as tf


def test_slim_applies_the_mean_gradient_of_the_replicas(tmp_path):
    with tf.Graph().as_default():
        optimizer = tf.train.SyncReplicasOptimizer(tf.train.GradientDescentOptimizer(0.1), 2)
        step = tf.contrib.slim.learning.create_train_op(tf.Variable(1.0, name="w") ** 2, optimizer)
        tf.contrib.slim.learning.train(step, str(tmp_path), number_of_steps=3, sync_optimizer=optimizer)
    assert tf.train.load_variable(str(tmp_path), "w") == pytest.approx(0.8**3)
