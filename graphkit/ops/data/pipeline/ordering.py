"""Stages that choose, repeat, reorder and combine elements without looking inside them."""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Iterator
from typing import Any

from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.ops import philox
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.stage import (
    INFINITE,
    UNKNOWN,
    Failure,
    Place,
    Rows,
    Scope,
    Stage,
    Stream,
    positive,
    remaining,
)
from graphkit.ops.values import single

_AUTOMATIC_PREFETCH = 4


class _Reordering(Stage):
    """Works on tokens as well as on elements, so a batch after it is still gathered whole."""

    def __init__(self, source: Stage) -> None:
        self.source, self.is_instant = source, source.is_instant

    def cardinality(self) -> int:
        return self.source.cardinality()

    def rows(self) -> Rows:
        order, gather = self.source.rows()
        return Rows(self.reading(order), gather)

    def reading(self, source: Stage) -> Stage:
        """The same order over a source that stands for its own, element for element."""
        changed = copy.copy(self)
        changed.source, changed.is_instant = source, source.is_instant
        return changed


def _shuffled(items: Stream, place: Place, size: int, words: Iterator[int]) -> Stream:
    """Draws from a ring of `size` items as TensorFlow does: the oldest item fills the gap."""
    ring, oldest = place.setdefault("ring", []), place.get("oldest", 0)
    place["oldest"] = lambda: oldest
    for item in items:
        if type(item) is Failure:
            yield item
            continue
        if len(ring) < size:
            ring.append(item)
            if len(ring) < size:
                continue
        else:
            ring[oldest] = item
            oldest = (oldest + 1) % size
        chosen = (oldest + next(words)) % size
        item, ring[chosen] = ring[chosen], ring[oldest]
        yield item
    if len(ring) == size:
        ring = place["ring"] = ring[oldest + 1 :] + ring[:oldest]
    place["source"] = None
    for first in remaining(range(len(ring)), place):
        chosen = first + next(words) % (len(ring) - first)
        item, ring[chosen] = ring[chosen], ring[first]
        ring[first] = None
        yield item


class Shuffle(_Reordering):
    def __init__(self, source: Stage, size: Array, seed: Array, seed2: Array, *, reshuffle: bool) -> None:
        super().__init__(source)
        self.size, self.reshuffle = positive(size, "buffer_size"), reshuffle
        self.chance = philox.start({"seed": single(seed, "seed"), "seed2": single(seed2, "seed2")})

    def layout(self) -> dict[str, Any]:
        return {"buffer_size": self.size, "reshuffle_each_iteration": bool(self.reshuffle)}

    def _seeds_of_pass(self, scope: Scope) -> Array:
        """Each pass takes the next two words as its seeds.

        In TensorFlow, a later shuffle restarts its input once more when that ends, which uses up a pass.
        """
        memory, started = scope.activity.memory, scope.branch("started").path
        passes = memory[started] = memory.get(started, -1) + 1
        passes += sum(memory.get((*scope.path[: i + 1], "ended"), 0) for i in range(len(scope.path)))
        seed, seed2 = itertools.islice(philox.words(self.chance, {"drawn": 2 * passes}), 2)
        return philox.start({"seed": seed, "seed2": seed2})

    def stream(self, scope: Scope, place: Place) -> Stream:
        if "seeds" not in place:
            place["seeds"] = self._seeds_of_pass(scope) if self.reshuffle else self.chance
        yield from self.drawn(scope, place, philox.words(place["seeds"], place))
        memory, ended = scope.activity.memory, scope.branch("shuffled").branch("ended").path
        memory[ended] = memory.get(ended, 0) + 1

    def drawn(self, scope: Scope, place: Place, words: Iterator[int]) -> Stream:
        return _shuffled(self.source.within(scope.branch("shuffled"), place), place, self.size, words)


class Repeat(_Reordering):
    def __init__(self, source: Stage, count: Array, *, fused: bool = False) -> None:
        super().__init__(source)
        self.count = single(count, "count")
        # Decided here, as a map between the two may later be taken out from under `reading`.
        self._fuses = isinstance(source, Shuffle) and source.reshuffle and (fused or self.count != 1)

    def _fused_shuffle(self) -> Shuffle | None:
        """TensorFlow fuses a repeat with the shuffle before it, which then draws from one random stream."""
        return self.source if self._fuses and isinstance(self.source, Shuffle) else None

    def layout(self) -> dict[str, Any]:
        return {"with_shuffle": self._fused_shuffle() is not None}

    def stream(self, scope: Scope, place: Place) -> Stream:
        start = self.source.stream
        if (shuffle := self._fused_shuffle()) is not None:
            start = functools.partial(shuffle.drawn, words=philox.words(shuffle.chance, place))
        while not 0 <= self.count <= place.get("passes", 0):
            scope.check()
            is_resumed = "source" in place
            items = start(scope, place.setdefault("source", {}))
            first = next(items, None)
            if first is not None:
                yield first
                yield from items
            elif self.count < 0 and not is_resumed:
                return
            del place["source"]
            place["passes"] = place.get("passes", 0) + 1

    def cardinality(self) -> int:
        size = self.source.cardinality()
        if not size or not self.count:
            return 0
        return INFINITE if self.count < 0 else size if size < 0 else size * self.count


class Take(_Reordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self.count = single(count, "count")

    def stream(self, scope: Scope, place: Place) -> Stream:
        left = self.count - place.get("done", 0)
        place["done"] = lambda: self.count - left
        for item in self.source.within(scope, place) if left > 0 or self.count < 0 else ():
            left -= type(item) is not Failure
            yield item
            if not left:
                return

    def cardinality(self) -> int:
        size = self.source.cardinality()
        if size == UNKNOWN or self.count < 0:
            return size
        return self.count if size == INFINITE else min(size, self.count)


class Skip(_Reordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self.count = single(count, "count")

    def stream(self, scope: Scope, place: Place) -> Stream:
        if self.count < 0:
            return
        left, items = self.count - place.get("done", 0), self.source.within(scope, place)
        place["done"] = lambda: self.count - left
        while left > 0 and (item := next(items, None)) is not None:
            if type(item) is Failure:
                yield item
            else:
                left -= 1
        yield from items

    def cardinality(self) -> int:
        size = self.source.cardinality()
        return 0 if self.count < 0 else size if size < 0 else max(size - self.count, 0)


class Shard(_Reordering):
    def __init__(self, source: Stage, count: Array, index: Array) -> None:
        super().__init__(source)
        self.count, self.index = positive(count, "The number of shards"), single(index, "The index")
        if not 0 <= self.index < self.count:
            raise errors.InvalidArgumentError.of(
                f"Index must be between 0 and {self.count - 1}, but is {self.index}."
            )

    def layout(self) -> dict[str, Any]:
        return {"num_shards": self.count, "index": self.index}

    def stream(self, scope: Scope, place: Place) -> Stream:
        left = place.get("left", self.index)
        place["left"] = lambda: left
        for item in self.source.within(scope, place):
            if type(item) is Failure:
                yield item
            elif left:
                left -= 1
            else:
                left = self.count - 1
                yield item

    def cardinality(self) -> int:
        size = self.source.cardinality()
        return size if size < 0 else len(range(self.index, size, self.count))


class Prefetch(_Reordering):
    def __init__(self, source: Stage, size: Array) -> None:
        super().__init__(source)
        wanted = single(size, "buffer_size")
        self.size = _AUTOMATIC_PREFETCH if wanted == -1 else wanted
        if self.size < 0:
            raise errors.InvalidArgumentError.of(f"buffer_size must be >= 0 or AUTOTUNE, but is {size}.")

    def stream(self, scope: Scope, place: Place) -> Stream:
        items = self.source.within(scope, place)
        if (self.source.is_instant or not self.size) and "ahead" not in place:
            return items
        return Ahead(scope, place, items, max(self.size, 1))


class IgnoreErrors(Stage):
    def __init__(self, source: Stage) -> None:
        self.source = source

    def stream(self, scope: Scope, place: Place) -> Stream:
        def is_ignored(error: BaseException) -> bool:
            return isinstance(error, errors.OpError) and not isinstance(error, errors.DeadlineExceededError)

        items = self.source.stream(scope, place)
        return (x for x in items if type(x) is not Failure or not is_ignored(x.error))


class Zip(Stage):
    def __init__(self, *sources: Stage, tokens: bool = False) -> None:
        self.sources, self.tokens = sources, tokens
        self.is_instant = all(source.is_instant for source in sources)

    def stream(self, scope: Scope, place: Place) -> Stream:
        streams = [source.within(scope.branch(i), place, i) for i, source in enumerate(self.sources)]
        for items in zip(*streams):
            if Failure in map(type, items):
                yield next(item for item in items if type(item) is Failure)
            else:
                yield items if self.tokens else [part for item in items for part in item]

    def cardinality(self) -> int:
        sizes = {source.cardinality() for source in self.sources}
        return UNKNOWN if UNKNOWN in sizes else min(sizes - {INFINITE}, default=INFINITE)

    def rows(self) -> Rows:
        orders, gathers = zip(*[source.rows() for source in self.sources])

        def gather(tokens: list[Any]) -> list[Array]:
            return [part for one, column in zip(gathers, zip(*tokens)) for part in one(list(column))]

        return Rows(Zip(*orders, tokens=True), gather)


class Concatenate(Stage):
    def __init__(self, *sources: Stage) -> None:
        self.sources, self.is_instant = sources, all(source.is_instant for source in sources)

    def stream(self, scope: Scope, place: Place) -> Stream:
        for i, source in enumerate(self.sources):
            yield from source.within(scope.branch(i), place, i)
            place[i] = None

    def cardinality(self) -> int:
        sizes = [source.cardinality() for source in self.sources]
        return INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)


class Choose(Stage):
    """Each element of `choices` names the source to read next. Sources that have ended are passed over."""

    def __init__(self, choices: Stage, *sources: Stage) -> None:
        self.choices, self.sources = choices, sources

    def stream(self, scope: Scope, place: Place) -> Stream:
        streams = (source.within(scope.branch(i), place, i) for i, source in enumerate(self.sources))
        live = {i: items for i, items in enumerate(streams) if place[i] is not None}
        for choice in self.choices.within(scope, place):
            if type(choice) is Failure:
                yield choice
            elif not 0 <= (index := single(choice[0], "A choice")) < len(self.sources):
                yield Failure(errors.InvalidArgumentError.of(f"Selector index out of range: {index}"))
            elif index in live and (item := next(live[index], None)) is not None:
                yield item
            elif live.pop(index, None) is not None:
                place[index] = None
                if not live:
                    return
