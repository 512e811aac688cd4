"""Running counts, covariances and concatenations."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.layers.utils import known_size
from graphkit.v1.nn.metrics.streaming import (
    Metric,
    aligned,
    derived,
    metric_variable,
    published,
    running,
    weights_for,
)
from graphkit.v1.state.assignments import assign
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import concat, identity, to_float
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.reductions import reduce_sum


@export("contrib.metrics.count")
def count(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "count", [values, weights]):
        total = running("count", reduce_sum(weights_for(convert_to_tensor(values), weights)))
        return published(total, metrics_collections, updates_collections)


def _sample_covariance(count: Tensor, comoment: Tensor) -> Tensor:
    return raw.SelectV2(count > 1, comoment / (count - 1), np.nan)


@export("contrib.metrics.streaming_covariance")
def streaming_covariance(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """Merges each batch's centred sums into the running ones, so large means cost no precision."""
    with variable_scope(name, "covariance", [predictions, labels, weights]):
        y, x = aligned(to_float(labels), to_float(predictions))
        weights = weights_for(y, weights)
        size = reduce_sum(weights)
        counts = running("count", size)
        share = raw.DivNoNan(size, counts[1])
        residuals, between, moves = weights, (counts[1] - size) * share, []
        for label, values in (("mean_prediction", x), ("mean_label", y)):
            mean, batch_mean = (
                metric_variable([], dtypes.float32, name=label),
                raw.DivNoNan(reduce_sum(values * weights), size),
            )
            shift = batch_mean - mean
            residuals, between = residuals * (values - batch_mean), between * shift
            moves.append(mean.assign_add(shift * share))
        comoments = running("comoment", with_dependencies(moves, reduce_sum(residuals) + between))
        return published(
            derived(_sample_covariance, [counts, comoments]), metrics_collections, updates_collections
        )


@export("contrib.metrics.streaming_pearson_correlation")
def streaming_pearson_correlation(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "pearson_r", [predictions, labels, weights]):
        y, x = aligned(labels, predictions)
        pairs = {"covariance": (x, y), "variance_predictions": (x, x), "variance_labels": (y, y)}
        parts = [streaming_covariance(*pair, weights, name=label) for label, pair in pairs.items()]
        correlation = derived(lambda xy, xx, yy: xy / (math.sqrt(xx) * math.sqrt(yy)), parts)
        return published(correlation, metrics_collections, updates_collections)


@export("contrib.metrics.streaming_concat")
def streaming_concat(
    values: Any,
    axis: int = 0,
    max_size: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """All the values so far, or the first `max_size`. The update gives their number."""
    with variable_scope(name, "streaming_concat", [values]):
        values = convert_to_tensor(values)
        rank = values.shape.ndims or 0
        if not -rank <= axis < rank:
            raise ValueError(f"Values of shape {values.shape} have no axis {axis}")
        axis %= rank
        empty = [0 if at == axis else known_size(values.shape, at) for at in range(rank)]
        stored = metric_variable(empty, values.dtype, validate_shape=False, name="array")
        so_far = identity(stored, "concat")
        so_far.set_shape([None if at == axis else size for at, size in enumerate(empty)])
        joined = concat([so_far, values], axis)[(slice(None),) * axis + (slice(max_size),)]
        size = with_dependencies([assign(stored, joined, validate_shape=False)], arrays.shape(joined)[axis])
        return published((so_far, size), metrics_collections, updates_collections)
