"""Metrics of binary decisions, at one threshold or many."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.metrics.streaming import Metric, aligned, derived, published, ratio, running, weights_for
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import argmin, reduce_all, reduce_sum

# Each outcome's label and prediction, in the order in which their variables are made.
_OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}
_MARGIN = 1e-7


def _weighted(outcome: str, labels: Tensor, decisions: Tensor, weights: Tensor) -> Tensor:
    label, decision = _OUTCOMES[outcome]
    return raw.SelectV2(raw.Equal(labels, label) & raw.Equal(decisions, decision), weights, 0)


def outcome_count(
    outcome: str, labels: Any, predictions: Any, weights: Any, name: str | None = None
) -> Metric:
    with variable_scope(name, outcome, [predictions, labels, weights]):
        labels, decisions = aligned(cast(labels, dtypes.bool), cast(predictions, dtypes.bool))
        return running(
            "count", reduce_sum(_weighted(outcome, labels, decisions, weights_for(decisions, weights)))
        )


def threshold_counts(
    outcomes: Any, labels: Any, predictions: Any, thresholds: Sequence[float], weights: Any
) -> list[Metric]:
    """For each outcome, a running count at each threshold."""
    predictions = cast(predictions, dtypes.float32)
    check = raw.Assert(reduce_all((predictions >= 0) & (predictions <= 1)), "predictions must be in [0, 1]")
    with predictions.graph.control_dependencies([check]):
        labels, predictions = aligned(cast(labels, dtypes.bool), raw.Identity(predictions))
    labels, weights, predictions = (
        raw.Reshape(x, [1, -1]) for x in (labels, weights_for(predictions, weights), predictions)
    )
    decisions = predictions > np.array(thresholds, np.float32)[:, None]
    return [
        running(outcome, reduce_sum(_weighted(outcome, labels, decisions, weights), 1), [len(thresholds)])
        for outcome in outcomes
    ]


def _export(public: str, function: Callable[..., Metric]) -> Callable[..., Metric]:
    function.__name__ = function.__qualname__ = public
    return export(f"metrics.{public}")(function)


def _define_counts(outcome: str) -> None:
    def plain(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        return published(
            outcome_count(outcome, labels, predictions, weights, name),
            metrics_collections,
            updates_collections,
        )

    def at_thresholds(
        labels: Any,
        predictions: Any,
        thresholds: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with variable_scope(name, outcome, [predictions, labels, weights]):
            (counts,) = threshold_counts([outcome], labels, predictions, thresholds, weights)
            return published(counts, metrics_collections, updates_collections)

    _export(outcome, plain)
    _export(f"{outcome}_at_thresholds", at_thresholds)


for _outcome in _OUTCOMES:
    _define_counts(_outcome)


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return part / (part + rest + _MARGIN)


def _define_share(public: str, mistake: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    """The true positives' share of themselves and one kind of mistake."""
    outcomes = "true_positives", mistake

    def plain(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with variable_scope(name, public, [predictions, labels, weights]):
            counts = [outcome_count(outcome, labels, predictions, weights) for outcome in outcomes]
            return published(
                derived(lambda right, wrong: ratio(right, right + wrong), counts),
                metrics_collections,
                updates_collections,
            )

    def at_thresholds(
        labels: Any,
        predictions: Any,
        thresholds: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> Metric:
        with variable_scope(name, f"{public}_at_thresholds", [predictions, labels, weights]):
            counts = threshold_counts(outcomes, labels, predictions, thresholds, weights)
            return published(derived(_share, counts), metrics_collections, updates_collections)

    return _export(public, plain), _export(f"{public}_at_thresholds", at_thresholds)


precision, precision_at_thresholds = _define_share("precision", "false_positives")
recall, recall_at_thresholds = _define_share("recall", "false_negatives")


def _inner_thresholds(count: int) -> list[float]:
    return [i / (count - 1) for i in range(1, count - 1)]


def _interpolated_area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
    """The area under precision and recall, with the counts taken as linear between thresholds."""
    predicted = tp + fp
    gained, more, fewer = tp[:-1] - tp[1:], predicted[:-1], predicted[1:]
    slope = ratio(gained, more - fewer)
    growth = raw.SelectV2((more > 0) & (fewer > 0), ratio(more, fewer), 1)
    return reduce_sum(ratio(slope * (gained + (tp[1:] - slope * fewer) * raw.Log(growth)), (tp + fn)[1:]))


_HEIGHTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "trapezoidal": lambda a, b: (a + b) / 2,
    "careful_interpolation": lambda a, b: (a + b) / 2,
    "minoring": raw.Minimum,
    "majoring": raw.Maximum,
}


@export("metrics.auc")
def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Any = None,
) -> Metric:
    """The area under the ROC or precision-recall curve, as `(value, update_op)`, from a grid of thresholds.

    Predictions must lie from 0 to 1.
    """
    if curve not in ("ROC", "PR"):
        raise ValueError(f'curve must be "ROC" or "PR", not {curve!r}')
    if summation_method not in _HEIGHTS:
        raise ValueError(f"summation_method must be one of {list(_HEIGHTS)}, not {summation_method!r}")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        tiny = 1e-6
        found = (tp + tiny) / (tp + fn + tiny)
        x, y = (fp / (fp + tn + tiny), found) if curve == "ROC" else (found, (tp + tiny) / (tp + fp + tiny))
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    with variable_scope(name, "auc", [labels, predictions, weights]):
        inner = _inner_thresholds(num_thresholds) if thresholds is None else sorted(thresholds)
        counts = threshold_counts(_OUTCOMES, labels, predictions, [-_MARGIN, *inner, 1 + _MARGIN], weights)
        formula = _interpolated_area if (curve, summation_method) == ("PR", "careful_interpolation") else area
        return published(derived(formula, counts), metrics_collections, updates_collections)


def _nearest(rates: Tensor, target: float, what: str) -> Tensor:
    if not 0 <= target <= 1:
        raise ValueError(f"`{what}` must be in the range [0, 1], but is {target}")
    return argmin(raw.Abs(rates - convert_to_tensor(target, rates.dtype)), 0)


@export("metrics.sensitivity_at_specificity")
def sensitivity_at_specificity(
    labels: Any,
    predictions: Any,
    specificity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    def formula(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        return raw.GatherV2(_share(tp, fn), _nearest(_share(tn, fp), specificity, "specificity"), 0)

    with variable_scope(name, "sensitivity_at_specificity", [predictions, labels, weights]):
        thresholds = [-_MARGIN, *_inner_thresholds(num_thresholds), 1 + _MARGIN]
        counts = threshold_counts(_OUTCOMES, labels, predictions, thresholds, weights)
        return published(derived(formula, counts), metrics_collections, updates_collections)


@export("metrics.specificity_at_sensitivity")
def specificity_at_sensitivity(
    labels: Any,
    predictions: Any,
    sensitivity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> Metric:
    def formula(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        """Of thresholds that are equally near, the highest counts."""
        return raw.GatherV2(
            _share(tn, fp)[::-1], _nearest(_share(tp, fn)[::-1], sensitivity, "sensitivity"), 0
        )

    with variable_scope(name, "specificity_at_sensitivity", [predictions, labels, weights]):
        thresholds = [-_MARGIN, *_inner_thresholds(num_thresholds), 1 - _MARGIN]
        counts = threshold_counts(_OUTCOMES, labels, predictions, thresholds, weights)
        return published(derived(formula, counts), metrics_collections, updates_collections)
