"""Lists whose elements share one buffer. One that cannot is left to the host."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.lists import DeviceList, PaddedList
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import not_empty, with_row
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph.dtypes import DType
from graphkit.ops import lists


def _empty(length: int) -> DeviceList:
    return DeviceList(None, jnp.zeros(length, bool))


def _buffer_for(handle: DeviceList, shape: tuple[int, ...], dtype: np.dtype) -> jax.Array:
    """A list's buffer, for elements of this shape."""
    if handle.buffer is None:
        return jnp.zeros((handle.length, *shape), dtype)
    if isinstance(handle.buffer, DeviceList) or handle.buffer.shape[1:] != shape:
        raise NeedsHost("the elements of its list differ in shape")
    return handle.buffer


def _require_elements(handle: DeviceList) -> None:
    if handle.length == 0:
        raise NeedsHost("its list is empty")


def _row(rows: jax.Array, index: jax.Array, keepdims: bool = False) -> jax.Array:
    return jax.lax.dynamic_index_in_dim(not_empty(rows, 0), index, keepdims=keepdims)


@lowering("ListReserve")
def _reserve(xp: XlaBackend, num_elements: np.ndarray) -> DeviceList:
    return _empty(num_elements.item())


@lowering("ListZerosLike")
def _zeros_like(xp: XlaBackend, handle: DeviceList) -> DeviceList:
    return _empty(handle.length)


@lowering("ListAdd")
def _add(xp: XlaBackend, a: DeviceList, b: DeviceList) -> DeviceList:
    if a.buffer is None or b.buffer is None:
        return b if a.buffer is None else a
    if isinstance(b.buffer, DeviceList) or a.length != b.length:
        raise NeedsHost("its lists differ in length, or hold lists")
    return DeviceList(_buffer_for(a, b.buffer.shape[1:], b.buffer.dtype) + b.buffer, a.written | b.written)


@lowering("ListSet")
def _set(
    xp: XlaBackend, handle: DeviceList, index: jax.Array, item: jax.Array, *, grows: bool, accumulate: bool
) -> DeviceList:
    _require_elements(handle)
    if isinstance(item, DeviceList):
        raise NeedsHost("it puts a list in a list")
    buffer = _buffer_for(handle, item.shape, item.dtype)
    if accumulate:
        item += _row(buffer, index)
    else:
        lists.check_index(xp, index, handle.length)
        xp.check(~_row(handle.written, index, keepdims=True), lists.WRITTEN_TWICE, index)
    return DeviceList(with_row(buffer, item, index), with_row(handle.written, True, index))


@lowering("ListGet")
def _get(
    xp: XlaBackend,
    handle: DeviceList,
    index: jax.Array,
    element_shape: np.ndarray,
    *,
    element_dtype: DType,
    checked: bool,
) -> jax.Array | DeviceList:
    _require_elements(handle)
    if checked:
        lists.check_index(xp, index, handle.length)
    if handle.buffer is not None:
        return jax.tree.map(lambda rows: _row(rows, index), handle.buffer)
    if element_dtype.kind == "O":
        raise NeedsHost("it reads a list that was never written")
    return lists.blank(xp, element_shape, element_dtype)


@lowering("ListStack")
def _stack(
    xp: XlaBackend, handle: DeviceList, element_shape: np.ndarray, *, element_dtype: DType
) -> jax.Array:
    if isinstance(handle, PaddedList):
        raise NeedsHost("the length of its tape depends on data")
    if handle.buffer is None:
        return lists.blank_rows(xp, handle.length, element_shape, element_dtype)
    return handle.buffer


@lowering("ListUnstack")
def _unstack(xp: XlaBackend, handle: DeviceList, rows: jax.Array, *, grows: bool) -> DeviceList:
    if rows.shape[0] == handle.length and handle.buffer is None:
        return DeviceList(rows, jnp.ones(handle.length, bool))
    return _scatter(xp, handle, jnp.arange(rows.shape[0]), rows, grows=grows, accumulate=False)


@lowering("ListScatter")
def _scatter(
    xp: XlaBackend, handle: DeviceList, indices: jax.Array, rows: jax.Array, *, grows: bool, accumulate: bool
) -> DeviceList:
    _require_elements(handle)
    if not accumulate:
        xp.check_range(indices, handle.length)
        writes = xp.scatter(handle.written.astype(np.int32), indices, 1, "add")
        xp.check(writes <= 1, lists.WRITTEN_TWICE.format("of this scatter"))
    buffer = _buffer_for(handle, rows.shape[1:], rows.dtype)
    buffer = xp.scatter(buffer, indices, rows, "add" if accumulate else "set")
    return DeviceList(buffer, xp.scatter(handle.written, indices, True))


@lowering("ListGather")
def _gather(
    xp: XlaBackend, handle: DeviceList, indices: jax.Array, element_shape: np.ndarray, *, element_dtype: DType
) -> jax.Array:
    _require_elements(handle)
    xp.check_range(indices, handle.length)
    return not_empty(_stack(xp, handle, element_shape, element_dtype=element_dtype), 0)[indices]


@lowering("ListConcat")
def _concat(
    xp: XlaBackend, handle: DeviceList, row_shape: np.ndarray, *, element_dtype: DType, unwritten_rows: int
) -> tuple[jax.Array, jax.Array]:
    if handle.buffer is None or handle.buffer.ndim < 2:
        raise NeedsHost("its list has no elements with rows")
    if unwritten_rows not in (lists.UNKNOWN, handle.buffer.shape[1]):
        raise NeedsHost("its unwritten elements differ in shape from the others")
    rows = _stack(xp, handle, row_shape, element_dtype=element_dtype)
    count, length, *rest = rows.shape
    return rows.reshape(count * length, *rest), jnp.full(count, length, np.int64)
