"""Sizes that a graph computes from open ones, and what an export says of those that it cannot take."""

import itertools
import random

import jax
import numpy as np
import pytest
import tensorflow as tf
from opening import Opened, Refused, in_session

from graphkit.backends.xla.sizes.facts import Claim, Facts
from graphkit.backends.xla.symbols import FixedSizeError


def n(x, axis=1):
    return tf.shape(x)[axis]


def values(*shape):
    return np.random.RandomState(0).rand(*shape).astype(np.float32)


IDIOMS = {
    "teacher": lambda x: [
        tf.gather(tf.eye(3), tf.argmax(x[:, :-1], 2)),
        tf.reshape(x[:, 1:], [-1, 3]),
        tf.tile(x[:, 1:], [1, n(x, 0), 1]),
        tf.layers.dense(x[:, 1:], 2, kernel_initializer=tf.ones_initializer()),
    ],
    "square": lambda x: tf.reshape(x[:, 1:] @ tf.transpose(x[:, 1:], [0, 2, 1]), [n(x, 0), -1]),
    "back": lambda x: (
        tf.reshape(tf.reshape(x[:, 1:], [n(x, 0) * (n(x) - 1), 3]), [n(x, 0), n(x) - 1, 3]) + x[:, 1:]
    ),
    "random": lambda x: [tf.random_normal(tf.shape(x), seed=1), tf.nn.dropout(x, 0.5, seed=1)],
    "tile": lambda x: tf.tile(x, [n(x), 2, 1]),
    "segments": lambda x: tf.unsorted_segment_max(x[0], tf.range(n(x)) // 2, (n(x) + 1) // 2),
    "scatter": lambda x: tf.scatter_nd([[0]], x[:1], tf.shape(x)),
    "eye": lambda x: tf.eye(n(x), batch_shape=[n(x, 0)]) @ x,
    "slices": lambda x: [
        x[:, : n(x) // 2],
        x[:, n(x) // 2 :],
        x[:, ::-1],
        x[:, -3:],
        x[:, n(x) - 1],
        x[:, 1::2],
        x[:, -n(x) : -1],
        x[:, : tf.minimum(n(x), 3)],
    ],
    "split": lambda x: tf.split(x, [1, n(x) - 1], 1) + tf.split(tf.concat([x, x], 1), 2, 1),
    "ranges": lambda x: [
        tf.range(n(x) - 1, -1, -1),
        tf.range(0, n(x), 3),
        tf.range(n(x), dtype=tf.float32),
        tf.range(n(x), 2 * n(x)),
        tf.range(tf.to_int64(n(x))),
    ],
    "roll": lambda x: tf.roll(x, n(x) // 2, 1),
    "cumsum": lambda x: [tf.cumsum(x, 1, exclusive=True, reverse=True), tf.math.cumulative_logsumexp(x, 1)],
    "crop": lambda x: tf.image.crop_and_resize(x[..., None], [[0.1, 0.2, 0.8, 0.9]], [0], [n(x), n(x, 0)]),
    "scan": lambda x: [
        tf.scan(lambda a, e: a * e, tf.transpose(x, [1, 0, 2]), reverse=True),
        tf.foldl(tf.add, x),
    ],
    "broadcast": lambda x: tf.broadcast_to(x[:, :1], tf.broadcast_dynamic_shape(tf.shape(x), [1, 1, 3])),
    "diff": lambda x: [
        tf.reduce_sum(x[:, 1:] - x[:, :-1], 1),
        tf.reduce_max(x[:, 1:], 1),
        tf.nn.softmax(x[:, 1:], 1),
        tf.reduce_mean(x[:, 1:], 1),
    ],
    "shift": lambda x: tf.concat([tf.zeros_like(x[:, :1]), x[:, :-1]], 1) + x,
    "relative": lambda x: tf.reshape(
        tf.reshape(
            tf.pad(x @ tf.transpose(x, [0, 2, 1]), [[0, 0], [0, 0], [1, 0]]), [n(x, 0), n(x) + 1, n(x)]
        )[:, 1:],
        [-1, n(x), n(x)],
    ),
    "blocks": lambda x: tf.reshape(tf.pad(x, [[0, 0], [0, -n(x) % 4], [0, 0]]), [n(x, 0), -1, 4, 3]),
    "pairs": lambda x: tf.reshape(x, [n(x, 0), -1, 6]),
    "tensordot": lambda x: [
        tf.tensordot(x, x, [[2], [2]]),
        tf.einsum("bik,bjk->bij", x, x),
        tf.layers.dense(x, 2, kernel_initializer=tf.ones_initializer()),
    ],
    "sort": lambda x: [tf.argsort(x, 1), tf.contrib.distributions.percentile(x, 50.0, axis=[2])],
    "last": lambda x: [
        tf.gather_nd(x, tf.stack([tf.range(n(x, 0)), tf.fill([n(x, 0)], n(x) - 1)], 1)),
        tf.batch_gather(x, tf.argmax(x[..., 0], 1, output_type=tf.int32)[:, None]),
    ],
    "rounded": lambda x: tf.zeros(
        [tf.to_int32(tf.round(tf.to_float(n(x)) * 0.5)), tf.to_int32(tf.to_float(n(x)) * 1.3)]
    ),
    "frames": lambda x: tf.nn.conv1d(tf.signal.frame(x[..., 0], 3, 2), tf.ones([3, 3, 2]), 2, "SAME"),
    "loop": lambda x: tf.while_loop(
        lambda i, a: i < n(x),
        lambda i, a: (i + 1, a + x[:, i] + tf.slice(x, [0, i, 0], [-1, 1, -1])[:, 0]),
        (0, tf.zeros([n(x, 0), 3])),
    )[1],
    "sparse": lambda x: tf.sparse_to_dense(tf.to_int64(tf.range(n(x))), [n(x) + 1], x[0, :, 0]),
    "solve": lambda x: tf.linalg.logdet(x @ tf.transpose(x, [0, 2, 1]) + tf.eye(n(x))),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom_takes_the_sizes_that_its_session_takes(name):
    x = tf.placeholder(tf.float32, [None, None, 3])
    outputs = tf.nest.flatten(IDIOMS[name](x))
    export = Opened({x: ("batch", "time", 3)}, outputs)
    for feed in ({x: values(2, 6, 3)}, {x: values(1, 1, 3)}):
        if (wanted := in_session(outputs, feed)) is None:
            with pytest.raises(Refused):
                export(feed)
        else:
            for found, y in zip(export(feed), wanted, strict=True):
                np.testing.assert_allclose(found, y, 1e-4, 1e-5, strict=True)


STEPS = [
    lambda size, k: size + k - 4,
    lambda size, k: size * k,
    lambda size, k: size // k,
    lambda size, k: -(-size // k),
    lambda size, k: size + -size % k,
    lambda size, k: jax.core.max_dim(size, 3 * k),
    lambda size, k: jax.core.min_dim(size, 9 * k),
]


def evaluated(size, places):
    names = {"floordiv": np.floor_divide, "mod": np.mod, "max": np.maximum, "min": np.minimum, "n": places}
    return np.broadcast_to(eval(str(size), names), places.shape)


def test_facts_agree_with_counting():
    rng, (symbol,), everywhere = random.Random(0), jax.export.symbolic_shape("n"), np.arange(1, 20_000)

    def drawn():
        size = symbol
        for step in rng.choices(STEPS, k=3):
            size = step(size, rng.randint(1, 5))
        return size

    for _ in range(60):
        facts, places, limit, size = Facts(), everywhere, drawn(), drawn()
        if facts.decide(claim := Claim(limit % 3, "==", 1)) is None:
            facts, places = facts.assuming(claim), places[evaluated(limit, places) % 3 == 1]
        numbers = evaluated(size, places)
        assert np.array_equal(evaluated(facts.simplest(size), places), numbers)
        for (relation, test), other in itertools.product(
            {">=": np.greater_equal, "==": np.equal}.items(), (1, 9)
        ):
            holds = test(numbers, other)
            assert facts.decide(Claim(size, relation, other)) is (
                True if holds.all() else None if holds.any() else False
            )


def test_sizes_that_always_fit_need_no_check():
    x = tf.placeholder(tf.float32, [None, None, None, 1])
    y = tf.nn.atrous_conv2d(
        tf.nn.max_pool(tf.nn.max_pool(x, 3, 2, "SAME"), 1, 2, "VALID"), tf.ones([3, 3, 1, 1]), 3, "SAME"
    )
    export = Opened({x: ("b", "h", "w", 1)}, [y + x[:, ::4, ::4]])
    assert str(export.shapes) == "[(b, floordiv(h + 3, 4), floordiv(w + 3, 4), 1)]" and not export.checks


def test_an_input_that_is_too_small_gets_an_error(tmp_path):
    x = tf.placeholder(tf.float32, [None, None, 1])
    tf.export(
        tf.Session(), x, tf.reduce_sum(tf.nn.conv1d(x, tf.ones([3, 1, 1]), 1, "VALID")), tmp_path / "out"
    )
    model = tf.load(tmp_path / "out")
    assert model(input=np.ones((2, 4, 1)))["output"] == 12
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"window is larger.*may be 3, 4, 5, "):
        model(input=np.ones((2, 2, 1)))


def test_a_size_that_is_not_open_after_all_is_named():
    x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    for output, wanted in [(tf.reshape(x, [2, 3]), "a must be 6"), (x + y, "b must be a")]:
        with pytest.raises(FixedSizeError, match=f"{wanted}.*--shape"):
            Opened({x: ["a"], y: ["b"]}, [output])


def test_a_size_that_floats_round_to_another_gets_an_error():
    """In float32, 0.7 is a little less than 7/10, and in float64 ten times that is less than 7."""
    x = tf.placeholder(tf.float32, [None])
    export = Opened({x: ["n"]}, [x[: tf.to_int32(tf.to_double(n(x, 0)) * float(np.float32(0.7)))]])
    assert len(export({x: values(9)})[0]) == 6
    with pytest.raises(Refused, match="Rounding"):
        export({x: values(10)})


def test_an_index_that_counts_from_the_end_at_some_sizes_gets_an_error_there():
    x = tf.placeholder(tf.float32, [None])
    export = Opened({x: ["n"]}, [x[: n(x, 0) - 3]])
    assert np.array_equal(export({x: values(5)})[0], values(2))
    with pytest.raises(Refused, match="must not be negative"):
        export({x: values(2)})


def test_a_fixed_offset_is_checked_against_an_open_size():
    x, i = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [])
    for y in (x[i], tf.slice(x, [i], [1])):
        export = Opened({x: ["n"]}, [y], {i: np.int32(2)})
        assert export({x: values(3)})[0] == values(3)[2]
        with pytest.raises(Refused):
            export({x: values(2)})
