"""Folds a normalization with fixed statistics into the weights and the bias of the layer before it.

`prepare_weights` then takes that arithmetic out of the step. A frozen graph's scaling of each channel is
the same thing, and is folded too.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphkit.compiler.ir import Constant, Function, Node, TensorType, Value, is_fixed
from graphkit.compiler.patterns import Invariants, Weights, bias_of, columns_of, per_column, shape_of
from graphkit.compiler.rewrite import Rewriter, sole_users
from graphkit.graph import dtypes
from graphkit.graph.registry import OPS, Sizes

_LAYERS = ("MatMul", "Conv2D", "Conv3D", "DepthwiseConv2dNative")


def fold_batch_norm(function: Function, weights: Weights) -> Function:
    invariants, users = Invariants(function, weights), sole_users(function)
    chains = [
        [node, *_followers(node, users, invariants)] for node in function.nodes if _is_layer(node, invariants)
    ]
    folded = [chain for chain in chains if any(map(_scales, chain[1:]))]
    return _Folder(folded).function(function) if folded else function


def _is_layer(node: Node, invariants: Invariants) -> bool:
    if node.op.name not in _LAYERS or node.inputs[1] not in invariants or node.attrs.get("transpose_b"):
        return False
    if not is_fixed(node.inputs[1].type.shape) or columns_of(node.outputs[0]) is None:
        return False
    return node.attrs.get("data_format", "NHWC").endswith("C") and node.outputs[0].dtype is dtypes.float32


def _is_normalization(node: Node) -> bool:
    is_batch_norm = node.op.name in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
    is_batch_norm = is_batch_norm and all(is_fixed(vector.type.shape) for vector in node.inputs[1:])
    return is_batch_norm and not node.attrs["is_training"] and node.attrs["data_format"] == "NHWC"


def _scales(node: Node) -> bool:
    return node.op.name == "Mul" or _is_normalization(node)


def _followers(layer: Node, users: dict[Value, Node], invariants: Invariants) -> Iterator[Node]:
    """The shifts and scalings after a layer. Two shifts in a row stay apart, as one may be an epsilon."""
    value, was_shift = layer.outputs[0], False
    while (node := users.get(value)) and all(x is value or x in invariants for x in node.inputs):
        is_shift = bias_of(node, value) is not None and not was_shift
        if not (is_shift or _is_normalization(node) or per_column(node, value, "Mul")):
            return
        yield node
        value, was_shift = node.outputs[0], node.op.name != "Mul"


class _Folder(Rewriter):
    """Each chain is replaced where it ends, when all its vectors have been made."""

    def __init__(self, chains: list[list[Node]]) -> None:
        super().__init__()
        self._members = {node for chain in chains for node in chain}
        self._chains = {chain[-1]: chain for chain in chains}

    def step(self, node: Node) -> None:
        if node not in self._members:
            return super().step(node)
        if _is_normalization(node):
            reserved = Constant(np.zeros((), np.float32), dtypes.float32)
            self.substitutes.update(zip(node.outputs[1:], [*self.values(node.inputs[3:]) * 2, reserved]))
        if node in self._chains:
            self.substitutes[node.outputs[0]] = self._folded(*self._chains[node])

    def _folded(self, layer: Node, *followers: Node) -> Value:
        (x, weights), result = self.values(layer.inputs), layer.outputs[0]
        columns = (columns_of(result) or 0,)

        def of(op: str, a: Value, *others: Value) -> Value:
            return self.add(OPS[op], [a, *others], a.type, layer)

        def shaped(value: Value, shape: Sizes) -> Value:
            if shape_of(value) == shape:
                return value
            sizes = Constant(np.array(shape, np.int32), dtypes.int32)
            return self.add(OPS["Reshape"], [value, sizes], TensorType(value.dtype, shape), layer)

        bias: Value = Constant(np.zeros(columns, np.float32), dtypes.float32)
        for before, node in zip([layer, *followers], followers):
            vectors = [shaped(v, columns) for v in self.values(node.inputs) if v is not before.outputs[0]]
            if _is_normalization(node):
                scale, offset, mean, variance = vectors
                epsilon = Constant(np.array(node.attrs["epsilon"], np.float32), dtypes.float32)
                factor = of("Mul", scale, of("Rsqrt", of("AddV2", variance, epsilon)))
                bias = of("AddV2", of("Mul", of("Sub", bias, mean), factor), offset)
            elif _scales(node):
                factor, bias = vectors[0], of("Mul", bias, vectors[0])
            else:
                bias = of("AddV2", bias, vectors[0])
                continue
            is_depthwise = layer.op.name.startswith("Depthwise")
            weights = of("Mul", weights, shaped(factor, shape_of(weights)[-2:]) if is_depthwise else factor)
        (product,) = self.retyped(replace(layer, inputs=(x, weights)), [result.type])
        return of("AddV2", product, bias)
