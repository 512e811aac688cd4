"""Follows the integers on the way to a size, as counts."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from graphkit.backends.xla.bounds.counts import (
    Count,
    Element,
    clipped,
    hull,
    is_positive,
    maximum,
    minimum,
    product,
    where,
)
from graphkit.backends.xla.symbols import Size
from graphkit.compiler.ir import Constant, Node, Value
from graphkit.compiler.staging import is_small
from graphkit.graph import evaluation
from graphkit.graph.registry import positions

Shape = tuple[Count, ...]
_ONE = Count(1)
_BOUNDING: dict[str, Callable[..., Count]] = {
    "Minimum": minimum,
    "Maximum": maximum,
    "ClipByValue": clipped,
    "Relu": lambda x: maximum(x, 0),
    "Select": where,
    "SelectV2": where,
}
"""These also bound floats, such as a number of detections that has been cast."""
_ELEMENTWISE: dict[str, Callable[..., Count]] = {
    **_BOUNDING,
    **dict.fromkeys(("Add", "AddV2"), operator.add),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Abs": lambda x: maximum(maximum(x, -x), 0),
    "Greater": lambda a, b: is_positive(a - b),
    "Less": lambda a, b: is_positive(b - a),
    "GreaterEqual": lambda a, b: is_positive(a - b + 1),
    "LessEqual": lambda a, b: is_positive(b - a + 1),
    "NotEqual": lambda a, b: maximum(is_positive(a - b), is_positive(b - a)),
    "Equal": lambda a, b: _ONE - maximum(is_positive(a - b), is_positive(b - a)),
    "LogicalAnd": minimum,
    "LogicalOr": maximum,
    "LogicalNot": lambda x: _ONE - x,
}
_REDUCTIONS: dict[str, Callable[[Count, Count], Count]] = {
    "Sum": operator.add,
    "Prod": operator.mul,
    **dict.fromkeys(("Max", "Any"), maximum),
    **dict.fromkeys(("Min", "All"), minimum),
}
_CHOOSING = (
    *("Max", "Min", "GatherV2", "DynamicPartition", "StridedSlice", "Slice", "Unpack"),
    *("Identity", "Reshape", "Squeeze", "ExpandDims", "Transpose"),
)
"""Each element of their outputs is one of the first input's."""


def _each(function: Callable[..., Count], *arrays: np.ndarray) -> np.ndarray:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def _keeps_numbers(node: Node) -> bool:
    """Whether it is a cast that neither wraps nor turns numbers into flags."""
    return node.op.name == "Cast" and node.outputs[0].dtype.size >= 4


class Arithmetic:
    def __init__(self, shape_of: Callable[[Value], Shape]) -> None:
        self.makers: dict[Value, Node] = {}  # As the user's ops, also where a padded node stands for one.
        self.known: dict[Value, np.ndarray] = {}
        self._shape_of = shape_of
        self._ranges: dict[Value, tuple[float, Size]] = {}

    def is_counted(self, value: Value) -> bool:
        is_whole = value.dtype.kind in "biu" and is_small(value)
        return is_whole and not any(size.varies for size in self._shape_of(value))

    def elements(self, value: Value) -> np.ndarray:
        """Of a value that `is_counted`."""
        if value not in self.known:
            found = self._followed(value)
            if found is None:
                shape: tuple[Size, ...] = value.type.shape or ()
                atoms = [Count.atom(Element(value, i), *self._range(value)) for i in range(math.prod(shape))]
                found = np.array(atoms, object).reshape(shape)
            self.known[value] = found
        return self.known[value]

    def _followed(self, value: Value) -> np.ndarray | None:
        if isinstance(value, Constant):
            return _each(Count, value.array.astype(object))
        node = self.makers.get(value)
        if node is None or not all(map(self.is_counted, node.inputs)):
            return None
        op, arrays = node.op, [*map(self.elements, node.inputs)]
        if _keeps_numbers(node):
            return arrays[0]
        if op.name in _ELEMENTWISE and (op.name != "Select" or arrays[0].ndim in (0, arrays[1].ndim)):
            return _each(_ELEMENTWISE[op.name], *arrays)
        shape: tuple[Size, ...] = value.type.shape or ()
        if op.name in _REDUCTIONS and arrays[0].size and math.prod(shape) == 1:
            return np.full(shape, functools.reduce(_REDUCTIONS[op.name], arrays[0].flat))
        for i in (*node.static_inputs, *positions(op.constant_if_known, len(arrays))):
            if not isinstance(index := node.inputs[i], Constant) or index.array.dtype.hasobject:
                return None
            arrays[i] = index.array
        if not op.moves_data:
            return None
        found = evaluation.run_kernel(op, arrays, node.attrs, len(node.outputs))[node.outputs.index(value)]
        return _each(Count.of, np.asarray(found, object))

    def any(self, value: Value) -> Count:
        """Stands for any one of its elements."""
        return Count.atom(Element(Value(value.type), 0), *self._range(value))

    def _range(self, value: Value) -> tuple[float, Size]:
        if value not in self._ranges:
            self._ranges[value] = self._derived_range(value) or _range_of_dtype(value)
        return self._ranges[value]

    def _derived_range(self, value: Value) -> tuple[float, Size] | None:
        if value in self.known or (isinstance(value, Constant) and self.is_counted(value)):
            return hull(self.elements(value).flat)
        if isinstance(value, Constant):
            is_finite = value.array.size and value.dtype.kind in "iuf" and np.isfinite(value.array).all()
            return (math.floor(value.array.min()), math.ceil(value.array.max())) if is_finite else None
        node = self.makers.get(value)
        if node is None or not node.inputs or value.dtype.kind not in "iuf":
            return None
        name, first = node.op.name, node.inputs[0]
        if name in (_BOUNDING if value.dtype.is_floating else _ELEMENTWISE):
            return hull([_ELEMENTWISE[name](*map(self.any, node.inputs))])
        if _keeps_numbers(node) or name in _CHOOSING:
            return self._range(first)
        if name == "Range" and value.dtype.is_integer and self._range(node.inputs[2])[0] > 0:
            return self._range(first)[0], (self.any(node.inputs[1]) - 1).high
        if name == "Sign":
            return -1, 1
        if name in ("ArgMax", "ArgMin"):
            return 0, hull(self._shape_of(first))[1]
        if name == "Sum" and isinstance(axes := node.inputs[1], Constant) and self._shape_of(first):
            terms = product(self._shape_of(first)[axis] for axis in axes.array.flat)
            return 0 if self._range(first)[0] >= 0 else -math.inf, (terms * maximum(self.any(first), 0)).high
        return None


def _range_of_dtype(value: Value) -> tuple[float, Size]:
    if value.dtype.is_bool:
        return 0, 1
    return 0 if value.dtype.kind == "u" else -math.inf, math.inf
