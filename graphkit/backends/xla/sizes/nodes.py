"""Gives each node its open sizes, in the one spelling that equal sizes share.

An Identity whose type differs from its input's has the emitter refit the array.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import jax
import numpy as np

from graphkit.backends.xla.sizes import numbers, ratios
from graphkit.backends.xla.sizes.curves import names_in
from graphkit.backends.xla.sizes.facts import Claim, Factors, Facts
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


def _mapped(spell: Callable[[Size], Size], type: Type) -> Type:
    """JAX must see that no size of an array is negative."""
    if isinstance(type, ListType):
        element = type.element and _mapped(spell, type.element)
        return type._replace(length=jax.core.max_dim(spell(type.length), 0), element=element)
    return TensorType(type.dtype, type.shape and tuple(jax.core.max_dim(spell(n), 0) for n in type.shape))


def _wishes(node: Node) -> Iterator[tuple[Claim, str]]:
    """What a kernel may need to know, though its rule does not require it."""
    for value in (node.inputs[i] for i in node.static_inputs):
        for size in filter(is_open, value.array.flat if isinstance(value, Constant) else ()):
            yield Claim(size, ">=", 0), "a computed size or index must not be negative"
    for value in node.inputs:
        for size in _sizes_in(value.type):
            yield Claim(size, ">=", 1), "an input must not be empty"


def _has_symbols(value: Value) -> bool:
    return isinstance(value, Constant) and holds_symbols(value.array)


def _is_open(value: Value) -> bool:
    return _has_symbols(value) or any(map(is_open, _sizes_in(value.type)))


class NodeSpecializer(Specializer):
    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        self._facts = Facts()
        self._required: list[tuple[Requirement, Node]] = []
        self._is_conditional = False  # Inside a branch that only some sizes take.
        self._ratios: dict[Value, np.ndarray] = {}
        self._rounded: set[Value] = set()  # Those of them that the program computes by way of floats.
        super().__init__(function, arguments, oracle)

    def _predicate(self, name: str, x: Value, y: Value, beside: Node) -> Value:
        return self.add(OPS[name], [x, y], TensorType(dtypes.bool, x.type.shape), replace(beside, after=()))

    def _check(self, requirement: Requirement, beside: Node) -> None:
        tests = [
            self._predicate(_TESTS[relation], _constant(x, dtypes.int64), _constant(y, dtypes.int64), beside)
            for x, relation, y in requirement.claims
        ]
        holds = functools.reduce(lambda x, y: self._predicate("LogicalOr", x, y, beside), tests)
        self._assert(holds, requirement.message(self._facts), beside)

    def _assert(self, holds: Value, message: str, beside: Node) -> None:
        text = Constant(np.array(message.encode(), object), dtypes.string)
        self.keep(Node(OPS["Assert"], (holds, text), (), {"summarize": 1}, beside.origin))

    def _constant(self, sizes: np.ndarray, dtype: dtypes.DType) -> Constant:
        return _constant(numbers.each(self._facts.simplest, sizes) if holds_symbols(sizes) else sizes, dtype)

    def _simplest(self, type: Type) -> Type:
        return _mapped(self._facts.simplest, type)

    def _spelled(self, value: Value, spell: Callable[[Size], Size], beside: Node) -> Value:
        if isinstance(value, Constant):
            return _constant(numbers.each(spell, value.array), value.dtype) if _has_symbols(value) else value
        if isinstance(value, Undefined) or not _is_open(value) or _mapped(spell, value.type) == value.type:
            return value
        return self.add(OPS["Identity"], [value], _mapped(spell, value.type), replace(beside, after=()))

    def _settled(self, value: Value, beside: Node) -> Value:
        """The same value, with its sizes as they are spelled now."""
        return self._spelled(value, self._facts.simplest, beside)

    def _with_settled_inputs(self, node: Node) -> Node:
        return replace(node, inputs=tuple(self._settled(value, node) for value in node.inputs))

    def _require(self, found: Sequence[Requirement], node: Node) -> None:
        for requirement in found:
            self._required.append((requirement, node))
            if len(requirement.claims) == 1:
                self._facts = self._facts.assuming(*requirement.claims)
                if not self._is_conditional:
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
        """Finds the outputs' types from the kernel, and makes up for what JAX cannot see of the sizes."""
        try:
            return self.retyped(node, map(self._simplest, self._kernel_types(node)))
        except OpenSizeError as error:
            refusal = error
        factors = Factors()
        wrapped = replace(node, inputs=tuple(self._spelled(value, factors.of, node) for value in node.inputs))
        if factors.texts:
            with contextlib.suppress(OpenSizeError):
                types = [_mapped(factors.undone, type) for type in self._kernel_types(wrapped)]
                return self.retyped(wrapped, map(self._simplest, types))
        for claim, reason in _wishes(node):
            if self._facts.decide(claim) is None:
                self._require([Requirement((claim,), f"With open sizes, {reason}")], node)
                return self._traced(self._with_settled_inputs(node))
        raise refusal

    def _kernel_types(self, node: Node) -> list[Type]:
        try:
            return self._oracle.types(node)
        except (errors.OpError, errors.UnsupportedError, NeedsHost):
            raise
        except Exception as error:  # JAX has no one class for what it cannot do with symbols.
            raise OpenSizeError(node.origin, str(error).partition("\n")[0].rstrip(".")) from error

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
