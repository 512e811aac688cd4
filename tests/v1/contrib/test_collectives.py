"""TensorFlow has no CPU kernels for these ops, so the expected values are arithmetic."""

import numpy as np
import pytest

import graphkit as tf


def towers():
    with tf.device("/cpu:0"):
        return [tf.constant([1.0, 5.0]), tf.constant([3.0, 2.0])]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("all_sum", [4, 7]), ("all_prod", [3, 10]), ("all_min", [1, 2]), ("all_max", [3, 5])],
)
def test_every_tower_gets_the_reduction(name, expected):
    inputs = towers()
    results = getattr(tf.python.ops.nccl_ops, name)(inputs)
    assert [result.device for result in results] == [tensor.device for tensor in inputs]
    with tf.Session() as sess:
        np.testing.assert_array_equal(sess.run(results), [expected] * 2)


def test_sums_and_broadcasts_have_gradients():
    nccl, inputs = tf.python.ops.nccl_ops, towers()
    outputs = [*nccl.all_sum(inputs), nccl.reduce_sum(inputs), nccl.broadcast(inputs[0])]
    with tf.Session() as sess:
        np.testing.assert_array_equal(sess.run(tf.gradients(outputs, inputs)), [[4, 4], [3, 3]])


def test_a_tower_needs_a_device():
    with pytest.raises(ValueError, match="Device assignment"):
        tf.python.ops.nccl_ops.all_sum([tf.constant(1.0)])


def test_one_shard_takes_the_wrapped_step():
    x = tf.Variable(3.0)
    optimizer = tf.contrib.tpu.CrossShardOptimizer(tf.train.MomentumOptimizer(0.25, 0.9))
    step = optimizer.minimize(tf.tpu.cross_replica_sum(x * x))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(step)
        assert sess.run([x, optimizer.get_slot(x, "momentum")]) == [1.5, 6.0]
    with pytest.raises(ValueError, match="one replica"):
        tf.tpu.cross_replica_sum(x, [[0, 1]])
