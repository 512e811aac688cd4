"""Adds ONNX's nodes to a graph: each once, in a dtype that has a kernel, and only if it must run."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from graphkit.backends.onnx import folding, transposes
from graphkit.backends.onnx.kernels import computed_in
from graphkit.backends.onnx.terms import Maker, Operand, Term, described, dtype_of, numbers
from graphkit.compiler.staging import SMALL
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

OPSET = 18
IR_VERSION = 8
"""The oldest that has the opset. Runtimes refuse a newer one than they know."""


@functools.cache
def _schema(kind: str) -> onnx.defs.OpSchema:
    return onnx.defs.get_schema(kind, OPSET)


@functools.cache
def _type_names(kind: str, side: str, count: int) -> list[str]:
    """Inputs and outputs with one name have one dtype."""
    formal = getattr(_schema(kind), side)
    return [formal[min(i, len(formal) - 1)].type_str for i in range(count)]


def uses(nodes: Iterable[onnx.NodeProto]) -> set[str]:
    found: set[str] = set()
    for node in nodes:
        found.update(node.input, *(uses(attr.g.node) for attr in node.attribute if attr.HasField("g")))
    return found


class Nodes:
    """`g.Add(x, y)` adds one of ONNX's nodes and gives its output; `outputs=2` gives a list."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.constants: dict[str, np.ndarray] = {}  # Of the main graph, which every subgraph sees.
        self.narrowed: set[str] = set()  # The kinds of node that lost precision for want of a kernel.
        self.scope = ""
        self._nodes: list[onnx.NodeProto] = []
        self._made: dict[tuple[Any, ...], Any] = {}
        self._small: dict[tuple[Any, ...], Term] = {}
        self._reserved, self._numbers = set(reserved), itertools.count()

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        if not onnx.defs.has(kind):
            raise AttributeError(kind)
        return functools.partial(self.node, kind)

    def fresh(self) -> str:
        names = (f"{self.scope}/{number}" for number in self._numbers)
        return next(name for name in names if name not in self._reserved)

    def constant(self, value: Any, dtype: DType | None = None) -> Term:
        """It is stored only if a node uses it."""
        array = np.asarray(value, dtype.numpy if dtype else None)
        term = Term(self, self.fresh(), dtype or dtypes.as_dtype(array.dtype), array.shape, array)
        if term.dtype.is_complex:
            return replace(term, parts=(self.constant(array.real), self.constant(array.imag)))
        if array.size <= SMALL and not array.dtype.hasobject:
            term = self._small.setdefault((term.dtype, array.shape, array.tobytes()), term)
        self.constants[term.name] = array
        return term

    def term(self, x: Operand, dtype: DType = dtypes.int64) -> Term:
        """`dtype` is for Python's numbers."""
        if isinstance(x, Term):
            return x
        if isinstance(x, np.ndarray | np.generic):
            return self.constant(x)
        if not isinstance(x, Sequence) or not any(isinstance(item, Term) for item in x):
            return self.constant(x, dtype)
        items = [self.term(item, dtype).to(dtype) for item in x]
        items = [self.Unsqueeze(item, [0]) if item.shape == () else item for item in items]
        return self.Concat(*items, axis=0) if len(items) > 1 else items[0]

    def node(self, kind: str, *operands: Operand, outputs: int | None = None, **attrs: Any) -> Any:
        names = _type_names(kind, "inputs", len(operands))
        given = {name: x.dtype for name, x in zip(names, operands) if isinstance(x, Term)}
        inputs = [
            x if x is None else self.term(x, given.get(n, dtypes.int64)) for n, x in zip(names, operands)
        ]
        key = kind, outputs, repr(attrs), *(x if x is None else x.name for x in inputs)
        if key not in self._made:
            self._made[key] = self._simplest(Maker(kind, inputs, attrs), outputs)
        return self._made[key]

    def _simplest(self, maker: Maker, outputs: int | None) -> Any:
        kind, inputs, attrs = maker
        known = folding.folded(maker)
        if known is not None and known.dtype != object:
            return self.constant(known)
        if known is not None and not any(n is None or isinstance(n, str) for n in known.flat):
            dtype = dtype_of(attrs["to"]) if kind == "Cast" else inputs[0].dtype
            return self.constant(known, dtypes.int64 if kind == "Shape" else dtype)
        if kind == "Where" and inputs[0].value is not None and inputs[1].shape == inputs[2].shape == ():
            if inputs[0].shape == ():
                return inputs[1 if inputs[0].value else 2]
        found = transposes.moved(self, maker, outputs)
        if found is None:
            found = self._with_kernel(maker, outputs or 1)
            found = found if outputs else found[0]
        return found if known is None else replace(found, partial=known)

    def _with_kernel(self, maker: Maker, count: int) -> list[Term]:
        kind, inputs, attrs = maker
        data, names = int(kind == "Where"), _type_names(kind, "inputs", len(inputs))
        if inputs and (wide := computed_in(kind, own := inputs[data].dtype)) is not own:
            if wide.size < own.size or (own.is_integer and own.size >= 4 and wide is dtypes.float32):
                self.narrowed.add(kind)
            rest = [x.to(wide) if x is not None and x.dtype is own else x for x in inputs[data:]]
            found = self._with_kernel(Maker(kind, [*inputs[:data], *rest], attrs), count)
            kept = _type_names(kind, "outputs", count)
            return [y.to(own) if name == names[data] else y for y, name in zip(found, kept)]
        node = self.add(kind, inputs, count, **attrs)
        types = folding.inferred(_schema(kind), node, [x for x in inputs if x is not None])
        return [
            Term(self, name, dtype, shape, maker=maker, is_list=is_list)
            for name, (dtype, shape, is_list) in zip(node.output, types)
        ]

    def add(self, kind: str, inputs: Sequence[Term | None], count: int, **attrs: Any) -> onnx.NodeProto:
        """A node just as it is given."""
        names = [self.fresh() for _ in range(count)]
        given = ["" if x is None else x.name for x in inputs]
        self._nodes.append(helper.make_node(kind, given, names, names[0], **attrs))
        return self._nodes[-1]

    @contextmanager
    def subgraph(self) -> Iterator[None]:
        """For the body of a loop or a branch, which `graph` ends."""
        outer = self._nodes, self._made
        self._nodes, self._made = [], dict(self._made)
        try:
            yield
        finally:
            self._nodes, self._made = outer

    def needed(self, results: Sequence[Term]) -> tuple[list[onnx.NodeProto], set[str]]:
        """The nodes of this graph that lead to some terms, and the names of all that they use."""
        names, kept = {x.name for x in results}, []
        for node in reversed(self._nodes):
            if not names.isdisjoint(node.output):
                kept.append(node)
                names |= uses([node])
        return kept[::-1], names

    def graph(
        self, params: Sequence[Term], results: Sequence[Term], is_shaped: bool = False
    ) -> onnx.GraphProto:
        """Each result must be a node's output here. A loop that takes no turn needs their shapes."""
        free, own = {name for node in self._nodes for name in node.output}, []
        for x in results:  # ONNX Runtime copies all of a list for an Identity.
            own.append(x if x.name in free else replace(x, name=self.add("Identity", [x], 1).output[0]))
            free.discard(x.name)
        inputs, outputs = (
            [described(x, numbers(x.shape) if is_shaped else None) for x in side] for side in (params, own)
        )
        return helper.make_graph(self.needed(own)[0], self.fresh(), inputs, outputs)
