import numpy as np
import tensorflow as tf
from recording import Record, floats

PLACES = np.int64([[0, 0], [0, 2], [2, 1], [2, 3], [3, 0]])
OTHERS = np.int64([[0, 2], [1, 1], [3, 0]])
V, W, B = floats(5), floats(3, seed=1), floats(4, 3, seed=2)
MEMBERS = np.int32([1, 2, 2, 3, 4])


def matrix(values, places=PLACES):
    return tf.SparseTensor(places, values, [4, 4])


def parts(*tensors):
    """Indices and values, in shapes that are unknown to both TensorFlow and graphkit until they run."""
    found = [part for x in tensors for part in (x.indices, x.values, x.dense_shape)]
    return [tf.placeholder_with_default(part, None) for part in found]


def dense(*tensors):
    return [tf.placeholder_with_default(x, None) for x in tensors]


def products(v, b):
    return [
        tf.sparse.matmul(matrix(v), b),
        tf.sparse.matmul(matrix(v), b, adjoint_a=True),
        tf.sparse.matmul(matrix(v), tf.transpose(b), adjoint_b=True),
    ]


def filled(v, default):
    result, empty = tf.sparse.fill_empty_rows(matrix(v), default)
    return parts(result) + dense(empty)


def sets(v):
    a, b = matrix(v), [[2, 9], [1, 1], [3, 2], [5, 6]]
    return parts(
        tf.sets.intersection(b, a),
        tf.sets.union(a, a),
        tf.sets.difference(b, a),
        tf.sets.difference(b, a, False),
    ) + [tf.sets.size(a)]


RECORDS = {
    "to_dense": Record(
        "SparseToDense",
        lambda v, d: [
            tf.sparse.to_dense(matrix(v), d),
            tf.sparse_to_dense([3, 1], [4], d, validate_indices=False),
        ],
        V,
        np.float32(7),
        grad=False,
    ),
    "to_dense_gradient": Record(
        "SparseToDense", lambda v, d: tf.sparse.to_dense(matrix(v), d), V, np.float32(7)
    ),
    "matmul": Record("SparseTensorDenseMatMul", products, V, B),
    "reorder": Record(
        "SparseReorder",
        lambda v: parts(tf.sparse.reorder(matrix(v, PLACES[::-1])), tf.sparse.transpose(matrix(v))),
        V,
    ),
    "slice": Record("SparseSlice", lambda v: parts(tf.sparse.slice(matrix(v), [0, 1], [3, 9])), V),
    "reshape": Record("SparseReshape", lambda v: parts(tf.sparse.reshape(matrix(v), [2, -1, 2])), V),
    "fill_empty_rows": Record("SparseFillEmptyRows", filled, V, np.float32(7)),
    "add": Record(
        "UniqueV2",
        lambda v, w: (
            parts(tf.sparse.add(matrix(v), matrix(w, OTHERS)))
            + dense(tf.sparse.add(tf.ones([4, 4]) * w[0], matrix(v)))
        ),
        V,
        W,
    ),
    "softmax": Record("UniqueV2", lambda v: parts(tf.sparse.softmax(matrix(v))), V),
    "scale": Record(
        "GatherNd", lambda v, b: parts(matrix(v) * b[:, :1], matrix(v) / b[:, 0], matrix(v) * [2]), V, B
    ),
    "sums": Record(
        "ScatterNd",
        lambda v: dense(
            tf.sparse.reduce_sum(matrix(v)),
            tf.sparse.reduce_sum(matrix(v), -1),
            tf.sparse.reduce_sum(matrix(v), 0, True),
        ),
        V,
    ),
    "sets": Record("SparseToSparseSetOperation SetSize", sets, MEMBERS),
    "edit_distance": Record(
        "EditDistance",
        lambda v: [
            tf.edit_distance(matrix(v), matrix(v[1:4], OTHERS), normalize) for normalize in (True, False)
        ],
        MEMBERS,
    ),
}
