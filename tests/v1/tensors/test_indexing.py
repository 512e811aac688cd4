"""Subscripts against NumPy's, and that run-time offsets do not cost a compile each."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.backends.xla import executable
from graphkit.runtime import cache, settings

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


def random_key(random):
    bound = lambda: None if random.rand() < 0.3 else int(random.randint(-7, 8))
    key = [
        int(random.randint(-size, size))
        if random.rand() < 0.3
        else slice(bound(), bound(), random.choice([None, None, 2, -1, -3]))
        for size in X.shape
    ]
    if random.rand() < 0.3:
        key[random.randint(3)] = ...
    if random.rand() < 0.3:
        key.insert(random.randint(4), None)
    return tuple(key)


def partly_fed(item, random):
    if isinstance(item, slice):
        return slice(partly_fed(item.start, random), partly_fed(item.stop, random), item.step)
    return tf.placeholder_with_default(item, []) if isinstance(item, int) and random.rand() < 0.6 else item


@pytest.mark.parametrize("engine, count", [("numpy", 150), ("xla", 25)])
def test_random_subscripts_and_their_gradients_are_numpys(engine, count):
    random = np.random.RandomState(count)
    x, keys = tf.placeholder(tf.float32, [None, 4, 5]), [random_key(random) for _ in range(count)]
    parts = [x[tuple(partly_fed(item, random) for item in key)] for key in keys]
    with settings.using(engine=engine), tf.Session() as session:
        found = session.run([(y, tf.gradients(y, x, y)[0]) for y in parts], {x: X})
    for key, (value, gradient) in zip(keys, found):
        expected = np.zeros_like(X)
        expected[key] = X[key]
        np.testing.assert_array_equal(value, X[key], strict=True)
        np.testing.assert_array_equal(gradient, expected)


@pytest.fixture
def compiles(monkeypatch):
    cache.clear()
    made, original = [], executable.Executable

    def counting(*args):
        made.append(original(*args))
        return made[-1]

    monkeypatch.setattr(executable, "Executable", counting)
    with settings.using(engine="xla"):
        yield made


def test_fed_offsets_compile_once(compiles):
    v, i = tf.Variable(X), tf.placeholder(tf.int32, [])
    parts = [v[i], v[1:, i], v[..., i : i + 2], tf.slice(v, [0, i, 0], [-1, 2, 1])]
    parts.append(tf.gather(v, tf.range(i, i + 2), axis=2))
    total = tf.add_n([tf.reduce_sum(part) for part in parts])
    fetches = [total, tf.gradients(total, v)]
    with tf.Session() as session:
        session.run(v.initializer)
        compiles.clear()
        for k in range(3):
            expected = X[k].sum() + X[1:, k].sum() + 2 * X[..., k : k + 2].sum() + X[:, k : k + 2, 0].sum()
            assert session.run(fetches, {i: k})[0] == expected
    assert len(compiles) == 1


def test_a_loop_over_columns_is_one_program(compiles):
    x = tf.placeholder(tf.float32, [None, None])
    column = lambda i: tf.reduce_sum(tf.slice(x, [1, i], [-1, 1]))
    step = lambda i, total: (i + 1, total + tf.reduce_sum(x[:, i : i + 1]) + x[0, i] + column(i))
    total = tf.while_loop(lambda i, _: i < tf.shape(x)[1], step, [0, 0.0])[1]
    with tf.Session() as session:
        assert session.run(total, {x: X[0]}) == 2 * X[0].sum()
    (program,) = compiles
    assert "while" in {equation.primitive.name for equation in program.traced.jaxpr.eqns}


def test_gradient_of_a_gather_past_the_batch_axes_is_its_transpose():
    """TensorFlow 1.15 gets this one wrong, so it cannot be recorded."""
    x, indices = tf.constant(X), np.int32([[4, 0], [1, 1], [2, 3]])
    expected = np.zeros_like(X)
    for batch, columns in enumerate(indices):
        for column in columns:
            expected[batch, :, column] += X[batch, :, column]
    y = tf.gather(x, indices, axis=2, batch_dims=1)
    with tf.Session() as session:
        np.testing.assert_array_equal(session.run(tf.gradients(y, x, y)[0]), expected)
