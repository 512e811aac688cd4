"""Layers, cells, metrics and Keras's optimizers, called eagerly. Run this file in a process of its own."""

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()
keras, K, L = tf.keras, tf.keras.backend, tf.keras.layers


def numbers(*shape):
    return np.random.uniform(-1, 1, shape).astype("float32")


def values(structure):
    return [tf.convert_to_tensor(x).numpy() for x in tf.nest.flatten(structure)]


def names(variables):
    return [variable.name for variable in variables]


def filled(layer):
    for variable in layer.trainable_variables:
        variable.assign(numbers(*variable.shape))
    return layer


def differentiated(layer, call):
    """The outputs of a call after the one that builds the layer, and its weights' gradients."""
    call()
    np.random.seed(1)  # TensorFlow's dropout draws from it.
    filled(layer)
    with tf.GradientTape() as tape:
        outputs = tf.nest.flatten(call())
        loss = sum(tf.reduce_sum(tf.square(y)) for y in outputs) + sum(layer.losses)
    return values([outputs, tape.gradient(loss, layer.trainable_variables)])


class Penalized(L.Layer):
    def build(self, input_shape):
        self.table = tf.range(3.0)
        self.calls = self.add_weight("calls", (), initializer="zeros", trainable=False)

    def call(self, x):
        self.calls.assign_add(1)
        self.add_loss(tf.reduce_sum(x))
        self.add_metric(tf.reduce_max(x), name="largest", aggregation="mean")
        return x + self.table


def case_names():
    K.clear_session()
    deferred = keras.Sequential([L.Dense(2), L.BatchNormalization()])
    deferred(numbers(2, 3))
    declared = keras.Sequential([L.Dense(2, input_shape=[3]), L.LayerNormalization()])
    built = keras.Sequential([L.Dense(2)])
    built.build((None, 3))
    recurrent, scoped, cell = L.Bidirectional(L.GRU(2)), tf.layers.Dense(2), tf.nn.rnn_cell.LSTMCell(2)
    recurrent(numbers(1, 2, 3))
    scoped(numbers(1, 3))
    tf.nn.dynamic_rnn(cell, numbers(1, 2, 3), dtype=tf.float32)
    layers = deferred, declared, built, recurrent, scoped, cell
    return [[layer.name, *names(layer.variables)] for layer in layers]


def case_a_functional_model_on_values():
    scale = tf.constant([1.0, 2.0, 3.0])
    a, b = keras.Input([3]), keras.Input([3])
    shared = L.Dense(3, "tanh", kernel_regularizer="l2", activity_regularizer="l1")
    mixed = tf.concat([shared(a) * scale, tf.nn.relu(shared(b))[:, :2] + 1], 1)
    model = keras.Model([a, b], [L.Lambda(lambda x: x**2)(mixed), L.Dense(1)(mixed)])
    model.add_loss(tf.reduce_mean(mixed))
    x = [numbers(2, 3), tf.constant(numbers(2, 3))]
    return [
        differentiated(model, lambda: model(x)),
        values(tf.function(lambda x: model(x))(x)),
        model.predict(x, steps=1),
    ]


def case_convolutions():
    layers = [L.Conv2D(2, 2, activation="relu"), L.BatchNormalization(), L.MaxPooling2D(), L.Flatten()]
    model, x = keras.Sequential([*layers, L.Dropout(0.0), L.Dense(2, "softmax")]), numbers(2, 5, 5, 1)
    return differentiated(model, lambda: model(x, training=False))


def case_moving_statistics():
    found = []
    for shape in (4, 2), (2, 2, 2, 2):
        layer, x = L.BatchNormalization(momentum=0.5), tf.constant(numbers(*shape))
        outer = keras.Sequential([layer])
        traced = tf.function(lambda x, layer=layer: layer(x, training=True))
        found += values([layer(x, training=True), layer(x), traced(x), traced(x), layer.moving_mean])
        outer.trainable = False
        found += values([outer(x, training=True), layer.moving_variance]) + [len(layer.updates)]
    return found


def case_losses_and_metrics_of_calls():
    inner = Penalized()
    model = keras.Sequential([inner, L.Lambda(lambda x: x), L.ActivityRegularization(l2=0.5)])
    found = []
    for _ in range(3):
        model(numbers(2, 3))
        found += [np.float32(sum(model.losses)), inner.metrics[0].result().numpy()]

    @tf.function
    def traced(x):
        model(x)
        return tf.add_n(model.losses)

    return [found, traced(numbers(2, 3)).numpy(), inner.calls.numpy(), [each.name for each in model.metrics]]


def refuse_a_loss_with_a_value_outside_a_call():
    L.Dense(1).add_loss(tf.constant(1.0))


def case_the_learning_phase():
    layer, x = L.Dropout(0.5), tf.ones([100])
    drops = lambda **flag: bool(np.any(keras.Sequential([layer])(x, **flag).numpy() == 0))
    found = [K.learning_phase(), drops(), drops(training=True)]
    with K.learning_phase_scope(1):
        found += [K.learning_phase(), drops(), drops(training=False)]
    return found + [drops()]


def case_masks_and_recurrent_layers():
    layers = [L.Embedding(5, 3, mask_zero=True), L.Bidirectional(L.LSTM(2, return_sequences=True))]
    model = keras.Sequential([*layers, L.TimeDistributed(L.Dense(2)), L.GRU(2, dropout=0.5)])
    ids = tf.constant([[1, 2, 0], [3, 0, 0]])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(ids))
    kind = type(tape.gradient(loss, layers[0].embeddings)).__name__
    return [differentiated(model, lambda: model(ids)), layers[0](ids)._keras_mask.numpy(), kind]


def case_recurrent_dropout_is_drawn_for_each_call():
    layer, x = L.SimpleRNN(8, dropout=0.5), tf.ones([4, 2, 8])
    first, second = layer(x, training=True), layer(x, training=True)
    return [bool(np.allclose(first, second)), bool(np.allclose(layer(x), layer(x)))]


def case_stateful_layers():
    layer, x = L.LSTM(2, stateful=True, return_state=True), tf.constant(numbers(2, 3, 2))
    layer(x)
    filled(layer).reset_states()
    found = values([layer(x), layer(x), tf.function(lambda x: layer(x))(x), layer.states])
    return found + values(layer(x, initial_state=[tf.ones([2, 2])] * 2))


def case_changed_attributes_take_effect():
    layer, x, found = L.Dense(2), numbers(1, 2), []
    layer(x)
    kernel = filled(layer).kernel
    layer.activation = keras.activations.tanh
    for step in range(10):
        with tf.GradientTape() as tape:
            layer.kernel = kernel * float(step)
            y = layer(x)
        found += values([y, tape.gradient(y, kernel)])
    return found


def case_penalties_in_a_functions_loop():
    layer = L.Dense(1, kernel_initializer="ones", kernel_regularizer=keras.regularizers.l2(1.0))
    layer.build([1, 1])

    @tf.function
    def total():
        found = 0.0
        for _ in tf.range(3):
            layer.kernel.assign_add([[1.0]])
            found += layer.losses[0]
        return found

    return total().numpy()


def case_a_training_flag_that_is_a_tensor():
    class Doubling(keras.Model):
        def __init__(self):
            super().__init__()
            self.normalize = L.BatchNormalization(momentum=0.5)

        def call(self, x, training=None):
            x = self.normalize(x, training=training)
            if training:
                x = x * 2
            return x

    model, x = Doubling(), numbers(4, 2)
    traced = tf.function(lambda flag: model(tf.constant(x), training=flag))
    return values([traced(tf.constant(True)), traced(tf.constant(False)), model.normalize.moving_mean])


def case_cells():
    cells, x = tf.nn.rnn_cell, tf.constant(numbers(2, 3, 2))
    stack, block = cells.MultiRNNCell([cells.GRUCell(2), cells.LSTMCell(2)]), cells.BasicRNNCell(2)
    return [
        differentiated(stack, lambda: tf.nn.dynamic_rnn(stack, x, [3, 1], dtype=tf.float32)),
        differentiated(block, lambda: tf.nn.static_rnn(block, tf.unstack(x, axis=1), dtype=tf.float32)),
        values(stack(x[:, 0], stack.zero_state(2, tf.float32))),
    ]


def case_layers_of_tf_layers():
    dense, x = tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss), numbers(4, 3)
    normalize = tf.layers.BatchNormalization(momentum=0.5)
    found = differentiated(dense, lambda: normalize(dense(x), training=False))
    normalize(dense(x), training=True)
    return [
        found,
        normalize.moving_mean.numpy(),
        len(dense.losses),
        len(tf.losses.get_regularization_losses()),
    ]


def case_feature_columns():
    columns = tf.feature_column
    word = columns.categorical_column_with_vocabulary_list("word", ["a", "b"])
    layer = L.DenseFeatures([columns.numeric_column("size"), columns.embedding_column(word, 2)])
    features = {"size": tf.constant([1.0, 2.0]), "word": tf.constant(["b", "a"])}
    return differentiated(layer, lambda: layer(features))


def case_output_shapes():
    class Doubled(L.Layer):
        def call(self, x):
            return tf.concat([x, x], -1)

    layers = (
        Doubled(),
        L.Lambda(lambda x: x[:, 0]),
        L.Conv1D(3, 2),
        keras.Sequential([Doubled(), L.Flatten()]),
    )
    return [layer.compute_output_shape(tf.TensorShape([None, 4, 2])).as_list() for layer in layers]


def case_metrics():
    class Positives(keras.metrics.Metric):
        def __init__(self):
            super().__init__()
            self.count = self.add_weight("count", initializer="zeros")

        def update_state(self, y_true, y_pred):
            self.count.assign_add(tf.reduce_sum(y_true))

        def result(self):
            return self.count

    kinds, found = keras.metrics, []
    labels, chances = tf.constant([0.0, 1.0, 1.0, 0.0]), tf.constant([0.2, 0.9, 0.4, 0.6])
    for metric in kinds.BinaryAccuracy(), kinds.AUC(5), kinds.Precision(), kinds.MeanIoU(2), Positives():
        metric.update_state(labels, chances)
        found += values(
            [metric(labels, labels), tf.function(lambda m=metric: m(labels, chances))(), metric.result()]
        )
        metric.reset_states()
        found += values(metric.result())
    return found


def case_losses():
    labels, chances = np.float32([[0, 1], [1, 0]]), tf.nn.softmax(numbers(2, 2))
    losses = keras.losses
    found = [losses.CategoricalCrossentropy()(labels, chances, [1.0, 2.0]), losses.mse(labels, chances)]
    found += [losses.SparseCategoricalCrossentropy(from_logits=True)([1, 0], chances)]
    return values([found, losses.binary_crossentropy(labels, chances), losses.Huber()(labels, chances)])


def case_optimizers():
    class Warming(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return 0.1 * (float(step) + 1)

    class Own(keras.optimizers.SGD):
        pass

    kinds, rates, found = keras.optimizers, [0.1], []
    for optimizer in [
        kinds.SGD(lambda: rates[-1], momentum=0.5),
        kinds.Adam(kinds.schedules.PiecewiseConstantDecay([1], [0.1, 0.2])),
        kinds.RMSprop(Warming()),
        kinds.Nadam(0.1, clipnorm=0.5),
        kinds.Adagrad(0.1, decay=0.5),
        Own(0.1),
    ]:
        dense, rows = tf.Variable([1.0, 2.0], name="w"), tf.Variable(numbers(3, 2), name="w")
        for step in range(3):
            rates.append(0.1 / (step + 1))
            optimizer.minimize(lambda a=dense, b=rows: tf.reduce_sum(a * tf.gather(b, [0, 2])), [dense, rows])
        found += [values([dense, rows, optimizer.iterations]), names(optimizer.weights)]
    return found


def case_a_learning_rate_is_set():
    optimizer, w, found = keras.optimizers.SGD(0.5), tf.Variable(1.0), []
    step = lambda: optimizer.apply_gradients([(tf.constant(1.0), w)])
    for change in lambda: None, lambda: setattr(optimizer, "lr", 0.25), lambda: optimizer.lr.assign(2.0):
        change()
        step()
        found += [w.numpy(), K.get_value(optimizer.lr)]
    tf.function(lambda: [step(), w][1] + 0)()
    return [found, w.numpy(), optimizer.iterations.numpy()]


def case_backend():
    v, x = K.variable([1.0, 2.0]), K.placeholder((None, 2))
    function = K.function([x], [K.sum(x * v)], [(v, v + K.sum(x))])
    found = function([np.ones((2, 2))]) + [K.get_value(v)]
    K.set_value(v, [5, 6])
    summed = K.rnn(lambda x, s: (x + s[0], [x + s[0]]), tf.ones([1, 3, 2]), [tf.zeros([1, 2])])
    return [found, K.eval(v * 2), K.batch_get_value([v]), values(summed), K.eval(K.zeros((2,)))]
