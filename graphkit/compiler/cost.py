"""How much memory a specialized function needs, from its types alone."""

from __future__ import annotations

import math
from collections.abc import Iterable

from graphkit.compiler.formula import UPDATE
from graphkit.compiler.ir import Function, ListType, Type, Value, is_fixed
from graphkit.compiler.primitives import GUARD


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
