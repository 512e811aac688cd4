"""Control flow over `Defun`s, nodes made by type, and gradient functions that programs call themselves."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function, ops, smart_cond
from tensorflow.python.ops import cond_v2, control_flow_ops, functional_ops, gradients_impl, while_v2
from tensorflow.python.util import nest


def run(fetches, feeds=None):
    with tf.Session() as sess:
        return sess.run(fetches, feeds)


def case_if_takes_any_tensor_as_its_condition():
    negated, squared = function.Defun(tf.float32)(lambda x: -x), function.Defun(tf.float32)(lambda x: x * x)
    test = tf.placeholder(tf.int32)
    chosen = functional_ops.If(test, [3.0], negated, squared)
    return [run(chosen, {test: value}) for value in (0, 2, [0], [])]


def case_while_grows_a_vector():
    @function.Defun(tf.int32, tf.int32)
    def going(n, items):
        return n > 0

    @function.Defun(tf.int32, tf.int32)
    def step(n, items):
        return n - 1, tf.concat([items, [n]], 0)

    return run(functional_ops.While([3, [9]], going, step))


def case_for_counts_down():
    @function.Defun(tf.int32, tf.int32)
    def step(i, digits):
        return digits * 10 + i

    return run([functional_ops.For(7, 0, -3, [0], step), functional_ops.For(2, 2, 1, [5], step)])


def case_symbolic_gradient_and_call():
    @function.Defun(tf.float32, tf.float32)
    def product(a, b):
        return a * a * b

    inputs = [tf.constant(value) for value in (3.0, 5.0, 2.0)]
    slopes = functional_ops.Gradient(inputs, product)
    return run([slopes, functional_ops.partitioned_call(inputs[:2], product)])


def case_nodes_made_by_type():
    graph, x = tf.get_default_graph(), tf.constant([[1.0, 2.0]])
    attrs = {"transpose_a": tf.AttrValue(b=True), "T": tf.AttrValue(type=1)}
    product = graph.create_op("MatMul", [x, x], [tf.float32], name="outer", attrs=attrs)
    total = graph.create_op("AddN", [x, x, x], [tf.float32], attrs={"N": tf.AttrValue(i=3)})
    value = {"value": tf.AttrValue(tensor=tf.make_tensor_proto(4)), "dtype": tf.AttrValue(type=3)}
    made = [product, total, graph.create_op("Const", [], [tf.int32], attrs=value)]
    nothing = graph.create_op("NoOp", [], [])
    return [[(op.name, op.type) for op in [*made, nothing]], run([op.outputs[0] for op in made])]


def case_gradient_function_of_a_node():
    x = tf.constant([0.5, -1.0])
    bent, product = tf.tanh(x).op, (x * [2.0, 3.0]).op
    seed = tf.constant([1.0, 10.0])
    found = [ops.get_gradient_function(op)(op, seed) for op in (bent, product)]
    return [run(found), ops.get_gradient_function(tf.stop_gradient(x).op)]


def case_gradient_of_an_integer_by_itself():
    count = tf.constant(3)
    return run(tf.gradients(count, count))


def refuse_switch_case_on_a_float():
    tf.switch_case(tf.constant(0.0), [lambda: 1, lambda: 2])


def refuse_smart_cond_without_its_other_branch():
    smart_cond.smart_cond(True, lambda: 1)


def case_stateless_function_without_results():
    return tf.py_func(lambda: None, [], [], stateful=False)


def refuse_function_that_returns_a_dict():
    run(tf.py_func(lambda: {"a": None}, [], tf.int64))


def refuse_function_that_returns_records():
    run(tf.py_func(lambda: np.zeros(1, [("a", "f4")]), [], tf.float32))


def refuse_flattened_keys_that_repeat():
    nest.flatten_dict_items({(1, (2, 1)): ("a", ("b", "c"))})


def case_defun_makes_its_variables_once():
    @function.Defun(tf.float32)
    def layer(x):
        x.set_shape([1, 2])
        return tf.layers.dense(x, 1, kernel_initializer=tf.ones_initializer()) * tf.get_variable("w", [])

    with tf.variable_scope("first", use_resource=True):
        layer(tf.ones([1, 2]))
    with tf.variable_scope("second", use_resource=True):
        layer(tf.ones([1, 2]))
    return [variable.name for variable in tf.global_variables()]


def case_defun_of_contrib_eager():
    x = tf.constant(3.0)
    cubed = tf.contrib.eager.defun(lambda y: y * y * x)(x)
    return run([cubed, tf.gradients(cubed, x)])


def case_marks_on_a_node_can_be_read_again():
    op = tf.constant(1).op
    op._set_attr("_stage", tf.AttrValue(i=2))
    return op.get_attr("_stage")


def case_hessian_times_a_vector():
    x = tf.constant([1.0, 2.0])
    return run(gradients_impl._hessian_vector_product(x[0] ** 3 * x[1], [x], [tf.constant([1.0, -1.0])]))


def case_tape_over_variables_made_while_it_records():
    with tf.GradientTape() as tape:
        weight = tf.Variable(3.0, use_resource=True)
        loss = weight * weight
    (watched,) = tape.watched_variables()
    slope = tape.gradient(loss, watched)
    with tf.Session() as sess:
        sess.run(weight.initializer)
        return sess.run(slope)


def case_switch_and_merge_keep_slices():
    rows = tf.IndexedSlices(tf.constant([[1.0]]), tf.constant([4]))
    merged, port = control_flow_ops.merge(control_flow_ops.switch(rows, tf.constant(True)))
    return run([merged.values, merged.indices])


def case_structure_as_deep_as_a_function_goes():
    goes = lambda x: [True, False] if isinstance(x, list) else not isinstance(x, dict)
    return repr(nest.get_traverse_shallow_structure(goes, ([(1, {"a": 2}), (3,)], 4)))


def case_python_functions_keep_the_dtypes_of_numpy_1():
    return run(
        [
            tf.py_func(lambda n: n + 1, [tf.constant(1)], tf.int64),
            tf.py_func(lambda x: x[0] * 0.5, [tf.constant([3.0])], tf.float64),
            tf.py_func(lambda x: x / np.sqrt(4), [tf.constant([3.0])], tf.float32),
        ]
    )


def case_smart_case_never_builds_what_cannot_be_reached():
    flag, never = tf.placeholder(tf.bool, []), lambda: 1 / 0
    pairs = [(flag, lambda: tf.constant(1)), (False, never), (True, lambda: tf.constant(2))]
    chosen = smart_cond.smart_case(pairs, default=never)
    return [run(chosen, {flag: value}) for value in (True, False)]


def case_branches_give_slices_with_either_type_of_index():
    rows = lambda dtype: tf.IndexedSlices(tf.constant([1.0]), tf.constant([4], dtype))
    return run(tf.cond(tf.constant(True), lambda: rows(tf.int32), lambda: rows(tf.int64)).indices)


def case_branches_give_arrays_of_other_shapes():
    array = lambda size: tf.TensorArray(tf.float32, 1).write(0, tf.ones([size]))
    return run(tf.shape(tf.cond(tf.constant(True), lambda: array(1), lambda: array(2)).stack()))


def case_loop_invariants_given_as_specs():
    specs = [tf.TensorSpec([None], tf.int32)]
    return run(tf.while_loop(lambda x: tf.size(x) < 3, lambda x: tf.tile(x, [2]), [tf.constant([1])], specs))


def refuse_vector_of_maximum_iterations():
    tf.while_loop(lambda i: True, lambda i: i + 1, [0], maximum_iterations=[4])


def case_gradient_of_a_switchs_dead_output_is_zero():
    x = tf.constant(2.0)
    return run([tf.gradients(y, x) for y in control_flow_ops.switch(x, tf.constant(True))])


def case_second_forms_of_branch_and_loop():
    x = tf.constant(2.0)
    (power,) = while_v2.while_loop(lambda y: y < 10, lambda y: y * x, [x])
    chosen = cond_v2.cond_v2(x > 0, lambda: power, lambda: -x)
    return run([chosen, tf.gradients(chosen, x)])


def case_function_keeps_the_writes_in_its_branches_and_loops():
    total, turns = tf.Variable(1.0, use_resource=True), tf.Variable(0, use_resource=True)

    def double():
        total.assign(total * 2)
        return tf.no_op()

    def turn(i):
        turns.assign_add(1)
        tf.cond(i > 0, double, tf.no_op)
        return i + 1

    @tf.function(autograph=False)
    def work(flag):
        tf.cond(flag, lambda: total.assign_add(2.0), lambda: total.assign_sub(0.5))
        tf.while_loop(lambda i: i < 3, turn, [0])
        return total + 100

    flag = tf.placeholder(tf.bool, [])
    result = work(flag)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return [sess.run(result, {flag: True}), sess.run(result, {flag: False}), sess.run(turns)]
