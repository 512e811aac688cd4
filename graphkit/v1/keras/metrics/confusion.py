"""Metrics that count true and false positives and negatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.keras.metrics.base import Metric, metric
from graphkit.v1.layers.config import epsilon
from graphkit.v1.nn import weights
from graphkit.v1.tensors import arrays, control_flow, diagonals, indexing, math, segments, sorting
from graphkit.v1.tensors.arithmetic import div_no_nan, maximum, minimum, not_equal
from graphkit.v1.tensors.reductions import argmin, reduce_all, reduce_sum

_BELOW_ALL = -1e10
_CELLS = {  # The label and the prediction that each count is of.
    "true_positives": (True, True),
    "true_negatives": (False, False),
    "false_positives": (False, True),
    "false_negatives": (True, False),
}


def _checked(thresholds: Any, default: float = 0.5) -> list[float]:
    if thresholds is None:
        return [default]
    listed = np.ravel(thresholds).tolist()
    if not all(0 <= threshold <= 1 for threshold in listed):
        raise ValueError(f"Threshold values must be in [0, 1], got {thresholds}")
    return listed


def _share(part: Any, rest: Any) -> Tensor:
    return div_no_nan(part, part + rest)


class _Counts(Metric):
    """Keeps some cells of the confusion matrix, for each of some thresholds."""

    top_k = class_id = None
    true_positives: Any
    true_negatives: Any
    false_positives: Any
    false_negatives: Any

    def _count(self, thresholds: list[float], cells: dict[str, str], /, **settings: Any) -> None:
        """`cells` maps each variable's name to the cell that it counts. `settings` is the configuration."""
        self.thresholds, self._cells, self._settings = thresholds, cells, settings
        for name in cells:
            setattr(self, name, self._zeros(name, [len(thresholds)]))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._settings}

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        y_true, y_pred = self._paired(y_true, y_pred)
        y_pred.shape.assert_is_compatible_with(y_true.shape)
        weight = weights.fitted(
            arrays.cast(1 if sample_weight is None else sample_weight, self.dtype), y_pred
        )
        weight = weights.broadcast_weights(weight, y_pred)
        in_range = reduce_all((y_pred >= 0) & (y_pred <= 1))
        check = control_flow.Assert(in_range, [f"The metric {self.name} needs predictions in [0, 1]"])
        if self.top_k is not None:
            best = sorting.top_k(y_pred, self.top_k).indices
            chosen = reduce_sum(indexing.one_hot(best, arrays.shape(y_pred)[-1], dtype=self.dtype), -2)
            y_pred = y_pred * chosen + _BELOW_ALL * (1 - chosen)
        columns = [y_true, y_pred, weight]
        if self.class_id is not None:
            columns = [x[..., self.class_id] for x in columns]
        y_true, y_pred, weight = (arrays.reshape(x, [-1, 1]) for x in columns)
        labelled, predicted = not_equal(y_true, 0), y_pred > np.array(self.thresholds, self.dtype)
        updates = []
        with y_pred.graph.control_dependencies([check]):
            for name, cell in self._cells.items():
                label, prediction = _CELLS[cell]
                hits = (labelled if label else ~labelled) & (predicted if prediction else ~predicted)
                updates.append(
                    getattr(self, name).assign_add(reduce_sum(arrays.cast(hits, self.dtype) * weight, 0))
                )
        return control_flow.group(*updates)

    def _per_threshold(self, values: Any) -> Tensor:
        return values[0] if len(self.thresholds) == 1 else arrays.identity(values)

    def _recall(self) -> Tensor:
        return _share(self.true_positives, self.false_negatives)

    def _precision(self) -> Tensor:
        return _share(self.true_positives, self.false_positives)

    def _specificity(self) -> Tensor:
        return _share(self.true_negatives, self.false_positives)


def _named(*cells: str) -> dict[str, str]:
    return {cell: cell for cell in cells}


class _OneCell(_Counts):
    accumulator: Any
    _cell: str

    def __init__(self, thresholds: Any = None, name: Any = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self._count(_checked(thresholds), {"accumulator": self._cell}, thresholds=thresholds)

    def result(self) -> Tensor:
        return self._per_threshold(self.accumulator)


@metric
class TruePositives(_OneCell):
    _cell = "true_positives"


@metric
class TrueNegatives(_OneCell):
    _cell = "true_negatives"


@metric
class FalsePositives(_OneCell):
    _cell = "false_positives"


@metric
class FalseNegatives(_OneCell):
    _cell = "false_negatives"


class _HitRate(_Counts):
    """The share of true positives among them and one kind of mistake."""

    _mistakes: str

    def __init__(
        self,
        thresholds: Any = None,
        top_k: Any = None,
        class_id: Any = None,
        name: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name, dtype)
        self.top_k, self.class_id = top_k, class_id
        limits = _checked(thresholds, 0.5 if top_k is None else _BELOW_ALL)
        cells = _named("true_positives", self._mistakes)
        self._count(limits, cells, thresholds=thresholds, top_k=top_k, class_id=class_id)

    def result(self) -> Tensor:
        return self._per_threshold(_share(self.true_positives, getattr(self, self._mistakes)))


@metric
class Precision(_HitRate):
    _mistakes = "false_positives"


@metric
class Recall(_HitRate):
    _mistakes = "false_negatives"


class _AtTarget(_Counts):
    """One rate, at the threshold where another is nearest to a target."""

    def _aim(self, key: str, target: float, num_thresholds: int) -> None:
        if not 0 <= target <= 1 or num_thresholds <= 0:
            raise ValueError(
                f"`{key}` must be in [0, 1] and `num_thresholds` positive, got {target} and {num_thresholds}"
            )
        settings = {"num_thresholds": num_thresholds, key: target}
        vars(self).update(settings, value=target)
        thresholds = [0.5] if num_thresholds == 1 else np.linspace(0, 1, num_thresholds).tolist()
        self._count(thresholds, _named(*_CELLS), **settings)


@metric
class SensitivityAtSpecificity(_AtTarget):
    specificity: float

    def __init__(
        self, specificity: float, num_thresholds: int = 200, name: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(name, dtype)
        self._aim("specificity", specificity, num_thresholds)

    def result(self) -> Tensor:
        return indexing.gather(self._recall(), argmin(math.abs(self._specificity() - self.specificity), 0))


@metric
class SpecificityAtSensitivity(_AtTarget):
    sensitivity: float

    def __init__(
        self, sensitivity: float, num_thresholds: int = 200, name: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(name, dtype)
        self._aim("sensitivity", sensitivity, num_thresholds)

    def result(self) -> Tensor:
        return indexing.gather(self._specificity(), argmin(math.abs(self._recall() - self.sensitivity), 0))


_HEIGHTS = {"interpolation": lambda a, b: (a + b) / 2, "minoring": minimum, "majoring": maximum}


@metric
class AUC(_Counts):
    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        summation_method: str = "interpolation",
        name: Any = None,
        dtype: Any = None,
        thresholds: Any = None,
    ) -> None:
        self.curve, self.summation_method = curve.upper(), summation_method.lower()
        if self.curve not in ("ROC", "PR"):
            raise ValueError(f"`curve` must be 'ROC' or 'PR', got {curve!r}")
        if self.summation_method not in _HEIGHTS:
            raise ValueError(f"`summation_method` must be one of {list(_HEIGHTS)}, got {summation_method!r}")
        if thresholds is None and num_thresholds <= 1:
            raise ValueError(f"`num_thresholds` must be above 1, got {num_thresholds}")
        super().__init__(name, dtype)
        inner = np.linspace(0, 1, num_thresholds)[1:-1] if thresholds is None else np.sort(thresholds)
        self.num_thresholds = len(inner) + 2
        self._count(
            [-epsilon(), *inner.tolist(), 1 + epsilon()],
            _named(*_CELLS),
            num_thresholds=self.num_thresholds,
            curve=self.curve,
            summation_method=self.summation_method,
            thresholds=inner.tolist(),
        )

    def interpolate_pr_auc(self) -> Tensor:
        """The area when true positives vary linearly with predicted positives between thresholds."""
        hits, chosen = self.true_positives, self.true_positives + self.false_positives
        gained = hits[:-1] - hits[1:]
        slope = div_no_nan(gained, maximum(chosen[:-1] - chosen[1:], 0))
        intercept = hits[1:] - slope * chosen[1:]
        growth = div_no_nan(chosen[:-1], chosen[1:])
        growth = indexing.where(growth > 0, growth, arrays.ones_like(growth))
        areas = slope * (gained + intercept * math.log(growth))
        return reduce_sum(div_no_nan(areas, maximum(hits[1:] + self.false_negatives[1:], 0)))

    def result(self) -> Tensor:
        if self.curve == "ROC":
            x, y = _share(self.false_positives, self.true_negatives), self._recall()
        elif self.summation_method == "interpolation":
            return self.interpolate_pr_auc()
        else:
            x, y = self._recall(), self._precision()
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[self.summation_method](y[:-1], y[1:]))


@metric
class MeanIoU(Metric):
    def __init__(self, num_classes: int, name: Any = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.num_classes = num_classes
        self.total_cm = self._zeros("total_confusion_matrix", [num_classes] * 2, dtypes.float64)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_classes": self.num_classes}

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        y_true, y_pred = arrays.reshape(y_true, [-1]), arrays.reshape(y_pred, [-1])
        if sample_weight is not None:
            sample_weight = arrays.reshape(sample_weight, [-1])
        counts = segments.confusion_matrix(
            y_true, y_pred, self.num_classes, dtypes.float64, None, sample_weight
        )
        return self.total_cm.assign_add(counts)

    def result(self) -> Tensor:
        counts = arrays.cast(self.total_cm, self.dtype)
        both = diagonals.diag_part(counts)
        either = reduce_sum(counts, 0) + reduce_sum(counts, 1) - both
        present = reduce_sum(arrays.cast(not_equal(either, 0), self.dtype))
        return div_no_nan(reduce_sum(div_no_nan(both, either)), present)
