"""Fitting labels, predictions and weights to each other, for losses and metrics."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast


def _exceeds(x: Tensor, other: Tensor, by: int) -> Any:
    """Whether x has `by` more axes than the other: a bool if both ranks are known, or else a tensor."""
    if x.spec.rank is None or other.spec.rank is None:
        return raw.Equal(raw.Rank(x) - raw.Rank(other), by)
    return x.spec.rank - other.spec.rank == by


def squeezed(x: Tensor, other: Tensor, by: int = 1) -> Tensor:
    """x less its last axis, which must be of size 1, if it has `by` more axes than the other."""
    return squeezed_if(x, _exceeds(x, other, by))


def squeezed_if(x: Tensor, needed: Any) -> Tensor:
    if isinstance(needed, bool):
        return raw.Squeeze(x, squeeze_dims=(-1,)) if needed else x
    if x.spec.shape is not None and x.spec.shape[-1:] not in ((1,), (None,)):
        return x
    return raw.Reshape(x, raw.Shape(x)[: raw.Rank(x) - cast(needed, dtypes.int32)])


def expanded(x: Tensor, other: Tensor) -> Tensor:
    """x with a last axis of size 1, if it has one axis fewer than the other."""
    return _expanded_if(x, _exceeds(other, x, 1))


def _expanded_if(x: Tensor, needed: Any) -> Tensor:
    if isinstance(needed, bool):
        return raw.ExpandDims(x, -1) if needed else x
    return raw.Reshape(x, raw.ConcatV2(raw.Shape(x), raw.Fill([cast(needed, dtypes.int32)], 1), 0))


@export("python.ops.confusion_matrix.remove_squeezable_dimensions")
def remove_squeezable_dimensions(
    labels: Any, predictions: Any, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
        return squeezed(labels, predictions, 1 - expected_rank_diff), squeezed(
            predictions, labels, 1 + expected_rank_diff
        )


def fitted(weights: Any, values: Tensor) -> Tensor:
    """Weights with a last axis of size 1 dropped or added, where that gives them the rank of the values."""
    weights = convert_to_tensor(weights)
    if weights.spec.rank == 0:
        return weights
    shorter = squeezed(weights, values)
    needed = _exceeds(values, shorter, 1)
    return _expanded_if(shorter, needed if weights.spec.rank else needed & (raw.Rank(weights) > 0))


@export("python.ops.losses.util.squeeze_or_expand_dimensions")
def squeeze_or_expand_dimensions(
    y_pred: Any, y_true: Any = None, sample_weight: Any = None
) -> tuple[Any, ...]:
    """Drops or adds a last axis of size 1 where ranks differ by one. The weights come back only if given."""
    y_pred = given = convert_to_tensor(y_pred)
    if y_true is not None:
        y_true = convert_to_tensor(y_true)
        extra = _exceeds(y_pred, y_true, 1)
        if extra is not False and y_pred.spec.shape != ():  # Classes along the last axis stay.
            y_pred = squeezed_if(y_pred, _has_single_last(y_pred, extra))
        y_true = squeezed(y_true, y_pred)
    if sample_weight is None:
        return y_pred, y_true
    # Where the rank is known, TensorFlow fits the weights to the predictions as they were given.
    return y_pred, y_true, fitted(sample_weight, y_pred if given.spec.rank is None else given)


def _has_single_last(x: Tensor, given: Any) -> Any:
    """Whether `given` holds and the last axis has size 1: a bool if the ranks are known, or else a tensor."""
    if isinstance(given, bool):
        return given and x.shape[-1].value == 1
    return given & raw.Equal(raw.ConcatV2([0], raw.Shape(x), 0)[-1], 1)


@export("python.ops.losses.util.scale_losses_by_sample_weight")
def scale_losses_by_sample_weight(losses: Any, sample_weight: Any) -> Tensor:
    losses = cast(losses, dtypes.float32)
    return losses * broadcast_weights(fitted(cast(sample_weight, dtypes.float32), losses), losses)


_UNFIT = "weights can not be broadcast to values"


def _rank_checks(weights: Tensor, values: Tensor) -> list[Any]:
    """Weights must be a scalar, or have the rank of the values."""
    fits = weights.spec.rank == 0 or _exceeds(weights, values, 0)
    if fits is False:
        raise ValueError(f"{_UNFIT}; their shapes are {weights.shape} and {values.shape}")
    return [] if fits is True else [_require(fits | raw.Equal(raw.Rank(weights), 0), weights, values)]


def _require(fits: Tensor, weights: Tensor, values: Tensor) -> Any:
    return raw.Assert(fits, f"{_UNFIT}; their shapes are", raw.Shape(weights), raw.Shape(values))


@export("python.ops.weights_broadcast_ops.assert_broadcastable")
def assert_broadcastable(weights: Any, values: Any) -> Any:
    with name_scope(None, "assert_broadcastable", [weights, values]):
        weights, values = convert_to_tensor(weights, name="weights"), convert_to_tensor(values, name="values")
        with values.graph.control_dependencies(_rank_checks(weights, values)):
            given = raw.Shape(weights)
            fits = raw.All(raw.Equal(given, 1) | raw.Equal(given, raw.Shape(values)[: raw.Size(given)]), 0)
            if constant_value(fits) == np.False_:
                raise ValueError(f"{_UNFIT}; their shapes are {weights.shape} and {values.shape}")
            return _require(fits, weights, values)


@export("python.ops.weights_broadcast_ops.broadcast_weights")
def broadcast_weights(weights: Any, values: Any) -> Tensor:
    """The weights in the shape of the values."""
    with name_scope(None, "broadcast_weights", [weights, values]) as scope:
        values = convert_to_tensor(values, name="values")
        weights = convert_to_tensor(weights, name="weights", preferred_dtype=values.dtype)
        with values.graph.control_dependencies(_rank_checks(weights, values)):
            return raw.BroadcastTo(weights, raw.Shape(values), name=scope)
