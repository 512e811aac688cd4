"""One compiled loop for many trip counts, as a recurrent network over batches of different lengths needs.

The loop's lists and tapes get spare capacity, and its trip count stays an argument. Anything that could
notice the capacity, such as asking for a list's length, leaves the loop to the host.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphkit.backends.host.kernel import Datum, Untaken
from graphkit.backends.lists import DeviceList, to_host
from graphkit.compiler import trips
from graphkit.compiler.ir import Function, Node, Value, is_computed
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph import dtypes
from graphkit.ops.lists import HostList
from graphkit.runtime import policy, profile
from graphkit.runtime.compiled import CompiledFunction
from graphkit.runtime.context import Context
from graphkit.runtime.frame import Frame


class _Trimmed(HostList):
    """The start of a padded list. The next padded loop takes it whole, and anything else by element."""

    def __init__(self, whole: DeviceList, length: int) -> None:
        self.whole, self._length = DeviceList(*whole), length

    @property
    def length(self) -> int:
        return self._length

    @cached_property
    def values(self) -> list[Datum]:  # type: ignore[override]
        return to_host(DeviceList(self.whole.buffer, np.asarray(self.whole.written)[: self._length])).values


def _padded(items: HostList, capacity: int) -> DeviceList | None:
    """None if the elements are not arrays of one shape."""
    if isinstance(items, _Trimmed) and items.whole.length == capacity:
        return items.whole
    present = {i: item for i, item in enumerate(items.values) if item is not None}
    written = np.isin(np.arange(capacity), list(present))
    if not present:
        return DeviceList(None, written)
    first = next(iter(present.values()))
    if not all(hasattr(item, "dtype") and item.shape == first.shape for item in present.values()):
        return None
    buffer = np.zeros((capacity, *first.shape), first.dtype)
    for i, item in present.items():
        buffer[i] = item
    return DeviceList(buffer, written)


def _is_list(value: Value) -> bool:
    return value.dtype is dtypes.variant


def _on_lists(loop: Node) -> Iterator[Node]:
    return (
        node for node in loop.walk() if node is not loop and any(map(_is_list, (*node.uses, *node.outputs)))
    )


def _checks_index(node: Node) -> bool:
    """Whether the program chose a node's index, which must then lie within the list's real length."""
    return node.attrs.get("checked", False) or not node.attrs.get("accumulate", True)


def can_pad(loop: Node) -> bool:
    body = loop.regions["body"]
    return not any(map(_is_list, body.results[len(loop.inputs) :])) and all(
        (node.op.ignores_capacity or node.op.elementwise)
        and (not _checks_index(node) or node.inputs[1] in body.params)
        for node in _on_lists(loop)
    )


class PaddedLoop:
    def __init__(self, context: Context, loop: Node, is_final: bool) -> None:
        self._context, self._loop, self._is_final = context, loop, is_final
        self._inputs = list(filter(is_computed, loop.uses))
        params = loop.regions["body"].params
        self._counters = {params.index(node.inputs[1]) for node in _on_lists(loop) if _checks_index(node)}
        # These must have one length, which the results take. A gradient only reads the others, within range.
        is_read = lambda node: not _checks_index(node) and not any(map(_is_list, node.outputs))
        sized = {value for node in _on_lists(loop) if not is_read(node) for value in node.inputs}
        self._sized = [value for value in self._inputs if _is_list(value) and value in {*sized, *loop.inputs}]
        self._functions: dict[int, CompiledFunction] = {}  # By capacity.
        self._refused: set[Hashable] = set()
        self._capacity = 0
        self._last: Hashable = None

    def run(self, frame: Frame) -> bool:
        """Whether it ran the loop."""
        given = {value: frame.values[value] for value in self._inputs}
        lists = {value: datum for value, datum in given.items() if _is_list(value)}
        if Untaken in map(type, given.values()) or not all(isinstance(x, HostList) for x in lists.values()):
            return False
        lengths = {lists[value].length for value in self._sized}
        count = self._count(given, min(lengths, default=0))
        if not count or len(lengths) > 1:
            return False
        self._capacity = capacity = policy.capacity(
            max([count, *(x.length for x in lists.values())]), self._capacity
        )
        padded = {value: _padded(items, capacity) for value, items in lists.items()}
        found = (
            None if any(x is None for x in padded.values()) else self._call(frame, given | padded, capacity)
        )
        if found is None:
            return False
        for i, (value, datum) in enumerate(zip(self._loop.outputs, found)):
            length = max(lengths, default=count) if i < len(self._loop.inputs) else count
            frame.values[value] = _Trimmed(datum, length) if _is_list(value) else datum
        return True

    def _count(self, given: dict[Value, Datum], length: int) -> int | None:
        """The trip count, if it is known and keeps the program's indices below `length`."""
        known = {v: np.asarray(x) for v, x in given.items() if v.dtype.is_integer and x.shape == ()}
        count, is_exact = trips.trips(self._loop, known)
        if count is None or not is_exact:
            return None
        for index in self._counters:
            course = trips.progression(self._loop, index, known)
            ends = () if course is None else (course.start, course.start + course.step * (count - 1))
            if not ends or min(ends) < 0 or max(ends) >= length:
                return None
        return count

    def _call(self, frame: Frame, given: dict[Value, Datum], capacity: int) -> list[Datum] | None:
        if capacity not in self._functions:
            loop = replace(self._loop, attrs={"capacity": capacity})
            self._functions[capacity] = CompiledFunction(
                self._context, Function((), (loop,), loop.outputs), self._is_final
            )
        compiled = self._functions[capacity]
        inputs = [given[value] for value in compiled.inputs]
        if compiled.uninitialized():
            return None
        signature = compiled.signature(inputs)
        last, self._last = self._last, signature
        found = compiled.run_if_known(frame, signature, inputs)
        if found is not None or signature in self._refused:
            return found
        programs = len(self._refused) + sum(len(function.bindings) for function in self._functions.values())
        decision = policy.for_loop(programs, only_length_changed=last in (None, signature))
        profile.note_decision(f"While '{self._loop.origin.name}'", decision)
        if decision.way is not policy.Way.PADDED:
            return None
        try:
            return compiled.compile_and_run(frame, signature, inputs, f"a capacity of {capacity} turns")
        except NeedsHost:
            self._refused.add(signature)
            return None
