"""Stages that put elements together in batches and windows, and take batches apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.ops.data.common import padded
from graphkit.ops.data.pipeline.sources import Slices
from graphkit.ops.data.pipeline.stage import Failure, Listed, Rows, Scope, Stage, Stream, positive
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

    def stream(self, scope: Scope) -> Stream:
        order, gather = self._rows()
        tokens: list[Any] = []
        for token in order.stream(scope):
            if type(token) is Failure:
                if not isinstance(token.error, (errors.DeadlineExceededError, KeyboardInterrupt)):
                    tokens = []
                yield token
                continue
            tokens.append(token)
            if len(tokens) == self.size:
                yield _guarded(gather, tokens)
                tokens = []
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

    def stream(self, scope: Scope) -> Stream:
        for item in self.source.stream(scope):
            found: Any = item if type(item) is Failure else _guarded(Slices, *item)
            yield from [found] if type(found) is Failure else found.stream(scope)


class Window(Stage):
    """Each element holds one dataset per component."""

    def __init__(
        self, source: Stage, size: Array, shift: Array, stride: Array, drop_remainder: Array
    ) -> None:
        self.source, self.drop_remainder = source, single(drop_remainder, "drop_remainder")
        self.shift, self.stride = positive(shift, "Window shift"), positive(stride, "Window stride")
        self.span = (positive(size, "Window size") - 1) * self.stride + 1

    def _window(self, held: list[Any]) -> list[Stage]:
        return [Listed([[part] for part in column]) for column in zip(*held[:: self.stride])]

    def stream(self, scope: Scope) -> Stream:
        held: list[Any] = []
        skipped = 0
        for item in self.source.stream(scope):
            if type(item) is Failure:
                yield item
            elif skipped:
                skipped -= 1
            else:
                held.append(item)
                if len(held) == self.span:
                    yield self._window(held)
                    held, skipped = held[self.shift :], max(self.shift - self.span, 0)
        for first in () if self.drop_remainder else range(0, len(held), self.shift):
            yield self._window(held[first:])

    def cardinality(self) -> int:
        count = self.source.cardinality()
        return (
            count if count < 0 else len(range(0, count - self.drop_remainder * (self.span - 1), self.shift))
        )
