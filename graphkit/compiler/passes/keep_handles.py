"""Has the handle of each queue, reader, table or iterator looked up once, and not at every run."""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.primitives import PREPARED
from graphkit.compiler.rewrite import outlined, with_control
from graphkit.graph import dtypes


def keep_handles(function: Function) -> Function:
    return replace(function, nodes=tuple(map(_kept, function.nodes)))


def _kept(node: Node) -> Node:
    is_handle = not node.uses and [value.dtype for value in node.outputs] == [dtypes.resource]
    is_handle = is_handle and node.is_effect and not node.regions
    return outlined(PREPARED, [node], node.outputs) if is_handle else with_control(node, keep_handles)
