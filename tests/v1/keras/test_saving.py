import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import graphkit as tf
from graphkit.formats import checkpoints, keras_hdf5

keras, L = tf.keras, tf.keras.layers
load_model = keras.models.load_model
SAMPLE = Path(__file__).parents[3] / "checkpoints" / "samples" / "keras_v1" / "model"
both_formats = pytest.mark.parametrize("name", ["model", "model.h5"])


def assert_same(ours, theirs):
    assert len(ours) == len(theirs)
    for a, b in zip(ours, theirs):
        np.testing.assert_array_equal(a, b)


def test_the_version_1_sample_opens():
    """It holds Normalization, adapted to mean 2 and variance 4, then Dense with kernel 3 and bias 1."""
    loaded = load_model(SAMPLE)
    np.testing.assert_allclose(loaded.predict([2.0, 6.0]), [[1], [7]])
    assert loaded.metrics_names == ["loss", "mean_absolute_error"]
    assert loaded.optimizer.get_weights()[0] == 1


def test_a_newer_version_is_refused(tmp_path):
    reader = checkpoints.open_checkpoint(SAMPLE)
    newer = {"keras": {**reader.metadata["keras"], "version": 2}}
    checkpoints.write_checkpoint(tmp_path / "model", reader.read_many(), newer)
    with pytest.raises(tf.UnsupportedError, match="version 2"):
        load_model(tmp_path / "model")


@both_formats
@pytest.mark.parametrize("input_shape", [{"input_shape": [2]}, {}])
def test_training_resumes_where_it_stopped(name, input_shape, data, tmp_path):
    model = keras.Sequential([L.Dense(2, **input_shape), L.Dense(1)])
    model.compile(keras.optimizers.Adam(0.1), keras.losses.Huber(0.1), [keras.metrics.MeanSquaredError("m")])
    model.train_on_batch(*data)
    model.optimizer.lr = 0.05
    model.save(tmp_path / name)
    want = [*model.train_on_batch(*data), *model.get_weights()]
    keras.backend.clear_session()
    loaded = load_model(tmp_path / name)
    assert_same([*loaded.train_on_batch(*data), *loaded.get_weights()], want)
    assert loaded.metrics_names == ["loss", "m"]


@both_formats
def test_a_layer_shared_between_nested_models_stays_shared(name, data, tmp_path):
    shared, x = L.Dense(2, input_shape=[2]), keras.Input([2])
    model = keras.Model(x, shared(keras.Sequential([shared, shared])(x)))
    model.save(tmp_path / name)
    loaded = load_model(tmp_path / name)
    assert len(loaded.weights) == 2
    assert_same(loaded.predict(data[0]), model.predict(data[0]))


@both_formats
def test_added_losses_and_named_inputs_are_kept(name, data, tmp_path):
    model = keras.Sequential([keras.Input([2], name="point"), L.Dense(1)])
    model.add_loss(tf.reduce_mean(tf.square(model.output)))
    model.add_metric(model.output, "mean", "height")
    model.compile("sgd")
    model.save(tmp_path / name)
    assert_same(load_model(tmp_path / name).test_on_batch({"point": data[0]}), model.test_on_batch(data[0]))


class Scaled(keras.Model):
    def __init__(self, units=1):
        super().__init__()
        self.units, self.dense = units, L.Dense(units)
        self.scale = self.add_weight("scale", [], initializer="random_normal")

    def call(self, inputs):
        return self.scale * self.dense(inputs)

    def get_config(self):
        return {"units": self.units}


def test_a_subclass_loads_with_custom_objects(data, tmp_path):
    model = Scaled(2)
    want = model.predict(data[0])
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="Scaled.*custom_objects"):
        load_model(tmp_path / "model")
    assert_same(load_model(tmp_path / "model", {"Scaled": Scaled}).predict(data[0]), want)


def test_weights_and_optimizer_state_wait_for_a_subclass_to_be_built(data, tmp_path):
    model, twin = Scaled(), Scaled()
    model.compile("adam", "mse")
    model.train_on_batch(*data)
    model.save_weights(tmp_path / "weights")
    status = twin.load_weights(tmp_path / "weights")
    with pytest.raises(AssertionError, match="waits"):
        status.assert_consumed()
    twin.compile("adam", "mse")
    for each in (model, twin):
        each.train_on_batch(*data)
    status.assert_consumed()
    assert_same(twin.get_weights(), model.get_weights())


@both_formats
def test_weights_by_name(name, tmp_path):
    keras.Sequential(
        [L.Dense(1, input_shape=[2], name="a", kernel_initializer="ones"), L.Dense(2, name="b")]
    ).save_weights(tmp_path / name)
    other = keras.Sequential([L.Dense(1, input_shape=[2], name="a"), L.Dense(3, name="b")])
    before = other.get_weights()
    for options in ({}, {"by_name": True}):
        with pytest.raises(ValueError, match=r"Layer b needs \(1, 3\)"):
            other.load_weights(tmp_path / name, **options)
        assert_same(other.get_weights(), before)
    other.load_weights(tmp_path / name, by_name=True, skip_mismatch=True)
    assert_same(other.get_weights(), [np.ones((2, 1)), *before[1:]])


@both_formats
def test_freezing_does_not_move_weights(name, tmp_path):
    def nested():
        keras.backend.clear_session()
        return keras.Sequential([keras.Sequential([L.Dense(2, input_shape=[2]), L.Dense(2)])])

    model = nested()
    want = model.get_weights()
    model.layers[0].layers[0].trainable = False
    model.save_weights(tmp_path / name)
    twin = nested()
    twin.load_weights(tmp_path / name)
    assert_same(twin.get_weights(), want)


def test_weights_load_from_a_saver(model, tmp_path):
    want = model.get_weights()
    tf.train.Saver(model.weights).save(keras.backend.get_session(), str(tmp_path / "saver"))
    model.set_weights([weight + 1 for weight in want])
    model.load_weights(tmp_path / "saver")
    assert_same(model.get_weights(), want)


@both_formats
def test_stored_code_needs_consent(name, tmp_path):
    keras.Sequential([L.Lambda(lambda x: x + 1, input_shape=[1])]).save(tmp_path / name)
    with pytest.raises(ValueError, match="safe_mode=False"):
        load_model(tmp_path / name)
    assert load_model(tmp_path / name, safe_mode=False).predict([1.0]) == 2


def test_yaml_builds_no_python_objects(model):
    yaml = pytest.importorskip("yaml")
    assert keras.models.model_from_yaml(model.to_yaml()).to_json(sort_keys=True) == model.to_json(
        sort_keys=True
    )
    with pytest.raises(yaml.YAMLError):
        keras.models.model_from_yaml("!!python/object/apply:builtins.len [[]]")


def test_a_failed_write_leaves_the_old_file(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.h5")
    before = (tmp_path / "model.h5").read_bytes()

    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(keras_hdf5, "_write_arrays", full)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        model.save(tmp_path / "model.h5")
    assert os.listdir(tmp_path) == ["model.h5"] and (tmp_path / "model.h5").read_bytes() == before


def test_files_that_hold_no_model_say_so(model, tmp_path):
    model.save_weights(tmp_path / "weights.h5")
    (tmp_path / "short.h5").write_bytes((tmp_path / "weights.h5").read_bytes()[:2000])
    for name, error, words in [
        ("weights.h5", ValueError, "load_weights"),
        ("short.h5", OSError, "not a whole"),
        ("absent.h5", FileNotFoundError, "absent"),
        ("absent", FileNotFoundError, "absent"),
    ]:
        with pytest.raises(error, match=words):
            load_model(tmp_path / name)
    with pytest.raises(ValueError, match="no weights yet"):
        keras.Sequential([L.Dense(1)]).save(tmp_path / "unbuilt")


def test_links_to_other_files_are_not_followed(model, tmp_path):
    model.save_weights(tmp_path / "a.h5")
    shutil.copy(tmp_path / "a.h5", tmp_path / "b.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file["dense"]
        file["dense"] = h5py.ExternalLink(str(tmp_path / "b.h5"), "dense")
    with pytest.raises(OSError, match="does not hold 'dense'"):
        model.load_weights(tmp_path / "a.h5")


def test_more_names_than_one_attribute_holds(tmp_path):
    contents = keras_hdf5.Contents([(f"{number:0900}", []) for number in range(80)])
    keras_hdf5.write(tmp_path / "long.h5", contents)
    assert keras_hdf5.read(tmp_path / "long.h5") == contents


def test_the_weights_of_cudnn_layers_load_into_plain_ones(tmp_path):
    x = np.random.RandomState(0).rand(1, 2, 3)
    fast = keras.Sequential([L.CuDNNLSTM(2, return_sequences=True, input_shape=[2, 3]), L.CuDNNGRU(2)])
    options = {"recurrent_activation": "sigmoid"}
    plain = keras.Sequential(
        [
            L.LSTM(2, return_sequences=True, input_shape=[2, 3], **options),
            L.GRU(2, reset_after=True, **options),
        ]
    )
    fast.save_weights(tmp_path / "weights.h5")
    plain.load_weights(tmp_path / "weights.h5")
    np.testing.assert_allclose(plain.predict(x), fast.predict(x), atol=1e-6)
