"""Estimators made from Keras models."""

import tempfile

import numpy as np
import tensorflow as tf

keras = tf.keras
L = keras.layers
X, Y = np.float32([[1, 2], [0, -1], [3, 1], [1, 1]]), np.float32([[1], [0], [1], [0]])


def outcome(model, features, optimizer):
    model.compile(optimizer, "binary_crossentropy", ["accuracy", keras.metrics.MeanAbsoluteError()])
    estimator = keras.estimator.model_to_estimator(model, model_dir=tempfile.mkdtemp())

    def input_fn():
        return tf.data.Dataset.from_tensors((features, Y))

    estimator.train(lambda: input_fn().repeat(2))
    return [
        estimator.evaluate(input_fn),
        next(estimator.predict(input_fn)),
        sorted(estimator.get_variable_names()),
    ]


def case_a_functional_model_brings_its_weights():
    keras.backend.clear_session()
    model = keras.Sequential([L.BatchNormalization(input_shape=[2], name="norm"), L.Dense(1, "sigmoid")])
    model.layers[1].set_weights([np.float32([[0.5], [-1]]), np.float32([0.25])])
    return outcome(model, {"norm_input": X}, tf.train.GradientDescentOptimizer(0.01))[:2]


def case_a_subclassed_model():
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.scale, self.out = 0.5, L.Dense(1, "sigmoid", kernel_initializer="ones")

        def call(self, x):
            return self.out(x * self.scale)

    keras.backend.clear_session()
    return outcome(Net(), X, keras.optimizers.Adam(0.1))


def refuse_a_model_that_is_not_compiled():
    keras.estimator.model_to_estimator(
        keras.Sequential([L.Dense(1, input_dim=1)]), model_dir=tempfile.mkdtemp()
    )
