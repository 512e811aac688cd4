"""`tf.keras.regularizers`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.convert import constant
from graphkit.v1.api import export
from graphkit.v1.layers import config, serialization
from graphkit.v1.tensors import math, reductions


@export("keras.regularizers.Regularizer")
class Regularizer:
    def __call__(self, x: Any) -> Any:
        return 0.0

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)


@export("keras.regularizers.L1L2")
class L1L2(Regularizer):
    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1 = np.asarray(l1, config.floatx())
        self.l2 = np.asarray(l2, config.floatx())

    def __call__(self, x: Any) -> Any:
        terms = [
            float(rate) * reductions.reduce_sum(size(x))
            for rate, size in ((self.l1, math.abs), (self.l2, math.square))
            if rate
        ]
        return sum(terms, 0.0) if terms else constant(0.0, config.floatx())

    def get_config(self) -> dict[str, Any]:
        return {"l1": float(self.l1), "l2": float(self.l2)}


@export("keras.regularizers.l1")
def l1(l: float = 0.01) -> L1L2:
    return L1L2(l1=l)


@export("keras.regularizers.l2")
def l2(l: float = 0.01) -> L1L2:
    return L1L2(l2=l)


@export("keras.regularizers.l1_l2")
def l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2:
    return L1L2(l1, l2)


@export("keras.regularizers.serialize")
def serialize(regularizer: Any) -> Any:
    return serialization.serialize_keras_object(regularizer)


@export("keras.regularizers.deserialize")
def deserialize(config: Any, custom_objects: Any = None) -> Any:
    makers = {"l1": l1, "l2": l2, "l1_l2": l1_l2}
    if isinstance(config, str) and config in makers:
        config = {"class_name": config, "config": {}}
    known = {**makers, "L1L2": L1L2, "L1": L1L2, "L2": L1L2}
    return serialization.deserialize_keras_object(config, known, custom_objects, "regularizer")


@export("keras.regularizers.get")
def get(identifier: Any) -> Any:
    return serialization.resolve(identifier, deserialize, "regularizer")
