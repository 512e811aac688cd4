"""Mixed precision: float32 products and convolutions take factors of bfloat16, and still sum in float32."""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.ir import Function, Node, TensorType, Value
from graphkit.compiler.primitives import CAST, IN_BFLOAT16
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph import dtypes


def _is_mixed(node: Node) -> bool:
    return node.op.bilinear and node.outputs[0].dtype is dtypes.float32


def round_factors(function: Function) -> Function:
    """For every way of running. It alone decides the numbers, as float32 holds such products exactly."""

    def rounded(rewriter: Rewriter, node: Node) -> Replacement:
        def through_bfloat16(value: Value) -> Value:
            for dtype in (dtypes.bfloat16, dtypes.float32) if value.dtype is dtypes.float32 else ():
                value = rewriter.add(
                    CAST, [value], TensorType(dtype, value.type.shape), node, {"DstT": dtype}
                )
            return value

        if not _is_mixed(node):
            return None
        return rewriter.keep(replace(node, inputs=tuple(map(through_bfloat16, node.inputs))))

    return rewrite(function, rounded)


def use_bfloat16(function: Function, convolutions: bool) -> Function:
    """For a device that multiplies bfloat16 faster: has the products say that their factors fit in it."""

    def marked(rewriter: Rewriter, node: Node) -> Replacement:
        is_convolution = "strides" in node.attrs
        if not _is_mixed(node) or (is_convolution and not convolutions):
            return None
        attrs = {"op": node.op.name, "attrs": node.attrs, "is_convolution": is_convolution}
        return rewriter.keep(replace(node, op=replace(IN_BFLOAT16, static=node.op.static), attrs=attrs))

    return rewrite(function, marked)
