"""Gives every value its real shape for one set of arguments, and computes the sizes that follow.

After it, each size and axis is a constant, each rule has accepted its node, and each loop has the
attributes `bound` and `exact`. It raises NeedsHost for what XLA cannot hold at these shapes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from graphkit.compiler import cost, kernels
from graphkit.compiler.ir import (
    Constant,
    Function,
    ListType,
    Node,
    TensorType,
    Type,
    Undefined,
    Value,
    is_fixed,
)
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.passes.fold import folded
from graphkit.compiler.primitives import COND, WHILE
from graphkit.compiler.rewrite import Rewriter
from graphkit.compiler.staging import is_small, stage
from graphkit.compiler.trips import Trips, trips
from graphkit.graph import dtypes, evaluation

_LONGEST_SPARE_TAPE = 1 << 28  # Bytes reserved for a loop that may stop long before its bound.
Argument = TensorType | ListType | Constant
"""What is known of an argument: its type, or even its value."""


class Oracle(Protocol):
    """What a back end knows beyond the ops' rules."""

    def types(self, node: Node) -> list[Type]:
        """The types of a node's outputs, where it has lists, symbolic sizes, or a rule that cannot tell."""

    def specializer(self, arguments: Sequence[Argument]) -> type[Specializer]:
        """The class for these arguments, whose sizes may be symbols."""


def specialize(function: Function, arguments: Sequence[Argument], oracle: Oracle) -> Function:
    return oracle.specializer(arguments)(function, arguments, oracle).result


def _zeros(type: Type) -> Constant:
    assert is_fixed(type.shape)
    return Constant(np.broadcast_to(np.zeros((), type.dtype.numpy), type.shape), type.dtype)


def _joined(a: Type | None, b: Type | None) -> Type | None:
    """The type that holds both, as a list with no buffer yet can be given one. Raises if there is none."""
    if a is None or b is None or a == b:
        return a or b
    if isinstance(a, ListType) and isinstance(b, ListType) and (a.length, a.padded) == (b.length, b.padded):
        return a._replace(element=_joined(a.element, b.element))
    raise NeedsHost("a value changes shape from one turn or branch to another")


class Specializer(Rewriter):
    """`substitutes` afterwards tells what became of each value."""

    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        super().__init__()
        self._oracle, self.staging = oracle, stage(function)
        params = self._declare(function.params, [x.type if isinstance(x, Constant) else x for x in arguments])
        self.substitutes.update({p: x for p, x in zip(function.params, arguments) if isinstance(x, Constant)})
        self.result = replace(self.function(function), params=params)

    def _declare(self, params: Sequence[Value], types: Sequence[Type]) -> tuple[Value, ...]:
        fresh = tuple(Value(type, param.name) for param, type in zip(params, types, strict=True))
        self.substitutes.update(zip(params, fresh))
        return fresh

    def step(self, node: Node) -> None:
        try:
            current = replace(node, inputs=self.values(node.inputs))
            if node.op is COND:
                found = self._branch(current)
            elif node.op is WHILE:
                found = self._loop(current)
            elif node in self.staging.host:
                raise NeedsHost(self.staging.host[node])
            else:
                found = self._node(current, must_fold=node in self.staging.folds)
        except Exception as error:
            raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
        self.substitutes.update(zip(node.outputs, found, strict=True))

    def _node(self, node: Node, must_fold: bool) -> Sequence[Value]:
        op, inputs = node.op, node.inputs
        if not all(isinstance(inputs[i], Constant) for i in node.static_inputs):
            raise NeedsHost("a size or an axis depends on data")
        if op.reads_shape_only:
            (measure,) = evaluation.run_kernel(op, [inputs[0].type], node.attrs, 1)
            return [Constant(measure.astype(node.outputs[0].dtype.numpy), node.outputs[0].dtype)]
        if op.overwrites and inputs[0].type != inputs[1].type:
            raise NeedsHost("it changes the shape of a variable")
        is_known = node.is_pure and all(isinstance(value, Constant) for value in inputs)
        types = self._types(node)
        if is_known and not any(isinstance(type, ListType) for type in types):
            if must_fold or all(is_small(Value(type)) for type in types):
                return folded(node)
        return self.retyped(node, types)

    def _types(self, node: Node) -> Sequence[Type]:
        if all(is_fixed(value.type.shape) for value in node.inputs):
            static = {i: v.array for i in node.static_inputs if isinstance(v := node.inputs[i], Constant)}
            specs = [kernels.spec_of(value.type, static.get(i)) for i, value in enumerate(node.inputs)]
            shapes = [spec.shape for spec in kernels.validate(node, specs)]
            has_lists = any(value.dtype is dtypes.variant for value in (*node.inputs, *node.outputs))
            if not has_lists and all(map(is_fixed, shapes)):
                return [TensorType(value.dtype, shape) for value, shape in zip(node.outputs, shapes)]
        return self._oracle.types(node)

    def _region(self, region: Function, types: Sequence[Type] = ()) -> Function:
        self._declare(region.params, types)
        try:
            return self.function(region)
        except Exception as error:
            # The host runs only the branch taken and the turns made, so there the fault may not arise.
            raise NeedsHost(str(error)) if kernels.is_users(error) else error from error.__cause__

    def _branch(self, node: Node) -> Sequence[Value]:
        (predicate,) = node.inputs
        _require_scalar(predicate)
        taken = None
        if isinstance(predicate, Constant):
            taken = node.regions["then_branch" if predicate.array.item() else "else_branch"]
            if not any(isinstance(value, Undefined) for value in taken.results):
                self.inline(taken)
                return self.values(taken.results)
        regions = {name: self._region(branch) for name, branch in node.regions.items()}
        results = [
            [None if isinstance(v, Undefined) else v.type for v in r.results] for r in regions.values()
        ]
        types = [type for pair in zip(*results) if (type := _joined(*pair))]
        if taken is None or not all(isinstance(t, TensorType) and is_fixed(t.shape) for t in types):
            return self.retyped(replace(node, regions=regions), types)
        self.inline(taken)
        return [
            _zeros(t) if isinstance(v, Undefined) else v for v, t in zip(self.values(taken.results), types)
        ]

    def _loop(self, node: Node) -> Sequence[Value]:
        carried: list[Type] = [value.type for value in node.inputs]
        while True:
            body = self._region(node.regions["body"], carried)
            following = [type for old, new in zip(carried, body.results) if (type := _joined(old, new.type))]
            if following == carried:
                break
            carried = following
        cond = self._region(node.regions["cond"], carried)
        _require_scalar(cond.results[0])
        node = replace(node, regions={"cond": cond, "body": body})
        capacity, taped = node.attrs.get("capacity"), [value.type for value in body.results[len(carried) :]]
        bound, exact = self._trips(node, bool(taped)) if capacity is None else Trips(capacity, False)
        if bound == 0:
            raise NeedsHost("it takes no turns")
        if bound is None and taped:
            raise NeedsHost("its gradient needs a bound on its trip count")
        tapes = [ListType(bound or 0, type, padded=not exact) for type in taped]
        spare = sum(map(cost.bytes_of, tapes)) if not exact and capacity is None else 0
        if isinstance(spare, int) and spare > _LONGEST_SPARE_TAPE:
            raise NeedsHost("its bound is too large to reserve its tape")
        node = replace(node, attrs={"bound": bound, "exact": exact})
        outputs = list(self.retyped(node, [*carried, TensorType(dtypes.int32, ()), *tapes]))
        if exact:
            count = np.array(bound, np.int32 if isinstance(bound, int) else object)
            outputs[len(carried)] = Constant(count, dtypes.int32)
        return outputs

    def _trips(self, loop: Node, is_taped: bool) -> Trips:
        return trips(loop)


def _require_scalar(predicate: Value) -> None:
    if any(size != 1 for size in predicate.type.shape or ()):
        raise NeedsHost("its predicate is no scalar")
