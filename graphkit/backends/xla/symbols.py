"""Sizes that stay open in an export. A vector of sizes is then a NumPy array of objects."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.compiler.ir import Origin
from graphkit.graph import shapes
from graphkit.graph.errors import UnsupportedError

Size = Any
"""A number, or one of JAX's dimension expressions, whose class is not public."""
_ADVICE = "with --shape or --batch (`shapes=` or `batch=` in Python)"

is_open: Callable[[Size], bool] = jax.export.is_symbolic_dim
shapes.positive_part.register(type(jax.export.symbolic_shape("n")[0]), lambda size: jax.core.max_dim(size, 0))


class OpenSizeError(UnsupportedError):
    """A node that can be exported only at fixed sizes."""

    def __init__(self, origin: Origin, reason: str, advice: str = "Fix them") -> None:
        node = f"The node '{origin.name}' ({origin.type})"
        super().__init__(f"{node} cannot leave its sizes open: {reason}. {advice} {_ADVICE}", origin.source)
        self.origin = origin


class FixedSizeError(OpenSizeError):
    """The graph takes only one `value` for a symbol: a number, or the name of another symbol."""

    def __init__(self, origin: Origin, symbol: str, value: int | str) -> None:
        super().__init__(origin, f"{symbol} must be {value}", "Say so")
        self.symbol, self.value = symbol, value


def holds_symbols(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.hasobject and any(map(is_open, array.flat))


def has_open_sizes(x: object) -> bool:
    """For any argument of a kernel."""
    return holds_symbols(x) or (isinstance(x, jax.Array) and any(map(is_open, x.shape)))


def is_provable(size: Size, least: int) -> bool:
    """Whether JAX can tell by itself that a size is at least this."""
    try:
        return bool(size >= least)
    except jax.errors.InconclusiveDimensionOperation:
        return False


def as_array(sizes: np.ndarray, dtype: np.dtype) -> jax.Array:
    """Sizes as numbers that the exported program computes."""
    return jnp.stack([jnp.asarray(size).astype(dtype) for size in sizes.flat]).reshape(sizes.shape)


def refitted(x: jax.Array, shape: Sequence[Size]) -> jax.Array:
    """An array under another spelling of its sizes. XLA drops the pad once it sees that it adds nothing."""
    if x.shape == tuple(shape):
        return x
    return jax.lax.pad(x, np.zeros((), x.dtype), [(0, new - old, 0) for old, new in zip(x.shape, shape)])


def not_empty(x: jax.Array, *axes: int) -> jax.Array:
    """With a row of zeros along each of these axes if it has none, so that JAX lets it be indexed."""
    return refitted(
        x, [jax.core.max_dim(n, 1) if i in axes and is_open(n) else n for i, n in enumerate(x.shape)]
    )


def with_row(rows: jax.Array, row: jax.Array | bool, index: jax.Array) -> jax.Array:
    """`rows` with one of them replaced. Their number may be open, and 0."""
    return refitted(jax.lax.dynamic_update_index_in_dim(not_empty(rows, 0), row, index, 0), rows.shape)


def reshaped(x: jax.Array, shape: Sequence[Size]) -> jax.Array:
    """A reshape for which JAX need not see that the numbers of elements are equal."""
    if x.size != math.prod(shape):
        x = refitted(x.reshape(x.size), [math.prod(shape)])
    return jax.lax.reshape(x, shape)


def bisect(ordered: jax.Array, values: jax.Array, side: str) -> jax.Array:
    """`searchsorted` in a vector of open length, for which JAX cannot count its steps."""

    def halve(bounds: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        low, high = bounds
        met = jnp.take(ordered, middle := (low + high) // 2, mode="clip")
        is_after = (low < high) & (met < values if side == "left" else ~(values < met))
        return jnp.where(is_after, middle + 1, low), jnp.where(is_after, high, middle)

    bounds = tuple(jnp.full(values.shape, end, np.int64) for end in (0, ordered.size))
    return jax.lax.while_loop(lambda bounds: jnp.any(bounds[0] < bounds[1]), halve, bounds)[0]
