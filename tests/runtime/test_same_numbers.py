"""Every way of running gives the bits of IEEE arithmetic, one rounded operation after another."""

import ml_dtypes
import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings

FORMULAS = {
    "constants stay apart": lambda m, a, b: 1 - a / a + 1e-8,
    "also ones that are made": lambda m, a, b: m.ones_like(a) - a / a + 1e-8,
    "and repeated ones": lambda m, a, b: m.tile(m.ones([1, 19], a.dtype), [37, 1]) - a / a + 1e-8,
    "sums stay in order": lambda m, a, b: (a + 1e8 + b) - (b + 1e8) - a,
    "factors stay apart": lambda m, a, b: a * 0.1 * 0.3,
    "a product is rounded before a sum": lambda m, a, b: a * a + b * b - 2 * a * b,
    "also through a transpose and a sign": lambda m, a, b: m.transpose(-(a * b)) + m.transpose(a),
    "a constant divides": lambda m, a, b: a / 41,
    "a scalar divides": lambda m, a, b: a / b[0, 0],
    "a row divides": lambda m, a, b: a / b[:1],
    "a row divides a constant": lambda m, a, b: 41 / b[:1] + 0 * a,
    "quotients stay apart": lambda m, a, b: a / b / a,
    "a root divides": lambda m, a, b: a / m.sqrt(b * b + 1),
    "the root of a square": lambda m, a, b: m.sqrt((a * 1e30) * (a * 1e30)),
}


def run(engine, fetch, feed):
    with settings.using(engine=engine), tf.Session() as session:
        return session.run(fetch, feed)


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_formulas(engine, dtype):
    arrays = np.random.RandomState(0).uniform(1, 3, (2, 37, 19)).astype(dtype)
    inputs = [tf.placeholder(dtype, [37, 19]) for _ in arrays]
    with np.errstate(all="ignore"):
        want = {name: formula(np, *arrays) for name, formula in FORMULAS.items()}
        found = run(engine, {name: f(tf, *inputs) for name, f in FORMULAS.items()}, dict(zip(inputs, arrays)))
    assert [name for name in FORMULAS if not np.array_equal(found[name], want[name], equal_nan=True)] == []


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
def test_a_mask_does_not_hide_infinity_and_a_cast_rounds(engine):
    x = tf.placeholder(tf.float32, [2])
    masked = x * tf.cast(x < 0, tf.float32)
    rounded = [tf.cast(tf.cast(x, narrow), tf.float32) for narrow in (tf.float16, tf.bfloat16)]
    found = run(engine, [masked, *rounded], {x: [np.inf, 1 + 2**-12]})
    np.testing.assert_array_equal(found, [[np.nan, 0], [np.inf, 1], [np.inf, 1]])


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
def test_sums_of_bfloat16_go_past_256(engine):
    x, bias = tf.placeholder(tf.bfloat16, [4096, 1]), tf.placeholder(tf.bfloat16, [1])
    sums = [
        tf.gradients(tf.nn.bias_add(x, bias), bias)[0][0],
        tf.gradients(x + bias, bias)[0][0],
        2 * tf.nn.l2_loss(x),
        tf.unsorted_segment_sum(x, np.zeros(4096, np.int32), 1)[0, 0],
        4096 * tf.reduce_sum(tf.nn.softmax(x[:, 0])),
    ]
    feed = {x: np.ones((4096, 1), ml_dtypes.bfloat16), bias: [0]}
    assert [float(total) for total in run(engine, sums, feed)] == [4096] * 5
