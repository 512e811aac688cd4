"""Small pieces from which static rules and gradient rules are made."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.graph import errors, shapes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Sizes, Spec, Unfit
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Tensor


def unknown_cost(inputs: Sequence[Sizes], outputs: Sequence[Sizes]) -> int:
    """For an op that wraps other code: a guess of some operations for each element."""
    return 16 * sum(map(math.prod, [*inputs, *outputs]))


@contextlib.contextmanager
def when_run(*outputs: Spec, error: type[errors.OpError] = errors.InvalidArgumentError) -> Iterator[None]:
    """For checks that TensorFlow leaves to its kernel, so that a node that is never run may fail them."""
    try:
        yield
    except ValueError as found:
        raise Unfit(str(found), outputs, error) from None


def one_of(value: str, what: str, *allowed: str) -> None:
    if value not in allowed:
        raise ValueError(f"{what} must be one of {list(allowed)}, not {value!r}")


def unchanged(x: Spec, *others: Spec) -> Spec:
    """The output is like the first input."""
    return x.like(x.shape)


def no_outputs(*inputs: Spec) -> list[Spec]:
    return []


def declared(*inputs: Spec, dtype: DType, shape: Shape) -> Spec:
    """The output is what the `dtype` and `shape` attributes say."""
    return Spec(dtype, shape)


def broadcast_shapes(*given: Shape) -> Shape:
    known = [shape for shape in given if shape is not None]
    if len(known) < len(given):
        return None
    rank = max(map(len, known))
    result = []
    for sizes in zip(*[(1,) * (rank - len(shape)) + shape for shape in known]):
        fixed = set(sizes) - {1, None}
        if len(fixed) > 1 and any(a != b for a, b in itertools.pairwise(fixed)):  # Symbols may be equal.
            raise ValueError(f"Dimensions must be equal, but are {' and '.join(map(str, sorted(fixed)))}")
        result.append(fixed.pop() if fixed else None if None in sizes else 1)
    return tuple(result)


def broadcast(*inputs: Spec) -> Spec:
    """The output has the first input's dtype, and the shape that all broadcast to."""
    return inputs[0].like(broadcast_shapes(*[x.shape for x in inputs]))


def giving(dtype: DType, rule: Callable[..., Spec] = unchanged) -> Callable[..., Spec]:
    """Another rule's shape with a fixed dtype."""
    return lambda *inputs: Spec(dtype, rule(*inputs).shape)


def equal_size(a: int | None, b: int | None, what: str = "Dimensions") -> int | None:
    """One size described twice."""
    if a is not None and b is not None and a != b:
        raise ValueError(f"{what} must be equal, but are {a} and {b}")
    return b if a is None else a


def axis_in(axis: Any, rank: int) -> int:
    """An axis counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"Axis {axis} is not in [{-rank}, {rank})")
    return int(axis) % rank


def requested_shape(sizes: Spec) -> Shape:
    """The shape that a compile-time vector of sizes asks for."""
    if not sizes.dtype.is_integer:
        raise TypeError(f"A shape must be int32 or int64, not {sizes.dtype.name}")
    sizes.dims(1, "A shape")
    if sizes.partial is not None and any(size is not None and size < 0 for size in sizes.partial):
        raise ValueError(f"Sizes must be >= 0, but are {sizes.partial}")
    return None if sizes.partial is None else tuple(sizes.partial)


def unbroadcast(gradient: Tensor, x: Tensor, *others: Tensor) -> Tensor:
    """Sum a gradient over the axes along which `x` was broadcast, against `others` if they are given."""
    shape = x.spec.shape
    against_scalars = bool(others) and all(other.spec.shape == () for other in others)
    if against_scalars or (shapes.is_known(shape) and shape == gradient.spec.shape):
        return gradient
    summed = raw.SumToShape(gradient, shape_of(x))
    summed.set_shape(shape)
    return summed


def conj(x: Tensor) -> Tensor:
    return raw.Conj(x) if x.dtype.is_complex else x


def require_integers(x: Spec, what: str) -> None:
    if not x.dtype.is_integer:
        raise TypeError(f"{what} must be int32 or int64, not {x.dtype.name}")


def require_rank(x: Spec, least: int, what: str = "The input") -> None:
    if x.shape is not None and x.rank < least:
        raise ValueError(f"{what} must be at least rank {least} but is rank {x.rank}")


def vector(x: Spec, what: str) -> Any:
    """A vector of integers as a list, with None for unknown elements; None if its length is unknown."""
    require_integers(x, what)
    (length,) = x.dims(1, what)
    return x.partial if x.partial is not None or length is None else [None] * length


def axis_value(axis: Spec) -> int | None:
    """The one element of a compile-time axis, if it is known."""
    require_integers(axis, "The axis")
    if shapes.size_of(axis.shape) not in (None, 1):
        raise ValueError(f"The axis must be a single value, but has shape {shapes.show(axis.shape)}")
    return None if axis.value is None else axis.value.item()


def pairs(x: Spec, count: int) -> list[Any]:
    """A matrix of two columns as lists, with None for unknown elements."""
    return [row if isinstance(row, list) else [None, None] for row in x.partial or [None] * count]


def count(x: Spec, what: str) -> int | None:
    """A compile-time scalar that must not be negative."""
    require_integers(x, what)
    x.dims(0, what)
    if x.value is not None and x.value < 0:
        raise ValueError(f"{what} must be >= 0, but is {x.value}")
    return None if x.value is None else x.value.item()


def product(*sizes: int | None) -> int | None:
    return 0 if 0 in sizes else shapes.size_of(sizes)


def inserted(shape: tuple[Any, ...], axis: int, size: int | None) -> tuple[Any, ...]:
    """A shape with one more axis."""
    axis = axis_in(axis, len(shape) + 1)
    return (*shape[:axis], size, *shape[axis:])


def replaced(shape: Any, axis: int, size: Any) -> tuple[Any, ...]:
    """A shape with one size changed."""
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def zero(dtype: Any) -> Any:
    """The scalar that fills the gaps in an array of a NumPy dtype."""
    return np.array(b"", object) if dtype.kind == "O" else np.zeros((), dtype)
