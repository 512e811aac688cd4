"""Makes one product of a sum of products, by joining their factors.

That sum is the gradient of a weight that several steps share. Each of its terms is as large as the weight,
and sums over only one small batch.
"""

from __future__ import annotations

import numpy as np

from graphkit.compiler.ir import Constant, Dim, Function, Node, TensorType, Value, is_fixed
from graphkit.compiler.patterns import columns_of
from graphkit.compiler.rewrite import Rewriter, sole_users
from graphkit.graph import dtypes
from graphkit.graph.registry import OPS

_GRADIENT = {"transpose_a": True, "transpose_b": False}
_USUAL_BATCH = 64  # For one that is not known yet.


def merge_products(function: Function) -> Function:
    return _Merger().function(function) if any(map(_is_short, function.walk())) else function


def _is_short(node: Node) -> bool:
    """Whether copying its factors costs less than storing its result."""
    if node.op.name != "MatMul" or node.attrs != _GRADIENT or node.outputs[0].dtype is not dtypes.float32:
        return False
    (depth, _), rows, columns = node.inputs[0].type.shape or (None, None), *map(columns_of, node.inputs)
    if rows is None or columns is None or node.cells:
        return False
    return (depth if isinstance(depth, int) else _USUAL_BATCH) * (rows + columns) < rows * columns


class _Merger(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._terms: dict[Node, list[Node]] = {}  # For each sum, the products to merge.
        self._merged: set[Node] = set()

    def function(self, function: Function) -> Function:
        users = sole_users(function)
        for node in function.nodes:
            if node.op.name == "AddN":
                makers = [function.makers.get(value) for value in node.inputs if value in users]
                if len(terms := [maker for maker in makers if maker and _is_short(maker)]) > 1:
                    self._terms[node] = terms
                    self._merged.update(terms)
        return super().function(function)

    def step(self, node: Node) -> None:
        if node in self._terms:
            terms, (total,) = self._terms[node], node.outputs
            factors = [self._joined([term.inputs[i] for term in terms], node) for i in range(2)]
            product = self.add(terms[0].op, factors, total.type, terms[0], _GRADIENT)
            others = self.values(v for v in node.inputs if all(v is not term.outputs[0] for term in terms))
            self.substitutes[total] = (
                self.add(node.op, [product, *others], total.type, node) if others else product
            )
        elif node not in self._merged:
            super().step(node)

    def _joined(self, factors: list[Value], beside: Node) -> Value:
        depths = tuple((factor.type.shape or (Dim(),))[0] for factor in factors)
        shape = sum(depths) if is_fixed(depths) else Dim(), columns_of(factors[0]) or 0
        axis = Constant(np.zeros((), np.int32), dtypes.int32)
        return self.add(
            OPS["ConcatV2"], [*self.values(factors), axis], TensorType(dtypes.float32, shape), beside
        )
