"""Mixed precision: float32 products and convolutions take factors of bfloat16, and still sum in float32."""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.ir import Function, Node, TensorType, Value
from graphkit.compiler.passes.dedupe import dedupe
from graphkit.compiler.primitives import CAST, IN_BFLOAT16, mixed
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph import dtypes
from graphkit.graph.registry import OPS, Bilinear


def _can_mix(node: Node) -> bool:
    """A depthwise convolution waits for memory, and would gain nothing."""
    is_dense = node.op.bilinear in (Bilinear.PRODUCT, Bilinear.CONVOLUTION)
    return is_dense and node.outputs[0].dtype is dtypes.float32


def mix_precision(function: Function) -> Function:
    """For every way of running. It alone decides the numbers, as float32 holds such products exactly."""

    def marked(rewriter: Rewriter, node: Node) -> Replacement:
        return rewriter.keep(replace(node, op=mixed(node.op))) if _can_mix(node) else None

    return rewrite(function, marked)


def round_factors(function: Function) -> Function:
    """For kernels that only take float32: moves each node's rounding into nodes of its own."""

    def rounded(rewriter: Rewriter, node: Node) -> Replacement:
        def through_bfloat16(value: Value) -> Value:
            for dtype in (dtypes.bfloat16, dtypes.float32) if value.dtype is dtypes.float32 else ():
                value = rewriter.add(
                    CAST, [value], TensorType(dtype, value.type.shape), node, {"DstT": dtype}
                )
            return value

        if not node.op.rounds_factors:
            return None
        inputs = tuple(map(through_bfloat16, node.inputs))
        return rewriter.keep(replace(node, op=OPS[node.op.name], inputs=inputs))

    if not any(node.op.rounds_factors for node in function.walk()):
        return function
    return dedupe(rewrite(function, rounded))


def use_bfloat16(function: Function, convolutions: bool) -> Function:
    """For a device that multiplies bfloat16 faster: has the products say that their factors fit in it."""

    def marked(rewriter: Rewriter, node: Node) -> Replacement:
        is_convolution = node.op.bilinear is Bilinear.CONVOLUTION
        if not _can_mix(node) or (is_convolution and not convolutions):
            return None
        attrs = {"op": node.op.name, "attrs": node.attrs, "is_convolution": is_convolution}
        return rewriter.keep(replace(node, op=replace(IN_BFLOAT16, static=node.op.static), attrs=attrs))

    return rewrite(function, marked)
