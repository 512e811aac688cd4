"""tf.test's comparison of `tf.gradients` with finite differences, in the default session."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.v1.api import export
from graphkit.v1.tensors.gradients import gradients


def _reals(array: Any) -> np.ndarray:
    """A flat view, in which a complex number takes two places."""
    flat = np.asarray(array).reshape(-1)
    return flat.view(flat.real.dtype)


def _jacobians(
    x: Any, x_shape: Any, y: Any, y_shape: Any, start: Any, delta: float, feeds: Mapping[Any, Any]
) -> tuple[np.ndarray, np.ndarray]:
    x_shape, y_shape = shapes.plain(x_shape), shapes.plain(y_shape)
    if start is None:
        start = np.random.random_sample(x_shape)
        if x.dtype.is_complex:
            start = start + 1j * np.random.random_sample(x_shape)
    start, cotangent = np.array(start, x.dtype.numpy, order="C"), np.zeros(y_shape or (), y.dtype.numpy)
    if start.shape != x_shape:
        raise ValueError(f"x_init_value has the shape {start.shape}, not {x_shape} (at {user_line()})")
    with y.graph.as_default():
        dy = raw.Placeholder(dtype=y.dtype.base_dtype, shape=y_shape)
        (dx,) = gradients(y, x, dy)
        dx, output = (
            zeros_like(convert_to_tensor(x)) if dx is None else convert_to_tensor(dx),
            raw.Identity(y),
        )

    def moved(place: int, step: float) -> np.ndarray:
        point = start.copy()
        _reals(point)[place] += step
        return _reals(output.eval({**feeds, x: point}))

    exact = np.zeros((_reals(start).size, _reals(cotangent).size), _reals(start).dtype)
    estimated = exact.copy()
    for column in range(exact.shape[1]):
        _reals(cotangent)[:] = np.arange(exact.shape[1]) == column
        exact[:, column] = _reals(dx.eval({**feeds, x: start, dy: cotangent}))
    for row in range(exact.shape[0]):
        estimated[row] = (moved(row, delta) - moved(row, -delta)) / (2 * delta)
    return exact, estimated


@export("test.compute_gradient")
def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 0.001,
    init_targets: Sequence[Any] | None = None,
    extra_feed_dict: Mapping[Any, Any] | None = None,
) -> Any:
    """The Jacobian by `tf.gradients` and by differences, a row per element of x; a list for a list."""
    for target in init_targets or ():
        target.run()
    feeds = extra_feed_dict or {}
    if not isinstance(x, list):
        return _jacobians(x, x_shape, y, y_shape, x_init_value, delta, feeds)
    starts = [None] * len(x) if x_init_value is None else x_init_value
    return [
        _jacobians(one, shape, y, y_shape, start, delta, feeds)
        for one, shape, start in zip(x, x_shape, starts)
    ]


@export("test.compute_gradient_error")
def compute_gradient_error(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 0.001,
    init_targets: Sequence[Any] | None = None,
    extra_feed_dict: Mapping[Any, Any] | None = None,
) -> Any:
    """The largest difference between the two Jacobians."""
    found = compute_gradient(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict)
    pairs = found if isinstance(x, list) else [found]
    return np.max([np.abs(exact - estimated).max(initial=0) for exact, estimated in pairs])
