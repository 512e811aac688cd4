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
