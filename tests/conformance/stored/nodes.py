"""What scripts find when they search a graph that TensorFlow wrote."""

import uuid

import numpy as np
import tensorflow as tf
from made import checkpoint, fixed, frozen, numbers, run


def trained():
    def build():
        x = tf.placeholder(tf.float32, [None, 2], name="x")
        table = tf.get_variable("table", initializer=numbers(3, 2), use_resource=True)
        y = tf.matmul(x + tf.gather(table, 1, name="row"), fixed(2, 1))
        y = tf.cond(tf.placeholder_with_default(True, [], "training"), lambda: y * 2, lambda: y)
        tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(y, name="loss"), name="step")

    return checkpoint("adam", build)


def outline(op):
    return " ".join(
        [op.name, op.type] + [x.name for x in op.inputs] + sorted("^" + c.name for c in op.control_inputs)
    )


def of_type(*kinds):
    return sorted(
        (op for op in tf.get_default_graph().get_operations() if op.type in kinds), key=lambda op: op.name
    )


def case_nodes_keep_their_types_and_inputs_under_a_scope():
    tf.train.import_meta_graph(trained() + ".meta", import_scope="net")
    kinds = (
        "ApplyAdam",
        "ResourceApplyAdam",
        "VarHandleOp",
        "ResourceGather",
        "Switch",
        "Merge",
        "ReadVariableOp",
    )
    return [len(tf.get_default_graph().get_operations()), [outline(op) for op in of_type(*kinds)]]


def case_attributes_are_those_of_the_file():
    tf.train.import_meta_graph(trained() + ".meta", import_scope="net")
    (update,), (product, *_), (handle, *_) = of_type("ApplyAdam"), of_type("MatMul"), of_type("VarHandleOp")
    return [
        [update.get_attr("use_nesterov"), update.get_attr("use_locking"), update.get_attr("T").name],
        [update.colocation_groups(), sorted(update.node_def.attr), list(update.node_def.input)],
        [
            product.get_attr("transpose_a"),
            handle.get_attr("shared_name"),
            [d.size for d in handle.get_attr("shape").dim],
        ],
        sorted(op.name for op in update.inputs[0].consumers()),
    ]


def refuse_an_attribute_that_the_node_lacks():
    tf.train.import_meta_graph(trained() + ".meta")
    of_type("ApplyAdam")[0].get_attr("validate_shape")


def case_learning_rate_is_found_as_an_input_of_the_update_and_fed():
    saver = tf.train.import_meta_graph(trained() + ".meta")
    (update,) = of_type("ApplyAdam")
    with tf.Session() as sess:
        saver.restore(sess, trained())
        rate = sess.run(update.inputs[5])
        sess.run(update, {"x:0": numbers(4, 2), update.inputs[5]: 0.5})
        return [rate, sess.run(update.inputs[:3])]


def case_an_input_of_the_update_is_replaced():
    saver = tf.train.import_meta_graph(trained() + ".meta")
    (update,) = of_type("ApplyAdam")
    update._update_input(5, tf.constant(0.25, name="rate"))
    with tf.Session() as sess:
        saver.restore(sess, trained())
        sess.run("step", {"x:0": numbers(4, 2)})
        return [update.inputs[5].name, sess.run(update.inputs[0])]


def case_a_device_function_sees_the_types_of_the_file():
    with tf.device(lambda op: "/job:ps" if op.type == "VarHandleOp" else "/job:worker"):
        tf.train.import_meta_graph(trained() + ".meta")
    return [op.device for op in of_type("VarHandleOp", "ResourceApplyAdam", "MatMul")]


def several_outputs():
    def build():
        x = tf.placeholder(tf.float32, [2, 3], name="x")
        values, _ = tf.nn.top_k(x, 2, name="top")
        joined = tf.raw_ops.Concat(concat_dim=1, values=[values, x * x], name="joined")
        tf.multiply(joined, joined, name="y")
        graph_def = tf.get_default_graph().as_graph_def()
        node = next(node for node in graph_def.node if node.name == "top")
        node.op, node.attr["k"].i, graph_def.versions.producer = "TopK", 2, 6
        del node.input[1]
        return graph_def

    return frozen("top_k", build)


def case_one_of_several_outputs_is_fed_and_differentiated():
    x, top, y = tf.import_graph_def(several_outputs(), return_elements=["x:0", "top:0", "y:0"])
    with tf.Session() as sess:
        fed = sess.run(y, {x: numbers(2, 3), top: np.ones([2, 2])})
        return [top.op.type, top.name, fed, sess.run(tf.gradients(y, top), {x: numbers(2, 3)})]


def tripled(op, gradient):
    return [None, 3 * gradient[:, :2] + op.inputs[1], 3 * gradient[:, 2:]]


def case_override_of_an_op_that_is_built_from_others():
    name = "Tripled" + uuid.uuid4().hex
    tf.RegisterGradient(name)(tripled)
    with tf.get_default_graph().gradient_override_map({"Concat": name, "ConcatV2": "Identity"}):
        x, y, *parts = tf.import_graph_def(
            several_outputs(), return_elements=["x:0", "y:0", "top:0", "mul:0"]
        )
    with tf.Session() as sess:
        return sess.run(tf.gradients(y, parts), {x: numbers(2, 3)})


def case_control_dependencies_around_an_import():
    count = tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1)]):
        (y,) = tf.import_graph_def(
            frozen("constant", lambda: [tf.add(1.0, 2.0, name="y").op.name]), None, ["y:0"]
        )
    with tf.Session() as sess:
        sess.run(count.initializer)
        return [sess.run(y), sess.run(count)]


def case_a_graph_is_as_old_as_what_it_imported():
    tf.import_graph_def(several_outputs())
    graph = tf.get_default_graph()
    again = run(graph.as_graph_def(), "import/y:0", {"import/x:0": numbers(2, 3)})
    return [graph.graph_def_versions.producer, [node.op for node in graph.as_graph_def().node], again]
