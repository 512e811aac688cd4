"""What the rules for real shapes work with: a node's inputs as counts, and what they must satisfy."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from graphkit.backends.xla.bounds.arithmetic import Arithmetic, Shape
from graphkit.backends.xla.bounds.counts import (
    Count,
    Element,
)
from graphkit.compiler.ir import Constant, Node, TensorType, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph import dtypes


class Operand:
    def __init__(self, value: Value, shape: Shape, arithmetic: Arithmetic) -> None:
        self.value, self.shape, self._arithmetic = value, shape, arithmetic

    @functools.cached_property
    def elements(self) -> np.ndarray:
        if not self._arithmetic.is_counted(self.value):
            raise NeedsHost("a size depends on data and has no bound")
        return self._arithmetic.elements(self.value)

    @property
    def any(self) -> Count:
        return self._arithmetic.any(self.value)

    @property
    def constant(self) -> np.ndarray:
        if not isinstance(self.value, Constant):
            raise NeedsHost("an axis or a step depends on data")
        return self.value.array


class Sizing:
    """What is worked out for one node."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.required: dict[Count, str] = {}  # Each must not be negative.
        self.counted: list[Value] = []  # The sizes that the node's kernel finds, as further outputs.

    def at_most(self, a: Count, b: Count, message: str) -> None:
        if (b - a).low < 0:
            self.required.setdefault(b - a, message)

    def equal(self, counts: Iterable[Count], message: str = "The inputs' sizes differ") -> Count:
        """Gives the one that is known best."""
        best, *others = sorted(dict.fromkeys(counts), key=lambda count: count.varies)
        for other in others:
            self.at_most(best, other, message)
            self.at_most(other, best, message)
        return best

    def tie(self, places: Sequence[tuple[Operand, int]]) -> Count:
        """Requires some of the inputs' sizes to be equal, and has the inputs refitted to one capacity."""
        size = self.equal(x.shape[axis] for x, axis in places)
        for x, axis in places:
            x.shape = replaced(x.shape, axis, size)
        return size

    def found(self, most: Count) -> Count:
        self.counted.append(Value(TensorType(dtypes.int64, ())))
        return Count.atom(Element(self.counted[-1], 0), 0, most.high)


def replaced(shape: Shape, axis: int, size: Count) -> Shape:
    axis %= len(shape)
    return *shape[:axis], size, *shape[axis + 1 :]
