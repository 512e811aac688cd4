"""Rolls, repeats, grids, patches, and blocks moved between space, depth and batch."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, indexing


@export("reverse_sequence")
def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: Any = None,
    batch_axis: Any = None,
    name: str | None = None,
    seq_dim: Any = None,
    batch_dim: Any = None,
) -> Tensor:
    along = arrays.either("seq_axis", seq_axis, "seq_dim", seq_dim)
    if along is None:
        raise TypeError("tf.reverse_sequence needs seq_axis")
    batch = arrays.either("batch_axis", batch_axis, "batch_dim", batch_dim) or 0
    return raw.ReverseSequence(input, seq_lengths, seq_dim=int(along), batch_dim=int(batch), name=name)


@export("roll")
def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    return raw.Roll(input, shift, axis, name=name)


@export("repeat")
def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "Repeat", [input, repeats]) as scope:
        x, repeats = convert_to_tensor(input, name="data"), arrays.cast(index_tensor(repeats), dtypes.int32)
        if axis is None or x.spec.rank == 0:
            x, axis = raw.Reshape(x, [-1]), 0
        if x.spec.rank is not None:
            axis = rules.axis_in(axis, x.spec.rank)
        if x.spec.rank is not None and repeats.spec.shape in ((), (1,)):
            sizes = arrays.sizes_of(x)
            count = raw.Reshape(repeats, [])
            tiled = raw.Tile(raw.ExpandDims(x, axis + 1), rules.inserted((1,) * len(sizes), axis + 1, count))
            return raw.Reshape(tiled, rules.replaced(sizes, axis, sizes[axis] * count), name=scope)
        known = folding.constant_value(repeats := raw.BroadcastTo(repeats, [arrays.shape(x)[axis]]))
        if known is not None:
            return indexing.gather(x, np.repeat(np.arange(known.size), known), axis=axis, name=scope)
        return indexing.gather(x, raw.Where(indexing.sequence_mask(repeats))[:, 0], axis=axis, name=scope)


@export("meshgrid")
def meshgrid(*args: Any, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """A grid of coordinates for each vector.

    The default, "xy", swaps the first two axes; "ij" keeps their order.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing parameter must be either 'xy' or 'ij'")
    with name_scope(name, "meshgrid", args):
        axes = list(range(len(args)))
        if indexing == "xy":
            axes[:2] = axes[:2][::-1]
        lines = [raw.Reshape(x, rules.replaced([1] * len(args), axis, -1)) for x, axis in zip(args, axes)]
        sizes = [arrays.size(lines[axis]) for axis in axes]
        return [raw.BroadcastTo(line, sizes) for line in lines]


@export("broadcast_dynamic_shape")
def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    return raw.BroadcastArgs(shape_x, shape_y)


@export("space_to_batch_nd")
def space_to_batch_nd(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    return raw.SpaceToBatchND(input, block_shape, paddings, name=name)


@export("batch_to_space_nd")
def batch_to_space_nd(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    return raw.BatchToSpaceND(input, block_shape, crops, name=name)


def _square_block(block_size: Any, block_shape: Any) -> list[int]:
    size = arrays.either("block_shape", block_shape, "block_size", block_size)
    if size is None or size < 2:
        raise ValueError(f"block_size must be at least 2, but is {size}")
    return [size, size]


def _as_images(x: Tensor) -> Tensor:
    x.set_shape([None] * 4)
    return x


@export("space_to_batch")
def space_to_batch(
    input: Any, paddings: Any, block_size: Any = None, name: str | None = None, block_shape: Any = None
) -> Tensor:
    block = _square_block(block_size, block_shape)
    return _as_images(space_to_batch_nd(input, block, paddings, name or "SpaceToBatch"))


@export("batch_to_space")
def batch_to_space(
    input: Any, crops: Any, block_size: Any, name: str | None = None, block_shape: Any = None
) -> Tensor:
    block = _square_block(block_size, block_shape)
    return _as_images(batch_to_space_nd(input, block, crops, name or "BatchToSpace"))


@export("required_space_to_batch_paddings")
def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes, block = (convert_to_tensor(x, dtypes.int32) for x in (input_shape, block_shape))
        zeros = arrays.zeros_like(block)
        before, after = (
            (zeros, zeros)
            if base_paddings is None
            else arrays.unstack(convert_to_tensor(base_paddings, dtypes.int32), 2, axis=1)
        )
        extra = -(sizes + before + after) % block
        return raw.Pack(before, after + extra, axis=1, name="paddings"), raw.Pack(
            zeros, extra, axis=1, name="crops"
        )


@export("space_to_depth")
def space_to_depth(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    return raw.SpaceToDepth(input, block_size=int(block_size), data_format=data_format, name=name)


@export("depth_to_space")
def depth_to_space(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Moves channels into square blocks of pixels, which enlarges images by `block_size`."""
    return raw.DepthToSpace(input, block_size=int(block_size), data_format=data_format, name=name)


def _int_tuples(**attrs: Any) -> dict[str, tuple[int, ...]]:
    return {name: tuple(map(int, sizes)) for name, sizes in attrs.items()}


@export("extract_image_patches")
def extract_image_patches(
    images: Any,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    windows = _int_tuples(
        ksizes=arrays.either("sizes", sizes, "ksizes", ksizes), strides=strides, rates=rates
    )
    return raw.ExtractImagePatches(images, padding=padding, name=name, **windows)


@export("image.extract_patches")
def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    return extract_image_patches(images, sizes, strides, rates, padding, name)


@export("extract_volume_patches")
def extract_volume_patches(
    input: Any, ksizes: Any, strides: Any, padding: str, name: str | None = None
) -> Tensor:
    return raw.ExtractVolumePatches(
        input, padding=padding, name=name, **_int_tuples(ksizes=ksizes, strides=strides)
    )
