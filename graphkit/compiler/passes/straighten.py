"""Leaves the executor only the nodes that do something, in their final order.

It inlines segments and the branches that known flags choose, and drops identities and tokens.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from graphkit.compiler.ir import Cell, Constant, Function, Node, Value
from graphkit.compiler.passes.fold import fold_node
from graphkit.compiler.primitives import COND, NO_OP, SEGMENT
from graphkit.compiler.rewrite import Replacement, Rewriter


def straighten(function: Function, flags: Mapping[Value, Constant]) -> Function:
    straightener = _Straightener()
    straightener.substitutes.update(flags)
    return replace(straightener.function(function), params=function.params)


class _Straightener(Rewriter):
    def step(self, node: Node) -> None:
        if node.op is NO_OP:
            return
        taken = self._taken(node)
        # A variable among a region's results must be read when the region ends.
        if taken is not None and not any(isinstance(value, Cell) for value in taken.results):
            self.inline(taken)
            self.substitutes.update(zip(node.outputs, self.values(taken.results)))
        else:
            super().step(replace(node, after=(), token=None) if node.after or node.token else node)

    def _taken(self, node: Node) -> Function | None:
        if node.op is COND:
            (predicate,) = self.values(node.inputs)
            if isinstance(predicate, Constant) and predicate.array.size == 1:
                return node.regions["then_branch" if predicate.array.item() else "else_branch"]
        return node.regions["body"] if node.op is SEGMENT else None

    def visit(self, node: Node) -> Replacement:
        is_identity = node.op.moves_data and node.op.elementwise and not node.cells
        return node.inputs if is_identity else fold_node(self, node)
