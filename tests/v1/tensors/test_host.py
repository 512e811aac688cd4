"""Printing, whose expected text is TensorFlow 1.15's, and the limits of `py_function`."""

import sys

import numpy as np
import pytest

import graphkit as tf


def test_Print_shows_leading_elements_on_the_first_runs(capsys):
    data = [np.arange(12).reshape(3, 4), [1 / 3, 2.0], [b"a"], True]
    y = tf.Print(7, data, "m", first_n=2, summarize=5)
    with tf.Session() as session:
        assert [session.run(y) for _ in range(3)] == [7] * 3
    assert capsys.readouterr().err == "m[[0 1 2 3][4...]...][0.333333343 2][a][1]\n" * 2


def test_print_shows_both_ends_inside_structures(capsys):
    word = tf.constant("s")
    shown = tf.print(word, tf.range(10), {"k": tf.ones([2, 2])}, [word], 3, output_stream=sys.stdout)
    with tf.Session() as session:
        session.run(shown)
    assert capsys.readouterr().out == """s [0 1 2 ... 7 8 9] {'k': [[1 1]\n [1 1]]} ["s"] 3\n"""


def test_print_appends_to_a_file(tmp_path):
    shown = tf.print("a", tf.constant(1), sep="=", end=";", output_stream=f"file://{tmp_path}/log")
    with tf.Session() as session:
        session.run(shown)
        session.run(shown)
    assert (tmp_path / "log").read_text() == "a=1;a=1;"


def test_py_function_refuses_a_second_derivative():
    x = tf.constant(1.0)
    y = tf.py_function(tf.square, [x], tf.float32)
    with pytest.raises(tf.UnsupportedError, match="only a first derivative"):
        tf.gradients(tf.gradients(y, x), x)


@pytest.mark.parametrize("use", [np.array, np.mean, np.sum, np.argmax, lambda x: np.asarray([x], np.float32)])
def test_numpy_cannot_take_the_value_of_a_tensor(use):
    with pytest.raises(TypeError, match="has no value until it is run"):
        use(tf.zeros([2]))


def test_cond_asks_for_functions():
    with pytest.raises(TypeError, match="true_fn must be callable"):
        tf.cond(tf.constant(True), tf.constant(1), tf.constant(2))


def test_print_sorts_dicts_and_shows_sparse_tensors(capsys):
    sparse = tf.SparseTensor([[1]], [7], [3])
    with tf.Session() as session:
        session.run(tf.print({"b": tf.constant(1), "a": "text"}, sparse))
    shown = "{'a': 'text', 'b': 1} 'SparseTensor(indices=[[1]], values=[7], shape=[3])'\n"
    assert capsys.readouterr().err == shown


def test_py_function_s_arguments_keep_the_methods_of_arrays():
    y = tf.py_function(lambda x: x.astype("int32").sum() + x.size, [tf.constant([1.5, 2.5])], tf.int32)
    with tf.Session() as session:
        assert session.run(y) == 5
