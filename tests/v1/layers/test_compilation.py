"""A training step through a layer's loops and branches stays in XLA."""

import numpy as np
import pytest

import graphkit as tf

L, R, S = tf.keras.layers, tf.nn.rnn_cell, tf.contrib.seq2seq


def attending(x, lengths):
    cell = S.AttentionWrapper(R.LSTMCell(2), S.BahdanauAttention(2, x, lengths))
    decoder = S.BasicDecoder(cell, S.TrainingHelper(x, lengths), cell.zero_state(tf.shape(x)[0], tf.float32))
    return S.dynamic_decode(decoder, maximum_iterations=tf.reduce_max(lengths))[1].attention


MODELS = {
    "dynamic_rnn": lambda x, n, flag: tf.nn.dynamic_rnn(
        R.DropoutWrapper(R.LSTMCell(2), 0.5), x, n, dtype=tf.float32
    )[0],
    "bidirectional": lambda x, n, flag: tf.nn.bidirectional_dynamic_rnn(
        R.GRUCell(2), R.GRUCell(2), x, n, dtype=tf.float32
    )[0],
    "keras": lambda x, n, flag: L.Bidirectional(L.LSTM(2, dropout=0.5))(L.Masking()(x), training=flag),
    "batch_norm": lambda x, n, flag: tf.layers.batch_normalization(
        tf.layers.dropout(x, training=flag)[:, None], training=flag
    ),
    "crf": lambda x, n, flag: tf.contrib.crf.crf_log_likelihood(x, tf.argmax(x, 2), n)[0],
    "attention": lambda x, n, flag: attending(x, n),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_training_step_is_one_segment(name):
    x, lengths = tf.placeholder(tf.float32, [None, None, 3]), tf.placeholder(tf.int32, [None])
    flag = tf.placeholder(tf.bool)
    loss = tf.reduce_sum(MODELS[name](x, lengths, flag))
    step = [tf.train.GradientDescentOptimizer(0.1).minimize(loss), tf.get_collection(tf.GraphKeys.UPDATE_OPS)]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        plan = tf.lower(sess, step, {x: np.ones([2, 4, 3]), lengths: [4, 2], flag: True})
    assert [step.on_host for step in plan.steps] == [False], [step.summary for step in plan.steps]
