"""`tf.contrib.image`: projective transforms and warps.

A transform is the first eight entries of a 3 by 3 matrix that takes an output pixel (x, y, 1) to its source.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import broadcast_to, cast, pad, reshape, sizes_of, to_float, to_int32, unstack
from graphkit.v1.tensors.clip import clip_by_value
from graphkit.v1.tensors.gradients import custom_gradient
from graphkit.v1.tensors.indexing import gather
from graphkit.v1.tensors.linalg import matmul


def _rows(*columns: Any) -> Tensor:
    """Transforms from their entries, of which the third is a vector and the rest broadcast to it."""
    return arrays.stack([broadcast_to(to_float(column), arrays.shape(columns[2])) for column in columns], 1)


def _batch_of(value: Any, rank: int, what: str) -> Tensor:
    tensor = convert_to_tensor(value, dtypes.float32)
    if tensor.shape.ndims not in (rank - 1, rank):
        raise TypeError(f"{what} must have rank {rank - 1} or {rank}, but have shape {tensor.shape}")
    return tensor if tensor.shape.ndims == rank else tensor[None]


@export("contrib.image.angles_to_projective_transforms")
def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: str | None = None
) -> Tensor:
    """Turns about the centre, counterclockwise."""
    with name_scope(name, "angles_to_projective_transforms"):
        angles = _batch_of(angles, 1, "Angles")
        cos, sin, x, y = math.cos(angles), math.sin(angles), image_width - 1, image_height - 1
        return _rows(cos, -sin, (x - (cos * x - sin * y)) / 2, sin, cos, (y - (sin * x + cos * y)) / 2, 0, 0)


@export("contrib.image.translations_to_projective_transforms")
def translations_to_projective_transforms(translations: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "translations_to_projective_transforms"):
        back = -_batch_of(translations, 2, "Translations")
        return _rows(1, 0, back[:, 0], 0, 1, back[:, 1], 0, 0)


@export("contrib.image.flat_transforms_to_matrices")
def flat_transforms_to_matrices(transforms: Any) -> Tensor:
    return reshape(
        pad(_batch_of(transforms, 2, "Transforms"), [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3]
    )


@export("contrib.image.matrices_to_flat_transforms")
def matrices_to_flat_transforms(transform_matrices: Any) -> Tensor:
    entries = reshape(transform_matrices, [-1, 9])
    return entries[:, :8] / entries[:, 8:]


@export("contrib.image.compose_transforms")
def compose_transforms(*transforms: Any) -> Tensor:
    return matrices_to_flat_transforms(functools.reduce(matmul, map(flat_transforms_to_matrices, transforms)))


def _pixels(images: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Each image's pixels at whole coordinates of shape [batch or 1, rows, columns]; zero outside it."""
    batch, height, width, channels = sizes_of(images)
    inside = (y >= 0) & (y < cast(height, y.dtype)) & (x >= 0) & (x < cast(width, x.dtype))
    row, column = (to_int32(raw.SelectV2(inside, at, 0)) for at in (y, x))
    positions = (arrays.range(batch)[:, None, None] * height + row) * width + column
    return raw.SelectV2(inside[..., None], gather(reshape(images, [-1, channels]), positions), 0)


def _blended(images: Tensor, y: Tensor, x: Tensor, top: Tensor, left: Tensor) -> Tensor:
    """A bilinear mean of the four pixels whose first is at (top, left)."""
    down, right = (cast(clip_by_value(share, 0, 1), images.dtype)[..., None] for share in (y - top, x - left))
    upper, lower = (
        (1 - right) * _pixels(images, row, left) + right * _pixels(images, row, left + 1)
        for row in (top, top + 1)
    )
    return (1 - down) * upper + down * lower


def _projected(images: Tensor, transforms: Tensor, size: Sequence[Any], interpolation: str) -> Tensor:
    a = unstack(transforms[:, :, None, None], 8, 1)
    row, column = to_float(arrays.range(size[0]))[:, None], to_float(arrays.range(size[1]))
    depth = a[6] * column + a[7] * row + 1
    x, y = (
        raw.SelectV2(raw.Equal(depth, 0), -2, (a[at] * column + a[at + 1] * row + a[at + 2]) / depth)
        for at in (0, 3)
    )
    if interpolation == "NEAREST":
        return _pixels(images, *(math.sign(at) * math.floor(math.abs(at) + 0.5) for at in (y, x)))
    return cast(_blended(to_float(images), y, x, math.floor(y), math.floor(x)), images.dtype)


def _as_batch(images: Any) -> tuple[Tensor, tuple[Any, ...]]:
    """Images with a batch axis and a channel axis, and the index that takes any added axes off again."""
    images = convert_to_tensor(images)
    if images.shape.ndims not in (2, 3, 4):
        raise TypeError(f"Images must have a known rank of 2, 3 or 4, but have shape {images.shape}")
    added = {2: (None, ..., None), 3: (None, ...), 4: (...,)}[images.shape.ndims]
    return images[added], tuple(0 if item is None else item for item in added)


@export("contrib.image.transform")
def transform(
    images: Any,
    transforms: Any,
    interpolation: str = "NEAREST",
    output_shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """As in TensorFlow, the gradient is the inverse transform, and the transforms get none."""
    method = interpolation.upper()
    if method not in ("NEAREST", "BILINEAR"):
        raise ValueError(f"interpolation must be NEAREST or BILINEAR, not {interpolation!r}")
    with name_scope(name, "transform"):
        (batch, restore), rows = _as_batch(images), _batch_of(transforms, 2, "Transforms")
        size = sizes_of(batch)[1:3]

        @custom_gradient
        def moved(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
            inverse = lambda: matrices_to_flat_transforms(
                raw.MatrixInverse(flat_transforms_to_matrices(rows))
            )
            forward = _projected(x, rows, size if output_shape is None else output_shape, method)
            return forward, lambda g: _projected(g, inverse(), size, method)

        return moved(batch)[restore]


@export("contrib.image.rotate")
def rotate(images: Any, angles: Any, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    with name_scope(name, "rotate"):
        height, width = map(to_float, sizes_of(_as_batch(images)[0])[1:3])
        return transform(images, angles_to_projective_transforms(angles, height, width), interpolation)


@export("contrib.image.translate")
def translate(
    images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    with name_scope(name, "translate"):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


@export("contrib.image.dense_image_warp")
def dense_image_warp(image: Any, flow: Any, name: str = "dense_image_warp") -> Tensor:
    """Each pixel comes from its own place less the flow there. Beyond the edge, the edge goes on."""
    with name_scope(name):
        image, flow = convert_to_tensor(image), convert_to_tensor(flow)
        if any(size is not None and size < 2 for size in image.shape.with_rank(4).as_list()[1:3]):
            raise ValueError(f"An image must be at least 2 by 2 to be warped, but has shape {image.shape}")
        height, width = (cast(size, flow.dtype) for size in sizes_of(image, 4)[1:3])
        y, x = arrays.range(height)[:, None] - flow[..., 0], arrays.range(width) - flow[..., 1]
        return _blended(
            image,
            y,
            x,
            clip_by_value(math.floor(y), 0, height - 2),
            clip_by_value(math.floor(x), 0, width - 2),
        )
