"""Sizes that depend on data and have a bound stay inside one StableHLO program."""

import warnings

import numpy as np
import pytest

import graphkit as tf


def kept(x):
    return tf.boolean_mask(x, x[:, 0] > 0.5)


def count(x):
    return tf.reduce_sum(tf.to_int32(x[:, 0] > 0.5))


def padded_to(x, rows):
    clipped = tf.slice(x, [0, 0], [tf.where(tf.shape(x)[0] > rows, rows, -1), -1])
    return tf.pad(clipped, [[0, rows - tf.shape(clipped)[0]], [0, 0]])


def best(x):
    rows = kept(x)
    return tf.gather(rows, tf.nn.top_k(rows[:, 1], tf.minimum(3, tf.shape(rows)[0])).indices)


def grown(x):
    def body(i, rows):
        return i + 1, tf.concat([rows, tf.reduce_mean(rows, 0, keepdims=True) * 2], 0)

    going = lambda i, rows: tf.reduce_max(rows) < 3
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 4])]
    return tf.while_loop(going, body, [0, x[:1]], shapes, maximum_iterations=6)[1]


def shrunk(x):
    body = lambda rows: tf.boolean_mask(rows, rows[:, 0] > tf.reduce_mean(rows[:, 0]))
    return tf.while_loop(lambda rows: tf.shape(rows)[0] > 2, body, [x], [tf.TensorShape([None, 4])])


def combined(x):
    scores = tf.stack([x[:, :3], x[:, 1:]])
    return list(tf.image.combined_non_max_suppression(tf.stack([x, x])[:, :, None], scores, 2, 5, 0.3, 0.4))


def crops(x):
    boxes = kept(x)
    image = tf.reshape(tf.range(50.0), [1, 5, 5, 2])
    found = tf.image.crop_and_resize(image, boxes, tf.zeros([tf.shape(boxes)[0]], tf.int32), [3, 3])
    return tf.nn.max_pool(tf.nn.conv2d(found, tf.ones([2, 2, 2, 3]), 1, "SAME"), 2, 1, "VALID")


def decoded(x, beams=0):
    seq2seq, random = tf.contrib.seq2seq, tf.random_normal_initializer(seed=3)
    cell, words = (
        tf.nn.rnn_cell.GRUCell(4, kernel_initializer=random),
        tf.get_variable("words", [6, 4], initializer=random),
    )
    starts, scores = tf.zeros([tf.shape(x)[0]], tf.int32), tf.layers.Dense(6, kernel_initializer=random)
    if beams:
        decoder = seq2seq.BeamSearchDecoder(
            cell, words, starts, 1, seq2seq.tile_batch(x, beams), beams, scores
        )
    else:
        decoder = seq2seq.BasicDecoder(cell, seq2seq.GreedyEmbeddingHelper(words, starts, 1), x, scores)
    return seq2seq.dynamic_decode(decoder, maximum_iterations=5)[0][0]


def collected(x):
    body = lambda i, items: (i + 1, items.write(i, tf.reduce_sum(tf.range(i)) + tf.to_int32(x[0] * 9)))
    start = [0, tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[4])]
    return tf.while_loop(lambda i, _: i < count(x), body, start, maximum_iterations=7)[1].stack()


def from_shards(x):
    shards = [tf.reshape(tf.range(8.0) + i, [4, 2]) for i in range(3)]
    return tf.nn.embedding_lookup(shards, tf.to_int32(x * 12))


CASES = {
    "greedy_decoder": decoded,
    "beam_search": lambda x: decoded(x, 2),
    "growing_list": collected,
    "sharded_embedding": from_shards,
    "mask": kept,
    "where": lambda x: tf.where(x > 0.5),
    "flat_mask": lambda x: tf.boolean_mask(x, x > 0.5),
    "statistics": lambda x: [tf.reduce_mean(kept(x), 0), tf.reduce_max(kept(x)), tf.size(kept(x))],
    "two_masks": lambda x: [kept(x) * kept(2 * x - x) + x[0], tf.stack([kept(x), kept(x + 0 * x)])],
    "concat": lambda x: tf.concat([kept(x), x, kept(1 - x)], 0),
    "pad_or_clip": lambda x: padded_to(kept(x), 3),
    "top_k": best,
    "products": lambda x: tf.nn.softmax(tf.matmul(kept(x), kept(1 - x), transpose_b=True)),
    "reshape": lambda x: tf.reshape(tf.transpose(kept(x)), [-1, 2]),
    "slices": lambda x: [x[: count(x)], x[count(x) :], kept(x)[::-2], kept(x)[1:-1, None]],
    "range_and_fill": lambda x: [tf.range(count(x)), tf.ones([count(x), 2]), tf.tile(x[:1], [count(x), 1])],
    "sequence_mask": lambda x: tf.sequence_mask(tf.reduce_sum(tf.to_int32(x > 0.5), 1)),
    "unique": lambda x: list(tf.unique_with_counts(tf.to_int32(kept(x)[:, 1] * 3))),
    "set_difference": lambda x: list(tf.setdiff1d(tf.to_int32(x[:, 1] * 9), tf.to_int32(kept(x)[:, 2] * 9))),
    "partition": lambda x: tf.dynamic_partition(x, tf.to_int32(x[:, 0] * 3), 3),
    "suppression": lambda x: tf.gather(x, tf.image.non_max_suppression(x, x[:, 0], 4, 0.2, 0.5)),
    "suppression_of_a_mask": lambda x: tf.image.non_max_suppression(
        kept(x), kept(x * 1.0 + 0 * x)[:, 1], 20, 0.1
    ),
    "padded_suppression": lambda x: list(tf.image.non_max_suppression_padded(x, x[:, 0], 5, 0.2, 0.5, True)),
    "soft_suppression": lambda x: list(
        tf.image.non_max_suppression_with_scores(x, x[:, 0], 5, 0.9, 0.3, 0.2)
    ),
    "by_overlaps": lambda x: tf.image.non_max_suppression_overlaps(x @ tf.transpose(x), x[:, 0], 5, 1.2, 0.5),
    "combined_suppression": combined,
    "crops": crops,
    "branch": lambda x: tf.cond(count(x) > 2, lambda: kept(x) + 1, lambda: x[:1]),
    "slice_in_map": lambda x: tf.map_fn(lambda row: tf.reduce_sum(row[: tf.to_int32(row[0] * 5)]), x),
    "map_over_a_mask": lambda x: tf.map_fn(tf.cumsum, kept(x)),
    "growing_loop": grown,
    "shrinking_loop": shrunk,
}
QUICK = ("mask", "pad_or_clip", "suppression", "slice_in_map", "growing_loop")


def inputs(rows):
    """Some rows pass the mask, or all, or none."""
    x = np.random.RandomState(rows).rand(rows, 4).astype(np.float32)
    return [x, x / 2 + 0.5, x / 2]


@pytest.mark.parametrize("rows", [9, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in CASES]
)
def test_the_program_gives_the_sessions_results(name, rows, tmp_path):
    x, session = tf.placeholder(tf.float32, [rows, 4]), tf.Session()
    outputs = {f"y{i}": y for i, y in enumerate(tf.nest.flatten(CASES[name](x)))}
    session.run(tf.global_variables_initializer())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of course one row depends on the others.
        warnings.filterwarnings("error", ".*host steps")
        tf.export(session, x, outputs, tmp_path / "out")
    assert (tmp_path / "out" / "model.jax").exists()
    model = tf.load(tmp_path / "out")
    assert model.compiles
    for given in (array for size in ([rows] if rows else [1, 12]) for array in inputs(size)):
        found = model(input=given)
        for key, wanted in session.run(outputs, {x: given}).items():
            assert found[key].shape == np.shape(wanted)
            np.testing.assert_allclose(found[key], wanted, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda x: kept(x) + kept(1 - x), "Incompatible shapes"),
        (lambda x: tf.nn.top_k(kept(x)[:, 0], 2).values, "at least k"),
        (lambda x: kept(x)[1], "out of bounds"),
    ],
)
def test_what_the_session_refuses_the_program_refuses(build, text, tmp_path):
    x = tf.placeholder(tf.float32, [5, 4])
    good, bad = (np.tile(np.float32(first)[:, None], 4) for first in ([1, 1, 0, 0, 0.5], [1, 1, 0, 0, 0]))
    if "shapes" not in text:
        bad[1] = 0
    tf.export(tf.Session(), x, build(x), tmp_path / "out", samples={"input": good})
    with pytest.raises(tf.errors.InvalidArgumentError, match=text):
        tf.load(tmp_path / "out")(input=bad)
