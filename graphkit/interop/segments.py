"""Chooses the parts of a model with host steps that become StableHLO programs.

A program starts at a product or a convolution. Light work on what the host made stays with the host: decoded
images and sparse ids change in size with every request, and each size would cost a compile.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from graphkit.backends.xla.bounds.specializer import can_bound
from graphkit.compiler.ir import Function, Node, Value, is_computed
from graphkit.compiler.staging import stage
from graphkit.graph import dtypes


class Segment(NamedTuple):
    nodes: tuple[Node, ...]  # They include those that only prepare its weights, which others may have too.
    results: tuple[Value, ...]

    @property
    def function(self) -> Function:
        return Function((), self.nodes, self.results)


def is_heavy(node: Node) -> bool:
    return any(inner.op.cost or inner.op.bilinear for inner in node.walk())


def host_nodes(function: Function) -> set[Node]:
    """Those that XLA cannot run at any size."""
    obstacles = {node for node in stage(function).host if not node.regions and not can_bound(node)}
    has_text = lambda node: any(x.dtype.kind == "S" and is_computed(x) for x in (*node.uses, *node.outputs))
    return {node for node in function.nodes if not obstacles.isdisjoint(node.walk()) or has_text(node)}


def _lists(node: Node) -> list[Value]:
    return [value for value in (*node.uses, *node.outputs) if value.dtype is dtypes.variant]


def _sharing_lists(function: Function, start: Collection[Node]) -> set[Node]:
    """With all that touch a list of theirs, as a list never enters or leaves a program."""
    touching: dict[Value, list[Node]] = defaultdict(list)
    for node in function.nodes:
        for value in _lists(node):
            touching[value].append(node)
    found, pending = set(start), list(start)
    while pending:
        fresh = {other for value in _lists(pending.pop()) for other in touching.pop(value, ())} - found
        found |= fresh
        pending += fresh
    return found


def _levels(function: Function, host: Collection[Node]) -> dict[Node, int]:
    """Programs have the odd levels, as in `partition`. A node that uses only weights has none."""
    makers, late = function.makers, set[Node]()
    for node in function.nodes:
        if node not in host and (is_heavy(node) or any(makers.get(value) in late for value in node.uses)):
            late.add(node)
    late, params, levels = _sharing_lists(function, late), set(function.params), dict[Node, int]()
    for node in function.nodes:
        before = [levels[maker] for value in node.uses if (maker := makers.get(value)) in levels]
        if before or node in host or node.op.stateful or not params.isdisjoint(node.uses):
            is_compiled = node not in host and (node in late or all(level % 2 for level in before))
            level = max(before, default=0)
            levels[node] = level + (level % 2 != is_compiled)
    return levels


def steps_of(function: Function, host: Collection[Node]) -> list[Node | Segment]:
    """In the order in which they run."""
    host = _sharing_lists(function, host)
    levels, makers = _levels(function, host), function.makers
    crossing = {
        node
        for node in levels
        for value in _lists(node)
        if levels.get(makers[value], levels[node]) != levels[node] and node not in host
    }
    if crossing:
        return steps_of(function, host | crossing)
    steps: list[Node | Segment] = [node for node in function.nodes if node not in levels]
    for level in sorted(set(levels.values())):
        own = [node for node in function.nodes if levels.get(node) == level]
        if level % 2 == 0 or not any(map(is_heavy, own)):
            steps += own
            continue
        outside = {value for node, other in levels.items() if other != level for value in node.uses}
        outside.update(function.results)
        members, needed = [], set[Value]()
        for node in reversed(function.nodes):
            if levels.get(node) == level or (node not in levels and not needed.isdisjoint(node.outputs)):
                members.append(node)
                needed.update(node.uses)
        steps.append(
            Segment(tuple(reversed(members)), tuple(x for n in own for x in n.outputs if x in outside))
        )
    return steps
