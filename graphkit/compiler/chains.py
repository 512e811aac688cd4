"""Finds the bias, addition and activation that follow a kernel's node, and that it can apply in registers.

That saves a pass over memory for each. The same goes for a gradient that is added to another and taken back
through an activation.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.native import ACTIVATIONS, NO_EPILOGUE, Epilogue
from graphkit.compiler.patterns import alike, bias_of, columns_of, is_reshape, other_operand
from graphkit.compiler.rewrite import sole_users


class Chain(NamedTuple):
    """A kernel's node, with what it has absorbed so far."""

    nodes: tuple[Node, ...]
    epilogue: Epilogue = NO_EPILOGUE
    operands: tuple[Value, ...] = ()

    @property
    def result(self) -> Value:
        return self.nodes[-1].outputs[0]

    def then(self, node: Node, *operands: Value, **steps: object) -> Chain:
        epilogue = self.epilogue._replace(**steps)  # type: ignore[arg-type]
        return Chain((*self.nodes, node), epilogue, self.operands + operands)


Link = Callable[[Chain, Node], Chain | None]


def reshaped(chain: Chain, node: Node) -> Chain | None:
    return chain.then(node) if is_reshape(node) else None


def _biased(chain: Chain, node: Node) -> Chain | None:
    bias, first = bias_of(node, chain.result), chain.nodes[0].outputs[0]
    if bias is None or chain.epilogue != NO_EPILOGUE or columns_of(chain.result) != columns_of(first):
        return None
    return chain.then(node, bias, bias=True)


def _added(chain: Chain, node: Node) -> Chain | None:
    addend = other_operand(node, chain.result, "Add", "AddV2", "AddN")
    if (
        addend is None
        or not alike(addend, chain.result)
        or chain.epilogue.addend
        or chain.epilogue.activation
    ):
        return None
    return chain.then(node, addend, addend=True)


def _activated(chain: Chain, node: Node) -> Chain | None:
    activation, (first, *gates) = node.op.name.removesuffix("Grad"), node.inputs
    if activation not in ACTIVATIONS or chain.epilogue.activation or first is not chain.result:
        return None
    if not all(alike(gate, first) for gate in gates):
        return None
    return chain.then(
        node, *gates, gate=bool(gates), activation=activation, slope=node.attrs.get("alpha", 0.0)
    )


EPILOGUE: tuple[Link, ...] = (_biased, _added, _activated)


def with_chains(
    function: Function, starts: Callable[[Node], bool], links: Sequence[Link], join: Callable[[Chain], Node]
) -> Function:
    """The function with `join(chain)` for the chain of each node that `starts` one.

    The later of two kernels gets the sum of their results, so that neither has to wait. No chain reaches past
    a write or an effect.
    """
    nodes, users = function.nodes, sole_users(function)
    places = {node: i for i, node in enumerate(nodes)}
    made = {value: i for i, node in enumerate(nodes) for value in node.outputs}
    first_use = {value: i for i, node in reversed([*enumerate(nodes)]) for value in node.uses}
    absorbed: set[Node] = set()

    def grown(place: int, barrier: int) -> tuple[int, bool, Node]:
        """The joined node, after the place of the last node that it waits for."""
        chain, start = Chain((nodes[place],)), place
        limit = min([barrier, *(first_use[v] for v in nodes[place].outputs[1:] if v in first_use)])
        while (user := users.get(chain.result)) and user not in absorbed and places[user] < barrier:
            longer = next(filter(None, (link(chain, user) for link in links)), None)
            if longer is None or (ready := max([0, *(made.get(v, 0) for v in longer.operands)])) >= limit:
                break
            absorbed.add(user)
            chain, place = longer, max(place, ready)
        return place, place != start, join(chain)

    placed, barrier = [], len(nodes)
    for place, node in reversed([*enumerate(nodes)]):
        placed.append(grown(place, barrier) if starts(node) else (place, False, node))
        if node.writes_variables or node.has_effects:
            barrier = place
    placed.sort(key=lambda entry: entry[:2])
    return replace(function, nodes=tuple(node for *_, node in placed if node not in absorbed))
