"""Hands nodes to the native kernels, each with the bias, addition and activation that follow it.

Those are then applied to results that are still in registers, which saves a pass over memory for each. The
same goes for a gradient that is added to another and taken back through an activation.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.native import ACTIVATIONS, NATIVE, NO_EPILOGUE, Epilogue, Library, Routine
from graphkit.compiler.patterns import bias_of, is_reshape, other_operand, shape_of
from graphkit.compiler.rewrite import sole_users, with_regions


class _Chain(NamedTuple):
    """A kernel's node with what it has absorbed so far."""

    result: Value
    columns: int
    epilogue: Epilogue = NO_EPILOGUE
    operands: tuple[Value, ...] = ()

    def then(self, node: Node, *operands: Value, **steps: object) -> _Chain:
        epilogue = self.epilogue._replace(**steps)  # type: ignore[arg-type]
        return _Chain(node.outputs[0], self.columns, epilogue, self.operands + operands)


def _reshaped(chain: _Chain, node: Node) -> _Chain | None:
    return chain.then(node) if is_reshape(node) else None


def _biased(chain: _Chain, node: Node) -> _Chain | None:
    bias = bias_of(node, chain.result)
    if bias is None or chain.epilogue != NO_EPILOGUE or shape_of(chain.result)[-1] != chain.columns:
        return None
    return chain.then(node, bias, bias=True)


def _added(chain: _Chain, node: Node) -> _Chain | None:
    addend = other_operand(node, chain.result, "Add", "AddV2", "AddN")
    if (
        addend is None
        or addend.type != chain.result.type
        or chain.epilogue.addend
        or chain.epilogue.activation
    ):
        return None
    return chain.then(node, addend, addend=True)


def _activated(chain: _Chain, node: Node) -> _Chain | None:
    activation, (first, *gates) = node.op.name.removesuffix("Grad"), node.inputs
    if activation not in ACTIVATIONS or chain.epilogue.activation or first is not chain.result:
        return None
    if any(gate.type != first.type for gate in gates):
        return None
    return chain.then(
        node, *gates, gate=bool(gates), activation=activation, slope=node.attrs.get("alpha", 0.0)
    )


_STEPS: tuple[Callable[[_Chain, Node], _Chain | None], ...] = (_reshaped, _biased, _added, _activated)


def fuse(function: Function, library: Library, is_region: bool = False) -> Function:
    nodes = [with_regions(node, lambda region: fuse(region, library, True)) for node in function.nodes]
    return _Fuser(replace(function, nodes=tuple(nodes)), is_region).fused(library)


class _Fuser:
    def __init__(self, function: Function, is_region: bool) -> None:
        self._function, self._is_region, self._users = function, is_region, sole_users(function)
        self._made = {value: i for i, node in enumerate(function.nodes) for value in node.outputs}
        self._first_use = {
            value: i for i, node in reversed([*enumerate(function.nodes)]) for value in node.uses
        }
        self._absorbed: set[Node] = set()

    def fused(self, library: Library) -> Function:
        """The later of two kernels gets the sum of their results, so that neither has to wait."""
        placed: list[tuple[int, bool, Node]] = []
        for place, node in reversed([*enumerate(self._function.nodes)]):
            routine = library(node)
            placed.append(self._kernel(place, node, routine) if routine else (place, False, node))
        placed.sort(key=lambda entry: entry[:2])
        return replace(self._function, nodes=tuple(node for *_, node in placed if node not in self._absorbed))

    def _kernel(self, place: int, node: Node, routine: Routine) -> tuple[int, bool, Node]:
        """The fused node, after the place of the last node that it waits for."""
        first, *others = node.outputs
        limit = min(
            (self._first_use[v] for v in others if v in self._first_use), default=len(self._function.nodes)
        )
        chain, start = _Chain(first, (shape_of(first) or (1,))[-1]), place
        while (
            routine.takes_epilogue and (user := self._users.get(chain.result)) and user not in self._absorbed
        ):
            longer = next(filter(None, (step(chain, user) for step in _STEPS)), None)
            if longer is None or (ready := max(map(self._ready, longer.operands), default=0)) >= limit:
                break
            self._absorbed.add(user)
            chain, place = longer, max(place, ready)
        epilogue = chain.epilogue
        if epilogue.addend:
            epilogue = epilogue._replace(in_place=self._is_spent(chain.operands[epilogue.bias]))
        attrs = {"routine": routine, "shape": shape_of(chain.result), "epilogue": epilogue, "packed": False}
        inputs, outputs = (*node.inputs, *chain.operands), (chain.result, *others)
        return place, place != start, replace(node, op=NATIVE, inputs=inputs, outputs=outputs, attrs=attrs)

    def _ready(self, value: Value) -> int:
        return self._made.get(value, -1)

    def _is_spent(self, value: Value) -> bool:
        """Whether it is the function's own, or what a loop carries, and only the kernel needs it."""
        return value in self._users and (
            value in self._made or (self._is_region and value in self._function.params)
        )
