"""Generalized divisive normalization (Ballé, Laparra and Simoncelli, 2016)."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.layers.utils import channel_dimension
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.state import initializers
from graphkit.v1.tensors import math
from graphkit.v1.tensors.arrays import cast, transpose
from graphkit.v1.tensors.gradients import custom_gradient
from graphkit.v1.tensors.linalg import tensordot


def _at_least(x: Tensor, bound: float) -> Tensor:
    """`maximum`, with a gradient that can lift a value from under the bound."""

    @custom_gradient
    def bounded(x: Tensor) -> Any:
        return raw.Maximum(x, bound), lambda g: g * cast((x >= bound) | (g < 0), g.dtype)

    return bounded(convert_to_tensor(x))


@export("contrib.layers.GDN")
class GDN(ScopedLayer):
    """Divides each channel by the root of `beta + sum(gamma * x ** 2)`, or with `inverse` multiplies."""

    def __init__(
        self,
        inverse: bool = False,
        beta_min: Any = 1e-06,
        gamma_init: Any = 0.1,
        reparam_offset: Any = 2**-18,
        data_format: str = "channels_last",
        activity_regularizer: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, activity_regularizer=activity_regularizer, **kwargs)
        if data_format not in ("channels_first", "channels_last"):
            raise ValueError(f"data_format must be channels_first or channels_last, not {data_format!r}")
        self.inverse, self.data_format = inverse, data_format
        self._beta_min, self._gamma_init, self._offset = beta_min, gamma_init, reparam_offset
        self.input_spec = InputSpec(min_ndim=3, max_ndim=5)

    def _bounded_weight(self, name: str, start: Any, least: float) -> Tensor:
        """A value of at least `least`, which is learned as a square root."""
        floor = self._offset**2
        root = self.add_weight(name, start.shape, initializer=initializers.Constant(np.sqrt(start + floor)))
        return math.square(_at_least(root, (least + floor) ** 0.5)) - floor

    def build(self, input_shape: Any) -> None:
        channels = channel_dimension(TensorShape(input_shape), self.data_format)
        self.beta = self._bounded_weight("reparam_beta", np.ones(channels), self._beta_min)
        self.gamma = self._bounded_weight("reparam_gamma", self._gamma_init * np.eye(channels), 0.0)
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        rank, first = len(inputs.shape), self.data_format == "channels_first"
        x = transpose(inputs, [0, *range(2, rank), 1]) if first else inputs
        norm = math.sqrt(tensordot(math.square(x), self.gamma, 1) + self.beta)
        y = x * norm if self.inverse else x / norm
        return transpose(y, [0, rank - 1, *range(1, rank - 1)]) if first else y

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return TensorShape(input_shape)


@export("contrib.layers.gdn")
def gdn(
    inputs: Any,
    inverse: bool = False,
    beta_min: Any = 1e-06,
    gamma_init: Any = 0.1,
    reparam_offset: Any = 2**-18,
    data_format: str = "channels_last",
    activity_regularizer: Any = None,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> Tensor:
    options = (
        inverse,
        beta_min,
        gamma_init,
        reparam_offset,
        data_format,
        activity_regularizer,
        trainable,
        name,
    )
    return GDN(*options, dtype=inputs.dtype.base_dtype, _scope=name, _reuse=reuse)(inputs)
