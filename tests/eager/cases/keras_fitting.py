"""Keras models that train and are saved under eager execution. Run this file in a process of its own."""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()
keras, K, L = tf.keras, tf.keras.backend, tf.keras.layers
QUIET = {"verbose": 0}


def numbers(*shape):
    return np.random.uniform(-1, 1, shape).astype("float32")


def filled(model):
    for variable in model.trainable_variables:
        variable.assign(numbers(*variable.shape))
    return model


def logs(history):
    return {key: np.float32(values) for key, values in history.history.items()}


def small(optimizer="sgd", **options):
    layers = [L.Dense(3, "tanh", input_shape=[2]), L.BatchNormalization(momentum=0.5), L.Dense(1)]
    model = filled(keras.Sequential(layers))
    model.compile(optimizer, "mse", ["mae"], **options)
    return model


class Counting(L.Layer):
    def build(self, input_shape):
        self.calls = self.add_weight("calls", (), initializer="zeros", trainable=False)

    def call(self, x):
        self.calls.assign_add(1)
        self.add_loss(0.1 * tf.reduce_mean(x))
        self.add_metric(tf.reduce_max(x), name="largest", aggregation="mean")
        return x


class Subclassed(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.first, self.normalize, self.last = L.Dense(3), L.BatchNormalization(momentum=0.5), L.Dense(1)

    def call(self, x, training=False):
        x = self.normalize(self.first(x), training=training)
        return self.last(x * 2 if training else x)


def case_each_way_of_running_steps():
    x, y, found = numbers(10, 2), numbers(10, 1), []
    for optimizer, options in [
        ("adam", {}),
        ("adam", {"run_eagerly": True}),
        ("adam", {"experimental_run_tf_function": False}),
        (tf.train.MomentumOptimizer(0.1, 0.5), {}),
        (tf.train.MomentumOptimizer(0.1, 0.5), {"run_eagerly": True}),
    ]:
        model = small(optimizer, **options)
        history = model.fit(x, y, 4, 2, validation_data=(x[:4], y[:4]), shuffle=False, **QUIET)
        found += [logs(history), model.predict(x), np.float32(model.train_on_batch(x, y, x[:, 0]))]
        found += [np.float32(model.evaluate(x, y, **QUIET)), tf.is_tensor(model.predict_on_batch(x))]
    return found


def case_kinds_of_data():
    model, x, y = small(), numbers(10, 2), numbers(10, 1)
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(4)
    batches = lambda: ((tf.constant(x[:n]), tf.constant(y[:n])) for n in (4, 6, 4, 6))
    return [
        logs(model.fit(tf.constant(x), tf.constant(y), 4, 2, **QUIET)),
        logs(model.fit(x, y, 4, 2, validation_split=0.2, **QUIET)),
        logs(model.fit(x, y, epochs=2, steps_per_epoch=2, **QUIET)),
        logs(model.fit(dataset, epochs=2, validation_data=dataset, **QUIET)),
        logs(model.fit(dataset.repeat(), epochs=2, steps_per_epoch=2, **QUIET)),
        logs(model.fit_generator(batches(), 2, 2, **QUIET)),
        np.float32(model.evaluate(dataset, **QUIET)),
        model.predict(dataset),
        logs(small(tf.train.GradientDescentOptimizer(0.1)).fit(dataset, epochs=2, **QUIET)),
    ]


def case_a_subclassed_model():
    model, x = Subclassed(), numbers(8, 2)
    model.build((None, 2))
    filled(model).compile(keras.optimizers.SGD(0.1), "mse")
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
    return [logs(model.fit(x, x[:, :1], 4, 2, callbacks=[halve], **QUIET)), model(x).numpy()]


def case_effects_of_layers_in_a_nested_model():
    counting, x = Counting(), numbers(8, 2)
    inner = keras.Sequential([L.Dense(2, input_shape=[2], activity_regularizer="l2"), counting])
    start = keras.Input([2])
    model = filled(keras.Model(start, inner(start)))
    model.predict(x)
    model.compile("sgd", "mse")
    found = [logs(model.fit(x, x, 4, 2, **QUIET))["loss"], counting.calls.numpy()]
    inner.compile("sgd", "mse")
    return found + [logs(inner.fit(x, x, 4, 2, **QUIET))]


def case_what_is_frozen_is_fixed_by_compile():
    critic, x = small(), numbers(4, 2)
    critic.trainable = False
    both = filled(keras.Sequential([L.Dense(2, input_shape=[2]), critic]))
    both.compile("sgd", "mse")
    critic.train_on_batch(x, x[:, :1])
    both.train_on_batch(x, x[:, :1])
    critic.trainable = True
    return both.get_weights()


def case_dynamic_layers():
    class Signed(L.Layer):
        def call(self, x):
            return x if x.numpy().sum() > 0 else -x

        def compute_output_shape(self, input_shape):
            return input_shape

    class Dynamic(Subclassed):
        def call(self, x):
            return self.last(self.normalize(self.first(x)) * float(tf.reduce_max(x)))

    x, found = numbers(8, 2), []
    for model in keras.Sequential([L.Dense(1, input_shape=[2]), Signed(dynamic=True)]), Dynamic(dynamic=True):
        model(x)
        filled(model).compile("sgd", "mse")
        found += [
            model.run_eagerly,
            logs(model.fit(x, x[:, :1], 4, 2, shuffle=False, **QUIET)),
            model.predict(x),
        ]
    return found


def case_a_stateful_model_with_a_loss_of_its_own():
    layers = [L.Embedding(4, 2, batch_input_shape=[2, None]), L.GRU(2, return_sequences=True, stateful=True)]
    model, ids = filled(keras.Sequential([*layers, L.Dense(4)])), np.random.randint(0, 4, (4, 3))
    model.compile("sgd", lambda y, logits: keras.losses.sparse_categorical_crossentropy(y, logits, True))
    history = model.fit(tf.data.Dataset.from_tensor_slices((ids, ids)).batch(2, True), epochs=2, **QUIET)
    model.reset_states()
    return [logs(history), model(ids[:2]).numpy(), model.predict(ids[:2]), model(ids[:2]).numpy()]


def case_a_loss_of_keras_tensors():
    start = keras.Input([2])
    hidden = L.Dense(2)(start)
    model, x = filled(keras.Model(start, L.Dense(2)(hidden))), numbers(4, 2)
    loss = lambda y, out: K.mean(K.square(y - out)) + K.mean(hidden)
    model.compile("sgd", loss, experimental_run_tf_function=False)
    return [np.float32(model.train_on_batch(x, x)), K.function([start], [hidden])([x])]


def case_feature_columns():
    columns = tf.feature_column
    word = columns.indicator_column(columns.categorical_column_with_vocabulary_list("word", ["a", "b"]))
    last = L.Dense(1, kernel_initializer="ones")
    model = keras.Sequential([L.DenseFeatures([columns.numeric_column("size"), word]), last])
    model.compile("sgd", "mse")
    features = {"size": numbers(4), "word": ["a", "b", "c", "a"]}
    dataset = tf.data.Dataset.from_tensor_slices((features, numbers(4))).batch(2)
    return [logs(model.fit(dataset, epochs=2, **QUIET)), model.predict(dataset)]


def case_a_saved_model_trains_on():
    model, x = small("adam"), numbers(4, 2)
    model.train_on_batch(x, x[:, :1])
    model(x, training=True)
    with tempfile.TemporaryDirectory() as folder:
        model.save(os.path.join(folder, "m.h5"))
        K.clear_session()
        loaded = keras.models.load_model(os.path.join(folder, "m.h5"))
    for each in model, loaded:
        each.train_on_batch(x, x[:, :1])
    return [model(x).numpy(), loaded(x).numpy()]


def case_weights_load_before_the_first_call():
    model, twin, x = Subclassed(), Subclassed(), numbers(4, 2)
    model(x)
    filled(model)(x, training=True)
    with tempfile.TemporaryDirectory() as folder:
        model.save_weights(os.path.join(folder, "w"))
        twin.load_weights(os.path.join(folder, "w"))
        return [twin(x).numpy(), model(x).numpy()]


def case_weights_load_into_a_model_that_is_never_called():
    class Coder(Subclassed):
        def encode(self, x):
            return self.first(x)

    model, twin, x = Coder(), Coder(), numbers(4, 2)
    model.encode(x)
    with tempfile.TemporaryDirectory() as folder:
        filled(model).save_weights(os.path.join(folder, "w"))
        twin.load_weights(tf.train.latest_checkpoint(folder))
        return twin.encode(x).numpy()


def case_saved_weights_hold_the_optimizer():
    x, found = numbers(4, 2), []
    for make in lambda: keras.optimizers.Adam(0.1), lambda: tf.train.MomentumOptimizer(0.1, 0.9):
        model, twin = small(make()), small(make())
        model.train_on_batch(x, 5 * x[:, :1])
        with tempfile.TemporaryDirectory() as folder:
            model.save_weights(os.path.join(folder, "w"))
            twin.load_weights(os.path.join(folder, "w"))
            twin.train_on_batch(x, x[:, 1:])
        found.append(twin.layers[2].get_weights())
    return found


def case_weights_with_one_name_are_saved_apart():
    class Pair(keras.Model):
        def __init__(self, a, b):
            super().__init__()
            self.a, self.b = tf.Variable(a), tf.Variable(b)

    twin = Pair(0.0, 0.0)
    with tempfile.TemporaryDirectory() as folder:
        Pair(1.0, 2.0).save_weights(os.path.join(folder, "w"))
        twin.load_weights(os.path.join(folder, "w"))
    return twin.get_weights()
