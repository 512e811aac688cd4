"""Drops the checks of the list indices that a counted loop cannot get wrong.

On a GPU each such check is a kernel per turn, and a program with any check makes its run wait for it.
"""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.ir import Function, ListType, Node, Value
from graphkit.compiler.primitives import WHILE, unchecked
from graphkit.compiler.rewrite import with_control
from graphkit.compiler.trips import course_in, source


def prove_indices(function: Function) -> Function:
    def proved(node: Node) -> Node:
        node = with_control(node, prove_indices)
        if node.op is not WHILE or not isinstance(node.attrs["bound"], int):
            return node
        body = node.regions["body"]
        nodes = [replace(n, op=unchecked(n.op)) if _is_safe(n, node, function) else n for n in body.nodes]
        return replace(node, regions={**node.regions, "body": replace(body, nodes=tuple(nodes))})

    return replace(function, nodes=tuple(map(proved, function.nodes)))


def _is_safe(node: Node, loop: Node, around: Function) -> bool:
    is_write = node.op.name == "ListSet" and not node.attrs["accumulate"]
    if not is_write and not (node.op.name == "ListGet" and node.attrs["checked"]):
        return False
    handle, course = node.inputs[0], course_in(loop, node.inputs[1])
    if course is None or not isinstance(handle.type, ListType) or not isinstance(handle.type.length, int):
        return False
    ends = course.start, course.start + course.step * (loop.attrs["bound"] - 1)
    if not all(0 <= end < handle.type.length for end in ends):
        return False
    return not is_write or (course.step != 0 and _is_only_writer(node, handle, loop, around))


def _is_only_writer(node: Node, handle: Value, loop: Node, around: Function) -> bool:
    """Whether the list starts empty, and each turn takes it as this node left it."""
    body = loop.regions["body"]
    if (carried := source(handle, body)) not in body.params:
        return False
    place = body.params.index(carried)
    first = around.makers.get(source(loop.inputs[place], around))
    is_empty = first is not None and first.op.name == "ListReserve"
    return is_empty and source(body.results[place], body) is node.outputs[0]
