"""Sizes that stay open in an export. A vector of sizes is then a NumPy array of objects."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array


def holds_symbols(array: object) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.dtype.hasobject
        and any(map(jax.export.is_symbolic_dim, array.flat))
    )


def as_array(sizes: np.ndarray, dtype: np.dtype) -> jax.Array:
    """Sizes as numbers that the exported program computes."""
    return jnp.stack([jnp.asarray(size, dtype) for size in sizes.flat]).reshape(sizes.shape)


def _reduction(combine: Callable[[object, object], object]) -> Callable[..., np.ndarray]:
    def reduce(x: np.ndarray, axis: tuple[int, ...] | None = None, dtype: object = None) -> np.ndarray:
        for along in sorted(range(x.ndim) if axis is None else axis, reverse=True):
            x = np.asarray(functools.reduce(np.frompyfunc(combine, 2, 1), np.moveaxis(x, along, 0)), object)
        return x

    return reduce


class SizeBackend(Backend):
    """The `xp` on which a reference kernel computes with sizes.

    NumPy applies Python's operators to objects, so most integer kernels work as they are. One that asks a
    symbol for what it cannot tell raises, and its node is then computed by the exported program.
    """

    def __init__(self) -> None:
        self.maximum = np.frompyfunc(jax.core.max_dim, 2, 1)
        self.minimum = np.frompyfunc(jax.core.min_dim, 2, 1)
        self.max, self.min = _reduction(jax.core.max_dim), _reduction(jax.core.min_dim)
        self.sum, self.prod = _reduction(operator.add), _reduction(operator.mul)


ON_SIZES: dict[str, Callable[..., Array]] = {
    "Cast": lambda x: x,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
}
"""In place of the kernels that choose by their operands' dtype, which an array of objects does not tell."""
