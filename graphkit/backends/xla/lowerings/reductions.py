"""Ops that reduce or accumulate along axes."""

from __future__ import annotations

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import is_provable
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array
from graphkit.ops.reductions import at_least_lowest, axes_in, candidates, is_lone, limits, scan_kernel


def skipping_nan(reduce: Callable[..., Array], x: Array, axes: Array, keep_dims: bool, worst: float) -> Array:
    gone = axes_in(axes, x.ndim)
    if is_lone(x, gone):
        return x if keep_dims else x.squeeze(gone)
    if x.dtype.kind not in "iu":
        x = jnp.where(jnp.isnan(x), worst, x)
    return reduce(x, gone, keepdims=keep_dims, initial=None if is_provable(x.size, 1) else worst)


@lowering("Max")
def _max(xp: XlaBackend, input: Array, reduction_indices: Array, *, keep_dims: bool) -> Array:
    return skipping_nan(jnp.max, input, reduction_indices, keep_dims, limits(input)[0])


@lowering("Min")
def _min(xp: XlaBackend, input: Array, reduction_indices: Array, *, keep_dims: bool) -> Array:
    return skipping_nan(jnp.min, input, reduction_indices, keep_dims, limits(input)[1])


@lowering("ArgMax")
def _arg_max(xp: XlaBackend, input: Array, dimension: Array, *, output_type: DType) -> Array:
    axis = int(dimension) % input.ndim
    return lax.argmax(candidates(xp, input, axis, -np.inf), axis, np.int32)


@lowering("ArgMin")
def _arg_min(xp: XlaBackend, input: Array, dimension: Array, *, output_type: DType) -> Array:
    axis = int(dimension) % input.ndim
    return lax.argmin(candidates(xp, input, axis, np.inf), axis, np.int32)


lowering("CumulativeLogsumexp")(
    scan_kernel(-np.inf, lambda xp, x, axis: lax.cumlogsumexp(at_least_lowest(xp, x), axis))
)
