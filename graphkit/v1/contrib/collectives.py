"""Reductions across towers and replicas.

A graph is one replica, whose batch `--devices` splits, so a sum across replicas has one term.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.contrib.opt import OptimizerWrapper
from graphkit.v1.nn.losses import Reduction
from graphkit.v1.tensors import arithmetic
from graphkit.v1.tensors.arrays import identity
from graphkit.v1.tensors.graphs import device
from graphkit.v1.tensors.math import add_n
from graphkit.v1.train.optimizer import Optimizer


def _placed(tensors: Sequence[Tensor]) -> list[Tensor]:
    if not tensors:
        raise ValueError("A collective op needs at least one tensor")
    for tensor in tensors:
        if not tensor.device:
            raise ValueError(f"Device assignment required for a collective op, but {tensor.name} has none")
        tensor.shape.assert_is_compatible_with(tensors[0].shape)
    return list(tensors)


def _beside(original: Tensor, value: Tensor) -> Tensor:
    with device(original.device):
        return identity(value)


def _all_reduce(name: str, combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., list[Tensor]]:
    def all_reduce(tensors: Sequence[Tensor]) -> list[Tensor]:
        """The reduction of `tensors`, once on the device of each."""
        result = functools.reduce(combine, _placed(tensors))
        return [_beside(tensor, result) for tensor in tensors]

    return export_as(f"python.ops.nccl_ops.{name}", all_reduce)


all_sum = _all_reduce("all_sum", arithmetic.add)
all_prod = _all_reduce("all_prod", arithmetic.multiply)
all_min = _all_reduce("all_min", arithmetic.minimum)
all_max = _all_reduce("all_max", arithmetic.maximum)


@export("python.ops.nccl_ops.reduce_sum")
def reduce_sum(tensors: Sequence[Tensor]) -> Tensor:
    return add_n(_placed(tensors))


@export("python.ops.nccl_ops.broadcast")
def broadcast(tensor: Tensor) -> Tensor:
    return _beside(_placed([tensor])[0], tensor)


def _require_one_replica(group_assignment: Any) -> None:
    if group_assignment and group_assignment != [[0]]:
        raise ValueError(f"There is one replica, so group_assignment must be [[0]], not {group_assignment}")


@export("tpu.cross_replica_sum")
def cross_replica_sum(x: Any, group_assignment: Any = None, name: str | None = None) -> Tensor:
    _require_one_replica(group_assignment)
    return identity(x, name or "CrossReplicaSum")


@export("tpu.CrossShardOptimizer")
class CrossShardOptimizer(OptimizerWrapper):
    """With one replica, the sum and the mean of the shards' gradients are both the gradient."""

    def __init__(
        self,
        opt: Optimizer,
        reduction: str = Reduction.MEAN,
        name: str = "CrossShardOptimizer",
        group_assignment: Any = None,
    ) -> None:
        if reduction not in (Reduction.SUM, Reduction.MEAN):
            raise ValueError(f"The reduction must be Reduction.SUM or Reduction.MEAN, not {reduction!r}")
        _require_one_replica(group_assignment)
        super().__init__(opt, name)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        return self._optimizer.apply_gradients(grads_and_vars, global_step, name)
