"""Unusual but valid arguments of array ops, and some that TensorFlow refuses."""

import numpy as np
import tensorflow as tf


def run(fetches, feeds=None):
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return sess.run(fetches, feeds)


def case_dense_layer_after_tile_by_a_placeholder_of_no_shape():
    batch = tf.placeholder(tf.int32)
    tiled = tf.tile(tf.ones([1, 3]), [batch, 1])
    return run(tf.layers.dense(tiled, 2, kernel_initializer=tf.ones_initializer()), {batch: 2})


def case_dense_times_sparse():
    sparse = tf.SparseTensor([[0, 1], [1, 0]], [2.0, 3.0], [2, 2])
    return run((tf.constant([[5.0, 6.0], [7.0, 8.0]]) * sparse).values)


def case_one_hot_of_a_float_array():
    return run(tf.one_hot(np.array([2.0, 0.0]), 3))


def case_reduce_all_of_an_empty_list():
    return run([tf.reduce_all([]), tf.reduce_any([])])


def case_gather_with_batch_dims_none():
    return run(tf.gather([[1, 2], [3, 4]], [1], axis=1, batch_dims=None))


def second_derivative(activation):
    x = tf.constant([-2.0, 0.5, 3.0])
    (slope,) = tf.gradients(activation(x), x)
    (curvature,) = tf.gradients(slope, x)
    return None if curvature is None else run(curvature)


def case_second_derivative_of_relu_is_zeros():
    return second_derivative(tf.nn.relu)


def case_gradient_penalty_reaches_the_hidden_bias():
    x = tf.constant([[1.0, -2.0]])
    w, b = tf.Variable([[0.5, -1.0], [0.25, -2.0]]), tf.Variable([0.5, 0.5])
    score = tf.reduce_sum(tf.nn.relu(tf.matmul(x, w) + b))
    penalty = tf.reduce_sum(tf.square(tf.gradients(score, x)[0]))
    return [None if grad is None else run(grad) for grad in tf.gradients(penalty, [w, b])]


def case_tile_keeps_the_known_part_of_its_shape():
    times = tf.placeholder(tf.int32)
    return str(tf.tile(tf.zeros([1, 2]), [times, 3]).shape.as_list())


def case_euclidean_norm_over_no_axes():
    return run(tf.math.reduce_euclidean_norm(tf.constant([3 + 4j, -2j]), axis=[]))


def refuse_one_hot_whose_on_value_has_another_dtype():
    tf.one_hot([0, 1], 2, on_value=np.asarray(0.9, np.float32), dtype=tf.int32)


def refuse_concat_with_its_arguments_swapped():
    tf.concat(1, tf.Variable([1.0]))


def refuse_shape_that_overflows_int32():
    tf.convert_to_tensor(tf.TensorShape([2**31]), tf.int32)


def case_sparse_cross_entropy_with_partly_known_shapes_that_disagree():
    # Keras's Lambda probes a loss with placeholders like these; the node never runs.
    labels = tf.placeholder(tf.int64, [None, 1])
    logits = tf.placeholder(tf.float32, [None, 6, 2])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits).shape.ndims


def _length_and_hash(change):
    text = tf.placeholder(tf.string, [])
    out = change(text)
    with tf.Session() as sess:
        return sess.run([tf.strings.length(out), tf.string_to_hash_bucket_fast(out, 1000)], {text: b"seven"})


def case_pad():
    return _length_and_hash(lambda t: tf.pad(t, np.zeros((0, 2), np.int32)))


def case_slice():
    return _length_and_hash(lambda t: tf.slice(t, np.zeros(0, np.int32), np.zeros(0, np.int32)))
