"""Reductions, searches, gathers and bits."""

from __future__ import annotations

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.core import max_dim

from graphkit.backends.xla.lowerings import random, reductions, searching
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import has_open_sizes, is_open, not_empty, refitted
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array
from graphkit.ops import philox, rules
from graphkit.ops.arithmetic import truncated_quotient
from graphkit.ops.reductions import axes_in, limits


def _register_copying(name: str, reduce: Callable[..., Array]) -> None:
    @lowering(name, target="open")
    def kernel(xp: XlaBackend, input: Array, reduction_indices: Array, *, keep_dims: bool) -> Array:
        """TensorFlow copies a lone element, be it NaN or negative."""
        axes = axes_in(reduction_indices, input.ndim)
        count, found = math.prod(input.shape[i] for i in axes), reduce(xp, input, axes)
        if is_open(count):
            found = jnp.where(jnp.asarray(count) == 1, input.sum(axes, dtype=input.dtype), found)
        return jnp.expand_dims(found, axes) if keep_dims else found


def _extreme(reduce: Callable[..., Array], side: int) -> Callable[..., Array]:
    return lambda xp, x, axes: reductions.skipping_nan(reduce, x, np.array(axes, int), False, limits(x)[side])


_register_copying("Max", _extreme(jnp.max, 0))
_register_copying("Min", _extreme(jnp.min, 1))
_register_copying(
    "EuclideanNorm", lambda xp, x, axes: OPS["EuclideanNorm"].kernel(xp, x, np.array(axes, int))
)


@lowering("Mean", target="open", when=lambda input, *_, **attrs: input.dtype.kind in "iu")
def _integer_mean(xp: XlaBackend, input: Array, reduction_indices: Array, *, keep_dims: bool) -> Array:
    axes = axes_in(reduction_indices, input.ndim)
    count = jnp.asarray(max_dim(math.prod(input.shape[i] for i in axes), 1)).astype(input.dtype)
    if input.dtype.itemsize < 4:
        xp.check(count != 0, f"Integer division by zero: the count is 0 as {input.dtype}")
    return truncated_quotient(xp, input.sum(axes, dtype=input.dtype, keepdims=keep_dims), count)


@lowering("TopKV2", target="open")
def _top_k(xp: XlaBackend, input: Array, k: Array, *, sorted: bool) -> tuple[Array, Array]:
    roomy = refitted(input, rules.replaced(input.shape, -1, max_dim(input.shape[-1], k.item())))
    return searching.top_k(xp, roomy, k, sorted=sorted)


@lowering("GatherV2", target="open")
def _gather(xp: XlaBackend, params: Array, indices: Array, axis: Array, *, batch_dims: int) -> Array:
    along = axis.item() % params.ndim
    xp.check_range(indices, params.shape[along])
    with xp.unchecked():
        return OPS["GatherV2"].kernel(xp, not_empty(params, along), indices, axis, batch_dims=batch_dims)


@lowering("ReverseSequence", target="open")
def _reverse_sequence(xp: XlaBackend, input: Array, seq_lengths: Array, **axes: int) -> Array:
    xp.check_range(seq_lengths, input.shape[axes["seq_dim"]] + 1, "seq_lengths")
    with xp.unchecked():
        roomy = not_empty(input, axes["seq_dim"] % input.ndim)
        return refitted(OPS["ReverseSequence"].kernel(xp, roomy, seq_lengths, **axes), input.shape)


@lowering("LinSpace", target="open")
def _lin_space(xp: XlaBackend, start: Array, stop: Array, num: Array) -> Array:
    places, steps = jnp.arange(num.item()), jnp.asarray(max_dim(num.item() - 1, 1))
    step = xp.divide(stop - start, steps.astype(start.dtype))
    return jnp.where(places == steps, stop, start + xp.rounded(places.astype(start.dtype) * step))


@lowering("Assert", target="open")
def _assert(xp: XlaBackend, condition: Array, *data: Array, summarize: int) -> tuple[()]:
    """A message has room only for a fixed number of values."""
    shown = [np.array(b"...", object) if has_open_sizes(item) else item for item in data]
    return OPS["Assert"].kernel(xp, condition, *shown, summarize=summarize)


@lowering("RandomShuffle", target="open")
def _shuffle(xp: XlaBackend, stream: Array, value: Array, *, seed: int, seed2: int) -> tuple[Array, Array]:
    """Its last swap, of a row with itself, is there for a batch of one."""
    count = value.shape[0]
    words = philox.fill(xp, count, np.dtype(np.uint32), lambda indices: philox.blocks(stream, indices))
    places = jnp.arange(count, dtype=np.int64)
    return stream, value[refitted(random.swapped(xp, places + words % (count - places)), [count])]


@lowering("CompareAndBitpack", target="open")
def _compare_and_bitpack(xp: XlaBackend, input: Array, threshold: Array) -> Array:
    *outer, count = input.shape
    bits = refitted(input if input.dtype == bool else input > threshold, [*outer, count // 8 * 8])
    return (bits.reshape(*outer, count // 8, 8) << np.arange(7, -1, -1, dtype=np.uint8)).sum(
        -1, dtype=np.uint8
    )


@lowering("Bitcast", target="open", when=lambda input, *, type: input.dtype.itemsize != type.size)
def _bitcast(xp: XlaBackend, input: Array, *, type: DType) -> Array:
    """Element by element, as XLA cannot work out the open sizes of a bitcast that changes the rank."""
    kernel = lambda x: OPS["Bitcast"].kernel(xp, x, type=type)
    outer = input.shape[: input.ndim - (input.dtype.itemsize < type.size)]
    found = lax.map(kernel, input.reshape(math.prod(outer), *input.shape[len(outer) :]))
    return found.reshape(*outer, *found.shape[1:])
