"""The functions of tf.nn that are composed from primitive ops, and what they refuse."""

import numpy as np
import tensorflow as tf

nn = tf.nn


def values(*shape, seed=0):
    return tf.constant(np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32))


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def observed(outputs, *inputs):
    """Static shapes, values, and the gradients of the sum of sines."""
    outputs = tf.nest.flatten(outputs)
    grads = tf.gradients([tf.sin(y) for y in outputs], inputs)
    return [[str(y.shape) for y in outputs], run([outputs, [tf.convert_to_tensor(g) for g in grads]])]


def case_convolution_in_every_rank():
    x, w = values(1, 5, 4, 3, 2), values(2, 3, 2, 2, 1, seed=1)
    made = [
        nn.convolution(x, w, "SAME", dilation_rate=[2, 1, 2]),
        nn.convolution(x[0], w[0], "VALID", strides=[1, 2]),
        nn.convolution(x[0, 0], w[0, 0], "SAME", dilation_rate=[3]),
    ]
    return observed(made, w)


def case_transposed_convolutions():
    x, w = values(1, 2, 2, 3, 2), values(2, 3, 2, 1, 2, seed=1)
    made = [
        nn.conv3d_transpose(x, w, [1, 3, 2, 6, 1], [1, 2, 1, 2, 1]),
        nn.conv_transpose(x[0], w[0], [2, 6, 6, 1], 2, "VALID"),
        nn.conv1d_transpose(x[0, 0], w[0, 0], [2, 8, 1], 3),
        nn.atrous_conv2d_transpose(x[0], w[0], [2, 2, 3, 1], 2, "SAME"),
    ]
    return observed(made, x, w)


def case_separable_and_dilated_depthwise():
    x, w, points = values(1, 6, 5, 2), values(2, 3, 2, 2, seed=1), values(1, 1, 4, 1, seed=2)
    made = [
        nn.separable_conv2d(x, w, points, [1, s, s, 1], "SAME", [r, r]) for s, r in ((2, 1), (1, 2), (2, 2))
    ]
    return observed(made, w, points)


def case_pool_in_every_rank():
    x = values(1, 5, 4, 3, 1)
    made = [
        nn.pool(x, [2, 2, 2], "AVG", "SAME", strides=[2, 1, 2]),
        nn.pool(x[0], [2, 2], "MAX", "VALID", dilation_rate=[3, 2]),
        nn.pool(x[0, 0], [2], "AVG", "VALID", dilation_rate=[2]),
        nn.max_pool1d(x[0, 0], 2, 2, "SAME"),
        nn.avg_pool_v2(x[0], 2, 2, "VALID"),
    ]
    return observed(made, x)


def case_with_space_to_batch_keeps_static_sizes():
    x, w = tf.placeholder(tf.float32, [None, 5, 4, 1]), values(2, 3, 1, 1)
    y = nn.with_space_to_batch(x, [2, 3], "SAME", lambda x, _, pad: nn.conv2d(x, w, 1, pad), [2, 3, 1, 1])
    return [str(y.shape), run(y, {x: run(values(1, 5, 4, 1))})]


def case_empty_batches():
    x, w = tf.placeholder(tf.float32, [None, 4, 4, 2]), values(3, 3, 2, 2)
    y = nn.avg_pool(nn.max_pool(nn.conv2d(x, w, 1, "SAME"), 2, 1, "SAME"), 2, 2, "VALID")
    loss = nn.softmax_cross_entropy_with_logits_v2(y[:, 0, 0], y[:, 1, 1])
    return run([y, nn.softmax(y), loss, tf.gradients(y, [x, w])], {x: np.zeros([0, 4, 4, 2])})


def case_moments():
    x, weights = values(2, 3, 2), tf.abs(values(3, 1, seed=1))
    statistics = nn.sufficient_statistics(x, [0, 2], 0.5)
    mean, variance = nn.moments(x, [0, -2], keep_dims=True)
    made = [nn.weighted_moments(x, [0, 1], weights), nn.normalize_moments(*statistics), nn.moments(x, [1])]
    return observed([made, nn.batch_normalization(x, mean, variance, None, weights, 0.01)], x, weights)


def case_small_functions():
    x, w, b = values(2, 3), values(3, 2, seed=1), values(2, seed=2)
    made = [
        nn.xw_plus_b(x, w, b),
        nn.relu_layer(x, w, b),
        nn.crelu(x),
        nn.leaky_relu(x, 0.3) * nn.zero_fraction(nn.relu(x)),
        nn.weighted_cross_entropy_with_logits(x * x, x, 3.0),
        nn.log_poisson_loss(tf.abs(x) * 3, x, True),
        nn.compute_average_loss(x, b),
        x * tf.sigmoid(x) - nn.swish(x),
    ]
    return observed(made, x)


def case_softmax_of_unknown_rank():
    x = tf.placeholder(tf.float32)
    made = [nn.softmax(x), nn.softmax_cross_entropy_with_logits_v2(x * x, x, 1)]
    return run(made, {x: run(values(2, 3, 2))})


def case_dropout_with_a_noise_shape_and_a_fed_rate():
    tf.set_random_seed(1)
    rate, x = tf.placeholder(tf.float32), values(4, 3)
    return run(
        [nn.dropout(x, rate=rate, noise_shape=[None, 1], seed=2), nn.dropout(x, 1 - rate, seed=3)],
        {rate: 0.4},
    )


def case_names():
    x, w, row = values(1, 4, 4, 1), values(2, 2, 1, 1), values(2, 2)
    made = [
        nn.conv2d(x, w, 1, "SAME"),
        nn.convolution(x, w, "SAME"),
        nn.conv1d(x[0], w[0], 1, "SAME"),
        nn.conv2d_transpose(x, w, [1, 4, 4, 1], 1),
        nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"),
        nn.separable_conv2d(x, w, w[:1, :1], [1, 1, 1, 1], "SAME"),
        nn.avg_pool(x, 2, 2, "SAME"),
        nn.pool(x, [2, 2], "MAX", "SAME"),
        nn.dropout(x, 0.5),
        nn.bias_add(x, [1.0]),
        nn.relu6(x),
        nn.leaky_relu(x),
        nn.softmax(x),
        nn.l2_normalize(x),
        nn.batch_normalization(x, x, x, x, x, 0.1),
        nn.embedding_lookup(x, [0]),
        nn.softmax_cross_entropy_with_logits(labels=row, logits=row),
        nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 1], logits=row),
        tf.losses.mean_squared_error(row, row),
        tf.metrics.accuracy(row, row)[1],
    ]
    return [y.name for y in made]


def sparse(entries):
    return tf.SparseTensor([[0, 0], [0, 1], [0, 2], [2, 0], [2, 1]], entries, [4, 3])


def case_sparse_lookups():
    table, ids, weights = values(5, 2), sparse(np.int64([4, 1, 4, 0, 2])), sparse([0.5, 2.0, 1.0, 3.0, 1.0])
    made = [nn.embedding_lookup_sparse(table, ids, None, combiner=how) for how in ("sum", "mean", "sqrtn")]
    made.append(nn.embedding_lookup_sparse([table[:3], table[3:]], ids, weights, "div", None, "sum", 0.5))
    return [observed(made, table), run(nn.embedding_lookup_sparse(table, ids, weights, combiner="sqrtn"))]


def case_safe_sparse_lookups():
    table, ids, weights = values(5, 2), sparse(np.int64([4, -1, 3, 0, 2])), sparse([0.5, 2.0, 1.0, 0.0, -1.0])
    options = [(None, "mean", None), (weights, "sum", None), (weights, "sqrtn", 1)]
    made = [nn.safe_embedding_lookup_sparse(table, ids, *option) for option in options]
    made.append(nn.safe_embedding_lookup_sparse(table, tf.sparse.reshape(ids, [2, 2, 3])))
    return run([made, tf.convert_to_tensor(tf.gradients(made, table)[0])])


def case_sampled_losses():
    w, b, x, labels = (
        values(9, 2),
        values(9, seed=1),
        values(2, 2, seed=2),
        tf.constant(np.int64([[0, 3], [7, 1]])),
    )
    given = nn.uniform_candidate_sampler(labels, 2, 12, False, 9, seed=1)
    made = [
        nn.sampled_softmax_loss(w, b, labels, x, 5, 9, 2, seed=2),
        nn.nce_loss(w, b, labels, x, 12, 9, 2, given, remove_accidental_hits=True),
    ]
    return observed(made, w, b, x)


def case_samplers_move_on_and_learn():
    drawn = nn.learned_unigram_candidate_sampler(np.int64([[2], [2], [5]]), 1, 4, True, 7, seed=1)
    with tf.Session() as sess:
        return [sess.run(list(drawn)) for _ in range(3)]


def case_ctc_with_dense_labels():
    logits, labels = values(5, 2, 4), tf.constant([[1, 1, 2], [2, 1, 0]])
    made = [nn.ctc_loss_v2(labels, logits, [3, 2], [5, 5], blank_index=blank) for blank in (None, -1)]
    return [
        observed(made, logits)[1],
        run([nn.collapse_repeated(labels, [3, 2]), nn.ctc_unique_labels(labels)]),
    ]


def case_ctc_with_no_valid_path():
    logits = values(2, 1, 3)
    loss = nn.ctc_loss(tf.SparseTensor([[0, 0], [0, 1]], [1, 1], [1, 2]), logits, [2])
    return run([loss, tf.gradients(loss, logits)])


def refuse_channels_that_do_not_match():
    nn.conv2d(values(1, 4, 4, 3), values(2, 2, 2, 1), 1, "SAME")


def refuse_a_stride_of_zero():
    nn.max_pool(values(1, 4, 4, 1), 2, 0, "SAME")


def refuse_an_unknown_padding():
    nn.conv2d(values(1, 4, 4, 1), values(2, 2, 1, 1), 1, "same")


def refuse_a_transposed_convolution_to_a_wrong_size():
    run(nn.conv2d_transpose(values(1, 2, 2, 1), values(2, 2, 1, 1), [1, 7, 7, 1], 2))


def refuse_a_fed_image_smaller_than_the_filter():
    x = tf.placeholder(tf.float32)
    run(nn.conv2d(x, values(5, 5, 1, 1), 1, "VALID"), {x: np.zeros([1, 2, 2, 1])})


def refuse_labels_of_the_rank_of_the_logits():
    nn.sparse_softmax_cross_entropy_with_logits(labels=[[0], [1]], logits=values(2, 3))


def refuse_keeping_nothing():
    nn.dropout(values(2), 0.0)


def refuse_more_unique_candidates_than_classes():
    run(nn.uniform_candidate_sampler(np.int64([[0]]), 1, 5, True, 3))


def refuse_ctc_labels_longer_than_the_input():
    run(nn.ctc_loss(tf.SparseTensor([[0, 0], [0, 1]], [0, 1], [1, 2]), values(1, 1, 3), [1]))
