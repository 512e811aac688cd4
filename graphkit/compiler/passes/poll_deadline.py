"""Makes every loop look at the clock now and then, for a run that has a time limit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from graphkit.compiler.ir import Cell, Function, Node, TensorType, Value
from graphkit.compiler.primitives import POLL, WHILE
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite
from graphkit.graph import dtypes

DEADLINE = Cell(TensorType(dtypes.int32, (4,)), "^deadline", lambda: np.zeros(4, np.int32))
"""The state of the polling, which each run supplies. No user's node can have this name."""


def poll_deadline(function: Function) -> Function:
    return rewrite(function, _polling)


def _polling(rewriter: Rewriter, node: Node) -> Replacement:
    if node.op is not WHILE:
        return None
    body, poll = node.regions["body"], Node(POLL, (DEADLINE,), (Value(DEADLINE.type),), {}, node.origin)
    return rewriter.keep(
        replace(node, regions={**node.regions, "body": replace(body, nodes=(poll, *body.nodes))})
    )
