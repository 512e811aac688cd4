"""What a conversion is given: terms for its inputs, and a builder that adds ONNX nodes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Spec
from graphkit.graph.shapes import Shape

OPSET = 18
IR_VERSION = 8
"""The oldest that has the opset. Runtimes refuse a newer one than they know."""


class Inexpressible(Exception):
    """ONNX cannot hold this use of an op. The message says why."""


@dataclass(frozen=True, eq=False)
class Term:
    """A value of the ONNX graph. For a list, `dtype` is that of its elements."""

    name: str
    dtype: DType
    shape: Shape = None
    value: np.ndarray | None = None
    is_list: bool = False

    @property
    def rank(self) -> int:
        if self.shape is None:
            raise Inexpressible("the rank of an input is unknown")
        return len(self.shape)

    @property
    def constant(self) -> np.ndarray:
        """For what ONNX takes as an attribute."""
        if self.value is None:
            raise Inexpressible("an axis or a size is not constant")
        return self.value

    @property
    def spec(self) -> Spec:
        return Spec(dtypes.variant, ()) if self.is_list else Spec(self.dtype, self.shape)


Operand = Term | str | np.ndarray | np.generic | int | Sequence[int] | None
"""A term, the name of a node's output, a constant, integers as int64, or an omitted optional input."""


def element_type(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


def described(term: Term, sizes: Sequence[int | str | None] | None = None) -> onnx.ValueInfoProto:
    make = helper.make_tensor_sequence_value_info if term.is_list else helper.make_tensor_value_info
    return make(term.name, element_type(term.dtype), sizes)


class Builder:
    """`g.Add(x, y)` adds one of ONNX's nodes and gives its output's name; `outputs=2` gives a list."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, np.ndarray] = {}  # Of the main graph, which every subgraph sees.
        self.results: Sequence[Term] = ()  # What the outputs of the node in hand must be like.
        self.scope = ""
        self._reserved, self._numbers = set(reserved), itertools.count()

    def fresh(self) -> str:
        names = (f"{self.scope}/{number}" for number in self._numbers)
        return next(name for name in names if name not in self._reserved)

    def name(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if not isinstance(operand, Term):
            is_typed = isinstance(operand, np.ndarray | np.generic)
            operand = self.constant(np.asarray(operand, None if is_typed else np.int64))
        if operand.value is not None:
            self.initializers[operand.name] = operand.value
        return operand.name

    def constant(self, array: np.ndarray) -> Term:
        """It is stored only if a node uses it."""
        return Term(self.fresh(), dtypes.as_dtype(array.dtype), array.shape, array)

    def node(self, kind: str, *inputs: Operand, outputs: int | None = None, **attrs: Any) -> Any:
        names = [self.fresh() for _ in range(1 if outputs is None else outputs)]
        self.nodes.append(helper.make_node(kind, [*map(self.name, inputs)], names, names[0], **attrs))
        return names[0] if outputs is None else names

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        if not onnx.defs.has(kind):
            raise AttributeError(kind)
        return lambda *inputs, **attrs: self.node(kind, *inputs, **attrs)

    def cast(self, x: Operand, dtype: DType) -> Operand:
        if isinstance(x, Term) and x.dtype is dtype:
            return x
        if isinstance(x, Term) and x.value is not None:
            return self.constant(x.value.astype(dtype.numpy))
        return self.Cast(x, to=element_type(dtype))

    def index(self, x: Operand) -> Operand:
        """As ONNX takes sizes, axes and indices."""
        return self.cast(x, dtypes.int64)

    def like(self, x: Term, number: Any) -> np.ndarray:
        return np.asarray(number, x.dtype.numpy)

    @contextmanager
    def subgraph(self) -> Iterator[Callable[[Sequence[Term], Sequence[Term]], onnx.GraphProto]]:
        """For the body of a loop or a branch. It yields the function that ends it, of params and results."""
        outer, self.nodes = self.nodes, []

        def finish(params: Sequence[Term], results: Sequence[Term]) -> onnx.GraphProto:
            # Each result must be a node's output in this very graph.
            own = [Term(self.Identity(x), x.dtype, is_list=x.is_list) for x in results]
            declared = [described(x, () if x.shape == () and not x.is_list else None) for x in params]
            return helper.make_graph(self.nodes, self.fresh(), declared, [*map(described, own)])

        try:
            yield finish
        finally:
            self.nodes = outer
