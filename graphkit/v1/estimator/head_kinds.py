"""The heads for regression and classification, as classes and as the functions of `tf.contrib.estimator`."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.data.vocabularies import index_table_from_tensor
from graphkit.v1.estimator import signatures
from graphkit.v1.estimator.heads import MEAN, Head, MultiHead, Named, SingleHead, columns
from graphkit.v1.nn import cross_entropy
from graphkit.v1.nn.metrics.confusion import auc, precision, recall
from graphkit.v1.nn.metrics.means import accuracy, mean
from graphkit.v1.tensors.arrays import cast, to_float
from graphkit.v1.tensors.reductions import reduce_all, reduce_mean
from graphkit.v1.tensors.sparse import sparse_to_indicator


def _up_to(top: int, labels: Tensor) -> Tensor:
    known = reduce_all((to_float(labels) >= 0) & (to_float(labels) <= top))
    with control_dependencies([raw.Assert(known, f"Labels must be from 0 to {top}:", labels)]):
        return raw.Identity(labels)


def _sigmoid_losses(labels: Tensor, logits: Tensor) -> Tensor:
    return cross_entropy.sigmoid_cross_entropy_with_logits(labels=to_float(labels), logits=logits)


@export("estimator.RegressionHead")
class RegressionHead(SingleHead):
    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: Any = None,
        loss_reduction: str = MEAN,
        loss_fn: Any = None,
        inverse_link_fn: Any = None,
        name: str | None = None,
    ) -> None:
        if label_dimension < 1:
            raise ValueError(f"label_dimension must be positive, not {label_dimension} (at {user_line()})")
        super().__init__(label_dimension, weight_column, loss_reduction, loss_fn, name)
        self._inverse_link = inverse_link_fn

    def _predictions(self, logits: Tensor) -> Named:
        if self._inverse_link:
            return {"predictions": self._inverse_link(logits), "logits": logits}
        return {"predictions": logits}

    def _outputs(self, predictions: Named) -> Named:
        return {"regression": signatures.RegressionOutput(predictions["predictions"])}

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        return to_float(columns(labels, "labels", logits, [self.logits_dimension]))

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return raw.SquaredDifference(logits, labels)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        return {
            "label/mean": mean(labels, weights),
            "prediction/mean": mean(predictions["predictions"], weights),
        }


@export("estimator.PoissonRegressionHead")
class PoissonRegressionHead(RegressionHead):
    def __init__(
        self,
        label_dimension: int = 1,
        weight_column: Any = None,
        loss_reduction: str = MEAN,
        compute_full_loss: bool = True,
        name: str | None = None,
    ) -> None:
        loss = lambda labels, logits: cross_entropy.log_poisson_loss(labels, logits, compute_full_loss)
        super().__init__(label_dimension, weight_column, loss_reduction, loss, raw.Exp, name)


@export("estimator.LogisticRegressionHead")
class LogisticRegressionHead(RegressionHead):
    def __init__(
        self, weight_column: Any = None, loss_reduction: str = MEAN, name: str | None = None
    ) -> None:
        loss = lambda labels, logits: _sigmoid_losses(_up_to(1, labels), logits)
        super().__init__(1, weight_column, loss_reduction, loss, raw.Sigmoid, name)


class _Classifying(SingleHead):
    def __init__(self, width: int, n_classes: int, vocabulary: Any, thresholds: Any, *settings: Any) -> None:
        if n_classes is None or n_classes < 2 or (vocabulary is not None and len(vocabulary) != n_classes):
            raise ValueError(
                f"n_classes must be at least 2, and the length of any label_vocabulary, but is {n_classes} "
                f"(at {user_line()})"
            )
        if not all(0 < threshold < 1 for threshold in thresholds or ()):
            raise ValueError(f"thresholds must be between 0 and 1, not {thresholds} (at {user_line()})")
        super().__init__(width, *settings)
        self._n_classes, self._vocabulary = n_classes, vocabulary and list(vocabulary)
        self._thresholds = thresholds or ()

    def _names(self) -> Tensor:
        return constant(self._vocabulary or [str(i) for i in range(self._n_classes)])

    def _predictions(self, logits: Tensor) -> Named:
        ids = raw.ExpandDims(raw.ArgMax(logits, 1), -1)
        return {
            "logits": logits,
            "probabilities": raw.Softmax(logits),
            "class_ids": ids,
            "classes": raw.GatherV2(self._names(), ids, 0),
            "all_class_ids": raw.BroadcastTo(list(range(self._n_classes)), shape_of(logits)),
            "all_classes": raw.BroadcastTo(self._names(), shape_of(logits)),
        }

    def _outputs(self, predictions: Named) -> Named:
        scores = predictions["probabilities"]
        classes = raw.BroadcastTo(self._names(), shape_of(scores))
        return {"classification": signatures.ClassificationOutput(scores, classes)}

    def _ids(self, labels: Tensor) -> Tensor:
        if (labels.dtype == dtypes.string) != (self._vocabulary is not None):
            raise ValueError(f"String labels and a label_vocabulary go together (at {user_line()})")
        if self._vocabulary is not None:
            labels = index_table_from_tensor(tuple(self._vocabulary)).lookup(labels)
        return _up_to(self._n_classes - 1, labels)

    def _areas(self, labels: Tensor, chances: Tensor, weights: Tensor, ending: str = "") -> Named:
        method = "trapezoidal" if self._is_older else "careful_interpolation"
        return {
            f"auc{ending}": auc(labels, chances, weights),
            f"auc_precision_recall{ending}": auc(
                labels, chances, weights, curve="PR", summation_method=method
            ),
        }

    def _at_thresholds(self, labels: Tensor, chances: Tensor, weights: Tensor) -> Named:
        found = {}
        for threshold in self._thresholds:
            found[f"accuracy/positive_threshold_{threshold:g}"] = accuracy(
                to_float(labels), to_float(chances >= threshold), weights
            )
            for label, metric in (("precision", precision), ("recall", recall)):
                found[f"{label}/positive_threshold_{threshold:g}"] = metric(
                    labels, chances > threshold, weights
                )
        return found


@export("estimator.MultiClassHead")
class MultiClassHead(_Classifying):
    def __init__(
        self,
        n_classes: int,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = MEAN,
        loss_fn: Any = None,
        name: str | None = None,
    ) -> None:
        if n_classes == 2:
            raise ValueError(f"Two classes need a binary head (at {user_line()})")
        super().__init__(
            n_classes, n_classes, label_vocabulary, (), weight_column, loss_reduction, loss_fn, name
        )

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        ids = self._ids(columns(labels, "labels", logits, [1]))
        if not ids.dtype.is_integer:
            raise ValueError(f"The labels must be integers, not {ids.dtype.name} (at {user_line()})")
        return ids

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels[:, 0], logits=logits)
        return raw.ExpandDims(losses, -1)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        return {"accuracy": accuracy(labels, predictions["class_ids"], weights)}


@export("estimator.BinaryClassHead")
class BinaryClassHead(_Classifying):
    """One logit, which is that of the second class."""

    def __init__(
        self,
        weight_column: Any = None,
        thresholds: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = MEAN,
        loss_fn: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(1, 2, label_vocabulary, thresholds, weight_column, loss_reduction, loss_fn, name)

    def _predictions(self, logits: Tensor) -> Named:
        both = super()._predictions(raw.ConcatV2(raw.ZerosLike(logits), logits, 1))
        return {**both, "logits": logits, "logistic": raw.Sigmoid(logits)}

    def _outputs(self, predictions: Named) -> Named:
        return {
            **super()._outputs(predictions),
            "regression": signatures.RegressionOutput(predictions["logistic"]),
        }

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        return to_float(self._ids(columns(labels, "labels", logits, [1])))

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return _sigmoid_losses(labels, logits)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        chosen, chance, positives = predictions["class_ids"], predictions["logistic"], mean(labels, weights)
        return {
            "accuracy": accuracy(labels, chosen, weights),
            "accuracy_baseline": tuple(raw.Maximum(share, 1 - share) for share in positives),
            **self._areas(labels, chance, weights),
            "label/mean": positives,
            "precision": precision(labels, chosen, weights),
            "prediction/mean": mean(chance, weights),
            "recall": recall(labels, chosen, weights),
            **self._at_thresholds(labels, chance, weights),
        }


@export("estimator.MultiLabelHead")
class MultiLabelHead(_Classifying):
    def __init__(
        self,
        n_classes: int,
        weight_column: Any = None,
        thresholds: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        loss_reduction: str = MEAN,
        loss_fn: Any = None,
        classes_for_class_based_metrics: Any = None,
        name: str | None = None,
    ) -> None:
        settings = weight_column, loss_reduction, loss_fn, name
        super().__init__(n_classes, n_classes, label_vocabulary, thresholds, *settings)
        self._watched = [
            (self._vocabulary or []).index(given) if isinstance(given, str) else given
            for given in classes_for_class_based_metrics or ()
        ]
        if not set(self._watched) <= set(range(n_classes)):
            raise ValueError(f"{self._watched} are not all among {n_classes} classes (at {user_line()})")

    def _predictions(self, logits: Tensor) -> Named:
        return {"logits": logits, "probabilities": raw.Sigmoid(logits)}

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        if isinstance(labels, SparseTensor):
            ids = self._ids(labels.values) if labels.dtype == dtypes.string else labels.values
            ids = SparseTensor(labels.indices, _up_to(self._n_classes - 1, ids), labels.dense_shape)
            labels = cast(sparse_to_indicator(ids, self._n_classes), dtypes.int64)
        return _up_to(1, columns(labels, "labels", logits, [self._n_classes]))

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return reduce_mean(_sigmoid_losses(labels, logits), -1, keepdims=True)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        chances = predictions["probabilities"]
        found = self._areas(labels, chances, weights) | self._at_thresholds(labels, chances, weights)
        for i in self._watched:
            ending, chance = (
                f"/{self._vocabulary[i] if self._vocabulary else f'class{i}'}",
                chances[:, i, None],
            )
            found |= self._areas(labels[:, i, None], chance, weights, ending)
            found[f"probability_mean{ending}"] = mean(chance, weights)
        return found


def classification_head(
    n_classes: int, vocabulary: Sequence[str] | None, weight_column: Any, loss_reduction: str
) -> Head:
    if n_classes == 2:
        return BinaryClassHead(weight_column, None, vocabulary, loss_reduction).older()
    return MultiClassHead(n_classes, weight_column, vocabulary, loss_reduction).older()


def _define_older(name: str, kind: Any) -> None:
    """The functions take the parameters of the classes, but with weight_column before label_dimension."""
    parameters = [
        each.replace(default=f"weighted_{MEAN}") if each.name == "loss_reduction" else each
        for each in inspect.signature(kind).parameters.values()
    ]
    if parameters[0].name == "label_dimension":
        parameters[:2] = parameters[1::-1]
    signature = inspect.Signature(parameters)

    def head(*args: Any, **kwargs: Any) -> Head:
        return kind(**signature.bind(*args, **kwargs).arguments).older()

    vars(head)["__signature__"] = signature
    export_as(f"contrib.estimator.{name}_head", head)


_define_older("binary_classification", BinaryClassHead)
_define_older("logistic_regression", LogisticRegressionHead)
_define_older("multi", MultiHead)
_define_older("multi_class", MultiClassHead)
_define_older("multi_label", MultiLabelHead)
_define_older("poisson_regression", PoissonRegressionHead)
_define_older("regression", RegressionHead)
