"""Reductions by segment, and the counts that are made of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.ops.segments import divided_by_counts
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays, indexing

Reducer = Callable[..., Tensor]
_POWERS = {"Sum": 0, "Mean": 1, "SqrtN": 0.5}


def _unsorted(
    how: str, data: Any, ids: Any, count: Any, name: str | None, result_name: str | None = None
) -> Tensor:
    with name_scope(name, f"UnsortedSegment{how}", [data, ids, count]) as scope:
        ids = index_tensor(ids, "segment_ids")
        if not _POWERS.get(how):
            return getattr(raw, f"UnsortedSegment{how}")(data, ids, count, name=scope)
        return divided_by_counts(raw.UnsortedSegmentSum(data, ids, count), ids, _POWERS[how], result_name)


def _unsorted_reducer(how: str, public: str) -> Reducer:
    def function(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
        return _unsorted(how, data, segment_ids, num_segments, name)

    return export_as(public, function)


def _known_count(ids: Tensor) -> int | None:
    """The number of segments, if the ids are constant, sorted from 0, and leave no segment empty."""
    known = folding.constant_value(ids)
    if np.ndim(known) != 1 or not known.size or known[0] or not np.isin(np.diff(known), (0, 1)).all():
        return None
    return int(known[-1]) + 1


def _sorted_reducer(how: str, public: str) -> Reducer:
    def function(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        with name_scope(name, f"Segment{how}", [data, segment_ids]) as scope:
            data, ids = convert_to_tensor(data, name="data"), index_tensor(segment_ids, "segment_ids")
            count = _known_count(ids)
            fits = data.shape[:1].is_compatible_with(ids.shape)
            if count is not None and fits and data.dtype.is_floating:  # With a known size it compiles.
                return _unsorted(how, data, ids, count, scope, scope)
            return getattr(raw, f"Segment{how}")(data, ids, name=scope)

    return export_as(public, function)


def _sparse_reducer(how: str, public: str) -> Reducer:
    def function(
        data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
    ) -> Tensor:
        with name_scope(name, f"SparseSegment{how}", [data, indices, segment_ids]) as scope:
            ids = index_tensor(segment_ids, "segment_ids")
            if num_segments is None:
                return getattr(raw, f"SparseSegment{how}")(data, index_tensor(indices), ids, name=scope)
            return _unsorted(how, indexing.gather(data, indices), ids, num_segments, scope, scope)

    return export_as(public, function)


unsorted_segment_sum = _unsorted_reducer("Sum", "unsorted_segment_sum")
unsorted_segment_mean = _unsorted_reducer("Mean", "unsorted_segment_mean")
unsorted_segment_sqrt_n = _unsorted_reducer("SqrtN", "unsorted_segment_sqrt_n")
unsorted_segment_prod = _unsorted_reducer("Prod", "unsorted_segment_prod")
unsorted_segment_max = _unsorted_reducer("Max", "unsorted_segment_max")
unsorted_segment_min = _unsorted_reducer("Min", "unsorted_segment_min")
segment_sum = _sorted_reducer("Sum", "segment_sum")
segment_mean = _sorted_reducer("Mean", "segment_mean")
segment_prod = _sorted_reducer("Prod", "segment_prod")
segment_max = _sorted_reducer("Max", "segment_max")
segment_min = _sorted_reducer("Min", "segment_min")
sparse_segment_sum = _sparse_reducer("Sum", "sparse_segment_sum")
sparse_segment_mean = _sparse_reducer("Mean", "sparse_segment_mean")
sparse_segment_sqrt_n = _sparse_reducer("SqrtN", "sparse_segment_sqrt_n")


def _largest(x: Tensor) -> Tensor:
    return raw.Max(raw.Reshape(x, [-1]), [0])


@export("bincount")
def bincount(
    arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = dtypes.int32
) -> Tensor:
    with name_scope(None, "Bincount", [arr, weights]) as scope:
        arr = convert_to_tensor(arr, dtypes.int32, "arr")
        size = arrays.static_int(minlength)
        count: Any = size
        if size is None or size != arrays.static_int(maxlength):
            count = raw.Maximum(_largest(arr) + 1, 0 if minlength is None else minlength)
            count = count if maxlength is None else raw.Minimum(count, maxlength)
        weights = arrays.ones_like(arr, dtype) if weights is None else weights
        valid = raw.All(raw.Reshape(arr >= 0, [-1]), [0])
        with control_dependencies([raw.Assert(valid, "Input arr must be non-negative!", arr)]):
            return raw.UnsortedSegmentSum(weights, raw.SelectV2(arr < count, arr, -1), count, name=scope)


@export("histogram_fixed_width_bins")
def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """As in TensorFlow, the bins are int32 whatever `dtype` says."""
    with name_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values = convert_to_tensor(values, name="values")
        low, high = arrays.unstack(convert_to_tensor(value_range, values.dtype), 2)
        scaled = (values - low) / (high - low)
        count = arrays.cast(nbins, scaled.dtype)
        return arrays.cast(raw.Maximum(raw.Minimum(raw.Floor(scaled * count), count - 1), 0), dtypes.int32)


@export("histogram_fixed_width")
def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    with name_scope(name, "histogram_fixed_width", [values, value_range, nbins]) as scope:
        values = convert_to_tensor(values, name="values")
        ends = convert_to_tensor(value_range, values.dtype, "value_range")
        ends.shape.assert_is_compatible_with([2])
        nbins = convert_to_tensor(nbins, name="nbins")
        if rules.count(folding.known_spec(nbins), "nbins") == 0:
            raise ValueError("nbins must be at least 1, but is 0")
        ordered = raw.Assert(ends[0] < ends[1], "value_range should satisfy value_range[0] < value_range[1]")
        with control_dependencies([ordered]):
            bins = histogram_fixed_width_bins(arrays.to_double(values), arrays.to_double(ends), nbins)
        bins = raw.Reshape(bins, [-1])
        return raw.UnsortedSegmentSum(arrays.ones_like(bins, dtype), bins, nbins, name=scope)


@export("confusion_matrix")
def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    with name_scope(name, "confusion_matrix", [labels, predictions, num_classes, weights]) as scope:
        columns = [arrays.to_int64(x) for x in (labels, predictions)]
        if None not in (ranks := [x.spec.rank for x in columns]) and ranks[0] != ranks[1]:
            columns = [arrays.squeeze(x, -1) if x.spec.rank == max(ranks) else x for x in columns]
        pairs = raw.Pack(*[raw.Reshape(x, [-1]) for x in columns], axis=1)
        size = _largest(pairs) + 1 if num_classes is None else arrays.to_int64(num_classes)
        counts = arrays.ones_like(pairs[:, 0], dtype) if weights is None else arrays.cast(weights, dtype)
        return raw.ScatterNd(pairs, raw.Reshape(counts, [-1]), [size, size], name=scope)
