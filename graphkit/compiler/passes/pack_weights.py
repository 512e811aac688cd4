"""Packs weights in a node of their own, where a kernel would otherwise pack the same ones again and again.

That is so for weights that a step only reads, that a loop captures, or that several kernels share, as the
steps of an unrolled recurrent network do.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from graphkit.compiler.ir import Function, Node, TensorType, Value, is_computed
from graphkit.compiler.native import NATIVE, PACK, Packing
from graphkit.compiler.patterns import Invariants
from graphkit.compiler.primitives import WHILE
from graphkit.compiler.rewrite import Replacement, Rewriter

_Key = tuple[Value, Hashable]
"""Some weights, and the layout that a kernel wants them in."""


def pack_weights(function: Function, weights: Sequence[int]) -> Function:
    return _Packer(Invariants(function, weights)).function(function)


def _packing(node: Node) -> Packing | None:
    packing = node.attrs["routine"].packing if node.op is NATIVE else None
    return packing if packing and is_computed(node.inputs[1]) else None


def _wanted(node: Node) -> Iterator[tuple[_Key, Packing, Node]]:
    """The packings that a node, or one inside it, needs of values from outside."""
    for inner in node.walk():
        if (packing := _packing(inner)) and inner.inputs[1] in node.uses:
            yield (inner.inputs[1], packing.layout), packing, inner


class _Packer(Rewriter):
    def __init__(self, invariants: Invariants) -> None:
        super().__init__()
        self._invariants = invariants
        self._packed: dict[_Key, Value] = {}
        self._shared: set[_Key] = set()

    def function(self, function: Function) -> Function:
        outer = self._packed, self._shared
        counts = Counter(key for node in function.nodes if not node.regions for key, _, _ in _wanted(node))
        self._packed, self._shared = dict(self._packed), {key for key, count in counts.items() if count > 1}
        found = super().function(function)
        self._packed, self._shared = outer
        return found

    def step(self, node: Node) -> None:
        for key, packing, user in _wanted(node):
            repays = node.op is WHILE or key in self._shared or key[0] in self._invariants
            if repays and key not in self._packed:
                type = TensorType(key[0].dtype, (packing.size,))
                self._packed[key] = self.add(PACK, key[:1], type, user, {"packing": packing})
        super().step(node)

    def visit(self, node: Node) -> Replacement:
        packing = _packing(node)
        packed = packing and self._packed.get((node.inputs[1], packing.layout))
        if not packed:
            return None
        inputs = (node.inputs[0], packed, *node.inputs[2:])
        return self.keep(replace(node, inputs=inputs, attrs={**node.attrs, "packed": True}))
