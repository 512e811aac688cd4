"""Elementwise ops of one operand, and complex numbers."""

from __future__ import annotations

import jax.numpy as jnp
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
    start = TANH_IS_ONE.get(x.dtype)
    return lax.tanh(x) if start is None else saturated(xp, x, lax.tanh(x), start)


@lowering("Complex")
def _complex(xp: XlaBackend, real: Array, imag: Array) -> Array:
    return lax.complex(*jnp.broadcast_arrays(real, imag))
