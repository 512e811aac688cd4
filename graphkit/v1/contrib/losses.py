"""`tf.contrib.losses`. Here predictions come first, and weights line up with the first axes."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.framework.argument_scopes import add_arg_scope
from graphkit.v1.nn import cross_entropy
from graphkit.v1.nn import losses as core
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import broadcast_to, cast, either, reshape, sizes_of, squeeze, to_float
from graphkit.v1.tensors.reductions import reduce_sum

export_value("contrib.losses.get_losses", core.get_losses)
export_value("contrib.losses.get_regularization_losses", core.get_regularization_losses)
export_value("contrib.losses.get_total_loss", core.get_total_loss)


@export("contrib.losses.add_loss")
@add_arg_scope
def add_loss(loss: Any, loss_collection: Any = GraphKeys.LOSSES) -> None:
    core.add_loss(loss, loss_collection)


def _spread(weights: Any, losses: Tensor) -> Tensor:
    """A weight for each loss."""
    weights = to_float(weights)
    if weights.shape.ndims is None or losses.shape.ndims is None:
        raise ValueError(
            f"The ranks of the losses and weights must be known, got {losses.shape} and {weights.shape}"
        )
    if len(weights.shape) > len(losses.shape):
        weights = squeeze(weights, [-1])
    padded = reshape(weights, sizes_of(weights) + [1] * (len(losses.shape) - len(weights.shape)))
    return broadcast_to(padded, shape_of(losses))


def _present(weights: Tensor, axes: Any = None) -> Tensor:
    return reduce_sum(to_float(raw.NotEqual(weights, 0)), axes)


@export("contrib.losses.compute_weighted_loss")
def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: Any = None) -> Tensor:
    """The weighted sum over the number of weights that are not zero."""
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses = convert_to_tensor(losses)
        weights = _spread(weights, losses)
        mean = cast(
            raw.DivNoNan(reduce_sum(to_float(losses) * weights), _present(weights), name="value"),
            losses.dtype,
        )
        add_loss(mean)
        return mean


def _alike(predictions: Any, labels: Any, dtype: Any = dtypes.float32) -> tuple[Tensor, Tensor]:
    predictions, labels = cast(predictions, dtype), cast(labels, dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return predictions, labels


@export("contrib.losses.absolute_difference")
def absolute_difference(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None
) -> Tensor:
    with name_scope(scope, "absolute_difference", [predictions, labels]) as scope:
        return compute_weighted_loss(math.abs(raw.Sub(*_alike(predictions, labels))), weights, scope)


@export("contrib.losses.mean_squared_error")
def mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None) -> Tensor:
    with name_scope(scope, "mean_squared_error", [predictions, labels]) as scope:
        return compute_weighted_loss(raw.SquaredDifference(*_alike(predictions, labels)), weights, scope)


@export("contrib.losses.log_loss")
def log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: Any = 1e-07, scope: Any = None
) -> Tensor:
    with name_scope(scope, "log_loss", [predictions, labels]) as scope:
        p, y = _alike(predictions, labels)
        return compute_weighted_loss(
            -y * math.log(p + epsilon) - (1 - y) * math.log(1 - p + epsilon), weights, scope
        )


@export("contrib.losses.hinge_loss")
def hinge_loss(logits: Any, labels: Any = None, scope: Any = None) -> Tensor:
    """A loss for each logit, which is neither averaged nor collected."""
    with name_scope(scope, "hinge_loss", [logits, labels]):
        logits, labels = _alike(logits, labels)
        return raw.Relu(1 - (2 * labels - 1) * logits)


@export("contrib.losses.cosine_distance")
def cosine_distance(
    predictions: Any,
    labels: Any = None,
    axis: Any = None,
    weights: Any = 1.0,
    scope: Any = None,
    dim: Any = None,
) -> Tensor:
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("cosine_distance needs an axis")
    with name_scope(scope, "cosine_distance_loss", [predictions, labels]) as scope:
        return compute_weighted_loss(
            1 - reduce_sum(raw.Mul(*_alike(predictions, labels)), axis), weights, scope
        )


@export("contrib.losses.mean_pairwise_squared_error")
def mean_pairwise_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None
) -> Tensor:
    with name_scope(scope, "mean_pairwise_squared_error", [predictions, labels]):
        differences = raw.Sub(*_alike(predictions, labels))
        spread, axes = _spread(weights, differences), list(range(1, len(differences.shape)))
        mean = lambda x: raw.DivNoNan(reduce_sum(x, axes), _present(spread, axes))
        variances = mean(math.square(differences)) - math.square(mean(differences))
        loss = reduce_sum(2 * variances * _spread(weights, variances), name="value")
        add_loss(loss)
        return loss


@export("contrib.losses.sigmoid_cross_entropy")
def sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: Any = 0, scope: Any = None
) -> Tensor:
    with name_scope(scope, "sigmoid_cross_entropy_loss", [logits, multi_class_labels]) as scope:
        each = core.sigmoid_cross_entropy(
            multi_class_labels, logits, 1.0, label_smoothing, None, None, core.Reduction.NONE
        )
        return compute_weighted_loss(each, weights, scope)


@export("contrib.losses.softmax_cross_entropy")
def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: Any = 0, scope: Any = None
) -> Tensor:
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels]) as scope:
        each = core.softmax_cross_entropy(
            onehot_labels, logits, 1.0, label_smoothing, None, None, core.Reduction.NONE
        )
        return compute_weighted_loss(each, weights, scope)


@export("contrib.losses.sparse_softmax_cross_entropy")
def sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: Any = None) -> Tensor:
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [logits, labels]) as scope:
        labels = reshape(labels, arrays.shape(labels)[:1])
        each = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        return compute_weighted_loss(each, weights, scope)
