"""Seeded random TF1 graphs for fuzz_graphs.py. No graph has a race. Runs on Python 3.7 too."""

import collections

import random_edges
import random_regions
import random_steps
from random_draws import BATCH, Draws

Fetch = collections.namedtuple("Fetch", "tensor exact has_static_shape", defaults=[False, False])


def _steps_of(module):
    return [function for name, function in sorted(vars(module).items()) if name.startswith("step_")]


STEPS = _steps_of(random_steps) + _steps_of(random_edges) + _steps_of(random_regions)
_LENGTHS = [2, 2, 2, 3, 3, 3, 3, 3, 4, 6]
"""Steps, with those in branches and loops. Most graphs are short, as XLA takes time to compile each op."""


class RandomGraph(Draws):
    """Built in the default graph. Each run gets one of `feeds`, fetches `fetches`, and runs `updates`."""

    def __init__(self, tf, seed):
        super().__init__(tf, seed)
        self.fetches, self.updates = {}, []
        self.steps, self.tables = [], []
        self.depth = 0  # How many branches and loops are open.
        self.has_loop = False
        self._step = None

    def build(self):
        shape = self.sizes(self.random.randint(1, 4))
        self.values.append(self.source((BATCH, *shape[1:]) if self.is_batched else shape))
        length = self.pick(*_LENGTHS)
        while len(self.steps) < length:
            value = self.grow()
            self.fetches["step %d, %s" % (len(self.steps), self.steps[-1])] = Fetch(
                value.tensor, value.exact, True
            )
        self._train(self._differentiate())

    def grow(self):
        """Add a step on one of the latest values."""
        while True:
            step, x = self.pick(*STEPS), self.pick(*self.values[-3:])
            self._step = step.__name__[len("step_") :]
            found = step(self, x)
            if found is not None:
                self.values.append(found._replace(shape=tuple(found.shape)))
                shape = str(x.shape).replace(str(BATCH), "batch")
                self.steps.append("%s%s %s" % ("  " * self.depth, step.__name__[len("step_") :], shape))
                return self.values[-1]

    def watch(self, tensor, exact):
        """Fetch a tensor too, and say whether that can be done: inside a branch or a loop it cannot."""
        if not self.depth:
            self.fetches["fetch %d, in %s" % (len(self.fetches), self._step)] = Fetch(tensor, exact, True)
        return not self.depth

    def _differentiate(self):
        """Fetch gradients of the first and perhaps the second order. Gives the first for each table."""
        tf, sources = self.tf, self.sources + self.tables
        terms, first = [value.tensor for value in self.values[1:][-2:]], None
        for order in (1, 2) if not self.has_loop and self.chance(0.25) else (1,):
            # The loss is half the sum of the squares, which needs no op of its own.
            found = tf.gradients(terms, sources, terms) if terms else []
            first = first or found
            dense = {i: tf.convert_to_tensor(g) for i, g in enumerate(found) if g is not None}
            self.fetches.update({"gradient %d of source %d" % (order, i): Fetch(g) for i, g in dense.items()})
            terms = list(dense.values())
        return first[len(self.sources) :]

    def _train(self, gradients):
        pairs = [(g, table) for g, table in zip(gradients, self.tables) if g is not None]
        if pairs:
            with self.tf.control_dependencies([fetch.tensor for fetch in self.fetches.values()]):
                self.updates.append(self.tf.train.MomentumOptimizer(0.1, 0.9).apply_gradients(pairs))
