"""Names under tensorflow.python, generated ops, tf.function and tf.compat.v2."""

import glob
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.data.util import nest as data_nest
from tensorflow.python.framework import function, ops, smart_cond
from tensorflow.python.ops import control_flow_ops, control_flow_util, resources
from tensorflow.python.ops import gen_array_ops, gen_math_ops, gen_nn_ops
from tensorflow.python.tools import freeze_graph
from tensorflow.python.util import nest

v2 = tf.compat.v2


def normal(*shape):
    return tf.constant(np.random.normal(size=shape).astype(np.float32))


def case_generated_ops():
    x, images = normal(2, 3), normal(1, 4, 4, 1)
    pooled = tf.nn.max_pool(images, 2, 2, "VALID")
    best = tf.raw_ops.TopKV2(input=x, k=2)
    found = [
        tf.raw_ops.Sum(input=x, axis=1, keep_dims=True),
        tf.raw_ops.Cast(x=x * 3, DstT=tf.int32),
        tf.raw_ops.Split(axis=1, value=x, num_split=3),
        tf.raw_ops.AddV2(x=x, y=1),
        best.indices,
        gen_array_ops.pack([x, x], axis=1),
        gen_array_ops.concat_v2([x, [[1, 2, 3]]], 0),
        gen_array_ops.mirror_pad(x, [[0, 0], [1, 1]], "REFLECT"),
        gen_math_ops.select([True, False], x, -x),
        gen_math_ops._max(x, 0),
        gen_nn_ops.max_pool_grad(images, pooled, pooled, [1, 2, 2, 1], [1, 2, 2, 1], "VALID"),
        gen_nn_ops.elu_grad(x, tf.nn.elu(x)),
        tf.log_sigmoid(x),
    ]
    return [tf.Session().run(found), [found[0].name, found[5].name, found[10].name]]


def case_generated_assignment():
    v = tf.Variable([1.0, 2.0])
    with tf.Session() as sess:
        sess.run(v.initializer)
        return [sess.run(tf.raw_ops.AssignAdd(ref=v, value=[1, 1])), sess.run(v)]


def case_switch_and_merge():
    x, chosen = normal(2), tf.placeholder(tf.int32, [])
    live = [control_flow_ops.switch(x, tf.equal(chosen, case))[1] * (case + 2) for case in range(3)]
    picked, index = control_flow_ops.merge(live)
    low, high = control_flow_ops.switch(picked, chosen > 0)
    again = control_flow_ops.merge([low - 1, high + 1])[0]
    with tf.Session() as sess:
        return [sess.run([picked, index, again, tf.gradients(again, x)], {chosen: case}) for case in range(3)]


def case_function_keeps_program_order():
    v = tf.Variable(1.0, use_resource=True)

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
    def step(x):
        before = v * 1
        v.assign(x)
        between = v * 1
        v.assign_add(10.0)
        return {"before": before, "between": between}

    with tf.Session() as sess:
        sess.run(v.initializer)
        return [sess.run(step(5.0)), sess.run(v)]


def case_defun():
    @function.Defun(tf.float32, tf.float32, python_grad_func=lambda op, g: [g * op.inputs[1], None])
    def passed(x, scale):
        return x

    @function.Defun(tf.float32)
    def both(x):
        return x * x, x + 1

    x = normal(2)
    y = passed(x, 3.0)
    return tf.Session().run([y, tf.gradients(y, x), both(x), tf.gradients(both(x)[0], x)])


def case_version_two_parameters():
    x, ids = normal(2, 3), [1, 3]
    found = [
        v2.shape(x, tf.int64),
        v2.transpose(x, [1, 0], False, "t"),
        v2.zeros_like(input=x),
        v2.gather(x, [1], None, 1),
        v2.nn.dropout(x, 0.0),
        v2.nn.moments(x, [0], keepdims=True),
        v2.nn.in_top_k([0, 1], x, 1),
        v2.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(x), x),
        v2.nn.embedding_lookup([x, -x], ids),
        v2.nn.conv2d(normal(1, 2, 2, 1), normal(1, 1, 1, 2), 1, "SAME"),
        v2.while_loop(lambda i: i < 3, lambda i: [i + 1], [0]),
        v2.math.confusion_matrix([0, 1], [1, 1], 2, [2, 3]),
    ]
    return tf.Session().run(found)


def case_structures():
    value = ([1, 2], {"b": 3, "a": (4, [5])})
    return [
        data_nest.flatten(value),
        data_nest.pack_sequence_as(value, "w x y z".split()),
        data_nest.map_structure(str, value),
        data_nest.flatten_up_to((0, 0), value),
        nest.map_structure_with_tuple_paths(lambda path, leaf: str(path), value),
    ]


def case_scopes_and_contexts():
    places = []

    def body(i):
        places.append(tf.identity(i).op)
        return i + 1

    tf.while_loop(lambda i: i < 1, body, [0])
    tf.cond(tf.placeholder(tf.bool, []), lambda: body(tf.constant(0)), lambda: 0)
    picked = smart_cond.smart_case([(False, lambda: "a"), (True, lambda: "b")], lambda: "c")
    return [
        [[control_flow_util.IsInWhileLoop(op), control_flow_util.IsInCond(op)] for op in places],
        [ops.strip_name_scope(name, "a") for name in ("a/b", "^a/b", "loc:@a/b", "c/b")],
        [ops.prepend_name_scope(name, "a/") for name in ("b", "^b")],
        picked,
    ]


def case_freeze_graph():
    x = tf.placeholder(tf.float32, [], "x")
    tf.add(x * tf.Variable(2.0, name="w"), tf.Variable(3.0, name="b"), "y")
    saver, results = tf.train.Saver(), []
    with tempfile.TemporaryDirectory() as folder:
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            path = saver.save(sess, folder + "/model")
            text = tf.train.write_graph(sess.graph_def, folder, "graph.pbtxt")
        for graph, meta in ((text, None), ("", path + ".meta")):
            with tf.Graph().as_default():
                frozen = freeze_graph.freeze_graph(
                    graph,
                    "",
                    bool(meta),
                    path,
                    "y",
                    "",
                    "",
                    folder + "/out.pb",
                    True,
                    "",
                    input_meta_graph=meta,
                )
            with tf.Session(graph=tf.Graph()) as sess:
                tf.import_graph_def(frozen, name="")
                results.append(sess.run("y:0", {"x:0": 5}))
    return results


def case_optimizers_derive_straight_from_optimizer():
    names = [name for name in dir(tf.train) if name.endswith("Optimizer")]
    return {name: getattr(tf.train, name).__base__ is tf.train.Optimizer for name in names}


def case_resources():
    v = tf.Variable(2, collections=[], name="v")
    resources.register_resource(v, v.initializer, tf.is_variable_initialized(v))
    missing = resources.report_uninitialized_resources()
    with tf.Session() as sess:
        before = sess.run(missing)
        sess.run(resources.initialize_resources(resources.shared_resources()))
        return [before, sess.run([missing, v])]


def case_summaries_written_by_ops():
    summary, step = tf.contrib.summary, tf.train.create_global_step()
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        writer = summary.create_file_writer(folder)
        with writer.as_default():
            summary.scalar("never", 1.0)
            with summary.record_summaries_every_n_global_steps(2), tf.name_scope("train"):
                summary.scalar("loss", tf.cast(step, tf.float32) / 2)
            v2.summary.scalar("always", 3.0, step=step)
            sess.run(step.initializer)
            summary.initialize()
        advance = step.assign_add(1)
        for _ in range(3):
            sess.run(summary.all_summary_ops())
            sess.run(advance)
        sess.run(writer.flush())
        events = [event for path in glob.glob(folder + "/*") for event in tf.train.summary_iterator(path)]
        return sorted(
            (value.tag, event.step, value.simple_value if value.tag != "always" else 0.0)
            for event in events
            for value in event.summary.value
        )
