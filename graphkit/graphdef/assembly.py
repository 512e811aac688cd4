"""Adds analysed nodes to a graph in order, with each branch and loop as a region."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.graphdef import lists, structure, translation
from graphkit.graphdef.nodes import BOUND, Edge, Node, source
from graphkit.graphdef.structure import LOOP, Frame, Guard, guards_of, is_loop_merge, is_loop_switch
from graphkit.ops.lists import LIST, UNKNOWN


class Assembly:
    """One GraphDef, or one call of a function, on its way into a graph."""

    def __init__(self, graph: Graph, prefix: str, library: Any) -> None:
        self.graph, self.prefix, self.library = graph, prefix, library
        self.values: dict[Node, list[Tensor]] = {}
        self.ops: dict[Node, Operation] = {}  # What a control input on each node waits for.
        self.mapped: set[Node] = set()  # Nodes that follow from the caller's `input_map`.
        self.named: dict[Node, Operation] = {}  # The node that bears each one's name.
        self.spans: dict[Node, tuple[int, list[Tensor]]] = {}  # Where its parts start, and what they take.
        # The blocks that are open around the import, which hold for the file's nodes and not for their parts.
        self.controls: Sequence[Operation] = ()
        self.overrides: Mapping[str, str] = {}
        self._reserved: set[str] = set()
        self._open_loops: list[Region] = []
        self._turns: dict[Region, Tensor] = {}
        self._depths: dict[Region, int] = {}

    def bind(self, node: Node, value: Tensor | Operation) -> None:
        self.values[node] = [value] if isinstance(value, Tensor) else []
        self.ops[node] = value.op if isinstance(value, Tensor) else value

    def add(self, nodes: Sequence[Node]) -> None:
        graph = self.graph
        free = {name for node in nodes if (name := self.prefix + node.name) not in graph._nodes}
        if any(name.lower() in graph._names_in_use for name in free):
            free -= {name[:i] for name in graph._nodes for i, mark in enumerate(name) if mark == "/"}
        self._reserved |= free
        for name in free:
            graph._names_in_use.setdefault(name.lower(), 1)
        self._scope(structure.analyse(nodes).nodes, 0)

    def name(self, node: Node) -> str:
        """The node's own name the first time, unless a node or a scope of the graph has it."""
        name = self.prefix + node.name
        if name in self._reserved and name not in self.graph._nodes:
            return name
        self.graph._names_in_use.setdefault(name.lower(), 1)
        with self.graph.building(scope=""):
            return self.graph.unique_name(name)

    # Tensors

    def tensor(self, edge: Edge) -> Tensor:
        outputs = self.values.get(edge.node)
        if outputs is None:
            raise UnsupportedError(f"It uses {edge.node}, whose place in the control flow is not clear")
        if edge.output >= len(outputs):
            raise ValueError(f"There is no output {edge.output} of {edge.node}")
        return self.visible(outputs[edge.output])

    def input(self, node: Node, edge: Edge) -> Tensor:
        """A node's input. One from a branch that the node is not in is checked when it runs."""
        tensor = self.tensor(edge)
        if edge.node.frame is node.frame and node.kind not in ("Merge", "Exit"):
            for guard in guards_of(edge):
                if all(guard[:2] != own[:2] for own in node.guards):
                    tensor = raw.FromBranch(tensor, self.tensor(guard.predicate), branch=bool(guard.side))
        return tensor

    def visible(self, tensor: Tensor) -> Tensor:
        """A tensor for use in the open region. A gradient may want one of a finished branch or loop."""
        op, home, here = tensor.op, tensor.op.region, self.graph.blocks.region
        if home is None or home is here or (here is not None and home in here.lineage()):
            return tensor
        if op.type == "Const" or op.op_def.reads_shape_only or _is_plain_identity(op):
            # Built again, so that shapes stay known at compile time.
            return self.graph.add(op.op_def, [*map(self.visible, op.inputs)], op.attrs).outputs[0]
        if home.owner is not None and home.kind == "branch":
            return self.visible(home.expose(tensor, tensor.spec))
        if home.owner is None or self._depths.get(home, 1 << 30) >= len(self._open_loops):
            raise UnsupportedError(f"It uses '{tensor.name}', which is inside another loop or branch")
        tape, trips = (
            self.visible(home.expose(tensor, LIST)),
            self.visible(home.owner.outputs[home.owner.arity]),
        )
        turn = self._turn(self._open_loops[self._depths[home]])
        recalled = raw.ListGet(tape, raw.Sub(raw.Sub(trips, 1), turn), UNKNOWN, element_dtype=tensor.dtype)
        recalled.set_shape(tensor.spec.shape)
        return recalled

    def _turn(self, body: Region) -> Tensor:
        """An open loop's count of its iterations, as one more loop variable."""
        if body not in self._turns:
            with self.graph.building(region=body, controls=()):
                self._turns[body] = raw.Parameter(dtype=dtypes.int32, shape=())
            body.params.append(self._turns[body])
        return self._turns[body]

    def waits(self, node: Node) -> list[Operation]:
        own = [self.ops[c] for c in node.controls if c in self.ops and not _is_pivot(c)]
        return [*own, *self.controls] if self.controls and node.is_first else own

    # Scopes

    def _scope(self, nodes: Sequence[Node], depth: int) -> None:
        """Add nodes, in the open region, whose first `depth` guards hold there."""
        members = set(nodes)
        pending: dict[Node, None] = {}  # Merges, which wait so that those of one Cond are added together.
        for node in nodes:
            if node in self.ops:
                continue
            if any(needed in pending for needed in node.needs):
                self._conds(pending, members, depth)
                pending = {}
            if len(node.guards) > depth:
                continue
            if node.kind == "Merge" and node.closes:
                pending[node] = None
                continue
            if strays := [needed for needed in node.needs if needed in members and needed not in self.ops]:
                self._conds(pending, members, depth)
                self._unmerged(strays, members, depth)
                pending = {}
            self._node(node)
        self._conds(pending, members, depth)
        self._unmerged(nodes, members, depth)

    def _unbuilt(self, starts: Iterable[Node], members: set[Node]) -> list[Node]:
        """These nodes and all that they need, as far as they are still to be added."""
        found: set[Node] = set()
        pending = list(starts)
        while pending:
            node = pending.pop()
            if node not in found and node in members and node not in self.ops:
                found.add(node)
                pending += node.needs
        return sorted(found, key=lambda node: node.rank)

    def _conds(self, merges: Iterable[Node], members: set[Node], depth: int) -> None:
        groups: dict[Edge, list[Node]] = {}
        for merge in merges:
            groups.setdefault(merge.closes.taken_from, []).append(merge)
        for group in groups.values():
            inner = self._unbuilt([needed for merge in group for needed in merge.needs], members)
            self._cond(group[0].closes, group, inner, members, depth)

    def _unmerged(self, nodes: Iterable[Node], members: set[Node], depth: int) -> None:
        """Add guarded nodes that no Merge needs, in a Cond without results."""
        groups: dict[Edge, list[Node]] = {}
        for node in self._unbuilt(nodes, members):
            if len(node.guards) > depth:
                groups.setdefault(node.guards[depth].taken_from, []).append(node)
        for group in groups.values():
            if inner := self._unbuilt(group, members):
                self._cond(group[0].guards[depth], [], inner, members, depth)

    def _cond(
        self, guard: Guard, merges: list[Node], inner: list[Node], members: set[Node], depth: int
    ) -> None:
        def side_of(guards: Sequence[Guard]) -> int | None:
            return next((g.side for g in guards[depth : depth + 1] if g.predicate == guard.predicate), None)

        graph, paired = self.graph, [merge for merge in merges if len(merge.inputs) == 2]
        stem = (merges or inner)[0]
        with self._or_stand_ins(merges), graph.building(scope=self.prefix + stem.name):
            branches, chosen = [], []
            for side in (1, 0):
                with graph.region("branch") as branch:
                    self._scope([node for node in inner if side_of(node.guards) == side], depth + 1)
                    picks = [[side_of(guards_of(x)) for x in merge.inputs] for merge in paired]
                    if any(side not in pick for pick in picks):
                        raise UnsupportedError("Its inputs are not the two branches of one condition")
                    positions = [pick.index(side) for pick in picks]
                    chosen.append([self.tensor(merge.inputs[i]) for merge, i in zip(paired, positions)])
                branches.append(branch)
            for branch, own, other in zip(branches, chosen, chosen[::-1]):
                with graph.building(region=branch, controls=()):
                    graph.finish([raw.Identity(lists.like(x, y)) for x, y in zip(own, other)])
            predicate = self.tensor(guard.taken_from)
            cond = graph.add("Cond", [predicate], {"then_branch": branches[0], "else_branch": branches[1]})
            outputs = dict(zip(paired, cond.outputs))
            for merge in merges:
                if merge not in outputs:
                    self.bind(merge, self.tensor(merge.inputs[0]))
                    continue
                values = [outputs[merge]]
                if any(reader.inputs[i].output == 1 for reader, i in merge.readers):
                    is_second = (
                        predicate if side_of(guards_of(merge.inputs[-1])) else raw.LogicalNot(predicate)
                    )
                    values.append(raw.Cast(is_second, DstT=dtypes.int32))
                self._pass_on(merge, *values)

    def _pass_on(self, node: Node, *values: Tensor) -> None:
        with self.graph.control_dependencies(self.waits(node)):
            self.ops[node], self.values[node] = translation.named(self, values, self.name(node))
        self.named.setdefault(node, self.ops[node])

    @contextlib.contextmanager
    def _or_stand_ins(self, outputs: Sequence[Node]) -> Iterator[None]:
        """If the block fails, the nodes that it should have added fail only a run that needs them."""
        try:
            yield
        except (UnsupportedError, TypeError) as error:
            for node in outputs:
                if node not in self.ops:
                    translation.stand_in(self, node, [], error)

    # Nodes

    def _node(self, node: Node) -> None:
        if any(x in self.mapped for x in [*node.needs, *[edge.node for edge in node.inputs]]):
            self.mapped.add(node)
        if node.kind == LOOP:
            with self._or_stand_ins(node.closes.exits), self.graph.building(scope=self.prefix + node.name):
                self._loop(node.closes)
        elif node.kind in ("Switch", "Enter"):
            # Regions capture what they use, so these only rename a tensor.
            with self._or_stand_ins([node]):
                value = self.input(node, node.inputs[0])
                if node.kind == "Switch" and self.waits(node):
                    with self.graph.building(scope=self.prefix + node.name):
                        with self.graph.control_dependencies(self.waits(node)):
                            value = raw.Identity(value)
                self.bind(node, value)
                self.values[node] = [value, value]
        elif node.certain is not None:
            with self._or_stand_ins([node]):
                self._pass_on(node, self.tensor(node.certain), constant(node.inputs.index(node.certain)))
        elif node.kind != BOUND:
            translation.add(self, node)

    def _loop(self, frame: Frame) -> None:
        graph = self.graph
        merges = [node for node in frame.nodes if is_loop_merge(node)]
        tests = [node for node in frame.nodes if node.kind == "LoopCond"]
        kinds = [{edge.node.kind: edge for edge in merge.inputs} for merge in merges]
        if len(tests) != 1 or not merges or any(set(pair) != {"Enter", "NextIteration"} for pair in kinds):
            raise UnsupportedError("It leaves a loop that tf.while_loop cannot have built")
        following = [pair["NextIteration"].node for pair in kinds]
        initial = [
            lists.entering(self, self.tensor(pair["Enter"].node.inputs[0]), back.inputs[0])
            for pair, back in zip(kinds, following)
        ]
        specs = [self._invariant(merge, x) for merge, x in zip(merges, initial)]
        members = set(frame.nodes)
        leaving = [source(node.inputs[0], "Identity", "Switch").node for node in frame.exits]
        testing = self._unbuilt(tests, members)
        markers = {node for node in leaving if node.original is not None}
        others = members - {*testing, *markers}
        stepping = self._unbuilt([*others, *[needed for node in markers for needed in node.needs]], members)
        with graph.region("loop", specs) as body:
            self._depths[body] = len(self._open_loops)
            self._open_loops.append(body)
            try:
                self._iteration(frame, dict(zip(merges, body.params)), stepping)
            finally:
                self._open_loops.pop()
            results = [
                lists.like(self.tensor(Edge(back)), param) for back, param in zip(following, body.params)
            ]
            turns = body.params[len(merges) :]
            graph.finish([*map(raw.Identity, results), *[raw.Add(turn, 1) for turn in turns]])
        stepped = {node: self.values[node] for node in frame.nodes if node in self.values}
        self._forget(testing)
        with graph.region("loop", [param.spec for param in body.params]) as test:
            self._iteration(frame, dict(zip(merges, test.params)), testing)
            graph.finish([self.tensor(Edge(tests[0]))])
        self.values.update(stepped)
        with graph.control_dependencies(
            [op for n in frame.nodes if n.kind == "Enter" for op in self.waits(n)]
        ):
            loop = graph.add("While", [*initial, *[constant(0) for _ in turns]], {"cond": test, "body": body})
        outputs = dict(zip(merges, loop.outputs))
        for node, inner in zip(frame.exits, leaving):
            self._pass_on(node, outputs[inner] if inner in outputs else self._left_behind(inner, body))

    def _invariant(self, merge: Node, initial: Tensor) -> Spec:
        """The shape that a loop variable keeps, which only a recorded shape can tell."""
        if initial.dtype is dtypes.variant:
            return initial.spec
        recorded = [*merge.recorded_shapes(), None][0]
        is_stale = merge.frame.loop in self.mapped or not shapes.compatible(recorded, initial.spec.shape)
        return Spec(initial.dtype, None if is_stale else recorded)

    def _forget(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            for inner in [node.closes.nodes] if node.kind == LOOP else ():
                self._forget(inner)
            self.ops.pop(node, None)

    def _iteration(self, frame: Frame, params: Mapping[Node, Tensor], nodes: Sequence[Node]) -> None:
        for node in frame.nodes:
            merge = node.inputs[0].node if is_loop_switch(node) else node
            if merge in params:
                self.bind(node, params[merge])
                self.values[node] *= 2
        self._scope(nodes, 0)

    def _left_behind(self, marker: Node, body: Region) -> Tensor:
        """The tape or the trip count of a loop that graphkit exported."""
        kind = marker.original.op if marker.original and marker.inputs else None
        if kind == "TripCount":
            return body.owner.outputs[body.owner.arity]
        if kind != "Tape":
            raise UnsupportedError("It leaves its loop without being a loop variable")
        with self.graph.building(region=body, controls=()):
            inner = self.tensor(marker.inputs[0])
            return body.expose(inner if inner.op.region is body else raw.Identity(inner), LIST)


def _is_plain_identity(op: Operation) -> bool:
    """Whether a node passes on a shape or a constant, and waits for nothing."""
    while op.built.type == "Identity" and not op.built.control_inputs:
        op = op.built.inputs[0].op
        if op.built.type in ("Const", "Shape"):
            return True
    return False


def _is_pivot(node: Node) -> bool:
    """Whether a control input only says which branch or loop its node is in."""
    if node.kind == "Identity" and not node.controls and node.inputs:
        node = node.inputs[0].node
    if node.kind == "Switch":
        return is_loop_switch(node) or (node.inputs[0] == node.inputs[1] and not node.controls)
    return is_loop_merge(node)
