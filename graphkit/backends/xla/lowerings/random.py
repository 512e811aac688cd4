"""Uniform numbers in one elementwise loop, and a shuffle's swaps in a compiled one."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from jax import lax

from graphkit.backends.xla.registry import Target, lowering
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array
from graphkit.ops import philox, random

Uniform = Callable[[Backend, Array, int, np.dtype], Array]
"""`uniform(xp, stream, count, dtype)` gives a vector of the stream's first numbers in [0, 1)."""


def register_uniform(uniform: Uniform, target: Target, when: Callable[..., bool] | None = None) -> None:
    def draw(xp: Backend, stream: Array, shape: Array, dtype: DType) -> Array:
        sizes = shape.tolist()
        return uniform(xp, stream, math.prod(sizes), dtype.numpy).reshape(sizes)

    @lowering("RandomUniform", target=target, when=when)
    def stateful(
        xp: Backend, stream: Array, shape: Array, *, dtype: DType, seed: int, seed2: int
    ) -> tuple[Array, Array]:
        result = draw(xp, stream, shape, dtype)
        return philox.skip(stream, result.size * philox.RESERVED), result

    @lowering("StatelessRandomUniform", target=target, when=when)
    def stateless(xp: Backend, shape: Array, seed: Array, *, dtype: DType) -> Array:
        return draw(xp, philox.scrambled(xp, seed), shape, dtype)


def _uniform(xp: Backend, stream: Array, count: int, dtype: np.dtype) -> Array:
    """Each number computes its whole block: one vectorized loop beats interleaving the block's columns."""
    width, places = philox.per_block(dtype), xp.arange(count, dtype=np.uint64)
    column = (places & np.uint64(width - 1)).astype(np.int32)
    words = philox.blocks(stream, places >> np.uint64(width // 2))
    return lax.select_n(column, *philox.uniforms(xp, words, dtype))


register_uniform(_uniform, "xla")


def swapped(xp: Backend, partners: Array) -> Array:
    def swap(i: Array, order: Array) -> Array:
        pair = xp.stack([i, partners[i]])
        return order.at[pair].set(order[pair[::-1]])

    return lax.fori_loop(0, partners.size, swap, xp.arange(partners.size + 1))


@lowering("RandomShuffle")
def _shuffle(xp: Backend, stream: Array, value: Array, *, seed: int, seed2: int) -> tuple[Array, Array]:
    return random.shuffle(xp, stream, value, swapped)
