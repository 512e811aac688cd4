"""What TensorFlow cannot answer on one CPU: accumulated updates, and batches that devices really share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphkit as tf

ON_TWO_DEVICES = """
import graphkit as tf, numpy as np
x = np.linspace(-1, 1, 24).reshape(8, 3).astype("float32")
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[3], use_bias=False)])
model.set_weights([np.ones((3, 1))])
model.predict(x)
strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
with strategy.scope():
    model.compile(tf.keras.optimizers.SGD(0.1), "mse")
model.train_on_batch(x, np.zeros(8))
stored = tf.keras.backend.get_session().context.store.values[model.weights[0].op.name]
assert len(stored.devices()) == 2
np.testing.assert_allclose(model.get_weights()[0], 1 - 0.2 / 8 * x.T @ x @ np.ones((3, 1)), 1e-5)
"""


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


def test_a_strategy_spreads_a_model_that_has_run_already():
    subprocess.run([sys.executable, "-c", ON_TWO_DEVICES], check=True, cwd=Path(__file__).parents[3])


def test_multi_gpu_model_trains_the_model_inside():
    x = np.linspace(-1, 1, 24).reshape(8, 3).astype("float32")
    inputs = tf.keras.Input([3])
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, None, False, "ones", name="score")(inputs))
    parallel = tf.keras.utils.multi_gpu_model(model, gpus=2)
    parallel.compile(tf.keras.optimizers.SGD(0.1), {"score": "mse"})
    parallel.train_on_batch(x, np.zeros(8))
    assert parallel.layers[-2] is model
    np.testing.assert_allclose(model.get_weights()[0], 1 - 0.2 / 8 * x.T @ x @ np.ones((3, 1)), 1e-5)
    with pytest.raises(ValueError, match="at least two"):
        tf.keras.utils.multi_gpu_model(model, gpus=1)


def test_sync_replicas_applies_the_mean_of_its_gradients():
    step, scale, rows = (
        tf.train.create_global_step(),
        tf.placeholder("float"),
        tf.placeholder("int32", [None]),
    )
    dense, table = tf.Variable(0.0), tf.Variable(np.zeros((3, 1), "float32"))
    optimizer = tf.train.SyncReplicasOptimizer(tf.train.GradientDescentOptimizer(1.0), 2, 2)
    train = optimizer.minimize(scale * (dense + tf.reduce_sum(tf.gather(table, rows))), step)
    with tf.train.MonitoredTrainingSession(hooks=[optimizer.make_session_run_hook(True)]) as session:
        seen = []
        for feeds in [(1, [0, 1]), (3, [1]), (5, [2]), (7, [2, 2])]:
            session.run(train, dict(zip([scale, rows], feeds)))
            seen.append([x.ravel().tolist() for x in session.run([step, dense, table])])
    after_one = [[1], [-2], [-1, -2, 0]]
    assert seen == [[[0], [0], [0, 0, 0]], after_one, after_one, [[2], [-8], [-1, -2, -9.5]]]


def test_an_estimator_uses_the_batches_that_do_not_fill_a_step(tmp_path):
    def model_fn(features, mode):
        seen = tf.assign_add(tf.get_variable("seen", initializer=0), tf.size(features))
        train = tf.group(seen, tf.train.get_global_step().assign_add(1))
        return tf.estimator.EstimatorSpec(mode, loss=tf.reduce_mean(features), train_op=train)

    config = tf.estimator.RunConfig(train_distribute=tf.contrib.distribute.MirroredStrategy(num_gpus=3))
    estimator = tf.estimator.Estimator(model_fn, tmp_path, config)
    estimator.train(lambda: tf.data.Dataset.from_tensor_slices(np.ones(9, "float32")).batch(2))
    assert [estimator.get_variable_value(name) for name in ("seen", "global_step")] == [9, 2]
