"""Which nodes lie between the tensors that a gradient joins."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any

from graphkit.autodiff.cotangents import has_gradient
from graphkit.graph.tensor import Operation, Region, Tensor

REGISTERED: dict[str, Callable[..., Any] | None] = {}
"""Users' gradient functions, by the name given to RegisterGradient."""


def differentiated(op: Operation) -> Operation:
    """A node with the inputs that its gradient goes to."""
    return op.built if op.gradient is None and op.type not in REGISTERED else op.as_one_node()


def ancestors(
    outputs: Iterable[Tensor], sources: Collection[Tensor], within: Region | None = None
) -> list[Operation]:
    """The nodes that the outputs need and that may follow from the sources, each after its inputs."""
    # Unless the graph was rewired, nothing built before a tensor can depend on it.
    oldest = min((0 if tensor.graph.edits else tensor.op._id for tensor in sources), default=0)
    ordered: list[Operation] = []
    seen: set[Operation] = set()
    pending = [(tensor.op, False) for tensor in outputs]
    while pending:
        op, is_finished = pending.pop()
        if is_finished:
            ordered.append(op)
        elif op not in seen and op._id >= oldest and (within is None or op.region is within):
            seen.add(op)
            pending.append((op, True))
            pending += [(tensor.op, False) for tensor in differentiated(op).inputs]
    return ordered


def dependents(
    ops: Iterable[Operation], sources: Iterable[Tensor], passes: Callable[[Operation], bool] = lambda op: True
) -> set[Tensor]:
    """The sources, and the differentiable tensors that follow from them through these ordered nodes."""
    reached = set(sources)
    for op in ops:
        if not reached.isdisjoint(differentiated(op).inputs) and passes(op):
            reached.update(filter(has_gradient, op.outputs))
    return reached
