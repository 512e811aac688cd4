"""Gathers nodes into the fewest Segment nodes, with the host's nodes between them.

Each node gets a level, and the levels run in order. The host has the even levels and XLA the odd ones:

    x = IteratorGetNext()      level 0, host
    y = MatMul(x, w)           level 1
    rows = Where(y > 0)        level 2, host, as its shape depends on data
    z = Gather(y, rows)        level 3
    s = Square(y)              level 1 at the earliest, but 3 if only z's users need it

A node first takes the earliest level of its kind that its edges allow. Then XLA's nodes sink to the last
level that their users allow, so that little crosses from one segment to the next, and a step's writes come
together in one segment.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace

from graphkit.compiler.ir import Cell, Constant, Function, Node, Value
from graphkit.compiler.primitives import NO_OP, SEGMENT
from graphkit.compiler.rewrite import Rewriter
from graphkit.compiler.staging import Staging
from graphkit.graph import dtypes

LONGEST = 16384
"""A longer segment is cut into pieces of half this many nodes, as XLA's time to compile grows faster."""

Edges = dict[Node, list[tuple[Node, int]]]
"""Per node, those that must come before it, each with the least number of levels between the two."""


def partition(
    function: Function,
    staging: Staging,
    forced: Collection[Node] = (),
    is_region: bool = False,
    device_of: Callable[[Node], Hashable] = lambda node: None,
) -> Function:
    """`forced` go to the host although XLA could run them. A segment's nodes share one device.

    `is_region` says that this is the body of a loop or branch on the host, which keeps its counters and
    its lists for itself.
    """
    host = {node for node in function.nodes if node in staging.host}.union(forced)
    _pull_lists_to_host(function, host, is_region)
    _pull_sizes_to_host(function, host, staging, is_region)
    devices = {node: None if node in host else device_of(node) for node in function.nodes}
    levels = _levels(function.nodes, host, _edges(function, host, staging, devices))
    groups: dict[tuple[int, Hashable], list[Node]] = defaultdict(list)
    for node in function.nodes:
        groups[levels[node], devices[node]].append(node)
    steps: list[Node | list[Node]] = []
    for (level, _), group in sorted(groups.items(), key=lambda entry: entry[0][0]):
        steps += _pieces(group) if _is_xla(level) else group
    return _outlined(function, steps)


def _is_xla(level: int) -> bool:
    return level % 2 == 1


def _pieces(segment: list[Node]) -> list[list[Node]]:
    size = len(segment) if len(segment) <= LONGEST else LONGEST // 2
    return [segment[start : start + size] for start in range(0, len(segment), size)]


def _edges(function: Function, host: set[Node], staging: Staging, devices: dict[Node, Hashable]) -> Edges:
    makers, edges = function.makers, {}
    writer: dict[Cell, Node] = {}
    readers: dict[Cell, list[Node]] = defaultdict(list)
    checks: list[Node] = []  # If one fails, the enqueue that a dequeue is about to wait for may never come.
    fills_queues = any(node.op.enqueues for node in function.nodes)
    for node in function.nodes:
        earlier = [makers[value] for value in (*node.uses, *node.after) if value in makers]
        earlier += [writer[cell] for cell in node.cells if cell in writer]
        earlier += [reader for cell in node.writes for reader in readers.pop(cell, ())]
        earlier += checks if node.op.dequeues else ()
        if fills_queues and node.op.stateful and not node.outputs and not node.is_effect:
            checks.append(node)
        if node in host:
            edges[node] = [(other, 0) for other in earlier]
        else:
            edges[node] = [(other, 0 if devices[other] == devices[node] else 1) for other in earlier]
            # A size that is computed from data must be there before its user is compiled.
            for value in staging.static.get(node, ()):
                source = writer.get(value) if isinstance(value, Cell) else makers.get(value)
                if source is not None and source not in staging.folds:
                    edges[node].append((source, 1))
        writer.update(dict.fromkeys(node.writes, node))
        for cell in node.cells:
            if cell not in node.writes:
                readers[cell].append(node)
    return edges


def _levels(nodes: Sequence[Node], host: set[Node], edges: Edges) -> dict[Node, int]:
    levels: dict[Node, int] = {}
    for node in nodes:
        level = max((levels[earlier] + gap for earlier, gap in edges[node]), default=0)
        is_misplaced = _is_xla(level) == (node in host) and node.op is not NO_OP
        levels[node] = level + 1 if is_misplaced else level

    writers = [node for node in nodes if node.writes_variables and node not in host]
    latest = dict.fromkeys(writers, max(map(levels.__getitem__, writers), default=0))
    latest |= dict.fromkeys((node for node in nodes if node.op is NO_OP), max(levels.values(), default=0))
    for node in reversed(nodes):
        if node.op is NO_OP:
            levels[node] = latest[node]
        elif node in latest and node not in host:
            levels[node] = max(levels[node], latest[node] if _is_xla(latest[node]) else latest[node] - 1)
        for earlier, gap in edges[node]:
            latest[earlier] = min(latest.get(earlier, levels[node]), levels[node] - gap)
    return levels


def _pull_lists_to_host(function: Function, host: set[Node], is_region: bool) -> None:
    """A list of tensors lives either in XLA or on the host, with everything that touches it."""

    def lists_of(node: Node) -> Iterator[Value]:
        return (value for value in (*node.uses, *node.outputs) if value.dtype is dtypes.variant)

    touching: dict[Value, list[Node]] = defaultdict(list)
    for node in function.nodes:
        for value in lists_of(node):
            touching[value].append(node)
    pending = [node for nodes in touching.values() for node in nodes if is_region or node in host]
    while pending:
        host.add(node := pending.pop())
        for value in lists_of(node):
            pending += [other for other in touching.pop(value, []) if other not in host]


def _pull_sizes_to_host(function: Function, host: set[Node], staging: Staging, is_region: bool) -> None:
    """Sizes that follow from the host's values are computed there.

    Only the result then joins a segment's signature, and not all its sources. What follows from constants
    and shapes alone goes to the host only with something that needs it.
    """
    undecided: dict[Node | None, set[Node]] = {}
    for node in function.nodes:
        is_counter = is_region and all(v.type.shape == () and v.dtype.kind in "biu" for v in node.outputs)
        if node in host or not node.outputs or not node.is_pure or not (node in staging.folds or is_counter):
            continue
        sources = [function.makers.get(value) for value in node.inputs if not isinstance(value, Constant)]
        if all(maker is None or maker in host or maker in undecided for maker in sources):
            group = {node}.union(*[undecided.get(maker, ()) for maker in sources])
            if not node.op.reads_shape_only and any(maker not in undecided for maker in sources):
                host |= group
            else:
                undecided[node] = group


def _outlined(function: Function, steps: list[Node | list[Node]]) -> Function:
    """The list gives the order from here on, so only a segment's own nodes still wait for each other."""
    wanted, exported = set(function.results), []
    for step in reversed(steps):
        nodes = step if isinstance(step, list) else [step]
        exported.append(tuple(value for node in nodes for value in node.outputs if value in wanted))
        wanted.update(value for node in nodes for value in node.uses)

    rewriter, outlined = Rewriter(), []
    for step, results in zip(steps, reversed(exported)):
        nodes = step if isinstance(step, list) else [step]
        working = [node for node in nodes if node.op is not NO_OP]
        if not working:
            continue
        if isinstance(step, Node):
            outlined.append(rewriter.rebound(_waiting_within(step, ())))
            continue
        tokens = {node.token for node in nodes}
        body = rewriter.function(
            Function((), tuple(_waiting_within(node, tokens) for node in nodes), results)
        )
        outputs = tuple(Value(value.type, value.name) for value in results)
        rewriter.substitutes.update(zip(results, outputs))
        outlined.append(
            Node(SEGMENT, (), outputs, {}, working[-1].origin, {"body": body}, device=working[0].device)
        )
    return Function(function.params, tuple(outlined), rewriter.values(function.results))


def _waiting_within(node: Node, tokens: Collection[Value | None]) -> Node:
    after = tuple(token for token in node.after if token in tokens)
    return node if after == node.after else replace(node, after=after)
