"""Seeded random TF1 graphs for fuzz_graphs.py. Runs on Python 3.7 too.

Choices depend on the seed and on real shapes, which are tracked here, and never on what `tf` infers.
So two implementations build the same graph. No graph has a race, and values stay moderate.
"""

import collections
import random

import numpy as np

Value = collections.namedtuple("Value", "tensor shape")

UNARY = (
    "negative abs sign square tanh sigmoid sin cos atan asinh erf stop_gradient zeros_like identity".split()
)
ACTIVATIONS = "relu relu6 elu softplus softsign leaky_relu".split()
BINARY = "add subtract multiply maximum minimum squared_difference".split()
REDUCTIONS = "sum mean max min prod logsumexp".split()


def _like(shape):
    return np.zeros(shape, bool)


class RandomGraph:
    """Each `step_*` method makes a new Value from an old one, or gives None if its shape does not suit."""

    def __init__(self, tf, seed):
        self.tf = tf
        self.random = random.Random(seed)
        self.numbers = np.random.RandomState(seed)
        self.dtype = np.float32 if seed % 4 == 3 else np.float64
        self.values, self.sources, self.steps, self.feeds = [], [], [], {}
        self.depth = 0  # How many branches and loops are open.
        self.has_loop = False

    def build(self):
        """The fetches, by label: the result of each step, and gradients, which may be None."""
        tf = self.tf
        self.values.append(self.source(self.sizes(self.random.randint(1, 4))))
        fetches = {}
        for _ in range(self.random.randint(3, 9)):
            value = self.grow()
            fetches["step %d, %s" % (len(self.steps), self.steps[-1])] = value.tensor
        loss = sum(tf.reduce_sum(tf.sin(value.tensor)) for value in self.values[-3:])
        for order in range(1, 2 if self.has_loop else self.random.randint(2, 3)):
            slopes = [g if g is None else tf.convert_to_tensor(g) for g in tf.gradients(loss, self.sources)]
            fetches.update({"gradient %d of source %d" % (order, i): g for i, g in enumerate(slopes)})
            loss = sum([tf.reduce_sum(tf.sin(g)) for g in slopes if g is not None], tf.zeros([], self.dtype))
        return fetches

    def grow(self):
        names = sorted(name for name in dir(self) if name.startswith("step_"))
        while True:
            name, x = self.random.choice(names), self.random.choice(self.values[-3:])
            found = getattr(self, name)(x.tensor, x.shape)
            if found is not None:
                self.values.append(Value(found[0], tuple(found[1])))
                self.steps.append("%s%s %s" % ("  " * self.depth, name[5:], x.shape))
                return self.values[-1]

    # Choices

    def chance(self, share):
        return self.random.random() < share

    def sizes(self, rank):
        return tuple(0 if self.chance(0.015) else self.random.randint(1, 4) for _ in range(rank))

    def axis(self, shape):
        return self.random.randrange(-len(shape), len(shape))

    def array(self, shape):
        """Quarters now and then, to make ties and to land on kinks."""
        values = self.numbers.uniform(-2, 2, shape)
        return np.asarray(np.round(values * 4) / 4 if self.chance(0.3) else values, self.dtype)

    def fed(self, value, shape=()):
        with self.tf.control_dependencies(None):
            tensor = self.tf.placeholder(self.tf.as_dtype(value.dtype), shape)
        self.feeds[tensor] = value
        return tensor

    def index(self, value):
        """Integers as a constant or as a feed."""
        array = np.asarray(value, np.int32)
        return self.fed(array, array.shape) if self.chance(0.3) else array

    def variable(self, shape):
        value = self.array(shape)
        with self.tf.control_dependencies(None):
            return self.tf.Variable(value)

    def source(self, shape):
        if self.chance(0.25):
            tensor = self.variable(shape)
        else:
            static = None if self.chance(0.1) else [None if self.chance(0.3) else size for size in shape]
            tensor = self.fed(self.array(shape), static)
        self.sources.append(tensor)
        return Value(self.tf.convert_to_tensor(tensor), shape)

    def partner(self, shape):
        """An old value of this shape, or a new one."""
        same = [value for value in self.values if value.shape == shape]
        return (self.random.choice(same) if same and self.chance(0.5) else self.source(shape)).tensor

    def broadcastable(self, shape):
        tail = shape[self.random.randint(0, len(shape)) :]
        sizes = [1 if self.chance(0.3) else 2 if size == 1 and self.chance(0.3) else size for size in tail]
        return self.partner(tuple(sizes)), np.broadcast(_like(shape), _like(sizes)).shape

    # Arithmetic

    def step_unary(self, x, shape):
        name = self.random.choice(UNARY + ACTIVATIONS)
        if name == "leaky_relu":
            return self.tf.nn.leaky_relu(x, 0.25), shape
        return getattr(self.tf.nn if name in ACTIVATIONS else self.tf, name)(x), shape

    def step_positive(self, x, shape):
        function = self.random.choice([self.tf.sqrt, self.tf.rsqrt, self.tf.log, self.tf.lgamma])
        return function(abs(x) + 0.5), shape

    def step_binary(self, x, shape):
        y, shape = self.broadcastable(shape)
        return getattr(self.tf, self.random.choice(BINARY))(*self.random.sample([x, y], 2)), shape

    def step_quotient(self, x, shape):
        y, shape = self.broadcastable(shape)
        return x / (y * y + 1) if self.chance(0.5) else (abs(y) + 0.5) ** self.tf.tanh(x), shape

    def step_select(self, x, shape):
        if self.chance(0.5):
            return self.tf.where(x > 0.3, x, self.partner(shape)), shape
        y, shape = self.broadcastable(shape)
        return self.tf.where_v2(y > 0.3, x, y), shape

    def step_integers(self, x, shape):
        whole = self.tf.cast(self.tf.tanh(x) * 7.3, self.tf.int32)
        return x + self.tf.cast(whole // 2 + whole % -3, self.dtype), shape

    def step_reduce(self, x, shape):
        axes = [i - len(shape) * self.chance(0.5) for i in range(len(shape)) if self.chance(0.4)]
        axes, keep = None if self.chance(0.1) else axes, self.chance(0.5)
        name = self.random.choice(REDUCTIONS if all(shape) else REDUCTIONS[:1])
        x = self.tf.tanh(x) + 1.5 if name == "prod" and _like(shape).size < 9 else x
        function = getattr(
            self.tf, "reduce_" + ("sum" if name == "prod" and _like(shape).size >= 9 else name)
        )
        result = function(x, axes and self.index(axes), keep)
        return result, _like(shape).any(None if axes is None else tuple(axes), keepdims=keep).shape

    def step_cumsum(self, x, shape):
        if shape:
            return self.tf.cumsum(x, self.axis(shape), self.chance(0.5), self.chance(0.5)), shape

    def step_softmax(self, x, shape):
        if shape and all(shape):
            return self.random.choice([self.tf.nn.softmax, self.tf.nn.log_softmax])(x), shape

    def step_matmul(self, x, shape):
        if len(shape) >= 2:
            flip_a, flip_b = self.chance(0.3), self.chance(0.3)
            rows, inner = shape[-2:][:: -1 if flip_a else 1]
            y = self.partner(shape[:-2] * self.chance(0.5) + (inner, 3)[:: -1 if flip_b else 1])
            return self.tf.matmul(x, y, flip_a, flip_b), shape[:-2] + (rows, 3)

    # Layout

    def step_slice(self, x, shape):
        items = []
        for size in shape[: self.random.randint(0, len(shape))]:
            bounds = [self.random.choice([None, None, self.random.randint(-5, 5)]) for _ in range(2)]
            whole = slice(*bounds, self.random.choice([None, 1, 2, -1, -2]))
            kept = len(range(size)[whole]) or self.chance(0.1)
            items.append(
                self.random.randrange(-size, size)
                if size and self.chance(0.3)
                else whole
                if kept
                else slice(None)
            )
        if self.chance(0.3):
            items.insert(self.random.randint(0, len(items)), None)
        items = tuple(items + [Ellipsis])
        fed = [self.fed(np.int32(i)) if isinstance(i, int) and self.chance(0.4) else i for i in items]
        return x[tuple(fed)], _like(shape)[items].shape

    def step_window(self, x, shape):
        if shape:
            begin = [self.random.randint(0, max(size - 1, 0)) for size in shape]
            sizes = [self.random.randint(min(size, 1), size - first) for size, first in zip(shape, begin)]
            asked = [-1 if first + n == size else n for first, n, size in zip(begin, sizes, shape)]
            return self.tf.slice(x, self.index(begin), self.index(asked)), sizes

    def step_reshape(self, x, shape):
        if shape and all(shape):
            sizes = self.tf.shape(x)
            return self.tf.reshape(x, [sizes[-1], -1]), _like(shape).reshape(shape[-1], -1).shape

    def step_transpose(self, x, shape):
        if shape:
            order = self.random.sample(range(len(shape)), len(shape))
            return self.tf.transpose(x, self.index(order)), [shape[i] for i in order]

    def step_join(self, x, shape):
        if 0 < len(shape) < 4 and _like(shape).size < 60:
            axis, pair = self.axis(shape), [x, self.partner(shape)]
            ours, theirs = self.random.choice([(np.stack, self.tf.stack), (np.concatenate, self.tf.concat)])
            return theirs(pair, axis), ours([_like(shape)] * 2, axis).shape

    def step_split(self, x, shape):
        axis = self.axis(shape) if shape else None
        if shape and shape[axis]:
            i = self.random.randrange(shape[axis])
            if self.chance(0.5):
                return self.tf.unstack(x, shape[axis], axis)[i], _like(shape).take(i, axis).shape
            return self.tf.split(x, shape[axis], axis)[i], _like(shape).take([i], axis).shape

    def step_widen(self, x, shape):
        if shape and _like(shape).size < 30:
            widths = np.array([[self.chance(0.3), self.chance(0.3)] for _ in shape], int)
            if self.chance(0.5):
                return self.tf.tile(x, self.index(widths[:, 0] + 1)), (shape * (widths[:, 0] + 1)).tolist()
            mode = self.random.choice(["CONSTANT", "SYMMETRIC", "REFLECT"][: min(shape) + 1])
            return self.tf.pad(x, self.index(widths), mode), (shape + widths.sum(1)).tolist()

    def step_gather(self, x, shape):
        if 0 < len(shape) < 4 and all(shape):
            axis = 0 if self.chance(0.6) else self.axis(shape)
            indices = self.numbers.randint(0, shape[axis], self.sizes(self.random.randint(0, 2)))
            return self.tf.gather(x, self.index(indices), axis=axis), _like(shape).take(indices, axis).shape

    def step_segments(self, x, shape):
        if shape:
            ids = self.numbers.randint(0, 3, shape[:1])
            return self.tf.unsorted_segment_sum(x, self.index(ids), 3), (3,) + shape[1:]

    def step_mask(self, x, shape):
        flat = self.tf.reshape(x, [-1])
        return x + self.tf.reduce_sum(self.tf.tanh(self.tf.boolean_mask(flat, flat > 0.3))), shape

    # State and control flow

    def step_noise(self, x, shape):
        draw = self.random.choice([self.tf.random_uniform, self.tf.random_normal, self.tf.truncated_normal])
        return x * draw(self.tf.shape(x), dtype=self.dtype, seed=self.random.randint(1, 99)), shape

    def step_assign(self, x, shape):
        tf, variable = self.tf, self.variable(shape)
        write = self.random.choice([tf.assign, tf.assign_add, tf.assign_sub])
        return x + tf.sin(tf.stop_gradient(write(variable, tf.tanh(x)))), shape

    def inner(self, x, shape):
        """A few steps inside a branch or a loop, folded back into the shape of `x`."""
        outer, self.values = self.values, self.values[-2:] + [Value(x, shape)]
        self.depth += 1
        for _ in range(self.random.randint(1, 2)):
            last = self.grow()
        if self.chance(0.4):  # Left to chance alone, deep nests would be rare.
            nest = self.step_while if self.chance(0.5) else self.step_cond
            last = Value(*nest(*last) or last)
        self.depth -= 1
        self.values = outer
        result = self.tf.tanh(x + (last.tensor if last.shape == shape else self.tf.reduce_sum(last.tensor)))
        result.set_shape(x.shape)
        return result

    def step_cond(self, x, shape):
        if self.depth < 3:
            test = self.fed(np.bool_(self.chance(0.5))) if self.chance(0.5) else self.tf.reduce_sum(x) > 0.3
            return self.tf.cond(test, lambda: self.inner(x, shape), lambda: self.inner(-x, shape)), shape

    def step_while(self, x, shape):
        if self.depth < 3:
            tf, self.has_loop = self.tf, True
            limit, stops_early = self.index(self.random.randint(0, 3)), self.chance(0.3)

            def going(i, y):
                return (i < limit) & (tf.reduce_sum(y) < 0.7) if stops_early else i < limit

            def body(i, y):
                y = self.inner(y, shape)
                with tf.control_dependencies([y]):
                    return i + 1, y

            return tf.while_loop(going, body, [0, x], parallel_iterations=1)[1], shape

    def step_scan(self, x, shape):
        if self.depth < 1 and shape and shape[0]:
            tf, self.has_loop = self.tf, True
            if self.chance(0.5):
                return tf.map_fn(lambda row: self.inner(row, shape[1:]), x, parallel_iterations=1), shape
            return tf.scan(
                lambda total, row: self.inner(total * row, shape[1:]), x, parallel_iterations=1
            ), shape
