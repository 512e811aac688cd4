"""`tf.contrib.image`: polyharmonic splines, and warps that are given at a few points."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.image import dense_image_warp
from graphkit.v1.tensors import arrays, diagonals, linalg, linalg_solvers, math
from graphkit.v1.tensors.reductions import reduce_sum

_TINY = 1e-10


def _basis(points: Tensor, centres: Tensor, order: int) -> Tensor:
    """For each point, its radial function about each centre, then its coordinates, then a one."""
    squares = reduce_sum(raw.SquaredDifference(points[:, :, None], centres[:, None]), -1)
    positive = raw.Maximum(squares, _TINY)
    radial = positive ** (order / 2) * (1 if order % 2 else math.log(positive) / 2)
    return arrays.concat([radial, points, arrays.ones_like(points[..., :1])], 2)


@export("contrib.image.interpolate_spline")
def interpolate_spline(
    train_points: Any,
    train_values: Any,
    query_points: Any,
    order: int,
    regularization_weight: float = 0.0,
    name: str = "interpolate_spline",
) -> Tensor:
    with name_scope(name):
        centres, values, queries = map(convert_to_tensor, (train_points, train_values, query_points))
        if None in (width := centres.shape[-1].value, values.shape[-1].value):
            raise ValueError(
                f"The last sizes must be known, but the shapes are {centres.shape}, {values.shape}"
            )
        fits, count = _basis(centres, centres, order), arrays.shape(centres)[1]
        if regularization_weight > 0:
            fits += regularization_weight * diagonals.eye(count, count + width + 1, dtype=fits.dtype)
        # More rows keep the radial weights orthogonal to every linear function.
        more = [0, width + 1]
        balance = arrays.pad(arrays.transpose(fits[:, :, count:], [0, 2, 1]), [[0, 0], [0, 0], more])
        weights = linalg_solvers.solve(
            arrays.concat([fits, balance], 1), arrays.pad(values, [[0, 0], more, [0, 0]])
        )
        return linalg.matmul(_basis(queries, centres, order), weights)


def _grid(height: int, width: int, rows: int, columns: int) -> np.ndarray:
    axes = np.linspace(0, height - 1, rows), np.linspace(0, width - 1, columns)
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)


@export("contrib.image.sparse_image_warp")
def sparse_image_warp(
    image: Any,
    source_control_point_locations: Any,
    dest_control_point_locations: Any,
    interpolation_order: int = 2,
    regularization_weight: float = 0.0,
    num_boundary_points: int = 0,
    name: str = "sparse_image_warp",
) -> tuple[Tensor, Tensor]:
    with name_scope(name):
        image, targets = convert_to_tensor(image), convert_to_tensor(dest_control_point_locations)
        flows = targets - source_control_point_locations
        image.shape[1:3].assert_is_fully_defined()
        batch, height, width, _ = arrays.sizes_of(image, 4)
        for_each = lambda points: arrays.tile(constant(points[None], targets.dtype), [batch, 1, 1])
        if num_boundary_points > 0:
            points = _grid(height, width, num_boundary_points + 1, num_boundary_points + 1)
            edge = points[((points == 0) | (points == [height - 1, width - 1])).any(axis=1)]
            targets = arrays.concat([targets, for_each(edge)], 1)
            flows = arrays.pad(flows, [[0, 0], [0, len(edge)], [0, 0]])
        pixels = for_each(_grid(height, width, height, width))
        field = interpolate_spline(targets, flows, pixels, interpolation_order, regularization_weight)
        field = arrays.reshape(field, [batch, height, width, 2])
        return dense_image_warp(image, field), field
