"""Metrics of classifiers that `tf.metrics` lacks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.nn.metrics.confusion import outcome_count, threshold_counts
from graphkit.v1.nn.metrics.streaming import Metric, aligned, derived, published, ratio, running, weights_for
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors import arrays, math, segments
from graphkit.v1.tensors.arrays import ones_like, to_float
from graphkit.v1.tensors.reductions import argmax, argmin, count_nonzero, reduce_max, reduce_sum

_TINY = 1e-7
_RETRIEVAL = "true_positives", "false_positives", "false_negatives"


@export("contrib.metrics.accuracy")
def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> Tensor:
    """Of one batch: this keeps no totals."""
    if labels.dtype.is_floating or not labels.dtype.is_compatible_with(predictions.dtype):
        raise ValueError(
            f"Expected classes of one dtype, not {labels.dtype.name} and {predictions.dtype.name}"
        )
    with name_scope(name, "accuracy", [predictions, labels]):
        right = to_float(raw.Equal(predictions, labels))
        weights = ones_like(right) * (1.0 if weights is None else weights)
        return reduce_sum(right * weights) / reduce_sum(weights)


def _thresholds(count: int) -> list[float]:
    return [-_TINY, *np.linspace(0, 1, count)[1:-1], 1 + _TINY]


def _over_thresholds(
    default_name: str,
    given: Mapping[str, Any],
    formula: Callable[..., Tensor],
    outcomes: Sequence[str] = _RETRIEVAL,
) -> Metric:
    """A formula over the counts of some outcomes at each threshold. `given` holds the metric's arguments."""
    labels, predictions, weights = given["labels"], given["predictions"], given["weights"]
    thresholds = given["thresholds"] if "thresholds" in given else _thresholds(given["num_thresholds"])
    with variable_scope(given["name"], default_name, [predictions, labels, weights]):
        counts = threshold_counts(outcomes, labels, predictions, thresholds, weights)
        return published(derived(formula, counts), given["metrics_collections"], given["updates_collections"])


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return part / (part + rest + _TINY)


def _require_share(label: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"`{label}` must be in the range [0, 1], but is {value}")


@export("contrib.metrics.f1_score")
def f1_score(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """The best that any of the thresholds gives."""

    def best(tp: Tensor, fp: Tensor, fn: Tensor) -> Tensor:
        precision, recall = _share(tp, fp), _share(tp, fn)
        return reduce_max(2 * precision * _share(recall, precision))

    return _over_thresholds("f1", locals(), best)


@export("contrib.metrics.recall_at_precision")
def recall_at_precision(
    labels: Any,
    predictions: Any,
    precision: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
    strict_mode: bool = False,
) -> Metric:
    """At the nearest precision, or with `strict_mode` at the nearest that is no lower."""
    _require_share("precision", precision)

    def recall(tp: Tensor, fp: Tensor, fn: Tensor) -> Tensor:
        excess = _share(tp, fp) - precision
        at = argmax(1 / (excess + _TINY)) if strict_mode else argmin(math.abs(excess))
        found = _share(tp, fn)[at]
        return found * to_float(excess[at] >= 0) if strict_mode else found

    return _over_thresholds("recall_at_precision", locals(), recall)


@export("contrib.metrics.precision_at_recall")
def precision_at_recall(
    labels: Any,
    predictions: Any,
    target_recall: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    _require_share("target_recall", target_recall)

    def precision(tp: Tensor, fp: Tensor, fn: Tensor) -> Tensor:
        return ((tp + _TINY) / (tp + fp + _TINY))[count_nonzero(_share(tp, fn) >= target_recall) - 1]

    return _over_thresholds("precision_at_recall", locals(), precision)


@export("contrib.metrics.streaming_curve_points")
def streaming_curve_points(
    labels: Any = None,
    predictions: Any = None,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
) -> Metric:
    if curve not in ("ROC", "PR"):
        raise ValueError(f'curve must be "ROC" or "PR", not {curve!r}')

    def points(tp: Tensor, fp: Tensor, fn: Tensor, tn: Tensor) -> Tensor:
        recall, precision = ((tp + 1e-6) / (tp + wrong + 1e-6) for wrong in (fn, fp))
        return arrays.stack([fp / (fp + tn + 1e-6), recall] if curve == "ROC" else [recall, precision], 1)

    return _over_thresholds("curve_points", locals(), points, [*_RETRIEVAL, "true_negatives"])


def _define_rate(rate: str, outcomes: Sequence[str]) -> Any:
    def plain(
        predictions: Any,
        labels: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with variable_scope(name, rate, [predictions, labels, weights]):
            counts = [outcome_count(outcome, labels, predictions, weights) for outcome in outcomes]
            share = derived(lambda wrong, right: ratio(wrong, wrong + right), counts)
            return published(share, metrics_collections, updates_collections)

    def at_thresholds(
        predictions: Any,
        labels: Any,
        thresholds: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        return _over_thresholds(f"{rate}_at_thresholds", locals(), _share, outcomes)

    export_as(f"contrib.metrics.streaming_{rate}", plain)
    export_as(f"contrib.metrics.streaming_{rate}_at_thresholds", at_thresholds)


_define_rate("false_positive_rate", ["false_positives", "true_negatives"])
_define_rate("false_negative_rate", ["false_negatives", "true_positives"])


@export("contrib.metrics.cohen_kappa")
def cohen_kappa(
    labels: Any,
    predictions_idx: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    """How far the agreement exceeds that of chance."""
    if num_classes < 2:
        raise ValueError(f"num_classes must be at least 2, not {num_classes}")

    def kappa(agreed: Tensor, predicted: Tensor, labelled: Tensor) -> Tensor:
        total = reduce_sum(predicted)
        by_chance = raw.DivNoNan(reduce_sum(predicted * labelled), total)
        return raw.DivNoNan(reduce_sum(agreed) - by_chance, total - by_chance)

    with variable_scope(name, "cohen_kappa", [labels, predictions_idx, weights]):
        labels, predictions = aligned(labels, predictions_idx)
        table = segments.confusion_matrix(
            labels,
            predictions,
            num_classes,
            dtypes.float64,
            weights=weights_for(labels, weights, dtypes.float64),
        )
        amounts = {"po": raw.DiagPart(table), "pe_row": reduce_sum(table, 0), "pe_col": reduce_sum(table, 1)}
        totals = [running(label, amount, [num_classes]) for label, amount in amounts.items()]
        return published(derived(kappa, totals), metrics_collections, updates_collections)
