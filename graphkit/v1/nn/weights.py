"""Fitting labels, predictions and weights to each other, for losses and metrics."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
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
    needed = _exceeds(x, other, by)
    if isinstance(needed, bool):
        return raw.Squeeze(x, squeeze_dims=(-1,)) if needed else x
    if x.spec.shape is not None and x.spec.shape[-1:] not in ((1,), (None,)):
        return x
    return raw.Reshape(x, raw.Shape(x)[: raw.Rank(x) - cast(needed, dtypes.int32)])


def expanded(x: Tensor, other: Tensor) -> Tensor:
    """x with a last axis of size 1, if it has one axis fewer than the other."""
    needed = _exceeds(other, x, 1)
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
    return weights if weights.spec.rank == 0 else expanded(squeezed(weights, values), values)


@export("python.ops.weights_broadcast_ops.broadcast_weights")
def broadcast_weights(weights: Any, values: Any) -> Tensor:
    """The weights in the shape of the values. They must be a scalar, or have the same rank."""
    with name_scope(None, "broadcast_weights", [weights, values]) as scope:
        values = convert_to_tensor(values, name="values")
        weights = convert_to_tensor(weights, name="weights", preferred_dtype=values.dtype)
        fits = weights.spec.rank == 0 or _exceeds(weights, values, 0)
        if fits is False:
            raise ValueError(
                f"weights of shape {weights.shape} can not be broadcast to values of shape {values.shape}"
            )
        checks = []
        if fits is not True:
            message = "weights can not be broadcast to values; their shapes are"
            fits |= raw.Equal(raw.Rank(weights), 0)
            checks.append(raw.Assert(fits, message, raw.Shape(weights), raw.Shape(values)))
        with values.graph.control_dependencies(checks):
            return raw.BroadcastTo(weights, raw.Shape(values), name=scope)
