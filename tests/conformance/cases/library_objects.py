"""The internals through which libraries choose what an object tracks, and note their own use."""

import os
import tempfile

import tensorflow as tf
from tensorflow.python.eager import monitoring
from tensorflow.python.training.tracking import base, data_structures


def case_attributes_that_are_not_tracked():
    def dense(name):
        layer = tf.keras.layers.Dense(1, use_bias=False, name=name)
        layer.build([None, 1])
        return layer

    owner, holder = tf.keras.layers.Layer(), tf.train.Checkpoint()
    owner.kept = dense("kept")
    owner.marked = data_structures.NoDependency([dense("marked")])
    with base.no_automatic_dependency_tracking_scope(owner):
        owner.scoped = dense("scoped")
    owner._track_trackable(dense("named"), "by_name")
    holder.owner, holder.marked = owner, data_structures.NoDependency(tf.Variable(1.0))
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        sess.run(tf.global_variables_initializer())
        saved = tf.train.list_variables(holder.save(os.path.join(folder, "model")))
    return (
        [w.name for w in owner.weights],
        owner.marked[0].name,
        [name for name, _ in saved if "VALUE" in name],
    )


def case_gauges():
    counter, gauge = monitoring.Counter("/case/count", "", "kind"), monitoring.StringGauge("/case/text", "")
    counter.get_cell("a").increase_by(2)
    counter.get_cell("a").increase_by(3)
    gauge.get_cell().set("on")
    return [counter.get_cell(kind).value() for kind in "ab"], gauge.get_cell().value()


def case_a_graph_is_written_as_a_summary():
    data = tf.GraphDef(node=[tf.NodeDef(name="only", op="NoOp")]).SerializeToString()
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        writer = tf.contrib.summary.create_file_writer(folder)
        with writer.as_default():
            written = tf.contrib.summary.graph(tf.constant(data), step=tf.constant(7, tf.int64))
        for op in (writer.init(), written, writer.flush()):
            sess.run(op)
        events = [
            e for name in os.listdir(folder) for e in tf.train.summary_iterator(os.path.join(folder, name))
        ]
    return [[event.step, event.graph_def == data] for event in events if event.graph_def]


def case_a_write_to_a_resource_variable_has_a_value():
    variable = tf.Variable(1.0, use_resource=True)
    with tf.Session() as sess:
        sess.run(variable.initializer)
        return [sess.run(variable.assign_add(2.0).value()), sess.run(variable.assign(5.0).read_value())]
