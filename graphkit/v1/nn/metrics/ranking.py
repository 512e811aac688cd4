"""Metrics that compare the k best classes with a set of labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, SparseTensorValue
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.metrics.streaming import Metric, derived, published, running
from graphkit.v1.nn.weights import broadcast_weights, expanded
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import reduce_any, reduce_sum

_ABSENT = np.iinfo(np.int64).min
"""Fills the places of a row that hold no member of its set."""


def _is_sparse(labels: Any) -> bool:
    return isinstance(labels, (SparseTensor, SparseTensorValue))


def _label_rows(labels: Any, best: Tensor) -> Tensor:
    if _is_sparse(labels):
        place = lambda values: raw.ScatterNd(
            cast(labels.indices, dtypes.int64), values, cast(labels.dense_shape, dtypes.int64)
        )
        values = cast(labels.values, dtypes.int64)
        labels = raw.SelectV2(place(raw.OnesLike(values)) > 0, place(values), _ABSENT)
    rows = expanded(cast(labels, dtypes.int64), best)
    if not rows.shape[:-1].is_compatible_with(best.shape[:-1]):
        raise ValueError(f"Unexpected labels shape {rows.shape} for predictions shape {best.shape}")
    return rows


def _as_sets(rows: Tensor, class_id: Any = None) -> Tensor:
    """Each row with every member once, and with no class but `class_id` if that is given."""
    if class_id is not None:
        rows = raw.SelectV2(raw.Equal(rows, cast(class_id, dtypes.int64)), rows, _ABSENT)
    ordered, _ = raw.TopKV2(rows, raw.Shape(rows)[-1])
    later = raw.SelectV2(raw.Equal(ordered[..., 1:], ordered[..., :-1]), _ABSENT, ordered[..., 1:])
    return raw.ConcatV2(ordered[..., :1], later, -1)


def _sizes(members: Tensor) -> Tensor:
    return reduce_sum(cast(members, dtypes.float64), -1)


def _among(candidates: Tensor, rows: Tensor) -> Tensor:
    same = raw.Equal(raw.ExpandDims(candidates, -1), raw.ExpandDims(rows, -2))
    return reduce_any(same, -1) & raw.NotEqual(candidates, _ABSENT)


def _total(name: str, amounts: Tensor, weights: Any) -> Metric:
    if weights is not None:
        amounts *= broadcast_weights(cast(weights, dtypes.float64), amounts)
    with name_scope(name) as scope:
        return running(scope, reduce_sum(amounts))


def _label(name: str, k: Any, class_id: Any) -> str:
    return f"{name}_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")


def _define(public: str, mistake: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    def at_top_k(
        labels: Any,
        predictions_idx: Any,
        k: Any = None,
        class_id: Any = None,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with name_scope(name, _label(public, k, class_id), [predictions_idx, labels, weights]):
            best = cast(predictions_idx, dtypes.int64)
            best, wanted = _as_sets(best, class_id), _as_sets(_label_rows(labels, best), class_id)
            right = _sizes(_among(best, wanted))
            wrong = _sizes(raw.NotEqual(best if public == "precision" else wanted, _ABSENT)) - right
            totals = [
                _total(_label("true_positive", k, class_id), right, weights),
                _total(_label(mistake, k, class_id), wrong, weights),
            ]
            return published(
                derived(lambda a, b: a / (a + b), totals), metrics_collections, updates_collections
            )

    def at_k(
        labels: Any,
        predictions: Any,
        k: int,
        class_id: Any = None,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with name_scope(name, _label(public, k, class_id), [predictions, labels, weights]) as scope:
            _, best = raw.TopKV2(predictions, k)
            return at_top_k(
                labels, best, k, class_id, weights, metrics_collections, updates_collections, scope
            )

    for function in (at_top_k, at_k):
        function.__name__ = function.__qualname__ = f"{public}_{function.__name__}"
        export(f"metrics.{function.__name__}")(function)
    return at_top_k, at_k


precision_at_top_k, precision_at_k = _define("precision", "false_positive")
recall_at_top_k, recall_at_k = _define("recall", "false_negative")
export("metrics.sparse_precision_at_k")(precision_at_k)


@export("metrics.average_precision_at_k", "metrics.sparse_average_precision_at_k")
def average_precision_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    with name_scope(name, _label("average_precision", k, None), [predictions, labels, weights]):
        predictions = convert_to_tensor(predictions)
        best = cast(raw.TopKV2(predictions, k)[1], dtypes.int64)
        rows = _label_rows(labels, best)
        rows = raw.SelectV2(rows >= cast(raw.Shape(predictions)[-1], dtypes.int64), -1, rows)
        return published(
            _average_precision(labels, rows, best, k, weights), metrics_collections, updates_collections
        )


def _average_precision(labels: Any, rows: Tensor, best: Tensor, k: int, weights: Any) -> Metric:
    relevant = _sizes(raw.NotEqual(_as_sets(rows), _ABSENT) if _is_sparse(labels) else rows >= 0)
    hits = cast(_among(best, rows), dtypes.float64)
    precisions = hits * raw.Cumsum(hits, -1) / np.arange(1.0, k + 1)
    averages = reduce_sum(precisions, -1) / raw.Minimum(relevant, k)
    count, total = _total("max_1", raw.OnesLike(averages), weights), _total("total", averages, weights)
    return derived(raw.DivNoNan, [total, count])


@export("contrib.metrics.streaming_sparse_average_precision_at_top_k")
def streaming_sparse_average_precision_at_top_k(
    top_k_predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with name_scope(name, "average_precision_at_top_k", [top_k_predictions, labels, weights]):
        best = cast(top_k_predictions, dtypes.int64)
        if not (k := best.shape.with_rank_at_least(1)[-1].value):
            raise ValueError(f"top_k_predictions needs a known last size, but has the shape {best.shape}")
        metric = _average_precision(labels, _label_rows(labels, best), best, k, weights)
        return published(metric, metrics_collections, updates_collections)
