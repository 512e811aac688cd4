"""Layers whose configurations hold code or ops."""

import base64
import json
import marshal

import numpy as np
import pytest

import graphkit as tf
from graphkit.v1.layers import op_layers, stored_code

L = tf.keras.layers
X = np.float32([[1, -2]])


def stored(layer):
    return json.loads(json.dumps(L.serialize(layer)))


def value(layer):
    return tf.keras.backend.get_value(layer(X)).tolist()


def scaled(by):
    def scale(x, shift=1.0):
        return tf.abs(x) * by + shift

    return L.Lambda(scale, name="mine")


def test_stored_code_is_not_even_unmarshalled_without_consent(monkeypatch):
    config = stored(scaled(2))
    monkeypatch.delattr(marshal, "loads")
    with pytest.raises(ValueError, match="safe_mode=False"):
        L.deserialize(config)


def test_consent_loads_code_with_its_closure_and_ends_with_its_block():
    config = stored(scaled(2))
    with stored_code.allowing_stored_code():
        assert value(L.deserialize(config)) == [[3, 5]]
    with pytest.raises(ValueError, match="trust"):
        L.deserialize(config)


@pytest.mark.parametrize("key", ["mine", "scale"])
def test_a_function_that_the_user_gives_needs_no_consent(key):
    assert value(L.deserialize(stored(scaled(2)), {key: tf.negative})) == [[-1, 2]]


def test_a_copy_in_memory_and_a_library_function_need_no_consent():
    assert value(L.deserialize(L.serialize(scaled(3)))) == [[4, 7]]
    assert value(L.deserialize(stored(L.Lambda(tf.nn.relu)))) == [[1, 0]]


def test_a_function_with_side_effects_is_not_found_by_name():
    with pytest.raises(ValueError, match="Unknown function"):
        L.deserialize(stored(L.Lambda(tf.py_func)))


def test_bytecode_of_another_python_is_refused():
    config = stored(scaled(2))
    config["config"]["function"][0] = base64.b64encode(b"\xe3\x01\x00").decode()
    with stored_code.allowing_stored_code(), pytest.raises(ValueError, match="custom_objects={'mine'"):
        L.deserialize(config)


def test_a_lambda_keeps_its_variables_and_infers_its_shape():
    layer = L.Lambda(lambda x, k: x[:, :k] * tf.Variable(2.0), arguments={"k": 1})
    assert [value(layer), value(layer), len(layer.weights)] == [[[2]], [[2]], 1]
    assert layer.compute_output_shape((None, 5)).as_list() == [None, 1]


@pytest.mark.parametrize(
    "function, want",
    [
        (lambda x: 1 - x, [[0, 3]]),
        (lambda x: x[:, ::-1], [[-2, 1]]),
        (lambda x: tf.reduce_sum(x, 1, keepdims=True), [[-1]]),
        (lambda x: tf.concat([[[7.0]], x], 1), [[7, 1, -2]]),
        (lambda x: tf.cast(x, tf.int32), [[1, -2]]),
    ],
)
def test_an_op_between_layers_is_stored(function, want):
    (layer,) = op_layers.create_keras_history(function(L.Input([2])))
    assert value(layer) == value(L.deserialize(stored(layer))) == want


def test_an_op_on_a_loose_variable_is_not_frozen_into_a_file():
    (layer,) = op_layers.create_keras_history(L.Input([2]) * tf.Variable(2.0))
    with pytest.raises(tf.UnsupportedError, match="Wrap it in a layer"):
        layer.get_config()
