"""Seeded chains of ops on masked rows, exported and held to the session."""

import random

import numpy as np
import pytest

import graphkit as tf

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*batch statistics")]


def rows(x):
    return tf.shape(x)[0]


def count(x, r):
    return tf.reduce_sum(tf.to_int32(x[:, r.randrange(3)] > 0.5))


# Each takes the last result, an earlier one and a generator, and gives rows of three numbers.
STEPS = dict(
    mask=lambda x, y, r: tf.boolean_mask(x, x[:, r.randrange(3)] > r.choice([0.2, 0.5, 0.8])),
    cat=lambda x, y, r: tf.concat([x, y], 0),
    head=lambda x, y, r: x[: count(y, r)],
    tail=lambda x, y, r: x[-count(y, r) :],
    mid=lambda x, y, r: x[r.choice([1, -3, None]) : r.choice([-1, 4, None]) : r.choice([1, 2, -1, -2])],
    dyn=lambda x, y, r: x[count(y, r) - 2 : rows(y) : r.choice([1, -1, 3])],
    rev=lambda x, y, r: tf.reverse(x, [0]),
    cum=lambda x, y, r: tf.cumsum(x, 0, reverse=r.random() < 0.5, exclusive=r.random() < 0.5) / 3,
    pad=lambda x, y, r: tf.pad(
        x, [[r.choice([0, 1, count(y, r)]), r.choice([0, 2])], [0, 0]], constant_values=0.6
    ),
    top=lambda x, y, r: tf.gather(
        x, tf.nn.top_k(x[:, 0], tf.minimum(rows(x), r.choice([2, rows(y)]))).indices
    ),
    sort=lambda x, y, r: tf.sort(x, 0),
    center=lambda x, y, r: x - tf.reduce_sum(y, 0) / 9,
    attn=lambda x, y, r: tf.matmul(tf.nn.softmax(tf.matmul(x, y, transpose_b=True)), y),
    tile=lambda x, y, r: tf.tile(x, [2, 1]),
    resh=lambda x, y, r: tf.reshape(tf.transpose(x), [-1, 3]),
    outer=lambda x, y, r: tf.reshape(x[:, None] * y[None, :3], [-1, 3]),
    sel=lambda x, y, r: tf.where(x[:, 0] > 0.4, x, tf.ones_like(x)),
    cond=lambda x, y, r: tf.cond(rows(x) > rows(y), lambda: x * 0.9, lambda: y[1:]),
    nd=lambda x, y, r: tf.gather_nd(x, tf.where(x[:, 1] < 0.7)),
    seg=lambda x, y, r: tf.unsorted_segment_sum(x, tf.range(rows(x)) // 2, (rows(x) + 1) // 2) / 2,
    hot=lambda x, y, r: tf.matmul(tf.one_hot(tf.range(rows(y)), rows(x)), x),
    split=lambda x, y, r: tf.concat(tf.split(x, [1, 2], 1)[::-1], 1),
    stack=lambda x, y, r: tf.stack(tf.unstack(x, 3, 1)[::-1], 1),
    scan=lambda x, y, r: tf.scan(lambda a, b: (a + b) / 2, x, tf.zeros([3])),
    slice=lambda x, y, r: tf.slice(x, [tf.minimum(rows(x), count(y, r)), 0], [-1, -1]),
    scat=lambda x, y, r: tf.scatter_nd(
        tf.to_int32(tf.where(x[:, 0] > 0.5)), tf.boolean_mask(x, x[:, 0] > 0.5), tf.shape(x)
    ),
    bn=lambda x, y, r: x - tf.nn.moments(tf.concat([x, tf.ones([1, 3])], 0), [0])[1],
)


@pytest.mark.parametrize("seed", range(24))
def test_a_chain_gives_the_sessions_results(seed, tmp_path):
    r, session = random.Random(seed), tf.Session()
    size = r.choice([6, None])
    x = tf.placeholder(tf.float32, [size, 3])
    made = [x, STEPS["mask"](x, x, r)]
    for _ in range(r.randint(1, 3)):
        made.append(STEPS[r.choice(list(STEPS))](made[-1], r.choice(made), r))
    tf.export(session, x, made[-1], tmp_path / "out")
    assert (tmp_path / "out" / "model.jax").exists()
    model = tf.load(tmp_path / "out")
    for scale in (1, 0.1, 3):  # Some rows pass a mask, or none, or most.
        given = scale * np.random.RandomState(seed).rand(size or 7, 3).astype(np.float32)
        found, wanted = model(input=given)["output"], session.run(made[-1], {x: given})
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted, 1e-4, 1e-5)
