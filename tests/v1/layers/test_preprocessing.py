import warnings

import numpy as np
import pytest

import graphkit as tf

L = tf.keras.layers
DATA = np.random.RandomState(0).normal([3, -20, 0], [1, 5, 0.1], [50, 3]).astype(np.float32)
WANT = (DATA - DATA.mean(0)) / DATA.std(0)


def value(y):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return tf.keras.backend.get_value(y)


@pytest.mark.parametrize(
    "source",
    [
        lambda: DATA,
        DATA.tolist,
        lambda: tf.constant(DATA),
        lambda: (DATA[i : i + 7] for i in range(0, 50, 7)),
        lambda: tf.data.Dataset.from_tensor_slices((DATA, DATA[:, 0])).batch(8),
    ],
)
def test_adapt_finds_the_moments(source):
    layer = L.Normalization()
    layer.adapt(source(), batch_size=9)
    np.testing.assert_allclose(value(layer(DATA)), WANT, atol=1e-5)
    assert layer.get_weights()[2] == 50


def test_a_mean_far_larger_than_the_spread():
    layer = L.experimental.preprocessing.Normalization(dtype="float64")
    layer.adapt(1e9 + np.arange(3.0)[:, None], batch_size=2)
    np.testing.assert_allclose(layer.get_weights()[1], [2 / 3], rtol=1e-12)


@pytest.mark.parametrize("axis, reduced", [(None, (0, 1, 2)), (1, (0, 2)), ((1, 2), (0,))])
def test_axes_and_inversion(axis, reduced):
    data = DATA[:48].reshape(8, 6, 3)
    layer, back = L.Normalization(axis), L.Normalization(axis, invert=True)
    layer.adapt(data)
    back.adapt(data)
    want = (data - data.mean(reduced, keepdims=True)) / data.std(reduced, keepdims=True)
    np.testing.assert_allclose(value(layer(data)), want, atol=1e-4)
    np.testing.assert_allclose(value(back(layer(data))), data, atol=1e-4)


def test_a_graph_built_before_adapt_reads_the_statistics_even_after_initialization():
    layer = L.Normalization()
    y = layer(DATA)
    layer.adapt(DATA * 0)
    layer.adapt(DATA)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        np.testing.assert_allclose(sess.run(y), WANT, atol=1e-5)


def test_it_warns_until_it_is_adapted_or_restored():
    y = L.Normalization()(DATA)
    with pytest.warns(UserWarning, match="before it was adapted or restored"):
        np.testing.assert_allclose(tf.keras.backend.get_value(y), DATA)
    restored = L.Normalization(weights=[DATA.mean(0), DATA.var(0), np.int64(0)])
    np.testing.assert_allclose(value(restored(DATA)), WANT, atol=1e-5)


def test_given_statistics_are_in_the_configuration():
    layer = L.Normalization(mean=DATA.mean(0), variance=DATA.var(0))
    np.testing.assert_allclose(value(L.Normalization.from_config(layer.get_config())(DATA)), WANT, atol=1e-5)
    with pytest.raises(ValueError, match="cannot be adapted"):
        layer.adapt(DATA)


@pytest.mark.parametrize(
    "data, cause", [(DATA[:0], "no rows"), (DATA * np.nan, "NaN"), (DATA[:, :2], "sizes")]
)
def test_bad_data_leaves_the_statistics(data, cause):
    layer = L.Normalization()
    layer.adapt(DATA)
    with pytest.raises(ValueError, match=cause):
        layer.adapt(data)
    np.testing.assert_allclose(value(layer(DATA)), WANT, atol=1e-5)


def test_rescaling():
    np.testing.assert_allclose(value(L.Rescaling(1 / 127.5, -1)(np.uint8([0, 255]))), [-1, 1], atol=1e-6)
