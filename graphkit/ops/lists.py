"""Lists of tensors, which hold TensorArrays and the tapes of loops.

A list is a value. These kernels take a `HostList`, whose elements may differ in shape; XLA has lowerings
of its own. In a list's cotangent, an element that was never written is zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules

LIST = Spec(dtypes.variant, ())
UNKNOWN = -1
"""As an element shape: nothing is known."""
WRITTEN_TWICE = "Could not write to TensorArray index {} because it has already been written to."


class HostList:
    """None stands for an element that has not been written."""

    shape = ()

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    @property
    def length(self) -> int:
        return len(self.values)


class ListSlice(NamedTuple):
    """The cotangent of a list that is zero but for one element."""

    position: Tensor
    value: Tensor


def _shape_in(element_shape: Spec) -> shapes.Shape:
    sizes = element_shape.partial
    return tuple(None if n is None or n < 0 else n for n in sizes) if isinstance(sizes, list) else None


def blank(xp: Backend, element_shape: Array, dtype: DType, others: Sequence[Array] = ()) -> Array:
    """What an element that was never written reads as, among these others."""
    shape: shapes.Shape
    if element_shape.ndim and (element_shape >= 0).all():
        shape = tuple(element_shape.tolist())
    else:
        shape = next((value.shape for value in others if value is not None), None)
    if shape is None:
        raise errors.InvalidArgumentError.of(
            "Could not read from a TensorArray index that has not been written to; "
            "give the TensorArray a full element_shape to read zeros there."
        )
    return np.full(shape, b"", object) if dtype.kind == "S" else xp.zeros(shape, dtype.numpy)


def blank_rows(xp: Backend, count: int, element_shape: Array, dtype: DType) -> Array:
    if count == 0 and not element_shape.ndim:
        raise errors.UnimplementedError.of("An empty TensorArray can be stacked only with an element_shape.")
    row = blank(xp, np.maximum(element_shape, 0) if count == 0 else element_shape, dtype)
    return xp.broadcast_to(row, (count, *row.shape))


def check_index(xp: Backend, index: Array, size: int) -> None:
    xp.check((index >= 0) & (index < size), f"Tried to use index {{}} of a TensorArray of size {size}", index)


def _require_alike(shapes: set[tuple[int, ...]]) -> None:
    if len(shapes) > 1:
        raise errors.InvalidArgumentError.of(f"The TensorArray's elements differ in shape: {sorted(shapes)}")


def _sum(a: Any, b: Any) -> Any:
    if a is None or b is None:
        return b if a is None else a
    return _add_lists(Backend(), a, b) if isinstance(a, HostList) else np.add(a, b)


def _put(handle: HostList, pairs: Sequence[tuple[int, Any]], grows: bool, accumulate: bool) -> HostList:
    values = list(handle.values)
    for index, item in pairs:
        values += [None] * (index + 1 - len(values) if grows or accumulate else 0)
        if not 0 <= index < len(values):
            raise errors.InvalidArgumentError.of(
                f"Tried to use index {index} of a TensorArray of size {len(values)}"
            )
        if values[index] is not None and not accumulate:
            raise errors.InvalidArgumentError.of(WRITTEN_TWICE.format(index))
        values[index] = _sum(values[index], item)
    return HostList(values)


def _host_if_growing(attrs: dict[str, Any]) -> Runs:
    return Runs.HOST if attrs["grows"] else Runs.ANYWHERE


def _a_list(*inputs: Spec) -> Spec:
    return LIST


def element_shape_of(x: Tensor, skip: int = 0) -> Any:
    return UNKNOWN if x.dtype is dtypes.variant else shape_of(x)[skip:] if skip else shape_of(x)


def _reserve_rule(num_elements: Spec) -> Spec:
    num_elements.dims(0, "The size")
    if num_elements.value is not None and num_elements.value < 0:
        raise ValueError(f"The size must be >= 0, but is {num_elements.value}")
    return LIST


@op("ListReserve", _reserve_rule, static=[0], grad=None)
def _reserve(xp: Backend, num_elements: Array) -> Any:
    return HostList([None] * int(num_elements))


@op("ListLength", lambda handle: Spec(dtypes.int32, ()), grad=None, reads_shape_only=True)
def _list_length(xp: Backend, handle: HostList) -> Array:
    return np.array(handle.length)


@op("ListZerosLike", _a_list, grad=None, keeps_device_arrays=True)
def _zeros_like(xp: Backend, handle: HostList) -> Any:
    return HostList([None] * handle.length)


@op("ListAdd", _a_list, grad=lambda node, g: [g, g], keeps_device_arrays=True)
def _add_lists(xp: Backend, a: HostList, b: HostList) -> HostList:
    return _put(a, list(enumerate(b.values)), True, True)


def _set_grad(node: Operation, g: Tensor) -> Any:
    _, index, item = node.inputs
    return [g, None, raw.ListGet(g, index, element_shape_of(item), element_dtype=item.dtype)]


def _set_rule(handle: Spec, index: Spec, item: Spec) -> Spec:
    index.dims(0, "The index")
    return LIST


@op("ListSet", _set_rule, runs=_host_if_growing, grad=_set_grad, keeps_device_arrays=True)
def _set(
    xp: Backend, handle: HostList, index: Array, item: Array, *, grows: bool = False, accumulate: bool = False
) -> Any:
    return _put(handle, [(int(index), item)], grows, accumulate)


def _get_rule(handle: Spec, index: Spec, element_shape: Spec, *, element_dtype: DType) -> Spec:
    index.dims(0, "The index")
    return Spec(element_dtype, _shape_in(element_shape))


@op(
    "ListGet",
    _get_rule,
    static=[2],
    grad=lambda node, g: [ListSlice(node.inputs[1], g)],
    keeps_device_arrays=True,
)
def _get(
    xp: Backend,
    handle: HostList,
    index: Array,
    element_shape: Array,
    *,
    element_dtype: DType,
    checked: bool = False,
) -> Any:
    """`checked` is for a user's index; those of gradients are in range already."""
    if checked:
        check_index(xp, index, handle.length)
    found = handle.values[index] if index < handle.length else None
    return blank(xp, element_shape, element_dtype, handle.values) if found is None else found


def _rows_rule(element_shape: Spec, dtype: DType) -> Spec:
    shape = _shape_in(element_shape)
    return Spec(dtype, None if shape is None else (None, *shape))


def _stack_grad(node: Operation, g: Tensor) -> Any:
    return [raw.ListUnstack(raw.ListReserve(shape_of(g)[0]), g)]


@op(
    "ListStack",
    lambda handle, shape, *, element_dtype: _rows_rule(shape, element_dtype),
    static=[1],
    grad=_stack_grad,
)
def _stack(xp: Backend, handle: HostList, element_shape: Array, *, element_dtype: DType) -> Array:
    values = handle.values
    if all(value is None for value in values):
        return blank_rows(xp, len(values), element_shape, element_dtype)
    rows = [blank(xp, element_shape, element_dtype, values) if value is None else value for value in values]
    _require_alike({row.shape for row in rows})
    return np.stack(rows)


def _unstack_grad(node: Operation, g: Tensor) -> Any:
    rows = node.inputs[1]
    stacked = raw.ListStack(g, element_shape_of(rows, 1), element_dtype=rows.dtype)
    return [g, stacked[: shape_of(rows)[0]]]


def _unstack_rule(handle: Spec, rows: Spec) -> Spec:
    rules.require_rank(rows, 1, "The value")
    return LIST


@op("ListUnstack", _unstack_rule, runs=_host_if_growing, grad=_unstack_grad)
def _unstack(xp: Backend, handle: HostList, rows: Array, *, grows: bool = False) -> Any:
    return _scatter(xp, handle, np.arange(len(rows)), rows, grows=grows)


def _scatter_grad(node: Operation, g: Tensor) -> Any:
    _, indices, rows = node.inputs
    return [g, None, raw.ListGather(g, indices, element_shape_of(rows, 1), element_dtype=rows.dtype)]


def _scatter_rule(handle: Spec, indices: Spec, rows: Spec) -> Spec:
    (count,) = indices.dims(1, "The indices")
    rules.equal_size(count, rows.shape[0] if rows.shape else None, "The numbers of indices and of rows")
    return _unstack_rule(handle, rows)


@op("ListScatter", _scatter_rule, runs=_host_if_growing, grad=_scatter_grad)
def _scatter(
    xp: Backend,
    handle: HostList,
    indices: Array,
    rows: Array,
    *,
    grows: bool = False,
    accumulate: bool = False,
) -> Any:
    return _put(handle, [(int(index), rows[i, ...]) for i, index in enumerate(indices)], grows, accumulate)


def _gather_rule(handle: Spec, indices: Spec, element_shape: Spec, *, element_dtype: DType) -> Spec:
    indices.dims(1, "The indices")
    return _rows_rule(element_shape, element_dtype)


def _gather_grad(node: Operation, g: Tensor) -> Any:
    return [raw.ListScatter(raw.ListZerosLike(node.inputs[0]), node.inputs[1], g, accumulate=True)]


@op("ListGather", _gather_rule, static=[2], grad=_gather_grad)
def _gather(
    xp: Backend, handle: HostList, indices: Array, element_shape: Array, *, element_dtype: DType
) -> Array:
    xp.check_range(indices, handle.length)
    chosen = [_get(xp, handle, index, element_shape, element_dtype=element_dtype) for index in indices]
    return _stack(xp, HostList(chosen), element_shape, element_dtype=element_dtype)


def _concat_rule(handle: Spec, row_shape: Spec, *, element_dtype: DType) -> list[Spec]:
    return [_rows_rule(row_shape, element_dtype), Spec(dtypes.int64, (None,))]


def _concat_grad(node: Operation, g: Tensor, _: Any) -> Any:
    lengths = node.outputs[1]
    return [raw.ListSplit(raw.ListReserve(raw.Size(lengths)), g, lengths)]


@op("ListConcat", _concat_rule, static=[1], grad=_concat_grad)
def _concat(
    xp: Backend, handle: HostList, row_shape: Array, *, element_dtype: DType, unwritten_rows: int = UNKNOWN
) -> Any:
    """The elements joined along their first axis, and the length of each.

    One that was never written gives `unwritten_rows` rows of zeros, or else as many as all the others have.
    """
    values = handle.values
    if not values:
        return np.zeros((0, *(np.maximum(row_shape, 0) if row_shape.ndim else ()))), np.zeros(0)
    written = [value for value in values if value is not None]
    xp.check(all(value.shape for value in written), "Cannot concatenate a TensorArray of scalars.")
    _require_alike({value.shape[1:] for value in written})
    if len(written) < len(values):
        if unwritten_rows == UNKNOWN:
            _require_alike({value.shape for value in written})
            zeros = blank(xp, np.array(UNKNOWN), element_dtype, written)
        else:
            row_shape = np.array(written[0].shape[1:], int) if written else row_shape
            zeros = blank_rows(xp, unwritten_rows, row_shape, element_dtype)
        values = [zeros if value is None else value for value in values]
    return np.concatenate(values), np.array([value.shape[0] for value in values])


def _split_grad(node: Operation, g: Tensor) -> Any:
    _, rows, lengths = node.inputs
    zeros = raw.ListSplit(raw.ListReserve(raw.Size(lengths)), raw.ZerosLike(rows), lengths)
    attrs = {"element_dtype": rows.dtype, "unwritten_rows": 0}
    joined, _ = raw.ListConcat(raw.ListAdd(g, zeros), element_shape_of(rows, 1), **attrs)
    return [g, joined[: shape_of(rows)[0]]]  # The list may have grown since.


@op("ListSplit", _a_list, runs=Runs.HOST, grad=_split_grad)
def _split(xp: Backend, handle: HostList, rows: Array, lengths: Array, *, grows: bool = False) -> HostList:
    xp.check(lengths.ndim == 1, f"The lengths must be a vector, but have the shape {lengths.shape}")
    xp.check(rows.ndim > 0, "A scalar cannot be split into a TensorArray")
    xp.check(
        len(lengths) == handle.length or (grows and len(lengths) > handle.length),
        f"A TensorArray of size {handle.length} cannot be filled from {len(lengths)} lengths",
    )
    if lengths.sum() != len(rows) or (lengths < 0).any():
        message = f"The lengths {lengths} do not add up to the {len(rows)} rows of the value"
        raise errors.InvalidArgumentError.of(message)
    return _put(handle, list(enumerate(np.split(rows, np.cumsum(lengths))[:-1])), grows, False)
