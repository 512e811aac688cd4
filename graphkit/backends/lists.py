"""A list of tensors as XLA holds it, and the way back to the host's form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.compiler.ir import ListType, TensorType, Type
from graphkit.graph import dtypes
from graphkit.graph.registry import Array
from graphkit.ops.lists import HostList


class DeviceList(NamedTuple):
    """The elements along a buffer's first axis, with a flag for each that has been written."""

    buffer: Any  # None until the first write shows the elements' shape; a DeviceList for a list of lists.
    written: Array

    @property
    def length(self) -> int:
        return self.written.shape[0]

    @property
    def shape(self) -> Type:
        """What tells one compiled program from another."""
        return type_of(self)


class PaddedList(DeviceList):
    """The tape of a loop that may have stopped before its bound."""


def type_of(value: Array | DeviceList, outer: int = 0) -> Type:
    """The type of an array or a list, without its `outer` leading axes."""
    if not isinstance(value, DeviceList):
        return TensorType(dtypes.as_dtype(value.dtype), tuple(value.shape[outer:]))
    element = None if value.buffer is None else type_of(value.buffer, outer + 1)
    return ListType(value.written.shape[outer], element, isinstance(value, PaddedList))


def mapped(change: Callable[[Array], Array], items: DeviceList) -> DeviceList:
    """With each of its arrays changed."""
    buffer = items.buffer
    if buffer is not None:
        buffer = mapped(change, buffer) if isinstance(buffer, DeviceList) else change(buffer)
    return type(items)(buffer, change(items.written))


def to_host(items: DeviceList) -> HostList:
    written = np.asarray(items.written)
    if items.buffer is None:
        return HostList([None] * len(written))
    buffer = items.buffer if isinstance(items.buffer, DeviceList) else np.asarray(items.buffer)
    return HostList([_row(buffer, i) if present else None for i, present in enumerate(written)])


def _row(buffer: np.ndarray | DeviceList, i: int) -> np.ndarray | HostList:
    if not isinstance(buffer, DeviceList):
        return buffer[i, ...]
    inner = None if buffer.buffer is None else np.asarray(buffer.buffer)[i]
    return to_host(DeviceList(inner, buffer.written[i]))
