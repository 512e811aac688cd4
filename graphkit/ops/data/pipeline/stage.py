"""A stage of a pipeline, which is the value of a dataset's tensor.

A stage gives a stream of elements, each a sequence with an array per component. An error that spoils one
element travels down the stream as a `Failure`, so that the elements after it can still be read.

A stream keeps its position in a `Place`, which is right whenever the stream has yielded. Given an empty place
it starts, and given a saved one it goes on. A stream that has ended is not resumed: its reader notes the end.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphkit.graph import errors
from graphkit.graph.reach import Reach
from graphkit.graph.registry import Array
from graphkit.ops.data.common import stacked
from graphkit.ops.values import single

INFINITE, UNKNOWN = -1, -2

Stream = Iterator[Any]
Function = Callable[..., list[Any]]
Place = dict[Any, Any]
"""Plain data, elements and inner places. A function in it is saved as what it then returns, so that a
counter can stay a local variable and cost nothing."""


@dataclass
class Failure:
    error: BaseException


@dataclass
class Maybe:
    """The value of an optional."""

    element: Any


@dataclass
class Activity:
    """What one pass over a pipeline keeps, and the background work to stop when it is abandoned."""

    stopped: bool = False
    workers: set[Any] = field(default_factory=set)
    memory: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Scope:
    """A place in a running pipeline. A stage that is restarted there finds what it left under `path`."""

    xp: Any
    activity: Activity = field(default_factory=Activity)
    path: tuple[Hashable, ...] = ()

    def branch(self, key: Hashable) -> Scope:
        return Scope(self.xp, self.activity, (*self.path, key))

    def check(self) -> None:
        if self.activity.stopped:
            raise errors.CancelledError.of("The iterator was closed or initialized again.")

    def attempt(self, function: Function, arguments: Sequence[Any]) -> Any:
        """A function's results, or its Failure."""
        self.check()
        try:
            return function(*arguments)
        except (Exception, KeyboardInterrupt) as error:
            return Failure(error)

    def close(self) -> None:
        self.activity.stopped = True
        workers = list(self.activity.workers)
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.join()


class Rows(NamedTuple):
    """A stage split for batching: `order` streams cheap tokens, and `gather` makes a batch of them."""

    order: Stage
    gather: Callable[[list[Any]], Sequence[Array]]


def _stack(elements: list[Any]) -> list[Array]:
    return [stacked(column) for column in zip(*elements)]


@dataclass(slots=True)
class Recipe:
    """The name of the `Dataset` node that made a stage, and what that was given."""

    node: str
    inputs: Sequence[Any]
    attrs: Mapping[str, Any]
    op: Any = None  # The node itself, if it is in a graph of its own, as under eager execution.

    def made(self, kind: str) -> Stage:
        stage = Stage.kinds[kind](*self.inputs, **self.attrs)
        stage.recipe = self
        for given in (*self.inputs, *self.attrs.values()):
            if draws := getattr(given, "draws", None):
                stage.draws = stage.draws.union(draws)
        return stage


class Stage:
    """A subclass takes the inputs of its `Dataset` node as arguments, and its attributes as keywords."""

    kinds: dict[str, type[Stage]] = {}
    reach: Reach | None = None  # As for an op.
    is_instant = False  # Reads memory alone, so another thread would only slow it down.
    draws: frozenset[str] = frozenset()  # The random streams of its functions, and of its sources'.
    chance: Any = None  # What may have been drawn when it was made, such as its seeds. A restore sets it.
    recipe: Recipe | None = None

    def __init_subclass__(cls) -> None:
        Stage.kinds[cls.__name__] = cls

    def stream(self, scope: Scope, place: Place) -> Stream:
        raise NotImplementedError

    def within(self, scope: Scope, place: Place, key: Hashable = "source") -> Stream:
        """A stream whose place is `place[key]`. Its reader sets that to None when the stream has ended."""
        inner = place.setdefault(key, {})
        return iter(()) if inner is None else self.stream(scope, inner)

    def cardinality(self) -> int:
        return UNKNOWN

    def layout(self) -> dict[str, Any]:
        """The settings without which a saved place would mean something else."""
        return {}

    def rows(self) -> Rows:
        return Rows(self, _stack)


class Listed(Stage):
    """Elements, or tokens, that are already at hand."""

    is_instant = True

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items

    def stream(self, scope: Scope, place: Place) -> Stream:
        return remaining(self.items, place)

    def cardinality(self) -> int:
        return len(self.items)


def remaining(items: Sequence[Any], place: Place) -> Stream:
    """The items that have not been given yet."""
    done = place.get("done", 0)
    rest: Any = iter(items[done:] if done else items)
    total = done + rest.__length_hint__()  # Unlike `len`, this takes any range.
    place["done"] = lambda: total - rest.__length_hint__()
    return rest


def positive(value: Array, what: str) -> int:
    if (number := single(value, what)) <= 0:
        raise errors.InvalidArgumentError.of(f"{what} must be greater than zero, but is {number}.")
    return number


def checked(stream: Stream) -> Stream:
    """The elements of a stream, up to its first failure, which is raised."""
    for item in stream:
        if type(item) is Failure:
            raise item.error
        yield item
