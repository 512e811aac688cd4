import os

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2


@pytest.fixture(autouse=True)
def close_writers():
    yield
    tf.summary.FileWriterCache.clear()


def model_fn(features, mode):
    """The loss after n steps is (n - 2) ** 2."""
    step = tf.train.get_global_step()
    loss = tf.square(tf.cast(step, tf.float32) - 2)
    return tf.estimator.EstimatorSpec(mode, features["x"], loss, step.assign_add(1))


def endless():
    return {"x": tf.ones([2])}


def drain(input_fn, seed=None):
    with tf.Graph().as_default():
        tf.set_random_seed(seed)
        batch, found = input_fn(), []
        with tf.train.MonitoredSession() as session:
            while True:
                found.append(session.run(batch))
    return found


def test_each_shuffled_epoch_holds_every_row_once_and_follows_the_seed():
    input_fn = tf.estimator.inputs.numpy_input_fn(np.arange(20), None, 20, 2, shuffle=True)
    first, second = drain(input_fn, seed=1)
    assert sorted(first) == sorted(second) == list(range(20))
    assert list(first) != list(second)
    assert list(drain(input_fn, seed=1)[0]) == list(first)


def test_pandas_columns_become_features():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"size": [1.5, 2.5], "name": ["a", "b"]})
    ((features, labels),) = drain(
        tf.estimator.inputs.pandas_input_fn(table, table["size"] > 2, shuffle=False)
    )
    assert {key: list(value) for key, value in features.items()} == {"size": [1.5, 2.5], "name": [b"a", b"b"]}
    assert list(labels) == [False, True]


def test_a_paused_prediction_leaves_the_callers_graph_as_the_default(tmp_path):
    graph, predictions = tf.get_default_graph(), tf.estimator.Estimator(model_fn, tmp_path).predict(endless)
    assert next(predictions) == 1
    assert tf.get_default_graph() is graph
    predictions.close()


def test_best_exporter_remembers_the_best_of_an_earlier_run(tmp_path):
    def exports_after(max_steps):
        config = tf.estimator.RunConfig(tmp_path, save_checkpoints_steps=1)
        receiver = tf.estimator.export.build_raw_serving_input_receiver_fn(endless())
        exporter = tf.estimator.BestExporter(serving_input_receiver_fn=receiver)
        evaluation = tf.estimator.EvalSpec(endless, 1, exporters=exporter, throttle_secs=0)
        estimator = tf.estimator.Estimator(model_fn, config=config)
        tf.estimator.train_and_evaluate(estimator, tf.estimator.TrainSpec(endless, max_steps), evaluation)
        return len(os.listdir(tmp_path / "export" / "best_exporter"))

    assert [exports_after(2), exports_after(3)] == [2, 2]


@pytest.mark.parametrize(
    ("strip", "attributes"), [(False, {"T", "transpose_a", "transpose_b"}), (True, {"T"})]
)
def test_default_attributes_are_stripped_only_on_request(tmp_path, strip, attributes):
    def squaring(features, mode):
        return model_fn({"x": tf.matmul([features["x"]], tf.ones([2, 2]))}, mode)

    estimator = tf.estimator.Estimator(squaring, tmp_path).train(endless, steps=1)
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn(endless())
    folder = estimator.export_savedmodel(tmp_path / "export", receiver, strip_default_attrs=strip)
    with open(os.path.join(folder, b"saved_model.pb"), "rb") as file:
        (stored,) = saved_model_pb2.SavedModel.FromString(file.read()).meta_graphs
    (product,) = (node for node in stored.graph_def.node if node.op == "MatMul")
    assert set(product.attr) - {"_output_shapes"} == attributes


def test_an_export_for_tpus_alone_is_refused(tmp_path):
    config = tf.estimator.tpu.RunConfig(model_dir=tmp_path)
    estimator = tf.estimator.tpu.TPUEstimator(model_fn, config=config, use_tpu=False, export_to_cpu=False)
    receiver = tf.estimator.export.build_raw_serving_input_receiver_fn(endless())
    with pytest.raises(tf.UnsupportedError, match="export_to_cpu"):
        estimator.export_saved_model(tmp_path / "export", receiver)
