"""`tf.keras.constraints`: projections that an optimizer applies to a weight after each step."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import config, serialization
from graphkit.v1.tensors import arrays, clip, indexing, math, reductions


def _norms(w: Any, axis: Any) -> Tensor:
    return math.sqrt(reductions.reduce_sum(math.square(w), axis, keepdims=True))


@export("keras.constraints.Constraint")
class Constraint:
    def __call__(self, w: Any) -> Any:
        return w

    def get_config(self) -> dict[str, Any]:
        return {}


@export("keras.constraints.MaxNorm")
class MaxNorm(Constraint):
    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        self.max_value = max_value
        self.axis = axis

    def __call__(self, w: Any) -> Any:
        norms = _norms(w, self.axis)
        return w * (clip.clip_by_value(norms, 0, self.max_value) / (config.epsilon() + norms))

    def get_config(self) -> dict[str, Any]:
        return {"max_value": self.max_value, "axis": self.axis}


@export("keras.constraints.NonNeg")
class NonNeg(Constraint):
    def __call__(self, w: Any) -> Any:
        return w * arrays.cast(w >= 0, w.dtype.base_dtype)


@export("keras.constraints.UnitNorm")
class UnitNorm(Constraint):
    def __init__(self, axis: Any = 0) -> None:
        self.axis = axis

    def __call__(self, w: Any) -> Any:
        return w / (config.epsilon() + _norms(w, self.axis))

    def get_config(self) -> dict[str, Any]:
        return {"axis": self.axis}


@export("keras.constraints.MinMaxNorm")
class MinMaxNorm(Constraint):
    def __init__(
        self, min_value: float = 0.0, max_value: float = 1.0, rate: float = 1.0, axis: Any = 0
    ) -> None:
        self.min_value = min_value
        self.max_value = max_value
        self.rate = rate
        self.axis = axis

    def __call__(self, w: Any) -> Any:
        norms = _norms(w, self.axis)
        wanted = (
            self.rate * clip.clip_by_value(norms, self.min_value, self.max_value) + (1 - self.rate) * norms
        )
        return w * (wanted / (config.epsilon() + norms))

    def get_config(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("min_value", "max_value", "rate", "axis")}


@export("keras.constraints.RadialConstraint")
class RadialConstraint(Constraint):
    """Gives each ring of a square kernel the value of one cell on the diagonal."""

    def __call__(self, w: Any) -> Any:
        if w.shape.rank != 4 or w.shape[0] != w.shape[1]:
            raise ValueError(f"RadialConstraint needs a square kernel of rank 4, got the shape {w.shape}")
        size = int(w.shape[0])
        distances = np.abs(2 * np.arange(size) - (size - 1)) // 2
        rings = np.maximum.outer(distances, distances)
        # As in TensorFlow, the centre takes the cell before it, and so do the rings of an odd kernel.
        sources = np.where(rings == 0, size // 2 - 1, size // 2 + rings - size % 2).clip(0)
        return indexing.gather_nd(w, np.stack([sources, sources], -1))


_BY_NAME = {
    name: kind
    for kind in (MaxNorm, NonNeg, UnitNorm, MinMaxNorm, RadialConstraint)
    for name in (kind.__name__, kind.__name__.lower(), serialization.to_snake_case(kind.__name__))
}


@export("keras.constraints.serialize")
def serialize(constraint: Any) -> Any:
    return serialization.serialize_keras_object(constraint)


@export("keras.constraints.deserialize")
def deserialize(config: Any, custom_objects: Any = None) -> Any:
    return serialization.deserialize_keras_object(config, _BY_NAME, custom_objects, "constraint")


@export("keras.constraints.get")
def get(identifier: Any) -> Any:
    return serialization.resolve(identifier, deserialize, "constraint")
