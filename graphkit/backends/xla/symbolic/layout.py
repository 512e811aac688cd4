from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.core import max_dim

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import Size, not_empty, refitted, reshaped
from graphkit.graph.registry import OPS, Array
from graphkit.ops import rules, slicing


@lowering("Reshape", target="open")
def _reshape(xp: XlaBackend, tensor: Array, shape: Array) -> Array:
    sizes = shape.reshape(-1).tolist()
    if -1 in sizes:
        # Equal sizes cancel first: JAX does not divide by one that may be 0.
        have, given = Counter(tensor.shape), Counter(size for size in sizes if size != -1)
        total, known = (math.prod((x - y).elements()) for x, y in ((have, given), (given, have)))
        sizes[sizes.index(-1)] = max_dim(total // max_dim(known, 1), 0)
    return reshaped(tensor, sizes)


@lowering("Squeeze", target="open", when=lambda input, *, squeeze_dims: not squeeze_dims)
def _refuse_squeeze(xp: XlaBackend, input: Array, *, squeeze_dims: Sequence[int]) -> Array:
    raise NotImplementedError("it names no axes, so its rank depends on which sizes are 1")


@lowering("Range", target="open")
def _range(xp: XlaBackend, start: Array, limit: Array, delta: Array) -> Array:
    first, last, step = map(_whole, (start, limit, delta))
    span, stride = (last - first, step) if step > 0 else (first - last, -step)
    return jnp.arange(max_dim((span + stride - 1) // stride, 0)) * step + first


def _whole(x: np.ndarray) -> Size:
    number = x.item()
    if isinstance(number, float) and not number.is_integer():
        raise ValueError("a range of open length must start at a whole number, and take whole steps")
    return int(number) if isinstance(number, float) else number


def _window(x: Array, starts: Sequence[Size], sizes: Sequence[Size]) -> Array:
    """A pad takes any amounts, where a slice needs a proof that it lies inside."""
    edges = [(-start, start + size - n, 0) for start, size, n in zip(starts, sizes, x.shape)]
    return lax.pad(x, np.zeros((), x.dtype), edges)


@lowering("Slice", target="open")
def _slice(xp: XlaBackend, input: Array, begin: Array, size: Array) -> Array:
    if isinstance(begin, np.ndarray):
        starts, lengths = begin.tolist(), size.tolist()
        sizes = [max_dim(n - b, 0) if s == -1 else s for n, b, s in zip(input.shape, starts, lengths)]
        return _window(input, starts, sizes)
    slicing.check_begin(xp, input.shape, begin, size.tolist())
    roomy = refitted(input, list(map(max_dim, input.shape, size.tolist())))
    return lax.dynamic_slice(roomy, list(begin), size.tolist())


@lowering("SliceGrad", target="open")
def _slice_grad(xp: XlaBackend, shape: Array, begin: Array, dy: Array) -> Array:
    sizes, begin = shape.tolist(), jnp.asarray(begin)
    slicing.check_begin(xp, sizes, begin, dy.shape)
    roomy = jnp.zeros(list(map(max_dim, sizes, dy.shape)), dy.dtype)
    return refitted(lax.dynamic_update_slice(roomy, dy, list(begin)), sizes)


def _key(xp: XlaBackend, shape: Sequence[Size], *bounds: Array, **masks: int) -> tuple[object, ...]:
    """The rule has seen an index that is known, and the program checks one that is not."""
    begin, end, strides = (x.tolist() if isinstance(x, np.ndarray) else x for x in bounds)
    if not isinstance(begin, list):
        return slicing.checked_key(xp, shape, bounds[0], bounds[1], bounds[2], masks)
    return tuple(slicing.key_of(len(shape), begin, end, strides, masks))


def _sliced(x: Array, key: tuple[object, ...]) -> Array:
    """An index becomes a gather, which JAX does not try to compare with the size."""
    axis = 0
    for item in key:
        if item is None or isinstance(item, slice):
            x, axis = x[(slice(None),) * axis + (item,)], axis + 1
        else:
            x = lax.dynamic_index_in_dim(not_empty(x, axis), jnp.asarray(item), axis, keepdims=False)
    return x


@lowering("StridedSlice", target="open")
def _strided_slice(xp: XlaBackend, input: Array, *bounds: Array, **masks: int) -> Array:
    return _sliced(input, _key(xp, input.shape, *bounds, **masks))


@lowering("StridedSliceGrad", target="open")
def _strided_slice_grad(xp: XlaBackend, shape: Array, *others: Array, **masks: int) -> Array:
    *bounds, dy = others
    key = _key(xp, shape.tolist(), *bounds, **masks)
    y, pull_back = xp.jax.vjp(lambda x: _sliced(x, key), jnp.zeros(shape.tolist(), dy.dtype))
    return pull_back(refitted(dy, y.shape))[0]


def _pieces(x: Array, axis: int, lengths: Sequence[Size]) -> list[Array]:
    starts = itertools.accumulate(lengths, initial=0)
    return [
        _window(x, rules.replaced([0] * x.ndim, axis, start), rules.replaced(x.shape, axis, length))
        for start, length in zip(starts, lengths)
    ]


@lowering("Split", target="open")
def _split(xp: XlaBackend, split_dim: Array, value: Array, *, num_split: int) -> list[Array]:
    return _pieces(value, split_dim.item(), [value.shape[split_dim.item()] // num_split] * num_split)


@lowering("SplitV", target="open")
def _split_v(xp: XlaBackend, value: Array, sizes: Array, split_dim: Array, *, num_split: int) -> list[Array]:
    rest = max_dim(value.shape[split_dim.item()] - sum(sizes.tolist()) - 1, 0)
    return _pieces(value, split_dim.item(), [rest if size == -1 else size for size in sizes.tolist()])


def _mirrored(size: Size, before: Size, after: Size, mode: str) -> Array:
    """For each cell of a padded axis, the one that it copies."""
    places, extra = jnp.arange(size + before + after) - before, int(mode == "SYMMETRIC")
    places = jnp.where(places < 0, -places - extra, places)
    return jnp.where(places < size, places, 2 * size - 2 + extra - places)


@lowering("MirrorPad", target="open")
def _mirror_pad(xp: XlaBackend, input: Array, paddings: Array, *, mode: str) -> Array:
    for axis, pair in enumerate(paddings.tolist()):
        if any(pair):
            input = jnp.take(input, _mirrored(input.shape[axis], pair[0], pair[1], mode), axis, mode="clip")
    return input


@lowering("MirrorPadGrad", target="open")
def _mirror_pad_grad(xp: XlaBackend, input: Array, paddings: Array, *, mode: str) -> Array:
    x = jnp.zeros([max_dim(n - sum(pair), 1) for n, pair in zip(input.shape, paddings.tolist())], input.dtype)
    y, pull_back = xp.jax.vjp(lambda x: _mirror_pad(xp, x, paddings, mode=mode), x)
    return pull_back(refitted(input, y.shape))[0]


def _in_whole_blocks(x: Array, block: Sequence[int]) -> Array:
    """The same array, with sizes that are spelled as the multiples that they are."""
    return refitted(x, [n // b * b for n, b in itertools.zip_longest(x.shape, block, fillvalue=1)])


@lowering("SpaceToBatchND", target="open")
def _space_to_batch(xp: XlaBackend, input: Array, block_shape: Array, paddings: Array) -> Array:
    edges = [(0, 0), *paddings.tolist(), *[(0, 0)] * (input.ndim - 1 - block_shape.size)]
    x = _in_whole_blocks(xp.pad_edges(input, edges, 0), [1, *block_shape.tolist()])
    return OPS["SpaceToBatchND"].kernel(xp, x, block_shape, np.zeros(paddings.shape, int))


@lowering("BatchToSpaceND", target="open")
def _batch_to_space(xp: XlaBackend, input: Array, block_shape: Array, crops: Array) -> Array:
    x = _in_whole_blocks(input, [math.prod(block_shape.tolist())])
    x = OPS["BatchToSpaceND"].kernel(xp, x, block_shape, np.zeros(crops.shape, int))
    edges = [(0, 0), *crops.tolist(), *[(0, 0)] * (x.ndim - 1 - block_shape.size)]
    return _window(x, [e[0] for e in edges], [max_dim(n - sum(e), 0) for n, e in zip(x.shape, edges)])


@lowering("SpaceToDepth", target="open")
def _space_to_depth(xp: XlaBackend, input: Array, *, block_size: int, data_format: str) -> Array:
    x = _in_whole_blocks(input, [block_size if axis in "HW" else 1 for axis in data_format])
    return OPS["SpaceToDepth"].kernel(xp, x, block_size=block_size, data_format=data_format)


@lowering("DepthToSpace", target="open")
def _depth_to_space(xp: XlaBackend, input: Array, *, block_size: int, data_format: str) -> Array:
    x = _in_whole_blocks(input, [block_size**2 if axis == "C" else 1 for axis in data_format])
    return OPS["DepthToSpace"].kernel(xp, x, block_size=block_size, data_format=data_format)
