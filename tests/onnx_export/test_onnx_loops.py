"""Loops, branches, lists, recurrent layers and decoders, at sizes other than those of the export's check."""

import numpy as np
import pytest
import tensorflow as tf

cells, seq2seq, layers = tf.nn.rnn_cell, tf.contrib.seq2seq, tf.keras.layers


def floats(*shape):
    return np.random.randn(*shape).astype(np.float32)


def through_a_graph_def(inputs, outputs):
    """The same tensors in a copy of the graph, as a frozen file gives them."""
    outputs = [tf.identity(y) for y in tf.nest.flatten(outputs)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        names = [y.op.name for y in outputs]
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, names)
    found = tf.import_graph_def(frozen, return_elements=[x.name for x in (*inputs, *outputs)])
    return found[: len(inputs)], found[len(inputs) :]


@pytest.fixture(params=["built", "imported"])
def either(request, exported):
    if request.param == "built":
        return exported
    return lambda inputs, outputs, **options: exported(*through_a_graph_def(inputs, outputs), **options)


def sparse_writes(x):
    items = tf.TensorArray(tf.float32, 4).write(2, x).write(0, 2 * x)
    return items.stack(), items.read(1), items.gather([2, 3]), items.concat(), items.size()


def growing(x):
    step = lambda i, items: (i + 1, items.write(i, x[: i + 1]))
    start = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, start))[1].concat()


def read_back(x):
    step = lambda i, items: (i + 1, items.write(i, x[i] + items.read(tf.maximum(i - 1, 0))))
    start = tf.TensorArray(tf.float32, tf.shape(x)[0] + 1, element_shape=[3], clear_after_read=False)
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, start))[1].stack()


def written_after(x):
    step = lambda i, items: (i + 1, items.write(2 * i, x[i]))
    start = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    count, items = tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, start))
    return items.stack(), items.write(2 * count, x[0]).stack()


def lengthening(x):
    step = lambda y: tf.concat([y, tf.tanh(y)], 0)
    return tf.while_loop(lambda y: tf.shape(y)[0] < 9, step, [x], [tf.TensorShape([None, 3])])


def split_and_scattered(x):
    rows = tf.shape(x)[0]
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, tf.to_int64([1, rows - 1]))
    mirrored = tf.TensorArray(tf.float32, rows).scatter(tf.range(rows)[::-1], x)
    return parts.read(1), mirrored.stack(), tf.TensorArray(tf.float32, rows + 2).unstack(x).stack()


PROGRAMS = {
    "map_fn": lambda x: tf.map_fn(
        lambda row: (row * 2, tf.argmax(row), row > 0), x, (tf.float32, tf.int64, tf.bool)
    ),
    "nested": lambda x: tf.map_fn(
        lambda row: tf.map_fn(lambda v: tf.cond(v > 0, lambda: v, lambda: -2 * v), row), x
    ),
    "scan": lambda x: [tf.scan(lambda a, b: tf.tanh(a + b), x, reverse=back) for back in (False, True)],
    "folds": lambda x: [fold(lambda a, b: a / 2 + b, x) for fold in (tf.foldl, tf.foldr)],
    "slice by element": lambda x: tf.map_fn(lambda row: tf.reduce_sum(row[: tf.argmax(row)]), x),
    "branches of two shapes": lambda x: tf.cond(
        tf.shape(x)[0] > 2, lambda: x[:2], lambda: tf.tile(x, [1, 2])
    ),
    "case": lambda x: tf.switch_case(tf.shape(x)[0] % 3, [lambda: x, lambda: x + 1, lambda: tf.ones_like(x)]),
    "no turn": lambda x: tf.while_loop(lambda i, y: i < 0, lambda i, y: (i + 1, y * 2), (0, x)),
    "most turns": lambda x: tf.while_loop(lambda y: True, lambda y: y * 2, [x], maximum_iterations=3),
    "swapped": lambda x: tf.while_loop(
        lambda i, a, b, c: i < 3, lambda i, a, b, c: (i + 1, b, a, a), (0, x, -x, x)
    ),
    "sparse writes": sparse_writes,
    "growing": growing,
    "read back": read_back,
    "written after": written_after,
    "lengthening": lengthening,
    "split and scattered": split_and_scattered,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, either):
    x = tf.placeholder(tf.float32, [None, 3])
    model = either([x], PROGRAMS[name](x))
    for rows in (1, 5):
        model.agrees(floats(rows, 3))


def test_what_would_fail_in_a_branch_fails_only_if_that_is_taken(exported):
    x = tf.placeholder(tf.float32, [None, None])
    width = tf.shape(x)[1]
    wrong = lambda: (
        tf.slice(x, [0, 5], [-1, 1]) + tf.gather(x, [width], axis=1) + tf.to_float(1 // (width - 3))
    )
    model = exported([x], tf.cond(tf.shape(x)[0] > 9, wrong, lambda: x[:, :1]), shapes={"x0": ["batch", 3]})
    model.agrees(floats(4, 3))
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        model(floats(10, 3))


def test_a_map_keeps_the_batch_symbol_and_takes_no_rows(exported):
    x = tf.placeholder(tf.float32, [None, 3])
    model = exported([x], tf.map_fn(tf.sin, x))
    assert model.shapes == [["batch", 3]]
    assert model(floats(0, 3))[0].shape == (0, 3)


def test_a_recurrent_layer_needs_no_sequence(either):
    x = tf.placeholder(tf.float32, [None, None, 4])
    model = either([x], tf.nn.dynamic_rnn(cells.GRUCell(5), x, dtype=tf.float32)[0])
    assert model.kinds.count("Loop") == 1 and "Sequence" not in str(model.graph.node)
    assert model.shapes == [["batch", "size_x0_1", 5]]


def bidirectional(cell):
    return lambda x, lengths: tf.nn.bidirectional_dynamic_rnn(cell(5), cell(5), x, lengths, dtype=tf.float32)


def masked(layer):
    return lambda x, lengths: layer()(x, mask=tf.sequence_mask(lengths, tf.shape(x)[1]))


def by_time(layer):
    return lambda x, lengths: layer(tf.transpose(x, [1, 0, 2]), lengths)


def crf(x, lengths):
    return tf.contrib.crf.crf_decode(x, tf.constant(floats(4, 4)), lengths)


def ctc(x, lengths):
    (decoded,), cost = tf.nn.ctc_greedy_decoder(x, lengths)
    return tf.sparse.to_dense(decoded, -1), cost


RECURRENT = {
    "LSTM": bidirectional(cells.LSTMCell),
    "GRU": bidirectional(cells.GRUCell),
    "block LSTM": bidirectional(tf.contrib.rnn.LSTMBlockCell),
    "block GRU": bidirectional(tf.contrib.rnn.GRUBlockCellV2),
    "fused": by_time(
        lambda x, n: tf.contrib.rnn.LSTMBlockFusedCell(5)(x, dtype=tf.float32, sequence_length=n)
    ),
    "cuDNN": by_time(
        lambda x, n: tf.contrib.cudnn_rnn.CudnnLSTM(2, 5, direction="bidirectional")(x, training=False)
    ),
    "Keras LSTM": masked(lambda: layers.Bidirectional(layers.LSTM(5, return_sequences=True))),
    "Keras GRU": masked(lambda: layers.GRU(5, return_state=True, go_backwards=True)),
    "Keras cuDNN": lambda x, lengths: layers.CuDNNGRU(5, return_sequences=True)(x),
    "Keras ConvLSTM": lambda x, lengths: layers.ConvLSTM2D(2, 3, padding="same")(x[..., None, None]),
    "CRF": crf,
    "CTC": by_time(ctc),
}


@pytest.mark.parametrize(
    "name", [name if name == "LSTM" else pytest.param(name, marks=pytest.mark.slow) for name in RECURRENT]
)
def test_recurrent_layer(name, either):
    x, lengths = tf.placeholder(tf.float32, [None, None, 4]), tf.placeholder(tf.int32, [None])
    outputs = RECURRENT[name](x, lengths)
    model = either(
        [x, lengths], [outputs, tf.identity(lengths)], samples={"x0": floats(2, 4, 4), "x1": [4, 2]}
    )
    model.agrees(floats(1, 3, 4), [3])
    model.agrees(floats(4, 7, 4), [5, 1, 2, 6])


@pytest.mark.slow
@pytest.mark.parametrize("beams", [0, 3])
def test_a_decoder_with_attention(beams, either):
    words, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    table, batch = tf.Variable(floats(9, 6)), tf.shape(words)[0]
    memory, state = tf.nn.dynamic_rnn(cells.LSTMCell(8), tf.gather(table, words), lengths, dtype=tf.float32)
    memory, state, sizes = seq2seq.tile_batch((memory, state, lengths), beams or 1)
    cell = seq2seq.AttentionWrapper(
        cells.LSTMCell(8), seq2seq.BahdanauAttention(8, memory, sizes), 8, not beams
    )
    start = cell.zero_state(batch * (beams or 1), tf.float32).clone(cell_state=state)
    head, firsts = (
        tf.layers.Dense(9, kernel_initializer=tf.random_normal_initializer(0, 3)),
        tf.fill([batch], 1),
    )
    if beams:
        decoder = seq2seq.BeamSearchDecoder(
            cell, table, firsts, 2, start, beams, head, length_penalty_weight=0.6
        )
    else:
        decoder = seq2seq.BasicDecoder(cell, seq2seq.GreedyEmbeddingHelper(table, firsts, 2), start, head)
    found, last, counts = seq2seq.dynamic_decode(decoder, maximum_iterations=2 * tf.reduce_max(lengths))
    outputs = [found, counts] if beams else [found, counts, last.alignment_history.stack()]
    model = either([words, lengths], outputs, samples={"x0": [[3, 4], [5, 6]], "x1": [2, 1]})
    model.agrees([[3, 8, 5]], [3])
    model.agrees(np.random.randint(0, 9, (4, 5)), [5, 1, 2, 4])
