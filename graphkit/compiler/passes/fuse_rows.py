"""Makes one native call of the arithmetic around sums along the last axis.

That is what a layer normalization is, however it was written, and so are its gradient and a softmax's. XLA
would pass over memory once for each sum, and once between each two.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from graphkit.compiler.formula import ELEMENTWISE, ROWS, Builder
from graphkit.compiler.ir import Constant, Function, Node, Value
from graphkit.compiler.patterns import is_reshape, shape_of
from graphkit.compiler.rewrite import with_regions
from graphkit.graph import dtypes
from graphkit.graph.registry import Sizes

_LEAST_ELEMENTS = 1 << 13
_COLUMNS = range(16, 4097)  # A row fills a vector, and a few dozen fit in the cache.
_MOST_NODES = 32

_Varies = tuple[bool, bool]
"""Whether a value differs from row to row, and from column to column."""
_FULL, _PER_ROW, _PER_COLUMN, _SCALAR = (True, True), (True, False), (False, True), (False, False)
_Operand = tuple[Value, _Varies]


class _Member(NamedTuple):
    node: Node
    operands: list[_Operand]
    result: _Operand

    @property
    def is_sum(self) -> bool:
        return self.node.op.name in ("Sum", "Mean", "SumToShape")


@dataclass(eq=False)
class _Group:
    """Nodes whose results nothing else has used so far, so that all can run in the place of the last."""

    matrix: Sizes
    members: list[_Member] = field(default_factory=list)
    made: dict[Value, _Varies] = field(default_factory=dict)


def fuse_rows(function: Function) -> Function:
    nodes = [with_regions(node, fuse_rows) for node in function.nodes]
    function, changes = replace(function, nodes=tuple(nodes)), dict[Node, list[Node]]()
    last_uses = {value: node for node in nodes for value in node.uses}
    for group in _groups(nodes):
        inside = {member.node for member in group.members}
        needed = {
            value for value in group.made if value in function.results or last_uses.get(value) not in inside
        }
        if fused := _fused(group, needed):
            changes |= {**dict.fromkeys(inside, []), group.members[-1].node: fused}
    return replace(function, nodes=tuple(new for node in nodes for new in changes.get(node, [node])))


def _matrix(shape: Sizes) -> Sizes:
    return math.prod(shape[:-1]), math.prod(shape[-1:])


def _groups(nodes: list[Node]) -> list[_Group]:
    found, growing = list[_Group](), dict[Sizes, _Group]()
    for node in nodes:
        used = [group for group in growing.values() if not group.made.keys().isdisjoint(node.uses)]
        home = next((group for group in used if _joins(node, group)), None)
        growing = {matrix: group for matrix, group in growing.items() if group is home or group not in used}
        if home or not _may_join(node):
            continue
        matrix = _matrix(max(map(shape_of, (*node.outputs, node.inputs[0])), key=math.prod))
        if matrix[1] in _COLUMNS and math.prod(matrix) >= _LEAST_ELEMENTS:
            if matrix not in growing or not _joins(node, growing[matrix]):
                if _joins(node, fresh := _Group(matrix)):
                    growing[matrix] = fresh
                    found.append(fresh)
    return found


def _may_join(node: Node) -> bool:
    is_known = node.op.name in (*ELEMENTWISE, "Sum", "Mean", "SumToShape", "Unreduce") or is_reshape(node)
    return is_known and node.is_pure and node.outputs[0].dtype is dtypes.float32


def _joins(node: Node, group: _Group) -> bool:
    member = _member(node, group.matrix) if _may_join(node) and len(group.members) < _MOST_NODES else None
    if member is None or any(group.made.get(value, varies) != varies for value, varies in member.operands):
        return False
    group.members.append(member)
    group.made.update([member.result])
    return True


def _is_last_axis(axes: Value, shape: Sizes) -> bool:
    return isinstance(axes, Constant) and (axes.array.ravel() % len(shape)).tolist() == [len(shape) - 1]


def _member(node: Node, matrix: Sizes) -> _Member | None:
    """How a node's operands and result lie over a matrix, if they do."""
    (output,), first = node.outputs, node.inputs[0]
    shape, given = shape_of(output), shape_of(first)
    is_full, is_per_row = _matrix(shape) == matrix, math.prod(shape) == matrix[0]
    if node.op.name in ELEMENTWISE and (is_full or is_per_row):
        ways = {shape: _FULL if is_full else _PER_ROW}
        if is_full:
            ways = {(*shape[:-1], 1): _PER_ROW, shape[-1:]: _PER_COLUMN} | ways
        found = [_SCALAR if math.prod(shape_of(x)) == 1 else ways.get(shape_of(x)) for x in node.inputs]
        operands = [(value, varies) for value, varies in zip(node.inputs, found) if varies]
        return _Member(node, operands, (output, ways[shape])) if all(found) else None
    if is_reshape(node):
        varies = _FULL if is_full and _matrix(given) == matrix else _PER_ROW if is_per_row else None
        return varies and _Member(node, [(first, varies)], (output, varies))
    if node.op.name == "Unreduce":
        fits = is_full and _is_last_axis(node.inputs[2], shape)
        return _Member(node, [(first, _PER_ROW)], (output, _FULL)) if fits else None
    if node.op.name in ELEMENTWISE or _matrix(given) != matrix:
        return None
    fits = shape == (*given[:-1], 1) if node.op.name == "SumToShape" else _is_last_axis(node.inputs[1], given)
    return _Member(node, [(first, _FULL)], (output, _PER_ROW)) if fits else None


def _around_sums(members: list[_Member]) -> list[_Member]:
    """The sums, what follows from them, and what those need. XLA does better with the rest."""
    chosen: set[Value] = set()
    for member in members:
        if member.is_sum or not chosen.isdisjoint(member.node.inputs):
            chosen.update(member.node.outputs)
    for member in reversed(members):
        if member.result[0] in chosen:
            chosen.update(member.node.inputs)
    return [member for member in members if member.result[0] in chosen]


def _fused(group: _Group, needed: set[Value]) -> list[Node] | None:
    """The fused node, and then the members that it leaves."""
    members = _around_sums(group.members)
    made, kept = dict(member.result for member in members), {member.node for member in members}
    left = [member.node for member in group.members if member.node not in kept]
    needed = needed.union(*(node.inputs for node in left))
    width = Constant(np.array(group.matrix[1], np.float32), dtypes.float32), _SCALAR
    inputs = [*dict.fromkeys(x for member in members for x in member.operands if x[0] not in made), width]
    builder = Builder(inputs)
    for node, operands, result in members:
        if node.op.name in ELEMENTWISE:
            builder.numbers[result] = builder.elementwise(node, operands)
            continue
        number = builder.numbers[operands[0]]
        if result[1] != operands[0][1] and result[1] == _PER_ROW:
            number = builder.step("Sum", number)
        if node.op.name == "Mean" or node.attrs.get("average"):
            number = builder.step("Div", number, builder.numbers[width])
        builder.numbers[result] = number
    results = [result for result in made.items() if result[0] in needed]
    if not results or not (formula := builder.formula(results)):
        return None
    (values, given), (outputs, gives) = zip(*inputs), zip(*results)
    attrs = {
        "formula": formula,
        "matrix": group.matrix,
        "varies": given + gives,
        "shapes": tuple(map(shape_of, outputs)),
    }
    return [replace(members[-1].node, op=ROWS, inputs=values, outputs=outputs, attrs=attrs), *left]
