"""Match and replace: the one way in which a pass makes a new Function from an old one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from graphkit.compiler.ir import TOKEN, Attrs, Function, Node, Type, Value, is_computed
from graphkit.compiler.primitives import COND, PREPARED, WHILE
from graphkit.graph.registry import OpDef

Replacement = Sequence[Value] | None
"""What stands for a node's outputs from now on, or None to keep the node."""


class Rewriter:
    """Copies a function node by node, and substitutes for the outputs of the nodes that `visit` replaces."""

    def __init__(self) -> None:
        self.substitutes: dict[Value, Value] = {}
        self._nodes: list[Node] = []

    def visit(self, node: Node) -> Replacement:
        """Called with a node whose inputs have been substituted, and whose regions have been rewritten."""
        return None

    def function(self, function: Function) -> Function:
        """The rewritten function, or region."""
        outer, self._nodes = self._nodes, []
        self.inline(function)
        nodes, self._nodes = tuple(self._nodes), outer
        return Function(self.values(function.params), nodes, self.values(function.results))

    def inline(self, function: Function) -> None:
        """Rewrite a function's nodes into the one that is being made."""
        for node in function.nodes:
            self.step(node)

    def step(self, node: Node) -> None:
        """Override this to decide how the regions are rewritten."""
        current = self.rebound(node)
        found = self.visit(current)
        if found is None:
            self.keep(current)
        else:
            self.substitutes.update(zip(node.outputs, found, strict=True))

    def rebound(self, node: Node) -> Node:
        inputs = self.values(node.inputs)
        if node.regions:
            regions = {name: self.function(region) for name, region in node.regions.items()}
            return replace(node, inputs=inputs, regions=regions)
        return node if inputs == node.inputs else replace(node, inputs=inputs)

    def values(self, values: Iterable[Value]) -> tuple[Value, ...]:
        substitutes = self.substitutes
        return tuple([substitutes.get(value, value) for value in values])

    def keep(self, node: Node) -> tuple[Value, ...]:
        self._nodes.append(node)
        return node.outputs

    def retyped(self, node: Node, types: Iterable[Type]) -> tuple[Value, ...]:
        """Add a copy of a node, with new outputs."""
        outputs = tuple(Value(type, old.name) for type, old in zip(types, node.outputs, strict=True))
        return self.keep(replace(node, outputs=outputs))

    def add(
        self, op: OpDef, inputs: Sequence[Value], type: Type, beside: Node, attrs: Attrs | None = None
    ) -> Value:
        """Add a node of one output, with the origin, device, unit and waits of another."""
        output = Value(type)
        node = Node(op, tuple(inputs), (output,), attrs or {}, beside.origin)
        self.keep(replace(node, after=beside.after, device=beside.device, unit=beside.unit))
        return output


def rewrite(function: Function, rule: Callable[[Rewriter, Node], Replacement]) -> Function:
    """Apply a rule to every node, in the regions too."""

    class ByRule(Rewriter):
        def visit(self, node: Node) -> Replacement:
            return rule(self, node)

    return ByRule().function(function)


def with_regions(node: Node, change: Callable[[Function], Function]) -> Node:
    if not node.regions:
        return node
    return replace(node, regions={name: change(region) for name, region in node.regions.items()})


def with_control(node: Node, change: Callable[[Function], Function]) -> Node:
    """Like `with_regions`, for those regions that run as a part of the function around them."""
    return with_regions(node, change) if node.op in (COND, WHILE, PREPARED) else node


def outlined(op: OpDef, nodes: Sequence[Node], outputs: tuple[Value, ...]) -> Node:
    """One node that gives some of the outputs of these, and holds them in its region `body`."""
    inner = {value: Value(value.type, value.name) for value in outputs}
    renamed = lambda values: tuple([inner.get(value, value) for value in values])
    members = [
        node
        if inner.keys().isdisjoint((*node.inputs, *node.outputs))
        else Node(
            node.op, renamed(node.inputs), renamed(node.outputs), node.attrs, node.origin, unit=node.unit
        )
        for node in nodes
    ]
    body = Function((), tuple(members), renamed(outputs))
    return Node(op, (), outputs, {}, nodes[-1].origin, {"body": body}, unit=nodes[-1].unit)


def sole_users(function: Function) -> dict[Value, Node]:
    """The values that only one node needs, and only once, each with that node."""
    counts = Counter([*(value for node in function.nodes for value in node.uses), *function.results])
    return {
        value: node
        for node in function.nodes
        if not node.regions
        for value in node.inputs
        if counts[value] == 1
    }


def verify(function: Function, around: Iterable[Value] = ()) -> None:
    """Raise AssertionError unless every value is defined once, before its uses and where they can see it."""
    visible = set(around)

    def define(values: Iterable[Value], where: str) -> None:
        for value in values:
            assert is_computed(value) and value not in visible, f"{where} defines a value a second time"
            visible.add(value)

    def use(values: Iterable[Value], where: str) -> None:
        assert all(v in visible or not is_computed(v) for v in values), f"{where} uses an undefined value"

    define(function.params, "A parameter")
    for node in function.nodes:
        where = node.origin.describe()
        use((*node.inputs, *node.after), where)
        assert all(token.type is TOKEN for token in node.after), f"{where} waits for what is no token"
        for region in node.regions.values():
            verify(region, visible)
        define((*node.outputs, *filter(None, [node.token])), where)
    use(function.results, "A result")
