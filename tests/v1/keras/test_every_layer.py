"""Every layer class, trained or adapted, gives the same outputs after a save and a load in each format."""

import inspect

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings

L = tf.keras.layers
ROW, STEPS, IMAGE, VOLUME = [3], [4, 2], [4, 4, 2], [2, 4, 4, 2]


def each(names, shapes, *args, **kwargs):
    return {name: (shapes, lambda name=name: getattr(L, name)(*args, **kwargs)) for name in names.split()}


def by_rank(names, *args):
    return {
        name: value
        for rank, shape in enumerate([STEPS, IMAGE, VOLUME], 1)
        for name, value in each(names.replace("#", f"{rank}D"), [shape], *args).items()
    }


EXAMPLES = {
    **by_rank("Conv#", 2, 2),
    **by_rank("MaxPooling# AveragePooling# GlobalMaxPooling# GlobalAveragePooling# UpSampling# ZeroPadding#"),
    **by_rank("SpatialDropout#", 0.5),
    **each("Cropping1D", [STEPS], 1),
    **each("Cropping2D", [IMAGE], 1),
    **each("Cropping3D", [VOLUME], (0, 1, 1)),
    **each("SeparableConv1D LocallyConnected1D", [STEPS], 2, 2),
    **each("SeparableConv2D LocallyConnected2D Conv2DTranspose", [IMAGE], 2, 2),
    **each("Conv3DTranspose ConvLSTM2D", [VOLUME], 2, 2),
    **each("DepthwiseConv2D", [IMAGE], 2),
    **each("Layer ELU LeakyReLU PReLU ReLU Softmax ThresholdedReLU Flatten Masking", [ROW]),
    **each("BatchNormalization LayerNormalization Normalization", [ROW]),
    **each("Dropout AlphaDropout GaussianDropout GaussianNoise ActivityRegularization Rescaling", [ROW], 0.5),
    **each("Dense RepeatVector", [ROW], 2),
    **each("Activation", [ROW], "tanh"),
    **each("Reshape", [STEPS], [2, 4]),
    **each("Permute", [STEPS], [2, 1]),
    **each("Embedding", [ROW], 9, 2),
    **each("Add Subtract Multiply Average Maximum Minimum Concatenate", [ROW, ROW]),
    **each("Dot", [ROW, ROW], 1),
    **each("Attention AdditiveAttention", [STEPS, STEPS], use_scale=True),
    **each("SimpleRNN GRU LSTM CuDNNGRU CuDNNLSTM", [STEPS], 2),
    **each("Lambda", [ROW], lambda x: 2 * x),
    **{
        name: ([STEPS], lambda name=name: L.RNN(getattr(L, name)(2)))
        for name in ("SimpleRNNCell", "GRUCell", "LSTMCell")
    },
    "RNN": ([STEPS], lambda: L.RNN(tf.keras.experimental.PeepholeLSTMCell(2), go_backwards=True)),
    "StackedRNNCells": ([STEPS], lambda: L.RNN(L.StackedRNNCells([L.GRUCell(2), L.LSTMCell(2)]))),
    "Bidirectional": ([STEPS], lambda: L.Bidirectional(L.SimpleRNN(2))),
    "TimeDistributed": ([STEPS], lambda: L.TimeDistributed(L.BatchNormalization())),
}
# Every model here has an InputLayer. DenseFeatures takes no Keras tensors, and the rest are abstract.
NOT_WALKED = {"InputLayer", "DenseFeatures", "Wrapper", "AbstractRNNCell"}


def test_the_walk_covers_every_class():
    found = [getattr(L, name) for name in dir(L)]
    classes = {kind for kind in found if inspect.isclass(kind) and issubclass(kind, L.Layer)}
    assert classes - {getattr(L, name) for name in {*EXAMPLES, *NOT_WALKED}} == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_layer_survives_both_formats(name, tmp_path):
    shapes, make = EXAMPLES[name]
    random = np.random.RandomState(0)
    x = [random.uniform(0, 8, [4, *shape]).astype(np.float32) for shape in shapes]
    layer, inputs = make(), [tf.keras.Input(shape) for shape in shapes]
    with settings.using(engine="numpy"):
        if hasattr(layer, "adapt"):  # It makes the session, which must have this engine.
            layer.adapt(x[0])
        model = tf.keras.Model(inputs, L.Dense(1)(layer(inputs if len(inputs) > 1 else inputs[0])))
        model.compile(tf.keras.optimizers.Adam(0.1), "mse")
        untrained = model.predict(x)
        model.train_on_batch(x, untrained + 1)
        want, text = model.predict(x), model.to_json()
        assert not np.array_equal(want, untrained)
        paths = [tmp_path / "model", tmp_path / "model.h5"]
        for path in paths:
            model.save(path)
        for path in paths:
            tf.keras.backend.clear_session()
            loaded = tf.keras.models.load_model(path, compile=False, safe_mode=name != "Lambda")
            np.testing.assert_array_equal(loaded.predict(x), want)
            assert name == "Lambda" or loaded.to_json() == text
