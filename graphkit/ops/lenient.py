"""What TensorFlow's GPU kernels do with an index that is out of range, where its CPU kernels fail.

Each function is the `lenient` trait of some ops. `strict` runs the op itself, and checks nothing.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Kernel


def _is_inside(indices: Array, limit: Any) -> Array:
    return (indices >= 0) & (indices < limit)


def _zeroed(xp: Backend, x: Array, keeps: Array, after: int) -> Array:
    """`keeps` lies along the axes that come before the last `after`."""
    return xp.where(keeps.reshape(keeps.shape + (1,) * after), x, np.zeros((), x.dtype))


def _gathered(xp: Backend, x: Array, keeps: Array, along: int, batch_dims: int) -> Array:
    """A gather's result or cotangent, with zeros for the indices that it does not keep."""
    batch = batch_dims + keeps.ndim * (batch_dims < 0)
    keeps = keeps.reshape(keeps.shape[:batch] + (1,) * (along - batch) + keeps.shape[batch:])
    return _zeroed(xp, x, keeps, x.ndim - keeps.ndim)


def _with_rows(xp: Backend, x: Array, axes: range) -> Array:
    """An array that has a place 0 along these axes."""
    if all(x.shape[axis] for axis in axes):
        return x
    return xp.zeros([max(size, 1) if axis in axes else size for axis, size in enumerate(x.shape)], x.dtype)


def gather(
    xp: Backend, strict: Kernel, params: Array, indices: Array, axis: Array, *, batch_dims: int = 0
) -> Array:
    along = axis.item() % params.ndim
    keeps = _is_inside(indices, params.shape[along])
    found = strict(_with_rows(xp, params, range(along, along + 1)), xp.where(keeps, indices, 0), axis)
    return _gathered(xp, found, keeps, along, batch_dims)


def ungather(
    xp: Backend, strict: Kernel, g: Array, indices: Array, axis: Array, shape: Array, *, batch_dims: int = 0
) -> Array:
    along = axis.item() % len(shape)
    if not shape[along]:
        return xp.zeros(shape.tolist(), g.dtype)
    keeps = _is_inside(indices, shape[along])
    return strict(_gathered(xp, g, keeps, along, batch_dims), xp.where(keeps, indices, 0), axis, shape)


def gather_nd(xp: Backend, strict: Kernel, params: Array, indices: Array) -> Array:
    depth = indices.shape[-1]
    keeps = _is_inside(indices, np.array(params.shape[:depth], indices.dtype)).all(-1)
    found = strict(_with_rows(xp, params, range(depth)), _zeroed(xp, indices, keeps, 1))
    return _zeroed(xp, found, keeps, params.ndim - depth)


def _kept_coordinates(xp: Backend, shape: Any, indices: Array, updates: Array) -> tuple[Array, Array]:
    if indices.ndim == 1 and updates.ndim == len(shape):
        indices = indices[:, None]
    limits = np.array(shape[: indices.shape[-1]], indices.dtype)
    return xp.kept_updates(_is_inside(indices, limits).all(-1), indices, updates, limits)


def scatter_nd(xp: Backend, strict: Kernel, indices: Array, updates: Array, shape: Array) -> Array:
    if not shape.all():
        return xp.zeros(shape.tolist(), updates.dtype)
    return strict(*_kept_coordinates(xp, shape, indices, updates), shape)


def scatter_into(xp: Backend, strict: Kernel, target: Array, indices: Array, updates: Array) -> Array:
    return strict(target, *_kept_coordinates(xp, target.shape, indices, updates)) if target.size else target


def scatter_rows(xp: Backend, strict: Kernel, variable: Array, rows: Array, updates: Array) -> Array:
    if not variable.size:
        return variable
    return strict(variable, *xp.kept_updates(_is_inside(rows, len(variable)), rows, updates, len(variable)))


def segments(xp: Backend, strict: Kernel, data: Array, ids: Array, count: Array) -> Array:
    """Every device leaves out the rows with a negative id."""
    return strict(data, xp.where(ids < count.item(), ids, -1), count)


def cross_entropy(xp: Backend, strict: Kernel, logits: Array, labels: Array) -> tuple[Array, Array]:
    keeps, nan = _is_inside(labels, logits.shape[1]), np.array(np.nan, logits.dtype)
    loss, gradient = strict(logits, xp.where(keeps, labels, 0))
    return xp.where(keeps, loss, nan), xp.where(keeps[:, None], gradient, nan)
