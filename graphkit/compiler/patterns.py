"""Recognizes the small pieces of a function that several passes look for."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphkit.compiler.ir import Cell, Constant, Dim, Function, Node, Value, is_fixed
from graphkit.compiler.native import PACK
from graphkit.graph.registry import Sizes

Weights = Sequence[int | Cell]
"""What later runs are likely to get again, unchanged: variables, or the places of parameters."""


def shape_of(value: Value) -> Sizes:
    assert is_fixed(value.type.shape)
    return value.type.shape


def is_reshape(node: Node) -> bool:
    return node.op.name in ("Reshape", "Squeeze", "ExpandDims", "Identity", "StopGradient")


def alike(a: Value, b: Value) -> bool:
    """Whether two shapes are equal or, where sizes are not known yet, likely to be."""
    first, second = a.type.shape, b.type.shape
    if first == second or first is None or second is None or len(first) != len(second):
        return first == second
    return all(
        m == n or ((isinstance(m, Dim) or isinstance(n, Dim)) and 1 not in (m, n))
        for m, n in zip(first, second)
    )


def columns_of(value: Value) -> int | None:
    """The size of the last axis, if that is known."""
    last = (value.type.shape or ())[-1:]
    return last[0] if last and is_fixed(last) else None


def other_operand(node: Node, value: Value, *ops: str) -> Value | None:
    """What one of these ops combines a value with, if the result has the value's own shape."""
    if node.op.name not in ops or len(node.inputs) != 2 or not alike(node.outputs[0], value):
        return None
    return node.inputs[node.inputs[0] is value]


def per_column(node: Node, value: Value, *ops: str) -> Value | None:
    """The other operand, if it has one number for each place along the value's last axis."""
    other, columns = other_operand(node, value, *ops), columns_of(value)
    if other is None or not is_fixed(other.type.shape) or node.attrs.get("data_format", "NHWC") != "NHWC":
        return None
    return other if columns_of(other) == columns == math.prod(other.type.shape) else None


def bias_of(node: Node, value: Value) -> Value | None:
    return per_column(node, value, "BiasAdd", "Add", "AddV2")


class Invariants:
    """What a function cheaply computes from its weights and constants alone, and so at every run alike."""

    def __init__(self, function: Function, weights: Weights) -> None:
        self._values = {function.params[w] if isinstance(w, int) else w for w in weights}
        self.nodes: list[Node] = []
        for node in function.nodes:
            if node.is_pure and _keeps_size(node) and all(value in self for value in node.inputs):
                self._values.update(node.outputs)
                self.nodes.append(node)

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, Constant) or value in self._values


def _keeps_size(node: Node) -> bool:
    """Whether it cannot fail, and its result is about as large as a weight."""
    if node.op is PACK or is_reshape(node) or node.op.name == "Transpose":
        return node.outputs[0].dtype.is_floating
    is_arithmetic = node.op.elementwise and not node.op.checks and node.outputs[0].dtype.is_floating
    return is_arithmetic and any(value.type.shape == node.outputs[0].type.shape for value in node.inputs)
