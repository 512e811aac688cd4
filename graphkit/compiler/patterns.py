"""Recognizes the small pieces of a specialized function that several passes look for."""

from __future__ import annotations

import math
from collections.abc import Iterable

from graphkit.compiler.ir import Constant, Function, Node, Value, is_fixed
from graphkit.compiler.native import PACK
from graphkit.graph.registry import Sizes


def shape_of(value: Value) -> Sizes:
    assert is_fixed(value.type.shape)
    return value.type.shape


def is_reshape(node: Node) -> bool:
    return node.op.name in ("Reshape", "Squeeze", "ExpandDims", "Identity", "StopGradient")


def other_operand(node: Node, value: Value, *ops: str) -> Value | None:
    """What one of these ops combines a value with, if the result has the value's own type."""
    if node.op.name not in ops or len(node.inputs) != 2 or node.outputs[0].type != value.type:
        return None
    return node.inputs[node.inputs[0] is value]


def per_column(node: Node, value: Value, *ops: str) -> Value | None:
    """The other operand, if it has one number for each place along the value's last axis."""
    other, columns = other_operand(node, value, *ops), shape_of(value)[-1:]
    if other is None or not columns or node.attrs.get("data_format", "NHWC") != "NHWC":
        return None
    return other if shape_of(other)[-1:] == columns == (math.prod(shape_of(other)),) else None


def bias_of(node: Node, value: Value) -> Value | None:
    return per_column(node, value, "BiasAdd", "Add", "AddV2")


class Invariants:
    """What a function cheaply computes from its weights and constants alone, and so at every run alike."""

    def __init__(self, function: Function, weights: Iterable[int]) -> None:
        self._values = {function.params[i] for i in weights}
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
