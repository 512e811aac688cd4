"""`tf.contrib.nn`."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope, unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, math, random

_SELU_FLOOR = -1.7580993408473766


@export("contrib.nn.alpha_dropout")
def alpha_dropout(
    x: Any, keep_prob: Any, noise_shape: Any = None, seed: Any = None, name: str | None = None
) -> Tensor:
    """Dropout that keeps the mean and the variance of `selu`'s outputs."""
    if isinstance(keep_prob, (int, float)) and not 0 < keep_prob <= 1:
        raise ValueError(f"keep_prob must be in the range (0, 1], but is {keep_prob}")
    with name_scope(name, "alpha_dropout", [x]):
        x = convert_to_tensor(x)
        kept = convert_to_tensor(keep_prob, x.dtype)
        with unit("dropout", [x]):
            draws = random.random_uniform(
                arrays.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed
            )
            dropped = raw.SelectV2(draws >= 1 - kept, x, _SELU_FLOOR)
            return (dropped - _SELU_FLOOR * (1 - kept)) * math.rsqrt(
                kept + kept * (1 - kept) * _SELU_FLOOR**2
            )


@export("contrib.nn.scaled_softplus")
def scaled_softplus(x: Any, alpha: Any, clip: Any = None, name: str | None = None) -> Tensor:
    with name_scope(name, "scaled_softplus", [x, alpha]):
        y = alpha * raw.Softplus(convert_to_tensor(x) / alpha)
        return y if clip is None else raw.Minimum(y, clip)
