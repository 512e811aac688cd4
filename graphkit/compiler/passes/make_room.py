"""Lets a run put an element in a full staging area, if the same run takes one out.

TensorFlow has the put wait on one thread for the get on another. Here the two run in turn.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from graphkit.compiler.ir import Function, Node

_PUTS = {
    "Unstage": "Stage",
    **{
        f"{kind}{get}": f"{kind}Stage"
        for kind in ("Map", "OrderedMap")
        for get in ("Unstage", "UnstageNoKey")
    },
}


def make_room(function: Function) -> Function:
    gets = (node for node in function.nodes if node.op.name in _PUTS)
    leaving = Counter((_PUTS[node.op.name], node.attrs["shared_name"]) for node in gets)

    def widened(node: Node) -> Node:
        extra = node.op.enqueues and leaving[node.op.name, node.attrs.get("shared_name")]
        if not extra or not node.attrs["capacity"]:
            return node
        return replace(node, attrs={**node.attrs, "capacity": node.attrs["capacity"] + extra})

    return replace(function, nodes=tuple(map(widened, function.nodes))) if leaving else function
