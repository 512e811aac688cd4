"""Trains in float64, which repays compiles, over two batch sizes. Prints a digest of the weights."""

import hashlib

import numpy as np
import tensorflow as tf

tf.set_random_seed(1)
random = np.random.RandomState(0)
h = x = tf.placeholder(tf.float64, [None, 64])
for _ in range(3):
    h = tf.nn.dropout(tf.layers.dense(h, 64, tf.tanh), rate=0.1)
train = tf.train.AdamOptimizer(0.01).minimize(tf.reduce_mean(tf.square(h - x)))
batches = [random.randn(n, 64) for n in (3000, 3100)]
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(400):
        session.run(train, {x: batches[step % 2]})
    print(hashlib.sha256(b"".join(w.tobytes() for w in session.run(tf.global_variables()))).hexdigest())
