"""`tf.losses`: weighted, reduced losses that add themselves to a collection."""

from __future__ import annotations

from typing import Any

from graphkit.eager.functions import one_call
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.graph import get_default_graph, get_users_graph, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn import cross_entropy
from graphkit.v1.nn.weights import broadcast_weights, fitted, remove_squeezable_dimensions, squeezed
from graphkit.v1.tensors import replicas
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.math import add_n
from graphkit.v1.tensors.reductions import either, reduce_sum


@export("losses.Reduction")
class Reduction:
    """What the weighted sum of the losses is divided by; NONE leaves them unsummed."""

    NONE = "none"
    SUM = "weighted_sum"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    MEAN = "weighted_mean"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        by_weights = cls.SUM_OVER_NONZERO_WEIGHTS, cls.SUM_BY_NONZERO_WEIGHTS
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, *by_weights

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key!r}: it must be one of {sorted(set(cls.all()))}")


_LOSSES, _USUAL = GraphKeys.LOSSES, Reduction.SUM_BY_NONZERO_WEIGHTS


@export("losses.add_loss")
def add_loss(loss: Any, loss_collection: str | None = _LOSSES) -> None:
    """Adds a tensor to the collection of losses that `get_total_loss` sums."""
    if loss_collection:
        get_default_graph().add_to_collection(loss_collection, loss)


@export("losses.get_losses")
def get_losses(scope: str | None = None, loss_collection: str = _LOSSES) -> list[Any]:
    return get_users_graph().get_collection(loss_collection, scope)


@export("losses.get_regularization_losses")
def get_regularization_losses(scope: str | None = None) -> list[Any]:
    """The regularizers' penalties as a list. No optimizer adds them to the loss by itself."""
    return get_losses(scope, GraphKeys.REGULARIZATION_LOSSES)


@export("losses.get_regularization_loss")
def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularizers' penalties as a scalar, which is 0 if there are none."""
    losses = get_regularization_losses(scope)
    return add_n(losses, name=name) if losses else constant(0.0)


@export("losses.get_total_loss")
def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of the losses that `tf.losses` has collected, by default with the regularizers' penalties."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return add_n(get_losses(scope) + penalties, name=name)


def _nonzero(weights: Tensor) -> Tensor:
    return cast(raw.NotEqual(weights, 0), dtypes.float32)


def _divisor(reduction: str, losses: Tensor, weights: Tensor) -> Tensor:
    size = cast(raw.Size(losses), dtypes.float32)
    if reduction == Reduction.SUM_OVER_BATCH_SIZE:
        return size
    counted = weights if reduction == Reduction.MEAN else _nonzero(weights)
    return counted * size if counted.spec.rank == 0 else reduce_sum(counted)


@one_call
def _reduced(losses: Tensor, weights: Tensor, *, reduction: str) -> Tensor:
    loss = raw.Mul(losses, weights)
    if reduction != Reduction.NONE:
        loss = reduce_sum(loss)
    if reduction in (Reduction.NONE, Reduction.SUM):
        return loss
    return raw.DivNoNan(loss, _divisor(reduction, losses, weights), name="value")


@export("losses.compute_weighted_loss")
def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """Weights and reduces losses, by default to their sum over the number of weights that are not 0.

    The result is also added to `GraphKeys.LOSSES`.
    """
    Reduction.validate(reduction)
    replicas.note_reduction(reduction)
    with name_scope(scope, "weighted_loss", [losses, weights]):
        given = convert_to_tensor(losses)
        losses, weights = cast(given, dtypes.float32), cast(weights, dtypes.float32)
        if weights.spec.rank != 0:
            weights = broadcast_weights(weights, losses)
        loss = cast(_reduced(losses, weights, reduction=reduction), given.dtype)
        add_loss(loss, loss_collection)
        return loss


def _pair(labels: Any, predictions: Any, dtype: Any = dtypes.float32) -> tuple[Tensor, Tensor]:
    """Both in one dtype, which is the predictions' own for None."""
    if labels is None or predictions is None:
        raise ValueError("Neither the labels nor the predictions may be None.")
    predictions = convert_to_tensor(predictions) if dtype is None else cast(predictions, dtype)
    labels = cast(labels, predictions.dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


@export("losses.absolute_difference")
def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    with name_scope(scope, "absolute_difference", [predictions, labels, weights]) as scope:
        labels, predictions = _pair(labels, predictions)
        return compute_weighted_loss(
            raw.Abs(predictions - labels), weights, scope, loss_collection, reduction
        )


@export("losses.mean_squared_error")
def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The weighted squared error, averaged over all elements by default.

    It is also added to `GraphKeys.LOSSES`.
    """
    with name_scope(scope, "mean_squared_error", [predictions, labels, weights]) as scope:
        losses = raw.SquaredDifference(*_pair(labels, predictions))
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.cosine_distance")
def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: Any = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
    dim: Any = None,
) -> Tensor:
    """The inputs must already have unit length."""
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("You must specify 'axis'.")
    with name_scope(scope, "cosine_distance_loss", [predictions, labels, weights]) as scope:
        losses = 1 - reduce_sum(raw.Mul(*_pair(labels, predictions)), axis, keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.hinge_loss")
def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    with name_scope(scope, "hinge_loss", [logits, labels, weights]) as scope:
        labels, logits = _pair(labels, logits)
        losses = raw.Relu(1 - (2 * labels - 1) * logits)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.huber_loss")
def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    with name_scope(scope, "huber_loss", [predictions, labels, weights]) as scope:
        error = raw.Abs(raw.Sub(*_pair(labels, predictions)))
        near = raw.Minimum(error, delta)
        losses = 0.5 * near * near + (error - near) * delta
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.log_loss")
def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: Any = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The weighted binary cross entropy, averaged by default. It takes probabilities, not logits."""
    with name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        labels, chance = _pair(labels, predictions)
        losses = -labels * raw.Log(chance + epsilon) - (1 - labels) * raw.Log(1 - chance + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.mean_pairwise_squared_error")
def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
) -> Tensor:
    with name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        errors, weights = raw.Sub(*_pair(labels, predictions)), cast(weights, dtypes.float32)
        within = raw.Range(1, raw.Rank(errors), 1)
        count, total, squares = (
            reduce_sum(x, within, keepdims=True)
            for x in (broadcast_weights(_nonzero(weights), errors), errors, raw.Square(errors))
        )
        others = raw.Relu(count - 1)
        spread = raw.DivNoNan(squares, others) - raw.DivNoNan(raw.Square(total), count * others)
        loss = raw.SelectV2(reduce_sum(count) > 0, reduce_sum(2 * spread * weights), 0, name="value")
        add_loss(loss, loss_collection)
        return loss


def _smoothed(labels: Tensor, amount: Any, classes: Any) -> Tensor:
    if not is_symbolic(amount) and amount <= 0:
        return labels
    return labels * (1 - amount) + amount / cast(classes, labels.dtype)


@export("losses.sigmoid_cross_entropy")
def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: Any = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    with name_scope(scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels, weights]) as scope:
        labels, logits = _pair(multi_class_labels, logits, None)
        labels = _smoothed(labels, label_smoothing, 2)
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(None, labels, logits, "xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.softmax_cross_entropy")
def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: Any = 0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The weighted cross entropy of logits and one-hot labels, averaged over the batch by default.

    It is also added to `GraphKeys.LOSSES`.
    """
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        labels, logits = _pair(onehot_labels, logits, None)
        labels = raw.StopGradient(_smoothed(labels, label_smoothing, raw.Shape(labels)[-1]))
        losses = cross_entropy.softmax_cross_entropy_with_logits_v2(labels, logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("losses.sparse_softmax_cross_entropy")
def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The weighted cross entropy of integer labels and logits, averaged over the batch by default.

    It is also added to `GraphKeys.LOSSES`.
    """
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels, weights]) as scope:
        labels, logits = remove_squeezable_dimensions(labels, logits, expected_rank_diff=1)
        weights = squeezed(convert_to_tensor(weights), labels)
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(None, labels, logits, "xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@export("nn.compute_average_loss")
def compute_average_loss(
    per_example_loss: Any, sample_weight: Any = None, global_batch_size: Any = None
) -> Tensor:
    losses = convert_to_tensor(per_example_loss)
    losses.shape.with_rank_at_least(1)
    if global_batch_size is None:  # As a replica would compute it, from its own share.
        count = cast(raw.Shape(losses)[0], losses.dtype)
        count = count * replicas.count() if replicas.count() > 1 else count
    else:
        count = cast(global_batch_size, losses.dtype)
    if sample_weight is not None:
        losses *= broadcast_weights(fitted(cast(sample_weight, losses.dtype), losses), losses)
    return reduce_sum(losses) / count
