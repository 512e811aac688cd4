"""The dtype of each list's elements, which only the nodes that write or read them know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from graphkit.compiler.ir import Function, Node, Value
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

_ITEM = {"ListSet": 2, "ListUnstack": 1, "ListScatter": 2, "ListSplit": 1}


def _alike(node: Node) -> Iterator[Iterable[Value]]:
    """Groups of values, in each of which the lists hold one kind of element."""
    if "body" in node.regions:
        body = node.regions["body"]
        yield from zip(node.inputs, node.outputs, node.regions["cond"].params, body.params, body.results)
    elif node.regions:
        yield from zip(node.outputs, *(branch.results for branch in node.regions.values()))
    else:
        yield (*node.inputs, *node.outputs)


def element_dtypes(function: Function) -> dict[Value, DType]:
    """A list that nothing writes or reads counts as float32."""
    linked: dict[Value, list[Value]] = defaultdict(list)
    pending: list[tuple[Value, DType]] = []
    for node in function.walk():
        for group in _alike(node):
            lists = [value for value in group if value.dtype is dtypes.variant]
            for value in lists:
                linked[value] += lists
        if node.op.name in _ITEM:
            pending.append((node.inputs[0], node.inputs[_ITEM[node.op.name]].dtype))
        elif node.op.name.startswith("List") and "element_dtype" in node.attrs:
            pending.append((node.inputs[0], node.attrs["element_dtype"]))
    found: dict[Value, DType] = {}
    while pending:
        value, dtype = pending.pop()
        if value not in found:
            found[value] = dtype
            pending += [(other, dtype) for other in linked[value]]
    return defaultdict(lambda: dtypes.float32, found)
