"""Trains an Estimator for two more steps in the bucket `sys.argv[1]`, on graphkit or on TensorFlow 1.15."""

import sys

import tensorflow as tf


def model(features, mode):
    weight = tf.get_variable("weight", initializer=1.0)
    step = tf.group(weight.assign(weight * 2), tf.train.get_global_step().assign_add(1))
    return tf.estimator.EstimatorSpec(mode, loss=features, train_op=step)


folder = sys.argv[1] + "/run"  # TensorFlow cannot restore from the top of a bucket.
estimator = tf.estimator.Estimator(model, folder, tf.estimator.RunConfig(keep_checkpoint_max=2))
estimator.train(lambda: tf.constant(0.0), steps=2)
print(estimator.get_variable_value("global_step"), estimator.get_variable_value("weight"))
