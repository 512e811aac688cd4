"""Static shapes, as TensorFlow 1 shows them to users."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import upward
from graphkit.graph.dtypes import DType

Shape = tuple[Any, ...] | None
"""The plain form of a shape: a tuple of ints and Nones, or None where the rank is unknown."""


def _arithmetic(function: Callable[[int, int], Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Dimension, other: Any) -> Any:
        try:
            left, right = self.value, as_dimension(other).value
        except (TypeError, ValueError):
            return NotImplemented
        if left is None or right is None:
            return Dimension(None)
        return Dimension(function(right, left) if reflected else function(left, right))

    return method


def _comparison(function: Callable[[int, int], bool]) -> Callable[..., Any]:
    def method(self: Dimension, other: Any) -> Any:
        try:
            right = as_dimension(other).value
        except (TypeError, ValueError):
            return NotImplemented
        return None if self.value is None or right is None else function(self.value, right)

    return method


class Dimension:
    """One size in a shape. Arithmetic and comparisons with an unknown size are unknown."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        if isinstance(value, Dimension):
            value = value.value
        if value is not None:
            if isinstance(value, DType):  # Which a call with its shape and dtype swapped gives.
                raise TypeError(f"A size must be a number, not the dtype {value.name}")
            size = int(value)
            if size != value and not isinstance(value, (str, bytes)):
                raise ValueError(f"Ambiguous dimension: {value}")
            if size < 0:
                raise ValueError(f"Dimension {size} must be >= 0")
            value = size
        self.value: Any = value

    def is_compatible_with(self, other: Any) -> bool:
        return (self == as_dimension(other)) is not False

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Dimensions {self} and {other} are not compatible")

    def merge_with(self, other: Any) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other if self.value is None else self)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, True)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("This dimension is unknown while the graph is built; use tf.shape(x) for it.")
        return self.value

    __int__ = __index__

    def __hash__(self) -> int:
        return hash(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"


def as_dimension(value: Any) -> Dimension:
    return value if isinstance(value, Dimension) else Dimension(value)


def is_known(shape: Shape) -> bool:
    """Whether the rank and every size are known."""
    return shape is not None and None not in shape


def size_of(shape: Shape) -> int | None:
    return None if shape is None or None in shape else math.prod(shape)


def at_least(size: Any, least: Any) -> Any:
    """`max` for sizes that may be an export's symbols, which cannot be compared."""
    return least + positive_part(size - least)


@functools.singledispatch
def positive_part(size: Any) -> Any:
    """XLA's back end registers the form for symbols."""
    return max(size, 0)


def compatible(a: Shape, b: Shape) -> bool:
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(x == y or x is None or y is None for x, y in zip(a, b))


def merge(a: Shape, b: Shape) -> Shape:
    """All that either of two descriptions of one shape knows."""
    if a is None or b is None:
        return b if a is None else a
    if not compatible(a, b):
        raise ValueError(f"Shapes {show(a)} and {show(b)} are not compatible")
    return tuple(y if x is None else x for x, y in zip(a, b))


def common(a: Shape, b: Shape) -> Shape:
    """The most specific shape that describes both."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b))


def show(shape: Shape) -> str:
    if shape is None:
        return "<unknown>"
    sizes = ", ".join("?" if size is None else str(size) for size in shape)
    return f"({sizes},)" if len(shape) == 1 else f"({sizes})"


def plain(dims: Any) -> Shape:
    """The plain form of anything that TensorShape accepts."""
    if dims is None:
        return None
    if isinstance(dims, TensorShape):
        return dims.plain
    if hasattr(dims, "unknown_rank"):
        return None if dims.unknown_rank else tuple(None if d.size < 0 else d.size for d in dims.dim)
    if isinstance(dims, (str, bytes)):
        raise TypeError(f"A shape must be a sequence of sizes, not the string {dims!r}")
    try:
        sizes = iter(dims)
    except TypeError:
        sizes = iter([dims])
    return tuple(size if type(size) is int and size >= 0 else Dimension(size).value for size in sizes)


class TensorShape:
    """A shape whose rank or sizes may be unknown."""

    __slots__ = ("plain",)

    def __init__(self, dims: Any) -> None:
        self.plain: Shape = plain(dims)

    @property
    def dims(self) -> Any:
        return None if self.plain is None else [Dimension(size) for size in self.plain]

    @property
    def rank(self) -> Any:
        return None if self.plain is None else len(self.plain)

    ndims = rank
    _dims = dims

    def _sizes(self, action: str) -> tuple[Any, ...]:
        if self.plain is None:
            raise ValueError(f"Cannot {action} a shape of unknown rank.")
        return self.plain

    def as_list(self) -> list[Any]:
        return list(self._sizes("call as_list() on"))

    def as_proto(self) -> Any:
        return upward.protos().as_proto(self)

    def num_elements(self) -> int | None:
        return size_of(self.plain)

    def is_fully_defined(self) -> bool:
        return is_known(self.plain)

    def assert_is_fully_defined(self) -> None:
        if not is_known(self.plain):
            raise ValueError(f"Shape {self} is not fully defined")

    def is_compatible_with(self, other: Any) -> bool:
        return compatible(self.plain, plain(other))

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def merge_with(self, other: Any) -> TensorShape:
        return TensorShape(merge(self.plain, plain(other)))

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        return TensorShape(common(self.plain, plain(other)))

    def concatenate(self, other: Any) -> TensorShape:
        tail = plain(other)
        return TensorShape(None if self.plain is None or tail is None else self.plain + tail)

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}")

    def assert_same_rank(self, other: Any) -> None:
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def with_rank(self, rank: int) -> TensorShape:
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self.rank is not None and self.rank > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return Dimension(None if self.plain is None else self.plain[key])
        if self.plain is not None:
            return TensorShape(self.plain[key])
        start = key.start or 0
        bounded = key.step is None and key.stop is not None and start >= 0 and key.stop >= 0
        return TensorShape([None] * (key.stop - start) if bounded else None)

    def __len__(self) -> int:
        return len(self._sizes("take the length of"))

    def __iter__(self) -> Iterator[Any]:
        return iter([Dimension(size) for size in self._sizes("iterate over")])

    def __bool__(self) -> bool:
        return self.plain is not None

    __add__ = concatenate

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        """As in TensorFlow 1, an unknown size equals nothing."""
        try:
            sizes = plain(other)
        except (TypeError, ValueError):
            return False
        return self is other or (self.plain == sizes and (sizes is None or None not in sizes))

    def __hash__(self) -> int:
        return hash(self.plain)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self.plain,)

    def __str__(self) -> str:
        return show(self.plain)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"
