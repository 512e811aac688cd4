"""Computes once what two pure nodes would both compute."""

from __future__ import annotations

from collections.abc import Hashable

from graphkit.compiler import structure
from graphkit.compiler.ir import Constant, Function, Node, Value
from graphkit.compiler.rewrite import Replacement, Rewriter
from graphkit.compiler.staging import is_small


def dedupe(function: Function) -> Function:
    return _Deduper().function(function)


def _key(value: Value) -> Hashable:
    return structure.of_array(value.array) if isinstance(value, Constant) and is_small(value) else value


class _Deduper(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[Hashable, Node] = {}

    def function(self, function: Function) -> Function:
        outer, self._seen = self._seen, {}  # A region may not run, so it shares nothing with the rest.
        found = super().function(function)
        self._seen = outer
        return found

    def visit(self, node: Node) -> Replacement:
        if not node.is_movable:
            return None
        key = structure.of_operation(node), node.device, *map(_key, node.inputs)
        first = self._seen.setdefault(key, node)
        return None if first is node else first.outputs
