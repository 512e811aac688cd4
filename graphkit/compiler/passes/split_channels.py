"""Takes an op on the three colours of each pixel apart into elementwise work on three arrays."""

from __future__ import annotations

from graphkit.compiler.ir import Function, Node, TensorType, Value
from graphkit.compiler.primitives import PER_CHANNEL
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph.registry import OPS


def split_channels(function: Function) -> Function:
    return rewrite(function, _split) if any(node.op.per_pixel for node in function.walk()) else function


def _split(rewriter: Rewriter, node: Node) -> Replacement:
    if not node.op.per_pixel or any(amount.type.shape != () for amount in node.inputs[1:]):
        return None
    (image, *amounts), (result,) = node.inputs, node.outputs
    plane = TensorType(result.dtype, result.type.shape and result.type.shape[:-1])
    before, after = (tuple(Value(plane) for _ in "rgb") for _ in range(2))
    rewriter.keep(Node(OPS["Unpack"], (image,), before, {"num": 3, "axis": -1}, node.origin))
    rewriter.keep(Node(PER_CHANNEL, (*before, *amounts), after, {"op": node.op.name}, node.origin))
    return [rewriter.add(OPS["Pack"], after, result.type, node, {"axis": -1})]
