"""Stops XLA from repeating cheap work on a CPU.

There, XLA copies a chain of elementwise ops into each of its users. The cell state of an unrolled LSTM is
one chain through all steps, so every step would compute all earlier ones again, and compile them again.
"""

from __future__ import annotations

from collections import Counter

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.primitives import BARRIER
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite

_MOST_SOURCES = 3
"""A chain may combine this many results of products or loops. Each barrier costs a pass over memory."""


def place_barriers(function: Function) -> Function:
    cuts: set[Value] = set()
    _find_cuts(function, cuts)

    def cut(rewriter: Rewriter, node: Node) -> Replacement:
        if cuts.isdisjoint(node.outputs):
            return None
        return [rewriter.add(BARRIER, [v], v.type, node) if v in cuts else v for v in rewriter.keep(node)]

    return rewrite(function, cut)


def _find_cuts(function: Function, cuts: set[Value]) -> None:
    """Add the values to compute once: those with several users that combine too many sources."""
    users = Counter(value for node in function.nodes for value in set(node.uses))
    sources: dict[Value, set[Value]] = {}
    for node in function.nodes:
        for region in node.regions.values():
            _find_cuts(region, cuts)
        is_source = bool(node.regions or node.op.cost)
        combined: set[Value] = set() if is_source else set().union(*(sources.get(v, ()) for v in node.uses))
        for value in node.outputs:
            if len(combined) > _MOST_SOURCES and users[value] > 1 and value.dtype.is_floating:
                cuts.add(value)
            sources[value] = {value} if is_source or value in cuts else combined
