"""Loops whose trip count keeps changing, against the same graph run in NumPy."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings
from graphkit.runtime.control_flow import HostLoop

LENGTHS = [5, 7, 9, 3, 16, 17, 18, 40, 4, 1, 20]


def masked_lstm(x):
    lengths = tf.maximum(tf.shape(x)[0] - tf.range(2), 1)
    cell = tf.nn.rnn_cell.LSTMCell(
        3, initializer=tf.constant_initializer(np.sin(np.arange(72)).reshape(6, 12))
    )
    cell = tf.nn.rnn_cell.DropoutWrapper(cell, output_keep_prob=0.7, seed=1)
    return tf.nn.dynamic_rnn(cell, x, lengths, dtype=x.dtype, time_major=True)[0]


def scan(x):
    step = lambda total, row: tf.cond(row[0, 0] > 0, lambda: tf.tanh(total * row), lambda: total - row)
    return tf.scan(step, x)


def asks_for_the_size(x):
    rows = tf.TensorArray(x.dtype, tf.shape(x)[0]).unstack(x)
    body = lambda i, total: (i + 1, total + rows.read(i) / tf.cast(rows.size(), x.dtype))
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, [0, x[0]])[1]


def sessions():
    compiled = tf.Session()
    with settings.using(engine="numpy"):
        plain = tf.Session()
    for session in (compiled, plain):
        session.run(tf.global_variables_initializer())
    return compiled, plain


@pytest.mark.parametrize("build", [masked_lstm, scan, asks_for_the_size])
def test_training_keeps_its_numbers(build, monkeypatch):
    tf.set_random_seed(1)
    x = tf.placeholder(tf.float64, [None, 2, 3])
    y = build(x * tf.Variable(np.array([1.0, 0.5, -1])))
    loss = tf.reduce_mean(tf.square(y - 1))
    fetches = [y, tf.gradients(loss, x)[0], tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss)]
    compiled, plain = sessions()
    on_host, turns = [], HostLoop._turns
    monkeypatch.setattr(HostLoop, "_turns", lambda *args: on_host.append(1) or turns(*args))
    for length in LENGTHS:
        feed = {x: np.random.RandomState(length).randn(length, 2, 3)}
        wanted = plain.run(fetches, feed)[:2]
        on_host.clear()
        for found, want in zip(compiled.run(fetches, feed), wanted):
            np.testing.assert_allclose(found, want, 1e-9, 1e-12, strict=True)
    assert bool(on_host) == (build is asks_for_the_size)


def test_an_index_in_the_spare_capacity_is_still_out_of_range():
    x, count = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [])
    rows = tf.TensorArray(x.dtype, tf.size(x)).unstack(x)
    total = tf.while_loop(lambda i, _: i < count, lambda i, total: (i + 1, total + rows.read(i)), [0, 0.0])[1]
    session = tf.Session()
    assert [session.run(total, {x: np.ones(n), count: n}) for n in range(3, 9)] == list(range(3, 9))
    with pytest.raises(tf.errors.InvalidArgumentError, match="index 9 of a TensorArray of size 9"):
        session.run(total, {x: np.ones(9), count: 10})
