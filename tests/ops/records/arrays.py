import numpy as np
import tensorflow as tf
from recording import Record, floats, ints

X, M, V = floats(2, 3, 4), floats(3, 4, seed=1), floats(5, seed=2)
WORDS = np.array([[b"a", b"bc"], [b"", b"d"]], object)
IMAGES = floats(2, 4, 6, 4)
PADS = [[1, 2], [2, 0]]


def second_order(function):
    """The function and its gradient, whose own gradient the record then takes."""

    def build(x):
        y = function(x)
        return [y, tf.convert_to_tensor(tf.gradients(y * y, x)[0])]

    return build


def assigned_slices(row, i):
    v = tf.Variable(M)
    with tf.control_dependencies([v[::2, 1:3].assign(tf.zeros([2, 2]))]):
        return v[i].assign(row)


RECORDS = {
    "reshapes": Record(
        "Reshape ExpandDims Squeeze",
        lambda x: [
            tf.reshape(x, [4, -1]),
            tf.expand_dims(x, -2),
            tf.squeeze(x[:1, :, :1]),
            tf.squeeze(x[:1, :1], -2),
        ],
        X,
    ),
    "transposes": Record(
        "Transpose InvertPermutation",
        lambda x, p: [tf.transpose(x), tf.transpose(x, [1, 2, 0]), tf.invert_permutation(p)],
        X,
        np.int32([2, 0, 1]),
    ),
    "conjugate_transpose": Record(
        "ConjugateTranspose", lambda z: tf.transpose(z, conjugate=True), np.complex64(M + 1j * M[::-1])
    ),
    "stacks": Record("Pack Unpack", lambda x, m: [tf.stack([m, 2 * m], -1), tf.unstack(x, axis=1)[1]], X, M),
    "joins": Record(
        "ConcatV2 Split SplitV",
        lambda x, m: [tf.concat([x, m[None], x[:0]], -3), tf.split(x, 2, 2)[1], tf.split(m, [1, -1, 2], 1)],
        X,
        M,
    ),
    "tile": Record("Tile", second_order(lambda m: tf.tile(m, [2, 3])), M),
    "pads": Record("Pad PadV2", lambda m: [tf.pad(m, PADS), tf.pad(m, PADS, constant_values=7)], M),
    "mirrors": Record(
        "MirrorPad MirrorPadGrad",
        second_order(lambda m: tf.pad(m, PADS, "REFLECT") + tf.pad(m, PADS, "symmetric")),
        M,
    ),
    "ranges": Record(
        "Range",
        lambda n: [tf.range(n), tf.range(7, n, -2), tf.range(0, 1, 0.1), tf.range(3, dtype=tf.int64)],
        np.int32(3),
    ),
    "reverse": Record("ReverseV2", lambda x: tf.reverse(x, [0, -1]), X),
    "broadcast_args": Record(
        "BroadcastArgs", tf.broadcast_dynamic_shape, np.int32([2, 1, 3]), np.int32([4, 1])
    ),
    "strings": Record(
        "Pack Unpack ConcatV2 Tile PadV2 StridedSlice GatherV2 Select",
        lambda s: [
            tf.stack([s[0, 1], s[1, 1]]),
            tf.unstack(s[0]),
            tf.concat([s, s], 1),
            tf.tile(s, [1, 2]),
            tf.pad(s, PADS, constant_values="?"),
            tf.gather(s[0], 1),
            tf.gather_nd(s, [0, 1]),
            tf.where([True, False], s, s[::-1]),
            tf.reverse(s, [1]),
        ],
        WORDS,
    ),
    "slice": Record("Slice SliceGrad", second_order(lambda x: tf.slice(x, [1, 0, 1], [1, -1, 2])), X),
    "slice_at_a_fed_offset": Record(
        "Slice SliceGrad", lambda m, i: tf.slice(m, [i, 1], [2, 2]), M, np.int32(1)
    ),
    "strided_slice": Record(
        "StridedSlice StridedSliceGrad", second_order(lambda x: x[-1, ::-2, None, 1:9:2]), X
    ),
    "subscripts": Record(
        "StridedSlice", lambda x: [x[..., 0], x[None, ..., None], x[:, 5:], x[1, 2, 3], x[:, -2:0:-1]], X
    ),
    "fed_subscripts": Record(
        "StridedSlice StridedSliceGrad",
        lambda x, i: [x[i], x[:, -i], x[None, i, :, i + 1], x[..., i], x[:, i : i + 5]],
        X,
        np.int32(1),
    ),
    "slice_assign": Record("StridedSliceAssign", assigned_slices, V[:4], np.int32(-2), grad=False),
    "gather_rows": Record("GatherV2", tf.gather, M, np.int64([[2, 0], [2, 1]])),
    "gather_axis": Record(
        "GatherV2 GatherGrad", second_order(lambda x: tf.gather(x, [[3, 0, 3]], axis=-1)), X
    ),
    "gather_batches": Record(
        "GatherV2 GatherGrad",
        lambda x, i: [tf.batch_gather(x, i), tf.gather(x, i[:, :3, None], batch_dims=2)],
        X,
        ints(2, 5, high=3),
    ),
    "select": Record(
        "Select",
        lambda m, c: [tf.where(c, m, 2 * m), tf.where(m > 0, m, -m), tf.where(c[0], m, m * m)],
        M,
        [True, False, True],
    ),
    "one_hot": Record(
        "OneHot",
        lambda i: [tf.one_hot(i, 3), tf.one_hot(i, 4, 5, -1, axis=0), tf.one_hot(i, 2, dtype=tf.int64)],
        np.int32([[0, 2], [-1, 3]]),
    ),
    "gather_nd": Record(
        "GatherNd",
        lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1]), tf.gather_nd(x, i, batch_dims=1)],
        X,
        np.int32([[1, 2], [0, 2]]),
    ),
    "scatter_nd": Record(
        "ScatterNd", lambda i, v: tf.scatter_nd(i, v, [2, 3]), np.int32([[0, 1], [1, 2], [0, 1]]), V[:3]
    ),
    "tensor_scatters": Record(
        "TensorScatterUpdate TensorScatterAdd TensorScatterSub",
        lambda m, u: [
            f(m, [[2], [0]], u)
            for f in (tf.tensor_scatter_update, tf.tensor_scatter_add, tf.tensor_scatter_sub)
        ],
        M,
        X[0, :2],
    ),
    "variable_scatters": Record(
        "ScatterNdUpdate ScatterNdAdd ScatterNdSub",
        lambda u: [
            f(tf.Variable(M), [[2, 1], [0, 3]], u)
            for f in (tf.scatter_nd_update, tf.scatter_nd_add, tf.scatter_nd_sub)
        ],
        V[:2],
        grad=False,
    ),
    "partition": Record(
        "DynamicPartition", lambda x, p: tf.dynamic_partition(x, p, 3), X, ints(2, 3, high=2)
    ),
    "stitch": Record(
        "DynamicStitch",
        lambda m, i: [tf.dynamic_stitch([i, 3], [m, m[0]]), tf.dynamic_stitch([[2], [0, 1]], [m[:1], m[1:]])],
        M,
        np.int32([2, 0, 1]),
    ),
    "reverse_sequence": Record(
        "ReverseSequence", lambda x, n: tf.reverse_sequence(x, n, 2, 1), X, np.int32([4, 0, 2])
    ),
    "roll": Record("Roll", lambda x, s: [tf.roll(x, s, [1, -1]), tf.roll(x, 5, 2)], X, np.int32([1, -3])),
    "space_and_batch": Record(
        "SpaceToBatchND BatchToSpaceND",
        lambda x: [tf.space_to_batch_nd(x, [3, 2], [[1, 1], [0, 2]]), tf.batch_to_space_nd(x, [2], [[1, 2]])],
        IMAGES[..., :1],
    ),
    "space_and_depth": Record(
        "SpaceToDepth DepthToSpace",
        lambda x: [tf.space_to_depth(x, 2), tf.depth_to_space(x, 2)],
        IMAGES[:1, :2],
    ),
    "image_patches": Record(
        "ExtractImagePatches Vjp",
        lambda x: [
            tf.extract_image_patches(x, [1, 2, 3, 1], [1, 3, 2, 1], [1, 1, 1, 1], "SAME"),
            tf.extract_image_patches(x, [1, 2, 2, 1], [1, 1, 2, 1], [1, 2, 2, 1], "VALID"),
        ],
        IMAGES[:1, ..., :2],
    ),
    "volume_patches": Record(
        "ExtractVolumePatches",
        lambda x: tf.extract_volume_patches(x, [1, 2, 2, 1, 1], [1, 1, 2, 2, 1], "SAME"),
        X[None, ..., None],
    ),
    "diagonals": Record(
        "MatrixDiag MatrixDiagPart MatrixSetDiag",
        lambda x, m: [
            tf.matrix_diag(m),
            tf.matrix_diag_part(x),
            tf.matrix_set_diag(m, m[:, 0]),
            tf.matrix_set_diag(m[:, :2], m[0, :2]),
        ],
        X,
        M,
    ),
    "bands": Record(
        "MatrixBandPart", lambda x: [tf.matrix_band_part(x, -1, 0), tf.matrix_band_part(x, 1, 2)], X
    ),
    "tensor_diagonals": Record("Diag DiagPart", lambda m: [tf.diag(m[:2, :2]), tf.diag_part(m[:, :3])], M),
}
