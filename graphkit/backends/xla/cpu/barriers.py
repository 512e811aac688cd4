"""Keeps XLA from repeating work. On a CPU it copies a cheap op into the loop of each of its users."""

from __future__ import annotations

from jax import lax

from graphkit.graph.registry import Array


def barrier(x: Array) -> Array:
    """The same array, computed once and not again inside each loop that reads it."""
    return lax.optimization_barrier(x)
