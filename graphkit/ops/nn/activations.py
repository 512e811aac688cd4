"""Activations and biases."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import ALL, Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows

_SELU_SCALE = 1.0507009873554804934193349852946
_SELU_LIMIT = 1.7580993408473768599402175208123
_where = raw.SelectV2


def _activation(
    name: str, kinds: str, grad: Callable[[Tensor, Tensor, Tensor], Tensor], exact: bool = False
) -> Any:
    """Define an elementwise op by its kernel. `grad(g, x, y)` is the gradient for y = f(x)."""
    return op(
        name,
        rules.unchanged,
        kinds=kinds,
        grad=lambda n, g: [grad(g, n.inputs[0], n.outputs[0])],
        elementwise=True,
        exact=exact,
    )


@_activation("Relu", "iuf", lambda g, x, y: raw.ReluGrad(g, y), exact=True)
def _relu(xp: Backend, features: Array) -> Array:
    return xp.maximum(features, 0)


@_activation("Relu6", "iuf", lambda g, x, y: raw.Relu6Grad(g, y), exact=True)
def _relu6(xp: Backend, features: Array) -> Array:
    return xp.minimum(xp.maximum(features, 0), 6)


def _leaky_relu_grad(node: Operation, g: Tensor) -> Any:
    """The output serves where it has the input's sign, so that a fused kernel need not store the input."""
    seen = node.outputs[0] if node.attrs["alpha"] >= 0 else node.inputs[0]
    return [raw.LeakyReluGrad(g, seen, **node.attrs)]


@op("LeakyRelu", rules.unchanged, kinds="f", grad=_leaky_relu_grad, elementwise=True)
def _leaky_relu(xp: Backend, features: Array, *, alpha: float = 0.2) -> Array:
    return xp.where(features > 0, features, features * float(np.float32(alpha)))


def _rectifier_gradient(name: str, kinds: str, exact: bool) -> Any:
    def grad(node: Operation, g: Tensor) -> Any:
        incoming, features = node.inputs
        passed = getattr(raw, name)(g, features, **node.attrs)
        return [rules.unbroadcast(passed, incoming, features), raw.ZerosLike(features)]

    return op(name, rules.broadcast, same=ALL, kinds=kinds, grad=grad, elementwise=True, exact=exact)


@_rectifier_gradient("ReluGrad", "iuf", exact=True)
def _relu_backward(xp: Backend, gradients: Array, features: Array) -> Array:
    return xp.where(features > 0, gradients, 0)


@_rectifier_gradient("Relu6Grad", "iuf", exact=True)
def _relu6_backward(xp: Backend, gradients: Array, features: Array) -> Array:
    return xp.where((features > 0) & (features < 6), gradients, 0)


@_rectifier_gradient("LeakyReluGrad", "f", exact=False)
def _leaky_relu_backward(xp: Backend, gradients: Array, features: Array, *, alpha: float = 0.2) -> Array:
    return xp.where(features > 0, gradients, gradients * float(np.float32(alpha)))


@_activation("Elu", "f", lambda g, x, y: _where(y < 0, g * (y + 1), g))
def _elu(xp: Backend, features: Array) -> Array:
    return xp.where(features < 0, xp.exp(features) - 1, features)


@_activation("Selu", "f", lambda g, x, y: g * _where(y < 0, y + _SELU_LIMIT, _SELU_SCALE))
def _selu(xp: Backend, features: Array) -> Array:
    return xp.where(features < 0, _SELU_LIMIT * (xp.exp(features) - 1), _SELU_SCALE * features)


@_activation("Softplus", "f", lambda g, x, y: g * raw.Sigmoid(x))
def _softplus(xp: Backend, features: Array) -> Array:
    return xp.maximum(features, 0) + xp.log1p(xp.exp(-xp.abs(features)))


@_activation("Softsign", "f", lambda g, x, y: g / raw.Square(1 + raw.Abs(x)))
def _softsign(xp: Backend, features: Array) -> Array:
    return features / (1 + xp.abs(features))


@op("L2Loss", lambda t: t.like(()), kinds="f", grad=lambda node, g: [node.inputs[0] * g], accumulates=True)
def _l2_loss(xp: Backend, t: Array) -> Array:
    return xp.sum(xp.square(t)) / 2


def _channel_axis(x: Spec, data_format: str) -> int:
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f'data_format must be "NHWC" or "NCHW", not {data_format!r}')
    if x.rank is not None and x.rank < 2:
        raise ValueError(f"The input must be at least rank 2 but is rank {x.rank}")
    return 1 if data_format == "NCHW" else -1


def _bias_add_rule(x: Spec, bias: Spec, *, data_format: str) -> Spec:
    axis, (count,) = _channel_axis(x, data_format), bias.dims(1, "The bias")
    if x.shape is None:
        return x.like(None)
    sizes = list(x.shape)
    sizes[axis] = rules.equal_size(sizes[axis], count)
    return x.like(sizes)


@op(
    "BiasAdd",
    _bias_add_rule,
    same=ALL,
    kinds="iufc",
    grad=lambda n, g: [g, raw.BiasAddGrad(g, **n.attrs)],
    adds=True,
)
def _bias_add(xp: Backend, value: Array, bias: Array, *, data_format: str = "NHWC") -> Array:
    return windows.moved_back(xp, windows.moved_last(xp, value, data_format) + bias, data_format)


def _bias_grad_rule(g: Spec, *, data_format: str) -> Spec:
    axis = _channel_axis(g, data_format)
    return g.like([None if g.shape is None else g.shape[axis]])


def _bias_grad_grad(node: Operation, g: Tensor) -> Any:
    return [raw.BiasAdd(raw.ZerosLike(node.inputs[0]), g, **node.attrs)]


@op("BiasAddGrad", _bias_grad_rule, kinds="iufc", grad=_bias_grad_grad, adds=True, accumulates=True)
def _bias_add_grad(xp: Backend, out_backprop: Array, *, data_format: str = "NHWC") -> Array:
    g = windows.moved_last(xp, out_backprop, data_format)
    return xp.sum(g, axis=tuple(range(g.ndim - 1)), dtype=g.dtype)
