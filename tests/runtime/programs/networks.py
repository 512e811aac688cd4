"""Trains small networks from fixed weights and prints, as JSON, their losses and compiled programs."""

import json

import numpy as np
import tensorflow as tf


def cnn(x):
    x = tf.layers.max_pooling2d(
        tf.layers.conv2d(tf.reshape(x, [-1, 6, 6, 1]), 4, 3, activation=tf.nn.relu), 2, 2
    )
    return tf.nn.dropout(tf.layers.flatten(x), rate=0.25)


def lstm(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(5), tf.reshape(x, [-1, 6, 6]), dtype=tf.float32)[1].h


def normalized(x):
    return tf.nn.relu(tf.layers.batch_normalization(tf.layers.dense(x, 7), training=True))


def trained(network):
    tf.set_random_seed(1)
    x, labels = tf.placeholder(tf.float32, [None, 36]), tf.placeholder(tf.int32, [None])
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(network(x), 3))
    step = [
        loss,
        tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss),
        tf.get_collection(tf.GraphKeys.UPDATE_OPS),
    ]
    random = np.random.RandomState(0)
    feeds = [{x: random.randn(rows, 36), labels: random.randint(0, 3, rows)} for rows in (16, 16, 10, 16, 10)]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        losses = [float(sess.run(step, feed)[0]) for feed in feeds]
        (segment,) = tf.lower(sess, step, feeds[0]).steps
        sums = [float(np.abs(value).sum()) for value in sess.run(tf.global_variables())]
    return {"losses": losses, "sums": sums, "program": segment.lowered.compile().as_text()}


found = {}
for network in (cnn, lstm, normalized):
    with tf.Graph().as_default():
        found[network.__name__] = trained(network)
print(json.dumps(found))
