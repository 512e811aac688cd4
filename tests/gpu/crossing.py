"""Prints, for each named program, the most bytes that a warm step moves beyond its feeds and its fetches."""

import json
import sys

import numpy as np
import stand_in
import tensorflow as tf
from bus import Bus

random = np.random.RandomState(0)
normal = lambda *shape: random.randn(*shape).astype(np.float32)
words = lambda *shape: random.randint(0, 20000, shape).astype(np.int32)
size = lambda: random.randint(17, 33)
table = lambda: tf.get_variable("table", [20000, 64])


def trained(y, optimizer=tf.train.AdamOptimizer):
    loss = tf.reduce_mean(tf.square(y))
    return [loss, optimizer(1e-3).minimize(loss)]


def fixed_shapes():
    x, training = tf.placeholder(tf.float32, [None, 256]), tf.placeholder(tf.bool, [])
    y = tf.layers.batch_normalization(tf.layers.dense(x, 256), training=training)
    y = tf.layers.dense(tf.layers.dropout(y, training=training), 4)
    return [trained(y), tf.get_collection(tf.GraphKeys.UPDATE_OPS)[0]], lambda: {
        x: normal(32, 256),
        training: True,
    }


def images():
    x = y = tf.placeholder(tf.float32, [4, None, None, 3])
    for _ in range(3):
        y = tf.layers.conv2d(y, 32, 3, activation=tf.nn.relu)
    return trained(y), lambda: {x: normal(4, size(), size(), 3)}


def unpaddable():
    """Each set of shapes is compiled, so that the loop stays on the device."""
    x = tf.placeholder(tf.float32, [None, 64])
    turn = lambda i, y: (i + 1, tf.matrix_inverse(y))
    square = tf.matmul(y := tf.layers.dense(x, 64), y, transpose_b=True) + tf.eye(tf.shape(x)[0])
    y = tf.while_loop(lambda i, y: i < 2, turn, (0, square), back_prop=False)[1]
    return tf.reduce_sum(y), lambda: {x: normal(random.randint(30, 33), 64)}


def sentences():
    ids = tf.placeholder(tf.int32, [8, None])
    y = tf.layers.dense(tf.layers.dense(tf.nn.embedding_lookup(table(), ids), 256, tf.nn.relu), 4)
    return trained(y), lambda: {ids: words(8, size())}


def attention():
    a, b = (tf.placeholder(tf.float32, [4, None, 128]) for _ in "ab")
    weights = tf.nn.softmax(tf.matmul(tf.layers.dense(a, 128), tf.layers.dense(b, 128), transpose_b=True))
    return trained(tf.matmul(weights, b)), lambda: {a: normal(4, size(), 128), b: normal(4, size(), 128)}


def recurrence():
    ids, lengths = tf.placeholder(tf.int32, [8, None]), tf.placeholder(tf.int32, [8])
    rows = tf.nn.embedding_lookup(table(), ids)
    y, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(64), rows, lengths, dtype=tf.float32)
    return trained(y), lambda: {ids: words(8, size()), lengths: random.randint(1, 17, 8).astype(np.int32)}


def bags():
    ids = tf.sparse_placeholder(tf.int64, [None, None])
    y = tf.layers.dense(tf.nn.embedding_lookup_sparse(table(), ids, None, combiner="mean"), 4)

    def feed():
        places = np.array([(row, i) for row in range(16) for i in range(size())])
        return {ids: (places, words(len(places)).astype(np.int64), np.array([16, 32]))}

    return trained(y), feed


def lookups():
    ids = tf.placeholder(tf.int32, [None])
    return tf.reduce_sum(tf.nn.embedding_lookup(table(), ids)), lambda: {ids: words(size())}


def target_network():
    return tf.get_variable("target", [20000, 64]).assign(table()).op, dict


def pinned_table():
    ids = tf.placeholder(tf.int32, [8, 16])
    with tf.device("/cpu:1"):
        rows = tf.nn.embedding_lookup(table(), ids)
    return trained(tf.layers.dense(rows, 4)), lambda: {ids: words(8, 16)}


def excess(build, bus):
    with tf.Graph().as_default():
        fetches, feed = build()
        session = tf.Session(config=tf.ConfigProto(device_count={"CPU": 2} if build is pinned_table else {}))
        session.run(tf.global_variables_initializer())
        found = []
        for _ in range(24):
            given = feed()
            fed = sum(np.asarray(x).nbytes for x in tf.nest.flatten(list(given.values())))
            found.append((fed, *bus.during(lambda: session.run(fetches, given))))  # noqa: B023
    return max(found[12:], key=lambda step: step[1] + step[2] - step[0])


stand_in.pretend()
bus = Bus(setattr)
print(json.dumps({name: excess(globals()[name], bus) for name in sys.argv[1:]}))
