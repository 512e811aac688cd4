"""The `streaming_*` metrics that are those of `tf.metrics`, with the predictions before the labels."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from inspect import Signature
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as, exports
from graphkit.v1.nn.metrics import confusion, means, ranking  # noqa: F401
from graphkit.v1.nn.metrics.streaming import Metric
from graphkit.v1.tensors import segments
from graphkit.v1.tensors.sorting import in_top_k

_OUTCOMES = "true_positives", "true_negatives", "false_positives", "false_negatives"
_SAME_NAME = (
    *"accuracy auc mean mean_absolute_error mean_cosine_distance mean_iou mean_relative_error".split(),
    *"mean_squared_error mean_tensor root_mean_squared_error sensitivity_at_specificity".split(),
    *"specificity_at_sensitivity sparse_average_precision_at_k sparse_precision_at_k".split(),
    *(name + ending for name in ("precision", "recall", *_OUTCOMES) for ending in ("", "_at_thresholds")),
)


def _define(name: str, core: Callable[..., Metric]) -> Any:
    parameters = list(inspect.signature(core).parameters.values())
    if parameters[0].name == "labels":
        parameters[:2] = parameters[1::-1]
    signature = Signature(parameters)

    def metric(*args: Any, **kwargs: Any) -> Metric:
        return core(**signature.bind(*args, **kwargs).arguments)

    vars(metric)["__signature__"] = signature
    export_as(f"contrib.metrics.streaming_{name}", metric)


for _name in _SAME_NAME:
    _define(_name, exports[f"metrics.{_name}"])
_define("percentage_less", means.percentage_below)
_define("sparse_recall_at_k", ranking.recall_at_k)


@export("contrib.metrics.streaming_recall_at_k")
def streaming_recall_at_k(
    predictions: Any,
    labels: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    hits = in_top_k(predictions, labels, k)
    return means.mean(hits, weights, metrics_collections, updates_collections, name or f"recall_at_{k}")


@export("contrib.metrics.streaming_sparse_precision_at_top_k")
def streaming_sparse_precision_at_top_k(
    top_k_predictions: Any,
    labels: Any,
    class_id: Any = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    return ranking.precision_at_top_k(
        labels, top_k_predictions, None, class_id, weights, metrics_collections, updates_collections, name
    )


@export("contrib.metrics.sparse_recall_at_top_k")
def sparse_recall_at_top_k(
    labels: Any,
    top_k_predictions: Any,
    class_id: Any = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    return ranking.recall_at_top_k(
        labels, top_k_predictions, None, class_id, weights, metrics_collections, updates_collections, name
    )


@export("contrib.metrics.confusion_matrix")
def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    return segments.confusion_matrix(**locals())


@export("contrib.metrics.aggregate_metrics")
def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[Any], list[Any]]:
    if not value_update_tuples:
        raise ValueError("aggregate_metrics needs at least one metric")
    values, updates = zip(*value_update_tuples)
    return list(values), list(updates)


@export("contrib.metrics.aggregate_metric_map")
def aggregate_metric_map(names_to_tuples: Mapping[str, Metric]) -> tuple[dict[str, Any], dict[str, Any]]:
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))
