"""Selecting, viewing and copying ops with contrib.graph_editor."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib import graph_editor as ge


def diamond():
    a, b = tf.constant([1.0, 2.0], name="a"), tf.constant(3.0, name="b")
    with tf.name_scope("inner"):
        c = tf.add(a, b, "c")
        d, e = tf.square(c, "d"), tf.negative(c, "e")
    with tf.control_dependencies([tf.no_op("first")]):
        return a, b, c, d, e, tf.multiply(d, e, "f")


def names(items):
    return sorted(item.name for item in items)


def run(fetches, feeds=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches, feeds)


def case_walks():
    a, b, c, d, e, f = diamond()
    graph = a.graph
    controls, first = ge.ControlOutputs(graph), graph.get_operation_by_name("first")
    found = [
        ge.get_forward_walk_ops(a),
        ge.get_forward_walk_ops([a.op], inclusive=False, stop_at_ts=[d, e]),
        ge.get_forward_walk_ops(first, control_outputs=controls),
        ge.get_backward_walk_ops(f, within_ops_fn=lambda op: op.type != "Square"),
        ge.get_backward_walk_ops([f.op], stop_at_ts=[c], control_inputs=True),
        ge.get_walks_intersection_ops([b.op], [d.op]),
        ge.get_walks_union_ops([e.op], [d.op], within_ops=[c.op, d.op, e.op]),
        ge.get_within_boundary_ops(graph, [a.op], [d.op, e.op], inclusive=False),
        ge.get_ops_ios(f.op, control_inputs=True),
    ]
    return list(map(names, found))


def case_selections():
    graph = diamond()[0].graph
    inner = ge.get_name_scope_ops(graph, "inner/")
    found = [
        inner,
        ge.filter_ts_from_regex(graph, "^[ab]"),
        ge.filter_ops(graph, lambda op: op.type == "Const"),
        ge.select_ops("^inner", inner[0], graph=graph, positive_filter=lambda op: op.type != "Neg"),
        *ge.select_ops_and_ts("^a", "(?#ts)^b", graph=graph),
        *ge.compute_boundary_ts(inner),
    ]
    return list(map(names, found))


def case_views():
    a, b, c, d, e, f = diamond()
    view = ge.sgv(c.op, d.op, f)
    views = [
        view,
        view.remap([b, 0], [1, 1]),
        view.remap_outputs_to_consumers(),
        ge.sgv_scope("inner", a.graph),
    ]
    views += [view.remap([], [c]).remove_unused_ops(), views[1].remap_default()]
    return [[[x.name for x in part] for part in (v.ops, v.inputs, v.outputs, v.consumers())] for v in views]


def case_a_copy_in_another_graph_takes_placeholders():
    c, f = diamond()[2::3]
    tf.add_to_collection("mine", f)
    other = tf.Graph()
    view, info = ge.copy(ge.sgv("^inner/", "^f", graph=c.graph), other, "twin")
    with other.as_default():
        value = run(info.transformed(f), {"twin/geph__a_0:0": [5.0, 6.0], "twin/geph__b_0:0": 1.0})
    return [
        names(other.get_operations()),
        names(view.outputs),
        other.get_all_collection_keys()[:1],
        info.original(view.ops[0]).name,
        value,
    ]


def case_replaced_inputs_keep_the_rest():
    a, b, c, d, e, f = diamond()
    twins = ge.graph_replace({"f": f, "others": [b, d]}, {a: tf.constant([[0.0], [7.0], [1.0]])})
    return [
        twins["f"].name,
        str(twins["f"].shape),
        twins["others"][0] is b,
        names(twins["f"].op.control_inputs),
        run(twins),
    ]


def case_an_unrolled_step_is_differentiated():
    w = tf.Variable([1.0, -2.0])
    read = w.value()
    loss = tf.reduce_sum(tf.tanh(read * [0.3, 0.2]) ** 2)
    later = ge.graph_replace(loss, {read: read - 0.5 * tf.gradients(loss, read)[0]})
    return run([later, tf.gradients(later, w)])


def looping(x):
    doubled = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]
    return tf.add(doubled, 1.0, "y")


def case_a_loop_is_copied_whole():
    x = tf.placeholder(tf.float32, [], "x")
    return run(ge.graph_replace(looping(tf.identity(x)), {x: tf.constant(2.0)}))


def case_imported_nodes_are_copied():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [2], "x")
        tf.add(tf.nn.top_k(tf.nn.softmax(x))[0], tf.cond(x[0] > 0, lambda: x * 2, lambda: -x), "y")
    x, y = tf.import_graph_def(graph.as_graph_def(), return_elements=["x:0", "y:0"])
    return run([ge.graph_replace(y, {x: tf.constant(value)}) for value in ([1.0, 2.0], [-1.0, 3.0])])


def case_a_handler_adds_to_each_copy():
    f = diamond()[-1]

    def handler(info, op, inputs):
        twin, outputs = ge.transform.copy_op_handler(info, op, inputs)
        return twin, [outputs[0] + 1] if op.type == "Square" else outputs

    transformer = ge.Transformer()
    transformer.transform_op_handler = handler
    return run(transformer(ge.sgv(f.graph), f.graph, "again")[1].transformed(f))


def refuse_targets_that_do_not_depend_on_the_replaced():
    a, b = diamond()[:2]
    ge.graph_replace(a, {b: a})


def refuse_a_regex_without_a_graph():
    ge.select_ops("a")


def refuse_tensors_as_ops():
    ge.filter_ops(diamond(), True)
