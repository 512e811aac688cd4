"""Elementwise ops of one operand, and complex numbers."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from jax import lax

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.graph.registry import Array
from graphkit.ops.unary import TANH_IS_ONE, cut_off_sigmoid, saturated


@lowering("Rsqrt")
def _rsqrt(xp: XlaBackend, x: Array) -> Array:
    return lax.rsqrt(x)


@lowering("Sigmoid")
def _sigmoid(xp: XlaBackend, x: Array) -> Array:
    return cut_off_sigmoid(xp, x, lax.logistic(x))


@lowering("Tanh")
def _tanh(xp: XlaBackend, x: Array) -> Array:
    """XLA's own reaches 1 at 8 in float32, where `log(1 - tanh(x))` is still finite in TensorFlow."""
    y, start = lax.tanh(x), TANH_IS_ONE.get(x.dtype)
    if start is None:
        return y
    if x.dtype != np.float32:
        return saturated(xp, x, y, start)
    # Cheaper than `saturated`: where it may be 1 too early, it moves one step towards 0.
    size, nearly_one = lax.abs(x), np.nextafter(np.float32(1), np.float32(0))
    return lax.select((size > 7) & (size < start), y * nearly_one, y)


@lowering("Complex")
def _complex(xp: XlaBackend, real: Array, imag: Array) -> Array:
    return lax.complex(*jnp.broadcast_arrays(real, imag))
