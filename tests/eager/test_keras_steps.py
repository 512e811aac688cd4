"""A step of Keras layers is one trace, and leaves nothing behind."""

import numpy as np
import pytest
import tensorflow as tf

from graphkit.eager.runner import Runner
from graphkit.v1.layers import backend

keras, L = tf.keras, tf.keras.layers


class OwnNormalization(L.BatchNormalization):
    pass


class OwnCell(L.GRUCell):
    pass


MODELS = {
    "convolutions": lambda: [
        L.Conv2D(2, 2, input_shape=(3, 3, 2), activity_regularizer="l2"),
        L.BatchNormalization(),
        OwnNormalization(),
        L.MaxPooling2D(),
        L.Flatten(),
        L.Dropout(0.5),
    ],
    "recurrent": lambda: [
        L.Reshape((3, 6)),
        L.Masking(),
        L.LSTM(2, dropout=0.5, return_sequences=True),
        L.RNN(OwnCell(2)),
    ],
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_step_is_one_trace(kind, monkeypatch):
    model = keras.Sequential([*MODELS[kind](), L.Dense(2, kernel_regularizer="l2")])
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.PiecewiseConstantDecay([1], [0.1, 0.2]))
    accuracy, mean = keras.metrics.SparseCategoricalAccuracy(), keras.metrics.Mean()
    x, y = np.ones((4, 3, 3, 2), "float32"), np.ones(4, "int32")

    def step():
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = keras.losses.SparseCategoricalCrossentropy(True)(y, logits) + tf.add_n(model.losses)
        accuracy(y, logits), mean(loss)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        return len(model.losses), len(model.updates), backend.get_graph().version

    sizes, seen, run = step(), [], Runner.run_trace
    monkeypatch.setattr(Runner, "run_trace", lambda self, s, inputs: seen.append(s) or run(self, s, inputs))
    assert [step(), step()] == [sizes] * 2
    assert len(seen) == 2 and seen[0] == seen[1]


def test_fit_says_that_it_does_not_clip():
    model = keras.Sequential([L.Dense(1, input_shape=[1])])
    model.compile(keras.optimizers.SGD(clipnorm=1.0), "mse")
    with pytest.warns(UserWarning, match="clipnorm"):
        model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))


def test_fit_takes_an_iterator():
    model = keras.Sequential([L.Dense(1, use_bias=False, kernel_initializer="ones")])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    x = np.float32([[1], [2], [3], [4]])
    batches = iter(tf.data.Dataset.from_tensor_slices((x, 0 * x)).batch(1))
    assert model.fit(batches, epochs=2, steps_per_epoch=2, verbose=0).history["loss"] == [2.5, 12.5]


def test_weights_from_a_graph_are_set_before_the_first_call(tmp_path):
    with tf.Graph().as_default():
        model = keras.Sequential([L.Dense(1, kernel_initializer="ones", input_shape=[2])])
        model.save_weights(str(tmp_path / "w"))
    twin = keras.Sequential([L.Dense(1)])
    twin.load_weights(str(tmp_path / "w"))
    assert twin(tf.ones([1, 2])).numpy() == 2


def test_a_whole_model_keeps_weights_of_one_name_apart(tmp_path):
    first, second = L.Dense(1, input_shape=[1]), L.Dense(1)
    for layer in first, second:
        layer.build([None, 1])
    model = keras.Sequential([first, second])
    assert first.kernel.name == second.kernel.name
    model.save(str(tmp_path / "m"))
    np.testing.assert_equal(keras.models.load_model(str(tmp_path / "m")).get_weights(), model.get_weights())
