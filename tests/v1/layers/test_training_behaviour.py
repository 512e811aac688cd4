"""What recorded answers cannot hold: random layers, layers that TensorFlow runs only on GPUs, and modules."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings

L, K = tf.keras.layers, tf.keras.backend


@pytest.mark.parametrize(
    "make, mean, variance",
    [
        (lambda: L.Dropout(0.2), 1, 0.25),
        (lambda: L.SpatialDropout1D(0.2), 1, 0.25),
        (lambda: L.GaussianDropout(0.2), 1, 0.25),
        (lambda: L.GaussianNoise(0.5), 1, 0.25),
    ],
)
def test_noise_follows_the_learning_phase(make, mean, variance):
    tf.set_random_seed(0)
    y = make()(tf.ones([100, 2, 100]))
    noisy = K.get_session().run(y, {K.learning_phase(): True})
    np.testing.assert_allclose([noisy.mean(), noisy.var()], [mean, variance], atol=0.02)
    assert (K.get_value(y) == 1).all()


def test_alpha_dropout_keeps_standard_moments():
    tf.set_random_seed(0)
    y = K.get_value(L.AlphaDropout(0.3)(tf.random_normal([200, 200]), training=True))
    np.testing.assert_allclose([y.mean(), y.var()], [0, 1], atol=0.03)


def test_recurrent_dropout_draws_one_mask_for_all_steps_of_a_call():
    tf.set_random_seed(0)
    layer = L.SimpleRNN(20, "linear", False, "identity", "zeros", dropout=0.5, return_sequences=True)
    first, second = K.batch_get_value([layer(tf.ones([2, 3, 20]), training=True) for _ in range(2)])
    assert set(first.ravel()) == {0, 2}
    assert (first == first[:, :1]).all() and (first != second).any()


@pytest.mark.parametrize("kind, gates", [("LSTM", 4), ("GRU", 3)])
def test_a_cudnn_layer_is_the_plain_one_with_converted_weights(kind, gates):
    random = np.random.RandomState(0)
    x = tf.constant(random.normal(size=[2, 3, 5]), tf.float32)
    kernel, recurrent, bias = (random.normal(size=[rows, gates * 2]) for rows in (5, 2, 2))
    converted = [
        np.hstack([block.reshape(2, -1).T for block in np.hsplit(k, gates)]) for k in (kernel, recurrent)
    ]
    options = {"reset_after": True} if kind == "GRU" else {}
    weights = [*converted, bias if options else bias.sum(0)]
    plain = getattr(L, kind)(2, recurrent_activation="sigmoid", weights=weights, **options)
    fast = getattr(L, "CuDNN" + kind)(2, weights=[kernel, recurrent, bias.ravel()])
    np.testing.assert_allclose(*K.batch_get_value([fast(x), plain(x)]), atol=1e-5)


@pytest.mark.parametrize(
    "make, shape",
    [
        (lambda **options: L.Conv1D(2, 2, padding="causal", **options), [2, 5, 3]),
        (lambda **options: L.Conv2DTranspose(2, 3, 2, **options), [2, 3, 4, 3]),
        (lambda **options: L.SeparableConv1D(2, 2, **options), [2, 5, 3]),
        (lambda **options: L.MaxPooling1D(**options), [2, 5, 3]),
        (lambda **options: L.Conv3D(2, 2, **options), [1, 3, 2, 4, 3]),
    ],
)
def test_channels_first_is_channels_last_transposed(make, shape):
    random = np.random.RandomState(0)
    x, last = random.normal(size=shape).astype(np.float32), make()
    y = last(x)
    last.set_weights([random.normal(size=w.shape) for w in last.get_weights()])
    first = make(data_format="channels_first", weights=last.get_weights())
    got = K.get_value(first(np.moveaxis(x, -1, 1)))
    np.testing.assert_allclose(np.moveaxis(got, 1, -1), K.get_value(y), atol=1e-5)


def test_the_keras_session_does_not_initialize_a_variable_again():
    layer = L.Dense(1, use_bias=False)
    layer.build([None, 1])
    with tf.Session() as sess:
        layer.kernel.load([[5.0]], sess)
        assert layer.get_weights()[0] == 5


def test_replacing_an_attribute_drops_its_weight():
    layer = L.Layer()
    layer.a = layer.b = tf.Variable(1.0)
    del layer.a
    assert len(layer.weights) == 1
    layer.b = None
    assert not layer.weights


def test_a_module_finds_and_names_its_variables():
    class Net(tf.Module):
        @tf.Module.with_name_scope
        def build(self):
            self.parts = {"w": tf.Variable(1.0, name="w"), "inner": L.Dense(1)}
            self.parts["inner"](tf.ones([1, 1]))

    net = Net()
    net.build()
    assert [v.name for v in net.trainable_variables] == ["net/w:0", "net/dense/kernel:0", "net/dense/bias:0"]
    assert net.submodules == (net.parts["inner"],)


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
@pytest.mark.parametrize("direction", ["unidirectional", "bidirectional"])
def test_a_contrib_cudnn_layer_shares_variables_with_its_compatible_cells(kind, direction):
    """TensorFlow documents these stacks as the way to load a cuDNN checkpoint on a CPU."""
    tf.set_random_seed(0)
    cudnn, x, lengths = tf.contrib.cudnn_rnn, tf.random_normal([3, 2, 5]), [3, 2]
    layer = getattr(cudnn, "Cudnn" + kind)(2, 4, direction=direction, name="net")
    outputs, states = layer(x, sequence_lengths=lengths)
    cells = [getattr(cudnn, f"CudnnCompatible{kind}Cell")(4) for _ in range(4)]
    options = dict(sequence_length=lengths, dtype=tf.float32, time_major=True)
    with tf.variable_scope("net", reuse=True):
        if direction == "bidirectional":
            want, _, last = tf.contrib.rnn.stack_bidirectional_dynamic_rnn(cells[:2], cells[2:], x, **options)
        else:
            want, last = tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells[:2]), x, **options)
    assert layer.weights == tf.global_variables()
    assert [state.shape.as_list() for state in states] == list(layer.state_shape(2))
    with settings.using(engine="numpy"):
        got = K.batch_get_value([outputs, want, states[0][-1], tf.nest.flatten(last)[-1]])
    np.testing.assert_allclose(got[0], got[1], atol=1e-6)
    np.testing.assert_allclose(got[2], got[3], atol=1e-6)


def test_private_helpers_that_custom_layers_import():
    utils = tf.python.keras.utils.tf_utils

    class Wide(L.Layer):
        @utils.shape_type_conversion
        def compute_output_shape(self, input_shape):
            return input_shape[0] + (7,)

    assert Wide().compute_output_shape([tf.TensorShape([None, 2])]).as_list() == [None, 2, 7]
    assert [utils.constant_value(1), utils.constant_value(K.learning_phase())] == [True, None]
    assert K.get_value(utils.smart_cond(K.learning_phase(), lambda: tf.ones([]), lambda: tf.zeros([]))) == 0


def test_shape_inference_leaves_an_activation_layer_unbuilt():
    layer = L.Conv1D(2, 3, activation=L.PReLU())
    assert layer.compute_output_shape([None, 5, 1]).as_list() == [None, 3, 2]
    assert not layer.weights
