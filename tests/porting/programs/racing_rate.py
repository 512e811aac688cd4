"""A learning rate that reads the global step, with nothing to order it and the increment."""

import numpy as np
import tensorflow as tf

step = tf.train.get_or_create_global_step()
x = tf.placeholder(tf.float32, [4, 3])
loss = tf.reduce_mean(tf.layers.dense(x, 2) ** 2)
with tf.control_dependencies([loss]):  # By then TensorFlow has nearly always made the increment.
    rate = 0.1 / (1 + tf.cast(step, tf.float32))
warm_up = tf.minimum(1.0, (1 + tf.cast(step, tf.float32)) / 8)
train = tf.group(tf.train.GradientDescentOptimizer(rate * warm_up).minimize(loss), step.assign_add(1))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run([train, loss, rate], {x: np.random.rand(4, 3)})
