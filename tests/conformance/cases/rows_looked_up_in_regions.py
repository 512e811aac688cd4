"""Which rows of an embedding an optimizer moves, when it is looked up in loops and branches.

A loop's gradient lists the rows used and row 0. A branch that looks rows up lists all of them when not taken.
"""

import numpy as np
import tensorflow as tf

STEPS = [([0, 1], True), ([2, 3], True), ([4, 4], True), ([2, 1], False), ([3, 3], True), ([4, 1], True)]


def trained(loss_of, optimizer=None, use_resource=False):
    """The kind of the gradient, and the table after each step."""
    ids, flag = tf.placeholder(tf.int32, [2]), tf.placeholder(tf.bool, [])
    table = tf.Variable(np.linspace(0.1, 1, 12, dtype=np.float32).reshape(6, 2), use_resource=use_resource)
    optimizer = optimizer or tf.train.MomentumOptimizer(0.1, 0.9)
    pairs = optimizer.compute_gradients(loss_of(table, ids, flag), [table])
    train = optimizer.apply_gradients(pairs)
    tables = []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for used, taken in STEPS:
            session.run(train, {ids: used, flag: taken})
            tables.append(session.run(table))
    return isinstance(pairs[0][0], tf.IndexedSlices), tables


def score(table, ids):
    return tf.reduce_sum(tf.sin(tf.nn.embedding_lookup(table, ids)))


def looped(term, turns=2):
    return tf.while_loop(lambda i, total: i < turns, lambda i, total: (i + 1, total + term(i)), [0, 0.0])[1]


def in_a_loop(table, ids, flag):
    return looped(lambda i: score(table, ids[i]))


def in_one_branch(table, ids, flag):
    return tf.cond(flag, lambda: score(table, ids), lambda: 1.0)


def case_loop():
    return trained(in_a_loop)


def case_loop_with_rmsprop():
    return trained(in_a_loop, tf.train.RMSPropOptimizer(0.1, momentum=0.5))


def case_loop_with_a_resource_variable():
    return trained(in_a_loop, use_resource=True)


def case_loop_through_identity():
    return trained(lambda table, ids, flag: looped(lambda i: score(tf.identity(table), ids[i])))


def case_loop_through_a_read():
    return trained(lambda table, ids, flag: looped(lambda i: score(table.read_value(), ids[i])))


def case_loop_that_may_not_turn():
    return trained(
        lambda table, ids, flag: looped(lambda i: score(table, ids[i]), 2 * tf.cast(flag, tf.int32))
    )


def case_nested_loops():
    return trained(lambda table, ids, flag: looped(lambda i: looped(lambda j: score(table, ids[i * j]))))


def case_loop_and_a_lookup_outside():
    return trained(lambda table, ids, flag: in_a_loop(table, ids, flag) * score(table, 5))


def case_one_branch():
    return trained(in_one_branch)


def case_one_branch_with_a_resource_variable():
    return trained(in_one_branch, use_resource=True)


def case_both_branches():
    return trained(lambda table, ids, flag: tf.cond(flag, lambda: score(table, ids), lambda: score(table, 5)))


def case_branch_in_a_loop():
    return trained(lambda table, ids, flag: looped(lambda i: in_one_branch(table, ids[i], flag)))


def case_loop_in_a_branch():
    return trained(lambda table, ids, flag: tf.cond(flag, lambda: in_a_loop(table, ids, flag), lambda: 1.0))


def case_second_derivative_of_a_branch():
    def penalty(table, ids, flag):
        x = tf.constant(0.5)
        y = tf.cond(flag, lambda: tf.sin(x * score(table, ids)), lambda: x * x)
        return tf.square(tf.gradients(y, x)[0])

    return trained(penalty)[1]


def case_decoder_that_looks_up_its_inputs():
    class Cell(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __init__(self, table):
            super().__init__()
            self.table = table

        def call(self, inputs, state):
            state = tf.tanh(state + tf.nn.embedding_lookup(self.table, inputs[:, 0]))
            return state, state

    def decoded(table, ids, flag):
        inputs = tf.reshape(ids, [1, 2, 1])
        return tf.reduce_sum(tf.nn.dynamic_rnn(Cell(table), inputs, dtype=tf.float32)[0])

    return trained(decoded)
