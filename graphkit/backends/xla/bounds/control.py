"""Branches and loops whose values change in size.

Such a value is sealed as it leaves a region: it gets a fixed capacity, and its real shape goes with it as one
more value. It is unsealed where it arrives.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphkit.backends.xla.bounds.arithmetic import Shape
from graphkit.backends.xla.bounds.counts import Count, Element, hull, is_unbounded
from graphkit.backends.xla.bounds.sizing import Sizing
from graphkit.backends.xla.bounds.specializer import Bounder, varies
from graphkit.backends.xla.oracle import XlaOracle
from graphkit.backends.xla.symbols import Size, is_provable
from graphkit.compiler.ir import Constant, Function, Node, TensorType, Type, Undefined, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.passes.specialize import Argument, Oracle, Specializer
from graphkit.compiler.trips import progression, trips
from graphkit.graph import dtypes
from graphkit.graph.registry import OpDef
from graphkit.ops import rules

Room = Mapping[int, Size]
"""The capacity of each axis whose size changes."""
Rooms = Mapping[int, Room]
"""For some of the values that leave a region, by their places."""
_SEAL, _UNSEAL = (OpDef(name, lambda xp, **attrs: (), rules.no_outputs) for name in ("Seal", "Unseal"))
_MOST_ATTEMPTS = 8
_CHANGES = "a value changes shape from one turn or branch to another, and has no bound"


def _like(value: Value) -> Value:
    return Value(TensorType(value.dtype, None), value.name)


def _vectors(rooms: Rooms) -> list[Value]:
    return [Value(TensorType(dtypes.int64, None)) for _ in rooms]


def _sealing(values: Sequence[Value], rooms: Rooms, beside: Node) -> tuple[list[Node], tuple[Value, ...]]:
    """Nodes, and the values with the sealed ones in their places and their shapes at the end."""
    sealed, vectors = {i: _like(values[i]) for i in rooms}, _vectors(rooms)
    nodes = [
        Node(_SEAL, (values[i],), (sealed[i], vector), {"room": room}, beside.origin)
        for (i, room), vector in zip(rooms.items(), vectors)
    ]
    return nodes, (*(sealed.get(i, value) for i, value in enumerate(values)), *vectors)


def _unsealing(values: Sequence[Value], rooms: Rooms, beside: Node) -> tuple[tuple[Value, ...], list[Node]]:
    """The converse: what arrives, and the nodes that make the values from it."""
    sealed, vectors = {i: _like(values[i]) for i in rooms}, _vectors(rooms)
    nodes = [
        Node(_UNSEAL, (sealed[i], vector), (values[i],), {"room": room}, beside.origin)
        for (i, room), vector in zip(rooms.items(), vectors)
    ]
    return (*(sealed.get(i, value) for i, value in enumerate(values)), *vectors), nodes


def _sealed_region(region: Function, rooms: Rooms, beside: Node, ends: bool = True) -> Function:
    params, first = _unsealing(region.params, rooms, beside) if region.params else ((), [])
    last, results = _sealing(region.results, rooms, beside) if ends else ([], region.results)
    return Function(params, (*first, *region.nodes, *last), results)


class RegionBounder(Bounder):
    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        self._starts: dict[Value, Shape] = {}  # The shapes that the parameters of a loop's regions get.
        self._counters: dict[Value, tuple[float, Size]] = {}  # The least and the most that each can be.
        super().__init__(function, arguments, oracle)

    def _declare(self, params: Sequence[Value], types: Sequence[Type]) -> tuple[Value, ...]:
        fresh = super()._declare(params, types)
        self._shapes.update(
            {new: self._starts[old] for old, new in zip(params, fresh) if varies(self._starts.get(old, ()))}
        )
        for old, new in zip(params, fresh):
            if old in self._counters and new.type.shape == ():
                self._arithmetic.known[new] = np.array(Count.atom(Element(new, 0), *self._counters[old]))
        return fresh

    def _node(self, node: Node, must_fold: bool) -> Sequence[Value]:
        if node.op is not _SEAL and node.op is not _UNSEAL:
            return super()._node(node, must_fold)
        x, room = node.inputs[0], node.attrs["room"]
        shape = self._shape(x)
        if node.op is _UNSEAL:
            real = lambda axis: Count.atom(Element(node.inputs[1], axis), 0, room[axis])
            return [self._refitted(x, tuple(real(a) if a in room else n for a, n in enumerate(shape)), node)]
        sizing = Sizing(node)
        for axis, capacity in room.items():
            sizing.at_most(shape[axis], Count(capacity), "A value has outgrown its room")
        whole = _sealed(shape, room)
        return [
            self._refitted(x, whole, node, sizing),
            self._counts(np.array(shape, object), dtypes.int64, node),
        ]

    def _tried(self, region: Function, types: Sequence[Type] = ()) -> Function:
        """The specialized region, with nothing learnt from it."""
        facts, required = self._facts, list(self._required)
        try:
            return self._region(region, types)
        finally:
            self._facts, self._required = facts, required

    def _changed(self, a: Value, b: Value) -> dict[int, Size]:
        """The axes along which two values may differ, each with room for both."""
        if isinstance(a, Undefined) or isinstance(b, Undefined):
            if a in self._shapes or b in self._shapes:
                raise NeedsHost(_CHANGES)
            return {}
        shapes = self._shape(a), self._shape(b)
        if len(shapes[0]) != len(shapes[1]):
            raise NeedsHost(_CHANGES)
        differ = lambda m, n: m != n and (m.varies or n.varies or self._facts.simplest((m - n).constant) != 0)
        return {axis: hull(pair)[1] for axis, pair in enumerate(zip(*shapes)) if differ(*pair)}

    def _finished(
        self, node: Node, found: Sequence[Value], shapes: Sequence[Shape], rooms: Rooms
    ) -> list[Value]:
        """`found` has the sealed values' shapes at its end."""
        self._shapes.update({x: shape for x, shape in zip(found, shapes) if varies(shape)})
        outputs, vectors = list(found[: len(found) - len(rooms)]), found[len(found) - len(rooms) :]
        for (i, room), vector in zip(rooms.items(), vectors):
            (unsealed,) = self._node(
                Node(_UNSEAL, (found[i], vector), (), {"room": room}, node.origin), False
            )
            outputs[i] = self._as_declared(unsealed, node.outputs[i], node)
        return outputs

    def _branch(self, node: Node) -> Sequence[Value]:
        node = replace(node, inputs=(self._known(node.inputs[0]),))
        if isinstance(node.inputs[0], Constant):
            return super()._branch(node)
        pairs = list(zip(*(self._tried(region).results for region in node.regions.values())))
        rooms = {i: room for i, pair in enumerate(pairs) if (room := self._changed(*pair))}
        regions = {name: _sealed_region(region, rooms, node) for name, region in node.regions.items()}
        found = super()._branch(replace(node, regions=regions, outputs=(*node.outputs, *_vectors(rooms))))
        shapes = [_sealed(self._shape(a), rooms.get(i, {})) for i, (a, _) in enumerate(pairs)]
        return self._finished(node, found, shapes, rooms)

    def _loop(self, node: Node) -> Sequence[Value]:
        turns = self._most_turns(node)
        for i, param in enumerate(node.regions["body"].params):
            self._counters.pop(param, None)
            if turns is not None and (moves := progression(node, i)):
                self._counters[param] = hull(
                    map(Count, (moves.start, moves.start + moves.step * (turns - 1)))
                )
        size, rooms = len(node.inputs), self._rooms(node, turns)
        if rooms and len(node.regions["body"].results) > size:
            raise NeedsHost("its gradient needs values that keep their shapes")
        loop = self._sealed_loop(node, rooms)
        shapes = [*map(self._shape, loop.inputs)]
        found = super()._loop(
            replace(loop, outputs=(*node.outputs[:size], *_vectors(rooms), *node.outputs[size:]))
        )
        return [*self._finished(node, found[: len(shapes)], shapes, rooms), *found[len(shapes) :]]

    def _most_turns(self, node: Node) -> Size | None:
        cond = node.regions["cond"]
        self._starts.update(zip(cond.params, map(self._shape, node.inputs)))
        try:
            tried = self._tried(cond, [value.type for value in node.inputs])
        except NeedsHost:
            return None
        if any(inner.op.reads_shape_only and inner.inputs[0] not in cond.captures for inner in cond.walk()):
            return None  # Its limit may change with a shape.
        return trips(replace(node, regions={"cond": tried, "body": node.regions["body"]})).bound

    def _sealed_loop(self, node: Node, rooms: Rooms) -> Node:
        inputs, vectors = list(node.inputs), []
        for i, room in rooms.items():
            inputs[i], vector = self._node(Node(_SEAL, (inputs[i],), (), {"room": room}, node.origin), False)
            vectors.append(vector)
        regions = {name: _sealed_region(r, rooms, node, name == "body") for name, r in node.regions.items()}
        for region in regions.values():
            self._starts.update(zip(region.params, map(self._shape, (*inputs, *vectors))))
        return replace(node, inputs=(*inputs, *vectors), regions=regions)

    def _rooms(self, node: Node, turns: Size | None) -> Rooms:
        """Room for each size that changes. One that grows by a bounded amount needs a bound on the turns."""
        rooms: dict[int, dict[int, Size]] = {}
        body = node.regions["body"]
        for _ in range(_MOST_ATTEMPTS):
            before, nodes = {i: dict(room) for i, room in rooms.items()}, list(self._nodes)
            loop = self._sealed_loop(node, rooms)
            types = [value.type for value in loop.inputs]
            self._tried(loop.regions["body"], types)
            pairs = list(zip(self.values(body.params), self.values(body.results)))
            self._nodes = nodes
            for i, (start, end) in enumerate(pairs):
                for axis, most in self._changed(start, end).items():
                    room = rooms.setdefault(i, {})
                    if axis not in room:
                        room[axis] = most
                    elif not is_provable(room[axis] - most, 0):
                        growth = (self._shape(end)[axis] - self._shape(start)[axis]).high
                        if turns is None or is_unbounded(growth):
                            raise NeedsHost(_CHANGES)
                        room[axis] = self._shape(node.inputs[i])[axis].high + turns * growth
            if rooms == before:
                return rooms
        raise NeedsHost(_CHANGES)


def _sealed(shape: Shape, room: Room) -> Shape:
    return tuple(Count(room[axis]) if axis in room else size for axis, size in enumerate(shape))


class BoundingOracle(XlaOracle):
    def specializer(self, arguments: Sequence[Argument]) -> type[Specializer]:
        return RegionBounder
