"""Templates, Python state and objects that name their own parts, in object-based checkpoints."""

import os
import tempfile

import tensorflow as tf
from tensorflow.python.training.tracking import base, util


def saved(checkpoint):
    with tf.Session() as sess:
        sess.run(util.gather_initializers(checkpoint))
        return checkpoint.write(os.path.join(tempfile.mkdtemp(), "objects"), sess)


def keys(path):
    return sorted(name for name, _ in tf.train.list_variables(path))


def model(name, value):
    inner = tf.make_template("inner", lambda: tf.get_variable("b", initializer=value + 1))

    def outer():
        with tf.variable_scope("layer"):
            weight = tf.get_variable("w", initializer=value)
        return weight, inner()

    return tf.make_template(name, outer)


def case_template_is_restored_under_another_scope():
    first, second = model("first", 1.0), model("second", 5.0)
    first()
    path = saved(tf.train.Checkpoint(net=first))
    variables = second()
    with tf.Session() as sess:
        tf.train.Checkpoint(net=second).restore(path).run_restore_ops(sess)
        return [keys(path), sess.run(variables)]


class Notes(tf.train.experimental.PythonState):
    def __init__(self, text):
        self.text = text

    def serialize(self):
        return self.text

    def deserialize(self, string_value):
        self.text = string_value


def case_python_state_comes_back_at_once():
    path, later = saved(tf.train.Checkpoint(notes=Notes("seen"), step=tf.Variable(1))), Notes("")
    tf.train.Checkpoint(notes=later).restore(path)
    return [keys(path), later.text]


def case_object_saves_only_what_it_names():
    holder = base.Trackable()
    holder.unnamed = tf.Variable(0.0)
    holder._track_trackable(tf.Variable(1.0), "named")
    added = util.add_variable(holder, "added", [2], initializer=tf.ones_initializer())
    names = [dependency.name for dependency in holder._checkpoint_dependencies]
    return [names, added.name, len(util.list_objects(holder)), keys(saved(tf.train.Checkpoint(it=holder)))]


def refuse_two_objects_under_one_name():
    holder = base.Trackable()
    for value in (1.0, 2.0):
        holder._track_trackable(tf.Variable(value), "same")
