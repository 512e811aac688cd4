"""Has gathers, scatters and labels follow TensorFlow's GPU kernels, which take any index."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.primitives import lenient
from graphkit.compiler.rewrite import with_control


def tolerate_indices(function: Function, applies: Callable[[Node], bool]) -> Function:
    """A loop or branch runs whole on one device. Strings and datasets' functions are always on the CPU."""

    def changed(node: Node) -> Node:
        if node.op.lenient and node.outputs[0].dtype.kind not in "SO":
            return replace(node, op=lenient(node.op))
        return with_control(node, lambda region: tolerate_indices(region, lambda inner: True))

    def is_changed(node: Node) -> bool:
        return any(inner.op.lenient for inner in node.walk()) and applies(node)

    return replace(function, nodes=tuple(changed(n) if is_changed(n) else n for n in function.nodes))
