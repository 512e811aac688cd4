"""Keeps each node's result rounded, as TensorFlow's kernels do by storing it.

Left alone, XLA does algebra across nodes: it turns `1 - p + 1e-8` into `1 - p`, a product with a mask into a
choice, and `a * a - b` into one fused operation, after which equal terms no longer cancel. A Rounded node
stops all of that. It stays inside the fused loop, at the cost of one subtraction at most.

Each costs some time to compile, so two kinds of result go without. XLA regroups a sum only to bring
constants together. And an optimizer's update is one kernel in TensorFlow too.
"""

from __future__ import annotations

from graphkit.compiler.ir import Function, Node, Value, is_computed
from graphkit.compiler.primitives import PREPARED, ROUNDED
from graphkit.compiler.rewrite import Replacement, Rewriter, rewrite


def keep_rounding(function: Function) -> Function:
    operands: set[Value] = set()
    _find_operands(function, operands)
    constant: set[Value] = set()  # What XLA can work out from literals, such as a large Fill.

    def is_constant(value: Value) -> bool:
        return not is_computed(value) or value in constant

    def rounded(rewriter: Rewriter, node: Node) -> Replacement:
        if not node.regions and all(map(is_constant, node.inputs)):
            constant.update(node.outputs)
        floats = [value for value in node.inputs if value.dtype.is_floating]
        if not _computes(node) or (node.op.adds and not any(map(is_constant, floats))):
            return None
        return [
            rewriter.add(ROUNDED, [value], value.type, node) if value in operands else value
            for value in rewriter.keep(node)
        ]

    return rewrite(function, rounded)


def _passes_on(node: Node) -> bool:
    return node.op.exact or node.op.moves_data or node.op.overwrites


def _computes(node: Node) -> bool:
    """Whether it does arithmetic that XLA fuses. Products and convolutions have loops of their own."""
    return not (_passes_on(node) or node.regions or node.op.cost or node.op.writes_rows)


def _find_operands(function: Function, operands: set[Value]) -> None:
    """Add the floats that reach such arithmetic, directly or through nodes that pass them on."""
    for node in reversed(function.nodes):
        for region in node.regions.values() if node.op is not PREPARED else ():
            _find_operands(region, operands)
        is_reached = _passes_on(node) and not operands.isdisjoint(node.outputs)
        if is_reached or _computes(node) or node.op.writes_rows:
            floats = (value for value in node.inputs if value.dtype.is_floating)
            operands.update(
                value for value in floats if not _share_an_update(node, function.makers.get(value))
            )


def _share_an_update(node: Node, other: Node | None) -> bool:
    return (
        other is not None and node.unit is not None and node.unit == other.unit and node.unit[0] == "update"
    )
