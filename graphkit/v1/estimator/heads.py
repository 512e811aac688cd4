"""Heads: from a model's logits to its predictions, loss, metrics and signatures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.data.vocabularies import index_table_from_tensor
from graphkit.v1.estimator import signatures
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.nn import cross_entropy
from graphkit.v1.nn.losses import compute_weighted_loss
from graphkit.v1.nn.metrics.confusion import auc, precision, recall
from graphkit.v1.nn.metrics.means import accuracy, mean
from graphkit.v1.summary.values import scalar
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tensors.reductions import reduce_sum

Named = dict[str, Any]


def _columns(value: Any, what: str, logits: Tensor, widths: Sequence[int]) -> Tensor:
    """Labels or weights as a matrix, with a row for each row of the logits."""
    if value is None:
        raise ValueError(f"The input function must give {what} (at {user_line()})")
    value = convert_to_tensor(value)
    value = raw.ExpandDims(value, -1) if value.spec.rank == 1 else value
    width = value.shape.with_rank(2)[1].value
    if width not in (*widths, None):
        raise ValueError(
            f"The {what} need {widths[0]} columns, but have the shape {value.shape} (at {user_line()})"
        )
    rows = shape_of(value)[0], shape_of(logits)[0]
    with control_dependencies(
        [raw.Assert(raw.Equal(*rows), f"The {what} and the features differ in batch size:", *rows)]
    ):
        return raw.EnsureShape(value, shape=(None, width or widths[0]))


class Head:
    def __init__(self, logits_dimension: int, weight_column: Any, loss_reduction: str) -> None:
        if loss_reduction == "none":
            raise ValueError(f"loss_reduction must reduce the loss to a scalar (at {user_line()})")
        self.logits_dimension, self._loss_reduction = logits_dimension, loss_reduction
        self._weight_column = weight_column
        self._weight_key = getattr(weight_column, "key", weight_column)

    def _predictions(self, logits: Tensor) -> Named:
        raise NotImplementedError

    def _outputs(self, predictions: Named) -> Named:
        """The export outputs other than `predict`, the default one first."""
        raise NotImplementedError

    def _losses(self, labels: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The labels as numbers, and the loss of each."""
        raise NotImplementedError

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        raise NotImplementedError

    def _weights(self, features: Mapping[str, Any], losses: Tensor) -> Tensor:
        if self._weight_key is None:
            return raw.OnesLike(losses)
        if self._weight_key not in features:
            raise ValueError(
                f"The weight column '{self._weight_key}' is not among the features (at {user_line()})"
            )
        normalize = getattr(self._weight_column, "normalizer_fn", None) or convert_to_tensor
        weights = _columns(
            normalize(features[self._weight_key]), "weights", losses, (1, losses.shape[1].value)
        )
        return cast(weights, dtypes.float32) * raw.OnesLike(losses)

    def create_estimator_spec(
        self,
        features: Mapping[str, Any],
        mode: str,
        logits: Tensor,
        labels: Any,
        train_op_fn: Callable[[Tensor], Any],
    ) -> EstimatorSpec:
        with name_scope("head"):
            predictions = self._predictions(logits)
            if mode == ModeKeys.PREDICT:
                outputs = {**self._outputs(predictions), "predict": signatures.PredictOutput(predictions)}
                outputs[signatures.DEFAULT_SIGNATURE] = next(iter(outputs.values()))
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            labels, losses = self._losses(labels, logits)
            weights = self._weights(features, losses)
            loss = compute_weighted_loss(losses, weights, reduction=self._loss_reduction)
            if mode == ModeKeys.EVAL:
                metrics = {
                    "average_loss": mean(losses, weights),
                    **self._metrics(labels, predictions, weights),
                }
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
            train_op = group(train_op_fn(loss), *loss.graph.get_collection(GraphKeys.UPDATE_OPS))
        with name_scope(""):
            scalar("loss", loss)
            scalar("average_loss", reduce_sum(losses * weights) / reduce_sum(weights))
        return EstimatorSpec(mode, predictions, loss, train_op)


class RegressionHead(Head):
    def _predictions(self, logits: Tensor) -> Named:
        return {"predictions": logits}

    def _outputs(self, predictions: Named) -> Named:
        return {"regression": signatures.RegressionOutput(predictions["predictions"])}

    def _losses(self, labels: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
        labels = cast(_columns(labels, "labels", logits, [self.logits_dimension]), dtypes.float32)
        return labels, raw.SquaredDifference(logits, labels)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        return {
            "label/mean": mean(labels, weights),
            "prediction/mean": mean(predictions["predictions"], weights),
        }


class _MultiClassHead(Head):
    def __init__(self, n_classes: int, vocabulary: Sequence[str] | None, *settings: Any) -> None:
        super().__init__(1 if n_classes == 2 else n_classes, *settings)
        self._n_classes, self._vocabulary = n_classes, vocabulary

    def _predictions(self, logits: Tensor) -> Named:
        names = constant(self._vocabulary or [str(i) for i in range(self._n_classes)])
        ids = raw.ExpandDims(raw.ArgMax(logits, 1), -1)
        return {
            "logits": logits,
            "probabilities": raw.Softmax(logits),
            "class_ids": ids,
            "classes": raw.GatherV2(names, ids, 0),
            "all_class_ids": raw.BroadcastTo(list(range(self._n_classes)), shape_of(logits)),
            "all_classes": raw.BroadcastTo(names, shape_of(logits)),
        }

    def _outputs(self, predictions: Named) -> Named:
        scores, classes = predictions["probabilities"], predictions["all_classes"]
        return {"classification": signatures.ClassificationOutput(scores, classes)}

    def _label_ids(self, labels: Any, logits: Tensor) -> Tensor:
        labels = _columns(labels, "labels", logits, [1])
        if (labels.dtype == dtypes.string) != (self._vocabulary is not None):
            raise ValueError(f"String labels and a label_vocabulary go together (at {user_line()})")
        if self._vocabulary is not None:
            labels = index_table_from_tensor(tuple(self._vocabulary)).lookup(labels)
        numbers = cast(labels, dtypes.float32)
        known = raw.All((numbers >= 0) & (numbers <= self._n_classes - 1), [0, 1])
        with control_dependencies(
            [raw.Assert(known, f"Labels must name one of {self._n_classes} classes:", labels)]
        ):
            return raw.Identity(labels)

    def _losses(self, labels: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
        ids = self._label_ids(labels, logits)
        if not ids.dtype.is_integer:
            raise ValueError(f"The labels must be integers, not {ids.dtype.name} (at {user_line()})")
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=ids[:, 0], logits=logits)
        return ids, raw.ExpandDims(losses, -1)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        return {"accuracy": accuracy(labels, predictions["class_ids"], weights)}


class _BinaryHead(_MultiClassHead):
    """One logit, which is that of the second class."""

    def _predictions(self, logits: Tensor) -> Named:
        both = super()._predictions(raw.ConcatV2(raw.ZerosLike(logits), logits, 1))
        return {**both, "logits": logits, "logistic": raw.Sigmoid(logits)}

    def _outputs(self, predictions: Named) -> Named:
        return {
            **super()._outputs(predictions),
            "regression": signatures.RegressionOutput(predictions["logistic"]),
        }

    def _losses(self, labels: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
        labels = cast(self._label_ids(labels, logits), dtypes.float32)
        return labels, cross_entropy.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)

    def _metrics(self, labels: Tensor, predictions: Named, weights: Tensor) -> Named:
        chosen, chance, positives = predictions["class_ids"], predictions["logistic"], mean(labels, weights)
        return {
            **super()._metrics(labels, predictions, weights),
            "accuracy_baseline": tuple(raw.Maximum(share, 1 - share) for share in positives),
            "auc": auc(labels, chance, weights),
            "auc_precision_recall": auc(labels, chance, weights, curve="PR"),
            "label/mean": positives,
            "precision": precision(labels, chosen, weights),
            "prediction/mean": mean(chance, weights),
            "recall": recall(labels, chosen, weights),
        }


def classification_head(
    n_classes: int, vocabulary: Sequence[str] | None, weight_column: Any, loss_reduction: str
) -> Head:
    if n_classes is None or n_classes < 2 or (vocabulary is not None and len(vocabulary) != n_classes):
        raise ValueError(
            f"n_classes must be at least 2, and the length of any label_vocabulary, but is {n_classes} "
            f"(at {user_line()})"
        )
    kind = _BinaryHead if n_classes == 2 else _MultiClassHead
    return kind(n_classes, vocabulary and list(vocabulary), weight_column, loss_reduction)
