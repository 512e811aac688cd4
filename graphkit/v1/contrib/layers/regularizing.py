"""Penalties on weights. A penalty with a scale of zero gives None."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.normalization import l2_loss
from graphkit.v1.tensors import math
from graphkit.v1.tensors.graphs import add_to_collection, get_collection
from graphkit.v1.tensors.reductions import reduce_sum

Regularizer = Callable[[Any], Any]


def _scaled(default_name: str, measure: Regularizer, scale: Any, scope: Any) -> Regularizer:
    if isinstance(scale, numbers.Integral) or (isinstance(scale, numbers.Real) and scale < 0):
        raise ValueError(f"The scale of {default_name} must be a float of at least 0, not {scale!r}")

    def penalty(weights: Any) -> Any:
        if isinstance(scale, numbers.Real) and scale == 0:
            return None
        with name_scope(scope, default_name, [weights]) as name:
            factor = convert_to_tensor(scale, weights.dtype.base_dtype, "scale")
            return raw.Mul(factor, measure(weights), name=name)

    return penalty


@export("contrib.layers.l1_regularizer")
def l1_regularizer(scale: Any, scope: Any = None) -> Regularizer:
    return _scaled("l1_regularizer", lambda weights: reduce_sum(math.abs(weights)), scale, scope)


@export("contrib.layers.l2_regularizer")
def l2_regularizer(scale: Any, scope: Any = None) -> Regularizer:
    """A function that gives `scale * sum(weights ** 2) / 2`.

    Layers collect the results, which must still be added to the loss.
    """
    return _scaled("l2_regularizer", l2_loss, scale, scope)


@export("contrib.layers.l1_l2_regularizer")
def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: Any = None) -> Any:
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer")


@export("contrib.layers.sum_regularizer")
def sum_regularizer(regularizer_list: Iterable[Any], scope: Any = None) -> Regularizer | None:
    parts = [part for part in regularizer_list if part is not None]

    def penalty(weights: Any) -> Any:
        with name_scope(scope, "sum_regularizer", [weights]) as name:
            terms = [term for part in parts if (term := part(weights)) is not None]
            return math.add_n(terms, name) if terms else None

    return penalty if parts else None


@export("contrib.layers.apply_regularization")
def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> Tensor:
    """The sum of the penalties, which also joins the regularization losses."""
    weights_list = weights_list or get_collection(GraphKeys.WEIGHTS)
    if not weights_list:
        raise ValueError(
            "There are no weights to regularize: none were given, and GraphKeys.WEIGHTS is empty"
        )
    with name_scope("get_regularization_penalty", None, weights_list) as name:
        terms = [constant(0.0) if term is None else term for term in map(regularizer, weights_list)]
        for term in terms:
            if term.shape.ndims != 0:
                raise ValueError(f"A regularizer must give a scalar, but {term.name} has shape {term.shape}")
        total = math.add_n(terms, name)
        add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
        return total
