"""Shape arithmetic that the gradients in TensorFlow's own graphs use."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import ALL, Array, Spec, op


def _summed_axes(s0: np.ndarray, s1: np.ndarray) -> list[np.ndarray]:
    rank = len(np.broadcast_shapes(tuple(s0.tolist()), tuple(s1.tolist())))
    padded = [np.pad(sizes, (rank - len(sizes), 0), constant_values=1) for sizes in (s0, s1)]
    is_same = np.array_equal(s0, s1)
    return [np.flatnonzero((sizes == 1) & (not is_same)).astype(s0.dtype) for sizes in padded]


def _rule(s0: Spec, s1: Spec) -> list[Spec]:
    if s0.value is None or s1.value is None:
        return [s0.like([None])] * 2
    return [s0.like(axes.shape) for axes in _summed_axes(s0.value, s1.value)]


@op("BroadcastGradientArgs", _rule, static=ALL, same=ALL, kinds="i", grad=None)
def _broadcast_gradient_args(xp: Backend, s0: Array, s1: Array) -> Any:
    """For each of two shapes, the axes of their broadcast over which its gradient is summed."""
    return _summed_axes(s0, s1)
