"""The compiler's representation of a program: immutable functions of typed values.

A function's nodes run in the order of its list. A value is defined once, by a parameter or by a node, and
a region uses the values around it directly. Nothing here refers to the user's graph.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeGuard

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import Source
from graphkit.graph.registry import OpDef, Runs, positions

Attrs = Mapping[str, Any]


class Dim:
    """A size that is not known yet. Two sizes that are one object are equal in every run."""

    __slots__ = ()


class Symbol(Protocol):
    """A size that stays open in an exported program: one of JAX's dimension expressions."""

    def __mul__(self, other: int, /) -> Symbol: ...

    def __hash__(self) -> int: ...


Size = int | Dim | Symbol


class TensorType(NamedTuple):
    dtype: DType
    shape: tuple[Size, ...] | None  # None where even the rank is unknown.


class ListType(NamedTuple):
    """A list whose elements share one buffer. Until `specialize` finds that out, a list is a scalar."""

    length: Size
    element: TensorType | ListType | None  # None until the first write.
    padded: bool = False  # The tape of a loop that may stop before its bound.

    @property
    def dtype(self) -> DType:
        return dtypes.variant

    @property
    def shape(self) -> tuple[()]:
        return ()


Type = TensorType | ListType
TOKEN = TensorType(dtypes.resource, None)
"""The type of a value that carries no data, and only says that its node has run."""


def is_fixed(shape: tuple[Size, ...] | None) -> TypeGuard[tuple[int, ...]]:
    return shape is not None and all(isinstance(size, (int, np.integer)) for size in shape)


class Value:
    """A parameter or a node's output. Values are equal only to themselves."""

    __slots__ = ("type", "name")

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        self.name = name  # For messages: the user's tensor, if it stands for one.

    @property
    def dtype(self) -> DType:
        return self.type.dtype


class Constant(Value):
    """A known array. A vector of sizes in an export holds objects, some of which are `Symbol`s."""

    __slots__ = ("array",)

    def __init__(self, array: np.ndarray, dtype: DType) -> None:
        super().__init__(TensorType(dtype, array.shape))
        self.array = array


class Cell(Value):
    """A variable or a random stream, under its name in the session. A node reads it when it runs.

    `thread_state` turns cells into ordinary parameters and results.
    """

    __slots__ = ("start",)

    def __init__(self, type: Type, name: str, start: Callable[[], np.ndarray] | None = None) -> None:
        super().__init__(type, name)
        self.start = start  # Gives a stream's first state. A variable has none: the program assigns it.

    @property
    def is_variable(self) -> bool:
        return self.start is None


class Undefined(Value):
    """What a branch gives for an output that only the other branch computes."""

    __slots__ = ()


def is_computed(value: Value) -> bool:
    """Whether a parameter or a node defines it."""
    return type(value) is Value


class Origin(NamedTuple):
    """The user's node that a node came from."""

    name: str
    type: str
    source: Source

    def describe(self) -> str:
        return f"[[node {self.name} ({self.type}), defined at {self.source}]]"


@dataclass(frozen=True, eq=False)
class Node:
    """One use of an op. If the op writes, its first output becomes the value of its first input.

    Cond: takes a predicate, and gives the results of the region `then_branch` or `else_branch`.
    While: takes the first values of what it carries, which are the parameters of the regions `cond` and
        `body`. `body` gives their next values, and then whatever is taped. `cond` gives the predicate, and
        then new values for the last few of them. The node gives their last values, the trip count, and a
        list for each taped value.
    """

    op: OpDef
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    attrs: Attrs
    origin: Origin
    regions: Mapping[str, Function] = field(default_factory=dict)
    after: tuple[Value, ...] = ()  # The tokens that it waits for.
    token: Value | None = None  # Present if it must run for its own sake, or something waits for it.
    device: str = ""
    unit: tuple[str, int] | None = None  # The kind and number of the layer or update that it is part of.
    has_custom_gradient: bool = False

    @cached_property
    def uses(self) -> tuple[Value, ...]:
        """The inputs, and all that the regions capture."""
        if not self.regions:
            return self.inputs
        return _distinct([*self.inputs, *(v for region in self.regions.values() for v in region.captures)])

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        return tuple(value for value in self.uses if isinstance(value, Cell))

    @cached_property
    def writes(self) -> tuple[Cell, ...]:
        if self.op.writes and isinstance(target := self.inputs[0], Cell):
            return (target,)
        return tuple(dict.fromkeys(cell for region in self.regions.values() for cell in region.writes))

    @property
    def writes_variables(self) -> bool:
        return any(cell.is_variable for cell in self.writes)

    @property
    def runs(self) -> Runs:
        return self.op.where(self.attrs)

    @cached_property
    def static_inputs(self) -> list[int]:
        return positions(self.op.static, len(self.inputs))

    @property
    def is_pure(self) -> bool:
        """Whether either back end computes it from its inputs alone."""
        return not self.op.stateful and not self.regions and self.runs is Runs.ANYWHERE

    @cached_property
    def is_effect(self) -> bool:
        """Whether the world may see it run, or keep it waiting. A run commits its writes before one."""
        return self.op.stateful and self.runs is Runs.HOST

    @property
    def has_effects(self) -> bool:
        return any(node.is_effect for node in self.walk()) if self.regions else self.is_effect

    @property
    def is_movable(self) -> bool:
        """Whether it is pure and nothing ties it to its place, so that a pass may merge or replace it."""
        is_tied = self.after or self.token or self.cells or self.has_custom_gradient
        return not is_tied and self.is_pure

    def walk(self) -> Iterator[Node]:
        """This node and all those inside it."""
        yield self
        for region in self.regions.values():
            yield from region.walk()


@dataclass(frozen=True, eq=False)
class Function:
    params: tuple[Value, ...]
    nodes: tuple[Node, ...]
    results: tuple[Value, ...]

    @cached_property
    def makers(self) -> dict[Value, Node]:
        """The node that defines each value or token, leaving out the regions."""
        found = {value: node for node in self.nodes for value in node.outputs}
        found.update({node.token: node for node in self.nodes if node.token})
        return found

    @cached_property
    def captures(self) -> tuple[Value, ...]:
        """What it uses and does not define, constants and cells included, in the order of first use."""
        used = _distinct([*(value for node in self.nodes for value in node.uses), *self.results])
        params = set(self.params)
        return tuple(value for value in used if value not in self.makers and value not in params)

    @cached_property
    def writes(self) -> tuple[Cell, ...]:
        return tuple(dict.fromkeys(cell for node in self.nodes for cell in node.writes))

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield from node.walk()


def _distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(values))
