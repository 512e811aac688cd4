"""Summaries, models and exports in buckets, and on mounts that cannot rename a folder."""

import threading

import numpy as np
import pytest
import tensorflow as tf

import graphkit

X = np.float32([[1, 2], [3, 4]])


@pytest.fixture(params=["bucket", "gs_bucket", "mount"])
def place(request):
    return request.getfixturevalue(request.param)


def scalars(folder):
    paths = tf.gfile.Glob(f"{folder}/events.out.tfevents.*")
    events = [event for path in paths for event in tf.train.summary_iterator(path)]
    return [(event.step, value.tag, value.simple_value) for event in events for value in event.summary.value]


def summary(value):
    return tf.Summary(value=[tf.Summary.Value(tag="loss", simple_value=value)])


def scaled(factor):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    y = tf.multiply(x, tf.Variable(factor, name="factor"), name="y")
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session, {"x": x}, {"y": y}


def test_events_wait_for_a_flush(bucket, s3_server):
    with tf.summary.FileWriter(f"{bucket}/logs") as writer, tf.summary.FileWriter(f"{bucket}/logs") as other:
        s3_server.requests.clear()
        for step in range(20):
            writer.add_summary(summary(step), step)
        assert not s3_server.requests
        writer.flush()
        assert scalars(f"{bucket}/logs") == [(step, "loss", step) for step in range(20)]
        other.add_summary(summary(0.5), 20)
    assert scalars(f"{bucket}/logs")[19:] == [(19, "loss", 19), (20, "loss", 0.5)]


def test_events_are_sent_after_flush_secs(bucket, s3_server):
    sent = threading.Event()
    with tf.summary.FileWriter(bucket, flush_secs=0.05) as writer:
        writer.flush()
        s3_server.refuses = lambda method, _: method == "PUT" and sent.set()
        writer.add_summary(summary(1), 1)
        assert sent.wait(60)
    assert scalars(bucket) == [(1, "loss", 1)]


def test_summary_ops(any_bucket):
    writer = tf.contrib.summary.create_file_writer(any_bucket)
    with writer.as_default(), tf.contrib.summary.always_record_summaries():
        write = tf.contrib.summary.scalar("rate", 0.25, step=3)
    session = tf.Session()
    session.run(write)
    session.run(writer.flush())
    assert scalars(any_bucket) == [(3, "rate", 0.25)]
    session.run(writer.close())


def test_an_export_replaces_an_earlier_one(place):
    for factor in (2.0, 3.0):
        with tf.Graph().as_default():
            graphkit.export(*scaled(factor), f"{place}/model")
        np.testing.assert_array_equal(graphkit.load(f"{place}/model")(x=X)["y"], X * factor)
    assert tf.gfile.ListDirectory(place) == ["model"]
    assert tf.gfile.IsDirectory(f"{place}/model/variables")
    with pytest.raises(tf.errors.AlreadyExistsError):
        graphkit.export(*scaled(1.0), place)


def test_a_failed_export_leaves_nothing_that_looks_whole(bucket, s3_server):
    path, model = f"{bucket}/model", scaled(2.0)

    def fails(pattern):
        s3_server.refuses = lambda method, key: method == "PUT" and key.endswith(pattern)
        with pytest.raises(tf.errors.PermissionDeniedError, match=path):
            graphkit.export(*model, path)
        s3_server.refuses = None

    for name in ("graph.pb", "manifest.json"):
        fails(name)
        assert tf.gfile.ListDirectory(bucket) == []
    with tf.Graph().as_default():
        graphkit.export(*scaled(3.0), path)
    fails("model.stablehlo")
    np.testing.assert_array_equal(graphkit.load(path)(x=X)["y"], X * 3)
    fails("/model/graph.pb")  # The upload is done, and the store refuses to copy it into place.
    assert not tf.saved_model.maybe_saved_model_directory(path)
    with pytest.raises(tf.errors.NotFoundError, match="manifest"):
        graphkit.load(path)
    graphkit.export(*model, path)
    np.testing.assert_array_equal(graphkit.load(path)(x=X)["y"], X * 2)


def test_keras_hdf5_and_callbacks(any_bucket):
    keras = tf.keras
    model = keras.Sequential([keras.layers.Dense(1, input_shape=[2])])
    model.compile("sgd", "mse")
    saving = keras.callbacks.ModelCheckpoint(f"{any_bucket}/h5/{{epoch}}.h5", load_weights_on_restart=True)
    logs = [keras.callbacks.TensorBoard(f"{any_bucket}/logs"), keras.callbacks.CSVLogger(f"{any_bucket}/csv")]
    losses = model.fit(X, X[:, 0], epochs=2, verbose=0, callbacks=[saving, *logs]).history["loss"]
    np.testing.assert_allclose([value for _, _, value in scalars(f"{any_bucket}/logs")], losses, 1e-6)
    assert [line.split(",")[0] for line in tf.gfile.GFile(f"{any_bucket}/csv")] == ["epoch", "0", "1"]
    expected = model.predict(X)
    np.testing.assert_array_equal(keras.models.load_model(f"{any_bucket}/h5/2.h5").predict(X), expected)
    model.set_weights([w * 0 for w in model.get_weights()])
    model.fit(X, X[:, 0], epochs=0, verbose=0, callbacks=[saving])
    np.testing.assert_array_equal(model.predict(X), expected)
