"""Square roots that are rounded correctly. A GPU's own may miss the root of a square by one bit."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.graph.registry import Array


@lowering("Sqrt", target="gpu", when=lambda x: x.dtype == np.float32)
def _sqrt(xp: XlaBackend, x: Array) -> Array:
    if xp.is_in_update:
        return jnp.sqrt(x)
    return jnp.sqrt(xp.rounded(x.astype(np.float64))).astype(np.float32)  # Or LLVM would narrow it again.
