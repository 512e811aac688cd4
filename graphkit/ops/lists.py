"""Lists of tensors, which hold TensorArrays and the tapes of loops.

A list is a value. On the host it is `Items`, whose elements may differ in shape; under XLA it is
`Stacked`. In a list's cotangent, an element that was never written is zero.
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

LIST = Spec(dtypes.variant, ())
UNKNOWN = -1
"""As an element shape: nothing is known."""
_TWICE = "Could not write to TensorArray index {} because it has already been written to."


class Items:
    """A list on the host. None stands for an element that has not been written."""

    shape = "items"

    def __init__(self, values: list[Any]) -> None:
        self.values = values


class Stacked(NamedTuple):
    """A list under XLA. `buffer` is None until the first write shows the elements' shape."""

    buffer: Any
    written: Any

    @property
    def shape(self) -> Any:
        return self.written.shape, getattr(self.buffer, "shape", None)


class Padded(Stacked):
    """The tape of a loop that may have stopped before its bound."""


def to_items(stacked: Stacked) -> Items:
    written = np.asarray(stacked.written)
    if stacked.buffer is None:
        return Items([None] * len(written))
    buffer = stacked.buffer if isinstance(stacked.buffer, Stacked) else np.asarray(stacked.buffer)
    return Items([_row(buffer, i) if present else None for i, present in enumerate(written)])


def _row(buffer: Any, i: int) -> Any:
    if not isinstance(buffer, Stacked):
        return buffer[i, ...]
    return to_items(
        Stacked(None if buffer.buffer is None else np.asarray(buffer.buffer)[i], buffer.written[i])
    )


class ListSlice(NamedTuple):
    """The cotangent of a list that is zero but for one element."""

    position: Tensor
    value: Tensor


def _shape_in(element_shape: Spec) -> shapes.Shape:
    sizes = element_shape.partial
    return tuple(None if n is None or n < 0 else n for n in sizes) if isinstance(sizes, list) else None


def _length(handle: Any) -> int:
    return len(handle.values) if isinstance(handle, Items) else handle.written.shape[0]


def _blank(xp: Backend, handle: Any, element_shape: Array, dtype: DType) -> Array:
    """What an element that was never written reads as."""
    shape: shapes.Shape
    if element_shape.ndim and (element_shape >= 0).all():
        shape = tuple(element_shape.tolist())
    else:
        values = handle.values if isinstance(handle, Items) else []
        shape = next((value.shape for value in values if value is not None), None)
    if shape is None:
        raise errors.InvalidArgumentError.of(
            "Could not read from a TensorArray index that has not been written to; "
            "give the TensorArray a full element_shape to read zeros there."
        )
    return np.full(shape, b"", object) if dtype.kind == "S" else xp.zeros(shape, dtype.numpy)


def _check_index(xp: Backend, index: Array, size: int) -> None:
    xp.check((index >= 0) & (index < size), f"Tried to use index {{}} of a TensorArray of size {size}", index)


def _allocated(xp: Backend, handle: Stacked, like: Array) -> Array:
    """A list's buffer, for elements like this one."""
    if handle.buffer is None:
        return xp.zeros((_length(handle), *like.shape), like.dtype)
    if handle.buffer.shape[1:] != like.shape:
        raise ValueError("The elements of the list differ in shape")
    return handle.buffer


def _sum(a: Any, b: Any) -> Any:
    if a is None or b is None:
        return b if a is None else a
    return _add_lists(Backend(), a, b) if isinstance(a, Items) else np.add(a, b)


def _put(handle: Items, pairs: Sequence[tuple[int, Any]], grows: bool, accumulate: bool) -> Items:
    values = list(handle.values)
    for index, item in pairs:
        values += [None] * (index + 1 - len(values) if grows or accumulate else 0)
        if not 0 <= index < len(values):
            raise errors.InvalidArgumentError.of(
                f"Tried to use index {index} of a TensorArray of size {len(values)}"
            )
        if values[index] is not None and not accumulate:
            raise errors.InvalidArgumentError.of(_TWICE.format(index))
        values[index] = _sum(values[index], item)
    return Items(values)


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
    size = int(num_elements)
    return Stacked(None, xp.zeros(size, bool)) if xp.traced else Items([None] * size)


@op("ListLength", lambda handle: Spec(dtypes.int32, ()), grad=None, reads_shape_only=True)
def _list_length(xp: Backend, handle: Any) -> Array:
    return np.array(_length(handle), np.int32)


@op("ListZerosLike", _a_list, grad=None)
def _zeros_like(xp: Backend, handle: Any) -> Any:
    return Stacked(None, xp.zeros(_length(handle), bool)) if xp.traced else Items([None] * _length(handle))


@op("ListAdd", _a_list, grad=lambda node, g: [g, g])
def _add_lists(xp: Backend, a: Any, b: Any) -> Any:
    if not xp.traced:
        return _put(a, [pair for pair in enumerate(b.values)], True, True)
    if a.buffer is None or b.buffer is None:
        return b if a.buffer is None else a
    return Stacked(a.buffer + b.buffer, a.written | b.written)


def _set_grad(node: Operation, g: Tensor) -> Any:
    _, index, item = node.inputs
    return [g, None, raw.ListGet(g, index, element_shape_of(item), element_dtype=item.dtype)]


@op("ListSet", _a_list, runs=_host_if_growing, grad=_set_grad)
def _set(
    xp: Backend, handle: Any, index: Array, item: Array, *, grows: bool = False, accumulate: bool = False
) -> Any:
    if not xp.traced:
        return _put(handle, [(int(index), item)], grows, accumulate)
    buffer = _allocated(xp, handle, item)
    if accumulate:
        item += xp.lax.dynamic_index_in_dim(buffer, index, keepdims=False)
    else:
        _check_index(xp, index, _length(handle))
        xp.check(~xp.lax.dynamic_index_in_dim(handle.written, index), _TWICE, index)
    put = xp.lax.dynamic_update_index_in_dim
    return Stacked(put(buffer, item, index, 0), put(handle.written, True, index, 0))


def _get_rule(handle: Spec, index: Spec, element_shape: Spec, *, element_dtype: DType) -> Spec:
    index.dims(0, "The index")
    return Spec(element_dtype, _shape_in(element_shape))


@op("ListGet", _get_rule, static=[2], grad=lambda node, g: [ListSlice(node.inputs[1], g)])
def _get(
    xp: Backend,
    handle: Any,
    index: Array,
    element_shape: Array,
    *,
    element_dtype: DType,
    checked: bool = False,
) -> Any:
    """`checked` is for a user's index; those of gradients are in range already."""
    if checked:
        _check_index(xp, index, _length(handle))
    if not xp.traced:
        found = handle.values[index] if index < _length(handle) else None
    else:
        found = xp.jax.tree.map(
            lambda rows: xp.lax.dynamic_index_in_dim(rows, index, keepdims=False), handle.buffer
        )
    return _blank(xp, handle, element_shape, element_dtype) if found is None else found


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
def _stack(xp: Backend, handle: Any, element_shape: Array, *, element_dtype: DType) -> Array:
    if isinstance(handle, Padded):
        raise ValueError("The tape's length depends on data")
    if xp.traced and handle.buffer is not None:
        return handle.buffer
    values = [None] * _length(handle) if xp.traced else handle.values
    if not values and element_shape.ndim:
        element_shape = np.maximum(element_shape, 0)
    if all(value is None for value in values):
        blank = _blank(xp, handle, element_shape, element_dtype)
        return xp.broadcast_to(blank, (len(values), *blank.shape))
    return np.stack([_blank(xp, handle, element_shape, element_dtype) if v is None else v for v in values])


def _unstack_grad(node: Operation, g: Tensor) -> Any:
    rows = node.inputs[1]
    stacked = raw.ListStack(g, element_shape_of(rows, 1), element_dtype=rows.dtype)
    return [g, stacked[: shape_of(rows)[0]]]


@op("ListUnstack", _a_list, runs=_host_if_growing, grad=_unstack_grad)
def _unstack(xp: Backend, handle: Any, rows: Array, *, grows: bool = False) -> Any:
    if not xp.traced or rows.shape[0] != _length(handle) or handle.buffer is not None:
        return _scatter(xp, handle, np.arange(len(rows)), rows, grows=grows)
    return Stacked(rows, xp.ones(rows.shape[0], bool))


def _scatter_grad(node: Operation, g: Tensor) -> Any:
    _, indices, rows = node.inputs
    return [g, None, raw.ListGather(g, indices, element_shape_of(rows, 1), element_dtype=rows.dtype)]


@op("ListScatter", _a_list, runs=_host_if_growing, grad=_scatter_grad)
def _scatter(
    xp: Backend, handle: Any, indices: Array, rows: Array, *, grows: bool = False, accumulate: bool = False
) -> Any:
    if indices.shape != rows.shape[:1]:
        raise ValueError(f"{indices.size} indices were given for a value of shape {rows.shape}")
    if not xp.traced:
        return _put(
            handle, [(int(index), rows[i, ...]) for i, index in enumerate(indices)], grows, accumulate
        )
    if not accumulate:
        xp.check_range(indices, _length(handle))
        xp.check(
            xp.scatter(handle.written.astype(np.int32), indices, 1, "add") <= 1,
            _TWICE.format("of this scatter"),
        )
    buffer = xp.scatter(_allocated(xp, handle, rows[0]), indices, rows, "add" if accumulate else "set")
    return Stacked(buffer, xp.scatter(handle.written, indices, True))


def _gather_rule(handle: Spec, indices: Spec, element_shape: Spec, *, element_dtype: DType) -> Spec:
    indices.dims(1, "The indices")
    return _rows_rule(element_shape, element_dtype)


def _gather_grad(node: Operation, g: Tensor) -> Any:
    return [raw.ListScatter(raw.ListZerosLike(node.inputs[0]), node.inputs[1], g, accumulate=True)]


@op("ListGather", _gather_rule, static=[2], grad=_gather_grad)
def _gather(xp: Backend, handle: Any, indices: Array, element_shape: Array, *, element_dtype: DType) -> Array:
    xp.check_range(indices, _length(handle))
    if xp.traced:
        return _stack(xp, handle, element_shape, element_dtype=element_dtype)[indices]
    chosen = [_get(xp, handle, index, element_shape, element_dtype=element_dtype) for index in indices]
    return _stack(xp, Items(chosen), element_shape, element_dtype=element_dtype)


def _concat_rule(handle: Spec, row_shape: Spec, *, element_dtype: DType) -> list[Spec]:
    return [_rows_rule(row_shape, element_dtype), Spec(dtypes.int64, (None,))]


def _concat_grad(node: Operation, g: Tensor, _: Any) -> Any:
    lengths = node.outputs[1]
    return [raw.ListSplit(raw.ListReserve(raw.Size(lengths)), g, lengths)]


@op("ListConcat", _concat_rule, static=[1], grad=_concat_grad)
def _concat(xp: Backend, handle: Any, row_shape: Array, *, element_dtype: DType) -> Any:
    """The elements joined along their first axis, and the length of each."""
    if xp.traced:
        rows = _stack(xp, handle, np.array(UNKNOWN), element_dtype=element_dtype)
        return rows.reshape(len(rows) * rows.shape[1], *rows.shape[2:]), np.full(len(rows), rows.shape[1])
    if any(value is None for value in handle.values):
        raise errors.InvalidArgumentError.of("Could not concatenate a TensorArray with unwritten elements.")
    if not handle.values:
        return np.zeros((0, *np.maximum(row_shape, 0).ravel()[: row_shape.size * row_shape.ndim])), np.zeros(
            0
        )
    return np.concatenate(handle.values), np.array([len(value) for value in handle.values])


def _split_grad(node: Operation, g: Tensor) -> Any:
    _, rows, lengths = node.inputs
    zeros = raw.ListSplit(raw.ListZerosLike(g), raw.ZerosLike(rows), lengths)
    return [g, raw.ListConcat(raw.ListAdd(g, zeros), element_shape_of(rows, 1), element_dtype=rows.dtype)[0]]


@op("ListSplit", _a_list, runs=Runs.HOST, grad=_split_grad)
def _split(xp: Backend, handle: Items, rows: Array, lengths: Array, *, grows: bool = False) -> Items:
    if lengths.sum() != len(rows) or (lengths < 0).any():
        raise ValueError(f"The lengths {lengths} do not add up to the {len(rows)} rows of the value")
    return _put(handle, list(enumerate(np.split(rows, np.cumsum(lengths))[:-1])), grows, False)
