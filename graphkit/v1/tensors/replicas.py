"""What several replicas would have computed, from one graph over their joined batch.

A distribution strategy builds the model once, and XLA shares the batch among the devices. TensorFlow builds
it once per replica and adds up their gradients, so a mean over the batch counts once per replica, and a sum
once in all.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from graphkit.graph import folding, stacks
from graphkit.graph.build import raw
from graphkit.graph.tensor import Operation, Tensor

_SUMS = {"Sum", "L2Loss"}
_LINEAR = {"Add", "AddV2", "Sub", "AddN", "Neg", "Identity"}
_QUOTIENTS = {"RealDiv", "Div", "DivNoNan"}


@dataclass
class Replicas:
    """The replicas of one strategy, while their function is being built."""

    count: int
    batches: set[Operation]  # The nodes whose outputs differ among the replicas.
    is_estimator: bool = False
    sums_losses: bool = False  # Whether the last loss had the reduction SUM.
    _varies: dict[Operation, bool] = field(default_factory=dict)

    @property
    def averages(self) -> bool:
        """Whether an optimizer takes the mean of the replicas' losses rather than their sum."""
        return self.is_estimator and not self.sums_losses

    def varies(self, tensor: Tensor) -> bool:
        """Whether a tensor depends on the batch."""
        known, pending = self._varies, [tensor.op]
        while pending:
            op = pending[-1]
            sources = [] if op in self.batches else [x.op for x in op.inputs]
            if unknown := [source for source in sources if source not in known]:
                pending += unknown
            else:
                known[pending.pop()] = op in self.batches or any(known[source] for source in sources)
        return known[tensor.op]

    def total(self, scalar: Tensor) -> Tensor:
        """The sum over the replicas of a scalar. It is exact for linear combinations of sums and means."""
        op, inputs = scalar.op, list(scalar.op.inputs)
        if self.count == 1:
            return scalar
        if op.type in _SUMS and self.varies(scalar) and _holds_examples(inputs[0]):
            return scalar
        if all(x.spec.shape == () for x in inputs) and self.varies(scalar):
            varying = list(map(self.varies, inputs))
            if op.type in _LINEAR:
                return getattr(raw, op.type)(*map(self.total, inputs))
            if op.type == "Cast":
                return raw.Cast(self.total(inputs[0]), DstT=scalar.dtype)
            if varying == [False, True] and op.type == "Mul":
                return inputs[0] * self.total(inputs[1])
            if varying == [True, False] and op.type in {"Mul", *_QUOTIENTS}:
                return getattr(raw, op.type)(self.total(inputs[0]), inputs[1])
        if op.type in ("Sum", "Mean") and inputs[0].spec.shape == ():
            return self.total(inputs[0])
        return scalar * self.count


def _holds_examples(tensor: Tensor) -> bool:
    """False for a scalar, and for a mean over the batch such as that of each class's loss."""
    if tensor.op.type == "Mean" and (axes := folding.constant_value(tensor.op.inputs[1])) is not None:
        return 0 not in axes.reshape(-1)
    return tensor.spec.shape != ()


building = stacks.DefaultStack()


def current() -> Replicas | None:
    return building.top()


def count() -> int:
    return replicas.count if (replicas := current()) else 1


def note_reduction(reduction: str) -> None:
    if replicas := current():
        replicas.sums_losses = reduction in ("weighted_sum", "sum")


def totals(ys: list[Any]) -> list[Any]:
    """What to differentiate, for the sum of the replicas' gradients."""
    replicas = current()
    is_scalar = lambda y: isinstance(y, Tensor) and y.spec.shape == ()
    return [replicas.total(y) if replicas and is_scalar(y) else y for y in ys]


def share_of(loss: Tensor) -> Tensor:
    """One replica's loss, as an optimizer weighs it."""
    replicas = current()
    return loss * (1 / replicas.count) if replicas and replicas.averages and replicas.count > 1 else loss
