"""`tf.keras.activations`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.nn import activations as nn
from graphkit.v1.tensors import arrays, clip, indexing, math, reductions

_BY_NAME: dict[str, Any] = {}


def _activation(function: Callable[..., Any]) -> Callable[..., Any]:
    _BY_NAME[function.__name__] = function
    return export(f"keras.activations.{function.__name__}")(function)


@_activation
def linear(x: Any) -> Any:
    return x


@_activation
def softmax(x: Any, axis: int = -1) -> Tensor:
    x = convert_to_tensor(x)
    if x.spec.rank == 1:
        raise ValueError(f"Cannot apply softmax to a tensor that is 1D, got {x}")
    if x.spec.rank == 2:
        return nn.softmax(x)
    # Keras's losses take the logits from behind a Softmax node, but not from behind this form.
    powers = math.exp(x - reductions.reduce_max(x, axis, keepdims=True))
    return powers / reductions.reduce_sum(powers, axis, keepdims=True)


@_activation
def relu(x: Any, alpha: float = 0.0, max_value: Any = None, threshold: Any = 0) -> Tensor:
    x = convert_to_tensor(x)
    if alpha != 0 and max_value is None and threshold == 0:
        return nn.leaky_relu(x, alpha=alpha)
    if threshold == 0 and max_value == 6:
        y = nn.relu6(x)
    else:
        y = nn.relu(x) if threshold == 0 else x * arrays.cast(x > float(threshold), x.dtype)
        if max_value is not None:
            y = clip.clip_by_value(y, 0.0, float(max_value))
    return y if alpha == 0 else y - float(alpha) * nn.relu(float(threshold) - x)


@_activation
def elu(x: Any, alpha: float = 1.0) -> Tensor:
    y = nn.elu(x)
    return y if alpha == 1 else indexing.where(y > 0, y, float(alpha) * y)


@_activation
def selu(x: Any) -> Tensor:
    return nn.selu(x)


@_activation
def softplus(x: Any) -> Tensor:
    return nn.softplus(x)


@_activation
def softsign(x: Any) -> Tensor:
    return nn.softsign(x)


@_activation
def tanh(x: Any) -> Tensor:
    return math.tanh(x)


@_activation
def sigmoid(x: Any) -> Tensor:
    return math.sigmoid(x)


@_activation
def exponential(x: Any) -> Tensor:
    return math.exp(x)


@_activation
def hard_sigmoid(x: Any) -> Tensor:
    return clip.clip_by_value(convert_to_tensor(x) * 0.2 + 0.5, 0.0, 1.0)


@export("keras.activations.serialize")
def serialize(activation: Any) -> Any:
    return serialization.serialize_keras_object(activation)


@export("keras.activations.deserialize")
def deserialize(name: Any, custom_objects: Any = None) -> Any:
    known = {**_BY_NAME, "relu6": nn.relu6, "leaky_relu": nn.leaky_relu, "log_softmax": nn.log_softmax}
    if isinstance(name, dict):  # A layer, such as LeakyReLU, that was given as an activation.
        known = serialization.LAYERS
    return serialization.deserialize_keras_object(name, known, custom_objects, "activation function")


@export("keras.activations.get")
def get(identifier: Any) -> Any:
    found = serialization.resolve(identifier, deserialize, "activation function")
    return linear if found is None else found
