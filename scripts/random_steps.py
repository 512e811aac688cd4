"""Steps of random graphs on moderate values: arithmetic, layout and state. Runs on Python 3.7 too.

Each `step_*(g, x)` makes a new Value from an old one, or gives None if that does not suit.
"""

import numpy as np
from random_draws import BATCH, Value, count, like

EXACT = "negative square stop_gradient zeros_like identity".split()
SMOOTH = "tanh sigmoid sin cos atan asinh erf softplus".split()
KINKED = "abs sign relu relu6 leaky_relu elu softsign".split()

# Arithmetic


def step_unary(g, x):
    name = g.pick(*EXACT, *SMOOTH, *KINKED)
    x = g.decisive(x) if name in KINKED else x
    if x:
        function = getattr(g.tf, name, None) or getattr(g.tf.nn, name)
        result = function(x.tensor, 0.25) if name == "leaky_relu" else function(x.tensor)
        return Value(result, x.shape, x.exact and name not in [*SMOOTH, "elu"])


def _positive(g, x):
    return (abs(x.tensor) if x.exact else g.tf.square(x.tensor)) + 0.5


def step_positive(g, x):
    name = g.pick("sqrt", "rsqrt", "log", "lgamma")
    # TensorFlow's square root is an approximation in float32.
    exact = x.exact and name == "sqrt" and g.dtype == np.float64
    return Value(getattr(g.tf, name)(_positive(g, x)), x.shape, exact)


def step_binary(g, x):
    name = g.pick("add", "subtract", "multiply", "squared_difference", "maximum", "minimum")
    y, shape = g.broadcastable(x.shape)
    if name in ("maximum", "minimum"):
        x, y = g.decisive(x), g.decisive(y)
    if x and y:
        return Value(
            getattr(g.tf, name)(*g.random.sample([x.tensor, y.tensor], 2)), shape, x.exact and y.exact
        )


def step_quotient(g, x):
    y, shape = g.broadcastable(x.shape)
    if g.chance(0.5):
        return Value(x.tensor / (y.tensor * y.tensor + 1), shape, x.exact and y.exact)
    return Value(_positive(g, y) ** g.tf.tanh(x.tensor), shape)


def step_select(g, x):
    broadcasts = g.chance(0.5)
    y, shape = g.broadcastable(x.shape) if broadcasts else (g.partner(x.shape), x.shape)
    test = g.decisive(g.pick(x, y))
    if test:
        where = g.tf.where_v2 if broadcasts else g.tf.where
        return Value(where(test.tensor > 0.3, x.tensor, y.tensor), shape, x.exact and y.exact)


def step_integers(g, x):
    x = g.decisive(x)
    if x:
        whole = g.tf.cast(x.tensor * 4, g.tf.int32) % 15 - 7
        return x._replace(tensor=x.tensor + g.tf.cast(whole // 2 + whole % -3, g.dtype))


def step_reduce(g, x):
    shape = x.shape
    axes = [i - len(shape) * g.chance(0.5) for i in range(len(shape)) if g.chance(0.4)]
    axes, keep = None if g.chance(0.1) else axes, g.chance(0.5)
    name = g.pick("sum", "mean", "max", "min", "prod", "logsumexp") if all(shape) else "sum"
    if name == "prod":
        x = Value(g.tf.tanh(x.tensor) * 0.5 + 1, shape) if count(shape) < 9 else None
    elif name in ("max", "min"):
        x = g.decisive(x)
    if x:
        result = getattr(g.tf, "reduce_" + name)(x.tensor, axes and g.index(axes), keep)
        shape = like(shape).any(None if axes is None else tuple(axes), keepdims=keep).shape
        return Value(result, shape, x.exact and name in ("max", "min"))


def step_cumsum(g, x):
    if x.shape:
        return Value(g.tf.cumsum(x.tensor, g.axis(x.shape), g.chance(0.5), g.chance(0.5)), x.shape)


def step_softmax(g, x):
    if x.shape and all(x.shape):
        return Value(g.pick(g.tf.nn.softmax, g.tf.nn.log_softmax)(x.tensor), x.shape)


def step_matmul(g, x):
    if len(x.shape) >= 2:
        flip_a, flip_b = g.chance(0.3), g.chance(0.3)
        rows, inner = x.shape[-2:][:: -1 if flip_a else 1]
        y = g.partner(x.shape[:-2] * g.chance(0.5) + (inner, 3)[:: -1 if flip_b else 1])
        return Value(g.tf.matmul(x.tensor, y.tensor, flip_a, flip_b), x.shape[:-2] + (rows, 3))


def step_center(g, x):
    """Statistics of the batch, which padding must not change."""
    if BATCH in x.shape and all(x.shape):
        mean, variance = g.tf.nn.moments(x.tensor, [x.shape.index(BATCH)], keep_dims=True)
        return Value((x.tensor - mean) * g.tf.rsqrt(variance + 0.5), x.shape)


# Layout


def _subscript(g, size):
    if size == BATCH:
        return g.pick(slice(None), slice(None), slice(None, None, -1), 0, -1)
    if size and g.chance(0.3):
        return g.random.randrange(-size, size)
    bounds = [g.pick(None, None, g.random.randint(-5, 5)) for _ in range(2)]
    part = slice(*bounds, g.pick(None, 1, 2, -1, -2))
    return part if len(range(size)[part]) or g.chance(0.1) else slice(None)


def step_slice(g, x):
    items = [_subscript(g, size) for size in x.shape[: g.random.randint(0, len(x.shape))]]
    if g.chance(0.3):
        items.insert(g.random.randint(0, len(items)), None)
    items = (*items, Ellipsis)
    fed = [g.among([i], (), np.int32) if isinstance(i, int) and g.chance(0.4) else i for i in items]
    return Value(x.tensor[tuple(fed)], like(x.shape)[items].shape, x.exact)


def step_window(g, x):
    if x.shape:
        begin = [0 if size == BATCH else g.random.randint(0, max(size - 1, 0)) for size in x.shape]
        sizes = [
            size if size == BATCH else g.random.randint(min(size, 1), size - first)
            for size, first in zip(x.shape, begin)
        ]
        asked = [-1 if first + n == size else n for first, n, size in zip(begin, sizes, x.shape)]
        return Value(g.tf.slice(x.tensor, g.index(begin), g.index(asked)), sizes, x.exact)


def step_reshape(g, x):
    if not x.shape or not all(x.shape):
        return None
    tf, sizes = g.tf, g.tf.shape(x.tensor)
    if BATCH not in x.shape[:-1]:
        shape = like(x.shape).reshape(x.shape[-1], -1).shape
        return Value(tf.reshape(x.tensor, [sizes[-1], -1]), shape, x.exact)
    if BATCH not in x.shape[1:] and g.chance(0.5):
        return Value(tf.reshape(x.tensor, [sizes[0], -1]), (BATCH, count(x.shape[1:])), x.exact)
    # The batch merged with other axes is a size that cannot be tracked, so it is taken apart again.
    rows = tf.reshape(x.tensor, [-1, sizes[-1]])
    return Value(tf.reshape(rows - tf.reduce_mean(tf.sin(rows), 0), sizes), x.shape)


def step_transpose(g, x):
    if x.shape:
        order = g.random.sample(range(len(x.shape)), len(x.shape))
        return Value(g.tf.transpose(x.tensor, g.index(order)), [x.shape[i] for i in order], x.exact)


def step_join(g, x):
    if 0 < len(x.shape) < 4 and count(x.shape) < 60:
        axis, y = g.axis(x.shape), g.partner(x.shape)
        ours, theirs = g.pick((np.stack, g.tf.stack), (np.concatenate, g.tf.concat))
        joined, shape = theirs([x.tensor, y.tensor], axis), ours([like(x.shape)] * 2, axis).shape
        if 2 * BATCH in shape:
            return Value(g.tf.reduce_mean(joined, axis), like(shape).any(axis).shape)
        return Value(joined, shape, x.exact and y.exact)


def step_split(g, x):
    axis = g.fixed_axis(x.shape)
    if axis is not None and x.shape[axis]:
        size = x.shape[axis]
        i = g.random.randrange(size)
        if g.chance(0.5):
            return Value(g.tf.unstack(x.tensor, size, axis)[i], like(x.shape).take(i, axis).shape, x.exact)
        return Value(g.tf.split(x.tensor, size, axis)[i], like(x.shape).take([i], axis).shape, x.exact)


def step_widen(g, x):
    if x.shape and count(x.shape) < 30:
        widths = np.array([[size != BATCH and g.chance(0.3) for _ in range(2)] for size in x.shape], int)
        if g.chance(0.5):
            times = widths[:, 0] + 1
            return Value(g.tf.tile(x.tensor, g.index(times)), (x.shape * times).tolist(), x.exact)
        mode = g.pick(*["CONSTANT", "SYMMETRIC", "REFLECT"][: min(x.shape) + 1])
        return Value(g.tf.pad(x.tensor, g.index(widths), mode), (x.shape + widths.sum(1)).tolist(), x.exact)


def step_gather(g, x):
    if 0 < len(x.shape) < 4 and all(x.shape):
        axis = 0 if g.chance(0.6) else g.axis(x.shape)
        limit = min(g.batches) if x.shape[axis] == BATCH else x.shape[axis]
        indices = g.numbers.randint(0, limit, g.sizes(g.random.randint(0, 2)))
        shape = like(x.shape).take(indices, axis).shape
        return Value(g.tf.gather(x.tensor, g.index(indices), axis=axis), shape, x.exact)


def step_segments(g, x):
    if x.shape:
        ids = g.among(range(3), x.shape[:1], np.int32)
        return Value(g.tf.unsorted_segment_sum(x.tensor, ids, 3), (3,) + x.shape[1:])


def step_mask(g, x):
    """Sizes that depend on data cost compiles, so the kept elements are few ops' inputs."""
    test = g.decisive(x) if g.chance(0.5) else None
    if test:
        flat = g.tf.reshape(test.tensor, [-1])
        return Value(x.tensor + g.tf.reduce_sum(g.tf.tanh(g.tf.boolean_mask(flat, flat > 0.3))), x.shape)


# State


def step_noise(g, x):
    draw = g.pick(g.tf.random_uniform, g.tf.random_normal, g.tf.truncated_normal)
    return Value(x.tensor * draw(g.tf.shape(x.tensor), dtype=g.dtype, seed=g.random.randint(1, 99)), x.shape)


def step_assign(g, x):
    tf, update = g.tf, g.tf.tanh(x.tensor)
    if BATCH in x.shape:
        update = tf.reduce_mean(update, [i for i, size in enumerate(x.shape) if size == BATCH], True)
    variable = g.variable([1 if size == BATCH else size for size in x.shape])
    write = g.pick(tf.assign, tf.assign_add, tf.assign_sub)
    return Value(x.tensor + tf.sin(tf.stop_gradient(write(variable, update))), x.shape)
