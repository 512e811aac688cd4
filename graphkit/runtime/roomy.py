"""One compiled loop for many trip counts, as a recurrent network over batches of different lengths needs.

The loop's lists and tapes get spare room, and its trip count stays an argument. Anything that could notice
the room, such as asking for a list's length, leaves the loop to the host.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from graphkit.compiler import trips
from graphkit.compiler.blocks import Instruction
from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.ops.lists import Items, Stacked, to_items
from graphkit.runtime import profile
from graphkit.runtime.context import Context, Env
from graphkit.runtime.host import Untaken, is_tape
from graphkit.runtime.segment import Segment

_BLIND_TO_ROOM = {"ListGet", "ListSet", "ListAdd", "ListZerosLike", "Identity"}
_LEAST_ROOM = 16
_MOST_SPARE = 8  # Room for more than this many times the trip count is not reused.
_MOST_PROGRAMS = 6


class _Trimmed(Items):
    """The start of a list with room. The next such loop takes it whole, and anything else by item."""

    def __init__(self, whole: Stacked, length: int) -> None:
        self.whole, self.length = Stacked(*whole), length

    @cached_property
    def values(self) -> list[Any]:  # type: ignore[override]
        return to_items(Stacked(self.whole.buffer, np.asarray(self.whole.written)[: self.length])).values


def _length(items: Items) -> int:
    return items.length if isinstance(items, _Trimmed) else len(items.values)


def _with_room(items: Items, room: int) -> Stacked | None:
    """None if the items are not arrays of one shape."""
    if isinstance(items, _Trimmed) and len(items.whole.written) == room:
        return items.whole
    present = {i: item for i, item in enumerate(items.values) if item is not None}
    written = np.isin(np.arange(room), list(present))
    if not present:
        return Stacked(None, written)
    first, *others = present.values()
    if not hasattr(first, "dtype") or any(item.shape != first.shape for item in others):
        return None
    buffer = np.zeros((room, *first.shape), first.dtype)
    for i, item in present.items():
        buffer[i] = item
    return Stacked(buffer, written)


def _is_list(tensor: Tensor) -> bool:
    return tensor.dtype is dtypes.variant


def _on_lists(loop: Instruction) -> Iterator[Instruction]:
    return (inner for inner in list(loop.nested())[1:] if any(map(_is_list, (*inner.uses, *inner.results))))


def _checked_indices(loop: Instruction) -> set[Tensor]:
    """The indices that the program chose, which must lie within the lists' real length."""
    is_checked = lambda op: op.attrs["checked"] if op.type == "ListGet" else not op.attrs["accumulate"]
    return {i.args[1] for i in _on_lists(loop) if i.op.type in ("ListGet", "ListSet") and is_checked(i.op)}


class RoomyLoop:
    def __init__(self, context: Context, loop: Instruction) -> None:
        self._loop = loop
        self._segment = Segment(context, [loop], loop.results)
        self._counters = [loop.op.attrs["body"].params.index(index) for index in _checked_indices(loop)]
        self._compiled: dict[Any, Any] = {}  # Per room and shapes, an executable; None where XLA refused.
        self._room = _LEAST_ROOM
        self._last_shapes: Any = None

    @staticmethod
    def fits(context: Context, loop: Instruction) -> bool:
        if loop.op.type != "While" or loop.on_host:
            return False
        body = loop.blocks["body"]
        return (
            context.settings.engine == "auto"
            and not context.devices.is_spread
            and not any(map(_is_list, body.exposed.values()))
            and all(inner.op.type in _BLIND_TO_ROOM for inner in _on_lists(loop))
            and _checked_indices(loop) <= set(loop.op.attrs["body"].params)
        )

    def run(self, env: Env) -> bool:
        """Whether it ran the loop."""
        given = {tensor: env[tensor] for tensor in self._segment.inputs}
        lists = {tensor: value for tensor, value in given.items() if _is_list(tensor)}
        if Untaken in map(type, given.values()) or not all(isinstance(x, Items) for x in lists.values()):
            return False
        lengths = {_length(items) for tensor, items in lists.items() if not is_tape(tensor)}
        count = self._count(given, min(lengths, default=0))
        if not count or len(lengths) > 1:
            return False
        length = max(lengths, default=count)
        room = self._room_for(max([count, *map(_length, lists.values())]))
        lists = {tensor: _with_room(items, room) for tensor, items in lists.items()}
        if any(value is None for value in lists.values()):
            return False
        given |= lists
        if not self._call(given, room):
            return False
        for tensor in self._loop.results:
            size = count if tensor in self._loop.blocks["body"].exposed else length
            env[tensor] = _Trimmed(given[tensor], size) if _is_list(tensor) else given[tensor]
        return True

    def _count(self, given: Env, length: int) -> int | None:
        """The trip count, if it is known and keeps the program's indices below `length`."""
        integers = {t: np.asarray(v) for t, v in given.items() if t.dtype.kind in "iu" and v.shape == ()}
        known = self._loop.constants | integers
        initial = list(map(known.get, self._loop.args))
        count, is_exact = trips.trip_bound(self._loop, initial, known)
        if count is None or not is_exact:
            return None
        for index in self._counters:
            start, step = trips.progression(self._loop, index, initial, known)
            if start is None or step is None:
                return None
            if not (0 <= start < length and 0 <= start + step * (count - 1) < length):
                return None
        return count

    def _room_for(self, size: int) -> int:
        if not size <= self._room <= _MOST_SPARE * size:
            self._room = _LEAST_ROOM
            while self._room < size:
                self._room *= 4
        return self._room

    def _call(self, given: Env, room: int) -> bool:
        from graphkit.compiler.trace import NeedsHost  # These import JAX.
        from graphkit.runtime.executable import Executable

        shapes = self._segment.key(given)
        has_repeated, self._last_shapes = self._last_shapes in (None, shapes), shapes
        if (room, shapes) in self._compiled:
            executable = self._compiled[room, shapes]
            if executable is not None:
                executable.run(given)
            return executable is not None
        if not has_repeated or len(self._compiled) >= _MOST_PROGRAMS:
            return False
        self._compiled[room, shapes] = None
        start = time.perf_counter()
        try:
            executable = Executable(self._segment, given, known={self._loop.op: room})
        except NeedsHost:
            return False
        executable.run_first(given)
        profile.note_compile(
            f"'{self._loop.op.name}' with room for {room} turns", time.perf_counter() - start
        )
        self._compiled[room, shapes] = executable
        return True
