"""A TensorArray under eager execution: a Python list, so that its elements stay in the trace."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.tensor import Tensor


class ListOfTensors:
    """The methods of an eager TensorArray. As in TensorFlow, a write changes the array itself."""

    dtype: dtypes.DType
    dynamic_size: bool
    _checked: Any
    _elements: Any

    def _start(self, size: Any) -> None:
        self._items: list[Tensor | None] = [None] * operator.index(size)

    def _index(self, index: Any, may_grow: bool = False) -> int:
        index = operator.index(np.asarray(index))
        if index < 0 or (index >= len(self._items) and not may_grow):
            raise errors.OutOfRangeError.of(
                f"Tried to use index {index} of a TensorArray of size {len(self._items)} (at {user_line()})"
            )
        return index

    def _item(self, index: int) -> Tensor:
        """One that was never written is zeros."""
        if (item := self._items[index]) is not None:
            return item
        if not shapes.is_known(self._elements.shape):
            raise ValueError(f"Element {index} was not written, and its shape is unknown (at {user_line()})")
        return constant(np.zeros(self._elements.shape, self.dtype.numpy), self.dtype)

    def identity(self) -> Any:
        return self

    def grad(self, source: str, flow: Any = None, name: str | None = None) -> Any:
        raise UnsupportedError("An eager TensorArray has no gradient array; use a GradientTape")

    def read(self, index: Any, name: str | None = None) -> Tensor:
        return self._item(self._index(index))

    def write(self, index: Any, value: Any, name: str | None = None) -> Any:
        index = self._index(index, self.dynamic_size)
        value = convert_to_tensor(value, preferred_dtype=self.dtype)
        if value.dtype != self.dtype:
            raise errors.InvalidArgumentError.of(
                f"Cannot write {value.dtype.name} to a TensorArray of {self.dtype.name} (at {user_line()})"
            )
        self._items += [None] * (index + 1 - len(self._items))
        self._items[index] = self._checked(value, lambda shape: shape)
        return self

    def _stacked(self, indices: Any) -> Tensor:
        if not len(indices):
            shape = self._elements.shape if shapes.is_known(self._elements.shape) else ()
            return constant(np.zeros((0, *shape), self.dtype.numpy), self.dtype)
        return raw.Pack(*map(self.read, indices))

    def stack(self, name: str | None = None) -> Tensor:
        return self._stacked(range(len(self._items)))

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        return self._stacked(np.asarray(indices))

    def concat(self, name: str | None = None) -> Tensor:
        return raw.ConcatV2(*map(self._item, range(len(self._items))), 0)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> Any:
        value = convert_to_tensor(value, preferred_dtype=self.dtype)
        rows = node("Unpack", [value], num=value.spec.shape[0]).outputs if value.spec.shape[0] else []
        for index, row in zip(np.asarray(indices), rows, strict=True):
            self.write(index, row)
        return self

    def unstack(self, value: Any, name: str | None = None) -> Any:
        value = self._checked(value, lambda shape: shape[1:])
        if len(value) > len(self._items) and not self.dynamic_size:
            raise ValueError(
                f"Cannot unstack {len(value)} rows into a TensorArray of size {len(self._items)} "
                f"(at {user_line()})"
            )
        self._items = [None] * len(value)
        return self.scatter(range(len(value)), value)

    def split(self, value: Any, lengths: Any, name: str | None = None) -> Any:
        lengths = np.asarray(lengths)
        if lengths.ndim != 1 or (len(lengths) != len(self._items) and not self.dynamic_size):
            raise errors.InvalidArgumentError.of(
                f"Cannot split into the lengths {lengths} for a TensorArray of size {len(self._items)} "
                f"(at {user_line()})"
            )
        self._items = list(node("SplitV", [value, lengths, 0], num_split=len(lengths)).outputs)
        return self

    def size(self, name: str | None = None) -> Tensor:
        return constant(len(self._items))

    def close(self, name: str | None = None) -> None:
        self._items = []
