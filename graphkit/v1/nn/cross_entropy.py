"""Cross entropies, and the other losses in `tf.nn`."""

from __future__ import annotations

import math
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.activations import move_axis
from graphkit.v1.tensors import replicas
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import either, reduce_prod, reduce_sum


def _check_named(function: str, sentinel: Any, labels: Any, logits: Any) -> None:
    if sentinel is not None:
        raise ValueError(f"Only call `{function}` with named arguments (labels=..., logits=..., ...)")
    if labels is None or logits is None:
        raise ValueError("Both labels and logits must be provided.")


def _alike(labels: Any, logits: Any) -> tuple[Tensor, Tensor]:
    logits, labels = convert_to_tensor(logits, name="logits"), convert_to_tensor(labels, name="labels")
    if not labels.shape.is_compatible_with(logits.shape):
        raise ValueError(f"logits and labels must have the same shape ({logits.shape} vs {labels.shape})")
    return labels, logits


def _rows(x: Tensor) -> Tensor:
    """A matrix with the same last axis."""
    if x.spec.rank == 2:
        return x
    shape = raw.Shape(x)
    return raw.Reshape(x, [reduce_prod(shape[:-1]), shape[-1]])


def _widened(logits: Tensor) -> Tensor:
    return (
        raw.Cast(logits, DstT=dtypes.float32)
        if logits.dtype.size == 2 and logits.dtype.is_floating
        else logits
    )


@export("nn.softmax_cross_entropy_with_logits_v2")
def softmax_cross_entropy_with_logits_v2(
    labels: Any, logits: Any, axis: Any = None, name: str | None = None, dim: Any = None
) -> Tensor:
    """The cross entropy of each example, from one-hot or soft labels.

    It takes logits, not probabilities, and gradients reach the labels too.
    """
    axis = either("axis", axis, "dim", dim)
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        logits = convert_to_tensor(logits, name="logits")
        wide = _widened(logits)
        labels = cast(convert_to_tensor(labels, name="labels"), wide.dtype)
        if axis is not None and constant_value(axis) != -1:
            wide, labels = move_axis(wide, axis, -1), move_axis(labels, axis, -1)
        loss, _ = raw.SoftmaxCrossEntropyWithLogits(_rows(wide), _rows(labels), name=scope)
        loss = raw.Reshape(loss, raw.Shape(wide)[:-1], name="Reshape_2")
        loss.set_shape(wide.shape[:-1])
        return cast(loss, logits.dtype)


@export("nn.softmax_cross_entropy_with_logits")
def softmax_cross_entropy_with_logits(
    _sentinel: Any = None,
    labels: Any = None,
    logits: Any = None,
    dim: Any = -1,
    name: str | None = None,
    axis: Any = None,
) -> Tensor:
    """The cross entropy of each example, from one-hot or soft labels.

    It takes logits, not probabilities, and no gradient reaches the labels.
    """
    _check_named("softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        labels = raw.StopGradient(labels, name="labels_stop_gradient")
    return softmax_cross_entropy_with_logits_v2(labels, logits, dim if axis is None else axis, scope)


@export("nn.sparse_softmax_cross_entropy_with_logits")
def sparse_softmax_cross_entropy_with_logits(
    _sentinel: Any = None, labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """The cross entropy of each example, from integer class labels.

    It takes logits, not probabilities, and does not average.
    """
    _check_named("sparse_softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]):
        labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
        outer = logits.shape[:-1]
        is_known = labels.shape.is_fully_defined() and outer.is_fully_defined()
        wanted = outer if is_known or outer.rank is None else [None] * outer.rank
        if logits.spec.rank == 0 or not labels.shape.is_compatible_with(wanted):
            raise ValueError(
                f"The labels must be shaped like the logits less the last axis, but are {labels.shape} "
                f"and the logits are {logits.shape}"
            )
        if logits.spec.rank == 2:
            return cast(
                raw.SparseSoftmaxCrossEntropyWithLogits(_widened(logits), labels, name=name)[0], logits.dtype
            )
        shape, checks = raw.Shape(labels), []
        if not is_known:
            same = raw.All(raw.Equal(shape, raw.Shape(logits)[:-1]), 0)
            checks.append(
                raw.Assert(same, "The shapes of labels and logits differ:", shape, raw.Shape(logits))
            )
        with logits.graph.control_dependencies(checks):
            rows, flat = _rows(_widened(logits)), raw.Reshape(labels, [-1])
            loss = raw.Reshape(raw.SparseSoftmaxCrossEntropyWithLogits(rows, flat, name=name)[0], shape)
        loss.set_shape(labels.shape)
        return cast(loss, logits.dtype)


@export("nn.sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy_with_logits(
    _sentinel: Any = None, labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """The binary cross entropy of each element, from float labels.

    It takes logits, not probabilities, and does not average.
    """
    _check_named("sigmoid_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        labels, logits = _alike(labels, logits)
        positive = logits >= 0  # Selecting, unlike abs and maximum, gives the right gradient at 0.
        tail = raw.Log1p(raw.Exp(raw.SelectV2(positive, -logits, logits)))
        return raw.Add(raw.SelectV2(positive, logits, 0) - logits * labels, tail, name=scope)


@export("nn.weighted_cross_entropy_with_logits")
def weighted_cross_entropy_with_logits(
    labels: Any = None,
    logits: Any = None,
    pos_weight: Any = None,
    name: str | None = None,
    targets: Any = None,
) -> Tensor:
    """The binary cross entropy of each logit, with the term for positive labels times `pos_weight`."""
    labels = either("labels", labels, "targets", targets)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        labels, logits = _alike(labels, logits)
        surprise = raw.Log1p(raw.Exp(-raw.Abs(logits))) + raw.Relu(-logits)
        return raw.Add((1 - labels) * logits, (1 + labels * (pos_weight - 1)) * surprise, name=scope)


@export("nn.log_poisson_loss")
def log_poisson_loss(
    targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    with name_scope(name, "log_poisson_loss", [log_input, targets]):
        targets, log_input = _alike(targets, log_input)
        loss = raw.Exp(log_input) - log_input * targets
        if not compute_full_loss:
            return loss
        stirling = targets * raw.Log(targets) - targets + 0.5 * raw.Log(2 * math.pi * targets)
        return loss + raw.SelectV2((targets >= 0) & (targets <= 1), 0, stirling)


@export("nn.scale_regularization_loss")
def scale_regularization_loss(regularization_loss: Any) -> Tensor:
    """The sum, shared among the replicas."""
    total = reduce_sum(regularization_loss)
    return total / replicas.count() if replicas.count() > 1 else total
