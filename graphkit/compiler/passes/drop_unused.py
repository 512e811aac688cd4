"""Drops the nodes whose results nothing uses, unless they could fail: a run must still raise their errors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.rewrite import with_regions


def drop_unused(function: Function, may_drop: Callable[[Node], bool] | None = None) -> Function:
    """An export, whose steps are not the session's, has a rule of its own in `may_drop`."""
    used, kept = set(function.results), []
    for node in reversed(function.nodes):
        if not used.isdisjoint(node.outputs) or not (may_drop or _is_harmless)(node):
            kept.append(with_regions(node, lambda region: drop_unused(region, may_drop)))
            used.update(kept[-1].uses)
    return replace(function, nodes=tuple(reversed(kept)))


def _is_harmless(node: Node) -> bool:
    op = node.op
    return node.is_movable and (
        op.reads_shape_only or op.undoes_broadcast or (op.elementwise and not op.checks)
    )
