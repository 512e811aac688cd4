"""Finding patterns of ops in a graph, as the Object Detection API does before it exports for TF Lite."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export

_MODULE = "contrib.quantize.python.graph_matcher"


@export(f"{_MODULE}.MatchResult")
class MatchResult:
    """The op and the tensor that each pattern took, by the pattern or its name, or else None."""

    def __init__(self) -> None:
        self._found: dict[Any, tuple[Operation, Tensor | None]] = {}

    def add(self, pattern: Any, op: Operation, tensor: Tensor | None) -> None:
        self._found[pattern] = self._found[pattern.name or pattern] = op, tensor

    def merge_from(self, other_match_result: MatchResult) -> None:
        self._found |= other_match_result._found

    def get_op(self, pattern_or_name: Any) -> Operation | None:
        return self._found.get(pattern_or_name, (None, None))[0]

    def get_tensor(self, pattern_or_name: Any) -> Tensor | None:
        return self._found.get(pattern_or_name, (None, None))[1]


@export(f"{_MODULE}.Pattern")
class Pattern:
    def match(self, op: Operation, tensor: Tensor | None) -> MatchResult | None:
        raise NotImplementedError(f"{type(self).__name__} must define match")


@export(f"{_MODULE}.OpTypePattern")
class OpTypePattern(Pattern):
    """`op_type` is `*`, or types with `|` between them. Without `inputs`, any will do."""

    def __init__(
        self, op_type: str, name: str | None = None, inputs: Any = None, ordered_inputs: bool = True
    ) -> None:
        self.name, self._types, self._ordered = name, op_type.split("|"), ordered_inputs
        self._inputs = [each if isinstance(each, Pattern) else OpTypePattern(each) for each in inputs or ()]

    def match(self, op: Operation, tensor: Tensor | None) -> MatchResult | None:
        if {"*", op.type}.isdisjoint(self._types) or len(self._inputs) not in (0, len(op.inputs)):
            return None
        for order in [self._inputs] if self._ordered else itertools.permutations(self._inputs):
            found = MatchResult()
            found.add(self, op, tensor)
            for pattern, x in zip(order, op.inputs):
                if (part := pattern.match(x.op, x)) is None:
                    break
                found.merge_from(part)
            else:
                return found
        return None


@export(f"{_MODULE}.OneofPattern")
class OneofPattern(Pattern):
    def __init__(self, sub_patterns: Sequence[Pattern]) -> None:
        self._choices = sub_patterns

    def match(self, op: Operation, tensor: Tensor | None) -> MatchResult | None:
        return next(filter(None, (choice.match(op, tensor) for choice in self._choices)), None)


@export(f"{_MODULE}.GraphMatcher")
class GraphMatcher:
    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern

    def match_op(self, op: Operation) -> MatchResult | None:
        return self._pattern.match(op, None)

    def match_ops(self, ops: Iterable[Operation]) -> Iterator[MatchResult]:
        return filter(None, map(self.match_op, ops))

    def match_graph(self, graph: Graph) -> Iterator[MatchResult]:
        return self.match_ops(graph.get_operations())
