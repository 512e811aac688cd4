"""Stages that call the user's functions."""

from __future__ import annotations

import functools
import itertools
import os
import time
from collections import deque
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.ops.data.common import stacked
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.outlines import placed
from graphkit.ops.data.pipeline.stage import (
    Failure,
    Function,
    Listed,
    Place,
    Rows,
    Scope,
    Stage,
    Stream,
    positive,
)
from graphkit.ops.values import single

_SLOW_CALL = (
    250e-6  # A quicker call holds the interpreter's lock for most of its time, so threads only hinder.
)
_SLOW_CALLS_IN_A_ROW = 3


def _parallelism(value: Array, what: str) -> int:
    if single(value, what) != -1:
        return positive(value, what)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Calling(Stage):
    def __init__(self, source: Stage, *, f: Function) -> None:
        self.source, self.f = source, f

    def calls(self, scope: Scope, place: Place) -> Stream:
        """Each element with the function's results; or for a failure of either, that failure twice."""
        for item in self.source.within(scope, place):
            found = item if type(item) is Failure else scope.attempt(self.f, item)
            yield (found, found) if type(found) is Failure else (item, found)


class Map(_Calling):
    """`batched`, if given, does to a batch what `f` does to each element. `waits`: `f` calls Python."""

    def __init__(
        self,
        source: Stage,
        *threads: Array,
        f: Function,
        batched: Function | None = None,
        waits: bool = False,
    ) -> None:
        super().__init__(source, f=f)
        self.threads = _parallelism(threads[0], "num_parallel_calls") if threads else 0
        self.batched, self.waits = batched, waits

    def layout(self) -> dict[str, Any]:
        return {"on_batches": self.batched is not None}

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope, place: Place) -> Stream:
        in_turn = (found for _, found in self.calls(scope, place))
        for found in self._parallel(scope, place) if self.threads or "ahead" in place else in_turn:
            if type(found) is Failure and isinstance(found.error, errors.OutOfRangeError):
                return
            yield found

    def _parallel(self, scope: Scope, place: Place) -> Stream:
        items, call = self.source.within(scope, place), functools.partial(scope.attempt, self.f)
        slow = 0
        while slow < _SLOW_CALLS_IN_A_ROW and not self.waits and "ahead" not in place:
            if (item := next(items, None)) is None:
                return
            start = time.perf_counter()
            found = item if type(item) is Failure else call(item)
            slow = slow + 1 if time.perf_counter() - start > _SLOW_CALL else 0
            yield found
        threads = max(self.threads, 1)
        yield from Ahead(scope, place, items, 2 * threads, threads, call)

    def rows(self) -> Rows:
        if (batched := self.batched) is None:
            return super().rows()
        order, gather = self.source.rows()

        def mapped(tokens: list[Any]) -> list[Array]:
            columns = gather(tokens)
            try:
                return batched(*columns)
            except errors.OpError:  # Find the element at fault, and its own error.
                elements = [self.f(*[column[i, ...] for column in columns]) for i in range(len(tokens))]
                return [stacked(column) for column in zip(*elements)]

        return Rows(order, mapped)


def _holds(results: list[Array]) -> bool:
    return single(results[0], "The result of a predicate")


class Filter(_Calling):
    def stream(self, scope: Scope, place: Place) -> Stream:
        return (item for item, keep in self.calls(scope, place) if type(item) is Failure or _holds(keep))


class TakeWhile(_Calling):
    def stream(self, scope: Scope, place: Place) -> Stream:
        for item, keep in self.calls(scope, place):
            if type(item) is not Failure and not _holds(keep):
                return
            yield item


class Unique(Stage):
    def __init__(self, source: Stage) -> None:
        self.source = source

    def stream(self, scope: Scope, place: Place) -> Stream:
        seen = place.setdefault("seen", set())
        for item in self.source.within(scope, place):
            scope.check()
            if type(item) is Failure:
                yield item
            elif (key := (item[0].shape, *item[0].ravel().tolist())) not in seen:
                seen.add(key)
                yield item


class Interleave(_Calling):
    """Reads `block` elements at a time from each of `cycle` datasets; in threads, if `ahead` is given."""

    def __init__(
        self, source: Stage, cycle: Array, block: Array, *, f: Function, ahead: bool = False
    ) -> None:
        super().__init__(source, f=f)
        self.cycle, self.block = _parallelism(cycle, "cycle_length"), positive(block, "block_length")
        self.ahead = ahead

    def layout(self) -> dict[str, Any]:
        return {"block_length": self.block}

    def _entries(self, scope: Scope, place: Place) -> Stream:
        """A place for each inner dataset, with the element that it is made from; or a failure."""
        for item in self.source.within(scope, place):
            place["number"] = place.get("number", -1) + 1
            yield item if type(item) is Failure else {"element": item, "number": place["number"]}
        place["source"] = None

    def _opened(self, scope: Scope, entry: Any) -> Any:
        if entry is None or type(entry) is Failure:
            return entry
        if type(found := scope.attempt(self.f, entry["element"])) is Failure:
            return found
        items = placed(found[0], entry).within(scope.branch(entry["number"]), entry)
        return Ahead(scope, entry, items, 2 * self.block) if self.ahead or "ahead" in entry else items

    def stream(self, scope: Scope, place: Place) -> Stream:
        entries, is_new = self._entries(scope, place), "slots" not in place
        slots, early = place.setdefault("slots", [None] * self.cycle), place.setdefault("early", [])
        # The streams stay out of the place, so that their threads stop when this one is dropped.
        streams = [self._opened(scope, entry) for entry in slots]
        streams = [iter([items]) if type(items) is Failure else items for items in streams]
        started = deque(self._opened(scope, entry) for entry in early)
        for entry in itertools.islice(entries, self.cycle if self.ahead and is_new else 0):
            early.append(entry)
            started.append(self._opened(scope, entry))
        (turn, count), exhausted = place.get("at", (0, 0)), False
        block = self.block if len(slots) > 1 else -1
        place["at"] = lambda: (turn, count)
        while True:
            while streams[turn] is None and not exhausted:
                entry = early.pop(0) if early else next(entries, None)
                opened = started.popleft() if started else self._opened(scope, entry)
                if type(opened) is Failure:
                    yield opened
                else:
                    slots[turn], streams[turn], exhausted = entry, opened, opened is None
            if exhausted and not any(streams):
                return
            if count != block:
                for item in streams[turn] or ():
                    count += 1
                    yield item
                    if count == block:
                        break
                else:
                    slots[turn] = streams[turn] = None
            turn, count = (turn + 1) % len(slots), 0


class Scan(_Calling):
    """`f` takes the state and an element, and gives the new state and a new element."""

    def __init__(self, source: Stage, *state: Array, f: Function) -> None:
        super().__init__(source, f=f)
        self.state = list(state)

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope, place: Place) -> Stream:
        state = place.get("state", self.state)
        place["state"] = lambda: state
        for item in self.source.within(scope, place):
            found: Any = item if type(item) is Failure else scope.attempt(self.f, [*state, *item])
            if type(found) is not Failure:
                state, found = found[: len(state)], found[len(state) :]
            elif isinstance(found.error, errors.OutOfRangeError):
                return
            yield found


class GroupByWindow(_Calling):
    """`f` gives an element's key, `size` a key's window size, and `reduce` a window's dataset."""

    def __init__(self, source: Stage, *, f: Function, size: Function, reduce: Function) -> None:
        super().__init__(source, f=f)
        self.size, self.reduce = size, reduce

    def _reduced(self, scope: Scope, place: Place, key: int) -> Stream:
        place["reduced"] = {"key": key, "window": place["windows"].pop(key)}
        return self._rest(scope, place)

    def _rest(self, scope: Scope, place: Place) -> Stream:
        if (inner := place.get("reduced")) is None:
            return
        found = scope.attempt(self.reduce, [np.int64(inner["key"]), Listed(inner["window"])])
        if type(found) is not Failure:
            yield from placed(found[0], inner).within(scope.branch("window"), inner)
        place["reduced"] = None
        if type(found) is Failure:
            yield found

    def stream(self, scope: Scope, place: Place) -> Stream:
        windows: dict[int, list[Any]] = place.setdefault("windows", {})
        size = functools.cache(lambda key: positive(self.size(key)[0], "Window size"))
        yield from self._rest(scope, place)
        for item, found in self.calls(scope, place):
            if type(item) is Failure:
                yield item
                continue
            windows.setdefault(key := single(found[0], "A key"), []).append(item)
            if len(windows[key]) >= size(key):
                yield from self._reduced(scope, place, key)
        place["source"] = None
        for key in sorted(windows):
            yield from self._reduced(scope, place, key)


class GroupByReducer(_Calling):
    def __init__(
        self, source: Stage, *, f: Function, start: Function, step: Function, finish: Function
    ) -> None:
        super().__init__(source, f=f)
        self.start, self.step, self.finish = start, step, finish

    def stream(self, scope: Scope, place: Place) -> Stream:
        states: dict[int, list[Any]] = place.setdefault("states", {})
        for item, found in self.calls(scope, place):
            if type(item) is Failure:
                yield item
            else:
                key = single(found[0], "A key")
                states[key] = self.step(*(states.get(key) or self.start(key)), *item)
        place["source"] = None
        yield from (scope.attempt(self.finish, states.pop(key)) for key in sorted(states))


class Calls(Stage):
    """What `step` gives for the results of `start`, again and again until it is out of range."""

    def __init__(self, *, start: Function, step: Function) -> None:
        self.start, self.step = start, step

    def stream(self, scope: Scope, place: Place) -> Stream:
        state = scope.attempt(self.start, [])
        if type(state) is Failure:
            yield state
            return
        while True:
            item = scope.attempt(self.step, state)
            if type(item) is Failure and isinstance(item.error, errors.OutOfRangeError):
                return
            yield item
