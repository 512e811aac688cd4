"""Steps whose shapes keep changing, as a GPU runs them, against the same steps on the reference kernels."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import profile, settings
from graphkit.runtime.policy import Way

pytestmark = pytest.mark.usefixtures("as_on_a_gpu")
F64 = tf.float64


def weights(*shape, dtype=F64):
    values = np.sin(np.arange(np.prod(shape)) * 1.7 + len(tf.global_variables())).reshape(shape) / 2
    return tf.Variable(values, dtype=dtype)


def floats(*shape, dtype=F64):
    """A placeholder, and how to draw its value. A string names a size that changes."""
    x = tf.placeholder(dtype, [None if isinstance(size, str) else size for size in shape])
    return x, lambda rng, sizes: rng.normal(size=[sizes.get(size, size) for size in shape])


def indices(limit, *shape):
    x = tf.placeholder(tf.int32, [None if isinstance(size, str) else size for size in shape])
    return x, lambda rng, sizes: rng.integers(0, sizes.get(limit, limit), [sizes.get(n, n) for n in shape])


def recurrent(feed):
    x, lengths = feed(floats("n", "t", 3)), feed(indices("t", "n")) + 1
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.LSTMCell(3), output_keep_prob=0.7, seed=1)
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(cell, tf.nn.rnn_cell.GRUCell(2), x, lengths, dtype=x.dtype)
    return tf.concat(outputs, 2)


def attention(feed):
    source, target = feed(indices(7, "n", "t")), feed(indices(7, "n", "u"))
    table, seq2seq = weights(7, 4, dtype=tf.float32), tf.contrib.seq2seq
    mechanism = seq2seq.BahdanauAttention(4, tf.gather(table, source), feed(indices("t", "n")) + 1)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(4), mechanism, 4)
    helper = seq2seq.TrainingHelper(
        tf.gather(table, target), tf.fill(tf.shape(target)[:1], tf.shape(target)[1])
    )
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(tf.shape(source)[0], tf.float32))
    return seq2seq.dynamic_decode(decoder)[0].rnn_output


def scan(feed):
    rows = feed(floats("t", "n")) * weights(1)
    step = lambda total, row: tf.cond(row[0] > 0, lambda: tf.tanh(total * row), lambda: total - row[::-1])
    return tf.scan(step, rows)


def transformer(feed):
    ids = feed(indices(9, "n", "t"))
    x = tf.gather(weights(9, 4), ids) + weights(40, 4)[: tf.shape(ids)[1]]
    q, k, v = [tf.concat(tf.split(tf.tensordot(x, weights(4, 4), 1), 2, 2), 0) for _ in "qkv"]
    scores = tf.matmul(q, k, transpose_b=True)
    scores -= 1e9 * (1 - tf.matrix_band_part(tf.ones_like(scores), -1, 0))
    mixed = tf.matmul(tf.nn.dropout(tf.nn.softmax(scores), 0.9, seed=2), v)
    x = tf.contrib.layers.layer_norm(x + tf.concat(tf.split(mixed, 2, 0), 2), begin_norm_axis=-1)
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=ids[:, 1:], logits=x[:, :-1] @ weights(4, 9))


def segmenter(feed):
    x = tf.pad(
        feed(floats("n", "t", "u", 2, dtype=tf.float32)), [[0, 0], [2, 1], [1, 1], [0, 0]], "SYMMETRIC"
    )
    down = tf.layers.batch_normalization(tf.layers.conv2d(x, 4, 3, 2, "same"), training=True)
    down = tf.layers.max_pooling2d(tf.tanh(down), 3, 2, "same") + tf.layers.average_pooling2d(
        down, 3, 2, "same"
    )
    up = tf.layers.conv2d_transpose(tf.layers.separable_conv2d(down, 3, 2, dilation_rate=1), 2, 3, 2, "same")
    smooth = tf.image.resize_bilinear(up, tf.shape(x)[1:3], align_corners=True)
    return tf.layers.conv2d(smooth + tf.image.resize_nearest_neighbor(up, tf.shape(x)[1:3]) + x, 1, 2)


def detector(feed):
    features = tf.layers.conv2d(feed(floats(1, "t", "u", 2, dtype=tf.float32)), 5, 2)
    cells = tf.sigmoid(tf.reshape(features, [-1, 5]))
    boxes = tf.gather(cells[:, 1:], tf.image.non_max_suppression(cells[:, 1:], cells[:, 0], 8, 0.1))
    crops = tf.image.crop_and_resize(features, boxes, tf.zeros(tf.shape(boxes)[:1], tf.int32), [2, 3])
    return tf.layers.dense(tf.reduce_prod(crops, [1, -2]), 2)


def graph(feed):
    x, edges = feed(floats("t", 3)) @ weights(3, 3), feed(indices("t", "u", 2))
    count, (sources, targets) = tf.shape(x)[0], tf.unstack(edges, axis=1)
    messages = tf.gather(x, sources)
    peaks = tf.gather(tf.unsorted_segment_max(messages, targets, count), targets)
    x = tf.unsorted_segment_sum(tf.exp(messages - peaks) * messages, targets, count)
    matrix = tf.SparseTensor(tf.to_int64(edges), feed(floats("u")), tf.to_int64([count, count]))
    x = tf.sparse.sparse_dense_matmul(matrix, x) + tf.scatter_nd(edges[:, :1], messages, tf.shape(x))
    return x - tf.reduce_mean(x, 0) + tf.reduce_max(tf.gather_nd(x @ tf.transpose(x), edges))


def slices(feed):
    x = feed(floats("n", "t")) * weights(1)
    both = tf.concat([x[:, ::-2], tf.tile(x[-1:, 1:], [tf.shape(x)[0], 2]), tf.cumsum(x, 1, reverse=True)], 1)
    flat = tf.reshape(tf.transpose(tf.pad(both, [[1, 0], [0, tf.shape(x)[0]]])), [-1])
    ranks = tf.one_hot(tf.argmax(x, 1), tf.shape(x)[1], dtype=F64) * tf.nn.top_k(x, 2)[0][:, 1:]
    return flat * tf.cast(tf.range(tf.size(flat)), F64) + tf.reduce_sum(ranks * tf.nn.log_softmax(x))


def masked(feed):
    x = feed(floats(16, 3))
    return tf.boolean_mask(tf.tanh(x @ weights(3, 3)), x[:, 0] > 0) @ weights(3, 2)


def broadcast_in_some_runs(feed):
    x, y = feed(floats("n", 2)) * weights(2), feed(floats("n or 1", 2)) * weights(2)
    return x * y


def sizes_at(rng):
    sizes = dict(zip("ntu", rng.integers(5, 9, 3).tolist()))
    return sizes | {"n or 1": sizes["n"] if rng.random() < 0.5 else 1}


def trained(build, engine, draw_sizes, steps):
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        draws, rng, found = {}, np.random.default_rng(0), []
        y = build(lambda pair: draws.update([pair]) or pair[0])
        train = tf.train.AdamOptimizer(0.01, epsilon=0.1).minimize(tf.reduce_mean(tf.square(y - 1)))
        with settings.using(engine=engine), tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for _ in range(steps):
                sizes = draw_sizes(rng)
                found.append(session.run([y, train], {x: draw(rng, sizes) for x, draw in draws.items()})[0])
            return found + session.run(tf.global_variables())


@pytest.fixture
def events(monkeypatch):
    """The ways that were chosen for steps, and a None for each compile."""
    found = []
    monkeypatch.setattr(profile, "note_compile", lambda *args: found.append(None))
    monkeypatch.setattr(
        profile, "note_decision", lambda _, choice: "light" in choice.reason or found.append(choice.way)
    )
    return found


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(recurrent, marks=pytest.mark.slow),
        pytest.param(attention, marks=pytest.mark.slow),
        scan,
        pytest.param(transformer, marks=pytest.mark.slow),
        pytest.param(segmenter, marks=pytest.mark.slow),
        detector,
        graph,
        slices,
        masked,
        broadcast_in_some_runs,
    ],
)
def test_training_keeps_its_numbers_and_stays_in_xla(build, events):
    wanted = trained(build, "numpy", sizes_at, 12)
    events.clear()
    for found, want in zip(trained(build, "auto", sizes_at, 12), wanted, strict=True):
        tolerance = 1e-8 if want.dtype == np.float64 else 2e-4
        np.testing.assert_allclose(found, want, tolerance, tolerance, strict=True)
    assert set(events) == {None, Way.COMPILED, Way.PADDED} and events.count(None) <= 8


def test_compiles_are_few_over_many_shapes(events):
    build = lambda feed: tf.reduce_mean(feed(floats("n", "t", 2)) * weights(2), 1)
    trained(build, "auto", lambda rng: dict(zip("nt", rng.integers(1, 500, 2).tolist())), 300)
    assert events.count(None) <= 10 and Way.SPLIT not in events


def test_shapes_that_stay_get_a_program_of_their_own(events):
    counts = iter([3, 4, *[5] * 70])
    trained(lambda feed: feed(floats("n", 2)) * weights(2), "auto", lambda rng: {"n": next(counts)}, 72)
    assert [way for way in events if way] == [Way.COMPILED, *[Way.PADDED] * 65, Way.COMPILED]


def test_what_cannot_be_padded_runs_on_the_host_between_padded_programs(events):
    build = lambda feed: tf.roll(feed(floats("n", 2)) @ weights(2, 2), 1, 0) @ weights(2, 2)
    wanted = trained(build, "numpy", sizes_at, 8)
    for found, want in zip(trained(build, "auto", sizes_at, 8), wanted):
        np.testing.assert_allclose(found, want, 1e-9)
    assert Way.SPLIT in events and Way.PADDED in events


@pytest.mark.parametrize(
    "read, message",
    [
        (lambda x, i: tf.gather(x, i), r"holds 6, which is not in \[0, 6\)"),
        (lambda x, i: x[i], "slice index 6 of dimension 0"),
        (
            lambda x, i: tf.TensorArray(x.dtype, tf.size(x)).unstack(x).read(i),
            "index 6 of a TensorArray of size 6",
        ),
        (lambda x, i: tf.unsorted_segment_sum([1.0], [i], tf.size(x)), "segment_ids holds 6"),
    ],
)
def test_an_index_in_the_spare_room_is_still_out_of_range(read, message):
    x, index = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [])
    y = tf.reduce_sum(read(x, index))
    with settings.using(engine="padded"), tf.Session() as session:
        assert [session.run(y, {x: np.ones(n), index: n - 1}) for n in range(3, 8)] == [1] * 5
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            session.run(y, {x: np.ones(6), index: 6})


def test_shapes_that_do_not_fit_are_refused_although_their_capacities_would():
    x, y = (tf.placeholder(tf.float32, [None]) for _ in "xy")
    with settings.using(engine="padded"), tf.Session() as session:
        assert [session.run(x + y, {x: np.ones(n), y: np.ones(n)}).sum() for n in (3, 4)] == [6, 8]
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[5\], \[6\]|\(5,\), \(6,\)"):
            session.run(x + y, {x: np.ones(5), y: np.ones(6)})
