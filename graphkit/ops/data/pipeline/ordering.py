"""Stages that choose, repeat, reorder and combine elements without looking inside them."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats import files, tfrecord
from graphkit.formats.tensor_proto import array_from_proto, array_to_proto
from graphkit.graph import errors
from graphkit.graph.reach import writes
from graphkit.graph.registry import Array
from graphkit.ops import philox
from graphkit.ops.data.decoding import parsed
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.stage import INFINITE, UNKNOWN, Failure, Rows, Scope, Stage, Stream, positive
from graphkit.ops.values import file_name, single

_AUTOMATIC_PREFETCH = 4


class _Reordering(Stage):
    """Works on tokens as well as on elements, so a batch after it is still gathered whole."""

    def __init__(self, source: Stage) -> None:
        self.source, self.is_instant = source, source.is_instant

    def cardinality(self) -> int:
        return self.source.cardinality()

    def rows(self) -> Rows:
        order, gather = self.source.rows()
        reordered = copy.copy(self)
        reordered.source, reordered.is_instant = order, order.is_instant
        return Rows(reordered, gather)


def _shuffled(items: Stream, size: int, words: Iterator[int]) -> Stream:
    """Draws from a ring of `size` items as TensorFlow does: the oldest item fills the gap."""
    ring: list[Any] = []
    oldest = 0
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
        ring = ring[oldest + 1 :] + ring[:oldest]
    for first in range(len(ring)):
        chosen = first + next(words) % (len(ring) - first)
        item, ring[chosen] = ring[chosen], ring[first]
        ring[first] = None
        yield item


class Shuffle(_Reordering):
    def __init__(self, source: Stage, size: Array, seed: Array, seed2: Array, *, reshuffle: bool) -> None:
        super().__init__(source)
        self.size, self.reshuffle = positive(size, "buffer_size"), reshuffle
        self.start = philox.start({"seed": single(seed, "seed"), "seed2": single(seed2, "seed2")})

    def stream(self, scope: Scope) -> Stream:
        start, memory = self.start, scope.activity.memory
        started, ended = scope.branch("started").path, scope.branch("shuffled").branch("ended").path
        if self.reshuffle:
            # Each pass takes the next two words as its seeds. In TensorFlow, a shuffle further down
            # restarts its input once more when that ends, which uses up a pass.
            passes = memory[started] = memory.get(started, -1) + 1
            passes += sum(memory.get((*scope.path[: i + 1], "ended"), 0) for i in range(len(scope.path)))
            block = list(itertools.islice(philox.words(philox.skip(start, passes // 2)), 4))
            seed, seed2 = block[2:] if passes % 2 else block[:2]
            start = philox.start({"seed": seed, "seed2": seed2})
        yield from self.drawn(scope, philox.words(start))
        memory[ended] = memory.get(ended, 0) + 1

    def drawn(self, scope: Scope, words: Iterator[int]) -> Stream:
        return _shuffled(self.source.stream(scope.branch("shuffled")), self.size, words)


class Repeat(_Reordering):
    def __init__(self, source: Stage, count: Array, *, fused: bool = False) -> None:
        super().__init__(source)
        self.count, self.fused = single(count, "count"), fused

    def _passes(self, scope: Scope) -> Iterator[Stream]:
        source = self.source
        # TensorFlow fuses a repeat with the shuffle before it, which then draws from one random stream.
        if isinstance(source, Shuffle) and source.reshuffle and (self.fused or self.count != 1):
            words = philox.words(source.start)
            return (source.drawn(scope, words) for _ in itertools.count())
        return (source.stream(scope) for _ in itertools.count())

    def stream(self, scope: Scope) -> Stream:
        for items in itertools.islice(self._passes(scope), None if self.count < 0 else self.count):
            scope.check()
            first = next(items, None)
            if first is not None:
                yield first
                yield from items
            elif self.count < 0:
                return

    def cardinality(self) -> int:
        size = self.source.cardinality()
        if not size or not self.count:
            return 0
        return INFINITE if self.count < 0 else size if size < 0 else size * self.count


class Take(_Reordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self.count = single(count, "count")

    def stream(self, scope: Scope) -> Stream:
        left = self.count
        for item in self.source.stream(scope) if left else ():
            yield item
            left -= type(item) is not Failure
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

    def stream(self, scope: Scope) -> Stream:
        if self.count < 0:
            return
        left, items = self.count, self.source.stream(scope)
        while left and (item := next(items, None)) is not None:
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

    def stream(self, scope: Scope) -> Stream:
        places = itertools.cycle(range(self.count))
        return (
            item for item in self.source.stream(scope) if type(item) is Failure or next(places) == self.index
        )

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

    def stream(self, scope: Scope) -> Stream:
        items = self.source.stream(scope)
        return items if self.source.is_instant or not self.size else Ahead(scope, items, self.size)


class IgnoreErrors(Stage):
    def __init__(self, source: Stage) -> None:
        self.source = source

    def stream(self, scope: Scope) -> Stream:
        def is_ignored(error: BaseException) -> bool:
            return isinstance(error, errors.OpError) and not isinstance(error, errors.DeadlineExceededError)

        return (x for x in self.source.stream(scope) if type(x) is not Failure or not is_ignored(x.error))


class Zip(Stage):
    def __init__(self, *sources: Stage, tokens: bool = False) -> None:
        self.sources, self.tokens = sources, tokens
        self.is_instant = all(source.is_instant for source in sources)

    def stream(self, scope: Scope) -> Stream:
        for items in zip(*[source.stream(scope.branch(i)) for i, source in enumerate(self.sources)]):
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

    def stream(self, scope: Scope) -> Stream:
        for i, source in enumerate(self.sources):
            yield from source.stream(scope.branch(i))

    def cardinality(self) -> int:
        sizes = [source.cardinality() for source in self.sources]
        return INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)


class Choose(Stage):
    """Each element of `choices` names the source to read next. Sources that have ended are passed over."""

    def __init__(self, choices: Stage, *sources: Stage) -> None:
        self.choices, self.sources = choices, sources

    def stream(self, scope: Scope) -> Stream:
        live = {i: source.stream(scope.branch(i)) for i, source in enumerate(self.sources)}
        for choice in self.choices.stream(scope):
            if type(choice) is Failure:
                yield choice
            elif not 0 <= (index := single(choice[0], "A choice")) < len(self.sources):
                yield Failure(errors.InvalidArgumentError.of(f"Selector index out of range: {index}"))
            elif index in live and (item := next(live[index], None)) is not None:
                yield item
            elif live.pop(index, None) is not None and not live:
                return


class Cache(Stage):
    """Keeps the elements of the first complete pass: in memory, or in a file that outlives the session."""

    reach = writes(1, is_optional=True)

    def __init__(self, source: Stage, filename: Array, *, width: int) -> None:
        self.source, self.width = source, width
        name = file_name(filename)
        self.path = name and name + b".cache.tfrecord"

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope) -> Stream:
        scope = scope.branch("cache")
        if self.path:
            return self._read() if files.exists(self.path) else self._write(scope)
        owner, elements = scope.activity.memory.get(scope.path, (None, ()))
        return iter(elements) if owner is self else self._remember(scope)

    def _remember(self, scope: Scope) -> Stream:
        elements = []
        for item in self.source.stream(scope):
            if type(item) is not Failure:
                elements.append(item)
            yield item
        scope.activity.memory[scope.path] = self, elements

    def _write(self, scope: Scope) -> Stream:
        with files.replacing(self.path) as file:
            for item in self.source.stream(scope):
                for array in () if type(item) is Failure else item:
                    file.write(tfrecord.frame(array_to_proto(array).SerializeToString()))
                yield item

    def _read(self) -> Stream:
        records = tfrecord.read_records(self.path)
        while group := list(itertools.islice(records, self.width)):
            if len(group) < self.width:
                raise files.damaged(self.path, f"its elements do not have {self.width} components")
            yield [np.asarray(array_from_proto(parsed("TensorProto", record))) for record in group]
