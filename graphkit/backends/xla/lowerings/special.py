"""Special functions."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from jax import lax

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.graph.registry import Array
from graphkit.ops.special import polygamma_with_poles
from graphkit.ops.unary import saturated

_ERF_IS_ONE = 3.9192059  # From here on, erf rounds to 1 in float32.


@lowering("Erf", when=lambda x: x.dtype == np.float32)
def _erf(xp: XlaBackend, x: Array) -> Array:
    """XLA's own reaches 1 too early, and even passes it."""
    return saturated(xp, x, lax.erf(x), _ERF_IS_ONE)


@lowering("Polygamma")
def _polygamma(xp: XlaBackend, a: Array, x: Array) -> Array:
    return polygamma_with_poles(xp, a, x, lax.polygamma(*jnp.broadcast_arrays(a, x)))
