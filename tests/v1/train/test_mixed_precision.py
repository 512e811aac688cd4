"""What mixed precision does that TensorFlow's recorded answers cannot show."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings


@pytest.fixture(autouse=True)
def restored_settings():
    with settings.using(), tf.Graph().as_default():
        yield


def test_the_setting_follows_enable_and_disable():
    with pytest.raises(ValueError, match="must be an optimizer"):
        tf.train.experimental.enable_mixed_precision_graph_rewrite("adam")
    assert not settings.current.bfloat16
    tf.train.experimental.enable_mixed_precision_graph_rewrite(tf.train.AdamOptimizer())
    assert settings.current.bfloat16
    tf.train.experimental.disable_mixed_precision_graph_rewrite()
    assert not settings.current.bfloat16


def test_an_earlier_session_is_warned_of(monkeypatch):
    warnings = []
    monkeypatch.setattr("graphkit.v1.platform.logging.warning", warnings.append)
    with tf.Session():
        tf.train.experimental.enable_mixed_precision_graph_rewrite(tf.train.AdamOptimizer())
    assert "only for new sessions" in warnings[0]


def test_a_model_trains_with_a_wrapped_train_optimizer():
    def trained(optimizer):
        model = tf.keras.Sequential([tf.keras.layers.PReLU("ones", input_shape=[2])])
        model.compile(optimizer, "mse")
        model.train_on_batch(-np.ones((2, 2)), np.zeros((2, 2)))
        return model.get_weights()

    wrapped = tf.train.experimental.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), "dynamic")
    np.testing.assert_allclose(trained(wrapped), trained(tf.train.AdamOptimizer(0.1)), rtol=1e-6)
