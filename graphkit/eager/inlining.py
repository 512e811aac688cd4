"""A trace's calls as one Function, whose nodes are in the order of the calls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphkit.compiler.ir import Cell, Dim, Function, Node, TensorType, Type, Value, is_computed
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.eager.templates import Template

Call = tuple[Template, tuple[int, ...], tuple[str, int] | None]
"""A template, the slot of each argument, and the unit. The results of calls fill the slots from 0, and the
trace's input `i` has the slot `~i`."""


class Structure(NamedTuple):
    """All that decides what a trace computes from its inputs."""

    calls: tuple[Call, ...]
    results: tuple[int, ...]  # The slots whose tensors the program still holds.


def inlined(structure: Structure, inputs: Sequence[Value]) -> Function:
    """Each input is a constant, or else becomes a parameter if a node needs it."""
    copier, values, nodes = _Copier(), list[Value](), list[Node]()
    for template, slots, unit in structure.calls:
        args = [values[slot] if slot >= 0 else inputs[~slot] for slot in slots]
        copy = copier.call(template.function, args, unit)
        nodes += copy.nodes
        values += copy.results
    function = drop_unused(Function((), tuple(nodes), tuple(values[i] for i in structure.results)), _is_idle)
    used = set(function.captures)
    return replace(function, params=tuple(x for x in inputs if is_computed(x) and x in used))


def _is_idle(node: Node) -> bool:
    """A node that could fail was checked when it was called."""
    return node.token is None and not any(inner.op.stateful for inner in node.walk())


def with_new_sizes(type: Type) -> Type:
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

    def call(self, function: Function, args: Sequence[Value], unit: tuple[str, int] | None) -> Function:
        self._copies, self._unit = dict(zip(function.params, args)), unit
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
        new = {value: Value(with_new_sizes(value.type), value.name) for value in values}
        self._copies.update(new)
        return tuple(new.values())

    def _used(self, values: Iterable[Value]) -> tuple[Value, ...]:
        copies, cells = self._copies, self._cells
        return tuple(
            [cells.setdefault(x.name, x) if isinstance(x, Cell) else copies.get(x, x) for x in values]
        )
