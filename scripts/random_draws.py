"""The seeded choices behind a random graph: shapes, numbers, feeds and variables. Runs on Python 3.7 too.

Choices depend on the seed and on shapes that are tracked here, and never on what `tf` infers. So two
implementations build the same graph.
"""

import collections
import random

import numpy as np

BATCH = 101
"""In a tracked shape, stands for the batch size, which is open and changes from run to run."""

Value = collections.namedtuple("Value", "tensor shape exact", defaults=[False])
"""An exact value comes from inputs by correctly rounded ops alone, so every bit of it is TensorFlow's."""


def like(shape):
    """An array on which NumPy can work out a result's shape."""
    return np.zeros(shape, bool)


def count(shape):
    """The number of elements, in a typical batch."""
    return int(np.prod([3 if size == BATCH else size for size in shape]))


class Draws:
    def __init__(self, tf, seed):
        self.tf = tf
        self.random = random.Random(seed)
        self.numbers = np.random.RandomState(seed)
        self.dtype = np.float32 if seed % 2 else np.float64
        self.is_batched = self.chance(0.8)
        sizes = self.random.sample(range(1, 7), 3 if self.chance(0.05) else 2)
        self.batches = sizes + sizes[:1]  # The last run returns to a size that was seen before.
        self.feeds = [{} for _ in self.batches]
        self.values, self.sources = [], []

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *options):
        return self.random.choice(options)

    def sizes(self, rank):
        return tuple(0 if self.chance(0.015) else self.random.randint(1, 4) for _ in range(rank))

    def axis(self, shape):
        return self.random.randrange(-len(shape), len(shape))

    def fixed_axis(self, shape):
        """An axis other than the batch's, or None."""
        axes = [i for i in range(-len(shape), len(shape)) if shape[i] != BATCH]
        return self.pick(*axes) if axes else None

    def uniform(self, shape):
        return self.numbers.uniform(-2, 2, shape)

    def moderate(self, shape):
        """Quarters now and then, to make ties and to land on kinks."""
        values = self.uniform(shape)
        return np.round(values * 4) / 4 if self.chance(0.3) else values

    def fed(self, draw, shape, dtype, vague=False):
        """A placeholder that gets `draw(real shape)` in each run. A vague one declares less of its shape."""
        static = [None if size == BATCH or (vague and self.chance(0.3)) else size for size in shape]
        with self.tf.control_dependencies(None):
            tensor = self.tf.placeholder(dtype, None if vague and self.chance(0.1) else static)
        for batch, feed in zip(self.batches, self.feeds):
            feed[tensor] = np.asarray(draw([batch if size == BATCH else size for size in shape]), dtype)
        return tensor

    def among(self, options, shape, dtype=None):
        """A placeholder whose elements are drawn from the options."""
        options = np.array(options, dtype or self.dtype)
        return self.fed(lambda sizes: self.numbers.choice(options, sizes), shape, options.dtype)

    def index(self, value):
        """Integers as a constant, or as a feed that stays the same and so needs no further compile."""
        array = np.asarray(value, np.int32)
        return self.fed(lambda sizes: array, array.shape, np.int32) if self.chance(0.3) else array

    def variable(self, shape):
        value = np.asarray(self.moderate(shape), self.dtype)
        with self.tf.control_dependencies(None):
            return self.tf.Variable(value)

    def source(self, shape):
        """A new input, for which gradients are taken."""
        if BATCH not in shape and self.chance(0.25):
            tensor = self.variable(shape)
        else:
            tensor = self.fed(self.moderate, shape, self.dtype, vague=True)
        self.sources.append(tensor)
        return Value(self.tf.convert_to_tensor(tensor), shape, True)

    def partner(self, shape):
        """An old value of this shape, or a new one."""
        same = [value for value in self.values if value.shape == shape]
        return self.pick(*same) if same and self.chance(0.5) else self.source(shape)

    def broadcastable(self, shape):
        """A partner, and the shape that both broadcast to."""
        tail = shape[self.random.randint(0, len(shape)) :]
        sizes = [1 if self.chance(0.3) else 2 if size == 1 and self.chance(0.3) else size for size in tail]
        return self.partner(tuple(sizes)), np.broadcast(like(shape), like(sizes)).shape

    def decisive(self, x):
        """A value on which a discontinuous op may act, as its last bits decide nothing, or None.

        Noise takes an inexact value off ties and kinks. In float32 it would still land near one too often.
        """
        if x.exact:
            return x
        if self.dtype == np.float64:
            return Value(x.tensor + self.fed(self.uniform, x.shape, self.dtype), x.shape)
