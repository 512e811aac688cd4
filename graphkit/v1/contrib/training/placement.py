"""Ways for `replica_device_setter` to choose a variable's task."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable

from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export


@export("contrib.training.RandomStrategy")
class RandomStrategy:
    """By a hash of the name, so that every worker chooses alike."""

    def __init__(self, num_ps_tasks: int, seed: int = 0) -> None:
        self._tasks, self._seed = num_ps_tasks, seed

    def __call__(self, op: Operation) -> int:
        digest = hashlib.md5(f"{op.name}_{self._seed}".encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest) % self._tasks


@export("contrib.training.GreedyLoadBalancingStrategy")
class GreedyLoadBalancingStrategy:
    def __init__(self, num_tasks: int, load_fn: Callable[[Operation], float]) -> None:
        self._loads, self._load_fn = [0.0] * num_tasks, load_fn

    def __call__(self, op: Operation) -> int:
        task = self._loads.index(min(self._loads))
        self._loads[task] += self._load_fn(op)
        return task


@export("contrib.training.byte_size_load_fn")
def byte_size_load_fn(op: Operation) -> int:
    if len(op.outputs) != 1:
        raise ValueError(f"{op.name} must have one output, but has {len(op.outputs)}")
    (output,) = op.outputs
    shape = output.shape if output.shape.is_fully_defined() else TensorShape(op.get_attr("shape"))
    shape.assert_is_fully_defined()
    return math.prod(shape.as_list(), start=output.dtype.size)
