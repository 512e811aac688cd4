"""Builds ops again, on other inputs or in another graph, with their branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from graphkit.graph import shapes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.ops.callbacks import PY_FUNCS


def inner_ops(op: Operation) -> Iterator[Operation]:
    for region in op.regions:
        for inner in region.ops:
            yield inner
            yield from inner_ops(inner)


def needs(op: Operation) -> list[Tensor | Operation]:
    """What must exist before an op: its inputs, and what it or the ops in its regions wait for."""
    inner = set(inner_ops(op))
    waits = [
        other for node in (op, *sorted(inner, key=lambda x: x._id)) for other in node.built.control_inputs
    ]
    return [*op.built.inputs, *(other for other in waits if other not in inner)]


def in_order(wanted: Iterable[Tensor | Operation], includes: Callable[[Any], bool]) -> list[Operation]:
    """The ops behind what is wanted, as far as they and their tensors are included, each after its needs."""
    done: dict[Operation, None] = {}
    entered = set()
    pending = [(item, False) for item in reversed(list(wanted))]
    while pending:
        item, is_ready = pending.pop()
        op = item.op if isinstance(item, Tensor) else item
        if is_ready:
            done[op] = None
        elif op not in entered and includes(item):
            entered.add(op)
            pending += [(op, True), *((need, False) for need in reversed(needs(op)))]
    return list(done)


def _refuse_gradient(op: Operation, *gradients: Any) -> Any:
    raise UnsupportedError(
        f"{op.describe()} is a copy, which the custom gradient of its original does not fit"
    )


class Copier:
    """`tensors` and `ops` map originals to copies. An op's needs that they lack go to `outside`."""

    def __init__(self, graph: Graph, name: Callable[[str], str], outside: Callable[[Any], Any]) -> None:
        self.graph, self._name, self._outside = graph, name, outside
        self.tensors: dict[Tensor, Tensor] = {}
        self.ops: dict[Operation, Operation] = {}

    def replace(self, old: Tensor, new: Tensor) -> None:
        self.tensors[old] = self.tensors[old if old.stands_for is None else old.stands_for] = new

    def tensor(self, old: Tensor) -> Tensor:
        if old not in self.tensors:
            self.tensors[old] = self._outside(old)
        return self.tensors[old]

    def note(self, op: Operation, twin: Operation, outputs: Sequence[Tensor]) -> None:
        self.ops[op] = twin
        for old, new in zip(op.outputs, outputs):
            self.tensors.setdefault(old, new)

    def copy(self, op: Operation, inputs: Sequence[Tensor] | None = None) -> Operation:
        built, graph = op.built, self.graph
        inputs = [*map(self.tensor, built.inputs)] if inputs is None else list(inputs)
        if op.regions:
            self.tensors.update(zip(built.inputs[op.arity :], inputs[op.arity :]))
        pairs = [(old.spec.shape, new.spec.shape) for old, new in zip(built.inputs, inputs)]
        is_alike = all(shapes.compatible(a, b) and shapes.merge(a, b) == b for a, b in pairs)
        regions = {region: self._region(region, is_alike) for region in op.regions}
        attrs = {key: regions[x] if isinstance(x, Region) else x for key, x in op.attrs.items()}
        definition = OPS[op.op_def.name] if op.op_def.runtime_inputs else op.op_def
        waits = [self.ops.get(other) or self._outside(other) for other in built.control_inputs]
        with (
            graph.control_dependencies([other for other in waits if other is not None]),
            graph.device(op.device),
        ):
            twin = graph.add(definition, inputs[: op.arity], attrs, self._unique(op.name) + "/")
        twin.source = op.source
        if op.graph is not graph and "token" in attrs:  # A Python function lives as long as its graph.
            PY_FUNCS.of(graph).append(PY_FUNCS.of(op.graph))
        twin.gradient = _refuse_gradient if callable(op.gradient) else op.gradient
        exposed = [
            (x.value_index, region, inner) for region in op.regions for inner, x in region.exposed.items()
        ]
        for index, region, inner in sorted(exposed, key=lambda entry: entry[0]):
            twin.outputs.append(Tensor(twin, index, op.outputs[index].spec))
            regions[region].exposed[self.tensors[inner]] = twin.outputs[-1]
        for old, new in zip(op.outputs, twin.outputs):
            if is_alike and shapes.compatible(old.spec.shape, new.spec.shape):
                new.set_shape(old.spec.shape)
        self.note(op, twin, twin.outputs)
        for old in op.outputs:
            if old.stands_for in self.tensors:  # So that a run computes only the outputs that it needs.
                self.tensors[old] = self.tensors[old.stands_for]
        return twin

    def _unique(self, name: str) -> str:
        with self.graph.name_scope(None):
            name = self._name(name)
            return self.graph.unique_name(name) if name in self.graph._nodes else name

    def _region(self, region: Region, keeps_sizes: bool) -> Region:
        specs = [param.spec for param in region.params]
        if not keeps_sizes:
            specs = [spec.like(spec.shape and (None,) * spec.rank) for spec in specs]
        with self.graph.region(region.kind, specs) as twin:
            for old, new in zip(region.params, twin.params):
                self.note(old.op, new.op, [new])
            for op in in_order(region.ops, lambda x: getattr(x, "op", x).region is region):
                if op not in self.ops:
                    self.copy(op)
            self.graph.finish(map(self.tensor, region.results))
        return twin
