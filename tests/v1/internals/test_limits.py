"""What the internal names refuse, where TensorFlow's would do more."""

import pytest
from graphkit.python.ops import control_flow_ops

import graphkit as tf
from graphkit.v1 import names, namespace


def test_a_side_effect_between_switch_and_merge_is_refused():
    off, on = control_flow_ops.switch(1.0, tf.placeholder(tf.bool, []))
    with pytest.raises(tf.UnsupportedError, match="use tf.cond"):
        control_flow_ops.merge([off, tf.Variable(0.0).assign(on)])


def test_a_merge_with_no_live_input_fails():
    merged, _ = control_flow_ops.merge([control_flow_ops.switch(1.0, False)[1]])
    with tf.Session() as sess, pytest.raises(tf.errors.InvalidArgumentError, match="No input of merge"):
        sess.run(merged)


def test_an_op_that_graphkit_lacks_is_a_stand_in():
    with pytest.raises(tf.UnsupportedError, match="raw_ops.InfeedDequeue"):
        tf.raw_ops.InfeedDequeue(dtype=tf.float32, shape=[])


def test_every_generated_function_can_be_made():
    made = [namespace.implementation(path) for path in names.objects("raw_ops")]
    assert sum(map(callable, made)) > 500


def test_a_function_leaves_the_initializers_of_its_variables_alone():
    made = []

    @tf.function
    def add(x):
        made.append(tf.Variable(1.0))
        made[0].assign_add(x)

    step = add(tf.placeholder(tf.float32, [], "x"))
    with tf.Session() as sess:
        sess.run(made[0].initializer)
        sess.run(step, {"x:0": 2})
        assert sess.run(made[0]) == 3
