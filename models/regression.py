"""Fit one dense layer to three rows, from scaled inputs and from one-hot inputs."""

import numpy as np
import tensorflow as tf

INPUTS = np.tile(np.arange(-7, 15, 3), (3, 1))
LABELS = np.tile(np.arange(3, 25, 3), (3, 1))


def build(one_hot=False):
    """The model. Its tensors are named inputs, labels, rate, outputs and loss; its step is train."""
    inputs = tf.placeholder(tf.float32, [None, 8], "inputs")
    labels = tf.placeholder(tf.float32, [None, 8], "labels")
    rate = tf.placeholder(tf.float32, [], "rate")
    x = tf.layers.flatten(tf.one_hot(tf.cast(inputs, tf.int32) + 7, 22)) if one_hot else inputs / 24
    weights = tf.Variable(tf.truncated_normal([int(x.shape[1]), 8], stddev=0.1, seed=1), name="weights")
    outputs = tf.nn.leaky_relu(
        tf.matmul(x, weights) + tf.Variable(tf.zeros([8]), name="bias"), name="outputs"
    )
    loss = tf.reduce_mean(tf.square(outputs - labels / 24), axis=1, name="loss")
    tf.train.AdamOptimizer(rate).minimize(loss, name="train")


def fit(one_hot, steps=4000):
    """The mean squared error after training."""
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.set_random_seed(0)
        build(one_hot)
        sess.run(tf.global_variables_initializer())
        feed = {"inputs:0": INPUTS, "labels:0": LABELS, "rate:0": 0.001}
        for _ in range(steps):
            sess.run("train", feed)
        return sess.run("loss:0", feed).mean()


if __name__ == "__main__":
    print("scaled inputs, mean squared error: %.3g" % fit(one_hot=False))
    print("one-hot inputs, mean squared error: %.3g" % fit(one_hot=True))
