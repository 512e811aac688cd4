"""Computes small results whose inputs are all constants."""

from __future__ import annotations

from graphkit.compiler import kernels
from graphkit.compiler.ir import Constant, Function, Node
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.compiler.staging import is_small
from graphkit.graph import errors


def fold(function: Function) -> Function:
    return rewrite(function, fold_node)


def fold_node(rewriter: Rewriter, node: Node) -> Replacement:
    constants = [value for value in node.inputs if isinstance(value, Constant)]
    if len(constants) < len(node.inputs) or not node.outputs or not node.is_movable:
        return None
    if not all(is_small(value) and value.dtype.kind != "S" for value in node.outputs):
        return None
    try:
        kernels.validate(node, [kernels.spec_of(value.type, value.array) for value in constants])
        return folded(node)
    except errors.OpError:
        return None  # The run reports it, if it ever comes to this node.


def folded(node: Node) -> list[Constant]:
    """The outputs of a pure node whose inputs are constants that its rule accepts."""
    try:
        found = kernels.evaluate(node, [value.array for value in node.inputs if isinstance(value, Constant)])
    except Exception as error:
        raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
    return [Constant(array, output.dtype) for array, output in zip(found, node.outputs)]
