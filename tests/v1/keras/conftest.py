import numpy as np
import pytest

import graphkit as tf


@pytest.fixture
def data():
    random = np.random.RandomState(0)
    return random.rand(8, 2).astype(np.float32), random.rand(8, 1).astype(np.float32)


@pytest.fixture
def model():
    layers = tf.keras.layers
    made = tf.keras.Sequential([layers.BatchNormalization(input_shape=[2]), layers.Dense(1)])
    made.compile(tf.keras.optimizers.Adam(0.1), "mse", ["mae"])
    return made
