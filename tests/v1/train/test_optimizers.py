import re

import jax
import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.runtime import settings

SPARSE = {
    "descent": lambda: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9),
    "adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "adam": tf.train.AdamOptimizer,
    "ftrl": lambda: tf.train.FtrlOptimizer(0.1),
    "adamw": lambda: tf.contrib.opt.AdamWOptimizer(0.1),
}


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("make", SPARSE.values(), ids=SPARSE)
def test_a_sparse_step_is_one_xla_program(make, use_resource):
    table, rows = tf.Variable(tf.ones([50, 2]), use_resource=use_resource), tf.placeholder(tf.int32, [None])
    step = tf.train.get_or_create_global_step()
    train = make().minimize(tf.square(tf.gather(table, rows)), step)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert [part.on_host for part in graphkit.lower(sess, train, {rows: [1, 1, 2]}).steps] == [False]


def test_variables_share_the_scalar_part_of_a_formula():
    tf.train.AdamOptimizer().minimize(tf.add_n([tf.Variable(1.0) for _ in range(5)]))
    roots = [op for op in tf.get_default_graph().get_operations() if op.type == "Sqrt"]
    assert len(roots) == 5 + 1


def test_a_missing_gradient_names_the_op_that_cut_the_path():
    loss = tf.cast(tf.argmax(tf.Variable([1.0, 2.0]), name="choice"), tf.float32)
    with pytest.raises(ValueError, match=r"(?s)No gradients provided.*choice.*test_optimizers\.py"):
        tf.train.AdamOptimizer().minimize(loss)


def test_chains_of_initial_values_of_any_depth_initialise_in_one_run():
    value = tf.Variable(1)
    for _ in range(1500):
        value += 1
    last = tf.Variable(tf.Variable(tf.Variable(value) * 2))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert sess.run(last) == 3002


def test_a_step_with_a_check_copies_no_slot_and_changes_nothing_when_it_fails():
    w, rows = tf.Variable(tf.ones([30, 7])), tf.placeholder(tf.int32, [2])
    train = tf.train.AdamOptimizer().minimize(tf.gather(w * w, rows))
    with settings.using(engine="xla"), tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(train, {rows: [0, 1]})
        before = sess.run(tf.global_variables())
        with pytest.raises(tf.errors.InvalidArgumentError):
            sess.run(train, {rows: [0, 30]})
        np.testing.assert_equal(sess.run(tf.global_variables()), before)
        (step,) = graphkit.lower(sess, train, {rows: [0, 1]}).steps
    with jax.enable_x64(True):
        assert not re.search(r"f32\[30,7\]\S* copy\(", step.lowered.compile().as_text())
