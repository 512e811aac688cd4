"""Variables that are kept in several parts, and the functions that choose the parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from graphkit.graph import shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import register_tensor_conversion_function
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable

Partitioner = Callable[..., list[int]]


def _sizes(given: Any) -> Sequence[int]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        raise TypeError(f"Expected a list with a number per axis, not {given!r} (at {user_line()})")
    return given


@export("python.ops.variable_scope._PartitionInfo")
@dataclass(frozen=True)
class PartitionInfo:
    """What an initializer is told of the part that it fills."""

    full_shape: Sequence[int]
    var_offset: Sequence[int]

    def __post_init__(self) -> None:
        self._require_inside([1] * len(_sizes(self.var_offset)))

    def _require_inside(self, shape: Sequence[int]) -> None:
        whole, offset = _sizes(self.full_shape), self.var_offset
        if not len(whole) == len(offset) == len(_sizes(shape)) or not all(
            0 <= start <= size - length for size, start, length in zip(whole, offset, shape)
        ):
            raise ValueError(f"A part of {shape} at {offset} lies outside {whole} (at {user_line()})")

    def single_slice_dim(self, shape: Sequence[int]) -> int | None:
        self._require_inside(shape)
        cut = [axis for axis, size in enumerate(shape) if size != self.full_shape[axis]]
        if len(cut) > 1:
            raise ValueError(f"{shape} is cut from {self.full_shape} along several axes (at {user_line()})")
        return cut[0] if cut else None

    def single_offset(self, shape: Sequence[int]) -> int:
        axis = self.single_slice_dim(shape)
        return 0 if axis is None else self.var_offset[axis]


def _cut_axis(partitions: Sequence[int]) -> int:
    return next((axis for axis, count in enumerate(partitions) if count > 1), 0)


def call_partitioner(partitioner: Partitioner, shape: TensorShape, dtype: DType) -> list[int]:
    """The number of parts along each axis, checked."""
    if not callable(partitioner) or not shape.is_fully_defined() or not shape.rank:
        raise ValueError(
            f"Partitioning needs a callable and a fully known shape of rank 1 or more, "
            f"got {partitioner!r} and {shape} (at {user_line()})"
        )
    counts = partitioner(shape=shape, dtype=dtype)
    fits = isinstance(counts, Sequence) and len(counts) == shape.rank and min(counts) >= 1
    fits = fits and all(count <= max(size, 1) for count, size in zip(counts, shape.as_list()))
    if not fits or sum(count > 1 for count in counts) > 1:
        raise ValueError(
            f"A partitioner must give a count from 1 to the size per axis of {shape}, "
            f"and cut one axis at most, but gave {counts} (at {user_line()})"
        )
    return list(counts)


def parts_of(shape: Sequence[int], partitions: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Each part's offset and shape. The first parts take what does not divide evenly."""
    axis = _cut_axis(partitions)
    size, excess = divmod(shape[axis], partitions[axis])
    for part in range(partitions[axis]):
        offset, sizes = [0] * len(shape), list(shape)
        offset[axis], sizes[axis] = part * size + min(part, excess), size + (part < excess)
        yield offset, sizes


@export("python.ops.variables.PartitionedVariable")
class PartitionedVariable:
    """Variables that together stand for one. Iterating gives the parts; as a tensor they are joined."""

    def __init__(
        self, name: str, shape: Any, dtype: Any, variable_list: Sequence[Variable], partitions: Sequence[int]
    ) -> None:
        if not variable_list or not all(part._get_save_slice_info() for part in variable_list):
            raise ValueError(
                f"The parts of '{name}' must not be empty, and each needs a SaveSliceInfo (at {user_line()})"
            )
        self.name, self.shape, self.dtype = name, TensorShape(shape), as_dtype(dtype)
        if any(self.shape != part._get_save_slice_info().full_shape for part in variable_list):
            raise ValueError(f"A part of '{name}' is not cut from the shape {self.shape} (at {user_line()})")
        if len(partitions) != self.shape.rank or min(partitions, default=1) < 1:
            raise ValueError(f"'{name}' needs a positive count of parts per axis (at {user_line()})")
        self._variable_list = sorted(variable_list, key=lambda part: part._get_save_slice_info().var_offset)
        self._partitions = list(partitions)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def _get_partitions(self) -> list[int]:
        return self._partitions

    def as_tensor(self) -> Tensor:
        with self._variable_list[0].graph.building(controls=()):
            return self._concat()

    def _concat(self) -> Tensor:
        parts = self._variable_list
        graph = parts[0].graph
        with graph.as_default(), graph.building(scope=""):
            if len(parts) == 1:
                return raw.Identity(parts[0], name=self.name)
            joined = raw.ConcatV2(*parts, _cut_axis(self._partitions), name=f"{self.name}/ConcatPartitions")
            return raw.Identity(joined, name=self.name)

    def _write(self, method: str, value: Any, name: str | None, read_value: bool) -> list[Any]:
        if not isinstance(value, (list, PartitionedVariable)) or len(value) != len(self):
            places = [part._get_save_slice_info() for part in self]
            value = [raw.Slice(value, place.var_offset, place.var_shape) for place in places]
        return [
            getattr(part, method)(piece, name=name and f"{name}_{i}", read_value=read_value)
            for i, (part, piece) in enumerate(zip(self, value))
        ]

    def assign(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign", value, name, read_value)

    def assign_add(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign_add", value, name, read_value)

    def assign_sub(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign_sub", value, name, read_value)


register_tensor_conversion_function(PartitionedVariable, lambda value, **_: value.as_tensor())


def _along(axis: int, count: Callable[[int, int, DType], int]) -> Partitioner:
    """A partitioner from `count(size of the axis, number of elements, dtype)`."""

    def partitioner(shape: Any, dtype: Any = None) -> list[int]:
        sizes = shapes.plain(shape)
        if sizes is None or None in sizes or axis >= len(sizes):
            raise ValueError(f"Cannot partition the shape {shape} along axis {axis} (at {user_line()})")
        counts = [1] * len(sizes)
        counts[axis] = count(sizes[axis], math.prod(sizes), dtype)
        return counts

    return partitioner


def _width(dtype: DType, bytes_per_string_element: int) -> int:
    return bytes_per_string_element if dtype.kind == "S" else dtype.size


@export("fixed_size_partitioner")
def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """A partitioner that splits a variable into `num_shards` parts along `axis`."""
    return _along(axis, lambda size, elements, dtype: min(num_shards, size))


@export("variable_axis_size_partitioner")
def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    if max_shard_bytes < 1 or bytes_per_string_element < 1 or (max_shards or 1) < 1:
        raise ValueError(f"A partitioner's byte and shard limits must be positive (at {user_line()})")

    def count(size: int, elements: int, dtype: DType) -> int:
        slice_bytes = elements / size * _width(dtype, bytes_per_string_element)
        shards = math.ceil(size / max(1, max_shard_bytes // slice_bytes))
        return min(shards, max_shards or shards)

    return _along(axis, count)


@export("min_max_variable_partitioner")
def min_max_variable_partitioner(
    max_partitions: int = 1,
    axis: int = 0,
    min_slice_size: int = 256 << 10,
    bytes_per_string_element: int = 16,
) -> Partitioner:
    def count(size: int, elements: int, dtype: DType) -> int:
        wanted = math.ceil(elements * _width(dtype, bytes_per_string_element) / min_slice_size)
        return max(1, min(size, max_partitions, wanted))

    return _along(axis, count)
