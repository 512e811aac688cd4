"""Traces that differ only in sizes and constants, such as steps on several shapes, share a plan."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import structure as structures
from graphkit.compiler.ir import Cell, Constant, Dim, Function, TensorType, Value, is_computed
from graphkit.compiler.kernels import spec_of
from graphkit.eager.inlining import Structure, inlined
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import shapes

_LARGEST_LITERAL = 4  # Elements.


class _Kind:
    """One object for all templates that are alike."""


class _Outline(NamedTuple):
    kind: _Kind
    values: list[Value]  # What its nodes define.
    sizes: list[shapes.Shape]
    constants: list[Constant]
    contents: list[Hashable]


_kinds: weakref.WeakValueDictionary[Hashable, _Kind] = weakref.WeakValueDictionary()
_outlines: weakref.WeakKeyDictionary[Template, _Outline] = weakref.WeakKeyDictionary()


def _outline(template: Template) -> _Outline:
    if (found := _outlines.get(template)) is None:
        function = template.function
        nodes = list(function.walk())
        values = [y for node in nodes for y in node.outputs]
        values += [x for node in nodes for region in node.regions.values() for x in region.params]
        constants = [x for x in function.captures if isinstance(x, Constant) and not x.array.dtype.hasobject]
        sizes = [spec_of(value.type).shape for value in values]
        key = (
            structures.structure(function, set(constants)),
            tuple([None if shape is None else len(shape) for shape in sizes]),
            tuple([x.name for x in function.captures if isinstance(x, Cell)]),
            # A host op keeps its resources under its origin.
            tuple([node.origin if node.is_effect else node.device for node in nodes]),
            template.is_function and tuple([node.origin.source for node in nodes]),  # Its errors name these.
        )
        contents = [structures.of_array(x.array) for x in constants]
        found = _Outline(_kinds.setdefault(key, _Kind()), values, sizes, constants, contents)
        _outlines[template] = found
    return found


def key_of(structure: Structure, inputs: Sequence[EagerTensor]) -> Hashable:
    calls = tuple([(_outline(template).kind, slots, unit) for template, slots, unit in structure.calls])
    return calls, structure.results, tuple([(x.dtype.name, x.spec.rank) for x in inputs])


class Form(NamedTuple):
    """A function that computes any trace of a family, and where a trace has its arguments."""

    function: Function
    literals: dict[int, bytes]  # The inputs that it holds, which a trace must have too.
    inputs: list[int]
    constants: list[tuple[int, int]]  # The last arguments: a call, and a constant of its template.

    def constants_of(self, structure: Structure) -> list[np.ndarray]:
        return [_outline(structure.calls[call][0]).constants[i].array for call, i in self.constants]

    def fits(self, data: Sequence[Datum]) -> bool:
        return all(_holds(data[i], x) for i, x in self.literals.items())


class Family:
    """What all its traces so far have had in common."""

    def __init__(self, structure: Structure, inputs: Sequence[EagerTensor]) -> None:
        outlines = [_outline(template) for template, _, _ in structure.calls]
        self._sizes = [outline.sizes for outline in outlines]
        self._contents: list[list[Hashable]] = [
            outline.contents for outline in outlines
        ]  # None if it varies.
        self._input_sizes = [x.spec.shape for x in inputs]
        self.literals = {i: x.datum.tobytes() for i, x in enumerate(inputs) if _is_small(x.datum)}
        self.cells = {x.op.cell for template, _, _ in structure.calls for x in template.variables}
        self.runs = 0
        self.surprises = 0  # How often an input turned out to be no literal, after a plan had held it.
        self.plan: Any = None

    def admit(self, structure: Structure, inputs: Sequence[EagerTensor]) -> None:
        for i, (template, _, _) in enumerate(structure.calls):
            outline, sizes, contents = _outline(template), self._sizes[i], self._contents[i]
            if outline.sizes != sizes or outline.contents != contents:
                self._sizes[i] = list(map(shapes.common, sizes, outline.sizes))
                self._contents[i] = [a if a == b else None for a, b in zip(contents, outline.contents)]
                if (sizes, contents) != (self._sizes[i], self._contents[i]):
                    self.plan = None
        sizes = list(map(shapes.common, self._input_sizes, [x.spec.shape for x in inputs]))
        if sizes != self._input_sizes:
            self._input_sizes, self.plan = sizes, None
            self.literals = {i: x for i, x in self.literals.items() if shapes.is_known(sizes[i])}

    def count(self, data: Sequence[Datum]) -> None:
        same = {i: x for i, x in self.literals.items() if _holds(data[i], x)}
        if len(same) < len(self.literals):
            self.surprises += self.plan is not None
            self.literals, self.plan = same, None
        self.runs += 1

    def form(self, structure: Structure, inputs: Sequence[EagerTensor]) -> Form:
        given = [
            Constant(x.datum, x.dtype) if i in self.literals else Value(_type(x, self._input_sizes[i]))
            for i, x in enumerate(inputs)
        ]
        changes, lifted = list[dict[Value, Value]](), dict[Value, tuple[int, int]]()
        for call, (template, _, _) in enumerate(structure.calls):
            outline = _outline(template)
            sized = zip(outline.values, outline.sizes, self._sizes[call])
            changes.append({x: Value(_type(x, shared), x.name) for x, own, shared in sized if own != shared})
            for i, (constant, content) in enumerate(zip(outline.constants, self._contents[call])):
                if content is None:
                    changes[-1][constant] = param = Value(constant.type)
                    lifted[param] = call, i
        nodes, results = inlined(structure, given, changes)
        used = set(Function((), nodes, results).captures)
        places = [i for i, value in enumerate(given) if is_computed(value) and value in used]
        constants = [param for param in lifted if param in used]
        function = Function((*[given[i] for i in places], *constants), nodes, results)
        return Form(function, dict(self.literals), places, [lifted[param] for param in constants])


def _type(of: Value | EagerTensor, shape: shapes.Shape) -> TensorType:
    return TensorType(of.dtype, shape and tuple(Dim() if size is None else size for size in shape))


def _holds(datum: Datum, literal: bytes) -> bool:
    return _is_small(datum) and datum.tobytes() == literal


def _is_small(datum: Datum) -> bool:
    return type(datum) is np.ndarray and datum.size <= _LARGEST_LITERAL and not datum.dtype.hasobject
