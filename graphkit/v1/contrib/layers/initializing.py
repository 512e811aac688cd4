"""The initializers of `tf.contrib.layers`, which scale normal draws in a way of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state import initializers
from graphkit.v1.state.initializers import compute_fans
from graphkit.v1.tensors import random

_TRUNCATION_GAIN = 1.3


def _require_floating(dtype: Any) -> None:
    if not dtypes.as_dtype(dtype).is_floating:
        raise TypeError(f"This initializer makes floating-point values, not {dtypes.as_dtype(dtype).name}")


@export("contrib.layers.variance_scaling_initializer")
def variance_scaling_initializer(
    factor: Any = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: Any = None,
    dtype: Any = dtypes.float32,
) -> Callable[..., Tensor]:
    """Starts weights with a variance of about `factor` over the fan-in, the fan-out or their mean.

    The defaults are He's, for ReLU.
    """
    _require_floating(dtype)
    if mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(f"mode must be FAN_IN, FAN_OUT or FAN_AVG, not {mode!r}")

    def initializer(shape: Any, dtype: Any = dtype, partition_info: Any = None) -> Tensor:
        _require_floating(dtype)
        shape = [int(size) for size in shape]
        fan_in, fan_out = compute_fans(shape)
        fan = {"FAN_IN": fan_in, "FAN_OUT": fan_out, "FAN_AVG": (fan_in + fan_out) / 2}[mode]
        if uniform:
            limit = float(3 * factor / fan) ** 0.5
            return random.random_uniform(shape, -limit, limit, dtype, seed)
        return random.truncated_normal(shape, 0.0, float(_TRUNCATION_GAIN * factor / fan) ** 0.5, dtype, seed)

    return initializer


@export("contrib.layers.xavier_initializer")
def xavier_initializer(
    uniform: bool = True, seed: Any = None, dtype: Any = dtypes.float32
) -> Callable[..., Tensor]:
    """Starts weights with a variance of `2 / (fan_in + fan_out)`, uniform by default."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


XAVIER = xavier_initializer()
ZEROS = initializers.Zeros()
ONES = initializers.Ones()
