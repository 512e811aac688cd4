"""Steps of random graphs on edge values: exact multiples, saturation, NaN, Inf and integer limits.

Such values are checked where they arise, and only a tame trace of them flows on. Never drawn: denormals, and
what TensorFlow leaves to an element's position, such as the sign of a negated zero, the square root of Inf
and NaN in top_k. Runs on Python 3.7 too.
"""

import operator

import numpy as np
from random_draws import BATCH, Value

FINITE = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 7, 41, 82, -164, 49, 0.1, 255, 256, 300]
WILD = [*FINITE, np.nan, np.inf, -np.inf, 2.0**31, -(2.0**31), 3e9]
CONSTANTS = [1, -1, 3, 7, 41, 49, 0.1, 255, 1e-8]


def _folded(g, x, result, exact=True):
    """`x` plus a trace of a result of its shape, which is all that shows of one inside a branch or a loop."""
    tf = g.tf
    if g.watch(result, exact):
        return x
    if not result.dtype.is_floating:
        trace = tf.cast(tf.cast(result, tf.int64) % 7, g.dtype)
    else:
        trace = tf.where_v2(tf.is_nan(result), g.dtype(3), tf.clip_by_value(result, -2, 2))
    return Value(x.tensor + tf.stop_gradient(trace), x.shape, x.exact and exact)


def step_rounded_chain(g, x):
    """Ops that XLA would merge, reorder or fuse, if it were left to."""
    tf, result = g.tf, g.among(WILD, x.shape)
    functions = [operator.add, operator.sub, operator.mul, operator.truediv] * 2
    functions += [operator.floordiv, operator.mod, tf.maximum, tf.minimum, tf.div_no_nan]
    for _ in range(3):
        if g.chance(0.5):
            other = tf.constant(g.pick(*CONSTANTS), g.dtype)
        else:
            other = x.tensor if x.exact and g.chance(0.3) else g.among(WILD, g.pick((), x.shape))
        result = g.pick(*functions)(*g.random.sample([result, other], 2))
    return _folded(g, x, g.pick(tf.identity, tf.identity, tf.floor, tf.ceil, tf.round, tf.sign)(result))


def step_multiples(g, x):
    tf, divisor = g.tf, g.pick(3, 7, 41, 49, 55, 255)
    y = g.among([divisor * n for n in (1, 2, 3, 4, 7)], x.shape)
    if g.chance(0.5) or not all(x.shape):
        return _folded(g, x, y // divisor if g.chance(0.5) else tf.cast(y / divisor, tf.int32))
    return _folded(g, x, tf.equal(y / tf.reduce_max(y), 1))


def step_saturated_log(g, x):
    """The epsilon must not be added to the 1. Its gradient is taken too."""
    tf, logits = g.tf, g.among([-50, -40, -1, 0, 0.5, 40, 50], x.shape)
    g.sources.append(logits)
    p = g.pick(tf.sigmoid, lambda z: tf.square(tf.tanh(z)))(logits)
    result = tf.log(1 - p + 1e-8 if g.chance(0.5) else 1e-8 + (1 - p))
    g.watch(tf.equal(p, 1), True)
    return Value(x.tensor + 0.1 * result, x.shape)


def step_distance(g, x):
    """Between equal points it is 0, where a fused multiply-add would give the root of a negative number."""
    points = g.uniform(2)
    a, b = g.among(points, x.shape), g.among(points, x.shape)
    squared = a * a + b * b - 2 * a * b
    g.watch(squared, True)
    return _folded(g, x, g.tf.sqrt(squared), exact=g.dtype == np.float64)


def step_masked_infinity(g, x):
    tf, y = g.tf, g.among(WILD, x.shape)
    mask = tf.cast(g.among(FINITE, x.shape) > 0.5, g.dtype)
    return _folded(
        g, x, g.pick(lambda: mask * y, lambda: y + (1 - mask) * -np.inf, lambda: y * 0 + (y - y))()
    )


def step_cast(g, x):
    dtype = g.pick("int8", "uint8", "int16", "uint16", "int32", "int64", "bool", "float16", "float32")
    result = g.tf.cast(g.among(WILD, x.shape), dtype)
    return _folded(g, x, g.tf.cast(result, g.dtype) if result.dtype.is_floating else result)


def step_integer_limits(g, x):
    tf, dtype = g.tf, g.pick(np.int32, np.int64)
    info = np.iinfo(dtype)
    a = g.among([info.min, info.min + 1, info.max, 0, 1, -1, 2, 3, -7, 100], x.shape, dtype)
    if g.chance(0.3):
        return _folded(g, x, a ** g.among([0, 1, 2, 31, 63, 64, 65, 1000], g.pick((), x.shape), dtype))
    divisors = [info.max, 1, 2, -2, 7, -41]  # With -1, the lowest integer crashes TensorFlow.
    b = g.among(divisors, x.shape, dtype) if g.chance(0.5) else dtype(g.pick(*divisors))
    function = g.pick(tf.floordiv, tf.floormod, tf.truncatediv, tf.truncatemod, tf.multiply, tf.add)
    return _folded(g, x, function(g.pick(tf.identity, tf.abs, tf.negative)(a), b))


def step_extremes(g, x):
    if x.shape and all(x.shape):
        tf, axis = g.tf, g.axis(x.shape)
        function = g.pick(tf.reduce_max, tf.reduce_min, tf.argmax, tf.argmin)
        result = function(g.among([np.nan, np.inf, -np.inf, 1, 1, -3, 41], x.shape), axis)
        return _folded(g, x, tf.expand_dims(result, axis))


def step_top_k(g, x):
    if not x.shape or not x.shape[-1]:
        return None
    k = g.random.randint(1, min(g.batches) if x.shape[-1] == BATCH else x.shape[-1])
    if g.chance(0.5):
        ties = g.among([np.inf, -np.inf, 0.0, -0.0, 1, 1, -3], x.shape)
        return _folded(g, x, g.tf.nn.top_k(ties, k).indices[..., -1:])
    x = g.decisive(x)
    if x:
        values, indices = g.tf.nn.top_k(x.tensor, k)
        g.watch(indices, True)
        return Value(values, x.shape[:-1] + (k,), x.exact)
