import os
import signal
import threading
import warnings

import numpy as np
import pytest
import scipy.sparse

import graphkit as tf

keras, L, C = tf.keras, tf.keras.layers, tf.keras.callbacks


def test_a_step_is_one_xla_program():
    stack = [L.Embedding(5, 2, mask_zero=True), L.LSTM(2), L.BatchNormalization(), L.Dropout(0.5)]
    model = keras.Sequential([*stack, L.Dense(1, "sigmoid")])
    model.compile(keras.optimizers.Adam(clipnorm=1.0), "binary_crossentropy", ["acc", keras.metrics.AUC()])
    step, session = model._make_train_function(), keras.backend.get_session()
    feeds = step.feeds([np.ones([2, 3]), np.ones([2, 1])], session)
    plan = tf.lower(session, [step.updates_op, step.outputs], feeds)
    assert [each.on_host for each in plan.steps] == [False], [each.summary for each in plan.steps]


def test_dropout_is_on_only_while_training():
    model = keras.Sequential([L.Dropout(0.5, input_shape=[100]), L.Dense(100, kernel_initializer="identity")])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    ones = np.ones([1, 100])
    assert (model.test_on_batch(ones, ones), model.train_on_batch(ones, ones)) == (0, 1)


@pytest.mark.parametrize("shape", [[2], [4, 2]])
def test_softmax_under_from_logits_warns_once(shape):
    model = keras.Sequential([L.Dense(3, "softmax", input_shape=shape)])
    with pytest.warns(UserWarning, match="already a softmax.*from_logits=False") as caught:
        for _ in range(2):
            model.compile("sgd", keras.losses.CategoricalCrossentropy(from_logits=True))
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        keras.Sequential([L.Dense(3, input_shape=shape)]).compile("sgd", model.loss)


def test_a_nan_loss_warns_once_and_can_end_training(model, data):
    x, y = data
    with pytest.warns(UserWarning, match="turned NaN.*learning rate") as caught:
        assert np.isnan(model.fit(x, y * np.nan, epochs=2, verbose=0).history["loss"]).tolist() == [True] * 2
    assert len(caught) == 1
    assert model.fit(x, y, epochs=3, verbose=0, callbacks=[C.TerminateOnNaN()]).epoch == [0]


def test_progress_in_a_log_is_one_plain_line_an_epoch(model, data, capsys, monkeypatch):
    monkeypatch.setattr("graphkit.v1.keras.progbar._LOG_INTERVAL", np.inf)
    history = model.fit(*data, batch_size=4, epochs=2, validation_split=0.5).history
    lines = capsys.readouterr().out.split("\n")
    assert [lines[0], lines[1], lines[3], len(lines)] == [
        "Train on 4 samples, validate on 4 samples",
        "Epoch 1/2",
        "Epoch 2/2",
        6,
    ]
    assert lines[4].startswith("4/4 [" + "=" * 30 + "] - ")
    assert f"loss: {history['loss'][1]:.4f}" in lines[4] and "val_mean_absolute_error" in lines[4]


def test_files_that_callbacks_write(model, data, tmp_path):
    callbacks = [
        C.ModelCheckpoint(tmp_path / "{epoch}.h5", period=2),
        C.ModelCheckpoint(tmp_path / "best{epoch}.h5", "loss", save_best_only=True, mode="max"),
        C.CSVLogger(tmp_path / "log.csv"),
        C.TensorBoard(tmp_path / "board", histogram_freq=2, write_images=True),
    ]
    model.optimizer.lr = 1e-3
    losses = model.fit(*data, epochs=3, verbose=0, callbacks=callbacks).history["loss"]
    assert sorted(os.listdir(tmp_path)) == ["2.h5", "best1.h5", "board", "log.csv"]
    table = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)
    assert table["loss"].tolist() == losses
    (path,) = (tmp_path / "board").iterdir()
    written = [
        (event.step, value) for event in tf.train.summary_iterator(str(path)) for value in event.summary.value
    ]
    assert [value.simple_value for _, value in written if value.tag == "epoch_loss"] == pytest.approx(losses)
    assert [step for step, value in written if value.tag == "dense/kernel_0"] == [0, 2]


@pytest.mark.parametrize("best_only, name", [(False, "m.h5"), (True, "m.interrupted.h5")])
def test_sigterm_finishes_the_step_saves_and_exits(best_only, name, model, data, tmp_path):
    stop = C.LambdaCallback(
        on_batch_begin=lambda batch, _: batch == 2 and signal.raise_signal(signal.SIGTERM)
    )
    checkpoint = C.ModelCheckpoint(tmp_path / "m.h5", save_best_only=best_only)
    with pytest.raises(SystemExit) as exit:
        model.fit(*data, batch_size=2, epochs=5, verbose=0, callbacks=[stop, checkpoint])
    assert exit.value.code == 128 + signal.SIGTERM and os.listdir(tmp_path) == [name]
    assert keras.models.load_model(tmp_path / name).optimizer.get_weights()[0] == 3


def test_a_generator_may_refill_its_arrays_and_is_read_no_further_than_needed():
    made = []

    def counting():
        batch = np.zeros([1, 1])
        while True:
            batch[:] = len(made)
            made.append(None)
            yield batch

    threads = threading.active_count()
    model = keras.Sequential([L.Activation("linear", input_shape=[1])])
    assert model.predict(counting(), steps=3).ravel().tolist() == [0, 1, 2]
    assert (len(made), threading.active_count()) == (3, threads)


def test_a_sequence_hears_of_each_epoch_and_its_errors_reach_the_caller(model, data):
    class Halves(keras.utils.Sequence):
        epochs = 0

        def __len__(self):
            return 2

        def __getitem__(self, index):
            if self.epochs == 3:
                raise KeyError("no more")
            return data

        def on_epoch_end(self):
            self.epochs += 1

    halves = Halves()
    model.fit(halves, epochs=3, verbose=0, workers=2)
    assert halves.epochs == 3
    with pytest.raises(KeyError, match="no more"):
        model.fit(halves, verbose=0)


def test_data_that_runs_out_ends_training(model, data):
    assert model.fit(iter([data] * 3), steps_per_epoch=2, epochs=5, verbose=0).epoch == [0, 1]


def test_lists_sparse_matrices_and_hdf5_are_read_as_arrays(model, data, tmp_path):
    import h5py

    x, y = data
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
    on_disk = keras.utils.HDF5Matrix(tmp_path / "x.h5", "x")
    for form in (x.tolist(), [x], {model.input_names[0]: x}, scipy.sparse.coo_matrix(x), on_disk):
        np.testing.assert_array_equal(model.predict(form), model.predict(x))
    model.optimizer.lr = 0
    losses = [model.fit(form, y, verbose=0).history["loss"] for form in (x, on_disk)]
    np.testing.assert_allclose(*losses, rtol=1e-5)


def test_a_model_predicts_from_another_thread(model, data):
    found = [model.predict(data[0])]
    thread = threading.Thread(target=lambda: found.append(model.predict(data[0])))
    thread.start()
    thread.join()
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"validation_split": 0.99}, ValueError, "leaves 0 of 8"),
        ({"batch_size": 0}, ValueError, "must be positive"),
        ({"sample_weight": np.ones(3)}, ValueError, r"must have shape \(8,\)"),
        ({"epoch": 2}, TypeError, "epoch"),
    ],
)
def test_bad_arguments_name_their_cause(options, error, words, model, data):
    with pytest.raises(error, match=words):
        model.fit(*data, verbose=0, **options)


def test_class_weights_that_tensorflow_ignores_warn(model, data):
    model.optimizer.lr = 0
    with pytest.warns(UserWarning, match="is no dict is ignored"):
        assert model.train_on_batch(*data, class_weight=np.zeros(2)) == model.train_on_batch(*data)


def test_a_subclass_may_keep_its_own_optimizer_and_loss_layer(data, tmp_path):
    class ByHand(keras.Model):
        def __init__(self):
            super().__init__()
            self.optimizer, self.loss, self.total_loss = tf.train.AdamOptimizer(), L.Dense(1), None

        def call(self, inputs):
            return self.loss(inputs)

    model, twin = ByHand(), ByHand()
    want = model.predict(data[0])
    model.save_weights(tmp_path / "weights")
    twin.load_weights(tmp_path / "weights")
    np.testing.assert_array_equal(twin.predict(data[0]), want)


def test_optimizers_of_users_in_both_styles(data):
    from tensorflow.python.keras.optimizers import Optimizer

    class Older(Optimizer):
        def get_updates(self, loss, params):
            return [(p, p - 0.01 * g) for p, g in zip(params, self.get_gradients(loss, params))]

    class Newer(keras.optimizers.Optimizer):
        def __init__(self):
            super().__init__("Newer")
            self._set_hyper("learning_rate", 0.01)

        def _resource_apply_dense(self, grad, var):
            return var.assign_sub(self._decayed_lr(var.dtype) * grad)

    found = []
    for optimizer in ("sgd", Older(), Newer()):
        model = keras.Sequential([L.Dense(1, input_shape=[2], kernel_initializer="ones")])
        model.compile(optimizer, "mse")
        model.train_on_batch(*data)
        found.append(model.get_weights()[0])
    np.testing.assert_allclose(found[1:], [found[0]] * 2, rtol=1e-6)


def test_ragged_and_sparse_values_are_cut_into_batches():
    x = tf.keras.Input([None], ragged=True)
    sums = tf.keras.Model(x, tf.keras.layers.Lambda(lambda t: tf.reduce_sum(t.to_tensor(), 1))(x))
    rows = tf.ragged.constant_value([[1.0, 2.0], [], [4.0]], np.float32)
    assert sums.predict(rows, batch_size=2).tolist() == [3, 0, 4]
    x = tf.keras.Input([2], sparse=True)
    dense = tf.keras.Model(x, tf.keras.layers.Lambda(tf.sparse.to_dense)(x))
    cells = tf.SparseTensorValue([[2, 0], [0, 1]], np.float32([5, 6]), [3, 2])
    assert dense.predict(cells, batch_size=2).tolist() == [[0, 6], [0, 0], [5, 0]]
