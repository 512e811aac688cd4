import numpy as np
import tensorflow as tf
from recording import Record, floats, ints

X, M = floats(2, 3, 4), floats(5, 2, seed=1)
TIES = np.float32([[1, 3, 3, 0, -0.0], [2, 2, 2, 5, 1]])
IDS, RUNS = np.int32([3, 0, -1, 3, 1]), np.int32([0, 0, 2, 2, 3])
WITH_ZEROS = np.float32([[0, 2], [3, 2], [1, 1], [0, 0], [4, 5]])
BYTES = np.int8([-128, -3, 0, 5, 127])


def each(prefix, names, *args):
    return [getattr(tf, prefix + name)(*args) for name in names.split()]


def quantized(x, low, high):
    return [
        tf.fake_quant_with_min_max_args(x, -0.7, 0.5, 4),
        tf.fake_quant_with_min_max_vars(x, low[0], high[0], 3, narrow_range=True),
        tf.fake_quant_with_min_max_vars_per_channel(x, low, high, 5),
    ]


RECORDS = {
    "where": Record(
        "Where",
        lambda x: [tf.where(x > 0), tf.boolean_mask(x, x[0] > 0, axis=1)],
        X,
    ),
    "unique": Record(
        "Unique UniqueWithCounts ListDiff",
        lambda i: [tf.unique(i), tf.unique_with_counts(i, tf.int64), tf.setdiff1d(i, [0, 7])],
        IDS,
    ),
    "unique_strings": Record("Unique", tf.unique, np.array([b"b", b"a", b"b"], object)),
    "top_k": Record("TopKV2", lambda x: [tf.nn.top_k(x, 3), tf.nn.top_k(x[0], 5)], TIES),
    "few_of_many": Record(
        "TopKV2", lambda x: [tf.nn.top_k(x, 3), tf.nn.top_k(tf.round(x), 3)], floats(2, 20)
    ),
    "sorts": Record(
        "TopKV2",
        lambda x, i: [
            tf.sort(x, 1),
            tf.argsort(x, 0, "DESCENDING"),
            tf.sort(i),
            tf.argsort(i),
            tf.sort(x, direction="DESCENDING"),
        ],
        X,
        IDS,
    ),
    "in_top_k": Record(
        "InTopKV2",
        lambda p, t: [tf.nn.in_top_k(p, t, k) for k in (1, 2)],
        np.float32([[1, 3, 3], [1, 2, 3], [np.nan, 0, 1], [1, 2, 3], [0, 1, np.inf]]),
        np.int64([2, 1, 2, 3, 2]),
    ),
    "searchsorted": Record(
        "LowerBound UpperBound",
        lambda s, v: [tf.searchsorted(s, v), tf.searchsorted(s, v, "right", tf.int64)],
        np.sort(TIES),
        TIES[::-1, :3],
    ),
    "unsorted_segments": Record(
        "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin",
        lambda m, i: each("unsorted_segment_", "sum max min", m, i, 4),
        WITH_ZEROS,
        IDS,
    ),
    "unsorted_products": Record(
        "UnsortedSegmentProd", lambda m, i: tf.unsorted_segment_prod(m, i, 4), WITH_ZEROS, abs(IDS)
    ),
    "unsorted_means": Record(
        "UnsortedSegmentSum", lambda x, i: each("unsorted_segment_", "mean sqrt_n", x, i, 4), M, IDS
    ),
    "segments_of_a_grid": Record(
        "UnsortedSegmentSum", lambda x, i: tf.unsorted_segment_sum(x, i, 3), X, ints(2, 3, high=3)
    ),
    "sorted_segments": Record(
        "SegmentSum SegmentMean SegmentMax SegmentMin",
        lambda m, i: each("segment_", "sum mean max min", m, i),
        WITH_ZEROS,
        RUNS,
    ),
    "sorted_products": Record("SegmentProd", tf.segment_prod, M, RUNS, grad=False),
    "sparse_segments": Record(
        "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
        lambda m, i, s: (
            each("sparse_segment_", "sum mean sqrt_n", m, i, s)
            + each("sparse_segment_", "sum mean", m, i, s, None, 5)
        ),
        M,
        abs(IDS),
        RUNS,
    ),
    "bitwise": Record(
        "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift Invert",
        lambda a, b: (
            [
                getattr(tf.bitwise, name)(a, b)
                for name in "bitwise_and bitwise_or bitwise_xor left_shift right_shift".split()
            ]
            + [tf.bitwise.invert(a)]
        ),
        BYTES,
        np.int8([1, 2, 3, 9, -1]),
    ),
    "bitcast": Record("Bitcast", lambda m: [tf.bitcast(m, t) for t in (tf.int32, tf.uint8, tf.int64)], M),
    "fake_quant": Record(
        " ".join(
            "FakeQuantWithMinMax%s%s" % (kind, tail)
            for kind in ("Args", "Vars", "VarsPerChannel")
            for tail in ("", "Gradient")
        ),
        quantized,
        M,
        np.float32([-0.6, 0.1]),
        np.float32([0.3, 0.9]),
    ),
    "round_trip": Record(
        "QuantizeAndDequantizeV2",
        lambda m: [
            tf.quantization.quantize_and_dequantize(m, -0.5, 0.7, signed, 4, given)
            for signed in (True, False)
            for given in (True, False)
        ],
        M,
    ),
    "dequantize": Record(
        "Dequantize",
        lambda b: [
            tf.dequantize(tf.bitcast(b, t), -1.3, 2, mode)
            for t in (tf.qint8, tf.quint8)
            for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        ],
        BYTES,
    ),
    "py_func": Record(
        "PyFunc PyFuncStateless",
        lambda m, s: [
            tf.py_func(np.cumsum, [m], tf.float32),
            tf.py_func(lambda b: (b + b"!", len(b)), [s], [tf.string, tf.int64], stateful=False),
        ],
        M,
        np.array(b"ab", object),
    ),
    "py_function": Record(
        "EagerPyFunc", lambda m: tf.py_function(lambda x: x.numpy().T, [m], tf.float32), M, grad=False
    ),
    "print": Record("Print", lambda m: tf.Print(m, [m], first_n=0), M),
    "timestamp": Record("Timestamp", lambda: tf.timestamp() > 1e9),
}
