"""Which error a bad argument gives, and whether it comes while the graph is built or only in a run."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import math_ops, weights_broadcast_ops

IMAGES = np.ones((1, 2, 2, 4), np.float32)


def outcome(build):
    try:
        built = build()
    except Exception as error:
        return "built: " + type(error).__name__
    try:
        with tf.Session() as sess:
            sess.run(built)
    except tf.errors.OpError as error:
        return "run: " + type(error).__name__
    return "fine"


def outcomes(*builds):
    return [outcome(build) for build in builds]


def unknown(value):
    return tf.placeholder_with_default(value, None)


def case_axes_that_only_a_run_refuses():
    x = tf.ones([2, 3])
    return outcomes(
        lambda: tf.cumsum(x, 2),
        lambda: tf.cumprod(x, -3),
        lambda: tf.roll(x, 1, 2),
        lambda: tf.transpose(x, [1, 1]),
        lambda: tf.transpose(x, [0, 2]),
        lambda: tf.nn.softmax(x, axis=2),
        lambda: tf.nn.softmax(x, axis=unknown(7)),
        lambda: tf.reverse_sequence(x, [1, 1], seq_axis=0),
    )


def case_sizes_that_only_a_run_refuses():
    return outcomes(
        lambda: tf.segment_sum(tf.ones([4, 2]), [0, 0]),
        lambda: tf.sparse_to_dense([1, 3], [5], [1, 2, 3]),
        lambda: tf.sparse_to_dense([1, 3], [5], [1, 2], [0]),
        lambda: tf.sparse.reshape(tf.SparseTensor([[0]], [1], unknown(np.int64([8]))), [2, -1, -1]),
        lambda: tf.multinomial(tf.zeros([2, 0]), 1),
        lambda: tf.bincount([1, -1]),
        lambda: math_ops._bucketize([1.0], [2, 0]),
        lambda: tf.nn.ctc_beam_search_decoder(tf.zeros([2, 1, 3]), [2], beam_width=2, top_paths=3),
    )


def case_pools_without_a_kernel():
    return outcomes(
        lambda: tf.nn.avg_pool(IMAGES, [1, 1, 1, 1], [2, 1, 1, 1], "SAME"),
        lambda: tf.nn.max_pool(IMAGES, [1, 2, 2, 2], [1, 1, 1, 2], "SAME"),
        lambda: tf.nn.max_pool(IMAGES, [1, 1, 1, 2], [1, 1, 1, 1], "SAME"),
        lambda: tf.nn.max_pool(IMAGES, [1, 1, 1, 3], [1, 1, 1, 3], "SAME"),
        lambda: tf.nn.max_pool(IMAGES, [1, 1, 1, 2], [1, 1, 1, 2], "SAME"),
    )


def case_shapes_that_must_agree():
    return outcomes(
        lambda: tf.betainc(0.5, [0.5], [[0.5]]),
        lambda: tf.betainc(0.5, [0.5], [0.5]),
        lambda: math_ops.approximate_equal([1.0, 2.0], [[1.0, 2.0]]),
        lambda: tf.confusion_matrix([1, 2, 3], [[1, 2, 3]]),
        lambda: tf.confusion_matrix([1, 2], [[1], [2]]),
        lambda: tf.nn.dropout(tf.ones([2]), [0.5, 0.5]),
        lambda: tf.split(tf.ones([4]), 2, axis=unknown([0, 0])),
        lambda: tf.histogram_fixed_width([1.0], [0.0, 1.0, 2.0]),
        lambda: tf.histogram_fixed_width([1.0], [0.0, 1.0], nbins=0),
        lambda: weights_broadcast_ops.assert_broadcastable(tf.ones([2, 1]), tf.ones([2, 3])),
        lambda: weights_broadcast_ops.assert_broadcastable(tf.ones([2, 2]), tf.ones([2, 3])),
        lambda: weights_broadcast_ops.assert_broadcastable(unknown([[1.0, 1.0]]), tf.ones([2, 3])),
        lambda: weights_broadcast_ops.assert_broadcastable(unknown(1.0), tf.ones([2, 3])),
    )


def case_text():
    return outcomes(
        lambda: tf.math.conj(tf.constant("a")),
        lambda: tf.strings.length("abc", unit="WORD"),
        lambda: tf.strings.substr("abc", 0, 1, unit="WORD"),
        lambda: tf.decode_base64("YQ="),
        lambda: tf.decode_base64("YWJj=="),
        lambda: tf.decode_base64("YQ=="),
        lambda: tf.strings.unicode_transcode("a", "UTF-8", "latin-1"),
        lambda: tf.strings.unicode_transcode("a", "UTF-8", "UTF-8", errors="drop"),
        lambda: tf.strings.unicode_transcode("a", "UTF-8", "UTF-8", replacement_char=2**24),
    )


def case_signals():
    return outcomes(
        lambda: tf.signal.dct(tf.ones([1]), type=1),
        lambda: tf.signal.frame(1.0, 1, 1),
        lambda: tf.signal.frame([1.0], [1], 1),
        lambda: tf.signal.linear_to_mel_weight_matrix(sample_rate=tf.placeholder(tf.float32)),
        lambda: tf.signal.linear_to_mel_weight_matrix(dtype=tf.int32),
        lambda: tf.signal.mfccs_from_log_mel_spectrograms(tf.zeros([2, 0])),
    )


def case_a_node_that_never_runs_may_be_wrong():
    x = tf.constant([[1.0, 2.0]])
    tf.cumsum(x, 5)
    with tf.Session() as sess:
        return sess.run(x + 1)


def case_assignment_to_a_slice():
    def assign(key, shape):
        v = tf.Variable(tf.zeros([2, 3]))
        with tf.control_dependencies([v.initializer]):
            return v[key].assign(tf.ones(shape))

    return outcomes(lambda: assign(np.s_[:, :2], [2, 3]), lambda: assign(np.s_[2:, :0], [1, 0]))


def refuse_a_shape_that_is_no_sequence():
    tf.debugging.assert_shapes([(tf.ones([2]), 2)])
