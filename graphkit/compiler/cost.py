"""How much work and memory a specialized function needs, from its types alone."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from graphkit.compiler.formula import UPDATE
from graphkit.compiler.ir import Function, ListType, Node, Type, Value, is_fixed
from graphkit.compiler.primitives import GUARD

_UNKNOWN_TURNS = 10


@dataclass(frozen=True)
class Work:
    """What one run does."""

    nodes: int = 0
    elements: int = 0  # Of the nodes' outputs.
    multiply_adds: int = 0

    def __add__(self, other: Work) -> Work:
        return Work(
            self.nodes + other.nodes, self.elements + other.elements, self.multiply_adds + other.multiply_adds
        )

    def __mul__(self, times: int) -> Work:
        return Work(self.nodes * times, self.elements * times, self.multiply_adds * times)


def work_of(nodes: Iterable[Node]) -> Work:
    return sum(map(_work, nodes), Work())


def _work(node: Node) -> Work:
    if node.regions:
        inner = work_of(inner for region in node.regions.values() for inner in region.nodes)
        return inner * (node.attrs.get("bound", 1) or _UNKNOWN_TURNS)
    inputs, outputs = ([_shape(value.type) for value in side] for side in (node.inputs, node.outputs))
    elements = 0 if node.op.writes_rows else sum(map(math.prod, outputs))
    return Work(1, elements, node.op.cost(inputs, outputs) if node.op.cost else 0)


def _shape(type: Type) -> tuple[int, ...]:
    return type.shape if is_fixed(type.shape) else ()


def bytes_of(type: Type | None) -> int:
    if isinstance(type, ListType):
        return (type.length if isinstance(type.length, int) else 1) * bytes_of(type.element)
    return 0 if type is None else math.prod(_shape(type)) * type.dtype.numpy.itemsize


def peak_bytes(function: Function) -> int:
    """The most memory that its own values hold at once, if each is freed at its last use.

    A write is left out, as it takes the place of the value that it replaces.
    """
    live: dict[Value, int] = {}
    held = peak = 0
    made = {v for v, node in function.makers.items() if not node.op.writes and node.op not in (GUARD, UPDATE)}

    def hold(values: Iterable[Value]) -> int:
        fresh = {value: bytes_of(value.type) for value in values if value in made and value not in live}
        live.update(fresh)
        return sum(fresh.values())

    held += hold(function.results)
    for node in reversed(function.nodes):
        held += hold((*node.outputs, *node.uses))
        peak = max(peak, held + max(map(peak_bytes, node.regions.values()), default=0))
        held -= sum(live.pop(value, 0) for value in node.outputs)
    return peak
