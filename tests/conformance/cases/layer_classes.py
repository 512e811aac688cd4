"""Every Keras layer class: its configuration, weight names, shapes, outputs and gradients."""

import json

import numpy as np
import tensorflow as tf

L = tf.keras.layers
FIRST = {"data_format": "channels_first"}


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def plain(config):
    """A configuration as it is after a trip through a file."""

    def convert(value):
        if hasattr(value, "items"):
            return dict(value.items())
        return value.name if isinstance(value, tf.DType) else np.asarray(value).tolist()

    return json.dumps(config, default=convert, sort_keys=True)


def sketch(array):
    """A large result in few numbers: its shape, and its products with three fixed directions."""
    return [list(array.shape), np.ravel(array) @ values(array.size, 3, seed=99)]


def run(fetches, feed, weights):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for seed, weight in enumerate(weights):
            value = values(*weight.shape.as_list(), seed=seed) if weight.shape.ndims else np.float32(0.7)
            weight.load(np.abs(value) if "variance" in weight.name else value, sess)
        return sess.run(fetches, feed)


def probe(layer, *shapes, **arguments):
    """All that can be seen of a layer that is rebuilt from its configuration and called on a batch of two."""
    config = plain(layer.get_config())
    layer = L.deserialize({"class_name": type(layer).__name__, "config": json.loads(config)})
    xs = [tf.placeholder(tf.float32, [None, *shape]) for shape in shapes]
    ys = tf.nest.flatten(layer(xs if len(xs) > 1 else xs[0], **arguments))
    grads = tf.gradients([tf.sin(y) for y in ys], xs + layer.trainable_weights)
    feed = {x: values(2, *shape, seed=50 + i) for i, (x, shape) in enumerate(zip(xs, shapes))}
    found = run(ys + [tf.convert_to_tensor(s) for s in grads if s is not None], feed, layer.weights)
    weights = ["%s %s" % (w.name, w.shape) for w in layer.weights]
    return [config, weights, [str(y.shape) for y in ys], [sketch(array) for array in found]]


def inferred(layer, *shapes):
    given = [tf.TensorShape([None, *shape]) for shape in shapes]
    return str(tf.TensorShape(layer.compute_output_shape(given if len(given) > 1 else given[0])))


def both(layer, *shapes):
    return [inferred(layer, *shapes), probe(layer, *shapes)]


def case_core():
    penalty, limit = tf.keras.regularizers.l1_l2(0.5, 0.25), tf.keras.constraints.max_norm(3)
    return [
        both(L.Dense(2, "relu", kernel_regularizer=penalty, bias_constraint=limit, input_shape=[3]), [3]),
        both(L.Dense(2, use_bias=False, kernel_initializer="he_normal"), [2, 3]),
        both(L.ActivityRegularization(0.5), [3]),
        both(L.Masking(), [2, 3]),
        both(L.Flatten(), [2, 3]),
        both(L.Flatten(**FIRST), [2, 3, 2]),
        both(L.Reshape([3, 2]), [2, 3]),
        inferred(L.Reshape([-1, 2]), [2, 3]),
        both(L.Permute([2, 1]), [2, 3]),
        both(L.RepeatVector(2), [3]),
    ]


def case_activations():
    names = "softmax elu selu softplus softsign relu tanh sigmoid exponential hard_sigmoid linear".split()
    layers = [L.Activation(name) for name in names] + [L.LeakyReLU(), L.ELU(0.5), L.ThresholdedReLU(0.2)]
    layers += [L.Softmax(1), L.ReLU(0.5, 0.1, 0.2), L.ReLU(6), L.PReLU(), L.PReLU(shared_axes=1)]
    return [both(layer, [2, 3]) for layer in layers]


def case_convolutions():
    return [
        both(L.Conv1D(2, 2, padding="causal", dilation_rate=2), [5, 3]),
        both(L.Conv1D(2, 3, 2, "same"), [5, 3]),
        both(L.Conv2D(2, (2, 3), (2, 1), "same", activation="tanh"), [4, 5, 2]),
        both(L.Conv2D(2, 2, dilation_rate=2), [4, 5, 2]),
        both(L.Conv3D(2, 2), [3, 3, 3, 2]),
        both(L.SeparableConv1D(2, 2, 2, depth_multiplier=2), [5, 3]),
        both(L.SeparableConv2D(2, 2, padding="same"), [3, 4, 2]),
        both(L.DepthwiseConv2D(2, 2, depth_multiplier=2), [4, 4, 2]),
    ]


def case_transposed_convolutions():
    return [
        probe(L.Conv2DTranspose(2, 3, 2), [2, 3, 2]),
        probe(L.Conv2DTranspose(2, 3, 2, "same", output_padding=1), [2, 3, 2]),
        probe(L.Conv3DTranspose(1, 2, 2, "same"), [2, 1, 2, 2]),
        inferred(L.Conv2DTranspose(2, 3, 2, **FIRST), [2, None, 3]),
    ]


def case_locally_connected():
    found = [both(L.LocallyConnected1D(2, 2, 2), [5, 2])]
    for implementation in (1, 2, 3):
        padding = "valid" if implementation == 1 else "same"
        for options in ({}, FIRST):
            layer = L.LocallyConnected2D(2, (2, 3), (1, 2), padding, implementation=implementation, **options)
            found.append(both(layer, [3, 4, 3]))
    return found


def case_pooling():
    found = []
    for shape in ([5, 2], [3, 4, 2], [2, 3, 2, 2]):
        for kind in ("Max", "Average"):
            name = "%sPooling%dD" % (kind, len(shape) - 1)
            found += [
                both(getattr(L, name)(padding="same"), shape),
                both(getattr(L, "Global" + name)(), shape),
            ]
    return found + [both(L.GlobalAveragePooling2D(**FIRST), [2, 3, 4])]


def case_padding_cropping_and_upsampling():
    return [
        both(L.ZeroPadding1D((1, 2)), [2, 2]),
        both(L.ZeroPadding2D(((1, 0), 2), **FIRST), [2, 2, 2]),
        both(L.ZeroPadding3D(1), [1, 2, 1, 2]),
        both(L.Cropping1D((1, 0)), [3, 2]),
        both(L.Cropping2D((1, 0)), [3, 2, 2]),
        both(L.Cropping3D(), [3, 4, 3, 2]),
        both(L.UpSampling1D(3), [2, 2]),
        both(L.UpSampling2D((2, 3)), [2, 2, 2]),
        both(L.UpSampling2D(interpolation="bilinear", **FIRST), [2, 2, 3]),
        both(L.UpSampling3D(), [1, 2, 2, 2]),
    ]


def case_merges_and_attention():
    kinds = (L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum, L.Minimum)
    return [both(kind(), [2, 3], [3]) for kind in kinds] + [
        both(L.Concatenate(1), [2, 3], [1, 3]),
        both(L.Dot(-1, normalize=True), [3], [3]),
        both(L.Dot((1, 2)), [3, 2], [4, 3]),
        both(L.Dot((2, 1)), [2, 3], [3]),
        probe(L.Attention(use_scale=True, causal=True), [3, 2], [3, 2]),
        probe(L.AdditiveAttention(), [2, 3], [4, 3], [4, 3]),
    ]


def case_normalization_and_noise():
    noise = [L.Dropout(0.5), L.SpatialDropout1D(0.5), L.GaussianNoise(1.0), L.GaussianDropout(0.5)]
    return [probe(layer, [2, 3]) for layer in noise + [L.AlphaDropout(0.5)]] + [
        probe(L.SpatialDropout2D(0.5), [1, 2, 2]),
        probe(L.Dropout(0.5, [None, 1, 3], seed=1), [2, 3]),
        probe(L.BatchNormalization(), [3]),
        probe(L.BatchNormalization(scale=False), [2, 2, 3], training=True),
        probe(L.BatchNormalization([1, 2], center=False), [2, 3, 2], training=True),
        probe(L.LayerNormalization(), [2, 3]),
        probe(L.LayerNormalization([1, 2]), [2, 3, 2]),
    ]


def case_recurrent_layers():
    return [
        both(L.SimpleRNN(2, return_sequences=True, go_backwards=True), [3, 2]),
        both(L.GRU(2, dropout=0.5), [3, 2]),
        probe(L.GRU(2, reset_after=True, implementation=2, return_state=True), [3, 2], [2]),
        probe(L.LSTM(2, recurrent_dropout=0.5, return_state=True, unroll=True), [3, 2]),
        both(L.LSTM(2, use_bias=False, recurrent_activation="sigmoid"), [3, 2]),
        probe(L.RNN([L.GRUCell(3), L.LSTMCell(2)], return_sequences=True), [3, 2]),
        both(L.ConvLSTM2D(2, 2, return_sequences=True), [2, 3, 3, 1]),
    ]


def case_wrappers():
    return [
        both(L.TimeDistributed(L.Dense(2)), [3, 2]),
        both(L.TimeDistributed(L.MaxPooling1D()), [2, 4, 2]),
        both(L.Bidirectional(L.LSTM(2, return_sequences=True)), [3, 2]),
        probe(L.Bidirectional(L.GRU(2, return_state=True), "ave"), [3, 2], [2], [2]),
        probe(L.Bidirectional(L.SimpleRNN(2), None, backward_layer=L.GRU(2, go_backwards=True)), [3, 2]),
    ]


def case_cudnn_layers_have_tensorflows_weights():
    found = []
    for layer in (L.CuDNNGRU(2), L.CuDNNLSTM(2, return_sequences=True)):
        y = layer(tf.placeholder(tf.float32, [None, 3, 4]))
        found += [
            plain(layer.get_config()),
            str(y.shape),
            ["%s %s" % (w.name, w.shape) for w in layer.weights],
        ]
    return found


def case_masks_reach_the_layers_that_use_them():
    ids = L.Input([3])
    embedding = L.Embedding(4, 2, mask_zero=True)
    x = L.Dense(2)(embedding(ids))
    both_ways = L.Bidirectional(L.GRU(1, return_sequences=True))(x)
    ys = [
        L.LSTM(2, return_sequences=True)(x),
        L.SimpleRNN(2, go_backwards=True)(L.Masking()(both_ways * 1)),
        L.GlobalAveragePooling1D()(L.add([L.TimeDistributed(L.Dense(2))(x), both_ways])),
        L.Attention()([x, L.concatenate([x, x], 1)]),
    ]
    feed = {ids: [[1, 2, 0], [3, 0, 1]]}
    return [plain(embedding.get_config()), run(ys + [both_ways._keras_mask], feed, tf.trainable_variables())]


def case_a_stateful_layer_carries_on():
    layer = L.LSTM(2, stateful=True)
    y = layer(tf.constant(values(1, 2, 3)))
    layer.set_weights([values(*w.shape.as_list()) for w in layer.weights])
    sess, found = tf.keras.backend.get_session(), []
    for states in (None, None, [values(1, 2), values(1, 2, seed=1)]):
        found.append(sess.run(y))
        sess.run(layer.updates)
        if len(found) > 1:
            layer.reset_states(states)
    return found + [sess.run(y), len(layer.weights)]


def case_constraints_and_regularizers():
    c, w = tf.keras.constraints, tf.constant(values(3, 2) * 3)
    made = [
        c.max_norm(1),
        c.non_neg(),
        c.unit_norm(1),
        c.min_max_norm(2.5, 3, 0.5),
        tf.keras.regularizers.get("l2"),
    ]
    return run([one(w) for one in made], {}, [])


class Block(L.Layer):
    def __init__(self):
        super().__init__()
        self.steps = [L.Dense(2)]
        self.heads = {"b": L.Dense(1, kernel_regularizer="l2"), "a": L.BatchNormalization()}
        self.steps.append(L.Dense(3, trainable=False))
        self.gain = tf.Variable(2.0, name="gain")

    def build(self, input_shape):
        self.calls = self.add_weight("calls", dtype=tf.int32, trainable=False)

    def call(self, x, training=None):
        self.add_loss(tf.reduce_sum(x), inputs=x)
        self.add_update(tf.assign_add(self.calls, 1))
        for step in self.steps:
            x = step(x)
        return self.heads["b"](self.heads["a"](x)) * self.gain


def case_a_custom_layer_finds_what_is_inside_it():
    block, x = Block(), tf.placeholder(tf.float32, [None, 2])
    block(x, training=True)
    found = [[w.name for w in group] for group in (block.trainable_weights, block.non_trainable_weights)]
    found += [len(block.get_losses_for(None)), len(block.get_losses_for(x)), block.count_params()]
    found += [len(block.get_updates_for(None)), len(block.get_updates_for(x))]
    block.trainable = False
    return found + [len(block.trainable_weights), len(block.updates), [w.name for w in block.weights]]


class Switch(L.Layer):
    def call(self, x, training=None):
        if training:
            return x * 2
        return x


def case_a_python_if_on_a_fed_training_flag():
    flag = tf.placeholder(tf.bool, [])
    y = Switch()(tf.constant([1.0]), training=flag)
    return [run(y, {flag: value}, []) for value in (True, False)]


def case_calls_on_keras_tensors_are_recorded():
    a, b, shared = L.Input([2]), L.Input([3, 2], name="b"), L.Dense(4, activity_regularizer="l1")
    ys = [shared(a), shared(tf.nn.relu(b)), L.Activation("linear")(a)]
    history = [(y.name.split("/")[0], y._keras_history[0].name, y._keras_history[1]) for y in ys]
    node = shared.inbound_nodes[1].get_config()
    return [history, node, str(shared.get_output_shape_at(1)), plain(a._keras_history[0].get_config())]


def refuse_an_input_of_another_width():
    layer = L.Dense(2)
    layer(tf.zeros([1, 2]))
    layer(tf.zeros([1, 3]))


def refuse_an_unknown_keyword():
    L.Dense(2, colour="red")


def refuse_an_unknown_activation():
    L.Dense(2, "rellu")


def refuse_weights_of_another_shape():
    layer = L.Dense(2, use_bias=False)
    layer.build([None, 3])
    layer.set_weights([np.zeros([2, 3])])


def refuse_a_reshape_to_another_size():
    L.Reshape([4])(tf.zeros([1, 2, 3]))


def refuse_a_stateful_layer_with_no_batch_size():
    L.GRU(2, stateful=True)(L.Input([3, 2]))


def refuse_initial_states_of_another_size():
    L.GRU(2)(tf.zeros([1, 3, 2]), initial_state=tf.zeros([1, 3]))
