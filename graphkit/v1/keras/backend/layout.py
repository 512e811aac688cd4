"""Reshaping, joining, padding and resizing."""

from __future__ import annotations

import math
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.tensor import Tensor
from graphkit.v1.keras.backend.values import is_sparse, public, to_dense
from graphkit.v1.layers import spatial
from graphkit.v1.layers.config import data_format_or_default
from graphkit.v1.layers.reshaping import repeat_along
from graphkit.v1.tensors import arrays, indexing
from graphkit.v1.tensors.sparse import sparse_concat


@public
def reshape(x: Any, shape: Any) -> Tensor:
    return arrays.reshape(x, shape)


@public
def flatten(x: Any) -> Tensor:
    return arrays.reshape(x, [-1])


@public
def batch_flatten(x: Any) -> Tensor:
    x = convert_to_tensor(x)
    if x.spec.rank is None:
        return arrays.reshape(x, [arrays.shape(x)[0], -1])
    return arrays.reshape(x, [-1, math.prod(arrays.sizes_of(x)[1:])])


@public
def expand_dims(x: Any, axis: int = -1) -> Tensor:
    return arrays.expand_dims(x, axis)


@public
def squeeze(x: Any, axis: int) -> Tensor:
    return arrays.squeeze(x, [axis])


@public
def transpose(x: Any) -> Tensor:
    return arrays.transpose(x)


@public
def permute_dimensions(x: Any, pattern: Any) -> Tensor:
    return arrays.transpose(x, pattern)


@public
def reverse(x: Any, axes: Any) -> Tensor:
    return arrays.reverse(x, [axes] if isinstance(axes, int) else axes)


@public
def concatenate(tensors: Any, axis: int = -1) -> Any:
    if all(map(is_sparse, tensors)):
        return sparse_concat(axis, tensors)
    return arrays.concat([to_dense(x) for x in tensors], axis)


@public
def stack(x: Any, axis: int = 0) -> Tensor:
    return arrays.stack(x, axis)


@public
def tile(x: Any, n: Any) -> Tensor:
    return arrays.tile(x, [n] if isinstance(n, int) else n)


@public
def repeat(x: Any, n: Any) -> Tensor:
    return arrays.tile(arrays.expand_dims(x, 1), [1, n, 1])


@public
def repeat_elements(x: Any, rep: int, axis: int) -> Tensor:
    x = convert_to_tensor(x)
    factors = [1] * len(x.shape)
    factors[axis] = rep
    return repeat_along(x, factors)


@public
def gather(reference: Any, indices: Any) -> Tensor:
    return indexing.gather(reference, indices)


@public
def one_hot(indices: Any, num_classes: Any) -> Tensor:
    return indexing.one_hot(indices, num_classes)


@public
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Tensor:
    if stop is None and not is_symbolic(start):
        start = max(start, 0)
    return arrays.cast(arrays.range(start, stop, step, name="arange"), dtype)


def _padded(x: Any, padding: Any, data_format: Any, rank: int) -> Tensor:
    if len(padding) != rank or any(len(pair) != 2 for pair in padding):
        raise ValueError(f"padding must be {rank} pairs of sizes, got {padding}")
    return arrays.pad(x, spatial.in_layout(data_format_or_default(data_format), (0, 0), padding, (0, 0)))


@public
def temporal_padding(x: Any, padding: Any = (1, 1)) -> Tensor:
    return _padded(x, [padding], "channels_last", 1)


@public
def spatial_2d_padding(x: Any, padding: Any = ((1, 1), (1, 1)), data_format: Any = None) -> Tensor:
    return _padded(x, padding, data_format, 2)


@public
def spatial_3d_padding(x: Any, padding: Any = ((1, 1), (1, 1), (1, 1)), data_format: Any = None) -> Tensor:
    return _padded(x, padding, data_format, 3)


def _enlarged(x: Any, factors: list[int], data_format: Any) -> Tensor:
    factors = spatial.in_layout(data_format_or_default(data_format), 1, factors, 1)
    return repeat_along(convert_to_tensor(x), factors)


@public
def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Tensor:
    if interpolation == "nearest":
        return _enlarged(x, [height_factor, width_factor], data_format)
    if interpolation != "bilinear":
        raise ValueError(f"`interpolation` must be 'nearest' or 'bilinear', got {interpolation!r}")
    if data_format_or_default(data_format) == "channels_first":
        last = arrays.transpose(x, [0, 2, 3, 1])
        resized = resize_images(last, height_factor, width_factor, "channels_last", interpolation)
        return arrays.transpose(resized, [0, 3, 1, 2])
    _, height, width, _ = arrays.sizes_of(convert_to_tensor(x), 4)
    return raw.ResizeBilinear(x, [height * height_factor, width * width_factor], half_pixel_centers=True)


@public
def resize_volumes(
    x: Any, depth_factor: int, height_factor: int, width_factor: int, data_format: str
) -> Tensor:
    return _enlarged(x, [depth_factor, height_factor, width_factor], data_format)
