"""NaN, infinities, signed zeros, saturation and integer limits.

Left out: answers that depend on an element's position, or that crash TensorFlow, as the lowest integer
divided by -1 does. Divisors and exponents are fed, as TensorFlow's graph optimizer rewrites constant ones.
"""

import itertools

import numpy as np
import tensorflow as tf
from recording import Record

NAN, INF = np.nan, np.inf
FLOATS = [NAN, INF, -INF, 0.0, -0.0, 1, -0.5, 41, -82]
WIDE = [*FLOATS, -1, 0.5, 2.5, -1e-10, 100, -110, 1e10]
OUT_OF_RANGE = [
    NAN,
    INF,
    -INF,
    -0.9,
    -3,
    128,
    -129,
    300,
    40960,
    -40960,
    2**31,
    -(2**31),
    3 * 2**30,
    -5 * 2**30,
]
OUT_OF_RANGE += [2**32, 2.0**63, -(2.0**63), 1.5 * 2**63, 2.0**64, -(2.0**100)]
INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()


def exact(covers, build, *inputs):
    return Record(covers, build, *inputs, grad=False, rtol=0, atol=0)


def close(covers, build, *inputs):
    """With no absolute tolerance, so a zero must be zero."""
    return Record(covers, build, *inputs, grad=False, rtol=1e-5, atol=0)


def pairs(values, dtype, keep=lambda x, y: True):
    return np.array([pair for pair in itertools.product(values, values) if keep(*pair)], dtype).T


def triples(values):
    return np.array(list(itertools.product(values, repeat=3)), np.float32)


def each(names):
    """The raw ops of these names, on the same inputs."""
    ops = [getattr(tf.raw_ops, name) for name in names.split()]
    return names, lambda *inputs: [op(**dict(zip("xy", inputs))) for op in ops]


def signed(names):
    """The same, and the sign bits of the zeros that they give."""
    build = each(names)[1]
    return names, lambda *inputs: [[y, tf.equal(1 / y, -INF)] for y in build(*inputs)]


def limits(dtype):
    info = np.iinfo(dtype)
    return [n for n in (info.min, info.min + 1, info.max, 0, 1, -1, 3, -7, 64) if n >= info.min]


def casts(x):
    return [tf.cast(x, dtype) for dtype in [*INTEGERS, "bool"]]


def quotients(x, y):
    """Multiples of 41, whose product with its reciprocal falls short."""
    return [x / y, x // y, x // 41, x % y, tf.div_no_nan(x, y), tf.math.xdivy(x, y), x / tf.reduce_max(x)]


def means(x):
    return tf.reduce_mean(x), tf.gradients(tf.reduce_mean(x), x, 41.0)[0]


def saturation(x):
    tanh, sigmoid = tf.tanh(x), tf.sigmoid(x)
    return [tf.equal(abs(tanh), 1), tf.equal(sigmoid, 0), tf.equal(sigmoid, 1), tf.equal(abs(tf.erf(x)), 1)]


def extremes(x):
    found = [tf.reduce_max(x, 1), tf.reduce_min(x, 1), tf.argmax(x, 1), tf.argmin(x, 1), tf.nn.top_k(x)]
    return found + [tf.reduce_max(x[:, :1], 1), tf.gradients(found[0], x)[0]]


def bounds(x):
    sequence = np.float32([[0, 1, 1, 5]])
    return [tf.searchsorted(sequence, x, side) for side in ("left", "right")]


def poles(a, x):
    return [tf.igamma(a, x), tf.igammac(a, x), tf.zeta(a, x)]


RECORDS = {
    "cast_of_bfloat16": exact("Cast", lambda x: casts(tf.cast(x, tf.bfloat16)), np.float32(OUT_OF_RANGE)),
    "cast_of_float16": exact("Cast", casts, np.float16(OUT_OF_RANGE[:10])),
    "cast_of_complex": exact("Cast", casts, np.complex64(OUT_OF_RANGE)),
    "exact_quotients": exact(
        "RealDiv FloorDiv FloorMod DivNoNan Xdivy",
        quotients,
        np.float32([41, -82, -164, -287]),
        np.float32(41),
    ),
    "exact_mean": exact("Mean Unreduce", means, np.ones(41, np.float32)),
    "square_root_by_power": close("Pow", lambda x, y: [x**y, 1 / x**y], np.float32(FLOATS), np.float32(0.5)),
    "clip": exact(
        "ClipByValue",
        lambda x, y: tf.raw_ops.ClipByValue(t=x, clip_value_min=y, clip_value_max=y + 1),
        *pairs(FLOATS, np.float32),
    ),
    "extremes_skip_nan": exact("Max Min ArgMax ArgMin TopKV2", extremes, triples([NAN, INF, -INF, 1])),
    "top_k_of_zeros": exact("TopKV2", lambda x: 1 / tf.nn.top_k(x, 2)[0], triples([0.0, -0.0, -1])),
    "sums_and_products": exact(
        "Sum Mean Prod Cumsum Cumprod",
        lambda x: [
            1 / f(x, 1) for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.cumsum, tf.cumprod)
        ],
        triples([INF, -INF, -0.0, 1]),
    ),
    "running_logsumexp": close(
        "CumulativeLogsumexp",
        lambda x: tf.math.cumulative_logsumexp(x, exclusive=True),
        np.float32([-INF, 1, 2, 3]),
    ),
    "bounds": exact("LowerBound UpperBound", bounds, np.float32([FLOATS])),
    "buckets_of_large_integers": exact(
        "Bucketize",
        lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[0.0, 2.0**31]),
        np.int32(limits("i4")),
    ),
    "poles": close("Igamma Igammac Zeta", poles, *pairs([0, 1, -1, -2, 0.5, 3], np.float64)),
    "poles_of_polygamma": close(
        "Polygamma", tf.polygamma, *pairs([0, 1, 2, -1], np.float64, lambda a, x: a >= 0)
    ),
    "zero_in_linspace": exact("LinSpace", lambda a, b: tf.linspace(a, b, 11)[5], *np.float32([-1, 1])),
    "zero_is_quantized_to_zero": exact(
        "FakeQuantWithMinMaxVarsPerChannel",
        tf.fake_quant_with_min_max_vars_per_channel,
        *np.float32([[0, 0, 0, 0], [-1, -0.3, -6, -2.7], [1, 0.9, 6, 0.1]]),
    ),
}
for dtype in ("float32", "float64"):
    RECORDS.update(
        {
            "cast_of_" + dtype: exact("Cast", casts, np.array(OUT_OF_RANGE, dtype)),
            "arithmetic_" + dtype: exact(
                *signed(
                    "Add Sub Mul RealDiv FloorDiv FloorMod TruncateMod Maximum Minimum MulNoNan DivNoNan"
                ),
                *pairs(FLOATS, dtype),
            ),
            "powers_" + dtype: close(*each("Pow Xlogy Xdivy"), *pairs(FLOATS[:7], dtype)),
            "rounding_" + dtype: exact(*signed("Sign Abs Floor Ceil Rint Round"), np.array(WIDE, dtype)),
            "functions_" + dtype: close(
                *each("Reciprocal Exp Expm1 Log Log1p Sigmoid Tanh Asin Acos Atan Sinh Cosh Acosh Atanh Erf"),
                np.array(WIDE, dtype),
            ),
            "gamma_" + dtype: close(*each("Lgamma Digamma"), np.array([NAN, INF, -INF, 0, -1, -82], dtype)),
            "saturation_" + dtype: exact(
                "Tanh Sigmoid Erf",
                saturation,
                np.outer([1, -1], [3.8, 4, 7, 8.1, 9, 15, 18.5, 19, 19.5, 36, 37]).astype(dtype),
            ),
        }
    )
for dtype in ("int8", "uint8", "int32", "int64"):
    values = limits(dtype)
    RECORDS.update(
        {
            "division_" + dtype: exact(
                *each(
                    "FloorDiv" if dtype == "int8" else "Div FloorDiv" + " FloorMod Mod" * (dtype != "uint8")
                ),
                *pairs(values, dtype, lambda x, y, lowest=values[0]: y != 0 and (x, y) != (lowest, -1)),
            ),
            "mean_" + dtype: exact("Mean", lambda x: tf.reduce_mean(x, 0), pairs(values, dtype)),
        }
    )
for dtype in ("int32", "int64"):
    RECORDS["signs_" + dtype] = exact(*each("Abs Neg Sign Square"), np.array(limits(dtype), dtype))
    RECORDS["powers_" + dtype] = exact(*each("Pow"), *pairs(limits(dtype), dtype, lambda x, y: y >= 0))
