"""Gathers and scatters whose indices address several axes, and partitions of rows."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.registry import Array, Fails, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import lenient, rules


def _gather_nd_rule(params: Spec, indices: Spec) -> Spec:
    rules.require_integers(indices, "The indices")
    rules.require_rank(indices, 1, "The indices")
    if params.shape is None or indices.shape is None or indices.shape[-1] is None:
        return params.like(None)
    depth = indices.shape[-1]
    if depth > params.rank:
        raise ValueError(f"The indices address {depth} axes, but there are only {params.rank}")
    return params.like(indices.shape[:-1] + params.shape[depth:])


def checked_coordinates(xp: Backend, indices: Array, shape: Any) -> tuple[Array, ...]:
    """The columns of `indices` as a NumPy key."""
    columns = tuple(indices[..., axis] for axis in range(indices.shape[-1]))
    for axis, column in enumerate(columns):
        xp.check_range(column, shape[axis], f"indices[..., {axis}]")
    return columns


def _gather_nd_grad(node: Operation, g: Tensor) -> Any:
    params, indices = node.inputs
    if indices.spec.rank == 2 and indices.spec.dims(2)[1] == 1:
        return [IndexedSlices(g, indices[:, 0], shape_of(params))]
    return [raw.ScatterNd(indices, g, raw.Cast(shape_of(params), DstT=indices.dtype))]


@op(
    "GatherNd",
    _gather_nd_rule,
    grad=_gather_nd_grad,
    lenient=lenient.gather_nd,
    fails=Fails([1], lambda xp, params, indices: checked_coordinates(xp, indices, params.shape)),
)
def _gather_nd(xp: Backend, params: Array, indices: Array) -> Array:
    key, shape = checked_coordinates(xp, indices, params.shape), indices.shape[:-1]
    shape += params.shape[len(key) :]
    if not params.size:
        return xp.zeros(shape, params.dtype)
    return xp.broadcast_to(params[(*key, ...)], shape)


def _update_rule(target: Spec, indices: Spec, updates: Spec) -> Spec:
    if target.shape == ():
        with rules.when_run(target.like(())):
            rules.require_rank(target, 1, "The target")
    if indices.rank == 1 and updates.rank == target.rank:  # A vector of row numbers.
        indices = indices.like((*indices.dims(1), 1))
    wanted = _gather_nd_rule(target, indices).shape
    if not shapes.compatible(wanted, updates.shape):
        raise ValueError(
            f"The updates must have shape {shapes.show(wanted)}, not {shapes.show(updates.shape)}"
        )
    return target.like(target.shape)


def _key(xp: Backend, shape: Any, indices: Array, updates: Array) -> tuple[Array, ...]:
    rows = indices.ndim == 1 and updates.ndim == len(shape)
    return checked_coordinates(xp, indices[:, None] if rows else indices, shape)


def _scatter_nd_rule(indices: Spec, updates: Spec, shape: Spec) -> Spec:
    return _update_rule(updates.like(rules.requested_shape(shape)), indices, updates)


def _picked(node: Operation, g: Tensor, first: int = 0) -> Tensor:
    """The gradient of the updates, which follow the indices among a node's inputs."""
    indices, updates = node.inputs[first : first + 2]
    if indices.spec.rank == 1 and updates.spec.rank == node.outputs[0].spec.rank:
        return raw.GatherV2(g, indices, 0)
    return raw.GatherNd(g, indices)


@op(
    "ScatterNd",
    _scatter_nd_rule,
    static=[2],
    grad=lambda node, g: [None, _picked(node, g)],
    accumulates=True,
    lenient=lenient.scatter_nd,
    fails=Fails([0]),
)
def _scatter_nd(xp: Backend, indices: Array, updates: Array, shape: Array) -> Array:
    zeros = xp.full(shape.tolist(), rules.zero(updates.dtype), updates.dtype)
    how = "maximum" if updates.dtype == bool else "add"
    return xp.scatter(zeros, _key(xp, zeros.shape, indices, updates), updates, how) if updates.size else zeros


def _overwrite_grad(node: Operation, g: Tensor) -> Any:
    _, indices, updates = node.inputs
    return [raw.TensorScatterUpdate(g, indices, zeros_like(updates)), None, _picked(node, g, 1)]


def _scatters(suffix: str, how: str, grad: Any) -> None:
    fields: dict[str, Any] = {"same": [0, 2], "lenient": lenient.scatter_into, "fails": Fails([1])}

    @op(f"TensorScatter{suffix}", _update_rule, grad=grad, **fields)
    def copying(xp: Backend, tensor: Array, indices: Array, updates: Array) -> Array:
        key = _key(xp, tensor.shape, indices, updates)
        return xp.scatter(tensor, key, updates, how) if updates.size else tensor

    op(f"ScatterNd{suffix}", _update_rule, grad=None, writes=True, **fields)(copying)


_scatters("Update", "set", _overwrite_grad)
_scatters("Add", "add", lambda node, g: [g, None, _picked(node, g, 1)])
_scatters("Sub", "subtract", lambda node, g: [g, None, -_picked(node, g, 1)])


def _rows_of(data: Spec, ids: Spec) -> Spec:
    """Any number of the slices of `data` that `ids` numbers."""
    rules.require_integers(ids, "The indices")
    if data.shape is None or ids.shape is None:
        return data.like(None)
    shapes.merge(data.shape[: ids.rank], ids.shape)
    return data.like((None, *data.shape[ids.rank :]))


def _partition_grad(node: Operation, *gradients: Any) -> Any:
    data, partitions = node.inputs
    order = raw.Reshape(raw.Range(0, raw.Size(partitions), 1), raw.Shape(partitions))
    places = raw.DynamicPartition(order, partitions, **node.attrs)
    parts = [zeros_like(y) if g is None else g for y, g in zip(node.outputs, gradients)]
    stitched = raw.DynamicStitch(*(places if isinstance(places, list) else [places]), *parts)
    return [raw.Reshape(stitched, shape_of(data))]


def _partition_rule(data: Spec, partitions: Spec, *, num_partitions: int) -> list[Spec]:
    if num_partitions < 1:
        raise ValueError(f"num_partitions must be at least 1, but is {num_partitions}")
    return [_rows_of(data, partitions)] * num_partitions


@op("DynamicPartition", _partition_rule, runs=Runs.HOST, grad=_partition_grad)
def _dynamic_partition(xp: Backend, data: Array, partitions: Array, *, num_partitions: int) -> Any:
    xp.check_range(partitions, num_partitions, "partitions")
    return [data[partitions == i] for i in range(num_partitions)]


def _stitch_rule(*inputs: Spec) -> Spec:
    half = len(inputs) // 2
    if len({data.dtype for data in inputs[half:]}) != 1:
        raise TypeError("The data must have one dtype")
    rows = [_rows_of(data, ids).shape for ids, data in zip(inputs[:half], inputs[half:])]
    return inputs[-1].like(functools.reduce(shapes.merge, rows))


def _stitch_grad(node: Operation, g: Tensor) -> Any:
    half = len(node.inputs) // 2
    return [None] * half + [
        raw.GatherV2(g, raw.Cast(ids, DstT=dtypes.int32), 0) for ids in node.inputs[:half]
    ]


@op("DynamicStitch", _stitch_rule, runs=Runs.HOST, grad=_stitch_grad)
def _stitch(xp: Backend, *inputs: Array) -> Array:
    indices, data = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    count = max(int(ids.max(initial=-1)) for ids in indices) + 1
    result = np.full((count, *data[0].shape[indices[0].ndim :]), rules.zero(data[0].dtype))
    for ids, rows in zip(indices, data):
        xp.check_range(ids, count)
        result[ids, ...] = rows
    return result


def _reverse_sequence_rule(x: Spec, lengths: Spec, *, seq_dim: int, batch_dim: int) -> Spec:
    rules.require_integers(lengths, "seq_lengths")
    (count,) = lengths.dims(1, "seq_lengths")
    if x.shape is None:
        return x.like(None)
    along, batch = rules.axis_in(seq_dim, x.rank), rules.axis_in(batch_dim, x.rank)
    result = x.like(rules.replaced(x.shape, batch, rules.equal_size(x.shape[batch], count)))
    if along == batch:
        with rules.when_run(result):
            raise ValueError(f"The sequence axis and the batch axis must differ, but both are {seq_dim}")
    return result


@op(
    "ReverseSequence",
    _reverse_sequence_rule,
    fails=Fails([1]),
    grad=lambda n, g: [raw.ReverseSequence(g, n.inputs[1], **n.attrs)],
)
def _reverse_sequence(
    xp: Backend, input: Array, seq_lengths: Array, *, seq_dim: int, batch_dim: int = 0
) -> Array:
    xp.check_range(seq_lengths, input.shape[seq_dim] + 1, "seq_lengths")
    if not input.size:
        return input
    steps, lengths = xp.places(input.shape[seq_dim]), seq_lengths[:, None]
    source = xp.where(steps < lengths, lengths - 1 - steps, steps)
    rows = xp.moveaxis(input, (batch_dim, seq_dim), (0, 1))[xp.places(lengths.shape[0])[:, None], source]
    return xp.moveaxis(rows, (0, 1), (batch_dim, seq_dim))


def _roll_rule(x: Spec, shift: Spec, axis: Spec) -> Spec:
    rules.require_rank(x, 1)
    rules.require_integers(shift, "shift")
    if (shift.rank or 0) > 1:
        raise ValueError(f"shift must be a scalar or a vector, but is rank {shift.rank}")
    shapes.merge(shift.shape, axis.shape)
    if axis.value is not None and x.shape is not None:
        with rules.when_run(x.like(x.shape)):
            for each in axis.value.flat:
                rules.axis_in(each, x.rank)
    return x.like(x.shape)


@op(
    "Roll",
    _roll_rule,
    static=[2],
    constant_if_known=[1],
    grad=lambda n, g: [raw.Roll(g, -n.inputs[1], n.inputs[2])],
)
def _roll(xp: Backend, input: Array, shift: Array, axis: Array) -> Array:
    for amount, along in zip(shift.reshape(-1), axis.reshape(-1).tolist()):
        input = xp.roll(input, amount, along)
    return input
