"""Variables at their edges: bare nodes, fed shapes, parts, and scopes that are misused."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import state_ops, variable_scope


def run(fetches, feeds=None):
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return sess.run(fetches, feeds)


def case_resource_variable_takes_a_fed_value_of_another_shape():
    variable = tf.Variable(tf.zeros([1]), use_resource=True)
    value = tf.placeholder(tf.float32)
    return run(variable.assign(value), {value: [1.0, 2.0]})


def case_fed_assignment_keeps_the_static_shape_and_the_new_value():
    variable, value = tf.Variable(tf.zeros([1, 2]), use_resource=True), tf.placeholder(tf.float32, [None, 2])
    written, gram = variable.assign(value), tf.matmul(variable, variable, transpose_a=True)
    with tf.Session() as sess:
        sess.run(variable.create)
        sess.run(written, {value: [[1.0, 2.0]]})
        first = sess.run(gram)
        sess.run(written, {value: np.ones((3, 2))})
        return [written.shape.as_list(), first, sess.run(variable)]


def refuse_fed_value_of_another_shape_for_a_plain_variable():
    value = tf.placeholder(tf.float32)
    run(tf.Variable(tf.zeros([1])).assign(value), {value: [1.0, 2.0]})


def case_bare_variable_node():
    node = state_ops.variable_op([2], tf.float32, name="bare")
    with tf.Session() as sess:
        before = sess.run(tf.is_variable_initialized(node))
        sess.run(state_ops.init_variable(node, tf.ones_initializer()))
        return [node.name, node.shape.as_list(), before, sess.run(tf.assign_add(node, [1.0, 2.0]))]


def case_handles_with_one_shared_name_are_one_variable():
    first, second = (tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="same") for _ in range(2))
    with tf.Session() as sess:
        sess.run(tf.raw_ops.AssignVariableOp(resource=first, value=7))
        return sess.run(tf.raw_ops.ReadVariableOp(resource=second, dtype=tf.int32))


def case_temporary_variable():
    total = tf.assign(tf.raw_ops.TemporaryVariable(shape=[], dtype=tf.float32, var_name="sum"), 1.0)
    result = tf.raw_ops.DestroyTemporaryVariable(ref=tf.assign_add(total, 2.0), var_name="sum")
    with tf.Session() as sess:
        return [sess.run(result), sess.run(result)]


def case_initializer_stays_with_its_variable():
    with tf.device(tf.train.replica_device_setter(ps_tasks=2)):
        variables = [tf.get_variable(name, [2]) for name in "ab"]
    groups = variables[1].initializer.inputs[1].op.colocation_groups()
    return [[variable.initializer.device for variable in variables], groups]


def case_store_takes_a_shape_by_position():
    return variable_scope._get_default_variable_store().get_variable("plain", [2, 3]).shape.as_list()


def case_scope_survives_being_left_too_early():
    outer = tf.variable_scope("outer")
    outer.__enter__()
    with tf.variable_scope("inner"):
        try:
            outer.__exit__(None, None, None)
        except RuntimeError:
            inside = tf.get_variable_scope().name
    outer.__exit__(None, None, None)
    return [inside, tf.get_variable_scope().name]


def refuse_more_parts_than_rows():
    tf.get_variable("table", [3, 2], partitioner=lambda **_: [4, 1])


def case_custom_gradient_sees_a_variable_behind_a_captured_tensor():
    weight = tf.Variable(3.0, use_resource=True)
    doubled, x = 2 * weight, tf.constant(5.0)

    @tf.custom_gradient
    def scaled(x):
        return x * doubled, lambda g, variables=None: (g, [7 * g for _ in variables])

    return run(tf.gradients(scaled(x), [x, weight]))


def refuse_plain_variable_made_in_a_custom_gradient():
    @tf.custom_gradient
    def scaled(x):
        return x * tf.get_variable("w", []), lambda g, variables=None: (g, [g])

    scaled(tf.constant(1.0))


def case_slots_stay_with_their_variable():
    with tf.device("/job:ps"):
        weight = tf.Variable(1.0)
    with tf.device("/job:worker"):
        optimizer, average = tf.train.MomentumOptimizer(0.1, 0.9), tf.train.ExponentialMovingAverage(0.5)
        loss = weight * weight
        optimizer.minimize(loss)
        average.apply([weight, loss])
    return [x.device for x in (optimizer.get_slot(weight, "momentum"), *map(average.average, (weight, loss)))]


def case_initial_value_reads_another_variable_in_a_branch():
    first = tf.Variable(2.0)
    inner = lambda: tf.cond(first > 5, lambda: first, lambda: first * 3)
    second = tf.Variable(tf.cond(first > 0, inner, lambda: -first))
    with tf.Session() as sess:
        sess.run(second.initializer)
        return sess.run(second)
