"""A 20-layer network's loss, from the same weights, with each of the common optimizers."""

import numpy as np
import tensorflow as tf

RTOL = 2e-3


def losses(optimizer):
    random = np.random.RandomState(0)
    inputs = random.randn(32, 12).astype(np.float32)
    x = tf.constant(inputs)
    for _ in range(20):
        weights = tf.Variable(np.linalg.qr(random.randn(12, 12))[0].astype(np.float32))
        x = tf.tanh(tf.matmul(x, weights) + tf.Variable(tf.zeros([12])))
    loss = tf.reduce_mean(tf.square(x - np.tanh(inputs[:, ::-1]) / 2))
    train = optimizer.minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        path = np.array([sess.run([loss, train])[0] for _ in range(61)][::10])
    return [path, (np.diff(path) < 0).all()]


def case_adam():
    return losses(tf.train.AdamOptimizer(0.001))


def case_adagrad():
    return losses(tf.train.AdagradOptimizer(0.02))


def case_rmsprop():
    return losses(tf.train.RMSPropOptimizer(0.001))
