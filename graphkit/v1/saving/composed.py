"""Expansions of imported ops whose public functions graphkit composes from other ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import EXPANSIONS, expands
from graphkit.v1.image import boxes, colours, geometry
from graphkit.v1.tensors import indexing, linalg_solvers, segments, sparse, sparse_math


@expands("Bincount")
def _bincount(values: Tensor, size: Tensor, weights: Tensor) -> Tensor:
    """No weights at all stand for weights of one."""
    values, weights = raw.Reshape(values, [-1]), raw.Reshape(weights, [-1])
    ones = raw.Fill([raw.Size(values) - raw.Size(weights)], constant(1, weights.dtype))
    return segments.bincount(values, raw.ConcatV2(weights, ones, 0), size, size)


@expands("Bucketize")
def _bucketize(x: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    dtype = x.dtype if x.dtype.is_floating else dtypes.float32
    passed = raw.Cast(x, DstT=dtype)[..., None] >= constant(list(boundaries), dtype)
    return raw.Sum(raw.Cast(passed, DstT=dtypes.int32), -1)


@expands("SparseConcat")
def _sparse_concat(*parts: Tensor, concat_dim: int, N: int) -> Any:
    return sparse.sparse_concat(concat_dim, [SparseTensor(*parts[i::N]) for i in range(N)]).parts()


@expands("SparseFillEmptyRowsGrad")
def _fill_empty_rows_gradient(places: Tensor, g: Tensor) -> Any:
    kept = raw.GatherV2(g, places, 0)
    return [kept, raw.Sum(g, 0) - raw.Sum(kept, 0)]


def _sparse_reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def expansion(*inputs: Tensor, keep_dims: bool) -> Any:
        found = function(SparseTensor(*inputs[:3]), inputs[3], keep_dims)
        return found.parts() if isinstance(found, SparseTensor) else found

    return expansion


def _on_values(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: function(SparseTensor(*inputs[:3]), *inputs[3:]).values


def _on_pair(function: Callable[..., Any], outputs: int) -> Callable[..., Any]:
    return lambda *xs: function(SparseTensor(*xs[:3]), SparseTensor(*xs[3:6]), *xs[6:]).parts()[:outputs]


def _set_operation(a: Tensor, *b: Tensor, set_operation: str, validate_indices: bool) -> Any:
    other = SparseTensor(*b) if len(b) == 3 else b[0]
    return sparse_math._set_operation(a, other, set_operation, validate_indices).parts()


_COMPOSED: dict[str, Callable[..., Any]] = {
    "AdjustContrastv2": lambda images, factor: colours.adjust_contrast(images, factor),
    "DrawBoundingBoxes": lambda images, corners: boxes.draw_bounding_boxes(images, corners),
    "ExtractGlimpse": lambda x, size, offsets, *, centered, normalized, uniform_noise: (
        geometry.extract_glimpse(x, size, offsets, centered, normalized, uniform_noise)
    ),
    "NonMaxSuppression": lambda *inputs, iou_threshold: raw.NonMaxSuppressionV2(*inputs, iou_threshold),
    "HistogramFixedWidth": lambda x, limits, count, *, dtype: segments.histogram_fixed_width(
        x, limits, count, dtype
    ),
    "UnravelIndex": lambda indices, dims: indexing.unravel_index(indices, dims),
    "MatrixSolveLs": lambda a, b, penalty, *, fast: linalg_solvers.lstsq(a, b, penalty, fast),
    "DenseToDenseSetOperation": _set_operation,
    "DenseToSparseSetOperation": _set_operation,
    "SparseAdd": _on_pair(sparse_math.sparse_add, 3),
    "SparseSparseMaximum": _on_pair(sparse_math.sparse_maximum, 2),
    "SparseSparseMinimum": _on_pair(sparse_math.sparse_minimum, 2),
    "SparseTensorDenseAdd": lambda indices, values, shape, b: raw.TensorScatterAdd(b, indices, values),
    "SparseSoftmax": _on_values(sparse_math.sparse_softmax),
    "SparseDenseCwiseAdd": _on_values(sparse_math.sparse_dense_cwise_add),
    "SparseDenseCwiseMul": _on_values(lambda a, b: a * b),
    "SparseDenseCwiseDiv": _on_values(lambda a, b: a / b),
    "SparseReduceSum": _sparse_reduction(sparse_math.sparse_reduce_sum),
    "SparseReduceMax": _sparse_reduction(sparse_math.sparse_reduce_max),
    "SparseReduceSumSparse": _sparse_reduction(sparse_math.sparse_reduce_sum_sparse),
    "SparseReduceMaxSparse": _sparse_reduction(sparse_math.sparse_reduce_max_sparse),
    "InplaceUpdate": lambda x, rows, new: raw.TensorScatterUpdate(x, rows[:, None], new),
    "InplaceAdd": lambda x, rows, more: raw.TensorScatterAdd(x, rows[:, None], more),
    "ParallelConcat": lambda *rows, shape: raw.ConcatV2(*rows, 0),
}
EXPANSIONS.update({op_type: expansion for op_type, expansion in _COMPOSED.items() if op_type not in OPS})
