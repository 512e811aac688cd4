"""Elementwise nodes as one formula of the executor's (src/executor/elementwise.cc)."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from graphkit.backends.native.executor.tracing import TYPES, Operand, loop, trace
from graphkit.compiler.ir import Constant, Node, Value, is_fixed
from graphkit.graph import dtypes
from graphkit.graph.registry import ALL, Runs, Sizes

_MOST_INPUTS, _MOST_VALUES = 24, 128


class _Role(enum.IntEnum):
    """How an input lies over the formula's shape."""

    PLAIN = 0  # It broadcasts.
    BIAS = 1  # A vector along the last axis.
    CHANNEL_BIAS = 2  # A vector along the second.
    ROWS = 3  # A vector along the first, a scalar, or a whole array.


_WHOLE = {
    **dict.fromkeys(("AddN", "AssignAdd", "AssignSub", "ClipByValue"), ALL),
    "Assign": range(1, 2),
    "BiasAdd": range(1),
    "Select": range(1, 3),
}
"""The ops that are elementwise but for their rules of shapes, and their inputs that may not be broadcast."""


def is_step(node: Node) -> bool:
    """Whether a formula can hold the node, and gains by that."""
    op = node.op
    if op.name == "Assign":
        is_fit = node.attrs["validate_shape"] and is_fixed(node.inputs[0].type.shape)
    elif op.name == "Select":  # With one condition for all elements, its result is one of its inputs.
        is_fit = node.inputs[0].type.shape != ()
    elif op.name in _WHOLE:
        is_fit = len(node.inputs) < _MOST_INPUTS // 2
    else:
        is_fit = op.elementwise and not op.moves_data and node.runs is Runs.ANYWHERE
    return is_fit and (found := trace(node)) is not None and bool(found.steps or op.writes)


def _role(node: Node, i: int) -> _Role:
    if node.op.name == "BiasAdd" and i:
        return _Role.BIAS if node.attrs["data_format"] == "NHWC" else _Role.CHANNEL_BIAS
    return _Role.ROWS if node.op.name == "Select" and not i else _Role.PLAIN


class Formula(NamedTuple):
    inputs: list[Value]
    attrs: list[int]


class _Term(NamedTuple):
    number: int  # An input's, or the complement of a step's.
    span: int = 0  # A bit for each input whose shape takes part in its own.


def formula(nodes: Sequence[Node], outputs: Sequence[Value]) -> Formula | None:
    """None if the nodes cannot be one formula."""
    builder = _Builder()
    return builder.finish(outputs) if all(map(builder.add, nodes)) else None


class _Builder:
    def __init__(self) -> None:
        self._inputs: dict[Hashable, tuple[_Term, Value, _Role]] = {}
        self._terms: dict[Value, _Term] = {}
        self._steps: list[tuple[int, list[int]]] = []
        self._whole: set[int] = set()
        self._shapes: set[Sizes] = set()

    def _input(self, value: Value, role: _Role = _Role.PLAIN) -> _Term:
        is_scalar = isinstance(value, Constant) and not value.array.ndim
        key = (value.dtype.name, value.array.tobytes()) if is_scalar else value, role  # type: ignore[attr-defined]
        if key not in self._inputs:
            self._inputs[key] = _Term(len(self._inputs), 1 << len(self._inputs)), value, role
        return self._inputs[key][0]

    def _step(self, number: int, operands: list[int]) -> int:
        self._steps.append((number, operands))
        return -len(self._steps)

    def add(self, node: Node) -> bool:
        found, whole, span = trace(node), _WHOLE.get(node.op.name, ()), 0
        if found is None:
            return False
        numbers = [0] * node.op.overwrites
        for i, value in list(enumerate(node.inputs))[node.op.overwrites :]:
            role, term = _role(node, i), self._terms.get(value)
            if term and role in (_Role.BIAS, _Role.CHANNEL_BIAS):
                return False
            must_be_whole = i in whole or (term and role is _Role.ROWS)
            term = term or self._input(value, role)
            if must_be_whole and not (node.op.name == "ClipByValue" and i and value.type.shape == ()):
                self._whole.add(term.span)
            numbers.append(term.number)
            span |= term.span

        def number_of(operand: Operand) -> int:
            if isinstance(operand, np.ndarray):
                return self._input(Constant(operand, dtypes.as_dtype(operand.dtype))).number
            return numbers[operand]

        for number, operands in found.steps:
            numbers.append(self._step(number, list(map(number_of, operands))))
        terms = [_Term(number_of(result), span) for result in found.results]
        self._terms.update([*zip(node.outputs, terms), *zip(node.writes, terms)])
        if node.op.overwrites and is_fixed(shape := node.inputs[0].type.shape):
            self._shapes.add(shape)
        return True

    def finish(self, outputs: Sequence[Value]) -> Formula | None:
        given: list[int] = []
        for value in outputs:
            number, span = self._terms[value]
            if number >= 0 or number in given:  # Each output needs a step of its own.
                number = self._step(loop("astype", value.dtype.numpy, value.dtype.numpy), [number])
            given.append(number)
            self._whole.add(span)
        count = len(self._inputs)
        if count > _MOST_INPUTS or count + len(self._steps) > _MOST_VALUES or len(self._shapes) > 1:
            return None
        attrs = [n for _, value, role in self._inputs.values() for n in (TYPES[value.dtype.numpy], role)]
        attrs.append(len(self._steps))
        for number, operands in self._steps:
            attrs += [number, *(n if n >= 0 else count + ~n for n in operands)]
        attrs += [*(count + ~n for n in given), len(self._whole), *self._whole, len(self._shapes)]
        attrs += [n for shape in self._shapes for n in (len(shape), *shape)]
        return Formula([value for _, value, _ in self._inputs.values()], attrs)
