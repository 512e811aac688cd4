"""Sums that give one number per channel."""

from __future__ import annotations

from graphkit.ir.backend import Backend
from graphkit.ir.registry import Array


def per_channel(xp: Backend, x: Array, axis: int) -> Array:
    """The sum over every axis but one."""
    return xp.sum(x, axis=tuple(i for i in range(x.ndim) if i != axis % x.ndim), dtype=x.dtype)


def along(vector: Array, axis: int, rank: int) -> Array:
    """A vector shaped to broadcast along one axis."""
    return vector.reshape(vector.shape + (1,) * (rank - 1 - axis % rank))
