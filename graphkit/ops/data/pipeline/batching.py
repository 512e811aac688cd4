"""Stages that put elements together in batches and windows, and take batches apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.ops.data.common import padded
from graphkit.ops.data.pipeline.sources import Slices
from graphkit.ops.data.pipeline.stage import (
    Failure,
    Listed,
    Place,
    Rows,
    Scope,
    Stage,
    Stream,
    positive,
    remaining,
)
from graphkit.ops.values import single


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (errors.OpError, KeyboardInterrupt) as problem:
        return Failure(problem)


class Batch(Stage):
    def __init__(self, source: Stage, size: Array, drop_remainder: Array) -> None:
        self.source, self.is_instant = source, source.is_instant
        self.size, self.drop_remainder = (
            positive(size, "Batch size"),
            single(drop_remainder, "drop_remainder"),
        )

    def _rows(self) -> Rows:
        return self.source.rows()

    def stream(self, scope: Scope, place: Place) -> Stream:
        order, gather = self._rows()
        tokens: list[Any] = place.get("tokens", [])
        place["tokens"] = lambda: tokens if len(tokens) < self.size else []
        for token in order.within(scope, place):
            if type(token) is Failure:
                if not isinstance(token.error, (errors.DeadlineExceededError, KeyboardInterrupt)):
                    tokens = []
                yield token
                continue
            tokens.append(token)
            if len(tokens) >= self.size:
                yield _guarded(gather, tokens)
                tokens = []
        place.update(source=None, tokens=[])
        if tokens and not self.drop_remainder:
            yield _guarded(gather, tokens)

    def cardinality(self) -> int:
        count = self.source.cardinality()
        return count if count < 0 else count // self.size if self.drop_remainder else -(-count // self.size)


class PaddedBatch(Batch):
    """`padding` is a shape per component, with -1 for the batch's largest size, then a value for each."""

    def __init__(self, source: Stage, size: Array, drop_remainder: Array, *padding: Array) -> None:
        super().__init__(source, size, drop_remainder)
        count = len(padding) // 2
        if any(shape.ndim != 1 for shape in padding[:count]) or any(value.ndim for value in padding[count:]):
            raise errors.InvalidArgumentError.of("Padded shapes must be vectors, and padding values scalars")
        self.shapes = [[None if size < 0 else size for size in shape.tolist()] for shape in padding[:count]]
        self.fillers = padding[count:]

    def _rows(self) -> Rows:
        return Rows(self.source, self._pad)

    def _pad(self, elements: list[Any]) -> list[Array]:
        columns: list[Sequence[Array]] = list(zip(*elements))
        same_ranks = all(x.ndim == len(shape) for column, shape in zip(columns, self.shapes) for x in column)
        try:
            return list(map(padded, columns, self.shapes, self.fillers))
        except errors.InvalidArgumentError as problem:
            if same_ranks:  # TensorFlow's class for an element that is larger than its padded shape.
                raise errors.DataLossError.of(problem.message) from None
            raise


class Unbatch(Stage):
    def __init__(self, source: Stage) -> None:
        self.source, self.is_instant = source, source.is_instant

    def stream(self, scope: Scope, place: Place) -> Stream:
        if place.get("batch") is not None:
            yield from Slices(*place["batch"]).within(scope, place, "rows")
        for item in self.source.within(scope, place):
            found: Any = item if type(item) is Failure else _guarded(Slices, *item)
            if type(found) is Failure:
                place["batch"] = None
                yield found
            else:
                place["batch"], place["rows"] = item, {}
                yield from found.stream(scope, place["rows"])


class Window(Stage):
    """Each element holds one dataset per component."""

    def __init__(
        self, source: Stage, size: Array, shift: Array, stride: Array, drop_remainder: Array
    ) -> None:
        self.source, self.drop_remainder = source, single(drop_remainder, "drop_remainder")
        self.shift, self.stride = positive(shift, "Window shift"), positive(stride, "Window stride")
        self.span = (positive(size, "Window size") - 1) * self.stride + 1

    def layout(self) -> dict[str, Any]:
        return {"span": self.span, "shift": self.shift, "stride": self.stride}

    def _window(self, held: list[Any]) -> list[Stage]:
        return [Listed([[part] for part in column]) for column in zip(*held[:: self.stride])]

    def stream(self, scope: Scope, place: Place) -> Stream:
        held, skipped = place.get("window", ([], 0))
        place["window"] = lambda: (held, skipped)
        for item in self.source.within(scope, place):
            if type(item) is Failure:
                yield item
            elif skipped:
                skipped -= 1
            else:
                held.append(item)
                if len(held) == self.span:
                    full, held, skipped = held, held[self.shift :], max(self.shift - self.span, 0)
                    yield self._window(full)
        place["source"] = None
        for first in () if self.drop_remainder else remaining(range(0, len(held), self.shift), place):
            yield self._window(held[first:])

    def cardinality(self) -> int:
        count = self.source.cardinality()
        return (
            count if count < 0 else len(range(0, count - self.drop_remainder * (self.span - 1), self.shift))
        )
