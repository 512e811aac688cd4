"""One network with its channels first and last, taking turns. TensorFlow 1.15 has no NCHW on a CPU.

graphkit run layouts.py
"""

import time

import numpy as np
import tensorflow as tf


def step(layout):
    shape = (32, 3, 32, 32) if layout == "channels_first" else (32, 32, 32, 3)
    x = y = tf.placeholder(tf.float32, shape)
    for filters in (32, 64):
        y = tf.layers.conv2d(y, filters, 3, padding="same", data_format=layout)
        y = tf.layers.batch_normalization(y, 1 if layout == "channels_first" else -1, training=True)
        y = tf.layers.max_pooling2d(tf.nn.relu(y), 2, 2, data_format=layout)
    loss = tf.reduce_mean(tf.square(tf.layers.dense(tf.layers.flatten(y), 10)))
    return tf.train.AdamOptimizer().minimize(loss), {x: np.random.randn(*shape).astype(np.float32)}


def seconds(fetch, feed):
    start = time.perf_counter()
    for _ in range(5):
        session.run(fetch, feed)
    return time.perf_counter() - start


steps, session = [step("channels_first"), step("channels_last")], tf.Session()
session.run(tf.global_variables_initializer())
first, last = np.array([[seconds(*each) for each in steps] for _ in range(16)])[1:].T
print("NCHW takes %.2f times as long as NHWC" % np.median(first / last))
