"""Stages that call the user's functions."""

from __future__ import annotations

import functools
import itertools
import os
import time
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.ops.data.common import kept, stacked
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.stage import Failure, Function, Listed, Rows, Scope, Stage, Stream, positive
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

    def calls(self, scope: Scope) -> Stream:
        """Each element with the function's results; or for a failure of either, that failure twice."""
        for item in self.source.stream(scope):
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

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope) -> Stream:
        for found in self._parallel(scope) if self.threads else (found for _, found in self.calls(scope)):
            if type(found) is Failure and isinstance(found.error, errors.OutOfRangeError):
                return
            yield found

    def _parallel(self, scope: Scope) -> Stream:
        items, call = self.source.stream(scope), functools.partial(scope.attempt, self.f)
        slow = 0
        while slow < _SLOW_CALLS_IN_A_ROW and not self.waits:
            if (item := next(items, None)) is None:
                return
            start = time.perf_counter()
            found = item if type(item) is Failure else call(item)
            slow = slow + 1 if time.perf_counter() - start > _SLOW_CALL else 0
            yield found
        yield from Ahead(scope, items, 2 * self.threads, self.threads, call)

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
    def stream(self, scope: Scope) -> Stream:
        return (item for item, keep in self.calls(scope) if type(item) is Failure or _holds(keep))


class TakeWhile(_Calling):
    def stream(self, scope: Scope) -> Stream:
        for item, keep in self.calls(scope):
            if type(item) is not Failure and not _holds(keep):
                return
            yield item


class Unique(Stage):
    def __init__(self, source: Stage) -> None:
        self.source = source

    def stream(self, scope: Scope) -> Stream:
        seen = set()
        for item in self.source.stream(scope):
            scope.check()
            if type(item) is Failure:
                yield item
            elif (key := (item[0].shape, *item[0].flat)) not in seen:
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

    def _inner(self, scope: Scope) -> Stream:
        for i, (_, found) in enumerate(self.calls(scope)):
            if type(found) is Failure:
                yield found
            else:
                items = found[0].stream(scope.branch(i))
                yield Ahead(scope, items, 2 * self.block) if self.ahead else items

    def stream(self, scope: Scope) -> Stream:
        inner = self._inner(scope)
        if self.ahead:
            inner = itertools.chain(list(itertools.islice(inner, self.cycle)), inner)
        slots: list[Any] = [None] * self.cycle
        exhausted = False
        for place in itertools.cycle(range(self.cycle)):
            while slots[place] is None and not exhausted:
                opened = next(inner, None)
                if type(opened) is Failure:
                    yield opened
                else:
                    slots[place], exhausted = opened, opened is None
            if exhausted and not any(slots):
                return
            count = 0
            for item in slots[place] or ():
                yield item
                if (count := count + 1) == self.block and self.cycle > 1:
                    break
            else:
                slots[place] = None


class Scan(_Calling):
    """`f` takes the state and an element, and gives the new state and a new element."""

    def __init__(self, source: Stage, *state: Array, f: Function) -> None:
        super().__init__(source, f=f)
        self.state = list(map(kept, state))

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope) -> Stream:
        state = self.state
        for item in self.source.stream(scope):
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

    def _reduced(self, scope: Scope, key: int, window: list[Any]) -> Stream:
        found = scope.attempt(self.reduce, [np.int64(key), Listed(window)])
        return iter([found]) if type(found) is Failure else found[0].stream(scope.branch("window"))

    def stream(self, scope: Scope) -> Stream:
        windows: dict[int, list[Any]] = {}
        size = functools.cache(lambda key: positive(self.size(key)[0], "Window size"))
        for item, found in self.calls(scope):
            if type(item) is Failure:
                yield item
                continue
            windows.setdefault(key := single(found[0], "A key"), []).append(item)
            if len(windows[key]) == size(key):
                yield from self._reduced(scope, key, windows.pop(key))
        for key in sorted(windows):
            yield from self._reduced(scope, key, windows.pop(key))


class GroupByReducer(_Calling):
    def __init__(
        self, source: Stage, *, f: Function, start: Function, step: Function, finish: Function
    ) -> None:
        super().__init__(source, f=f)
        self.start, self.step, self.finish = start, step, finish

    def stream(self, scope: Scope) -> Stream:
        states: dict[int, list[Any]] = {}
        for item, found in self.calls(scope):
            if type(item) is Failure:
                yield item
            else:
                key = single(found[0], "A key")
                states[key] = self.step(*(states.get(key) or self.start(key)), *item)
        yield from (scope.attempt(self.finish, states[key]) for key in sorted(states))


class Calls(Stage):
    """What `step` gives for the results of `start`, again and again until it is out of range."""

    def __init__(self, *, start: Function, step: Function) -> None:
        self.start, self.step = start, step

    def stream(self, scope: Scope) -> Stream:
        state = scope.attempt(self.start, [])
        if type(state) is Failure:
            yield state
            return
        while True:
            item = scope.attempt(self.step, state)
            if type(item) is Failure and isinstance(item.error, errors.OutOfRangeError):
                return
            yield item
