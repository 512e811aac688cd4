"""Ops that move elements without choosing among them: reshape, transpose, join, split, tile and pad."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import build, dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.registry import ALL, Array, Fails, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules


def _reshape_rule(x: Spec, shape: Spec) -> Spec:
    rules.require_integers(shape, "A shape")
    if shape.rank == 0:
        sizes = [shape.partial]
    elif (sizes := rules.vector(shape, "A shape")) is None:
        return x.like(None)
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise ValueError(f"Sizes must be >= 0, but for one -1, and are {sizes}")
    total, open_axes = shapes.size_of(x.shape), [i for i, size in enumerate(sizes) if size in (None, -1)]
    sizes = [None if size == -1 else size for size in sizes]
    given = math.prod(size for size in sizes if size is not None)
    if total is None or len(open_axes) > 1:
        return x.like(sizes)
    if not open_axes and given != total:
        raise ValueError(f"Cannot reshape a tensor with {total} elements to shape {sizes} ({given} elements)")
    if open_axes and given:
        if total % given:
            raise ValueError(f"Dimension size must be evenly divisible by {given} but is {total}")
        sizes[open_axes[0]] = total // given
    elif open_axes and shape.value is not None:
        if total:
            raise ValueError(f"Cannot reshape a tensor with {total} elements to shape {shape.partial}")
        sizes[open_axes[0]] = _nonzero_product(x.shape or ()) // _nonzero_product(sizes)
    return x.like(sizes)


def _nonzero_product(sizes: Sequence[Any]) -> int:
    return math.prod(size for size in sizes if size and size > 0)


def _reshaped_back(node: Operation, g: Tensor) -> Any:
    return [raw.Reshape(g, shape_of(node.inputs[0]))]


@op("Reshape", _reshape_rule, static=[1], grad=_reshaped_back, moves_data=True)
def _reshape(xp: Backend, tensor: Array, shape: Array) -> Array:
    sizes = shape.reshape(-1).tolist()
    if 0 in sizes and -1 in sizes:
        sizes[sizes.index(-1)] = _nonzero_product(tensor.shape) // _nonzero_product(sizes)
    return tensor.reshape(sizes)


def _expand_dims_rule(x: Spec, dim: Spec) -> Spec:
    axis = rules.axis_value(dim)
    return x.like(None if x.shape is None or axis is None else rules.inserted(x.shape, axis, 1))


@op("ExpandDims", _expand_dims_rule, static=[1], grad=_reshaped_back, moves_data=True)
def _expand_dims(xp: Backend, input: Array, dim: Array) -> Array:
    return input.reshape(rules.inserted(input.shape, dim.item(), 1))


def _squeeze_rule(x: Spec, *, squeeze_dims: Sequence[int]) -> Spec:
    if x.shape is None or (not squeeze_dims and None in x.shape):
        return x.like(None)
    axes = {rules.axis_in(axis, x.rank) for axis in squeeze_dims}
    for axis in axes:
        if x.shape[axis] not in (None, 1):
            raise ValueError(f"Can not squeeze dim[{axis}], expected a dimension of 1, got {x.shape[axis]}")
    return x.like([size for i, size in enumerate(x.shape) if (i not in axes if axes else size != 1)])


@op("Squeeze", _squeeze_rule, grad=_reshaped_back, moves_data=True)
def _squeeze(xp: Backend, input: Array, *, squeeze_dims: Sequence[int] = ()) -> Array:
    return input.squeeze(tuple({axis % input.ndim for axis in squeeze_dims}) or None)


def _transpose_rule(x: Spec, perm: Spec) -> Spec:
    order = rules.vector(perm, "perm")
    if order is None:
        return x.like(None if x.shape is None else [None] * x.rank)
    sizes = x.dims(len(order))
    if None in order:
        return x.like([None] * len(order))
    problem = f"perm must be a permutation of the axes, but is {order}"
    if not all(-len(order) <= axis < len(order) for axis in order):
        raise ValueError(problem)
    result = x.like([sizes[axis] for axis in order])
    if sorted(order) != list(range(len(order))):
        with rules.when_run(result):
            raise ValueError(problem)
    return result


def _transpose_grad(node: Operation, g: Tensor) -> Any:
    return [getattr(raw, node.type)(g, raw.InvertPermutation(node.inputs[1]))]


@op("Transpose", _transpose_rule, static=[1], grad=_transpose_grad, moves_data=True)
def _transpose(xp: Backend, x: Array, perm: Array) -> Array:
    return x.transpose(perm.tolist())


@op("ConjugateTranspose", _transpose_rule, static=[1], grad=_transpose_grad)
def _conjugate_transpose(xp: Backend, x: Array, perm: Array) -> Array:
    return x.transpose(perm.tolist()).conj()


@op("InvertPermutation", lambda x: x.like(x.dims(1)), kinds="i", grad=None, fails=Fails())
def _invert_permutation(xp: Backend, x: Array) -> Array:
    inverse = xp.argsort(x)
    xp.check(x[inverse] == xp.arange(x.size), f"The input is not a permutation of 0 to {x.size - 1}")
    return inverse


def _pack_rule(*values: Spec, axis: int) -> Spec:
    shape = functools.reduce(shapes.merge, [x.shape for x in values])
    return values[0].like(None if shape is None else rules.inserted(shape, axis, len(values)))


def _pack_grad(node: Operation, g: Tensor) -> Any:
    return build.node("Unpack", [g], num=len(node.inputs), axis=node.attrs["axis"]).outputs


@op("Pack", _pack_rule, same=ALL, grad=_pack_grad, moves_data=True)
def _pack(xp: Backend, *values: Array, axis: int = 0) -> Array:
    return xp.stack(values, axis)


def _unpack_rule(x: Spec, *, num: int, axis: int) -> list[Spec]:
    if x.shape is None:
        return [x.like(None)] * num
    axis = rules.axis_in(axis, x.rank)
    rules.equal_size(x.shape[axis], num)
    return [x.like(x.shape[:axis] + x.shape[axis + 1 :])] * num


def _or_zeros(node: Operation, gradients: Sequence[Tensor | None]) -> list[Tensor]:
    return [zeros_like(y) if g is None else g for y, g in zip(node.outputs, gradients)]


@op(
    "Unpack",
    _unpack_rule,
    grad=lambda n, *gs: [raw.Pack(*_or_zeros(n, gs), axis=n.attrs["axis"])],
    moves_data=True,
)
def _unpack(xp: Backend, value: Array, *, num: int, axis: int = 0) -> Any:
    return xp.unstack(value, axis)


def _concat_rule(*inputs: Spec) -> Spec:
    *values, axis = inputs
    rules.axis_value(axis)
    rank = next((x.rank for x in values if x.shape is not None), None)
    if rank is None:
        return values[0].like(None)
    if rank == 0:
        raise ValueError("Can't concatenate scalars (use tf.stack instead)")
    all_sizes = [x.dims(rank, "Every input") for x in values]
    if axis.value is None:
        return values[0].like([None] * rank)
    along = rules.axis_in(axis.value.item(), rank)
    lengths = [sizes[along] for sizes in all_sizes]
    rest: list[shapes.Shape] = [rules.replaced(sizes, along, None) for sizes in all_sizes]
    others = functools.reduce(shapes.merge, rest)
    return values[0].like(rules.replaced(others, along, None if None in lengths else sum(lengths)))


def _concat_grad(node: Operation, g: Tensor) -> Any:
    *values, axis = node.inputs
    lengths = raw.Pack(*[shape_of(x)[axis] for x in values])
    return build.node("SplitV", [g, lengths, axis], num_split=len(values)).outputs


_ALL_BUT_LAST = range(-len(ALL), -1)


@op("ConcatV2", _concat_rule, same=_ALL_BUT_LAST, static=[-1], grad=_concat_grad, moves_data=True)
def _concat(xp: Backend, *inputs: Array) -> Array:
    return xp.concatenate(inputs[:-1], inputs[-1].item())


def _pieces(x: Spec, axis: Spec, lengths: Sequence[Any]) -> list[Spec]:
    """The parts of `x` along an axis; one of the lengths may be -1."""
    if rules.axis_value(axis) is None or x.shape is None:
        return [x.like(None if x.shape is None else [None] * x.rank)] * len(lengths)
    along = rules.axis_in(axis.value.item(), x.rank)
    total, rest = x.shape[along], None
    if total is not None and None not in lengths:
        rest = total - sum(length for length in lengths if length != -1)
        if rest < 0 or (rest and -1 not in lengths):
            raise ValueError(f"Cannot split a dimension of size {total} into the sizes {list(lengths)}")
    return [x.like(rules.replaced(x.shape, along, rest if length == -1 else length)) for length in lengths]


def _split_rule(axis: Spec, x: Spec, *, num_split: int) -> list[Spec]:
    rules.axis_value(axis)
    if num_split < 1:
        raise ValueError(f"The number of splits must be at least 1, but is {num_split}")
    known = x.shape is not None and axis.value is not None
    total = x.dims(x.rank)[rules.axis_in(axis.value.item(), x.rank)] if known else None
    if total is not None and total % num_split:
        raise ValueError(f"Dimension size must be evenly divisible by {num_split} but is {total}")
    return _pieces(x, axis, [None if total is None else total // num_split] * num_split)


@op(
    "Split",
    _split_rule,
    static=[0],
    grad=lambda n, *gs: [None, raw.ConcatV2(*_or_zeros(n, gs), n.inputs[0])],
    moves_data=True,
)
def _split(xp: Backend, split_dim: Array, value: Array, *, num_split: int) -> Any:
    return xp.split(value, num_split, split_dim.item())


def _split_v_rule(x: Spec, size_splits: Spec, axis: Spec, *, num_split: int) -> list[Spec]:
    lengths = rules.vector(size_splits, "The sizes") or [None] * num_split
    rules.equal_size(len(lengths), num_split, "The number of sizes and of outputs")
    if lengths.count(-1) > 1 or any(length is not None and length < -1 for length in lengths):
        raise ValueError(f"Sizes must be >= 0, but for one -1, and are {lengths}")
    return _pieces(x, axis, lengths)


@op(
    "SplitV",
    _split_v_rule,
    static=[1, 2],
    grad=lambda n, *gs: [raw.ConcatV2(*_or_zeros(n, gs), n.inputs[2])],
    moves_data=True,
)
def _split_v(xp: Backend, value: Array, size_splits: Array, split_dim: Array, *, num_split: int) -> Any:
    rest = value.shape[split_dim.item()] - size_splits.sum() - 1
    ends = np.cumsum(np.where(size_splits == -1, rest, size_splits))
    return xp.split(value, ends[:-1].tolist(), split_dim.item())


def _tile_rule(x: Spec, multiples: Spec) -> Spec:
    counts = rules.requested_shape(multiples)
    if counts is None:
        return x.like(None if x.shape is None else [None] * x.rank)
    return x.like([rules.product(size, count) for size, count in zip(x.dims(len(counts)), counts)])


def _tile_grad(node: Operation, g: Tensor) -> Any:
    sizes, counts = shape_of(node.inputs[0]), raw.Cast(node.inputs[1], DstT=dtypes.int32)
    tiles, one_tile = (raw.Reshape(raw.Pack(n, sizes, axis=1), [-1]) for n in (counts, raw.OnesLike(counts)))
    return [raw.Reshape(raw.SumToShape(raw.Reshape(g, tiles), one_tile), sizes)]


@op("Tile", _tile_rule, static=[1], grad=_tile_grad)
def _tile(xp: Backend, input: Array, multiples: Array) -> Array:
    return xp.tile(input, multiples.tolist())


def _pad_rule(x: Spec, paddings: Spec, *filler: Spec, sign: int = 1) -> Spec:
    rules.require_integers(paddings, "The paddings")
    rank, two = paddings.dims(2, "The paddings")
    rules.equal_size(two, 2)
    for value in filler:
        value.dims(0, "constant_values")
    rank = x.rank if rank is None else rank
    if rank is None:
        return x.like(None)
    pairs = rules.pairs(paddings, rank)
    if any(amount is not None and amount < 0 for pair in pairs for amount in pair):
        raise ValueError(f"Paddings must be non-negative, but are {pairs}")
    return x.like(
        [None if None in (n, *pair) else n + sign * sum(pair) for n, pair in zip(x.dims(rank), pairs)]
    )


def _pad_grad(node: Operation, g: Tensor) -> Any:
    x, paddings = node.inputs[:2]
    return [raw.Slice(g, raw.Cast(paddings[:, 0], DstT=dtypes.int32), shape_of(x))]


@op(
    "PadV2", lambda x, paddings, value: _pad_rule(x, paddings, value), static=[1], same=[0, 2], grad=_pad_grad
)
def _pad(xp: Backend, input: Array, paddings: Array, constant_values: Array) -> Array:
    return xp.pad_edges(input, paddings.tolist(), constant_values)


@op("Pad", lambda x, paddings: _pad_rule(x, paddings), static=[1], grad=_pad_grad)
def _pad_with_zeros(xp: Backend, input: Array, paddings: Array) -> Array:
    return xp.pad_edges(input, paddings.tolist(), rules.zero(input.dtype))


def _mirror_pad_rule(x: Spec, paddings: Spec, *, mode: str) -> Spec:
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise ValueError(f"Unknown padding mode: {mode}")
    padded = _pad_rule(x, paddings)
    if paddings.value is not None and x.shape is not None:
        for size, pair in zip(x.shape, paddings.partial):
            if size is not None and max(pair) > max(size - (mode == "REFLECT"), 0):
                raise ValueError(f"The paddings {pair} are too large to {mode} a dimension of size {size}")
    return padded


def _mirror_grad(kind: str) -> Any:
    return lambda node, g: [getattr(raw, kind)(g, node.inputs[1], **node.attrs)]


@op("MirrorPad", _mirror_pad_rule, static=[1], grad=_mirror_grad("MirrorPadGrad"), moves_data=True)
def _mirror_pad(xp: Backend, input: Array, paddings: Array, *, mode: str) -> Array:
    return xp.pad(input, paddings.tolist(), mode.lower()) if paddings.any() else input


def _mirror_pad_grad_rule(g: Spec, paddings: Spec, *, mode: str) -> Spec:
    x = _pad_rule(g, paddings, sign=-1)
    if any(size is not None and size < 0 for size in x.shape or ()):
        raise ValueError(f"The paddings {paddings.partial} are larger than the input")
    _mirror_pad_rule(x, paddings, mode=mode)
    return x


@op("MirrorPadGrad", _mirror_pad_grad_rule, static=[1], grad=_mirror_grad("MirrorPad"))
def _mirror_pad_grad(xp: Backend, input: Array, paddings: Array, *, mode: str) -> Array:
    """Fold each border back onto the elements that it mirrors."""
    skip = int(mode == "REFLECT")
    for axis, (before, after) in enumerate(paddings.tolist()):
        size, lead = input.shape[axis] - before - after, (slice(None),) * axis
        head, input, tail = xp.split(input, [before, before + size], axis)
        for border, start in ((head, skip), (tail, size - skip - after)):
            if border.shape[axis]:
                window = (*lead, slice(start, start + border.shape[axis]))
                input = xp.scatter(input, window, xp.flip(border, axis), "add")
    return input


def _range_length(start: Array, limit: Array, delta: Array) -> Any:
    if delta == 0:
        raise ValueError("Requires delta != 0")
    if start > limit if delta > 0 else start < limit:
        order = "start <= limit when delta > 0" if delta > 0 else "start >= limit when delta < 0"
        raise ValueError(f"Requires {order}: {start}/{limit}")
    if any(bound.dtype.hasobject for bound in (start, limit, delta)):
        return None  # An export's symbols.
    if start.dtype.kind == "i":
        return len(range(int(start), int(limit), int(delta)))
    return math.ceil(abs((limit - start) / delta))


def _range_rule(*bounds: Spec) -> Spec:
    for bound in bounds:
        bound.dims(0, "Each of start, limit and delta")
    values = [bound.value for bound in bounds]
    return bounds[0].like([None if any(value is None for value in values) else _range_length(*values)])


@op("Range", _range_rule, same=ALL, static=ALL, kinds="if", grad=None)
def _range(xp: Backend, start: Array, limit: Array, delta: Array) -> Array:
    """Floats are summed step by step, which rounds as TensorFlow does."""
    if start.dtype.kind == "i":
        return xp.arange(int(start), int(limit), int(delta), dtype=start.dtype)
    steps = np.full(_range_length(start, limit, delta), delta)
    steps[:1] = start
    return np.cumsum(steps, dtype=start.dtype)


def _reverse_rule(x: Spec, axis: Spec) -> Spec:
    axes = rules.vector(axis, "The axes")
    if axis.value is not None and x.shape is not None:
        if len({rules.axis_in(a, x.rank) for a in axes}) < len(axes):
            raise ValueError(f"An axis is given more than once in {axes}")
    return x.like(x.shape)


@op(
    "ReverseV2", _reverse_rule, static=[1], grad=lambda n, g: [raw.ReverseV2(g, n.inputs[1])], moves_data=True
)
def _reverse(xp: Backend, tensor: Array, axis: Array) -> Array:
    return xp.flip(tensor, tuple(axis.tolist())) if axis.size else tensor


def _broadcast_args_rule(a: Spec, b: Spec) -> Spec:
    lengths = (*a.dims(1, "A shape"), *b.dims(1, "A shape"))
    return a.like([None if None in lengths else max(lengths)])


@op("BroadcastArgs", _broadcast_args_rule, same=ALL, static=ALL, kinds="i", grad=None)
def _broadcast_args(xp: Backend, s0: Array, s1: Array) -> Array:
    try:
        return np.array(np.broadcast_shapes(s0.tolist(), s1.tolist()), s0.dtype)
    except ValueError:
        raise errors.InvalidArgumentError.of(f"Incompatible shapes: {s0} vs. {s1}") from None
