"""Replaces each uniform draw that cannot change the results with zeros, as in dropout that is switched off.

It follows the arithmetic and not the tag of the layer, which a graph from TensorFlow's files lacks.
"""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from graphkit.compiler.ir import Constant, Function, Node, Value
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph.registry import OPS

Users = dict[Value, list[Node | None]]
"""None stands for the end of a function, which may do anything with its results."""


def drop_idle_dropout(function: Function) -> Function:
    users: Users = defaultdict(list)
    for node in function.walk():
        for value in node.inputs:
            users[value].append(node)
    for region in (function, *(region for node in function.walk() for region in node.regions.values())):
        for value in region.results:
            users[value].append(None)

    def zeros(rewriter: Rewriter, node: Node) -> Replacement:
        if node.op.name != "RandomUniform" or not _is_inert(node.outputs[1], 0.0, 1.0, users):
            return None
        (stream, shape), draw = node.inputs, node.outputs[1]
        zero = Constant(np.zeros((), draw.dtype.numpy), draw.dtype)
        return [stream, rewriter.add(OPS["Fill"], [shape, zero], draw.type, node)]

    return rewrite(function, zeros)


def _is_inert(value: Value, low: float, high: float, users: Users) -> bool:
    """Whether every use of a value gives one result for all its elements in [low, high)."""
    return all(node is not None and _is_inert_in(node, value, low, high, users) for node in users[value])


def _is_inert_in(node: Node, value: Value, low: float, high: float, users: Users) -> bool:
    if node.op.name == "Floor":
        return high <= math.floor(low) + 1
    others = [x for x in node.inputs if x is not value]
    if len(others) != 1 or not isinstance(others[0], Constant) or others[0].array.size != 1:
        return False
    other = others[0].array.item()
    if node.op.name in ("Add", "AddV2"):
        return _is_inert(node.outputs[0], low + other, high + other, users)
    if node.op.name == "Mul" and other > 0:
        return _is_inert(node.outputs[0], low * other, high * other, users)
    return node.op.name == "GreaterEqual" and node.inputs[0] is value and other <= low
