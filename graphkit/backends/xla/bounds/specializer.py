"""`specialize` for sizes that depend on data. A value's type has its capacities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.backends.xla import padding
from graphkit.backends.xla.bounds import counts
from graphkit.backends.xla.bounds.arithmetic import Arithmetic, Shape
from graphkit.backends.xla.bounds.counts import Count, is_unbounded
from graphkit.backends.xla.bounds.probing import probed
from graphkit.backends.xla.bounds.shapes import SIZINGS, broadcast
from graphkit.backends.xla.bounds.sizing import Operand, Sizing
from graphkit.backends.xla.sizes.specializer import OpenSpecializer
from graphkit.backends.xla.symbols import is_open
from graphkit.compiler.ir import Constant, Function, ListType, Node, TensorType, Type, Undefined, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.padding import Extent, Slot
from graphkit.compiler.passes.pad import PADDED
from graphkit.compiler.passes.specialize import Argument, Oracle
from graphkit.graph import dtypes, evaluation
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array, OpDef, Runs, Spec
from graphkit.ops import rules


def _counted(
    xp: Any,
    *arrays: Array,
    leaves: Sequence[Value],
    wanted: tuple[Count, ...],
    required: Mapping[Count, str],
    shape: Any,
) -> Array:
    found = counts.computed((*wanted, *required), dict(zip(leaves, arrays)))
    for margin, message in zip(found[len(wanted) :], required.values()):
        xp.check(margin >= 0, message)
    return xp.stack(found[: len(wanted)]).reshape(shape) if wanted else xp.zeros(shape, np.int64)


COUNTED = OpDef("Counted", _counted, rules.no_outputs, runs=Runs.XLA)
"""Gives some counts, and checks that the `required` ones are not negative."""


def can_bound(node: Node) -> bool:
    """Whether it is one of the host's nodes that an export can hold."""
    is_numeric = all(value.dtype.kind != "S" for value in (*node.inputs, *node.outputs))
    return node.runs is Runs.HOST and node.op.name in SIZINGS and is_numeric


def varies(shape: Shape) -> bool:
    return any(size.varies for size in shape)


class Bounder(OpenSpecializer):
    """The function that it makes has twice the results: then comes the real shape of each that varies."""

    def __init__(self, function: Function, arguments: Sequence[Argument], oracle: Oracle) -> None:
        self._shapes: dict[Value, Shape] = {}
        self._arithmetic = Arithmetic(self._shape)
        super().__init__(function, arguments, oracle)
        self._nodes = list(self.result.nodes)
        real = [
            self._counts(np.array(shape, object), dtypes.int32, self.result.makers[value])
            if varies(shape := self._shape(value))
            else Undefined(value.type)
            for value in self.result.results
        ]
        self.result = Function(self.result.params, tuple(self._nodes), (*self.result.results, *real))

    def _shape(self, value: Value) -> Shape:
        """For a list, just its length."""
        if value in self._shapes:
            return self._shapes[value]
        return tuple(
            map(Count, (value.type.length,) if isinstance(value.type, ListType) else value.type.shape or ())
        )

    def _settled(self, value: Value, beside: Node) -> Value:
        return value if value in self._shapes else super()._settled(value, beside)

    def step(self, node: Node) -> None:
        if can_bound(node):
            self.staging.host.pop(node, None)
        super().step(node)

    def _node(self, node: Node, must_fold: bool) -> Sequence[Value]:
        node = replace(
            node,
            inputs=tuple(self._known(v) if i in node.static_inputs else v for i, v in enumerate(node.inputs)),
        )
        is_sized = all(
            isinstance(node.inputs[i], Constant) or node.inputs[i] in self._ratios for i in node.static_inputs
        )
        if is_sized and not can_bound(node) and not any(value in self._shapes for value in node.inputs):
            found = super()._node(node, must_fold)
        elif node.op.reads_shape_only:
            return [self._measure(node)]
        else:
            found = self._bounded(node)
        self._arithmetic.makers.update(dict.fromkeys(found, replace(node, outputs=tuple(found))))
        return found

    def _known(self, value: Value) -> Value:
        """A constant, if the value is one after all, as the number of columns after a mask is."""
        if isinstance(value, Constant) or not self._arithmetic.is_counted(value):
            return value
        found = self._arithmetic.elements(value)
        if varies(tuple(found.flat)) or (
            value.dtype.is_bool and any(is_open(n.constant) for n in found.flat)
        ):
            return value
        return self._constant(
            np.array([n.constant for n in found.flat], object).reshape(found.shape), value.dtype
        )

    def _measure(self, node: Node) -> Value:
        shape = self._shape(node.inputs[0])
        if isinstance(node.inputs[0].type, ListType):
            found: Any = shape[0]
        else:
            (found,) = evaluation.run_kernel(node.op, [Spec(dtypes.int32, shape)], node.attrs, 1)
        elements = np.asarray(np.frompyfunc(Count.of, 1, 1)(np.asarray(found, object)), object)
        return self._known(self._counts(elements, node.outputs[0].dtype, node))

    def _counts(
        self, wanted: np.ndarray, dtype: DType, beside: Node, required: Mapping[Count, str] | None = None
    ) -> Value:
        leaves = counts.leaves([*wanted.flat, *(required or ())])
        attrs = {
            "leaves": leaves,
            "wanted": tuple(wanted.flat),
            "required": required or {},
            "shape": wanted.shape,
        }
        value = self.add(COUNTED, leaves, TensorType(dtype, wanted.shape), beside, attrs)
        self._arithmetic.known[value] = wanted
        return value

    def _bounded(self, node: Node) -> Sequence[Value]:
        op, sizing = node.op, Sizing(node)
        if not op.elementwise and op.name not in padding.KERNELS:
            raise NeedsHost("its input has a size that depends on data")
        inputs = [Operand(value, self._shape(value), self._arithmetic) for value in node.inputs]
        if op.moves_data and op.elementwise:
            shapes = [inputs[0].shape]
        else:
            shapes = SIZINGS.get(op.name, broadcast if op.elementwise else probed)(sizing, *inputs)
        for size in (size for shape in shapes for size in shape):
            sizing.at_most(Count(0), size, "A size must not be negative")
        node = replace(node, inputs=tuple(self._refitted(x.value, x.shape, node) for x in inputs))
        is_aligned = op.elementwise and all(
            n in (1, m) for x in inputs for n, m in zip(x.shape[::-1], shapes[0][::-1])
        )
        found: Sequence[Value]
        if is_aligned and not op.checks:
            found = self.retyped(
                node, [_type(value.dtype, shape) for value, shape in zip(node.outputs, shapes)]
            )
        else:
            found = self._padded(node, shapes, sizing)
        self._shapes.update({value: shape for value, shape in zip(found, shapes) if varies(shape)})
        return [self._as_declared(*pair, node) for pair in zip(found, node.outputs)]

    def _padded(self, node: Node, shapes: Sequence[Shape], sizing: Sizing) -> Sequence[Value]:
        takes = [*map(self._shape, node.inputs)]
        is_found = lambda size: size.varies and not set(sizing.counted).isdisjoint(counts.leaves([size]))
        slots = list(
            dict.fromkeys(n for shape in (*takes, *shapes) for n in shape if n.varies and not is_found(n))
        )

        def extents(shape: Shape) -> tuple[Extent, ...]:
            return tuple(Slot(slots.index(n), n.high) if n in slots else n.high for n in shape)

        types = [_type(value.dtype, shape) for value, shape in zip(node.outputs, shapes, strict=True)]
        required = {margin: message for margin, message in sizing.required.items() if not is_found(margin)}
        sizes = self._counts(np.array(slots, object), dtypes.int64, node, required)
        attrs = {
            "op": node.op,
            "attrs": node.attrs,
            "takes": tuple(map(extents, takes)),
            "gives": (*map(extents, shapes), *[()] * len(sizing.counted)),
            "types": tuple(value.dtype for value in (*node.outputs, *sizing.counted)),
        }
        node = replace(node, op=PADDED, inputs=(sizes, *node.inputs), attrs=attrs)
        if any(value.dtype is dtypes.variant for value in node.outputs):
            return self.retyped(node, self._oracle.types(node))
        outputs = tuple(Value(type, old.name) for type, old in zip(types, node.outputs))
        self.keep(replace(node, outputs=(*outputs, *sizing.counted)))
        return outputs

    def _refitted(self, value: Value, shape: Shape, beside: Node, sizing: Sizing | None = None) -> Value:
        """The same elements under another count of the same sizes, and so with other capacities."""
        if shape == self._shape(value):
            return value
        node = Node(OPS["Identity"], (value,), (value,), {}, beside.origin)
        (found,) = self._padded(replace(node, op=OPS["EnsureShape"]), [shape], sizing or Sizing(node))
        if varies(shape):
            self._shapes[found] = shape
        return found

    def _as_declared(self, value: Value, declared: Value, beside: Node) -> Value:
        """A size that the graph declares, as after `set_shape`, need not vary any more."""
        shape, sizing = self._shape(value), Sizing(beside)
        if len(shape) != len(declared.type.shape or ()) or not varies(shape):
            return value
        pairs = zip(shape, declared.type.shape or ())
        message = "A size is not the one that the graph declares"
        fixed = tuple(sizing.equal([Count(m), n], message) if isinstance(m, int) else n for n, m in pairs)
        return self._refitted(value, fixed, beside, sizing)


def _type(dtype: DType, shape: Shape) -> Type:
    if any(is_unbounded(size.high) for size in shape):
        raise NeedsHost("a size depends on data and has no bound")
    return TensorType(dtype, tuple(size.high for size in shape))
