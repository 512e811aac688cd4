"""tf.sparse."""

import numpy as np
import tensorflow as tf

A = tf.SparseTensorValue([[0, 0], [0, 2], [2, 1]], np.float32([-1, -2, 3]), [3, 3])
B = tf.SparseTensorValue([[0, 2], [1, 1]], np.float32([2, -5]), [3, 3])


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def each_way(build):
    """The results for a constant, and for a fed tensor of unknown rank."""
    x = tf.sparse_placeholder(tf.float32)
    return run([build(tf.SparseTensor.from_value(A)), build(x)], {x: A})


def case_reductions():
    reducers = [tf.sparse_reduce_max, tf.sparse_reduce_sum_sparse, tf.sparse_reduce_max_sparse]
    return each_way(
        lambda x: (
            [f(x, *args) for f in reducers for args in ([1], [[-2], True], [None, True])]
            + [tf.sparse_reduce_max(x)]
        )
    )


def case_two_operands():
    return each_way(
        lambda x: [
            tf.sparse_add(x, B, 0.5),
            tf.sparse_maximum(x, tf.SparseTensor(*B)),
            tf.sparse_minimum(x, tf.SparseTensor(*B)),
            x * 2,
            x / 4,
        ]
    )


def case_concat_and_split():
    wide = tf.SparseTensor([[0, 4]], [7.0], [1, 5])
    return each_way(
        lambda x: [
            tf.sparse_concat(-1, [x, B]),
            tf.sparse_concat(0, [x, wide], expand_nonconcat_dim=True),
            tf.sparse_split(sp_input=x, num_split=2, axis=1),
        ]
    )


def case_reshaping():
    x = tf.SparseTensor.from_value(A)
    made = [
        tf.sparse.expand_dims(x, 1),
        tf.sparse_reshape(x, [-1]),
        tf.sparse_reset_shape(x, [4, 5]),
        tf.sparse_transpose(x),
        tf.sparse_concat(0, [x, x]),
    ]
    trimmed = tf.sparse_reset_shape(tf.sparse_retain(x, [True, True, False]))
    return [
        run([made, trimmed, tf.shape(x), tf.size(x), tf.rank(x), tf.to_int32(x)]),
        str(made[1].shape),
    ]


def case_making():
    ids = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], tf.to_int64([3, 1, 1]), [2, 2])
    weights = tf.SparseTensor(ids.indices, [0.5, 1.5, 2.5], ids.dense_shape)
    words = tf.SparseTensor([[1]], ["a"], [3])
    return run(
        [
            tf.sparse.eye(2, 3),
            tf.sparse.from_dense([[0, 2], [3, 0]]),
            tf.sparse_to_indicator(ids, 4),
            tf.sparse_merge(ids, weights, 4),
            tf.sparse.to_dense(words, "?"),
        ]
    )


def case_placeholder_shapes():
    made = [
        tf.sparse_placeholder(tf.int32, shape, "x%d" % i)
        for i, shape in enumerate([None, [None, 3], [2, 3], np.int64([4])])
    ]
    return [[str(x.shape), str(x.indices.shape), x.values.name] for x in made]


def case_mask_of_indexed_slices():
    kept = tf.sparse_mask(tf.IndexedSlices(tf.eye(3), tf.constant([4, 1, 7])), [1])
    return run([kept.values, kept.indices])


def refuse_unordered_indices():
    run(tf.sparse.to_dense(tf.SparseTensor([[1, 0], [0, 1]], [1, 2], [2, 2])))


def refuse_repeated_indices():
    run(tf.sparse.to_dense(tf.SparseTensor([[1, 0], [1, 0]], [1, 2], [2, 2])))


def refuse_index_outside_a_product():
    run(tf.sparse.matmul(tf.SparseTensor([[0, 2]], [1.0], [2, 2]), tf.eye(2)))


def refuse_sum_of_different_shapes():
    run(tf.sparse_add(A, tf.SparseTensor([[0, 0]], [1.0], [3, 4])))
