"""Finds which unknown sizes are equal, by giving them the same `Dim`.

Each op's own rule is run on stand-ins that answer only what holds for every size. A rule that passes such a
stand-in through to its result would pass any size through, so no op needs a second rule. A rule that asks
more of it, or computes with it, fails, and its outputs keep the names that they had.
"""

from __future__ import annotations

import contextlib

import numpy as np

from graphkit.compiler.ir import Cell, Constant, Dim, Function, Node, Size, TensorType, Type, Value, is_fixed
from graphkit.compiler.rewrite import Replacement, Rewriter
from graphkit.compiler.staging import is_small
from graphkit.graph import errors, evaluation
from graphkit.graph.registry import Spec, positions

_UNDECIDED = (TypeError, ValueError, IndexError, errors.OpError)


def name_sizes(function: Function) -> Function:
    return _Namer().function(function)


class _AnySize:
    """Known to be itself, and not negative."""

    def __init__(self, dim: Dim) -> None:
        self.dim = dim

    def __eq__(self, other: object) -> bool:
        if other is self or other is None or (isinstance(other, int) and other < 0):
            return other is self
        raise TypeError("That depends on the size")

    def __lt__(self, other: object) -> bool:
        if isinstance(other, int) and other <= 0:
            return False
        raise TypeError("That depends on the size")

    def __bool__(self) -> bool:
        raise TypeError("The size may be 0")

    def __hash__(self) -> int:
        return id(self)


class _Namer(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._stand_ins: dict[Dim, _AnySize] = {}
        self._vectors: dict[Value, np.ndarray] = {}  # Shapes and parts of them, as arrays of objects.

    def visit(self, node: Node) -> Replacement:
        if node.regions or not node.outputs:
            return None
        with contextlib.suppress(*_UNDECIDED):
            if self._follow_vector(node) or all(is_fixed(value.type.shape) for value in node.outputs):
                return None
            specs = node.op.infer([self._spec(value) for value in node.inputs], node.attrs)
            types = [_named(value.type, spec) for value, spec in zip(node.outputs, specs)]
            if types != [value.type for value in node.outputs]:
                return self.retyped(node, types)
        return None

    def _follow_vector(self, node: Node) -> bool:
        """Note what a node gives, if it takes a shape or moves the sizes of one around."""
        args: list[object]
        if node.op.reads_shape_only and node.inputs[0].dtype.kind != "O":
            args = [spec := self._spec(node.inputs[0])]
            is_followed = spec.shape is not None and None not in spec.shape
        else:
            args = [v.array if isinstance(v, Constant) else self._vectors.get(v) for v in node.inputs]
            indexing = [*node.static_inputs, *positions(node.op.constant_if_known, len(args))]
            is_followed = (
                node.op.moves_data
                and any(value in self._vectors for value in node.inputs)
                and all(arg is not None for arg in args)
                and all(isinstance(node.inputs[i], Constant) for i in indexing)
                and all(map(is_small, node.outputs))
            )
        if is_followed:
            found = evaluation.run_kernel(node.op, args, node.attrs, len(node.outputs))
            self._vectors.update({value: np.asarray(x, object) for value, x in zip(node.outputs, found)})
        return is_followed

    def _spec(self, value: Value) -> Spec:
        sizes = value.type.shape
        shape = None if sizes is None else [self._stand_in(size, value) for size in sizes]
        if isinstance(value, Constant):
            return Spec(value.dtype, shape, value.array if is_small(value) else None)
        vector = self._vectors.get(value)
        return Spec(value.dtype, shape, partial=None if vector is None else vector.tolist())

    def _stand_in(self, size: Size, of: Value) -> object:
        if not isinstance(size, Dim):
            return size
        if isinstance(of, Cell):
            return None  # An assignment may change it between two reads.
        if size not in self._stand_ins:
            self._stand_ins[size] = _AnySize(size)
        return self._stand_ins[size]


def _named(declared: Type, found: Spec) -> Type:
    if declared.shape is None or found.shape is None or len(declared.shape) != len(found.shape):
        return declared
    pairs = zip(declared.shape, found.shape)
    shape = tuple(
        new.dim if isinstance(old, Dim) and isinstance(new, _AnySize) else old for old, new in pairs
    )
    return TensorType(declared.dtype, shape)
