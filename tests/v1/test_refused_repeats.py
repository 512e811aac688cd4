"""Where graphkit could not give TensorFlow's answer, and so refuses."""

import pytest

import graphkit as tf


def test_partial_run_never_runs_a_write_twice():
    counter, x = tf.Variable(0), tf.placeholder(tf.int32, [])
    bump = counter.assign_add(1)
    with tf.control_dependencies([bump]):
        late = x + 1
    with tf.Session() as session:
        session.run(counter.initializer)
        handle = session.partial_run_setup([bump, late], [x])
        assert session.partial_run(handle, bump) == 1
        with pytest.raises(tf.UnsupportedError, match="a second time"):
            session.partial_run(handle, late, {x: 1})
        assert session.run(counter) == 1


def test_critical_section_refuses_an_op_that_lets_other_threads_in():
    with pytest.raises(tf.UnsupportedError, match="PyFunc"):
        tf.CriticalSection().execute(lambda: tf.py_func(lambda: 1, [], tf.int64))


def test_gradient_array_is_given_once_per_source():
    array = tf.TensorArray(tf.float32, 1)
    array.grad("first")
    with pytest.raises(tf.UnsupportedError, match="cannot share"):
        array.grad("first")
