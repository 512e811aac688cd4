"""Gathers elementwise nodes that feed one another into Group nodes, each of which passes over memory once.

An optimizer's update of a variable and its slots becomes one, and so does a recurrent cell's arithmetic.
A group runs in the place of its last node, so it grows until another node needs its results or variables.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.patterns import alike
from graphkit.compiler.primitives import GROUP
from graphkit.compiler.rewrite import outlined, with_control

_MOST_NODES, _MOST_INPUTS = 32, 16


@dataclass(eq=False)
class _Group:
    like: Value
    places: list[int] = field(default_factory=list)
    inputs: set[Value] = field(default_factory=set)
    outputs: set[Value] = field(default_factory=set)
    writes: set[Value] = field(default_factory=set)


def group_elementwise(function: Function, is_step: Callable[[Node], bool]) -> Function:
    nodes = [with_control(node, lambda region: group_elementwise(region, is_step)) for node in function.nodes]
    last_uses = {value: i for i, node in enumerate(nodes) for value in node.uses}
    last_uses |= dict.fromkeys(function.results, len(nodes))
    placed: list[Node | None] = list(nodes)
    for group in _Grouper(nodes, is_step).groups:
        if len(places := sorted(group.places)) > 1:
            members, inside = [nodes[i] for i in places], set(places)
            written = [node.outputs[0] for node in members if node.writes]
            needed = [v for n in members for v in n.outputs if last_uses.get(v, places[0]) not in inside]
            for i in places:
                placed[i] = None
            placed[places[-1]] = outlined(GROUP, members, tuple(dict.fromkeys([*written, *needed])))
    return replace(function, nodes=tuple(filter(None, placed)))


def _may_fail(node: Node) -> bool:
    return node.op.checks and node.outputs[0].dtype.is_integer


class _Grouper:
    def __init__(self, nodes: list[Node], is_step: Callable[[Node], bool]) -> None:
        self.groups: list[_Group] = []
        self._makers: dict[Value, _Group] = {}  # Also of the variables that they write.
        self._readers: dict[Value, list[_Group]] = defaultdict(list)
        self._open: set[_Group] = set()
        self._writing: list[_Group] = []
        self._checking: list[_Group] = []
        for place, node in enumerate(nodes):
            needed = [self._makers[value] for value in node.uses if value in self._makers]
            needed += [group for cell in node.writes for group in self._readers.pop(cell, ())]
            if node.writes_variables:  # A write stays on its side of whatever may fail.
                self._close(self._checking)
            if not (joins := is_step(node)) or _may_fail(node):
                self._close(self._writing)
            if joins:
                self._add(place, node, [group for group in dict.fromkeys(needed) if group in self._open])
            else:
                self._close(list(self._open) if node.has_effects else needed)

    def _close(self, groups: list[_Group]) -> None:
        self._open.difference_update(groups)
        groups.clear()

    def _add(self, place: int, node: Node, needed: Iterable[_Group]) -> None:
        group = _Group(node.outputs[0], [place], set(node.inputs), set(node.outputs), set(node.writes))
        for other in needed:
            self._open.remove(other)
            outputs = group.outputs | other.outputs
            inputs = (group.inputs | other.inputs) - outputs
            is_small = len(group.places) + len(other.places) <= _MOST_NODES and len(inputs) <= _MOST_INPUTS
            if is_small and alike(group.like, other.like) and group.writes.isdisjoint(other.writes):
                group.places += other.places
                group.inputs, group.outputs, group.writes = inputs, outputs, group.writes | other.writes
                if other in self._checking:
                    self._checking.append(group)
                other.places = []
        self.groups.append(group)
        self._open.add(group)
        self._makers.update(dict.fromkeys((*group.outputs, *group.writes), group))
        for value in group.inputs:
            self._readers[value].append(group)
        self._writing += [group] * bool(group.writes)
        self._checking += [group] * _may_fail(node)
