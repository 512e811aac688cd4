"""Activations, biases, softmax and the cross entropies that are built on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import ALL, Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows

_SELU_SCALE = 1.0507009873554804934193349852946
_SELU_LIMIT = 1.7580993408473768599402175208123
_where = raw.SelectV2


def _activation(
    name: str, kinds: str, slope: Callable[[Tensor, Tensor, Tensor], Tensor], exact: bool = False
) -> Any:
    """Define an elementwise op by its kernel. `slope(g, x, y)` is the gradient for y = f(x)."""
    return op(
        name,
        rules.unchanged,
        kinds=kinds,
        grad=lambda n, g: [slope(g, n.inputs[0], n.outputs[0])],
        elementwise=True,
        exact=exact,
    )


@_activation("Relu", "iuf", lambda g, x, y: _where(y > 0, g, 0), exact=True)
def _relu(xp: Backend, features: Array) -> Array:
    return xp.maximum(features, 0)


@_activation("Relu6", "iuf", lambda g, x, y: _where((y > 0) & (y < 6), g, 0), exact=True)
def _relu6(xp: Backend, features: Array) -> Array:
    return xp.minimum(xp.maximum(features, 0), 6)


def _leaky_relu_grad(node: Operation, g: Tensor) -> Any:
    return [_where(node.inputs[0] > 0, g, g * float(np.float32(node.attrs["alpha"])))]


@op("LeakyRelu", rules.unchanged, kinds="f", grad=_leaky_relu_grad, elementwise=True)
def _leaky_relu(xp: Backend, features: Array, *, alpha: float = 0.2) -> Array:
    return xp.where(features > 0, features, features * float(np.float32(alpha)))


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


@op("BiasAdd", _bias_add_rule, same=ALL, kinds="iufc", grad=lambda n, g: [g, raw.BiasAddGrad(g, **n.attrs)])
def _bias_add(xp: Backend, value: Array, bias: Array, *, data_format: str = "NHWC") -> Array:
    return windows.moved_back(xp, windows.moved_last(xp, value, data_format) + bias, data_format)


def _bias_grad_rule(g: Spec, *, data_format: str) -> Spec:
    axis = _channel_axis(g, data_format)
    return g.like([None if g.shape is None else g.shape[axis]])


def _bias_grad_grad(node: Operation, g: Tensor) -> Any:
    return [raw.BiasAdd(raw.ZerosLike(node.inputs[0]), g, **node.attrs)]


@op("BiasAddGrad", _bias_grad_rule, kinds="iufc", grad=_bias_grad_grad, accumulates=True)
def _bias_add_grad(xp: Backend, out_backprop: Array, *, data_format: str = "NHWC") -> Array:
    g = windows.moved_last(xp, out_backprop, data_format)
    return xp.sum(g, axis=tuple(range(g.ndim - 1)), dtype=g.dtype)


def _softmax_rule(logits: Spec) -> Spec:
    if logits.rank == 0:
        raise ValueError("The logits must be at least rank 1 but are a scalar")
    return logits.like(logits.shape)


def _exponentials(xp: Backend, logits: Array) -> tuple[Array, Array, Array]:
    """Each row's maximum, the softmax, and the logarithm of each row's sum once the maximum is taken off."""
    peak = windows.settled(xp, xp.max(logits, axis=-1, keepdims=True, initial=-np.inf))
    powers = windows.settled(xp, xp.exp(logits - peak))
    total = xp.sum(powers, axis=-1, keepdims=True)
    return peak, powers * windows.settled(xp, 1 / total), windows.settled(xp, xp.log(total))


def _row_sums(x: Tensor) -> Tensor:
    return raw.Sum(x, -1, keep_dims=True)


def _through_softmax(g: Tensor, softmax: Tensor) -> Tensor:
    return (g - _row_sums(g * softmax)) * softmax


@op(
    "Softmax",
    _softmax_rule,
    kinds="f",
    grad=lambda node, g: [_through_softmax(g, node.outputs[0])],
    accumulates=True,
)
def _softmax(xp: Backend, logits: Array) -> Array:
    return _exponentials(xp, logits)[1]


@op(
    "LogSoftmax",
    _softmax_rule,
    kinds="f",
    grad=lambda n, g: [g - _row_sums(g) * raw.Exp(n.outputs[0])],
    accumulates=True,
)
def _log_softmax(xp: Backend, logits: Array) -> Array:
    peak, _, log_total = _exponentials(xp, logits)
    return logits - peak - log_total


def _logits_grad(node: Operation, g: Tensor | None, g_backprop: Tensor | None) -> Tensor:
    """A cross entropy's second output is its gradient, so that has a cotangent from the second order on."""
    terms = []
    if g is not None:
        terms.append(raw.ExpandDims(g, -1) * node.outputs[1])
    if g_backprop is not None:
        terms.append(_through_softmax(g_backprop, raw.Softmax(node.inputs[0])))
    return raw.AddN(*terms) if len(terms) > 1 else terms[0]


def _dense_rule(logits: Spec, labels: Spec) -> list[Spec]:
    rows, classes = logits.like(rules.broadcast_shapes(logits.shape, labels.shape)).dims(2, "The logits")
    return [logits.like([rows]), logits.like([rows, classes])]


def _dense_grad(node: Operation, g: Tensor | None, g_backprop: Tensor | None) -> Any:
    logits, labels = node.inputs
    terms = [] if g is None else [raw.ExpandDims(g, -1) * -raw.LogSoftmax(logits)]
    terms += [] if g_backprop is None else [-g_backprop]
    for_labels = raw.BroadcastTo(raw.AddN(*terms), shape_of(node.outputs[1]))
    return [
        rules.unbroadcast(_logits_grad(node, g, g_backprop), logits),
        rules.unbroadcast(for_labels, labels),
    ]


@op("SoftmaxCrossEntropyWithLogits", _dense_rule, same=ALL, kinds="f", grad=_dense_grad, accumulates=True)
def _softmax_cross_entropy(xp: Backend, features: Array, labels: Array) -> Any:
    features, labels = xp.broadcast_arrays(features, labels)
    peak, softmax, log_total = _exponentials(xp, features)
    return xp.sum(labels * (log_total - (features - peak)), axis=-1), softmax - labels


def _sparse_rule(logits: Spec, labels: Spec) -> list[Spec]:
    if not labels.dtype.is_integer:
        raise TypeError(f"The labels must be int32 or int64, not {labels.dtype.name}")
    rows, classes = logits.dims(2, "The logits")
    if classes == 0:
        raise ValueError(f"There must be at least one class, but the logits are {shapes.show(logits.shape)}")
    rows = rules.equal_size(rows, labels.dims(1, "The labels")[0], "The numbers of logits and of labels")
    return [logits.like([rows]), logits.like([rows, classes])]


@op(
    "SparseSoftmaxCrossEntropyWithLogits",
    _sparse_rule,
    kinds="f",
    grad=lambda *a: [_logits_grad(*a)],
    accumulates=True,
)
def _sparse_softmax_cross_entropy(xp: Backend, features: Array, labels: Array) -> Any:
    xp.check_range(labels, features.shape[1], "labels")
    peak, softmax, log_total = _exponentials(xp, features)
    labels = labels[:, None].astype(np.int32)
    loss = log_total - (xp.take_along_axis(features, labels, axis=1) - peak)
    chosen = labels == xp.arange(features.shape[1], dtype=np.int32)
    return loss[:, 0], softmax - chosen.astype(features.dtype)
