"""The Model Optimization Toolkit: a Keras model is pruned while it trains, then stripped and saved."""

REQUIRES = ["tensorflow-model-optimization==0.2.1"]
NEEDS = ["h5py"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, normal, overwrite
from tensorflow_model_optimization.sparsity import keras as sparsity

RTOL, ATOL = 2e-3, 2e-4


def case_pruning():
    x, y, layers = normal(8, 4, 4, 1), normal(8, 2, seed=1), tf.keras.layers
    plain = tf.keras.Sequential(
        [layers.Conv2D(2, 3, input_shape=(4, 4, 1)), layers.Flatten(), layers.Dense(2)]
    )
    model = sparsity.prune_low_magnitude(plain, sparsity.ConstantSparsity(0.5, 1, frequency=1))
    model.compile("sgd", "mse")
    overwrite(tf.keras.backend.get_session(), model.trainable_weights)
    model.fit(x, y, 8, epochs=4, shuffle=False, verbose=0, callbacks=[sparsity.UpdatePruningStep()])
    with tempfile.TemporaryDirectory() as folder:
        sparsity.strip_pruning(model).save(os.path.join(folder, "model.h5"))
        weights = tf.keras.models.load_model(os.path.join(folder, "model.h5")).get_weights()
    return describe(model.weights), [np.mean(weight == 0) for weight in weights]
