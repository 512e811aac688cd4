"""For the ops whose own kernels need their sizes as numbers."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import holds_symbols


def _has_symbols(*args: jax.Array | np.ndarray) -> bool:
    return any(holds_symbols(x) or any(map(jax.export.is_symbolic_dim, x.shape)) for x in args)


@lowering("Range", when=_has_symbols)
def _range(xp: XlaBackend, start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> jax.Array:
    return jnp.arange(start.item(), limit.item(), delta.item())


@lowering("Slice", when=_has_symbols)
def _slice(xp: XlaBackend, input: jax.Array, begin: jax.Array | np.ndarray, size: np.ndarray) -> jax.Array:
    starts = list(begin)
    sizes = [n - b if s == -1 else s for n, b, s in zip(input.shape, starts, size)]
    return jax.lax.dynamic_slice(input, starts, sizes)
