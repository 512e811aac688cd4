"""Softmax, and the cross entropies that are built on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import ALL, Array, Fails, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import lenient, rules


def _softmax_rule(logits: Spec) -> Spec:
    if logits.rank == 0:
        raise ValueError("The logits must be at least rank 1 but are a scalar")
    return logits.like(logits.shape)


class Rows(NamedTuple):
    """What the ops here need to know of each row of logits."""

    peak: Array  # The maximum, which is taken off before the exponential.
    softmax: Array
    log_total: Array  # The logarithm of the sum of the exponentials.


Normalize = Callable[[Backend, Array], Rows]


def _normalize(xp: Backend, logits: Array) -> Rows:
    peak = xp.max(logits, axis=-1, keepdims=True, initial=-np.inf)
    powers = xp.exp(logits - peak)
    total = xp.sum(powers, axis=-1, keepdims=True)
    return Rows(peak, powers * (1 / total), xp.log(total))


def log_softmax(xp: Backend, logits: Array, normalize: Normalize) -> Array:
    rows = normalize(xp, logits)
    return logits - rows.peak - rows.log_total


def cross_entropy(xp: Backend, logits: Array, labels: Array, normalize: Normalize) -> tuple[Array, Array]:
    """Each row's loss, and its gradient."""
    logits, labels = xp.broadcast_arrays(logits, labels)
    rows = normalize(xp, logits)
    return xp.sum(labels * (rows.log_total - (logits - rows.peak)), axis=-1), rows.softmax - labels


def sparse_cross_entropy(
    xp: Backend, logits: Array, labels: Array, normalize: Normalize
) -> tuple[Array, Array]:
    """`cross_entropy` for the number of each row's class."""
    xp.check_range(labels, logits.shape[1], "labels")
    rows = normalize(xp, logits)
    labels = labels[:, None].astype(np.int32)
    loss = rows.log_total - (xp.take_along_axis(logits, labels, axis=1) - rows.peak)
    chosen = labels == xp.arange(logits.shape[1], dtype=np.int32)
    return loss[:, 0], rows.softmax - chosen.astype(logits.dtype)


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
    return _normalize(xp, logits).softmax


@op(
    "LogSoftmax",
    _softmax_rule,
    kinds="f",
    grad=lambda n, g: [g - _row_sums(g) * raw.Exp(n.outputs[0])],
    accumulates=True,
)
def _log_softmax(xp: Backend, logits: Array) -> Array:
    return log_softmax(xp, logits, _normalize)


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
def _softmax_cross_entropy(xp: Backend, features: Array, labels: Array) -> tuple[Array, Array]:
    return cross_entropy(xp, features, labels, _normalize)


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
    lenient=lenient.cross_entropy,
    fails=Fails([1], lambda xp, features, labels: xp.check_range(labels, features.shape[1], "labels")),
)
def _sparse_softmax_cross_entropy(xp: Backend, features: Array, labels: Array) -> tuple[Array, Array]:
    return sparse_cross_entropy(xp, features, labels, _normalize)
