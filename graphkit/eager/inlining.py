"""A trace's calls as one Function, whose nodes are in the order of the calls."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from graphkit.compiler.ir import Cell, Dim, Function, Node, TensorType, Type, Value
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.eager.templates import Template

Call = tuple[Template, tuple[int, ...], tuple[str, int] | None]
"""A template, the slot of each argument, and the unit. The results of calls fill the slots from 0, and the
trace's input `i` has the slot `~i`."""


class Structure(NamedTuple):
    """All that decides what a trace computes from its inputs."""

    calls: tuple[Call, ...]
    results: tuple[int, ...]  # The slots whose tensors the program still holds.

    def key(self) -> Hashable:
        """For a cache, which must not hold a template: that of a function keeps its variables alive."""
        return tuple([(template.number, slots, unit) for template, slots, unit in self.calls]), self.results


def inlined(
    structure: Structure, inputs: Sequence[Value], changes: Sequence[Mapping[Value, Value]]
) -> tuple[tuple[Node, ...], tuple[Value, ...]]:
    """The nodes and the results. `changes` has, for each call, what replaces its template's values."""
    copier, values, nodes = _Copier(), list[Value](), list[Node]()
    for (template, slots, unit), changed in zip(structure.calls, changes):
        args = [values[slot] if slot >= 0 else inputs[~slot] for slot in slots]
        copy = copier.call(template.function, {**changed, **dict(zip(template.function.params, args))}, unit)
        nodes += copy.nodes
        values += copy.results
    function = drop_unused(Function((), tuple(nodes), tuple(values[i] for i in structure.results)), _is_idle)
    return function.nodes, function.results


def _is_idle(node: Node) -> bool:
    """A node that could fail was checked when it was called."""
    return node.token is None and not any(inner.op.stateful for inner in node.walk())


def _with_new_sizes(type: Type) -> Type:
    if not isinstance(type, TensorType) or not any(isinstance(size, Dim) for size in type.shape or ()):
        return type
    return type._replace(shape=tuple(Dim() if isinstance(size, Dim) else size for size in type.shape or ()))


class _Copier:
    def __init__(self) -> None:
        self._cells: dict[str, Cell] = {}
        self._units: dict[tuple[int, object], int] = {}
        self._copies: dict[Value, Value] = {}
        self._unit: tuple[str, int] | None = None
        self._count = 0

    def call(self, function: Function, given: dict[Value, Value], unit: tuple[str, int] | None) -> Function:
        self._copies, self._unit = given, unit
        self._count += 1
        return Function((), tuple(map(self._node, function.nodes)), self._used(function.results))

    def _region(self, function: Function) -> Function:
        params = self._defined(function.params)
        return Function(params, tuple(map(self._node, function.nodes)), self._used(function.results))

    def _node(self, node: Node) -> Node:
        unit, scope = (self._unit, 0) if self._unit else (node.unit, self._count)
        return Node(
            node.op,
            self._used(node.inputs),
            self._defined(node.outputs),
            node.attrs,
            node.origin,
            {name: self._region(region) for name, region in node.regions.items()},
            self._used(node.after),
            node.token and self._defined([node.token])[0],
            node.device,
            unit and (unit[0], self._units.setdefault((scope, unit), len(self._units))),
            node.has_custom_gradient,
        )

    def _defined(self, values: Iterable[Value]) -> tuple[Value, ...]:
        new = {x: self._copies.get(x) or Value(_with_new_sizes(x.type), x.name) for x in values}
        self._copies.update(new)
        return tuple(new.values())

    def _used(self, values: Iterable[Value]) -> tuple[Value, ...]:
        copies, cells = self._copies, self._cells
        return tuple(
            [cells.setdefault(x.name, x) if isinstance(x, Cell) else copies.get(x, x) for x in values]
        )
