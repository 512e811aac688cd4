"""word2vec with sampled losses, and a sequence-to-sequence model with attention."""

import numpy as np
import tensorflow as tf

with tf.Graph().as_default(), tf.Session() as session:
    words, context = tf.placeholder(tf.int32, [8]), tf.placeholder(tf.int32, [8, 1])
    with tf.device("/cpu:0"):
        table = tf.Variable(tf.random_uniform([30, 6], -1.0, 1.0))
        embedded = tf.nn.embedding_lookup(table, words)
    weights, biases = tf.Variable(tf.truncated_normal([30, 6], stddev=0.4)), tf.Variable(tf.zeros([30]))
    loss = tf.reduce_mean(tf.nn.nce_loss(weights, biases, context, embedded, 5, 30))
    loss += tf.reduce_mean(tf.nn.sampled_softmax_loss(weights, biases, context, embedded, 5, 30))
    train = tf.train.AdagradOptimizer(1.0).minimize(loss)
    tf.global_variables_initializer().run()
    for _ in range(2):
        session.run(
            [train, loss], {words: np.random.randint(9, size=8), context: np.random.randint(9, size=(8, 1))}
        )

with tf.Graph().as_default(), tf.Session() as session:
    seq2seq, rnn = tf.contrib.seq2seq, tf.contrib.rnn
    source, lengths = tf.placeholder(tf.int32, [3, None]), tf.placeholder(tf.int32, [3])
    keep = tf.placeholder_with_default(1.0, [])
    table = tf.get_variable("table", [7, 4])
    inputs = tf.nn.embedding_lookup(table, source)
    cells = [rnn.DropoutWrapper(rnn.LSTMCell(3), input_keep_prob=keep) for _ in range(2)]
    memory, _ = tf.nn.bidirectional_dynamic_rnn(*cells, inputs, lengths, dtype=tf.float32)
    cell = seq2seq.AttentionWrapper(
        rnn.GRUCell(4), seq2seq.BahdanauAttention(4, tf.concat(memory, 2), lengths), 4
    )
    helper = seq2seq.TrainingHelper(inputs, lengths)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(3, tf.float32), tf.layers.Dense(7))
    outputs = seq2seq.dynamic_decode(decoder, impute_finished=True, maximum_iterations=4)[0]
    loss = seq2seq.sequence_loss(outputs.rnn_output, source, tf.sequence_mask(lengths, dtype=tf.float32))
    gradients, norm = tf.clip_by_global_norm(tf.gradients(loss, tf.trainable_variables()), 0.1)
    train = tf.train.AdamOptimizer().apply_gradients(zip(gradients, tf.trainable_variables()))
    session.run(tf.global_variables_initializer())
    for _ in range(2):
        feeds = {source: np.random.randint(7, size=(3, 4)), lengths: [4, 2, 3], keep: 0.7}
        session.run([train, loss, norm, outputs], feeds)
