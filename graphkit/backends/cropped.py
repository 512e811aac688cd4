"""A padded program's result, which keeps its device and its spare room until something needs it without."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.backends.lists import DeviceList, mapped, type_of
from graphkit.compiler.ir import Type
from graphkit.graph.registry import Array, Sizes


def _start(array: Array, sizes: Sizes) -> Array:
    return array[tuple(map(slice, sizes[: array.ndim]))]


@dataclass(frozen=True, eq=False)
class Cropped:
    whole: Array
    shape: Sizes

    @property
    def dtype(self) -> np.dtype:
        return self.whole.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def exact(self) -> Array:
        """On the device."""
        return _start(self.whole, self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(_start(np.asarray(self.whole), self.shape), dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class CroppedList:
    whole: DeviceList
    sizes: Sizes  # Its length, and then the shape of an element.

    @property
    def shape(self) -> Type:
        """What tells one compiled program from another."""
        blank = lambda array: np.broadcast_to(np.zeros((), array.dtype), self.sizes[: array.ndim])
        return type_of(mapped(blank, self.whole))

    def exact(self) -> DeviceList:
        return mapped(lambda array: _start(array, self.sizes), self.whole)

    def on_host(self) -> DeviceList:
        return mapped(lambda array: _start(np.asarray(array), self.sizes), self.whole)
