"""Drops the sum that undoes a broadcast, where the sizes show that nothing was broadcast.

Gradients are full of these, as they are built before anyone knows the sizes. A user's reshape is left even
if it seems to change nothing, as `set_shape` may have been wrong.
"""

from __future__ import annotations

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite


def simplify(function: Function) -> Function:
    return rewrite(function, _simplified)


def _simplified(rewriter: Rewriter, node: Node) -> Replacement:
    if not node.op.undoes_broadcast or not node.is_movable:
        return None
    shape = node.inputs[0].type.shape
    return node.inputs[:1] if shape is not None and shape == node.outputs[0].type.shape else None
