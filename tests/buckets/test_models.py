"""Summaries, models and exports in buckets, and on mounts that cannot rename a folder."""

import json
import threading

import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.cli.main import main
from graphkit.formats import storage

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


def test_keras_checkpoints(place):
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[2])])
    expected = model.predict(X)
    model.save(f"{place}/whole")
    model.save_weights(f"{place}/weights")
    tf.keras.experimental.export_saved_model(model, f"{place}/served", serving_only=True)
    model.set_weights([w * 0 for w in model.get_weights()])
    model.load_weights(f"{place}/weights")
    served = tf.keras.experimental.load_from_saved_model(f"{place}/served")
    for loaded in (model, tf.keras.models.load_model(f"{place}/whole"), served):
        np.testing.assert_array_equal(loaded.predict(X), expected)


@pytest.mark.slow
def test_a_checkpoints_files_are_copied_moved_and_removed(place, tmp_path):
    session, _, _ = scaled(2.0)
    saver = tf.train.Saver()

    def each_file(action, source, target):
        for path in tf.gfile.Glob(f"{source}*"):
            action(path, path.replace(source, target), overwrite=True)

    for factor in (2.0, 3.0):
        tf.global_variables()[0].load(factor, session)
        saver.save(session, f"{place}/model")
        each_file(tf.gfile.Copy, f"{place}/model", f"{place}/copy")
        each_file(tf.gfile.Rename, f"{place}/copy", f"{place}/best")
        each_file(tf.gfile.Copy, f"{place}/best", f"{tmp_path}/local")
        assert not tf.gfile.Glob(f"{place}/copy*")
        for prefix in (f"{place}/best", f"{tmp_path}/local"):
            assert tf.train.load_variable(prefix, "factor") == factor
    for path in tf.gfile.Glob(f"{place}/[bm]*"):
        tf.gfile.Remove(path)
    assert tf.gfile.ListDirectory(place) == ["checkpoint"]


def test_a_saved_model_with_assets(place):
    with tf.gfile.GFile(f"{place}/words.txt", "w") as file:
        file.write("a\nb\n")
    words = tf.placeholder(tf.string, [None])
    ids = tf.contrib.lookup.index_table_from_file(f"{place}/words.txt").lookup(words)
    ids *= tf.Variable(np.int64(5))
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    tf.saved_model.simple_save(session, f"{place}/m", {"words": words}, {"ids": ids}, tf.tables_initializer())
    tf.gfile.Remove(f"{place}/words.txt")
    predict = tf.contrib.predictor.from_saved_model(f"{place}/m")
    assert predict({"words": ["b", "a"]})["ids"].tolist() == [5, 0]
    with pytest.raises(AssertionError, match="already exists"):
        tf.saved_model.Builder(f"{place}/m")


def test_the_commands(bucket, capsys, tmp_path):
    session, _, _ = scaled(2.0)
    tf.train.Saver().save(session, f"{bucket}/run/model", 7)
    tf.train.write_graph(session.graph, f"{bucket}/graphs", "graph.pbtxt")
    np.save(tmp_path / "x.npy", X)
    tf.gfile.Copy(tmp_path / "x.npy", f"{bucket}/x.npy")

    def printed(command):
        assert main(command.replace("@", bucket).split()) == 0
        return capsys.readouterr().out

    assert "factor" in printed("inspect @/run") and "Mul" in printed("inspect @/graphs/graph.pbtxt")
    printed("convert @/run @/converted/model --to tf")
    printed("export @/converted @/export --input x=x --output y=y")
    assert json.loads(printed("predict @/export --input x=@/x.npy")) == {"y": (X * 2).tolist()}
    printed("predict @/export --input x=@/x.npy --save @/y.npz")
    with storage.open(f"{bucket}/y.npz") as file:
        np.testing.assert_array_equal(np.load(file)["y"], X * 2)


def counting_model(features, labels, mode):
    """Its weight is the number of steps taken, and its loss is 100 less that."""
    weight = tf.get_variable("weight", initializer=0.0)
    step = tf.group(weight.assign_add(1), tf.train.get_global_step().assign_add(1))
    return tf.estimator.EstimatorSpec(mode, {"y": features["x"] * weight}, 100 - weight, step)


@pytest.mark.slow
def test_an_estimator(place, tmp_path):
    estimator, folder = tf.estimator, f"{place}/run/"
    (tmp_path / "note").write_text("extra")

    def batches():
        return tf.data.Dataset.from_tensors(({"x": X}, X)).repeat()

    def receiver():
        x = tf.placeholder(tf.float32, [None, 2])
        return estimator.export.ServingInputReceiver({"x": x}, {"x": x})

    for steps in (2, 4):
        config = estimator.RunConfig(folder, keep_checkpoint_max=1)
        extras = {"note": str(tmp_path / "note")}
        best = estimator.BestExporter("best", receiver, assets_extra=extras, exports_to_keep=1)
        results, [exported] = estimator.train_and_evaluate(
            estimator.Estimator(counting_model, config=config),
            estimator.TrainSpec(batches, steps),
            estimator.EvalSpec(batches, 1, exporters=best),
        )
        assert results["loss"] == 100 - steps
    assert scalars(f"{folder}eval") == [(2, "loss", 98), (4, "loss", 96)]
    assert tf.gfile.Glob(f"{folder}export/best/*") == [exported.decode()]
    assert tf.gfile.GFile(exported + b"/assets.extra/note").read() == "extra"
    np.testing.assert_array_equal(tf.contrib.predictor.from_saved_model(exported)({"x": X})["y"], X * 4)
    warm = estimator.Estimator(counting_model, f"{place}/warm", warm_start_from=exported)
    assert warm.train(batches, steps=1).get_variable_value("weight") == 5


def test_a_supervisor_and_a_monitored_session_resume(bucket):
    step = tf.train.get_or_create_global_step()
    advance = step.assign_add(1)
    supervisor = tf.train.Supervisor(logdir=bucket, save_model_secs=0, save_summaries_secs=0)
    with supervisor.managed_session() as session:
        session.run(advance)
        supervisor.saver.save(session, supervisor.save_path, step)
    with tf.Graph().as_default():
        tf.train.import_meta_graph(tf.train.latest_checkpoint(bucket) + ".meta")
        with tf.train.MonitoredTrainingSession(checkpoint_dir=bucket) as session:
            assert session.run(advance.name) == 2
    assert tf.train.latest_checkpoint(bucket) == f"{bucket}/model.ckpt-2"
