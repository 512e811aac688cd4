"""Keras models: their structure, the kinds of data that they fit, and callbacks."""

import json
import os
import tempfile

import numpy as np
import tensorflow as tf

keras = tf.keras
K, layers = keras.backend, keras.layers


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


X, Y, CLASSES = values(8, 2, seed=10), values(8, 1, seed=11), np.array([0, 1, 2, 0, 1, 1, 2, 0])


def known(model):
    weights = model.trainable_weights
    K.batch_set_value([(w, values(*w.shape.as_list(), seed=seed)) for seed, w in enumerate(weights)])
    return model


def line(units=1, activation=None, loss="mse", optimizer="sgd", **options):
    model = known(keras.Sequential([layers.Dense(units, activation, input_shape=[2])]))
    model.compile(optimizer, loss, **options)
    return model


def fit(model, *data, **options):
    options = {"epochs": 2, "shuffle": False, "verbose": 0, **options}
    return {name: np.float64(series) for name, series in model.fit(*data, **options).history.items()}


def summary(model):
    lines = []
    model.summary(print_fn=lines.append)
    return lines


def branching():
    a, b = keras.Input([2], name="a"), keras.Input([2], name="b")
    shared, inner = layers.Dense(2, "tanh"), keras.Sequential([layers.Dense(2, input_shape=[2])])
    joined = layers.add([inner(shared(shared(a))), shared(b)])
    return keras.Model(
        [a, b], [layers.Dense(1, name="y")(joined), layers.Dense(3, "softmax", name="c")(joined)]
    )


def case_structure_of_a_functional_model():
    model = branching()
    config = json.loads(model.to_json())["config"]
    wiring = [[entry["name"], entry["inbound_nodes"]] for entry in config["layers"]]
    twin = keras.models.model_from_json(model.to_json())
    shapes = model.compute_output_shape([(5, 2), (5, 2)])
    return [
        json.dumps([wiring, config["input_layers"], config["output_layers"]]),
        [summary(each) for each in (model, twin)],
        [layer.name for layer in keras.models.clone_model(model).layers],
        [weight.name for weight in model.weights],
        [shape.as_list() for shape in shapes],
    ]


def case_sequential_add_pop_and_late_building():
    model = keras.Sequential([layers.InputLayer([2]), layers.Dense(3), layers.BatchNormalization()])
    model.add(layers.Dense(1))
    model.pop()
    late, built = keras.Sequential([layers.Dense(1)]), keras.Sequential([layers.Dense(1)])
    late.predict(X)
    built.build((None, 2))
    return [
        [summary(each) for each in (model, late, built)],
        [weight.name for each in (model, late, built) for weight in each.weights],
        [entry["class_name"] for entry in model.get_config()["layers"]],
    ]


def case_validation_split_with_class_and_sample_weights():
    model = line(
        3, "softmax", "sparse_categorical_crossentropy", metrics=["acc", "ce"], weighted_metrics=["acc"]
    )
    options = {"sample_weight": np.abs(Y[:, 0]), "batch_size": 4}
    return [
        fit(model, X, CLASSES, validation_split=0.5, class_weight={0: 1, 1: 2.0, 2: 0.5}, **options),
        np.float64(model.evaluate(X, CLASSES, verbose=0, **options)),
        model.predict_classes(X),
    ]


def case_shuffling_follows_numpy():
    model = line()
    np.random.seed(3)
    return fit(model, X, Y, batch_size=4, shuffle=True)


def case_outputs_by_name_with_their_own_metrics():
    model = known(branching())
    losses = {"y": keras.losses.LogCosh(), "c": "sparse_categorical_crossentropy"}
    model.compile(
        "adam", losses, {"y": ["mae", keras.metrics.RootMeanSquaredError()], "c": "acc"}, {"c": 0.3}
    )
    x, y = {"a": X, "b": -X}, {"y": Y, "c": CLASSES}
    return [
        model.metrics_names,
        model.train_on_batch([X, X], [Y, CLASSES]),
        fit(model, x, y, validation_data=(x, y), sample_weight={"c": np.abs(Y[:, 0])}),
    ]


def case_batches_one_at_a_time():
    model = line(metrics=["mae"])
    return [
        model.train_on_batch(X[:4], Y[:4], reset_metrics=False),
        model.train_on_batch(X[4:], Y[4:]),
        model.test_on_batch(X[4:], Y[4:], np.arange(4)),
        model.predict_on_batch(X[:4]),
    ]


class Batches(keras.utils.Sequence):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        rows = slice(5 * index, 5 * index + 5)
        return X[rows], Y[rows]


def forever():
    while True:
        yield from (Batches()[index] for index in range(2))


def case_generators_and_sequences():
    model = line(metrics=["mae"])
    return [
        fit(model, Batches(), validation_data=Batches()),
        fit(model, forever(), steps_per_epoch=3, validation_data=(X, Y)),
        np.float64(model.evaluate_generator(forever(), 2)),
        model.predict_generator(Batches()),
    ]


def case_datasets_and_tensors():
    model, data = line(metrics=["mae"]), tf.data.Dataset.from_tensor_slices((X, Y)).batch(5)
    x, y = data.repeat().make_one_shot_iterator().get_next()
    return [
        fit(model, data, validation_data=data),
        fit(model, data.repeat(), steps_per_epoch=3),
        fit(model, x, y, steps_per_epoch=1),
        np.float64(model.evaluate(data, verbose=0)),
        model.predict(data),
    ]


def case_model_wired_to_tensors():
    x = keras.Input(tensor=tf.constant(X))
    model = known(keras.Model(x, layers.Dense(1)(x)))
    model.compile("sgd", "mse", target_tensors=[tf.constant(Y)])
    return [fit(model, steps_per_epoch=2), model.predict(None, steps=1)]


class Residual(keras.Model):
    def __init__(self):
        super().__init__()
        self.norm, self.blocks = layers.BatchNormalization(momentum=0.5), [layers.Dense(2), layers.Dense(1)]

    def call(self, inputs, training=False):
        return self.blocks[1](inputs + self.blocks[0](self.norm(inputs, training=training)))


def case_subclassed_model_with_an_optimizer_of_tf_train():
    model = Residual()
    model.compile(tf.train.MomentumOptimizer(0.1, 0.9), "mse")
    model.predict(X)
    history = fit(known(model), X, Y)
    with tempfile.TemporaryDirectory() as folder:
        model.save_weights(os.path.join(folder, "weights"))
        twin = Residual()
        twin.load_weights(tf.train.latest_checkpoint(folder))
        restored = twin.predict(X)
    return [history, model.get_weights(), [weight.name for weight in model.weights], restored]


def case_added_losses_and_metrics():
    x = keras.Input([2])
    hidden = layers.Dense(2, activity_regularizer=keras.regularizers.l1(0.1))(x)
    model = known(keras.Model(x, layers.Dense(2)(hidden)))
    model.add_loss(K.mean(K.square(model.output - x)))
    model.add_metric(hidden, "mean", "hidden")
    model.compile("sgd")
    return [fit(model, X, batch_size=4), model.get_weights()]


def case_masks_and_temporal_weights():
    model = keras.Sequential([layers.Embedding(3, 2, mask_zero=True), layers.Dense(3, "softmax")])
    known(model).compile("rmsprop", "sparse_categorical_crossentropy", ["acc"], sample_weight_mode="temporal")
    ids = CLASSES.reshape(2, 4)
    return [fit(model, ids, ids[::-1, :, None], sample_weight=np.abs(Y).reshape(2, 4)), model.get_weights()]


def case_stateful_model_keeps_its_state_between_calls():
    model = known(keras.Sequential([layers.SimpleRNN(1, stateful=True, batch_input_shape=[2, 2, 2])]))
    x = X[:4].reshape(2, 2, 2)
    outputs = [model.predict(x), model.predict(x)]
    model.reset_states()
    return [outputs, model.predict(x)]


def case_freezing_counts_from_compile():
    critic, maker = line(), known(keras.Sequential([layers.Dense(2, input_shape=[2])]))
    critic.trainable = False
    both = keras.Sequential([maker, critic])
    both.compile("sgd", "mse")
    return [both.train_on_batch(X, Y), critic.train_on_batch(X, Y), both.get_weights()]


def case_constraints_apply_after_each_step():
    dense = layers.Dense(1, input_shape=[2], kernel_constraint=keras.constraints.MaxNorm(0.1))
    model = known(keras.Sequential([dense]))
    model.compile("sgd", "mse")
    return [fit(model, X, Y), model.get_weights()]


class Spread(keras.metrics.Metric):
    def __init__(self):
        super().__init__("spread")
        self.total, self.double = (self.add_weight(name, initializer="zeros") for name in ("total", "double"))

    def update_state(self, y_true, y_pred, sample_weight=None):
        self.total.assign_add(tf.reduce_sum(tf.abs(y_true - y_pred)))
        self.double.assign(2 * self.total)

    def result(self):
        return self.double


def case_custom_metric_runs_its_writes_in_order():
    return fit(line(metrics=[Spread()]), X, Y, batch_size=4)


def case_callbacks_that_change_training():
    c = keras.callbacks
    stopping = c.EarlyStopping("loss", min_delta=1, patience=2, restore_best_weights=True)
    plateau = c.ReduceLROnPlateau("loss", 0.5, patience=1, min_delta=1, cooldown=2, min_lr=0.002)
    model = line()
    return [
        fit(model, X, Y, epochs=9, callbacks=[stopping]),
        model.get_weights(),
        fit(model, X, Y, epochs=8, callbacks=[plateau]),
        fit(model, X, Y, epochs=4, initial_epoch=2, callbacks=[c.LearningRateScheduler(lambda e: 0.1 / e)]),
    ]


def case_order_of_callback_events():
    events = []

    class Recorder(keras.callbacks.Callback):
        pass

    def recording(name):
        return lambda self, *args: events.append(" ".join([name, *sorted(args[-1] or {})]))

    for name in dir(Recorder):
        if name.startswith(("on_train", "on_test", "on_epoch", "on_predict")):
            setattr(Recorder, name, recording(name))
    model, recorder = line(metrics=["mae"]), Recorder()
    fit(model, X, Y, validation_data=(X, Y), validation_freq=2, callbacks=[recorder])
    params = json.dumps(recorder.params, sort_keys=True)
    model.predict(X, callbacks=[recorder])
    return [events, params]


def refuse_class_numbers_for_one_hot_loss():
    fit(line(3, "softmax", "categorical_crossentropy"), X, CLASSES)


def refuse_input_of_another_shape():
    line().predict(Y)


def refuse_arrays_of_different_lengths():
    fit(line(), X, Y[:4])


def refuse_fit_before_compile():
    fit(keras.Sequential([layers.Dense(1)]), X, Y)


def refuse_disconnected_graph():
    keras.Model(keras.Input([2]), layers.Dense(1)(keras.Input([2])))


def refuse_class_without_a_weight():
    fit(line(3, "softmax", "sparse_categorical_crossentropy"), X, CLASSES, class_weight={0: 1.0})
