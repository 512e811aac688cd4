"""`specialize` for arguments that have open sizes.

What the rules require becomes assertions at the start of the function, or of the branch. A branch that a
comparison of sizes chooses may take that comparison as a fact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
import numpy as np

from graphkit.backends.xla.sizes.facts import Claim
from graphkit.backends.xla.sizes.nodes import NodeSpecializer
from graphkit.backends.xla.symbols import Size, is_open
from graphkit.compiler.ir import (
    Constant,
    Function,
    ListType,
    Node,
    TensorType,
    Type,
    Undefined,
    Value,
)
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.passes.specialize import Argument, Oracle
from graphkit.compiler.primitives import COND
from graphkit.compiler.trips import Trips, trips
from graphkit.graph import dtypes
from graphkit.graph.registry import OPS, OpDef
from graphkit.ops import rules

_ASSUME = OpDef("Assume", lambda xp, *, claim: (), rules.no_outputs)
"""Starts such a branch while it is specialized."""
_CLAIMS: dict[str, Callable[[Size, Size], Claim]] = {
    "Equal": lambda x, y: Claim(x, "==", y),
    "NotEqual": lambda x, y: Claim(x, "!=", y),
    "GreaterEqual": lambda x, y: Claim(x, ">=", y),
    "LessEqual": lambda x, y: Claim(y, ">=", x),
    "Greater": lambda x, y: Claim(x, ">=", y + 1),
    "Less": lambda x, y: Claim(y, ">=", x + 1),
}


class OpenSpecializer(NodeSpecializer):
    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        self._top, self._branches = function, set[Function]()
        self._claims: dict[Value, Claim] = {}  # What each comparison of sizes says.
        self._wanted: dict[Value, Type] = {}  # For a result that two branches spell in two ways.
        super().__init__(function, arguments, oracle)

    def function(self, function: Function) -> Function:
        before, first = (self._facts, self._is_conditional), len(self._required)
        is_branch = function in self._branches or any(node.op is _ASSUME for node in function.nodes)
        outer, self._nodes = self._nodes, []
        try:
            self.inline(function)
            body, self._nodes = self._nodes, []
            for requirement, node in self._required[first:] if is_branch or function is self._top else ():
                self._check(requirement, node)
        finally:
            if is_branch:  # Even after an error, as a loop around it may try again.
                self._facts, self._is_conditional = before
                del self._required[first:]
        self._nodes += body
        results = self.values(function.results)
        if function.nodes:
            results = tuple(self._settled(value, function.nodes[-1]) for value in results)
        nodes, self._nodes = tuple(self._nodes), outer
        return Function(self.values(function.params), nodes, results)

    def step(self, node: Node) -> None:
        if node.op is _ASSUME:
            self._facts, self._is_conditional = self._facts.assuming(node.attrs["claim"]), True
        elif node.op is COND and (claim := self._claims.get(self.values(node.inputs)[0])):
            self._branch_on(claim, node)
        else:
            super().step(node)

    def _node(self, node: Node, must_fold: bool) -> Sequence[Value]:
        if node.outputs and node.outputs[0] in self._wanted:
            return self.retyped(node, [self._wanted[node.outputs[0]]])
        found, name = super()._node(node, must_fold), node.op.name
        sizes = [
            v.array.item()
            for v in node.inputs
            if isinstance(v, Constant) and v.dtype.is_integer and not v.array.ndim
        ]
        if name in _CLAIMS and len(sizes) == 2 and not isinstance(found[0], Constant):
            self._claims[found[0]] = _CLAIMS[name](*sizes)
        elif name in ("Identity", "Squeeze", "LogicalNot") and (claim := self._claims.get(node.inputs[0])):
            self._claims[found[0]] = claim.opposite if name == "LogicalNot" else claim
        return found

    def _branch_on(self, claim: Claim, node: Node) -> None:
        """Where the branches give different sizes, one size may stand for both, as the larger of two does."""
        if (answer := self._facts.decide(claim)) is not None:
            return super().step(replace(node, inputs=(Constant(np.array(answer), dtypes.bool),)))
        regions = {}
        for name, assumed in (("then_branch", claim), ("else_branch", claim.opposite)):
            start = Node(_ASSUME, (), (), {"claim": assumed}, node.origin)
            regions[name] = replace(node.regions[name], nodes=(start, *node.regions[name].nodes))
        known = {}
        for i, (a, b) in enumerate(zip(*[self._region(region).results for region in regions.values()])):
            if isinstance(a, Undefined) or isinstance(b, Undefined) or isinstance(a.type, ListType):
                continue
            if a.type != b.type and (shape := self._common(claim, a.type.shape, b.type.shape)) is not None:
                type = TensorType(a.dtype, tuple(shape))
                regions = {name: self._giving(region, i, type, node) for name, region in regions.items()}
            elif (
                isinstance(a, Constant)
                and isinstance(b, Constant)
                and a.dtype.is_integer
                and a.type == b.type
            ):
                if (
                    sizes := self._common(claim, a.array.ravel().tolist(), b.array.ravel().tolist())
                ) is not None:
                    known[node.outputs[i]] = self._constant(
                        np.array(sizes, object).reshape(a.array.shape), a.dtype
                    )
        super().step(replace(node, regions=regions))
        self.substitutes.update(known)

    def _common(
        self, claim: Claim, these: Sequence[Size] | None, those: Sequence[Size] | None
    ) -> list[Size] | None:
        """Sizes that equal `these` where a claim holds, and `those` where it does not."""
        if these is None or those is None or len(these) != len(those):
            return None
        holding, failing, found = self._facts.assuming(claim), self._facts.assuming(claim.opposite), []
        for a, b in zip(these, those):
            for size in (a, b, jax.core.max_dim(a, b), jax.core.min_dim(a, b)):
                if holding.decide(Claim(size, "==", a)) and failing.decide(Claim(size, "==", b)):
                    found.append(self._facts.simplest(size))
                    break
        return found if len(found) == len(these) else None

    def _giving(self, region: Function, i: int, type: Type, beside: Node) -> Function:
        result = Value(region.results[i].type, region.results[i].name)
        self._wanted[result] = type
        last = Node(OPS["Identity"], (region.results[i],), (result,), {}, beside.origin)
        return Function((), (*region.nodes, last), rules.replaced(region.results, i, result))

    def _branch(self, node: Node) -> Sequence[Value]:
        self._branches.update(node.regions.values())
        return super()._branch(node)

    def _loop(self, node: Node) -> Sequence[Value]:
        """What the body requires may change the spelling of what the loop carries."""
        while True:
            facts, nodes = self._facts, list(self._nodes)
            try:
                found = super()._loop(self._with_settled_inputs(node))
                if self._facts is facts:
                    return found
            except NeedsHost:
                if self._facts is facts:
                    raise
            self._nodes = nodes

    def _trips(self, loop: Node, is_taped: bool) -> Trips:
        """Only a tape needs a bound that is open."""
        bound, exact = trips(loop)
        bound = None if bound is None else self._facts.simplest(bound)
        return Trips(None, False) if is_open(bound) and not is_taped else Trips(bound, exact)
