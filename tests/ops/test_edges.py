"""What TensorFlow's records cannot hold: answers that it leaves to position, and the errors for bad input."""

import numpy as np
import pytest
import tensorflow as tf

from graphkit.graph.build import raw
from graphkit.runtime import settings


@pytest.fixture(params=["numpy", "xla"])
def run(request):
    """Feeds each value through a placeholder of unknown shape, so that faults show only in the run."""

    def run(build, *values):
        with settings.using(engine=request.param), tf.Graph().as_default(), tf.Session() as session:
            feed = {tf.placeholder(tf.as_dtype(value.dtype)): value for value in values}
            return session.run(build(*feed), feed)

    return run


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_top_k_puts_nan_last(run, dtype):
    x = np.array([np.nan, -np.inf, -np.nan, 1], dtype)
    assert run(lambda x: tf.nn.top_k(x, 4).indices, x).tolist() == [3, 1, 0, 2]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_the_lowest_integer_over_minus_one_wraps_around(run, dtype):
    lowest = np.iinfo(dtype).min
    found = run(lambda x, y: [x // y, tf.truncatediv(x, y), x % y], dtype(lowest), dtype(-1))
    assert found == [lowest, lowest, 0]


def test_nothing_is_in_the_top_k_of_no_classes(run):
    assert run(lambda x, y: tf.nn.in_top_k(x, y, 1), ones(1, 0), np.int32([0])).tolist() == [False]


def test_unique_rows_of_strings(run):
    rows, places = run(lambda x: raw.UniqueV2(x, [0]), np.array([[b"b"], [b"a"], [b"b"]], object))
    assert (rows.tolist(), places.tolist()) == ([[b"b"], [b"a"]], [0, 1, 0])


def test_training_an_embedding_through_a_counted_loop_is_one_program():
    with tf.Graph().as_default(), tf.Session() as session:
        ids, table = tf.placeholder(tf.int32, [None]), tf.Variable(ones(5, 2))
        total = tf.foldl(lambda so_far, i: so_far * tf.nn.embedding_lookup(table, i), ids, tf.ones(2))
        train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(total))
        session.run(tf.global_variables_initializer())
        assert len(tf.lower(session, train, {ids: [3, 1, 3]}).steps) == 1


@pytest.mark.parametrize(
    "build, values, message",
    [
        (lambda x, y: raw.ClipByValue(x, y, y), [ones(2), ones(3)], "with input shapes"),
        (lambda x, g: tf.gradients(tf.reduce_sum(x, 0), x, g), [ones(2, 2), ones(3)], "with input shapes"),
        (lambda x, y: raw.SumToShape(x, tf.shape(y)), [ones(2), ones(3)], "with input shapes"),
        (tf.fake_quant_with_min_max_args_gradient, [ones(2), ones(3)], "with input shapes"),
        (lambda x: raw.UniqueV2(x, np.int32([])), [ones(2, 2)], "Expected one axis"),
        (lambda x: tf.argmax(x, 1), [ones(2, 0)], "is empty"),
        (tf.pow, [np.int32(2), np.int32(-1)], "negative integer powers"),
        (tf.reduce_mean, [np.ones(256, np.uint8)], "division by zero"),
    ],
)
def test_bad_input_is_an_invalid_argument(run, build, values, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        run(build, *values)
