"""Slices at run-time offsets, and the gradients of slices as pads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from jax import lax

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops import slicing


@lowering("Slice", when=lambda input, begin, size: not isinstance(begin, np.ndarray))
def _slice(xp: Backend, input: Array, begin: Array, size: Array) -> Array:
    slicing.check_begin(xp, input.shape, begin, size.tolist())
    return lax.dynamic_slice(input, list(begin), size.tolist())


def _embedded(xp: Backend, sizes: Sequence[int], key: tuple[object, ...], dy: Array) -> Array:
    """Zeros with `dy` at a key. XLA fuses a pad with its neighbours, which it cannot do with a scatter."""
    items = [item for item in key if item is not None]
    known = [item for item in items if isinstance(item, (slice, int, np.integer))]
    if not dy.size or len(known) < len(items):
        return xp.scatter(xp.zeros(sizes, dy.dtype), key, dy)
    spans = [
        range(n)[item] if isinstance(item, slice) else range(int(item) % n, int(item) % n + 1)
        for item, n in zip(known, sizes)
    ]
    dy = lax.rev(dy.reshape([len(span) for span in spans]), [i for i, s in enumerate(spans) if s.step < 0])
    ends = [sorted((span[0], span[-1])) for span in spans]
    config = [(low, n - 1 - high, abs(span.step) - 1) for (low, high), n, span in zip(ends, sizes, spans)]
    return lax.pad(dy, xp.zeros((), dy.dtype), config)


@lowering("SliceGrad")
def _slice_grad(xp: Backend, shape: Array, begin: Array, dy: Array) -> Array:
    slicing.check_begin(xp, shape.tolist(), begin, dy.shape)
    if isinstance(begin, np.ndarray):
        return _embedded(xp, shape.tolist(), slicing.window(begin, dy.shape)[:-1], dy)
    return lax.dynamic_update_slice(xp.zeros(shape.tolist(), dy.dtype), dy, list(begin))


@lowering("StridedSliceGrad")
def _strided_slice_grad(
    xp: Backend, shape: Array, begin: Array, end: Array, strides: Array, dy: Array, **masks: int
) -> Array:
    sizes = shape.tolist()
    return _embedded(xp, sizes, slicing.checked_key(xp, sizes, begin, end, strides, masks), dy)
