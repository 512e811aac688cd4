"""Makes one native call of an optimizer's update of a variable and its slots.

XLA would make a loop over memory for each of them, and compile each. Arithmetic on the gradient that only the
update uses, such as clipping or weight decay, joins it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace

from graphkit.compiler.formula import ELEMENTWISE, UPDATE, Builder
from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.native import NATIVE, PACK
from graphkit.compiler.patterns import shape_of
from graphkit.compiler.rewrite import with_regions
from graphkit.graph import dtypes

_LEAST_ELEMENTS = 128  # For fewer, the call costs more than the loops.


def fuse_updates(function: Function) -> Function:
    function = replace(function, nodes=tuple(with_regions(node, fuse_updates) for node in function.nodes))
    units: dict[object, list[Node]] = defaultdict(list)
    for node in function.nodes:
        if node.unit and node.unit[0] == "update" and node.op.writes:
            units[node.unit].append(node)
    if not units:
        return function
    fuser, changes = _Fuser(function), dict[Node, Node | None]()
    for writes in units.values():
        members = fuser.members(writes)
        if members and (fused := fuser.fused(members, writes)):
            changes |= {**dict.fromkeys(members), members[-1]: fused}
    return replace(function, nodes=tuple(filter(None, (changes.get(node, node) for node in function.nodes))))


def _is_step(node: Node, like: Value) -> bool:
    if node.op.name not in ELEMENTWISE or node.outputs[0].type != like.type:
        return False
    return all(value.type == like.type or math.prod(shape_of(value)) == 1 for value in node.inputs)


class _Fuser:
    def __init__(self, function: Function) -> None:
        self._function, self._results = function, set(function.results)
        self._places = {node: i for i, node in enumerate(function.nodes)}
        self._users: dict[Value, list[Node]] = defaultdict(list)
        for node in function.nodes:
            for value in node.uses:
                self._users[value].append(node)

    def members(self, writes: list[Node]) -> list[Node]:
        """The writes and what only they need, in order. None, if they cannot all wait for the last."""
        like, members = writes[0].outputs[0], set(writes)
        if like.dtype is not dtypes.float32 or math.prod(shape_of(like)) < _LEAST_ELEMENTS:
            return []
        if not all(_is_step(write, like) for write in writes):
            return []
        pending = [value for write in writes for value in write.inputs]
        while pending:
            value = pending.pop()
            maker = self._function.makers.get(value)
            is_private = value not in self._results and members.issuperset(self._users[value])
            if maker and maker not in members and is_private and maker.is_pure and _is_step(maker, like):
                members.add(maker)
                pending += maker.inputs
        others = [user for write in writes for user in self._users[write.outputs[0]] if user not in members]
        if any(self._places[user] < self._places[writes[-1]] for user in others):
            return []
        return sorted(members, key=self._places.__getitem__)

    def fused(self, members: list[Node], writes: list[Node]) -> Node | None:
        variables, made = [write.inputs[0] for write in writes], {node.outputs[0] for node in members}
        outer = dict.fromkeys([*variables, *(v for node in members for v in node.inputs if v not in made)])
        arrays = [value for value in outer if value.type == variables[0].type]
        given = [*arrays, *(value for value in outer if value not in arrays)]
        builder, outputs = Builder(given), tuple(write.outputs[0] for write in writes)
        for node in members:
            builder.numbers[node.outputs[0]] = builder.elementwise(node, node.inputs)
        formula = builder.formula(outputs)
        # The kernel writes in place, so each variable must be another array, and each new value be computed.
        if not formula or len(set(variables) - made) < len(writes) or min(formula.results) < len(given):
            return None
        inputs = (*given, *self._last_read(variables[-1], writes[-1]))
        attrs = {"formula": formula, "arrays": len(arrays), "scalars": len(given) - len(arrays)}
        return replace(writes[-1], op=UPDATE, inputs=inputs, outputs=outputs, attrs=attrs)

    def _last_read(self, variable: Value, write: Node) -> list[Value]:
        """What the update should wait for. XLA would not know to, and would copy the variable for it."""
        earlier = [node for node in self._users[variable] if self._places[node] < self._places[write]]
        readers = [node for node in earlier if node.op in (NATIVE, PACK) and variable in node.inputs[:2]]
        return [node.outputs[0] for node in readers[-1:]]
