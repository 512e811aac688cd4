"""What every head does: from a model's logits to its predictions, loss, metrics and signatures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from graphkit.graph import dtypes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.estimator import signatures
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.nn.losses import compute_weighted_loss
from graphkit.v1.nn.metrics.means import mean
from graphkit.v1.platform.util.inspection import fn_args
from graphkit.v1.summary.values import scalar
from graphkit.v1.tensors.arrays import cast, split
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tensors.reductions import reduce_sum
from graphkit.v1.train.global_step import get_global_step

Named = dict[str, Any]
MEAN = "sum_over_batch_size"
_REDUCTIONS = {MEAN: "weighted_sum_over_batch_size", "sum": "weighted_sum"}


class LossSpec(NamedTuple):
    training_loss: Any
    unreduced_loss: Any
    weights: Any
    processed_labels: Any


def columns(value: Any, what: str, logits: Tensor, widths: Sequence[int]) -> Tensor:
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


@export("estimator.Head")
class Head:
    """A subclass gives `_spec`, from the logits and a function that makes the training op."""

    name: Any
    logits_dimension: Any

    def _spec(self, features: Any, mode: str, logits: Any, labels: Any, penalties: Any, train: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define create_estimator_spec")

    def create_estimator_spec(
        self,
        features: Any,
        mode: str,
        logits: Any,
        labels: Any = None,
        optimizer: Any = None,
        trainable_variables: Any = None,
        train_op_fn: Callable[[Tensor], Any] | None = None,
        update_ops: Any = None,
        regularization_losses: Any = None,
    ) -> EstimatorSpec:
        def train(loss: Tensor) -> Any:
            if (optimizer is None) == (train_op_fn is None):
                raise ValueError(f"Training needs either an optimizer or a train_op_fn (at {user_line()})")
            if train_op_fn is not None:
                step = train_op_fn(loss)
            elif hasattr(optimizer, "get_updates"):
                if not trainable_variables:
                    raise ValueError(f"A Keras optimizer needs trainable_variables (at {user_line()})")
                step = optimizer.get_updates(loss, trainable_variables)
            else:
                step = optimizer.minimize(loss, get_global_step(), trainable_variables)
            collected = loss.graph.get_collection(GraphKeys.UPDATE_OPS) if self._is_older else ()
            return group(step, *(update_ops or ()), *collected)

        return self._spec(features, mode, logits, labels, regularization_losses, train)

    _is_older = False

    def older(self) -> Self:
        """As in `tf.contrib` and the ready-made estimators: it runs the graph's update ops, and has
        trapezoids under its curve of precision."""
        self._is_older = True
        return self


class SingleHead(Head):
    def __init__(
        self, logits_dimension: int, weight_column: Any, loss_reduction: str, loss_fn: Any, name: str | None
    ) -> None:
        if loss_reduction == "none":
            raise ValueError(f"loss_reduction must reduce the loss to a scalar (at {user_line()})")
        if loss_fn and set(fn_args(loss_fn)) - {"features"} != {"labels", "logits"}:
            raise ValueError(f"loss_fn takes labels, logits and perhaps features (at {user_line()})")
        self.logits_dimension, self.name, self.loss_reduction = logits_dimension, name, loss_reduction
        self._weight_column, self._loss_fn = weight_column, loss_fn
        self._weight_key = getattr(weight_column, "key", weight_column)

    def _predictions(self, logits: Tensor) -> Named:
        raise NotImplementedError

    def _outputs(self, predictions: Named) -> Named:
        """The export outputs other than `predict`, the default one first."""
        raise NotImplementedError

    def _labels(self, labels: Any, logits: Tensor) -> Tensor:
        raise NotImplementedError

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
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
        weights = columns(
            normalize(features[self._weight_key]), "weights", losses, (1, losses.shape[1].value)
        )
        return cast(weights, dtypes.float32) * raw.OnesLike(losses)

    def _checked(self, logits: Any) -> Tensor:
        logits = convert_to_tensor(logits)
        if (logits.shape.ndims or 0) > 2:
            raise UnsupportedError(
                f"A head takes one row of logits per example, not the shape {logits.shape}"
            )
        return raw.EnsureShape(logits, shape=(None, self.logits_dimension))

    def key(self, label: str) -> str:
        return f"{label}/{self.name}" if self.name else label

    def predictions(self, logits: Any, keys: Any = None) -> Named:
        found = self._predictions(self._checked(logits))
        return {key: found[key] for key in keys or found}

    def create_loss(self, features: Any, mode: str | None, logits: Any, labels: Any) -> LossSpec:
        labels = self._labels(labels, logits := self._checked(logits))
        if self._loss_fn:
            more = {"features": features} if "features" in fn_args(self._loss_fn) else {}
            given = self._loss_fn(labels=labels, logits=logits, **more)
            losses = columns(given, "losses", logits, (self._losses(labels, logits).shape[1].value,))
        else:
            losses = self._losses(labels, logits)
        weights = self._weights(features, losses)
        reduction = _REDUCTIONS.get(self.loss_reduction, self.loss_reduction)
        return LossSpec(compute_weighted_loss(losses, weights, reduction=reduction), losses, weights, labels)

    def loss(
        self,
        labels: Any,
        logits: Any,
        features: Any = None,
        mode: Any = None,
        regularization_losses: Any = None,
    ) -> Tensor:
        return raw.AddN(self.create_loss(features, mode, logits, labels)[0], *(regularization_losses or ()))

    def _spec(self, features: Any, mode: str, logits: Any, labels: Any, penalties: Any, train: Any) -> Any:
        with name_scope(self.name or "head"):
            predictions = self.predictions(logits)
            if mode == ModeKeys.PREDICT:
                outputs = {**self._outputs(predictions), "predict": signatures.PredictOutput(predictions)}
                outputs[signatures.DEFAULT_SIGNATURE] = next(iter(outputs.values()))
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            loss, losses, weights, labels = self.create_loss(features, mode, logits, labels)
            extra = {"regularization_loss": raw.AddN(*penalties)} if penalties else {}
            loss = sum(extra.values(), loss)
            if mode == ModeKeys.EVAL:
                metrics = {
                    "average_loss": mean(losses, weights),
                    **self._metrics(labels, predictions, weights),
                }
                metrics |= {label: mean(value) for label, value in extra.items()}
                named = {self.key(label): metric for label, metric in metrics.items()}
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=named)
            train_op = train(loss)
        with name_scope(""):
            shown = {
                "loss": loss,
                "average_loss": reduce_sum(losses * weights) / reduce_sum(weights),
                **extra,
            }
            for label, value in shown.items():
                scalar(self.key(label), value)
        return EstimatorSpec(mode, predictions, loss, train_op)


@export("estimator.MultiHead")
class MultiHead(Head):
    def __init__(self, heads: Sequence[Any], head_weights: Sequence[float] | None = None) -> None:
        if not heads or not all(head.name for head in heads):
            raise ValueError(f"Give one head or more, each with a name (at {user_line()})")
        if head_weights and len(head_weights) != len(heads):
            raise ValueError(f"{len(heads)} heads cannot have the weights {head_weights} (at {user_line()})")
        self._heads, self._head_weights = list(heads), head_weights or [1.0] * len(heads)
        self.name = "_".join(head.name for head in heads)
        self.logits_dimension = sum(head.logits_dimension for head in heads)

    def _spec(self, features: Any, mode: str, logits: Any, labels: Any, penalties: Any, train: Any) -> Any:
        if not isinstance(labels, Mapping | None):
            raise ValueError(f"The labels must be a dictionary by the heads' names (at {user_line()})")
        if not isinstance(logits, Mapping):
            parts = split(logits, [head.logits_dimension for head in self._heads], -1)
            logits = {head.name: part for head, part in zip(self._heads, parts)}
        specs = {
            head.name: head.create_estimator_spec(
                features, mode, logits[head.name], labels and labels[head.name], train_op_fn=lambda _: group()
            )
            for head in self._heads
        }
        predictions = {(name, key): x for name, spec in specs.items() for key, x in spec.predictions.items()}
        if mode == ModeKeys.PREDICT:
            default = signatures.DEFAULT_SIGNATURE
            outputs = {
                name if key == default else f"{name}/{key}": output
                for name, spec in specs.items()
                for key, output in spec.export_outputs.items()
            }
            outputs[default] = outputs[self._heads[0].name]
            outputs["predict"] = signatures.PredictOutput({"/".join(k): x for k, x in predictions.items()})
            return EstimatorSpec(mode, predictions, export_outputs=outputs)
        loss = raw.AddN(*(s.loss * w for s, w in zip(specs.values(), self._head_weights)), *(penalties or ()))
        if mode == ModeKeys.TRAIN:
            return EstimatorSpec(mode, predictions, loss, train(loss))
        metrics = {"regularization_loss": mean(raw.AddN(*penalties))} if penalties else {}
        for name, spec in specs.items():
            metrics |= {f"loss/{name}": mean(spec.loss), **spec.eval_metric_ops}
        return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
