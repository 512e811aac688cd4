"""Elementwise ops of two operands."""

from __future__ import annotations

import jax.numpy as jnp
from jax import lax

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.graph.registry import Array
from graphkit.ops.arithmetic import check_exponent, is_small_power


@lowering("Pow", when=lambda x, y: y.dtype.kind == "i" and not is_small_power(y))
def _integer_power(xp: XlaBackend, x: Array, y: Array) -> Array:
    """By repeated squaring. JAX's own looks at only six bits of the exponent."""
    check_exponent(xp, y)

    def use_lowest_bit(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        power, base, bits = state
        return jnp.where(bits & 1, power * base, power), base * base, bits >> 1

    ones = jnp.ones(jnp.broadcast_shapes(x.shape, y.shape), x.dtype)
    return lax.while_loop(lambda state: jnp.any(state[2] > 0), use_lowest_bit, (ones, x, y))[0]
