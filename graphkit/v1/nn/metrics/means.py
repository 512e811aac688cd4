"""Metrics that are means, and those that are means over classes."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.metrics.streaming import Metric, aligned, derived, published, ratio, running, weights_for
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import reduce_mean, reduce_sum


@export("metrics.mean")
def mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """A running weighted mean, as `(value, update_op)`.

    It counts all the batches since the local variables were initialized.
    """
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, dtypes.float32)
        weights = weights_for(values, weights)
        totals = running("total", reduce_sum(values * weights)), running("count", reduce_sum(weights))
        return published(derived(ratio, totals), metrics_collections, updates_collections)


@export("metrics.mean_tensor")
def mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, dtypes.float32)
        weights = weights_for(values, weights)
        total = running("total_tensor", values * weights, values.shape)
        return published(
            derived(ratio, [total, running("count_tensor", weights, values.shape)]),
            metrics_collections,
            updates_collections,
        )


@export("metrics.accuracy")
def accuracy(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The share of predictions that equal their labels, as `(value, update_op)`.

    It counts all the batches since the local variables were initialized.
    """
    labels, predictions = aligned(labels, predictions)
    right = raw.Equal(labels, cast(predictions, labels.dtype))
    return mean(right, weights, metrics_collections, updates_collections, name or "accuracy")


@export("metrics.percentage_below")
def percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    below = raw.Less(values, threshold)
    return mean(
        below, weights, metrics_collections, updates_collections, name or "percentage_below_threshold"
    )


@export("metrics.mean_absolute_error")
def mean_absolute_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    errors = raw.Abs(raw.Sub(*aligned(labels, predictions)))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_absolute_error")


@export("metrics.mean_squared_error")
def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    errors = raw.SquaredDifference(*aligned(labels, predictions))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_squared_error")


@export("metrics.root_mean_squared_error")
def root_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return published((raw.Sqrt(value), raw.Sqrt(update)), metrics_collections, updates_collections)


@export("metrics.mean_relative_error")
def mean_relative_error(
    labels: Any,
    predictions: Any,
    normalizer: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    errors = raw.DivNoNan(*aligned(raw.Abs(raw.Sub(*aligned(labels, predictions))), normalizer))
    return mean(errors, weights, metrics_collections, updates_collections, name or "mean_relative_error")


@export("metrics.mean_cosine_distance")
def mean_cosine_distance(
    labels: Any,
    predictions: Any,
    dim: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    cosines = reduce_sum(raw.Mul(*aligned(labels, predictions)), dim, keepdims=True)
    value, update = mean(cosines, weights, name=name or "mean_cosine_distance")
    return published((1 - value, 1 - update), metrics_collections, updates_collections)


def _flat_classes(labels: Any, predictions: Any, weights: Any, dtype: Any) -> tuple[Tensor, Tensor, Tensor]:
    labels, predictions = aligned(*[raw.Reshape(cast(x, dtypes.int64), [-1]) for x in (labels, predictions)])
    weights = raw.Reshape(cast(1 if weights is None else weights, dtype), [-1])
    return labels, predictions, weights_for(labels, weights, dtype)


def _tally(indices: list[Tensor], amounts: Tensor, num_classes: int) -> Tensor:
    """The amounts summed by class along each axis. A class out of range is an error."""
    shape = cast([num_classes] * len(indices), dtypes.int64)
    return raw.ScatterNd(raw.Pack(*indices, axis=1), amounts, shape)


@export("metrics.mean_per_class_accuracy")
def mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The update gives each class's accuracy."""
    with variable_scope(name, "mean_accuracy", [predictions, labels, weights]):
        labels, predictions, weights = _flat_classes(labels, predictions, weights, dtypes.float32)
        right = weights * cast(raw.Equal(labels, predictions), dtypes.float32)
        total = running("total", _tally([labels], weights, num_classes), [num_classes])
        count = running("count", _tally([labels], right, num_classes), [num_classes])
        value, update = derived(ratio, [count, total])
        return published(
            (reduce_mean(value, name="mean_accuracy"), update), metrics_collections, updates_collections
        )


@export("metrics.mean_iou")
def mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Classes that never occur are left out. The update gives the confusion matrix."""
    with variable_scope(name, "mean_iou", [predictions, labels, weights]):
        labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
        predictions.shape.assert_is_compatible_with(labels.shape)
        labels, predictions, weights = _flat_classes(labels, predictions, weights, dtypes.float64)
        batch = _tally([labels, predictions], weights, num_classes)
        matrix, update = running("total_confusion_matrix", batch, [num_classes] * 2)
        both = raw.Reshape(matrix, [-1])[:: num_classes + 1]
        union = reduce_sum(matrix, 0) + reduce_sum(matrix, 1) - both
        value = ratio(
            reduce_sum(ratio(both, union)), reduce_sum(cast(raw.NotEqual(union, 0), dtypes.float64))
        )
        return published(
            (cast(value, dtypes.float32, "value"), update), metrics_collections, updates_collections
        )
