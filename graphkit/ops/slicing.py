"""Slices. Their offsets may be run-time values wherever the result's shape does not depend on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import errors, folding, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import Array, Fails, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules


def _slice_rule(x: Spec, begin: Spec, size: Spec) -> Spec:
    starts, lengths = rules.vector(begin, "begin"), rules.vector(size, "size")
    rank = next((len(known) for known in (starts, lengths, x.shape) if known is not None), None)
    if rank is None:
        return x.like(None)
    starts, lengths = starts or [None] * rank, lengths or [None] * rank
    rules.equal_size(len(starts), len(lengths), "The lengths of begin and size")
    result = []
    for axis, (total, start, length) in enumerate(zip(x.dims(rank), starts, lengths)):
        if start is not None and not 0 <= start <= (start if total is None else total):
            raise ValueError(f"Expected begin[{axis}] in [0, {total}], but got {start}")
        room = None if total is None else total - (start or 0)
        if length is not None and not -1 <= length <= (length if room is None else room):
            raise ValueError(f"Expected size[{axis}] in [0, {room}], but got {length}")
        result.append(length if length != -1 else None if start is None else room)
    return x.like(result)


def _free_begin(inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> Collection[int]:
    """`begin` decides the shape only where a size is -1."""
    if folding.constant_value(inputs[1]) is not None:
        return ()
    return (1,) if _never_negative(inputs[2]) else ()


def _never_negative(sizes: Tensor) -> bool:
    value, node = folding.constant_value(sizes), sizes.op
    if value is not None:
        return bool(np.all(value >= 0))
    if node.type == "Maximum":
        return any(map(_never_negative, node.inputs))
    if node.type in ("Pack", "Add", "AddV2", "Mul", "FloorDiv", "Minimum"):
        return all(map(_never_negative, node.inputs))
    if node.type in ("StridedSlice", "Cast", "Identity", "Unpack"):
        return _never_negative(node.inputs[0])
    return node.op_def.reads_shape_only or node.type == "Abs"


def _slice_grad(node: Operation, g: Tensor) -> Any:
    return [raw.SliceGrad(shape_of(node.inputs[0]), node.inputs[1], g)]


def window(begin: Array, sizes: Sequence[int]) -> tuple[Any, ...]:
    """The NumPy key of a slice."""
    return (*(slice(b, None if n == -1 else b + n) for b, n in zip(begin.tolist(), sizes)), ...)


def check_begin(xp: Backend, shape: Sequence[int], begin: Array, sizes: Sequence[int]) -> None:
    """Fail the run unless a slice lies inside the shape. The rule cannot tell where `begin` is not static."""
    for axis, (total, size) in enumerate(zip(shape, sizes)):
        room = total if size == -1 else total - size
        if not isinstance(begin, np.ndarray) or not 0 <= begin[axis] <= room:
            ok = (begin[axis] >= 0) & (begin[axis] <= room)
            xp.check(ok, f"Expected begin[{axis}] in [0, {room}], but got {{}}", begin[axis])


@op(
    "Slice",
    _slice_rule,
    static=[1, 2],
    runtime_inputs=_free_begin,
    grad=_slice_grad,
    moves_data=True,
    fails=Fails([1], is_in_rule=True),
)
def _slice(xp: Backend, input: Array, begin: Array, size: Array) -> Array:
    check_begin(xp, input.shape, begin, size.tolist())
    return input[window(begin, size.tolist())]


def _slice_grad_grad(node: Operation, g: Tensor) -> Any:
    _, begin, dy = node.inputs
    return [None, None, raw.Slice(g, begin, shape_of(dy))]


def _unslice_rule(shape: Spec, begin: Spec, dy: Spec) -> Spec:
    return dy.like(rules.requested_shape(shape))


@op("SliceGrad", _unslice_rule, static=[0], constant_if_known=[1], grad=_slice_grad_grad, fails=Fails([1]))
def _unslice(xp: Backend, shape: Array, begin: Array, dy: Array) -> Array:
    """Zeros, with `dy` at an offset."""
    check_begin(xp, shape.tolist(), begin, dy.shape)
    return _embedded(shape, window(begin, dy.shape), dy)


def _embedded(shape: Array, key: tuple[Any, ...], dy: Array) -> Array:
    result = np.zeros(shape.tolist(), dy.dtype)
    result[key] = dy
    return result


_UNKNOWN: Any = object()
"""A bound of a slice that is not known yet."""


def key_of(rank: int, begin: Any, end: Any, strides: Any, masks: Mapping[str, int]) -> list[Any]:
    """A strided slice as a NumPy key, with one item per axis and None per new axis."""
    key: list[Any] = []
    for i, stride in enumerate(strides):
        flags = {name for name, mask in masks.items() if mask >> i & 1}
        if "ellipsis_mask" in flags:
            key.append(...)
        elif "new_axis_mask" in flags:
            key.append(None)
        elif "shrink_axis_mask" in flags:
            key.append(begin[i])
        else:
            start = None if "begin_mask" in flags else begin[i]
            key.append(slice(start, None if "end_mask" in flags else end[i], stride))
    ellipses = [i for i, item in enumerate(key) if item is ...]
    if len(ellipses) > 1:
        raise ValueError("Multiple ellipses in slice spec not allowed")
    used = sum(item is not None and item is not ... for item in key)
    if used > rank:
        raise ValueError(f"Index out of range using input dim {rank}; input has only {rank} dims")
    at = ellipses[0] if ellipses else len(key)
    key[at : at + 1] = [slice(None)] * (rank - used)
    return key


def _sliced_shape(shape: Shape, bounds: Sequence[Spec], masks: Mapping[str, int]) -> Shape:
    vectors = [rules.vector(bound, "Each of begin, end and strides") for bound in bounds]
    lengths = {len(vector) for vector in vectors if vector is not None}
    if len(lengths) > 1:
        raise ValueError("begin, end and strides must have one length")
    if shape is None or not lengths:
        return None
    begin, end, strides = (
        [_UNKNOWN if n is None else n for n in v or [None] * max(lengths)] for v in vectors
    )
    sizes, result = iter(enumerate(shape)), []
    for item in key_of(len(shape), begin, end, strides, masks):
        if item is None:
            result.append(1)
            continue
        axis, size = next(sizes)
        if isinstance(item, slice):
            if item.step == 0:
                raise ValueError("Strides must be non-zero")
            parts = (size, *(n for n in (item.start, item.stop, item.step) if n is not None))
            known = all(isinstance(n, (int, np.integer)) for n in parts)
            result.append(len(range(size)[item]) if known else None)  # type: ignore[arg-type]
        elif size == 0 or (size is not None and item is not _UNKNOWN and not -size <= item < size):
            shown = "?" if item is _UNKNOWN else item
            raise ValueError(f"slice index {shown} of dimension {axis} out of bounds.")
    return tuple(result)


def checked_key(
    xp: Backend, shape: Sequence[int], begin: Array, end: Array, strides: Array, masks: Mapping[str, int]
) -> tuple[Any, ...]:
    begin, end = (bound.tolist() if isinstance(bound, np.ndarray) else bound for bound in (begin, end))
    key = key_of(len(shape), begin, end, strides.tolist(), masks)
    for axis, (item, size) in enumerate(zip([item for item in key if item is not None], shape)):
        if not isinstance(item, slice) and not (isinstance(item, int) and -size <= item < size):
            ok = (item >= -size) & (item < size)
            xp.check(ok, f"slice index {{}} of dimension {axis} out of bounds.", item)
    return tuple(key)


def _free_bounds(inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> Collection[int]:
    """`begin` and `end` do not decide the shape if each axis is either indexed or taken whole."""
    count = shapes.size_of(inputs[3].spec.shape)
    free = attrs["begin_mask"] & attrs["end_mask"]
    free |= attrs["ellipsis_mask"] | attrs["new_axis_mask"] | attrs["shrink_axis_mask"]
    if count is None or ~free & ((1 << count) - 1) or folding.constant_value(inputs[1]) is not None:
        return ()
    return (1, 2)


def _strided_op(name: str, rule: Any, **fields: Any) -> Any:
    """Define an op whose inputs 1 to 3 describe a strided slice, by `kernel(xp, first, key_for, *rest)`."""

    def define(kernel: Any) -> None:
        @op(name, rule, runtime_inputs=_free_bounds, fails=Fails([1], is_in_rule=True), **fields)
        def with_masks(
            xp: Backend,
            input: Array,
            begin: Array,
            end: Array,
            strides: Array,
            *rest: Array,
            begin_mask: int = 0,
            end_mask: int = 0,
            ellipsis_mask: int = 0,
            new_axis_mask: int = 0,
            shrink_axis_mask: int = 0,
        ) -> Array:
            masks = dict(
                begin_mask=begin_mask,
                end_mask=end_mask,
                ellipsis_mask=ellipsis_mask,
                new_axis_mask=new_axis_mask,
                shrink_axis_mask=shrink_axis_mask,
            )
            return kernel(xp, input, lambda shape: checked_key(xp, shape, begin, end, strides, masks), *rest)

    return define


def _strided_slice_rule(x: Spec, *bounds: Spec, **masks: int) -> Spec:
    return x.like(_sliced_shape(x.shape, bounds, masks))


def _strided_slice_grad(node: Operation, g: Tensor) -> Any:
    return [raw.StridedSliceGrad(shape_of(node.inputs[0]), *node.inputs[1:], g, **node.attrs)]


@_strided_op("StridedSlice", _strided_slice_rule, static=[1, 2, 3], grad=_strided_slice_grad, moves_data=True)
def _strided_slice(xp: Backend, input: Array, key_for: Any) -> Array:
    return input[(*key_for(input.shape), ...)]


def _strided_slice_grad_grad(node: Operation, g: Tensor) -> Any:
    return [None] * 4 + [raw.StridedSlice(g, *node.inputs[1:4], **node.attrs)]


def _strided_unslice_rule(shape: Spec, begin: Spec, end: Spec, strides: Spec, dy: Spec, **masks: int) -> Spec:
    sizes = rules.requested_shape(shape)
    shapes.merge(_sliced_shape(sizes, (begin, end, strides), masks), dy.shape)
    return dy.like(sizes)


@_strided_op("StridedSliceGrad", _strided_unslice_rule, static=[0, 1, 2, 3], grad=_strided_slice_grad_grad)
def _strided_unslice(xp: Backend, shape: Array, key_for: Any, dy: Array) -> Array:
    return _embedded(shape, key_for(shape.tolist()), dy)


def _assign_rule(ref: Spec, begin: Spec, end: Spec, strides: Spec, value: Spec, **masks: int) -> Spec:
    cells = _sliced_shape(ref.shape, (begin, end, strides), masks)
    if 0 not in (cells or ()):  # An empty slice takes anything.
        with rules.when_run(ref.like(ref.shape), error=errors.UnimplementedError):
            shapes.merge(cells, value.shape)
    return ref.like(ref.shape)


@_strided_op("StridedSliceAssign", _assign_rule, static=[1, 2, 3], same=[0, 4], grad=None, writes=True)
def _strided_slice_assign(xp: Backend, ref: Array, key_for: Any, value: Array) -> Array:
    key = (*key_for(ref.shape), ...)
    return xp.scatter(ref, key, value) if ref[key].size else ref
