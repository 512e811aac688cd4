"""Finds the loops and branches among Enter, Exit, Switch and Merge nodes.

Each node gets its frame (the loop that it is in) and its guards: the conditions, within that frame, under
which TensorFlow would run it. A Switch adds a guard and a Merge takes one away. In the frame around it, a
whole loop is one node of kind LOOP.
"""

from __future__ import annotations

import heapq
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from graphkit.graphdef.nodes import EXPOSED, Edge, Node

LOOP = "_Loop"
PUSHES, POPS = ("StackPushV2", "StackPush"), ("StackPopV2", "StackPop")
# These order the pushes and pops of a loop's gradient. Tapes and lists are values, and need no ordering.
_ONLY_ORDERING = {*PUSHES, *POPS, "ControlTrigger", "TensorArrayGradV3"}
_ARITY = {"Enter": 1, "Exit": 1, "NextIteration": 1, "LoopCond": 1, "Switch": 2}
_MOST_NESTING = 64


class Guard(NamedTuple):
    predicate: Edge  # Behind any identities, so that equal conditions are equal edges.
    side: int
    taken_from: Edge  # As the latest Switch has it. Each tf.cond has its own, with its control inputs.


class Frame:
    def __init__(self, name: str, parent: Frame | None) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.nodes: list[Node] = []  # In running order.
        self.exits: list[Node] = []
        self.loop = Node(name, LOOP)
        self.loop.frame, self.loop.closes = parent, self
        if self.depth > _MOST_NESTING:
            raise ValueError(f"Loops are nested more than {_MOST_NESTING} deep at {name}")


def is_loop_merge(node: Node) -> bool:
    return node.kind == "Merge" and any(edge.node.kind == "NextIteration" for edge in node.inputs)


def is_loop_switch(node: Node) -> bool:
    return node.kind == "Switch" and node.inputs[1].node.kind == "LoopCond"


def _sources(node: Node) -> list[Node]:
    """What must come before a node: all that it takes, but for a loop's way back."""
    back = "NextIteration" if node.kind == "Merge" else None
    return [edge.node for edge in (*node.inputs, *node.peers) if edge.node.kind != back] + node.controls


def _sorted(nodes: Sequence[Node], needs: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """In an order that respects the needs, and otherwise in the given one."""
    place = {node: i for i, node in enumerate(nodes)}
    followers, waiting = defaultdict(list), [0] * len(nodes)
    for i, node in enumerate(nodes):
        for needed in needs(node):
            if needed in place:
                followers[needed].append(i)
                waiting[i] += 1
    ready, ordered = [i for i, count in enumerate(waiting) if not count], []
    while ready:
        ordered.append(nodes[heapq.heappop(ready)])
        for i in followers[ordered[-1]]:
            waiting[i] -= 1
            if not waiting[i]:
                heapq.heappush(ready, i)
    if len(ordered) < len(nodes):
        raise ValueError(
            f"The graph has a cycle that is not a while loop, near {nodes[waiting.index(max(waiting))]}"
        )
    return ordered


def analyse(nodes: Sequence[Node]) -> Frame:
    """The outermost frame."""
    for node in nodes:
        node.controls = [control for control in node.controls if control.kind not in _ONLY_ORDERING]
        if len(node.inputs) != _ARITY.get(node.kind, len(node.inputs)) or (
            node.kind == "Merge" and not node.inputs
        ):
            raise ValueError(f"There cannot be {len(node.inputs)} inputs to {node}")
    root = Frame("", None)
    for frame in _assign_frames(_sorted(nodes, _sources), root):
        frame.nodes = _sorted(frame.nodes, lambda node: node.needs)
        for rank, node in enumerate(frame.nodes):
            node.rank = rank
            _assign_guards(node)
        _free_the_unmerged(frame.nodes)
    return root


def _assign_frames(ordered: Sequence[Node], root: Frame) -> list[Frame]:
    frames: dict[tuple[Frame, str], Frame] = {}
    for node in ordered:
        around = [source.frame or root for source in _sources(node)]
        frame = max(around, key=lambda frame: frame.depth, default=root)
        if node.kind == "Enter":
            key = frame, node.attrs["frame_name"]
            if key not in frames:
                frames[key] = Frame(node.name, frame)
                frame.nodes.append(frames[key].loop)
            frame = frames[key]
        elif node.kind == "Exit":
            if frame.parent is None:
                raise ValueError(f"There is no loop around {node}")
            frame.exits.append(node)
            node.needs.append(frame.loop)
            frame = frame.parent
        node.frame = frame
        frame.nodes.append(node)
        if node.kind != "Exit":
            _assign_needs(node, root)
    return [root, *frames.values()]


def _loop_toward(outer: Frame, inner: Frame) -> Node | None:
    """The loop, directly in one frame, that holds another frame."""
    while inner.parent is not None and inner.parent is not outer:
        inner = inner.parent
    return inner.loop if inner.parent else None


def _assign_needs(node: Node, root: Frame) -> None:
    for source in _sources(node):
        home = source.frame or root
        if home is node.frame:
            node.needs.append(source)
        elif loop := _loop_toward(home, node.frame):
            loop.needs.append(source)
            loop.inputs += [edge for edge in node.inputs if edge.node is source] or [Edge(source, -1)]
        else:
            raise ValueError(f"{node} uses {source}, which is inside another loop")
    if is_loop_merge(node) or is_loop_switch(node):
        node.needs = []


def _condition(edge: Edge) -> Edge:
    while edge.node.kind in ("Identity", "Switch") and edge.node.inputs:
        if edge.node.kind == "Switch" and is_loop_switch(edge.node):
            break
        edge = edge.node.inputs[0]
    return edge


def guards_of(edge: Edge) -> tuple[Guard, ...]:
    """An output of -1 stands for a control edge."""
    node = edge.node
    if node.kind != "Switch" or edge.output < 0 or is_loop_switch(node):
        return node.guards
    return (*node.guards, Guard(_condition(node.inputs[1]), min(edge.output, 1), node.inputs[1]))


def _later(a: Guard, b: Guard) -> Guard:
    return a if a.taken_from.node.rank >= b.taken_from.node.rank else a._replace(taken_from=b.taken_from)


def _union(a: tuple[Guard, ...], b: tuple[Guard, ...]) -> tuple[Guard, ...]:
    if not a or not b or a == b:
        return a or b
    a, b = (a, b) if len(a) >= len(b) else (b, a)
    shared = [_later(x, y) if x[:2] == y[:2] else x for x, y in zip(a, b)]
    present = {guard[:2] for guard in a}
    return (*shared, *a[len(b) :], *[guard for guard in b if guard[:2] not in present])


def _assign_guards(node: Node) -> None:
    if node.kind == "Exit":
        node.guards = node.needs[0].guards
        return
    needs = set(node.needs)
    edges = [edge for edge in [*node.inputs, *[Edge(c, -1) for c in node.controls]] if edge.node in needs]
    found = [guards_of(edge) for edge in edges]
    if node.kind == "Merge" and found and _close(node, found[: len(node.inputs)]):
        return
    if node.kind == "Merge" and len(node.inputs) == len(found) > 1:
        # An input that is there whenever any is serves for all.
        held = [{guard[:2] for guard in guards} for guards in found]
        for edge, guards, own in zip(edges, found, held):
            if all(own <= other for other in held) and any(own < other for other in held):
                node.guards, node.needs, node.certain = guards, [edge.node], edge
                return
    for guards in found:
        node.guards = _union(node.guards, guards)
    if len(node.guards) > _MOST_NESTING:
        raise ValueError(f"Branches are nested more than {_MOST_NESTING} deep at {node}")


def _close(merge: Node, sides: list[tuple[Guard, ...]]) -> bool:
    """Take away the guard on which a Merge's inputs disagree, if there is one."""
    if len(sides) == 1 and sides[0] and merge.has(EXPOSED):
        merge.guards, merge.closes = sides[0][:-1], sides[0][-1]
        return True
    for depth, (a, b) in enumerate(zip(*sides) if len(sides) == 2 else ()):
        if a.predicate == b.predicate and a.side != b.side:
            merge.guards = _union(*[(*side[:depth], *side[depth + 1 :]) for side in sides])
            merge.closes = _later(a, b)
            return True
    return False


def _free_the_unmerged(nodes: Sequence[Node]) -> None:
    """Move what merely follows a branch, such as a training op that waits for an update in it, out of it."""
    merged: dict[Node, set[Edge]] = defaultdict(set)
    for node in reversed(nodes):
        if node.guards and node.kind not in PUSHES:
            node.guards = tuple(g for g in node.guards if g.predicate in merged[node] or _is_inside(node, g))
        kept = {guard.predicate for guard in node.guards}
        if node.kind == "Merge" and node.closes:
            kept.add(node.closes.predicate)
        for needed in node.needs if kept else ():
            merged[needed] |= kept
    for node in nodes:
        if node.kind == "Exit":
            node.guards = node.needs[0].guards


def _is_inside(node: Node, guard: Guard) -> bool:
    scope = posixpath.dirname(guard.taken_from.node.name)
    return bool(scope) and node.name.startswith(scope + "/")
