"""Ops that find and order elements."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from jax import lax

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array


@lowering("TopKV2")
def top_k(xp: XlaBackend, input: Array, k: Array, *, sorted: bool) -> tuple[Array, Array]:
    keys = input
    if jnp.issubdtype(input.dtype, jnp.floating):
        # XLA orders floats by their bits: -0 is below 0, and only a NaN with its sign set is below all else.
        last = np.copysign(np.nan, -1).astype(input.dtype)
        keys = jnp.where(jnp.isnan(input), last, jnp.where(input == 0, 0, input))
    order = lax.top_k(keys, k.item())[1]
    return jnp.take_along_axis(input, order, -1, mode="promise_in_bounds"), order


@lowering("LowerBound")
def _lower_bound(xp: XlaBackend, sorted_inputs: Array, values: Array, *, out_type: DType) -> Array:
    return jnp.where(values != values, 0, xp.search_rows(sorted_inputs, values, "left"))


@lowering("UpperBound")
def _upper_bound(xp: XlaBackend, sorted_inputs: Array, values: Array, *, out_type: DType) -> Array:
    return xp.search_rows(sorted_inputs, values, "right")
