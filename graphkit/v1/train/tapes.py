"""What a GradientTape records: the nodes built in a graph, or the calls of eager execution."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.autodiff import backward, cotangents
from graphkit.eager.graph import EAGER
from graphkit.eager.tape import Tape
from graphkit.graph.convert import constant
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.state import dependencies
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.gradients import gradients

Differentiate = Callable[[list[Tensor], list[Tensor], list[Any]], list[Any]]
"""From targets, sources and the targets' cotangents, to a gradient or None per source."""


class GraphTape:
    def __init__(self, graph: Graph, watches_variables: bool) -> None:
        self.graph, self._watches_variables = graph, watches_variables
        self._since: int | None = None
        self._ops: list[Operation] = []
        self._watched: dict[Tensor, None] = {}

    def start(self) -> None:
        self._since = self.graph.version

    def stop(self) -> None:
        self._ops, self._since = self._recorded(), None

    def _recorded(self) -> list[Operation]:
        return self._ops + ([] if self._since is None else self.graph.get_operations()[self._since :])

    def watch(self, tensor: Tensor) -> None:
        self._watched[tensor] = None

    def variables(self) -> set[Variable]:
        found = [dependencies.owner(tensor) for tensor in self._watched]
        if self._watches_variables:
            uses = [op for op in self._recorded() if all(variable_behind(y) is None for y in op.outputs)]
            read = (dependencies.owner(x) for op in uses for x in op.inputs[op.op_def.writes :])
            found += [variable for variable in read if variable is not None and variable.trainable]
        return set(found) - {None}

    def differentiator(self) -> Differentiate:
        """`tf.gradients`, confined to what is on the tape now."""
        followed = {*self._watched, *(variable._ref() for variable in self.variables())}
        ops = self._recorded()
        for op in ops:
            if any(x in followed or variable_behind(x) in followed for x in op.inputs):
                followed.update(op.outputs)
        inside = set(ops)
        edge = [x for op in ops for x in op.inputs if x.op not in inside and variable_behind(x) is None]

        def confined(ys: list[Tensor], xs: list[Tensor], given: list[Any]) -> list[Any]:
            unrecorded = [y for y in ys if y.op not in inside and variable_behind(y) is None]
            found = gradients(ys, xs, given, stop_gradients=edge + unrecorded)
            return [grad if x in followed else None for x, grad in zip(xs, found)]

        return confined

    def release(self) -> None:
        pass


def _seed(y: Tensor, given: Any) -> Any:
    is_loss = given is None and y.spec.shape == () and y.dtype.is_floating
    return constant(1.0, y.dtype) if is_loss else backward.seed(y, given)


class EagerTape(Tape):
    graph = EAGER

    def start(self) -> None:
        calls = EAGER.calls
        calls.end_step()
        calls.tapes = [*calls.tapes, self]

    def stop(self) -> None:
        EAGER.calls.tapes = [tape for tape in EAGER.calls.tapes if tape is not self]

    def variables(self) -> set[Variable]:
        return set(self.watched.values()) - {None}

    def differentiator(self) -> Differentiate:
        def differentiate(ys: list[Tensor], xs: list[Tensor], given: list[Any]) -> list[Any]:
            pairs = [(y, g) for y, g in zip(ys, given, strict=True) if cotangents.has_gradient(y)]
            return self.gradients([(y, _seed(y, g)) for y, g in pairs], xs)

        return differentiate
