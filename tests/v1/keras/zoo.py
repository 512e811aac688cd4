"""Models that TensorFlow 1.15.5 and graphkit pass to each other in files. Runs under either.

    python zoo.py write FOLDER [NAME...]    train each model, save it, and record what it gives
    python zoo.py check FOLDER              load each, and compare

The files in written_by_tf come from `write` under TensorFlow 1.15.5, with the name `mixed`.
"""

import json
import os
import sys

import numpy as np
import tensorflow as tf

keras = tf.keras
layers = keras.layers


def values(*shape):
    return np.random.RandomState(0).uniform(-1, 1, shape).astype(np.float32)


def convolutional():
    stack = [
        layers.Conv2D(2, 2, activation="relu", input_shape=[5, 5, 1], kernel_regularizer="l2"),
        layers.BatchNormalization(momentum=0.5),
        layers.SeparableConv2D(2, 2, padding="same"),
        layers.MaxPooling2D(),
        layers.Conv2DTranspose(1, 2),
        layers.PReLU(),
        layers.Flatten(),
        layers.Dense(3, "softmax"),
    ]
    model = keras.Sequential(stack)
    model.compile("rmsprop", "sparse_categorical_crossentropy", ["accuracy"])
    return model, values(4, 5, 5, 1), np.array([0, 1, 2, 1])


def recurrent():
    ids = keras.Input([None], dtype="int32")
    steps, *states = layers.LSTM(2, return_sequences=True, return_state=True)(
        layers.Embedding(4, 2, mask_zero=True)(ids)
    )
    steps = layers.LSTM(2, return_sequences=True)(steps, initial_state=states)
    steps = layers.TimeDistributed(layers.Dense(2))(steps)
    model = keras.Model(ids, layers.Bidirectional(layers.GRU(1))(steps))
    model.compile(keras.optimizers.Nadam(0.1), "mae")
    return model, np.array([[1, 2, 0], [3, 1, 1]]), values(2, 2)


def mixed():
    """A nested model, a shared layer, plain ops, and two inputs and outputs."""
    a, b = keras.Input([2], name="a"), keras.Input([2], name="b")
    inner = keras.Sequential([layers.BatchNormalization(momentum=0.5, input_shape=[2]), layers.Dense(2)])
    shared = layers.Dense(2, "tanh")
    joined = tf.concat([shared(inner(a)), shared(b) * 2.0], 1)
    model = keras.Model(
        [a, b], [layers.Dense(1, name="y")(joined), layers.Dense(1, "sigmoid", name="p")(joined)]
    )
    model.compile(keras.optimizers.Adam(0.1), ["mse", "binary_crossentropy"], {"p": "acc"}, [1.0, 0.5])
    return model, [values(4, 2), values(4, 2)[::-1]], [values(4, 1), np.array([0, 1, 1, 0])]


MODELS = {make.__name__: make for make in (convolutional, recurrent, mixed)}


def behaviour(model, x, y):
    """Its predictions, and those after one more step, which depend on the optimizer's state."""
    before = np.asarray(model.predict(x))
    model.train_on_batch(x, y)
    return [before.tolist(), np.asarray(model.predict(x)).tolist()]


def write(folder, *names):
    recorded = {}
    for name in names or MODELS:
        keras.backend.clear_session()
        model, x, y = MODELS[name]()
        model.fit(x, y, epochs=2, verbose=0)
        model.save(os.path.join(folder, name + ".h5"))
        model.save_weights(os.path.join(folder, name))
        recorded[name] = behaviour(model, x, y)
    with open(os.path.join(folder, "behaviour.json"), "w") as file:
        json.dump(recorded, file)


def check(folder, checkpoints_too=False):
    with open(os.path.join(folder, "behaviour.json")) as file:
        recorded = json.load(file)
    for name, want in recorded.items():
        keras.backend.clear_session()
        fresh, x, y = MODELS[name]()
        models = [keras.models.load_model(os.path.join(folder, name + ".h5"))]
        if checkpoints_too:
            fresh.load_weights(os.path.join(folder, name)).assert_consumed()
            models.append(fresh)
        for model in models:
            np.testing.assert_allclose(behaviour(model, x, y), want, rtol=1e-4, atol=1e-5, err_msg=name)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](*sys.argv[2:])
