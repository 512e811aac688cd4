"""tf.contrib.seq2seq, legacy_seq2seq and crf."""

import numpy as np
import tensorflow as tf
from layer_classes import run, values
from rnn_cells import alone, batch, observe

R, S, OLD, CRF = tf.nn.rnn_cell, tf.contrib.seq2seq, tf.contrib.legacy_seq2seq, tf.contrib.crf
LENGTHS = [3, 2]


def decode(cell, helper, **options):
    decoder = S.BasicDecoder(cell, helper, cell.zero_state(2, tf.float32), tf.layers.Dense(5))
    return S.dynamic_decode(decoder, **options)


def attending(kind, **options):
    cell = S.AttentionWrapper(R.GRUCell(2), kind(2, batch(3), [4, 2], **options), 2)
    return decode(cell, S.TrainingHelper(batch(), LENGTHS), impute_finished=True)


def case_attention_while_training():
    return [
        alone(lambda: attending(S.LuongAttention, scale=True)),
        alone(lambda: attending(S.BahdanauAttention, normalize=True)),
    ]


def case_monotonic_attention():
    p, previous = np.abs(values(2, 4)), np.float32([[1, 0, 0, 0], [0, 0.5, 0.5, 0]])
    found = [S.monotonic_attention(p, previous, mode) for mode in ("recursive", "parallel", "hard")]
    for kind in (S.LuongMonotonicAttention, S.BahdanauMonotonicAttention):
        with tf.variable_scope(kind.__name__):
            mechanism = kind(2, batch(3), [4, 2], score_mask_value=-1e9)
            found.append(mechanism(tf.constant(values(2, 2)), mechanism.initial_state(2, tf.float32))[0])
    return observe(found + [S.hardmax(p)])


def case_two_mechanisms_with_history_in_dynamic_rnn():
    mechanisms = [S.LuongAttention(2, batch(3)), S.BahdanauAttention(3, batch())]
    cell = S.AttentionWrapper(R.GRUCell(2), mechanisms, alignment_history=True, output_attention=False)
    outputs, state = tf.nn.dynamic_rnn(cell, batch(), LENGTHS, dtype=tf.float32)
    return observe([outputs, state.time, state.attention, [one.stack() for one in state.alignment_history]])


def case_helpers():
    def table():
        return tf.get_variable("table", [5, 2])

    def fed_back():
        return S.InferenceHelper(tf.tanh, [5], tf.float32, values(2, 5), lambda y: y[:, 0] > 0)

    makers = [
        lambda: S.GreedyEmbeddingHelper(table(), [0, 1], 3),
        lambda: S.SampleEmbeddingHelper(table(), [0, 1], 3, 0.5, seed=4),
        lambda: S.ScheduledEmbeddingTrainingHelper(batch(), LENGTHS, table(), 0.6, seed=1, scheduling_seed=2),
        lambda: S.ScheduledOutputTrainingHelper(batch(5), LENGTHS, 0.6, seed=3, auxiliary_inputs=batch()),
        fed_back,
    ]

    def decoded(make):
        tf.set_random_seed(1)
        return decode(R.BasicRNNCell(2), make(), maximum_iterations=4)

    return [alone(decoded, make) for make in makers]


def case_beam_search():
    def search(penalty):
        memory, lengths = S.tile_batch((batch(3), tf.constant([4, 2])), 3)
        cell = S.AttentionWrapper(R.LSTMCell(2), S.LuongAttention(2, memory, lengths), alignment_history=True)
        state = cell.zero_state(6, tf.float32).clone(attention=tf.ones([6, 3]))
        table, words = tf.get_variable("table", [4, 2]), tf.layers.Dense(4)
        decoder = S.BeamSearchDecoder(cell, table, [0, 1], 2, state, 3, words, penalty, penalty)
        return run(S.dynamic_decode(decoder, maximum_iterations=4), {}, tf.trainable_variables())

    found = []
    for penalty in (0.0, 0.7):
        with tf.Graph().as_default():
            found.append(tf.nest.flatten(search(penalty)))
    return found


def case_gather_tree():
    random = np.random.RandomState(0)
    ids, parents = (random.randint(0, top, [4, 3, 2]).astype(np.int32) for top in (6, 2))
    return run(S.gather_tree(ids, parents, [4, 2, 0], 5), {}, [])


def case_sequence_loss():
    given = [tf.constant(x) for x in (values(2, 3, 4), [[0, 1, 2], [3, 0, 0]], [[1, 0.5, 2], [1, 0, 0]])]
    choices = ["1100", "1000", "0100", "0000", "0011", "0010", "0001", "1001"]
    return run([S.sequence_loss(*given, *[flag == "1" for flag in flags]) for flags in choices], {}, [])


def case_legacy_models():
    def ids():
        return tf.unstack([[0, 1], [2, 3]])

    def rows():
        return tf.unstack(values(2, 2, 2))

    def flag():
        return tf.placeholder_with_default(True, [])

    def cell():
        return R.BasicRNNCell(2)

    return [
        alone(lambda: OLD.basic_rnn_seq2seq(rows(), rows(), R.BasicLSTMCell(2))),
        alone(lambda: OLD.tied_rnn_seq2seq(rows(), rows(), cell(), lambda y, i: y * 2)),
        alone(lambda: OLD.embedding_rnn_seq2seq(ids(), ids(), cell(), 4, 5, 2, feed_previous=flag())),
        alone(lambda: OLD.embedding_tied_rnn_seq2seq(ids(), ids(), cell(), 4, 2, feed_previous=True)),
        alone(lambda: OLD.embedding_attention_seq2seq(ids(), ids(), cell(), 4, 5, 2, 2, feed_previous=True)),
        alone(
            lambda: OLD.attention_decoder(rows(), rows()[0], batch(3), cell(), initial_state_attention=True)
        ),
        alone(lambda: OLD.one2many_rnn_seq2seq(ids(), {"a": ids()}, cell(), {"a": cell()}, 4, {"a": 4}, 2)),
    ]


def case_legacy_buckets():
    ids = tf.unstack([[0, 1], [2, 3], [1, 1]])

    def model(sources, targets):
        return OLD.embedding_rnn_seq2seq(sources, targets, R.GRUCell(2), 4, 4, 2)

    weights = tf.unstack(np.abs(values(3, 2)))
    return observe(OLD.model_with_buckets(ids, ids, ids, weights, [(1, 2), (3, 3)], model)[1])


def case_crf():
    scores, tags = tf.placeholder(tf.float32, [None, None, 3]), tf.placeholder(tf.int32, [None, None])
    lengths = tf.placeholder(tf.int32, [None])
    likelihood, transitions = CRF.crf_log_likelihood(scores, tags, lengths)
    fetches = [likelihood, *CRF.crf_decode(scores, transitions, lengths), tf.gradients(likelihood, scores)[0]]
    fetches.append(
        CRF.crf_multitag_sequence_score(scores, scores > -0.5, tf.maximum(lengths, 1), transitions)
    )
    found = [CRF.viterbi_decode(values(4, 3), values(3, 3))[0]]
    for sizes in ([4, 2, 0], [1, 1, 1]):
        given = {scores: values(3, sizes[0], 3), tags: np.random.randint(0, 3, [3, sizes[0]]), lengths: sizes}
        found.append(run(fetches, given, [transitions]))
    return [[int(tag) for tag in found[0]], found[1:]]


def refuse_a_length_past_the_inputs():
    cell = R.GRUCell(2)
    run(decode(cell, S.TrainingHelper(batch(), [6, 1])), {}, [])


def refuse_a_query_of_another_depth():
    S.LuongAttention(3, batch())(tf.zeros([2, 2]), None)
