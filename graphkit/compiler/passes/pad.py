"""Makes one function for many shapes: arrays have spare room, and their real sizes are an argument.

The spare room may hold anything, NaN included. Elementwise nodes stay as they are. Any other node that meets
a size which varies becomes a Padded node, whose kernel keeps the spare room out of the real results.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.compiler.ir import Constant, Function, Node, TensorType, Undefined, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.padding import SIZES, Extent, Facts, Layout, Slot, capacity_of, values_of
from graphkit.compiler.primitives import COND, WHILE
from graphkit.compiler.rewrite import Rewriter
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, OpDef, Runs, Sizes, Spec

Shapes = tuple[tuple[Extent, ...], ...]


def _padded_rule(*inputs: Spec, gives: Shapes, types: tuple[DType, ...]) -> list[Spec]:
    return [Spec(dtype, list(map(capacity_of, shape))) for shape, dtype in zip(gives, types)]


def _padded(xp: Any, sizes: Array, *inputs: Array, **attrs: Any) -> list[Array]:
    return xp.padded(sizes, inputs, **attrs)


def _real(xp: Any, sizes: Array, *, elements: tuple[Extent, ...], dtype: DType, shape: Sizes) -> Array:
    found = [sizes[x.place] if isinstance(x, Slot) else np.int64(x) for x in elements]
    return xp.stack(found).reshape(shape)


PADDED = OpDef("Padded", _padded, _padded_rule, runs=Runs.XLA, constant_if_known=ALL)
"""An `op` with `attrs`. It takes SIZES and the op's inputs, of the shapes `takes`, and `gives` others."""
REAL = OpDef("Real", _real, lambda sizes, *, dtype, shape: Spec(dtype, shape), runs=Runs.XLA)
"""A size that the host has computed, with some `elements` from SIZES."""


def pad(function: Function, layout: Layout, can_pad: Container[str]) -> Function:
    """`can_pad` are the ops that have kernels for padded arrays. Raises NeedsHost for any others."""
    padder = _Padder(function, layout, can_pad)
    found = padder.function(function)
    if padder.refused:
        raise NeedsHost("it cannot be padded", *(node.origin for node in padder.refused))
    return replace(found, params=function.params)


def _varies(extents: tuple[Extent, ...] | None) -> bool:
    return any(isinstance(extent, Slot) for extent in extents or ())


class _Padder(Rewriter):
    def __init__(self, function: Function, layout: Layout, can_pad: Container[str]) -> None:
        super().__init__()
        self._facts = {
            value: facts for value, facts in zip(values_of(function), layout, strict=True) if facts
        }
        self._can_pad, self._params = can_pad, function.params
        self.refused: list[Node] = []

    def _of(self, value: Value) -> Facts:
        return Facts(value.array.shape) if isinstance(value, Constant) else self._facts[value]

    def step(self, node: Node) -> None:
        if self._params:  # Before the first node.
            params, self._params = self._params, ()
            self._take_from_host(params, node)
        if node.op is COND and (taken := self._taken(node)):
            self.inline(taken)
            self.substitutes.update(zip(node.outputs, self.values(taken.results)))
        elif node.op is COND or node.op is WHILE:
            self.keep(self._with_capacity(self.rebound(node)))
        elif not (
            node.is_pure and node.outputs and all(self._of(v).elements is not None for v in node.outputs)
        ):
            self.keep(self._node(node))
        self._take_from_host(node.outputs, node)

    def _take_from_host(self, values: tuple[Value, ...], beside: Node) -> None:
        for value in values:
            extents, elements = self._facts[value]
            shape = tuple(map(capacity_of, extents))
            if _varies(elements):
                attrs = {"elements": elements, "dtype": value.dtype, "shape": shape}
                self.substitutes[value] = self.add(
                    REAL, [SIZES], TensorType(value.dtype, shape), beside, attrs
                )
            elif elements is not None:
                self.substitutes[value] = Constant(
                    np.array(elements, value.dtype.numpy).reshape(shape), value.dtype
                )

    def _taken(self, node: Node) -> Function | None:
        """The branch that a known predicate chooses, if `specialize` did not look at the other."""
        (predicate,) = self.values(node.inputs)
        if not isinstance(predicate, Constant):
            return None
        taken = node.regions["then_branch" if predicate.array.item() else "else_branch"]
        return None if any(isinstance(value, Undefined) for value in taken.results) else taken

    def _with_capacity(self, node: Node) -> Node:
        tapes = node.outputs[len(node.inputs) + 1 :] if node.op is WHILE else ()
        if not tapes or not _varies(length := self._facts[tapes[0]].shape):
            return node
        return replace(node, attrs={"capacity": capacity_of(length[0])})

    def _node(self, node: Node) -> Node:
        takes, gives = (tuple(self._of(v).shape for v in values) for values in (node.inputs, node.outputs))
        statics = [self._of(node.inputs[i]).elements for i in node.static_inputs]
        current = self.rebound(node)
        if not any(map(_varies, (*takes, *gives, *statics))):
            return current
        op = node.op
        if op.elementwise and not op.checks and all(_broadcasts(shape, gives[0]) for shape in takes):
            return current
        if not op.elementwise and op.name not in self._can_pad:
            self.refused.append(node)
        types = tuple(value.dtype for value in node.outputs)
        attrs = {"op": op, "attrs": node.attrs, "takes": takes, "gives": gives, "types": types}
        return replace(current, op=PADDED, inputs=(SIZES, *current.inputs), attrs=attrs)


def _broadcasts(shape: tuple[Extent, ...], whole: tuple[Extent, ...]) -> bool:
    """Whether it does so in the same way in every run."""
    return all(own in (1, other) for own, other in zip(shape[::-1], whole[::-1]))
