"""Softmax for a CPU, where XLA would repeat the exponentials for each user and a row's division per cell."""

from __future__ import annotations

import numpy as np

from graphkit.backends.xla.namespace import barrier
from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.nn import softmax


def _normalize(xp: Backend, logits: Array) -> softmax.Rows:
    peak = barrier(xp.max(logits, axis=-1, keepdims=True, initial=-np.inf))
    powers = barrier(xp.exp(logits - peak))
    total = xp.sum(powers, axis=-1, keepdims=True)
    return softmax.Rows(peak, powers * barrier(1 / total), barrier(xp.log(total)))


@lowering("Softmax", target="cpu")
def _softmax(xp: Backend, logits: Array) -> Array:
    return _normalize(xp, logits).softmax


@lowering("LogSoftmax", target="cpu")
def _log_softmax(xp: Backend, logits: Array) -> Array:
    return softmax.log_softmax(xp, logits, _normalize)


@lowering("SoftmaxCrossEntropyWithLogits", target="cpu")
def _cross_entropy(xp: Backend, features: Array, labels: Array) -> tuple[Array, Array]:
    return softmax.cross_entropy(xp, features, labels, _normalize)


@lowering("SparseSoftmaxCrossEntropyWithLogits", target="cpu")
def _sparse_cross_entropy(xp: Backend, features: Array, labels: Array) -> tuple[Array, Array]:
    return softmax.sparse_cross_entropy(xp, features, labels, _normalize)
