"""Array functions: their arguments, names, static shapes, edge cases and errors."""

import numpy as np
import tensorflow as tf

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
M = X[0]


def run(fetches, feed=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches, feed)


def fed(value, shape=None):
    """A value that is not known while the graph is built; by default not even its rank."""
    return tf.placeholder_with_default(value, shape)


def shapes(*tensors):
    return [str(x.shape) for x in tf.nest.flatten(tensors)]


def case_static_shapes_with_an_unknown_batch():
    x = tf.placeholder(tf.float32, [None, 3, 4])
    n = tf.shape(x)[0]
    return shapes(
        tf.reshape(x, [n, 12]),
        tf.zeros([n, 5]),
        tf.ones_like(x),
        tf.fill([2, n], 1),
        tf.tile(x, [1, 2, 1]),
        tf.pad(x, [[1, 1], [0, 2], [0, 0]]),
        tf.concat([x, x], -1),
        tf.stack([x, x], 1),
        tf.split(x, [1, 3], 2),
        x[:, 1:],
        x[0],
        x[..., None],
        tf.squeeze(x),
        tf.transpose(x),
        tf.gather(x, [[0, 1]], axis=2),
        tf.one_hot(tf.range(n), 7),
        tf.boolean_mask(x, x[..., 0] > 0),
        tf.where(x > 0),
        tf.nn.top_k(x, 2),
        tf.slice(x, [0, 1, 0], [-1, -1, 2]),
        tf.sequence_mask([n], 9),
        tf.eye(3, batch_shape=[2]),
        tf.unsorted_segment_sum(x, tf.range(n), 5),
        tf.matrix_diag(x),
    )


def case_default_node_names():
    x = tf.placeholder(tf.float32, [None, 4])
    made = [
        tf.reshape(x, [-1]),
        tf.expand_dims(x, 0),
        tf.squeeze(x),
        tf.transpose(x),
        tf.concat([x, x], 0),
        tf.stack([x, x]),
        tf.unstack(x, axis=1)[1],
        tf.split(x, 2, 1)[1],
        tf.split(x, [1, 3], 1)[0],
        x[0],
        x[1:],
        tf.slice(x, [0, 0], [1, 1]),
        tf.tile(x, [1, 1]),
        tf.pad(x, [[0, 0]] * 2),
        tf.zeros([2]),
        tf.ones_like(x),
        tf.zeros_like(x),
        tf.shape(x),
        tf.cast(x, tf.int32),
        tf.to_int64(x),
        tf.range(3),
        tf.gather(x, 0),
        tf.one_hot(0, 2),
        tf.where(x > 0, x, x),
        tf.nn.top_k(x)[1],
        tf.identity(x, "out"),
        tf.gather(x, 0, name="row"),
        tf.py_func(abs, [x], tf.float32),
        tf.stop_gradient(x),
    ]
    return [tensor.name for tensor in made]


def case_tensors_of_unknown_rank():
    x = fed(X)
    made = [
        tf.transpose(x),
        x[1, ..., ::-2],
        tf.concat([x, x], -2),
        tf.tile(x, [1, 2, 1]),
        tf.gather(x, [2, 2], axis=fed(1)),
        tf.split(x, 2, fed(2))[0],
        tf.pad(x, fed([[0, 1], [0, 0], [1, 0]])),
        tf.nn.top_k(x, 2)[0],
        tf.boolean_mask(x, [False, True]),
    ]
    return run(
        [made, [tf.convert_to_tensor(tf.gradients(y * y, x)[0]) for y in made], tf.rank(x), tf.size(x)]
    )


def case_empty_tensors():
    x, ids = fed(X[:0], [None, 3, 4]), fed(np.int32([]), [None])
    made = [
        tf.reshape(x, [-1, 12]),
        tf.reshape(x, [0, -1]),
        x[:, 1],
        tf.gather(x, ids),
        tf.gather(M, ids),
        tf.tile(x, [2, 1, 1]),
        tf.pad(x, [[1, 0], [0, 0], [0, 0]]),
        tf.unsorted_segment_sum(x, ids, 0),
        tf.segment_sum(x, ids),
        tf.nn.top_k(x, 2)[0],
        tf.concat([x, X], 0),
        tf.gather_nd(x, tf.zeros([0, 2], tf.int32)),
    ]
    grads = [tf.convert_to_tensor(g) for y in made for g in tf.gradients(y, x) if g is not None]
    return run(
        [
            made,
            grads,
            tf.one_hot(ids, 3),
            tf.unique(ids),
            tf.sequence_mask(ids),
            tf.bincount(ids),
            tf.range(0),
        ]
    )


def case_python_values_and_dimensions():
    x = tf.constant(M)
    rows, columns = x.shape
    return run(
        [
            tf.zeros(3),
            tf.zeros([rows, 2], tf.bool),
            tf.zeros(x.shape[1:], tf.string),
            tf.ones([], tf.int64),
            tf.ones(np.array([1, 2])),
            tf.reshape(x, [columns, -1]),
            tf.concat([[1, 2], [3]], 0),
            tf.concat([[], [1.5]], 0),
            tf.concat([tf.shape(x)[:1], [7]], 0),
            tf.stack([rows, tf.size(x)]),
            tf.range(columns),
            tf.range(1, 2.5),
            x[: rows - 1],
            x[np.int64(1)],
            tf.one_hot([1], columns),
            tf.cast([0.9, -1.9], tf.int32),
            tf.saturate_cast([-5.0, 300.0], tf.uint8),
            tf.zeros_like([[1, 2]], tf.float64),
            tf.fill([2], "a"),
            tf.reshape([5], []),
            tf.shape_n([x, x[0]], tf.int64),
            tf.stack([]),
            tf.stack(x, 0),
        ]
    )


def case_subscripts_with_tensors():
    x, i, j = tf.constant(X), fed(1, []), fed(np.int64(-1), [])
    return run(
        [
            x[None, i, 1:, i + 1],
            x[j],
            x[..., i, ::-1],
            x[:, i : i + 9],
            x[i - 2 : i],
            x[x > 20],
            x[np.array([False, True])],
            x[:, :: i + 1],
        ]
    )


def case_subscripts_in_a_loop():
    x = tf.constant(M)

    def step(i, total):
        return i + 1, total + x[1, i] * x[:, i] + tf.slice(x, [0, i], [3, 1])[:, 0] + tf.reduce_sum(
            x[1:, i : i + 2] * x[:1, i : i + 1]
        )

    total = tf.while_loop(
        lambda i, _: i < 4, step, [0, tf.zeros([3])], [tf.TensorShape([]), tf.TensorShape([None])]
    )[1]
    return run([total, tf.gradients(total, x)])


def case_windows_at_fed_offsets():
    v, i = tf.Variable(X), tf.placeholder(tf.int64, [])
    made = [v[:, i : i + 2], v[None, ..., 2 * i : 2 * i + 3], v[1, i:-i, i - 1 : i], v[i : i + 1, ::2]]
    grads = [tf.gradients(y * y, v)[0][1, 0] for y in made]
    assigned = v[0, 0, i : i + 2].assign([-1, -2])
    return [[run([made, grads], {i: offset}) for offset in (-4, -1, 0, 2, 5)], run(assigned, {i: 1})]


def case_sliced_assignment():
    v = tf.Variable(M)
    with tf.Session() as sess:
        sess.run(v.initializer)
        return [sess.run(v[1:, 0].assign([-1, -2])), sess.run(v[0, 3].assign(9)), sess.run(v[0])]


def case_gather_gradient_is_sparse_on_the_first_axis_only():
    x = tf.constant(M)
    found = [
        tf.gradients(y, x)[0]
        for y in (tf.gather(x, [[2], [2]]), tf.gather(x, [0], axis=1), tf.gather_nd(x, [[1]]))
    ]
    return [
        [isinstance(g, tf.IndexedSlices) for g in found],
        run([found[0].indices, found[0].values, found[0].dense_shape]),
    ]


def case_gather_past_the_batch_axes():
    return run(tf.gather(fed(X, X.shape), [[3, 0], [1, 1]], axis=2, batch_dims=1))


def case_repeats_and_grids():
    return run(
        [
            tf.repeat(M, 2, axis=1),
            tf.repeat(M, [2, 0, 1], axis=0),
            tf.repeat(M, fed([1, 0, 0, 2], [4]), axis=-1),
            tf.repeat([[1, 2]], 2),
            tf.meshgrid([1, 2, 3], [4, 5]),
            tf.meshgrid([1, 2], [3], [4, 5], indexing="ij"),
            tf.eye(2, 3, [1], tf.int32),
            tf.unravel_index([5, 23], [2, 3, 4]),
            tf.unravel_index(7, [4, 2]),
            tf.required_space_to_batch_paddings([5, 6], [2, 4], [[1, 1], [0, 0]]),
            tf.batch_to_space(tf.space_to_batch(X[..., None], [[1, 0], [0, 0]], 2), [[0, 0], [1, 1]], 2),
            tf.sequence_mask([[1], [3]], 2, tf.int32),
        ]
    )


def case_counts():
    ids = fed([1, 1, 4, 0], [4])
    return run(
        [
            tf.bincount(ids),
            tf.bincount(ids, [0.5, 1, 2, 3], 7),
            tf.bincount(ids, minlength=3, maxlength=3, dtype=tf.int64),
            tf.histogram_fixed_width([-1.0, 0.0, 1.5, 2.0, 5.0, 15], [0.0, 5.0], 5),
            tf.histogram_fixed_width_bins([[-1.0, 2.0], [4.9, 5]], [0.0, 5.0], 5),
            tf.confusion_matrix(ids, ids[::-1]),
            tf.confusion_matrix([[0], [1]], [1, 1], 3, tf.float32, weights=[2, 3]),
            tf.segment_mean([1, 2, -7, 0], [0, 0, 1, 1]),
            tf.segment_max(M, [0, 0, 1]),
            tf.segment_mean(M, [0, 1, 1]),
        ]
    )


def case_py_func_arguments_and_results():
    seen = []

    def function(*args):
        seen.extend(type(x).__name__ for x in args)
        args[0][0] = 9
        return args[0], "é", np.array(["a", "bc"]), True

    x = tf.constant([1, 2])
    made = tf.py_func(function, [x, 1.5, "s", ["s"]], [tf.int32, tf.string, tf.string, tf.bool])
    return [run([made, x, tf.py_func(lambda: None, [], [])]), seen]


def case_assertions_that_hold():
    x = fed(M + 1)
    checks = [
        tf.assert_equal(x, x),
        tf.assert_less(x, 13.0),
        tf.assert_positive(x),
        tf.assert_none_equal(x, 0.0),
        tf.assert_near(x, x + 1e-7),
        tf.assert_rank(x, 2),
        tf.assert_rank_at_least(M, 1),
        tf.assert_rank_in(x, [0, 2]),
        tf.assert_integer([1]),
        tf.assert_type(x, tf.float32),
        tf.debugging.assert_shapes([(x, ("N", 4)), (fed(X), (2, "N", None))]),
    ]
    with tf.control_dependencies(checks):
        return run(
            [
                tf.verify_tensor_all_finite(x, "x"),
                tf.is_strictly_increasing(x),
                tf.is_non_decreasing([1, 1, 0]),
            ]
        )


def refuse_fed_index_out_of_range():
    run(tf.constant(M)[fed(3, [])])


def refuse_constant_index_out_of_range():
    tf.constant(M)[:, 4]


def refuse_list_as_index():
    tf.constant(M)[:, [0, 1]]


def refuse_slice_past_the_end():
    run(tf.slice(M, [fed(2, []), 0], [2, 2]))


def refuse_negative_gather_index():
    run(tf.gather(M, fed([-1])))


def refuse_gather_nd_out_of_range():
    run(tf.gather_nd(M, fed([[0, 4]])))


def refuse_reshape_that_does_not_fit():
    run(tf.reshape(fed(M), [5, -1]))


def refuse_uneven_split():
    tf.split(M, 2)


def refuse_concat_of_mixed_dtypes():
    tf.concat([tf.zeros([1]), tf.zeros([1], tf.int32)], 0)


def refuse_where_that_would_broadcast():
    tf.where(M > 0, M, 0.0)


def refuse_segment_id_out_of_range():
    run(tf.unsorted_segment_sum(M, fed([0, 1, 2]), 2))


def refuse_unsorted_segment_ids():
    run(tf.segment_sum(M, fed([1, 0, 2])))


def refuse_label_beyond_the_confusion_matrix():
    run(tf.confusion_matrix(fed([2]), [0], 2))


def refuse_failed_assertion():
    run(tf.assert_less(fed(M), 5.0))


def refuse_assertion_that_is_known_to_fail():
    tf.assert_equal([1, 2], [1, 3])


def refuse_wrong_static_rank():
    tf.assert_rank(M, 1)


def refuse_wrong_fed_rank():
    run(tf.assert_rank(fed(M), 1))


def refuse_sizes_that_differ():
    run(tf.debugging.assert_shapes([(fed(M), ("N", "N"))]))


def refuse_py_func_of_the_wrong_dtype():
    run(tf.py_func(lambda: 1.0, [], tf.float32))


def refuse_py_func_that_raises():
    run(tf.py_func(lambda: {}["key"], [], tf.float32))


def refuse_py_func_that_is_exhausted():
    run(tf.py_func(lambda: next(iter([])), [], tf.float32))


def case_other_dtypes():
    results = []
    for dtype in (np.bool_, np.uint8, np.int64, np.float16, np.complex64):
        x, ids = fed(M.astype(dtype)[:2, :3], [2, 3]), fed([1, 0], [2])
        results.append(
            [
                tf.pad(x, [[1, 0], [0, 1]]),
                tf.tile(x, [1, 2]),
                x[ids[0]],
                tf.gather(x, ids, axis=1),
                tf.gather_nd(x, [ids]),
                tf.where([True, False], x, tf.zeros_like(x)),
                tf.reverse_sequence(x, ids + 2, 1),
                tf.matrix_band_part(x, 0, -1),
                tf.matrix_diag(x[0]),
                tf.one_hot(ids, 2, x[0, 1], x[0, 0]),
                tf.eye(2, dtype=dtype),
                tf.roll(x, 1, 0),
            ]
        )
    return run(results)


def case_second_derivatives():
    x = tf.constant(M / 10)
    sparse = tf.SparseTensor([[0, 1], [1, 0], [1, 2]], x[0, 1:], [2, 3])
    made = [
        tf.gather(x, [2, 2]),
        tf.gather_nd(x, [[0, 1]]),
        tf.concat(tf.split(x, [1, 3], 1)[::-1], 1),
        tf.unstack(x)[1],
        tf.nn.top_k(x, 2)[0],
        tf.boolean_mask(x, x > 0.5),
        tf.unsorted_segment_sum(x, [1, -1, 1], 2),
        tf.segment_sum(x, fed([0, 0, 1], [3])),
        tf.sparse.matmul(sparse, x),
        tf.matrix_diag_part(x),
        tf.dynamic_partition(x, [0, 1, 0], 2)[0],
    ]
    grad = lambda y: tf.convert_to_tensor(tf.gradients(y, x)[0])
    return run([grad(grad(y**3) ** 2) for y in made])
