"""Has every sum of 16-bit floats made in float32. NumPy would add in 16 bits, where 256 + 1 is 256."""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.ir import Function, Node, TensorType, Type, Value
from graphkit.compiler.primitives import CAST
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph import dtypes


def widen_sums(function: Function) -> Function:
    return rewrite(function, _widened)


def _is_narrow(value: Value) -> bool:
    return value.dtype.is_floating and value.dtype.size == 2


def _wide(value: Value) -> Type:
    return TensorType(dtypes.float32, value.type.shape) if _is_narrow(value) else value.type


def _widened(rewriter: Rewriter, node: Node) -> Replacement:
    if not node.op.accumulates or not any(map(_is_narrow, node.inputs)):
        return None

    def cast(value: Value, type: Type) -> Value:
        if type.dtype is value.dtype:
            return value
        return rewriter.add(CAST, [value], type, node, {"DstT": type.dtype})

    inputs = tuple(cast(value, _wide(value)) for value in node.inputs)
    sums = rewriter.retyped(replace(node, inputs=inputs), map(_wide, node.outputs))
    return [cast(total, output.type) for total, output in zip(sums, node.outputs)]
