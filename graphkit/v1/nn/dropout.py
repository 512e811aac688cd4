"""Dropout."""

from __future__ import annotations

import numbers
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope, unit
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.random import random_uniform
from graphkit.v1.tensors.reductions import either


def _noise_shape(x: Tensor, wanted: Any) -> Any:
    """A size that is None is the input's."""
    if wanted is None:
        return raw.Shape(x)
    if is_symbolic(wanted):
        return wanted
    sizes = TensorShape(wanted).as_list()
    return [raw.Shape(x)[i - len(sizes)] if size is None else size for i, size in enumerate(sizes)]


@export("nn.dropout")
def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Zeroes elements at random and scales the rest by `1 / keep_prob`, in every run.

    The second argument is the share to keep; `rate` is the share to drop.
    """
    if isinstance(keep_prob, (list, tuple)):
        raise ValueError(f"keep_prob must be a scalar, but is {keep_prob}")
    rate = either("rate", rate, "keep_prob", None if keep_prob is None else 1.0 - keep_prob)
    if rate is None:
        raise ValueError("You must provide a rate to dropout.")
    if isinstance(rate, numbers.Real) and not 0 <= float(rate) < 1:
        raise ValueError(f"The rate, or 1 - keep_prob, must be in the range [0, 1), but is {rate}")
    with name_scope(name, "dropout", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"Dropout scales its input, which must be floating point, not {x.dtype.name}")
        rate = convert_to_tensor(rate, x.dtype, "rate")
        rate.spec.dims(0, "The rate")
        if constant_value(rate) == 0:
            return x
        with unit("dropout", [x]):
            noise = random_uniform(_noise_shape(x, noise_shape), seed=seed, dtype=x.dtype)
            result = x * (1 / (1 - rate)) * raw.Cast(noise >= rate, DstT=x.dtype)
        result.set_shape(x.shape)
        return result
