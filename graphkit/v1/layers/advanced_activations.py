"""Activations that have settings or weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.v1.layers import activations, config
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer, known_size, same_shape
from graphkit.v1.nn import activations as nn
from graphkit.v1.tensors import arrays


def _rounded(value: Any) -> float:
    """A number as the default float type holds it, which is how configurations show it."""
    return float(np.asarray(value, config.floatx()))


class _Elementwise(Standard):
    compute_output_shape = same_shape

    def __init__(self, settings: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(settings)
        self.supports_masking = True


@keras_layer
class LeakyReLU(_Elementwise):
    def __init__(self, alpha: float = 0.3, **kwargs: Any) -> None:
        super().__init__({"alpha": _rounded(alpha)}, **kwargs)

    def call(self, inputs: Any) -> Any:
        return activations.relu(inputs, self.alpha)


@keras_layer
class ELU(_Elementwise):
    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__({"alpha": _rounded(alpha)}, **kwargs)

    def call(self, inputs: Any) -> Any:
        return activations.elu(inputs, self.alpha)


@keras_layer
class ThresholdedReLU(_Elementwise):
    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__({"theta": _rounded(theta)}, **kwargs)

    def call(self, inputs: Any) -> Any:
        return inputs * arrays.cast(inputs > self.theta, inputs.dtype)


@keras_layer
class Softmax(_Elementwise):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__({"axis": axis}, **kwargs)

    def call(self, inputs: Any) -> Any:
        return nn.softmax(inputs, self.axis)


@keras_layer
class ReLU(_Elementwise):
    def __init__(
        self, max_value: Any = None, negative_slope: float = 0, threshold: float = 0, **kwargs: Any
    ) -> None:
        if negative_slope < 0 or (max_value is not None and max_value < 0):
            raise ValueError(
                f"max_value and negative_slope cannot be negative, got {max_value} and {negative_slope}"
            )
        limit = None if max_value is None else _rounded(max_value)
        super().__init__(
            {
                "max_value": limit,
                "negative_slope": _rounded(negative_slope),
                "threshold": _rounded(threshold),
            },
            **kwargs,
        )

    def call(self, inputs: Any) -> Any:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


@keras_layer
class PReLU(_Elementwise):
    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: Any = None,
        **kwargs: Any,
    ) -> None:
        shared_axes = None if shared_axes is None else nest.flatten(shared_axes)
        super().__init__(locals(), **kwargs)

    def build(self, input_shape: Any) -> None:
        rank = len(input_shape)
        shared = {axis % rank for axis in self.shared_axes or ()}
        sizes = {axis: known_size(self, input_shape, axis) for axis in range(1, rank) if axis not in shared}
        self.alpha = self._weight("alpha", [sizes.get(axis, 1) for axis in range(1, rank)])
        self.input_spec = InputSpec(ndim=rank, axes=sizes)
        self.built = True

    def call(self, inputs: Any) -> Any:
        return nn.relu(inputs) - self.alpha * nn.relu(-inputs)
