"""The decoders, samplers and attention mechanisms of contrib.seq2seq that are Keras layers."""

import numpy as np
import tensorflow as tf
from layer_classes import run, values
from tensorflow.contrib.seq2seq.python.ops import (
    attention_wrapper,
    basic_decoder,
    beam_search_decoder,
    helper,
    loss,
    sampler,
)

S, LENGTHS = tf.contrib.seq2seq, [3, 2]


def observe(results):
    return run(tf.nest.flatten(results), None, tf.trainable_variables())


def case_attention_layers():
    makers = [
        lambda *memory: attention_wrapper.LuongAttentionV2(2, *memory, scale=True),
        lambda *memory: attention_wrapper.BahdanauAttentionV2(2, *memory, normalize=True),
        lambda *memory: attention_wrapper.LuongMonotonicAttentionV2(2, *memory, scale=True),
        lambda *memory: attention_wrapper.BahdanauMonotonicAttentionV2(2, *memory, normalize=True),
    ]
    found = []
    for make in makers:
        with tf.Graph().as_default():
            layer = make(tf.constant(values(2, 3, 4)), tf.constant(LENGTHS))
            result = layer([tf.constant(values(2, 2, seed=1)), layer.initial_state(2, tf.float32)])
            shapes = [w.shape.as_list() for w in layer.weights]
            found.append([str(shapes), sorted(layer.get_config()), run([result[0]], None, layer.weights)])
    return found


def decode(decoder, cell, inputs, rows=2, **options):
    return decoder(tf.constant(inputs), initial_state=cell.zero_state(rows, tf.float32), **options)


def case_training_sampler_and_loss():
    cell = tf.nn.rnn_cell.GRUCell(4)
    decoder = basic_decoder.BasicDecoderV2(cell, sampler.TrainingSampler(), impute_finished=True)
    outputs, state, lengths = decode(decoder, cell, values(2, 3, 2), sequence_length=LENGTHS)
    cost = loss.SequenceLoss()(
        tf.ones([2, 3], tf.int32), outputs.rnn_output, tf.sequence_mask(LENGTHS, 3, tf.float32)
    )
    return observe([outputs, state, lengths, cost])


def case_greedy_sampler():
    cell = tf.nn.rnn_cell.GRUCell(4)
    decoder = basic_decoder.BasicDecoderV2(cell, sampler.GreedyEmbeddingSampler(), maximum_iterations=3)
    return observe(decode(decoder, cell, values(4, 2), start_tokens=[0, 1], end_token=3))


def case_beam_search():
    cell = tf.nn.rnn_cell.GRUCell(4)
    decoder = beam_search_decoder.BeamSearchDecoderV2(cell, 2, maximum_iterations=3)
    return observe(decode(decoder, cell, values(4, 2), 4, start_tokens=[0, 1], end_token=3)[0])


def case_histories_follow_their_beams():
    parents = tf.constant(np.int32([[[0, 0]], [[1, 0]], [[1, 1]]]))
    return run(
        [beam_search_decoder.gather_tree_from_array(tf.constant(values(3, 1, 2, 2)), parents, [[3, 2]])],
        None,
        [],
    )


def case_seeded_draws():
    tf.set_random_seed(1)
    logits = tf.constant(values(2, 3))
    draws = [
        helper.categorical_sample(logits, sample_shape=4, seed=2),
        helper.bernoulli_sample(logits=logits, sample_shape=[2], seed=3),
    ]
    return run(draws, None, [])


def refuse_a_sampler_without_lengths():
    sampler.TrainingSampler().initialize(tf.zeros([2, 3, 2]))
