"""Orders nodes as they were built, but for two kinds that run as late as the edges allow.

Writes come last. Before them come nodes that may wait on a queue, so that a check that fails ends the run.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from dataclasses import replace

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.rewrite import with_regions
from graphkit.graph import errors


def _lateness(node: Node) -> int:
    return 2 if node.writes_variables else node.op.enqueues or node.op.dequeues


def order(function: Function) -> Function:
    """Takes the nodes as they were built, where one may come before its inputs."""
    nodes, makers = function.nodes, function.makers
    followers: dict[Node, list[int]] = defaultdict(list)
    waiting = []
    for position, node in enumerate(nodes):
        earlier = {makers[value] for value in (*node.uses, *node.after) if value in makers}
        waiting.append(len(earlier))
        for maker in earlier:
            followers[maker].append(position)

    ready = sorted((_lateness(node), i) for i, node in enumerate(nodes) if not waiting[i])
    ordered = []
    while ready:
        node = nodes[heapq.heappop(ready)[1]]
        ordered.append(with_regions(node, order))
        for follower in followers[node]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, (_lateness(nodes[follower]), follower))
    if len(ordered) < len(nodes):
        stuck = next(node for node, count in zip(nodes, waiting) if count)
        raise errors.InvalidArgumentError.of("The graph has a cycle.", stuck.origin)
    return replace(function, nodes=tuple(ordered))
