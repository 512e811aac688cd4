"""`specialize` for arguments that have open sizes.

Equal sizes get equal spellings: an Identity whose type differs from its input's has the emitter refit the
array. What the rules require becomes assertions at the start of the function, or of the branch.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import jax
import numpy as np

from graphkit.backends.xla.sizes import numbers, ratios
from graphkit.backends.xla.sizes.curves import names_in
from graphkit.backends.xla.sizes.facts import Claim, Facts
from graphkit.backends.xla.sizes.requirements import Requirement, requirements
from graphkit.backends.xla.symbols import FixedSizeError, OpenSizeError, Size, holds_symbols, is_open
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
from graphkit.compiler.passes.specialize import Argument, Oracle, Specializer
from graphkit.compiler.trips import Trips, trips
from graphkit.graph import dtypes, errors, evaluation
from graphkit.graph.registry import OPS

_TESTS = {">=": "GreaterEqual", "==": "Equal", "!=": "NotEqual"}


def _constant(sizes: object, dtype: dtypes.DType) -> Constant:
    found = np.array(sizes, object)
    return Constant(found if holds_symbols(found) else found.astype(dtype.numpy), dtype)


def _sizes_in(type: Type | None) -> Iterator[Size]:
    if isinstance(type, ListType):
        yield from (type.length, *_sizes_in(type.element))
    elif type is not None:
        yield from type.shape or ()


def _has_symbols(value: Value) -> bool:
    return isinstance(value, Constant) and holds_symbols(value.array)


def _is_open(value: Value) -> bool:
    return _has_symbols(value) or any(map(is_open, _sizes_in(value.type)))


class OpenSpecializer(Specializer):
    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        self._facts = Facts()
        self._required: list[tuple[Requirement, Node]] = []
        self._checked_at_start = {function}
        self._ratios: dict[Value, np.ndarray] = {}
        self._rounded: set[Value] = set()  # Those of them that the program computes by way of floats.
        super().__init__(function, arguments, oracle)

    def function(self, function: Function) -> Function:
        facts, first, outer, self._nodes = self._facts, len(self._required), self._nodes, []
        self.inline(function)
        body, self._nodes = self._nodes, []
        if function in self._checked_at_start:
            for requirement, node in self._required[first:]:
                tests = [self._tested(claim, node) for claim in requirement.claims]
                holds = functools.reduce(lambda x, y: self._predicate("LogicalOr", x, y, node), tests)  # noqa: B023
                self._assert(holds, str(requirement), node)
            del self._required[first:]
            self._facts = facts if self._checked_at_start - {function} else self._facts
        self._nodes += body
        results = self.values(function.results)
        results = tuple(self._settled(value, function.nodes[-1]) for value in results) if body else results
        nodes, self._nodes = tuple(self._nodes), outer
        return Function(self.values(function.params), nodes, results)

    def _predicate(self, name: str, x: Value, y: Value, beside: Node) -> Value:
        return self.add(OPS[name], [x, y], TensorType(dtypes.bool, x.type.shape), replace(beside, after=()))

    def _tested(self, claim: Claim, beside: Node) -> Value:
        x, y = (_constant(size, dtypes.int64) for size in (claim.left, claim.right))
        return self._predicate(_TESTS[claim.relation], x, y, beside)

    def _assert(self, holds: Value, message: str, beside: Node) -> None:
        text = Constant(np.array(message.encode(), object), dtypes.string)
        self.keep(Node(OPS["Assert"], (holds, text), (), {"summarize": 1}, beside.origin))

    def _constant(self, sizes: np.ndarray, dtype: dtypes.DType) -> Constant:
        return _constant(numbers.each(self._facts.simplest, sizes) if holds_symbols(sizes) else sizes, dtype)

    def _simplest(self, type: Type) -> Type:
        if isinstance(type, ListType):
            element = type.element and self._simplest(type.element)
            return type._replace(length=self._facts.simplest(type.length), element=element)
        return TensorType(type.dtype, type.shape and tuple(map(self._facts.simplest, type.shape)))

    def _settled(self, value: Value, beside: Node) -> Value:
        """The same value, with its sizes as they are spelled now."""
        if isinstance(value, Constant):
            return self._constant(value.array, value.dtype) if holds_symbols(value.array) else value
        if isinstance(value, Undefined) or not _is_open(value) or self._simplest(value.type) == value.type:
            return value
        return self.add(OPS["Identity"], [value], self._simplest(value.type), replace(beside, after=()))

    def _with_settled_inputs(self, node: Node) -> Node:
        return replace(node, inputs=tuple(self._settled(value, node) for value in node.inputs))

    def _require(self, found: Sequence[Requirement], node: Node) -> None:
        for requirement in found:
            self._required.append((requirement, node))
            if len(requirement.claims) == 1:
                self._facts = self._facts.assuming(*requirement.claims)
                self._refuse_closed_sizes(requirement, node)

    def _refuse_closed_sizes(self, requirement: Requirement, node: Node) -> None:
        """A size that can take only one value, or that of another, is not open."""
        ((left, relation, right),) = requirement.claims
        gap = left - right
        symbols = jax.export.symbolic_shape(",".join(sorted(names_in(gap))), scope=gap.scope)
        if len(symbols) == 1 and not is_open(only := self._facts.simplest(symbols[0])):
            raise FixedSizeError(node.origin, str(symbols[0]), only)
        if len(symbols) == 2 and relation == "==":
            factor, rest = divmod(gap, symbols[0] - symbols[1])
            if rest == 0 and self._facts.decide(Claim(factor, "!=", 0)):
                raise FixedSizeError(node.origin, str(symbols[1]), str(symbols[0]))

    def _node(self, node: Node, must_fold: bool) -> Sequence[Value]:
        inputs = [
            self._from_ratio(v, node) if i in node.static_inputs else v for i, v in enumerate(node.inputs)
        ]
        node = replace(node, inputs=tuple(inputs))
        if not any(map(_is_open, inputs)):
            found = super()._node(node, must_fold)
        elif not all(isinstance(inputs[i], Constant) for i in node.static_inputs):
            raise NeedsHost("a size or an axis depends on data")
        elif node.op.reads_shape_only:
            (measure,) = evaluation.run_kernel(node.op, [inputs[0].type], node.attrs, 1)
            return [self._constant(measure, node.outputs[0].dtype)]
        else:
            found = self._open_node(node)
        return self._followed(node, found) if must_fold else found

    def _open_node(self, node: Node) -> Sequence[Value]:
        node = self._with_settled_inputs(node)
        self._require(requirements(node, self._facts), node)
        node = self._with_settled_inputs(node)
        if node.op.overwrites and node.inputs[0].type != node.inputs[1].type:
            raise NeedsHost("it changes the shape of a variable")
        arrays = [value.array for value in node.inputs if isinstance(value, Constant)]
        if node.is_pure and len(arrays) == len(node.inputs):
            if (sizes := numbers.computed(node, arrays, self._facts)) is not None:
                return [self._constant(array, value.dtype) for array, value in zip(sizes, node.outputs)]
        return self._traced(node)

    def _traced(self, node: Node) -> Sequence[Value]:
        try:
            return self.retyped(node, map(self._simplest, self._oracle.types(node)))
        except (errors.OpError, errors.UnsupportedError, NeedsHost):
            raise
        except Exception as error:  # JAX has no one class for what it cannot do with symbols.
            cause = error
        # Some of XLA's operations take no empty arrays, and a kernel cannot test an open size for that.
        sizes = dict.fromkeys(size for value in node.inputs for size in _sizes_in(value.type))
        wishes = [(Claim(size, ">=", 1), "an input must not be empty") for size in sizes]
        for value in (node.inputs[i] for i in node.static_inputs):
            assert isinstance(value, Constant)
            wishes += [
                (Claim(n, ">=", 0), "a bound must keep its sign") for n in value.array.flat if is_open(n)
            ]
        doubt = next((wish for wish in wishes if self._facts.decide(wish[0]) is None), None)
        if doubt is None:
            raise OpenSizeError(node.origin, str(cause).partition("\n")[0].rstrip(".")) from cause
        self._require([Requirement((doubt[0],), f"With open sizes, {doubt[1]}")], node)
        return self._traced(self._with_settled_inputs(node))

    def _followed(self, node: Node, outputs: Sequence[Value]) -> Sequence[Value]:
        """The outputs of a node on the way to a size, where the program would compute them."""
        arrays = [v.array if isinstance(v, Constant) else self._ratios.get(v) for v in node.inputs]
        known = [array for array in arrays if array is not None]
        if len(known) < len(arrays) or any(isinstance(value, Constant) for value in outputs):
            return outputs
        if (found := ratios.followed(node, known)) is None:
            return outputs
        self._ratios.update(zip(outputs, (np.asarray(array, object) for array in found)))
        if any(value.dtype.is_floating or value in self._rounded for value in (*node.inputs, *outputs)):
            self._rounded.update(outputs)
        return [self._from_ratio(value, node) if value.dtype.is_integer else value for value in outputs]

    def _from_ratio(self, value: Value, node: Node) -> Value:
        if value not in self._ratios or (sizes := ratios.whole(self._ratios[value])) is None:
            return value
        exact = self._constant(sizes, value.dtype)
        if value in self._rounded:
            message = f"Rounding makes a size differ from {exact.array}; export this size with --shape"
            self._assert(self._predicate("Equal", value, exact, node), message, node)
        return exact

    def _branch(self, node: Node) -> Sequence[Value]:
        branches = set(node.regions.values())
        self._checked_at_start |= branches
        try:
            return super()._branch(node)
        finally:
            self._checked_at_start -= branches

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
