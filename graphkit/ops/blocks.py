"""Ops that move blocks of space into the batch or the depth, and back."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import Array, Spec, op
from graphkit.ops import rules


def _divided(size: int | None, divisor: int | None) -> int | None:
    if size is None or divisor is None:
        return None
    if size % divisor:
        raise ValueError(f"Dimension size must be evenly divisible by {divisor} but is {size}")
    return size // divisor


def _blocks_and_margins(x: Spec, block_shape: Spec, margins: Spec) -> tuple[list[Any], list[Any]]:
    """The block's sizes, and how much is padded or cropped in all along each of its axes."""
    block = rules.vector(block_shape, "block_shape")
    if block is None:
        raise ValueError("block_shape must have a known length")
    rules.require_rank(x, len(block) + 1)
    for found, wanted in zip(margins.dims(2, "The paddings or crops"), (len(block), 2)):
        rules.equal_size(found, wanted)
    pairs = rules.pairs(margins, len(block))
    if any(n is not None and n < 1 for n in block) or any(n is not None and n < 0 for p in pairs for n in p):
        raise ValueError(
            f"Block sizes must be positive and margins not negative, but are {block} and {pairs}"
        )
    return block, [None if None in pair else sum(pair) for pair in pairs]


def _space_to_batch_rule(x: Spec, block_shape: Spec, paddings: Spec) -> Spec:
    block, extra = _blocks_and_margins(x, block_shape, paddings)
    if x.shape is None:
        return x.like(None)
    space = [_divided(None if None in (n, e) else n + e, b) for n, e, b in zip(x.shape[1:], extra, block)]
    return x.like([rules.product(x.shape[0], *block), *space, *x.shape[1 + len(block) :]])


def _batch_to_space_rule(x: Spec, block_shape: Spec, crops: Spec) -> Spec:
    block, extra = _blocks_and_margins(x, block_shape, crops)
    if x.shape is None:
        return x.like(None)
    space = [None if None in (n, e, b) else n * b - e for n, e, b in zip(x.shape[1:], extra, block)]
    if any(size is not None and size < 0 for size in space):
        raise ValueError(f"The crops {crops.partial} are larger than the input")
    return x.like([_divided(x.shape[0], rules.product(*block)), *space, *x.shape[1 + len(block) :]])


def _blocks_first(count: int, rank: int) -> list[int]:
    """The order that turns [batch, (space, block) * count, ...] into [block..., batch, space..., ...]."""
    return [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, rank)]


def _undone_by(kind: str) -> Any:
    return lambda node, g: [getattr(raw, kind)(g, *node.inputs[1:], **node.attrs)]


@op("SpaceToBatchND", _space_to_batch_rule, static=[1, 2], grad=_undone_by("BatchToSpaceND"))
def _space_to_batch(xp: Backend, input: Array, block_shape: Array, paddings: Array) -> Array:
    block, rest = block_shape.tolist(), input.shape[1 + block_shape.size :]
    x = xp.pad_edges(input, [(0, 0), *paddings.tolist(), *[(0, 0)] * len(rest)], rules.zero(input.dtype))
    space = [size // b for size, b in zip(x.shape[1:], block)]
    x = x.reshape(x.shape[0], *itertools.chain(*zip(space, block)), *rest)
    return x.transpose(_blocks_first(len(block), x.ndim)).reshape(
        x.shape[0] * math.prod(block), *space, *rest
    )


@op("BatchToSpaceND", _batch_to_space_rule, static=[1, 2], grad=_undone_by("SpaceToBatchND"), moves_data=True)
def _batch_to_space(xp: Backend, input: Array, block_shape: Array, crops: Array) -> Array:
    block, rest = block_shape.tolist(), input.shape[1 + block_shape.size :]
    space = [size * b for size, b in zip(input.shape[1:], block)]
    x = input.reshape(*block, input.shape[0] // math.prod(block), *input.shape[1:])
    x = x.transpose(np.argsort(_blocks_first(len(block), x.ndim)).tolist())
    kept = [slice(before, size - after) for size, (before, after) in zip(space, crops.tolist())]
    return x.reshape(x.shape[0], *space, *rest)[(slice(None), *kept)]


def _depth_rule(to_depth: bool) -> Any:
    def rule(x: Spec, *, block_size: int, data_format: str) -> Spec:
        if block_size < 2:
            raise ValueError(f"block_size must be at least 2, but is {block_size}")
        if data_format not in ("NHWC", "NCHW"):
            raise ValueError(f"data_format must be NHWC or NCHW, but is {data_format}")
        of_space, of_depth = (_divided, rules.product) if to_depth else (rules.product, _divided)
        sizes: dict[str, Any] = dict(zip(data_format, x.dims(4)))
        sizes |= {axis: of_space(sizes[axis], block_size) for axis in "HW"}
        sizes["C"] = of_depth(sizes["C"], block_size**2)
        return x.like([sizes[axis] for axis in data_format])

    return rule


def _channels_last(x: Array, data_format: str) -> Array:
    return x.transpose([data_format.index(axis) for axis in "NHWC"])


def _in_format(x: Array, data_format: str) -> Array:
    return x.transpose(["NHWC".index(axis) for axis in data_format])


@op("SpaceToDepth", _depth_rule(True), grad=_undone_by("DepthToSpace"), moves_data=True)
def _space_to_depth(xp: Backend, input: Array, *, block_size: int, data_format: str = "NHWC") -> Array:
    x, b = _channels_last(input, data_format), block_size
    n, h, w, c = x.shape
    x = x.reshape(n, h // b, b, w // b, b, c).swapaxes(2, 3)
    return _in_format(x.reshape(n, h // b, w // b, b * b * c), data_format)


@op("DepthToSpace", _depth_rule(False), grad=_undone_by("SpaceToDepth"), moves_data=True)
def _depth_to_space(xp: Backend, input: Array, *, block_size: int, data_format: str = "NHWC") -> Array:
    x, b = _channels_last(input, data_format), block_size
    n, h, w, c = x.shape
    x = x.reshape(n, h, w, b, b, c // b**2).swapaxes(2, 3)
    return _in_format(x.reshape(n, h * b, w * b, c // b**2), data_format)


Sizes = Sequence[int]


def _patch_count(size: int | None, span: int, stride: int, padding: str) -> int | None:
    if size is None:
        return None
    if padding == "VALID" and size - span + stride < 0:
        raise ValueError(f"A patch of size {span} does not fit in a dimension of size {size}")
    return -(-(size if padding == "SAME" else size - span + 1) // stride)


def _patches_rule(x: Spec, rank: int, ksizes: Sizes, strides: Sizes, rates: Sizes, padding: str) -> Spec:
    if padding not in ("SAME", "VALID"):
        raise ValueError(f"padding must be SAME or VALID, but is {padding}")
    for sizes in (ksizes, strides, rates):
        if len(sizes) != rank or sizes[0] != 1 or sizes[-1] != 1 or min(sizes) < 1:
            raise ValueError(f"Sizes, strides and rates must be {rank} positive numbers with 1 at both ends")
    sizes = x.dims(rank)
    counts = [
        _patch_count(n, (k - 1) * r + 1, s, padding) for n, k, s, r in zip(sizes, ksizes, strides, rates)
    ]
    return x.like([*counts[:-1], rules.product(sizes[-1], *ksizes)])


def _patches(xp: Backend, x: Array, ksizes: Sizes, strides: Sizes, rates: Sizes, padding: str) -> Array:
    margins, windows = [], []
    for size, k, stride, rate in zip(x.shape, ksizes, strides, rates):
        span = (k - 1) * rate + 1
        reach = ((_patch_count(size, span, stride, padding) or 0) - 1) * stride + 1
        missing = max(reach - 1 + span - size, 0)
        margins.append((missing // 2, missing - missing // 2))
        windows.append([slice(i * rate, i * rate + max(reach, 0), stride) for i in range(k)])
    x = xp.pad_edges(x, margins, rules.zero(x.dtype))
    return xp.concatenate([x[key] for key in itertools.product(*windows)], -1)


@op("ExtractImagePatches", lambda x, **attrs: _patches_rule(x, 4, **attrs), kinds="iuf")
def _image_patches(
    xp: Backend, images: Array, *, ksizes: Sizes, strides: Sizes, rates: Sizes, padding: str
) -> Array:
    return _patches(xp, images, ksizes, strides, rates, padding)


@op("ExtractVolumePatches", lambda x, **attrs: _patches_rule(x, 5, rates=(1,) * 5, **attrs), kinds="iuf")
def _volume_patches(xp: Backend, input: Array, *, ksizes: Sizes, strides: Sizes, padding: str) -> Array:
    return _patches(xp, input, ksizes, strides, (1,) * 5, padding)
