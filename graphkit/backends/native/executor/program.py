"""A function as the executor's instructions. Each value has a register, and is dropped after its last use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from graphkit.backends.host.kernel import Untaken
from graphkit.backends.native.executor import formulas, ops
from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, Undefined, Value, is_computed
from graphkit.compiler.primitives import CHAIN, COND, GROUP, PREPARED, WHILE
from graphkit.compiler.staging import is_small
from graphkit.graph import errors
from graphkit.graph.registry import OPS

Places = tuple[int, ...]
"""Registers, and the complements of the constants' numbers. The first registers hold the variables."""
_NOTHING = ~0


class Region(NamedTuple):
    params: Places
    instructions: tuple[Instruction, ...]
    results: Places
    freed: Places  # At its end.


class Instruction(NamedTuple):
    op: str  # Empty where Python runs the node.
    inputs: Places
    outputs: Places
    attrs: tuple[float, ...]
    is_spent: tuple[bool, ...]  # For each input, whether the op may take its memory.
    freed: Places
    written: Places  # The variables that its first outputs become the values of.
    regions: tuple[Region, ...]  # Of control flow, or the nodes that run one by one if the op refuses.
    is_effect: bool
    is_final: (
        bool  # No failure or interrupt after it has to be undone, so it may overwrite the store's arrays.
    )
    number: int  # Its node's place in `nodes`.


def operands_of(node: Node) -> tuple[Value, ...]:
    """What Python is given to run a node: its inputs but a stream, and then what its functions capture."""
    captured = [v for region in node.regions.values() for v in region.captures if is_computed(v)]
    return *node.inputs[node.op.state is not None :], *captured


def _only_updates(node: Node) -> bool:
    """Whether it can neither take long nor fail for want of memory, beyond what its variables need."""
    if node.op is WHILE or node.op is COND:
        return node.op is COND and all(
            map(_only_updates, (n for r in node.regions.values() for n in r.nodes))
        )
    is_update = node.unit is not None and node.unit[0] == "update"
    return is_update or node.writes_variables or all(map(is_small, node.outputs))


def _weight_of(node: Node) -> Hashable:
    return node.inputs[1], node.op.name, node.attrs.get("transpose_b")


class Assembler:
    """`weights` are the variables that later runs are likely to get again, unchanged.

    `is_final`: nothing after the function in a run writes variables.
    """

    def __init__(
        self, function: Function, inputs: Sequence[Value], weights: Collection[Value], is_final: bool
    ) -> None:
        cells = [value for value in function.captures if isinstance(value, Cell) and value.is_variable]
        self.variables = tuple(cell.name for cell in cells)
        self.constants: list[object] = [None]
        self.nodes: list[Node] = []
        self._places: dict[Value, int] = {cell: i for i, cell in enumerate(cells)}
        self.registers = len(cells)
        self._steady = {
            *weights,
            *(v for node in function.nodes if node.op is PREPARED for v in node.outputs),
        }
        self._uses = Counter(
            _weight_of(node) for node in function.walk() if node.op.bilinear and node.inputs[1:]
        )
        self._outside: Collection[Value] = ()  # What the innermost loop captures.
        self.body = self._region(Function(tuple(inputs), function.nodes, function.results), is_final)

    def _place(self, value: Value) -> int:
        place = self._places.get(value)
        if place is None:
            if isinstance(value, (Constant, Undefined)):
                place = ~len(self.constants)
                self.constants.append(value.array if isinstance(value, Constant) else Untaken(value))
            else:
                place, self.registers = self.registers, self.registers + 1
            self._places[value] = place
        return place

    def _region(self, function: Function, is_final: bool = False) -> Region:
        reads, results = _reading(function.results, function.nodes[-1].origin if function.nodes else None)
        nodes = [step for node in function.nodes for step in _with_reads(node)] + reads
        own = {*function.params, *(value for node in nodes for value in node.outputs)}
        live, instructions = set(results), []
        for node in reversed(nodes):
            last = own.intersection((*node.uses, *node.outputs)) - live
            live |= last
            instructions.append(self._instruction(node, last, is_final and node.op is not WHILE))
            is_final = node.is_effect or (is_final and _only_updates(node))
        freed = own.intersection(results) | (own - live)
        params, given, ended = (
            tuple(map(self._place, values)) for values in (function.params, results, freed)
        )
        return Region(params, tuple(reversed(instructions)), given, ended)

    def _instruction(self, node: Node, last: Collection[Value], is_final: bool) -> Instruction:
        """`last` are the values that nothing needs after the node."""
        (op, *attrs), inputs, regions = self._choose(node)
        # The others' writes are made inside: by a loop's body, or when a dataset's function is called.
        gives_values = not node.is_effect and (not node.regions or node.op in (PREPARED, CHAIN, GROUP))
        writes = [cell for cell in node.writes if cell.is_variable and gives_values]
        captured = (
            {v for region in node.regions.values() for v in region.captures} if node.op is WHILE else ()
        )
        is_spent = [(v in last or v in writes) and inputs.count(v) == 1 and v not in captured for v in inputs]
        self.nodes.append(node)
        return Instruction(
            op,
            tuple([_NOTHING if node.is_effect and isinstance(v, Cell) else self._place(v) for v in inputs]),
            tuple(map(self._place, node.outputs[node.op.state is not None :])),
            tuple(attrs),
            tuple(is_spent),
            tuple(map(self._place, last)),
            tuple(map(self._place, writes)),
            regions,
            node.is_effect,
            is_final,
            len(self.nodes) - 1,
        )

    def _choose(self, node: Node) -> tuple[ops.Choice, Sequence[Value], tuple[Region, ...]]:
        if node.op is COND:
            branches = node.regions["then_branch"], node.regions["else_branch"]
            return ("Cond",), node.inputs, tuple(map(self._region, branches))
        if node.op is WHILE:
            outer, self._outside = self._outside, set(node.regions["body"].captures)
            regions = self._region(node.regions["cond"]), self._region(node.regions["body"])
            self._outside = outer
            return ("While",), node.inputs, regions
        if node.op in (PREPARED, CHAIN, GROUP):
            body = node.regions["body"]
            return *self._choose_for_several(node, body), (self._region(body),)
        if ops.is_heavy(node):
            return ops.heavy(node, self._keeps_layout(node)), node.inputs, ()
        if choice := ops.light(node):
            return choice, operands_of(node), ()
        if formulas.is_step(node) and (found := formulas.formula([node], node.outputs)):
            if found.inputs == list(node.inputs):
                return ("Elementwise", *found.attrs), found.inputs, ()
            # Python needs the node's own inputs.
            alone = self._instruction_in_python(node)
            return ("Elementwise", *found.attrs), found.inputs, (Region((), (alone,), alone.outputs, ()),)
        return ("",), operands_of(node), ()

    def _instruction_in_python(self, node: Node) -> Instruction:
        inputs, outputs = (tuple(map(self._place, values)) for values in (node.inputs, node.outputs))
        self.nodes.append(node)
        return Instruction(
            "", inputs, outputs, (), (False,) * len(inputs), (), (), (), False, False, len(self.nodes) - 1
        )

    def _choose_for_several(self, node: Node, body: Function) -> tuple[ops.Choice, Sequence[Value]]:
        if node.op is PREPARED:
            return ("Prepared",), node.cells
        if node.op is CHAIN:
            first = body.nodes[0]
            return ops.heavy(first, self._keeps_layout(first), node.attrs["epilogue"]), node.inputs
        found = formulas.formula(body.nodes, body.results)
        return (("Elementwise", *found.attrs), found.inputs) if found else (("",), ())

    def _keeps_layout(self, node: Node) -> bool:
        """Whether the same weights will be multiplied again."""
        if not node.op.bilinear:
            return False
        weights = node.inputs[1]
        is_steady = isinstance(weights, Constant) or weights in self._steady or weights in self._outside
        return is_steady or self._uses[_weight_of(node)] > 1


def _reading(values: Sequence[Value], origin: Origin | None) -> tuple[list[Node], list[Value]]:
    """Nodes that read the variables among some values, and the values with those reads in their places."""
    own = lambda cell: origin or Origin(cell.name, "VariableV2", errors.user_line())
    reads = {
        value: Node(OPS["Identity"], (value,), (Value(value.type),), {}, own(value))
        for value in values
        if isinstance(value, Cell)
    }
    return list(reads.values()), [reads[v].outputs[0] if v in reads else v for v in values]


def _with_reads(node: Node) -> list[Node]:
    """Control flow cannot be handed to Python, so a variable that has no value must be found before it."""
    if not (node.op is COND or node.op is WHILE) or not any(isinstance(value, Cell) for value in node.inputs):
        return [node]
    reads, inputs = _reading(node.inputs, node.origin)
    return [*reads, Node(node.op, tuple(inputs), node.outputs, node.attrs, node.origin, node.regions)]
