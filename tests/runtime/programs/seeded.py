"""Trains a long recurrence, which repays compiles, over two batch sizes. Prints a digest of the weights."""

import hashlib

import numpy as np
import tensorflow as tf

tf.set_random_seed(1)
random = np.random.RandomState(0)
x = tf.placeholder(tf.float32, [None, 1000, 4])
h, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), tf.nn.dropout(x, rate=0.1), dtype=tf.float32)
train = tf.train.AdamOptimizer(0.01).minimize(tf.reduce_mean(tf.square(h - x)))
batches = [random.randn(n, 1000, 4) for n in (2, 3)]
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(800):
        session.run(train, {x: batches[step % 2]})
    print(hashlib.sha256(b"".join(w.tobytes() for w in session.run(tf.global_variables()))).hexdigest())
