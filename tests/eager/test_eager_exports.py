"""Eager functions through the exporters."""

import numpy as np
import pytest
import tensorflow as tf

import graphkit

X = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture
def affine():
    w, b = tf.Variable([1.0, 2.0, 3.0]), tf.Variable(0.5)  # They have one name.
    return tf.function(lambda x: {"y": x * w + b}, [tf.TensorSpec([None, 3])])


def test_a_function_is_exported(affine, tmp_path):
    graphkit.export(affine, tmp_path / "model")
    np.testing.assert_allclose(graphkit.load(tmp_path / "model")(x=X)["y"], X * [1, 2, 3] + 0.5)


def test_a_function_becomes_a_flax_module(affine):
    module = graphkit.to_flax(affine)
    assert len(module.variables) == 2
    np.testing.assert_allclose(module(X)["y"], X * [1, 2, 3] + 0.5)


def test_an_iterator_is_refused(tmp_path):
    iterator = iter(tf.data.Dataset.from_tensors(1.0))
    with pytest.raises(graphkit.UnsupportedError, match="an iterator"):
        graphkit.export(tf.function(lambda x: x + next(iterator)), X, tmp_path / "model")


def test_a_python_function_is_refused(tmp_path):
    model = tf.Module()
    model.f = tf.function(lambda x: tf.py_func(np.sin, [x], tf.float32), [tf.TensorSpec([])])
    with pytest.raises(graphkit.UnsupportedError, match="Python function"):
        tf.saved_model.save(model, tmp_path / "model")
