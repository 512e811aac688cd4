"""Takes out of the step what native kernels need and only the weights decide: folding and packing.

Those nodes move into the region of a Prepared node, which comes first.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.native import NATIVE
from graphkit.compiler.patterns import Invariants, Weights, is_reshape
from graphkit.compiler.primitives import PREPARED
from graphkit.compiler.rewrite import Rewriter


def _is_native(node: Node) -> bool:
    return node.op is NATIVE


def prepare_weights(
    function: Function, weights: Weights, is_kernel: Callable[[Node], bool] = _is_native
) -> Function:
    invariant = Invariants(function, weights).nodes
    needed = {value for node in function.walk() if is_kernel(node) for value in node.inputs}
    moved: list[Node] = []
    computed = {node.outputs[0] for node in invariant if not is_reshape(node)}
    for node in invariant:  # A reshaped weight costs the step nothing.
        if not computed.isdisjoint(node.inputs):
            computed.update(node.outputs)
    needed &= computed
    for node in reversed(invariant):
        if not needed.isdisjoint(node.outputs):
            moved.append(node)
            needed.update(node.inputs)
    if not moved:
        return function

    gone = set(moved)
    rest = replace(function, nodes=tuple(node for node in function.nodes if node not in gone))
    results = tuple(value for value in rest.captures if function.makers.get(value) in gone)
    outputs = tuple(Value(value.type) for value in results)
    body = Function((), tuple(reversed(moved)), results)
    rewriter = Rewriter()
    rewriter.substitutes.update(zip(results, outputs))
    rest = rewriter.function(rest)
    return replace(
        rest, nodes=(Node(PREPARED, (), outputs, {}, moved[0].origin, {"body": body}), *rest.nodes)
    )
