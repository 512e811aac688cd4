"""Curves of a binary classifier and the areas under them, from histograms or from every prediction."""

from __future__ import annotations

import statistics
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.metrics.statistics import streaming_concat
from graphkit.v1.nn.metrics.streaming import aligned, metric_variable, weights_for
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.scopes import get_variable, variable_scope
from graphkit.v1.tensors import arrays, checks, indexing, math, segments
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tensors.reductions import cumsum, reduce_sum

_TINY = 1e-7


class PrecisionRecallData(NamedTuple):
    tp: Tensor
    fp: Tensor
    tn: Tensor
    fn: Tensor
    precision: Tensor
    recall: Tensor
    thresholds: Tensor


class AucData(NamedTuple):
    auc: Tensor
    lower: Tensor
    upper: Tensor


def _beaten(counts: Tensor) -> Tensor:
    """For each group of equal scores, from the highest, the share of `counts` above it. A tie is half."""
    return (cumsum(counts) - counts / 2) / reduce_sum(counts)


def _roc_area(positives: Tensor, negatives: Tensor) -> Tensor:
    return reduce_sum(_beaten(positives) * negatives) / reduce_sum(negatives)


@export("contrib.metrics.auc_using_histogram")
def auc_using_histogram(
    boolean_labels: Any,
    scores: Any,
    score_range: Any,
    nbins: int = 100,
    collections: Any = None,
    check_shape: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Operation]:
    collections = [GraphKeys.LOCAL_VARIABLES] if collections is None else collections
    with variable_scope(name, "auc_using_histogram"):
        labels, scores = aligned(boolean_labels, scores)
        if labels.dtype != dtypes.bool:
            raise ValueError(f"boolean_labels must be bool, not {labels.dtype.name}")
        totals, updates = [], []
        ranks = [checks.assert_rank(x, 1) for x in (labels, scores) if check_shape]
        with variable_scope(None, "hist_accumulate"):
            for label, chosen in (("hist_true_acc", labels), ("hist_false_acc", ~labels)):
                total = get_variable(label, [nbins], dtypes.int64, Zeros(), None, False, collections)
                with control_dependencies(ranks):
                    bins = segments.histogram_fixed_width_bins(scores, score_range, nbins)
                updates.append(
                    total.assign_add(segments.unsorted_segment_sum(arrays.to_int64(chosen), bins, nbins))
                )
                totals.append(arrays.to_double(total)[::-1])
        return arrays.to_float(_roc_area(*totals), "auc"), group(*updates, name="update_op")


def _flat(x: Any) -> Tensor:
    return arrays.reshape(arrays.to_double(x), [-1])


def _by_score(labels: Any, predictions: Any, weights: Any) -> tuple[Tensor, Tensor, Operation]:
    """The weights of the positives and of the negatives at each score so far, from the highest."""
    labels, predictions = aligned(labels, predictions)
    weights, labels = weights_for(predictions, weights, dtypes.float64), arrays.to_int64(labels)
    binary = raw.All(arrays.reshape((labels >= 0) & (labels <= 1), [-1]), [0])
    with control_dependencies([raw.Assert(binary, "Labels must be 0 or 1, but are", labels)]):
        rows = arrays.stack([_flat(x) for x in (predictions, labels, weights)], 1)
    stored, update = streaming_concat(rows)
    order = raw.TopKV2(stored[:, 0], arrays.shape(stored)[0])[1]
    scores, labels, weights = arrays.unstack(indexing.gather(stored, order), 3, 1)
    distinct, groups = raw.Unique(scores)
    positives, negatives = (
        segments.unsorted_segment_sum(weights * x, groups, arrays.size(distinct))
        for x in (labels, 1 - labels)
    )
    return positives, negatives, group(update)


def _if_both_seen(value: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
    return raw.SelectV2((reduce_sum(positives) > 0) & (reduce_sum(negatives) > 0), value, 0)


def _published(value: Any, update: Operation, values_key: Any, updates_key: Any) -> tuple[Any, Operation]:
    update.graph.add_to_collections(values_key or (), value)
    update.graph.add_to_collections(updates_key or (), update)
    return value, update


@export("contrib.metrics.streaming_dynamic_auc")
def streaming_dynamic_auc(
    labels: Any,
    predictions: Any,
    curve: str = "ROC",
    metrics_collections: Any = (),
    updates_collections: Any = (),
    name: str | None = None,
    weights: Any = None,
) -> tuple[Tensor, Operation]:
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be ROC or PR, not {curve!r}")
    with variable_scope(name, "dynamic_auc"):
        positives, negatives, update = _by_score(labels, predictions, weights)
        if curve == "ROC":
            area = _roc_area(positives, negatives)
        else:
            precision = arrays.pad(
                cumsum(positives) / cumsum(positives + negatives), [[1, 0]], constant_values=1
            )
            area = reduce_sum((precision[1:] + precision[:-1]) / 2 * positives) / reduce_sum(positives)
        area = _if_both_seen(area, positives, negatives)
        return _published(area, update, metrics_collections, updates_collections)


@export("contrib.metrics.auc_with_confidence_intervals")
def auc_with_confidence_intervals(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    alpha: float = 0.95,
    logit_transformation: bool = True,
    metrics_collections: Any = (),
    updates_collections: Any = (),
    name: str | None = None,
) -> tuple[AucData, Operation]:
    """DeLong's interval. It is zero until both classes have been seen."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, but is {alpha}")
    with variable_scope(name, "auc_with_confidence_intervals"):
        positives, negatives, update = _by_score(labels, predictions, weights)
        area, variance = _roc_area(positives, negatives), 0.0
        for counts, placements in ((negatives, _beaten(positives)), (positives, 1 - _beaten(negatives))):
            total = reduce_sum(counts)
            variance += reduce_sum(counts * (placements - area) ** 2) / (total - 1 + _TINY) / total
        margin = statistics.NormalDist().inv_cdf((1 + alpha) / 2) * math.sqrt(variance)
        if logit_transformation:
            centre, margin = math.log(area / (1 - area)), margin / (area * (1 - area))
            bounds = [raw.Sigmoid(centre - margin), raw.Sigmoid(centre + margin)]
        else:
            bounds = [area - margin, area + margin]
        bounds = [raw.SelectV2((area > 0) & (area < 1), bound, area) for bound in bounds]
        found = AucData(*(arrays.to_float(_if_both_seen(x, positives, negatives)) for x in (area, *bounds)))
        return _published(found, update, metrics_collections, updates_collections)


@export("contrib.metrics.precision_recall_at_equal_thresholds")
def precision_recall_at_equal_thresholds(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int | None = None,
    use_locking: Any = None,
    name: str | None = None,
) -> tuple[PrecisionRecallData, Operation]:
    count = 201 if num_thresholds is None else num_thresholds
    checks.assert_type(labels, dtypes.bool)
    with variable_scope(name, "precision_recall_at_equal_thresholds"):
        labels, scores = aligned(labels, convert_to_tensor(predictions))
        weights = weights_for(scores, weights, dtypes.float64)
        inside = raw.All(arrays.reshape((scores >= 0) & (scores <= 1), [-1]), [0])
        with control_dependencies([raw.Assert(inside, "predictions must be in [0, 1], but are", scores)]):
            bins = arrays.to_int32(math.floor(scores * (count - 1)))
        totals, updates = [], []
        for label, chosen in (("variables/tp_buckets", labels), ("variables/fp_buckets", ~labels)):
            total = metric_variable([count], dtypes.float64, name=label)
            amounts = weights * arrays.to_double(chosen)
            updates.append(total.assign_add(segments.unsorted_segment_sum(amounts, bins, count)))
            totals.append(cumsum(total, reverse=True))
        tp, fp = totals
        rates = tp / raw.Maximum(tp + fp, _TINY), tp / raw.Maximum(tp[0], _TINY)
        parts = tp, fp, fp[0] - fp, tp[0] - tp, *rates, math.linspace(0.0, 1.0, count)
        return PrecisionRecallData(*(arrays.cast(x, scores.dtype) for x in parts)), group(*updates)
