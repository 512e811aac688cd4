"""Static shapes, rare arguments, and the helpers that libraries import from TensorFlow's modules of ops."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import array_ops, ctc_ops, gen_math_ops, inplace_ops, math_ops
from tensorflow.python.ops import nn_ops, random_ops, string_ops
from tensorflow.python.ops.losses import util as losses_util
from tensorflow.python.ops.signal import util_ops


def run(fetches, feeds=None):
    with tf.Session() as sess:
        return sess.run(fetches, feeds)


def case_sizes_from_placeholders_of_no_shape():
    n, x = tf.placeholder(tf.int32), tf.placeholder(tf.float32)
    square = tf.zeros([4, 4])
    tensors = [
        tf.reshape(x, [n, 37]),
        tf.reshape(x, [n, n]),
        tf.reshape(x, tf.concat([[n], [3, 5]], 0)),
        tf.fill([n, 2], 0.0),
        tf.zeros([2, n]),
        tf.pad(square, [[1, 2], n]),
        tf.pad(square, [[n, 0], [1, 2]]),
        tf.pad(square, [n, n]),
        tf.space_to_batch(x, n, 2),
        tf.batch_to_space(x, n, 2),
        tf.dynamic_stitch([[0, 4], [[1], [2]]], [tf.ones([2, 3]), tf.ones([2, 1, 3])]),
        tf.histogram_fixed_width(x, [0.0, 1.0], 5),
        tf.gather_nd([[0, 1]], n, batch_dims=1),
    ]
    return [str(tensor.shape) for tensor in tensors]


def case_sizes_as_numpy_floats():
    x, sizes = tf.range(6), np.array([2.0, 3.0])
    made = [tf.reshape(x, sizes), tf.tile([[1]], sizes), tf.fill(sizes, 1), tf.zeros(sizes)]
    return run(made + [tf.pad(x, np.ones((1, 2))), tf.reduce_sum(x, np.float64(0))])


def case_gather_nd_with_batches_of_unknown_rank():
    params, indices = np.arange(12).reshape(2, 3, 2), tf.placeholder(tf.int32, [None, 2, 1])
    found = [tf.gather_nd(params, indices, batch_dims=count) for count in (1, tf.constant(1))]
    return run(found, {indices: [[[2], [0]], [[1], [1]]]})


def case_norm_of_one_element_is_the_element():
    x = tf.placeholder(tf.float32, [None, 2])
    norm = tf.math.reduce_euclidean_norm(x, 0)
    with tf.Session() as sess:
        return [sess.run(norm, {x: np.full((rows, 2), -3.0)}) for rows in (2, 1, 3, 1)]


def case_second_derivatives_of_rectifiers():
    x = tf.constant([-2.0, 0.5, 7.0])
    slopes = [tf.gradients(f(x * x), x)[0] for f in (tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu)]
    slopes += [tf.gradients(f(x), x)[0] for f in (tf.nn.relu6, tf.nn.leaky_relu)]
    return run([tf.gradients(slope, x) for slope in slopes])


def case_utf16_and_utf32_are_big_endian_without_a_mark():
    wide = [b"\x00a\x20\xac", b"\xff\xfea\x00", b"\xfe\xff\x00a"]
    wider = [b"\x00\x00\x00a", b"\xff\xfe\x00\x00a\x00\x00\x00"]
    transcode = tf.strings.unicode_transcode
    # TensorFlow carries the byte order over from one string of a tensor to the next, so each has its own run.
    pairs = [(x, "UTF-16") for x in wide] + [(x, "UTF-32") for x in wider]
    return [run(transcode(x, name, "UTF-8")) for x, name in pairs]


def case_histogram_bins_are_int32():
    return run(tf.histogram_fixed_width_bins([0.5, 3.0], [0.0, 4.0], 4, dtype=tf.int64))


def case_sparse_matmul_takes_bfloat16():
    a = tf.constant([[1.0, 0.0], [0.5, 2.0]])
    return run([multiply(a, tf.cast(a, tf.bfloat16)) for multiply in (tf.sparse_matmul, tf.matmul)])


def case_einsum_of_a_palindrome_is_a_trace():
    return run(tf.einsum("ijji", tf.reshape(tf.range(16.0), [2, 2, 2, 2])))


def case_rows_in_place():
    x = tf.reshape(tf.range(6.0), [3, 2])
    return run(
        [
            inplace_ops.inplace_update(x, 1, [7.0, 8.0]),
            inplace_ops.inplace_add(x, [0, -1], tf.ones([2, 2])),
            inplace_ops.inplace_sub(x, None, tf.ones([3, 2])),
            inplace_ops.alias_inplace_update(x + 0.5, [2], [[1.0, 1.0]]),
            inplace_ops.empty_like(x, init=True),
        ]
    )


def case_array_helpers():
    x = tf.constant([[1, 2, 3], [4, 5, 6]])
    return run(
        [
            math_ops.reduced_shape([2, 3, 5], [-1, 0]),
            math_ops._bucketize([0.5, 3.0], [1, 2]),
            array_ops.shape_internal(x, optimize=False),
            array_ops.size_internal(x),
            array_ops.rank_internal(x),
            array_ops.tile_one_dimension(x, 1, 2),
            array_ops.repeat_with_axis(x, [2, 0], 0),
            array_ops.convert_to_int_tensor(np.int64([1]), "sizes"),
            tf.constant(array_ops.get_positive_axis(-1, 3)),
            util_ops.gcd(12, 18),
            string_ops.string_split(["a b", "c"]).values,
            string_ops.string_split_v2(["a,b,c"], ",", 1).values,
        ]
    )


def case_network_helpers():
    x, w = (tf.constant(np.random.rand(*shape), tf.float32) for shape in ([1, 5, 2], [2, 2, 1]))
    convolve = nn_ops.Convolution(x.shape, w.shape, "VALID", dilation_rate=[2])
    logits, labels = tf.constant(np.random.rand(4, 2, 3), tf.float32), [[1, 2, 0], [2, 0, 0]]
    return run(
        [
            convolve(x, w),
            nn_ops.convolution_internal(x, w, 2, "SAME"),
            ctc_ops.dense_labels_to_sparse(tf.constant(labels), [2, 1]),
            ctc_ops.ctc_loss_dense(labels, logits, [2, 1], [4, 4]),
        ]
    )


def case_last_axes_of_size_one():
    def sizes(pred, true, weights, is_known):
        shapes = pred, true, weights
        given = [tf.placeholder_with_default(tf.ones(s), s if is_known else None) for s in shapes]
        return run([tf.shape(x) for x in losses_util.squeeze_or_expand_dimensions(*given)])

    triples = [([2, 1], [2], [2, 1]), ([2, 3], [2], [2]), ([2], [2, 1], [])]
    scaled = losses_util.scale_losses_by_sample_weight([[1, 2], [3, 4]], [2, 3])
    return [sizes(*triple, is_known) for triple in triples for is_known in (True, False)], run(scaled)


def case_orthogonal_kernels():
    tf.set_random_seed(1)
    framework = tf.contrib.framework
    return run(
        [
            framework.convolutional_delta_orthogonal(2.0, seed=3)([3, 2, 2, 3]),
            framework.convolutional_orthogonal_1d(2.0, seed=3)([3, 2, 3]),
            framework.convolutional_orthogonal_2d(seed=4)([3, 3, 1, 3]),
            framework.convolutional_orthogonal_3d(seed=5)([2, 2, 2, 1, 3]),
        ]
    )


def case_nth_element_shares_its_gradient():
    x = tf.constant([[2.0, 9.0, 3.0, 9.0], [1.0, 4.0, -np.inf, 3.0]])
    found = [nn_ops.nth_element(x, n, reverse) for n, reverse in ((2, False), (0, True), (1, False))]
    return run([found, [tf.gradients(y, x) for y in found], nn_ops.nth_element([3, 1, 2], 0)])


def case_text_beside_bytes():
    return run(tf.constant([["one", b"\xff\x00"]], tf.string))


def case_gradient_of_a_reshape_takes_a_seed_of_any_shape():
    x = tf.ones([2, 3])
    return run(tf.gradients(tf.reshape(x, [6, 1]), x, tf.reshape(tf.range(6.0), [2, 3])))


def case_truncated_normals_with_parameters():
    lows, highs = [-1.0, 8.0], [0.5, np.inf]
    drawn = run(random_ops.parameterized_truncated_normal([2, 4000], [0.0, 2.0], 0.5, lows, highs, seed=1))
    # The means are -0.115 and 8.041, each with a standard error under 0.006.
    close = abs(drawn.mean(1) - [-0.115, 8.041]) < 0.03
    return close, drawn.min(1) >= lows, drawn.max(1) <= highs


def case_einsum_broadcasts_axes_of_the_result():
    x, w = (tf.constant(np.random.rand(*shape), tf.float32) for shape in ([3, 2, 2], [1, 2, 2]))
    found = [tf.einsum("bij,bjk->bik", x, w), tf.einsum("bij,bij->ijb", w, x)]
    return run([found, tf.gradients(found, [x, w])])


def case_histogram_with_a_fed_number_of_bins():
    bins = tf.placeholder(tf.int32)
    counts = tf.histogram_fixed_width([0.5, 3.0, 9.0], [0.0, 4.0], bins)
    return str(counts.shape), run(counts, {bins: 2})


def case_batch_norm_of_an_empty_batch():
    x, scale, offset = tf.zeros([0, 2, 2, 3]), tf.ones([3]), tf.zeros([3])
    fixed = tf.nn.fused_batch_norm(x, scale, offset, offset, scale, is_training=False)
    outputs = [tf.nn.fused_batch_norm(x, scale, offset), fixed]
    return run([outputs[0], [tf.gradients(y, [x, scale, offset]) for y, _, _ in outputs]])


def case_floats_where_integers_are_meant():
    x, w = tf.ones([1, 4, 4, 1]), tf.ones([2, 2, 1, 1])
    tf.set_random_seed(1)
    return run(
        [
            tf.nn.max_pool(x, [1, 4 / 2, 5 / 2, 1], [1, 2.0, np.float32(2), 1], "VALID"),
            tf.nn.conv2d_transpose(x, w, np.array([1, 8.0, 8.0, 1]), 2.0),
            tf.linspace(0.0, 1.0, np.float64(3)),
            tf.random_uniform([2], seed=3.0),
        ]
    )


def case_integers_and_booleans_for_each_other():
    flags = np.array([1, 0])
    turned = tf.reverse([[1, 2], [3, 4]], [False, True])
    return run([tf.logical_not(flags), tf.logical_or(flags, flags), turned])


def case_sort_along_an_axis_of_unknown_rank():
    x = tf.placeholder(tf.int32)
    return run([tf.sort(x, 0), tf.argsort(x, -2)], {x: [[[2, 1], [0, 5]], [[1, 7], [3, 4]]]})


def case_a_scalar_string_is_formatted_in_quotes():
    return run(tf.strings.format("{} {} {}", (tf.constant("a"), tf.constant(True), tf.constant(0.1))))


def case_names_of_results():
    x = tf.ones([2, 2])
    functions = tf.reduce_logsumexp, tf.math.reduce_std, tf.math.reduce_variance, tf.count_nonzero
    results = [function(x, name="f%d" % i) for i, function in enumerate(functions)]
    results += [tf.concat([x], 0, name="joined"), tf.segment_mean(x, [0, 0], name="mean")]
    return [result.name for result in results]


def case_generated_functions_convert_to_the_usual_dtype():
    total = math_ops.sparse_segment_sum_with_num_segments(tf.ones([2, 2]), [], [], 2)
    return run([total, gen_math_ops.Sum(input=[1, 2], axis=np.float32(0))])


def case_repeat_with_an_unknown_rank():
    x = tf.placeholder(tf.int32)
    return run([tf.repeat(x, 2, 1), tf.repeat(x, 3, 0)], {x: [[1, 2], [3, 4]]})


def case_split_a_scalar_and_a_matrix():
    return run([tf.strings.split("a b", result_type="RaggedTensor"), tf.strings.split([["a b"], ["c"]])])


def case_round_unsigned_integers():
    return run(tf.round(tf.constant([3, 200], tf.uint8)))
