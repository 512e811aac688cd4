"""Makes each write keep the variable's old value if a check has failed, since XLA cannot stop half way."""

from __future__ import annotations

from collections import Counter

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.primitives import GUARD, POLL
from graphkit.compiler.rewrite import Replacement, Rewriter


def guard_writes(function: Function) -> Function:
    return _Guarder().function(function)


def _needs_guard(node: Node) -> bool:
    """A write by rows guards itself, as a choice between two tables would copy one. Streams need none."""
    return node.op.writes and not (node.op.writes_rows or node.op.state or node.op is POLL)


class _Guarder(Rewriter):
    """A value that is both assigned and used, as an optimizer's slot is, gets a guard as soon as it is made.

    Otherwise XLA computes it a second time for the use, and copies the old variable to do so.
    """

    def __init__(self) -> None:
        super().__init__()
        self._early: dict[Value, Value] = {}  # Each such value, with the old value of its variable.

    def function(self, function: Function) -> Function:
        uses = Counter(value for node in function.nodes for value in node.uses)
        for node in function.nodes:
            if node.op.overwrites:
                old, new = node.inputs
                if uses[new] > 1 and new in function.makers and old not in function.makers:
                    self._early[new] = self.substitutes.get(old, old)
        return super().function(function)

    def visit(self, node: Node) -> Replacement:
        olds = [self._early.get(value) for value in node.outputs]
        if _needs_guard(node):
            olds[0] = node.inputs[0]
        if not any(olds):
            return None
        pairs = zip(self.keep(node), olds)
        return [self.add(GUARD, [new, old], new.type, node) if old else new for new, old in pairs]
