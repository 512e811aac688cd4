"""Which sizes of a function vary from run to run, and how much room a program leaves for each.

The host works out every size of a run, by specializing the function as if to compile it. Sizes that have been
equal in all runs so far share a slot of one vector, which the padded program takes as an argument. A run uses
a program only if all that the program assumes holds for it, so a wrong guess costs only a compile.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphkit.compiler.ir import Constant, Function, ListType, Size, TensorType, Type, Value
from graphkit.compiler.passes.specialize import Argument, Oracle, Specializer
from graphkit.compiler.primitives import COND
from graphkit.graph import dtypes

SIZES = Value(TensorType(dtypes.int64, None), "the real sizes")
"""A padded function's last input."""


class Slot(NamedTuple):
    """A number that varies: its place in SIZES, and for a size the room that an array has for it."""

    place: int
    capacity: int = 0


Extent = int | Slot


def capacity_of(extent: Extent) -> int:
    return extent.capacity if isinstance(extent, Slot) else extent


class Facts(NamedTuple):
    """What a padded program knows of one value."""

    shape: tuple[Extent, ...]  # For a list, its length and then the shape of an element.
    elements: tuple[Extent, ...] | None = None  # Of a size, an axis or a flag, which the host computes.


Layout = tuple[Facts | None, ...]
"""For each of `values_of` a function. None is for one in a branch that is not taken."""


def values_of(function: Function) -> Iterator[Value]:
    yield from function.params
    for node in function.nodes:
        for region in node.regions.values():
            yield from values_of(region)
        yield from node.outputs


class Survey(NamedTuple):
    """The sizes of one run."""

    form: Hashable  # Runs of one form have the same ranks and branches, and so can share a program.
    counts: tuple[tuple[int, int | None] | None, ...]  # For each value, its numbers of sizes and of elements.
    numbers: np.ndarray  # All of those, in order.


def _sizes(type: Type | None) -> tuple[Size, ...]:
    if isinstance(type, ListType):
        return type.length, *_sizes(type.element)
    return () if type is None else type.shape or ()


def _kind(type: Type | Argument | None) -> Hashable:
    """All of a list's type but its sizes."""
    return (type.padded, _kind(type.element)) if isinstance(type, ListType) else type is None


def survey(function: Function, arguments: Sequence[Argument], oracle: Oracle) -> Survey:
    """Of a pure function. It raises what compiling the function for these arguments would."""
    specializer = Specializer(function, arguments, oracle)
    found, staging = specializer.substitutes, specializer.staging
    measured = {v for n in function.walk() if n.op.reads_shape_only or n in staging.folds for v in n.outputs}
    counts: list[tuple[int, int | None] | None] = []
    numbers: list[int] = []
    for value in values_of(function):
        if (new := found.get(value)) is None:
            counts.append(None)
            continue
        shape = _sizes(new.type)
        is_size = isinstance(new, Constant) and (not shape or value in measured or value in staging.known)
        elements = new.array.ravel().tolist() if is_size and is_counted(new) else None  # type: ignore[attr-defined]
        counts.append((len(shape), None if elements is None else len(elements)))
        numbers += [*shape, *(elements or ())]  # type: ignore[list-item]
    predicates = [found.get(node.inputs[0]) for node in function.walk() if node.op is COND]
    fixed = [x for x in predicates if isinstance(x, Constant)]
    fixed += [x for x in arguments if isinstance(x, Constant) and not is_counted(x)]
    form = tuple(counts), tuple(constant.array.tobytes() for constant in fixed), tuple(map(_kind, arguments))
    return Survey(form, form[0], np.array(numbers, np.int64))


def is_counted(value: Value) -> bool:
    """Whether SIZES can hold its elements."""
    return value.dtype in (dtypes.int32, dtypes.int64, dtypes.bool)


class Variation:
    """How the numbers of one form have varied so far."""

    def __init__(self, first: Survey) -> None:
        self._counts, self._first = first.counts, first.numbers
        self._varies = np.zeros(len(first.numbers), bool)
        # For each number, the first that has always equalled it.
        self._leaders = np.zeros(len(first.numbers), np.intp)
        is_size = [
            [True] * sizes + [False] * (elements or 0) for sizes, elements in filter(None, first.counts)
        ]
        self._is_size = np.fromiter(itertools.chain.from_iterable(is_size), bool)
        self.note(first.numbers)

    def note(self, numbers: np.ndarray) -> None:
        self._varies = self._varies | (numbers != self._first)
        pairs = np.stack([self._leaders, numbers], 1)
        _, firsts, groups = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        self._leaders = firsts[groups.ravel()]

    def padding(self, capacities: np.ndarray) -> Padding:
        """With this room for each size that varies."""
        slots, indices = np.unique(self._leaders[self._varies], return_inverse=True)
        room = capacities[self._leaders]
        extents: list[Extent] = self._first.tolist()
        for place, index in zip(np.flatnonzero(self._varies), indices.tolist()):
            extents[place] = Slot(index, int(room[place]) * bool(self._is_size[place]))
        taken = iter(extents)
        some = lambda count: tuple(itertools.islice(taken, count))
        layout = tuple(c and Facts(some(c[0]), None if c[1] is None else some(c[1])) for c in self._counts)
        most = np.where(self._varies, np.where(self._is_size, room, np.iinfo(np.int64).max), self._first)
        least = np.where(self._varies, np.iinfo(np.int64).min, self._first)
        return Padding(layout, slots, self._leaders, least, most, room)


class Padding(NamedTuple):
    """What one program assumes of a survey's numbers."""

    layout: Layout
    slots: np.ndarray  # The numbers that SIZES holds.
    leaders: np.ndarray
    least: np.ndarray
    most: np.ndarray
    capacities: np.ndarray

    def fits(self, numbers: np.ndarray) -> bool:
        return bool(
            np.all((numbers == numbers[self.leaders]) & (self.least <= numbers) & (numbers <= self.most))
        )

    def elements(self, sizes: Sequence[int] | None = None, places: Iterable[int] | None = None) -> int:
        """Those of all its values, or of some, at these real sizes or else with their padding."""
        layout = self.layout if places is None else [self.layout[place] for place in places]
        size_of = lambda x: x if isinstance(x, int) else x.capacity if sizes is None else sizes[x.place]
        return sum(math.prod(map(size_of, facts.shape)) for facts in layout if facts)
