"""An embedding that is looked up inside a loop has a sparse gradient: the rows used, and row 0."""

import numpy as np
import tensorflow as tf


def summed_rows():
    ids = tf.placeholder(tf.int32, [None])
    table = tf.Variable(np.ones((3, 1), np.float32))
    total = tf.foldl(lambda so_far, i: so_far + tf.nn.embedding_lookup(table, i), ids, tf.zeros(1))
    return ids, table, tf.reduce_sum(total)


def trained_with(optimizer):
    ids, table, loss = summed_rows()
    train = optimizer.minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for used in ([0, 1], [1, 2], [1, 2], [0, 1]):
            session.run(train, {ids: used})
        return session.run(table)


def case_kind_of_gradient():
    _, table, loss = summed_rows()
    return isinstance(tf.gradients(loss, table)[0], tf.IndexedSlices)


def case_momentum():
    return trained_with(tf.train.MomentumOptimizer(0.1, 0.9))


def case_momentum_through_a_branch():
    ids = tf.placeholder(tf.int32, [None])
    table = tf.Variable(np.ones((3, 1), np.float32))
    rows = tf.cond(tf.size(ids) > 0, lambda: tf.gather(table, ids), lambda: tf.gather(table, ids) * 2)
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(rows))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for used in ([0, 1], [1, 2], [1, 2]):
            session.run(train, {ids: used})
        return session.run(table)
