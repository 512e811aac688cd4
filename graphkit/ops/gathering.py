"""Ops that choose elements by index or by condition, and their inverses."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.registry import Array, Fails, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import lenient, rules


def _gather_rule(params: Spec, indices: Spec, axis: Spec, *, batch_dims: int) -> Spec:
    rules.require_integers(indices, "The indices")
    rules.require_integers(axis, "The axis")
    rules.require_rank(params, 1, "params")
    if params.shape is None or indices.shape is None:
        return params.like(None)
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    if not 0 <= batch <= indices.rank:
        raise ValueError(f"batch_dims = {batch_dims} is out of range for indices of rank {indices.rank}")
    if axis.value is None:
        return params.like([None] * (params.rank + indices.rank - 1 - batch))
    along = rules.axis_in(axis.value.item(), params.rank)
    if along < batch:
        raise ValueError(f"batch_dims = {batch} must not be greater than axis = {along}")
    shared = shapes.merge(params.shape[:batch], indices.shape[:batch]) or ()
    return params.like(shared + params.shape[batch:along] + indices.shape[batch:] + params.shape[along + 1 :])


def _gather_grad(node: Operation, g: Tensor) -> Any:
    params, indices, axis = node.inputs
    shape = shape_of(params)
    if folding.constant_value(axis) == 0 and not node.attrs["batch_dims"]:
        count = raw.Size(indices)
        rows = raw.Reshape(g, raw.ConcatV2([count], shape[1:], 0))
        return [IndexedSlices(rows, raw.Reshape(indices, [count]), shape)]
    return [raw.GatherGrad(g, indices, axis, shape, **node.attrs)]


def _grouped(shape: Any, indices: Array, axis: Array, batch_dims: int) -> tuple[list[int], Array, list[int]]:
    """Any gather as params of [batch, outer, size, inner], 2-D indices, and the result's shape."""
    along, batch = axis.item() % len(shape), batch_dims + indices.ndim * (batch_dims < 0)
    groups = [
        math.prod(shape[:batch]),
        math.prod(shape[batch:along]),
        shape[along],
        math.prod(shape[along + 1 :]),
    ]
    flat = indices.reshape(groups[0], math.prod(indices.shape[batch:]))
    return groups, flat, [*shape[:along], *indices.shape[batch:], *shape[along + 1 :]]


@op(
    "GatherV2",
    _gather_rule,
    static=[2],
    constant_if_known=[1],
    grad=_gather_grad,
    moves_data=True,
    lenient=lenient.gather,
    fails=Fails(
        [1], lambda xp, params, indices, axis, **_: xp.check_range(indices, params.shape[axis.item()])
    ),
)
def _gather(xp: Backend, params: Array, indices: Array, axis: Array, *, batch_dims: int = 0) -> Array:
    groups, flat, shape = _grouped(params.shape, indices, axis, batch_dims)
    is_known = isinstance(indices, np.ndarray) and isinstance(groups[2], int)
    if not (is_known and indices.size and 0 <= indices.min() <= indices.max() < groups[2]):
        xp.check_range(indices, groups[2])
    if not params.size or not indices.size:
        return xp.zeros(shape, params.dtype)
    if not batch_dims:
        return xp.asarray(xp.take(params, indices, axis.item(), mode="clip"), params.dtype)
    return params.reshape(groups)[xp.places(groups[0])[:, None], :, flat].swapaxes(1, 2).reshape(shape)


def _gather_grad_grad(node: Operation, g: Tensor) -> Any:
    return [raw.GatherV2(g, *node.inputs[1:3], **node.attrs)]


def _gather_grad_rule(g: Spec, indices: Spec, axis: Spec, shape: Spec) -> Spec:
    return g.like(rules.requested_shape(shape))


@op(
    "GatherGrad",
    _gather_grad_rule,
    static=[2, 3],
    grad=_gather_grad_grad,
    accumulates=True,
    lenient=lenient.ungather,
    fails=Fails([1]),
)
def _ungather(
    xp: Backend, g: Array, indices: Array, axis: Array, shape: Array, *, batch_dims: int = 0
) -> Array:
    groups, flat, _ = _grouped(shape.tolist(), indices, axis, batch_dims)
    xp.check_range(indices, groups[2])  # The gather itself may not be part of this run.
    updates = g.reshape(groups[0], groups[1], flat.shape[1], groups[3]).swapaxes(1, 2)
    key = (xp.places(groups[0])[:, None], slice(None), flat)
    return xp.scatter(xp.zeros(groups, g.dtype), key, updates, "add").reshape(shape.tolist())


def _select_rule(condition: Spec, x: Spec, y: Spec) -> Spec:
    shape = shapes.merge(x.shape, y.shape)
    if condition.rank in (None, 0):
        return x.like(shape)
    if condition.rank > 1 or shape == ():
        return x.like(shapes.merge(shape, condition.shape))
    if shape is None:
        return x.like(None)
    return x.like(rules.replaced(shape, 0, rules.equal_size(shape[0], condition.dims(1)[0])))


def _select_grad(node: Operation, g: Tensor) -> Any:
    zeros = zeros_like(g)
    return [None, raw.Select(node.inputs[0], g, zeros), raw.Select(node.inputs[0], zeros, g)]


@op("Select", _select_rule, same=[1, 2], kinds="b", grad=_select_grad)
def _select(xp: Backend, condition: Array, t: Array, e: Array) -> Array:
    """A vector of conditions chooses rows."""
    return xp.where(condition.reshape(condition.shape + (1,) * (t.ndim - condition.ndim)), t, e)


def _one_hot_rule(indices: Spec, depth: Spec, on: Spec, off: Spec, *, axis: int) -> Spec:
    size = rules.count(depth, "depth")
    on.dims(0, "on_value")
    off.dims(0, "off_value")
    if axis < -1:
        raise ValueError(f"axis must be >= -1, but is {axis}")
    return on.like(None if indices.shape is None else rules.inserted(indices.shape, axis, size))


@op("OneHot", _one_hot_rule, static=[1], same=[2, 3], kinds="iu", grad=None)
def _one_hot(
    xp: Backend, indices: Array, depth: Array, on_value: Array, off_value: Array, *, axis: int = -1
) -> Array:
    wide = np.int64 if indices.dtype == dtypes.int64.numpy else np.int32
    classes = xp.arange(depth.item(), dtype=wide).reshape(rules.inserted((1,) * indices.ndim, axis, -1))
    return xp.where(xp.expand_dims(indices, axis).astype(wide) == classes, on_value, off_value)
