"""`tf.RaggedTensor`, and its ways to and from dense and sparse tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import Composite, SparseTensor
from graphkit.graph.convert import convert_to_tensor, register_tensor_conversion_function
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1 import api
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, indexing, reductions, sparse
from graphkit.v1.tensors.ragged import splits
from graphkit.v1.tensors.ragged.values import RaggedTensorValue


def _invalid(message: str) -> ValueError:
    return ValueError(f"{message} (at {user_line()})")


@export("RaggedTensor")
class RaggedTensor(Composite):
    """Row i is `values[row_splits[i]:row_splits[i + 1]]`. `dispatch` adds the operators and indexing."""

    __array_priority__ = 100
    _type_spec: Any
    __getitem__: Callable[..., Any]

    def __init__(self, values: Any, row_splits: Any, *cached: Any, **internal: Any) -> None:
        self.values = as_ragged_or_dense(values)
        self.values.shape.with_rank_at_least(1)
        inner = isinstance(self.values, RaggedTensor)
        dtype = self.values.row_splits.dtype if inner else dtypes.int64
        self.row_splits: Tensor = splits.vector(row_splits, "row_splits", dtype)
        if inner and self.row_splits.dtype != dtype:
            raise _invalid("The splits of a ragged tensor must have one dtype; see with_row_splits_dtype")
        if self.row_splits.spec.shape == (0,):
            raise _invalid("row_splits has at least one element")
        self.flat_values: Tensor = self.values.flat_values if inner else self.values
        deeper = self.values.nested_row_splits if inner else ()
        self.nested_row_splits: tuple[Tensor, ...] = (self.row_splits, *deeper)
        self.ragged_rank = len(self.nested_row_splits)
        api.dispatch.is_needed = True

    @classmethod
    def _made(
        cls, values: Any, given: Any, name: str | None, validate: bool, convert: Callable[..., Tensor]
    ) -> RaggedTensor:
        """`convert(vector, number of values)` gives the splits."""
        if not isinstance(validate, bool):
            raise TypeError(f"validate must be a bool, not {validate!r} (at {user_line()})")
        with name_scope(name, "Ragged", [*parts_of(values), given]):
            values = as_ragged_or_dense(values)
            values.shape.with_rank_at_least(1)
            dtype = values.row_splits.dtype if isinstance(values, RaggedTensor) else dtypes.int64
            given = splits.vector(given, "The partition into rows", dtype)
            count = nrows(values, given.dtype)
            made = cls(values, convert(given, count))
            if not validate:
                return made
            found = made.row_splits
            ends = [raw.Equal(found[0], 0), raw.Equal(found[-1], count)]
            message = "The rows of a ragged tensor must take up all of its values, in order"
            return cls(values, splits.checked(found, message, *ends, splits.lengths_of(found) >= 0))

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls._made(values, row_splits, name, validate, lambda given, _: given)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls._made(values, row_lengths, name, validate, lambda given, _: splits.of_lengths(given))

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls._made(values, row_starts, name, validate, lambda given, n: arrays.concat([given, [n]], 0))

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls._made(values, row_limits, name, validate, lambda given, _: arrays.pad(given, [[1, 0]]))

    @classmethod
    def from_value_rowids(
        cls, values: Any, value_rowids: Any, nrows: Any = None, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        def convert(rows: Tensor, count: Tensor) -> Tensor:
            rows.shape.assert_is_compatible_with(as_ragged_or_dense(values).shape[:1])
            if validate:
                rows = splits.checked(rows, "value_rowids must be sorted", splits.lengths_of(rows) >= 0)
            return splits.segment_ids_to_row_splits(rows, nrows)

        return cls._made(values, value_rowids, name, validate, convert)

    @classmethod
    def _nested(cls, make: Callable[..., Any], values: Any, levels: Any, name: str | None) -> Any:
        if isinstance(levels, Tensor):
            raise TypeError(f"Give a list, with a vector for each ragged dimension (at {user_line()})")
        with name_scope(name, "Ragged", [*parts_of(values), *levels]):
            values = as_ragged_or_dense(values)
            for i in reversed(range(len(levels))):
                values = make(values, i)
            return values

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: Any, nested_row_splits: Any, name: str | None = None, validate: bool = True
    ) -> Any:
        make = lambda values, i: cls.from_row_splits(values, nested_row_splits[i], validate=validate)
        return cls._nested(make, flat_values, nested_row_splits, name)

    @classmethod
    def from_nested_row_lengths(
        cls, flat_values: Any, nested_row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> Any:
        make = lambda values, i: cls.from_row_lengths(values, nested_row_lengths[i], validate=validate)
        return cls._nested(make, flat_values, nested_row_lengths, name)

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Any,
        nested_nrows: Any = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        def make(values: Any, i: int) -> RaggedTensor:
            if nested_nrows is not None and len(nested_nrows) != len(nested_value_rowids):
                raise _invalid("nested_nrows needs a number for each of nested_value_rowids")
            count = None if nested_nrows is None else nested_nrows[i]
            return cls.from_value_rowids(values, nested_value_rowids[i], count, validate=validate)

        return cls._nested(make, flat_values, nested_value_rowids, name)

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> RaggedTensor:
        if lengths is not None and padding is not None:
            raise _invalid("Give lengths or padding, not both")
        if not isinstance(ragged_rank, int):
            raise TypeError(f"ragged_rank must be an int, not {ragged_rank!r} (at {user_line()})")
        is_nested = isinstance(lengths, (list, tuple)) and any(
            not isinstance(n, int | float) for n in lengths
        )
        is_nested = is_nested and all(convert_to_tensor(n).spec.rank != 0 for n in lengths)
        levels = list(lengths) if is_nested else [*[None] * (ragged_rank - 1), lengths]
        if ragged_rank < 1 or ragged_rank not in (1, len(levels)):
            raise _invalid(f"ragged_rank cannot be {ragged_rank} here")
        with name_scope(name, "RaggedFromTensor", [tensor]):
            values, found = convert_to_tensor(tensor), []
            values.shape.with_rank_at_least(len(levels) + 1)
            for i, given in enumerate(levels, 1):
                if padding is not None and i == len(levels):
                    given = _unpadded_lengths(values, convert_to_tensor(padding, values.dtype))
                values, row_splits = _rows_of(values, given, as_dtype(row_splits_dtype))
                found.append(row_splits)
            return nested(values, found)

    @classmethod
    def from_sparse(
        cls, st_input: Any, name: str | None = None, row_splits_dtype: Any = dtypes.int64
    ) -> RaggedTensor:
        with name_scope(name, "RaggedFromSparse", [st_input]):
            given = SparseTensor.from_value(st_input)
            if {given.indices.spec.dims(2)[1], given.dense_shape.spec.dims(1)[0]} - {2, None}:
                raise _invalid("Only a sparse matrix can become a ragged tensor")
            rows = given.indices[:, 0]
            found = splits.of_row_ids(rows, given.dense_shape[0])
            is_packed = raw.Equal(given.indices[:, 1], splits.columns(found, rows))
            found = splits.checked(
                found, "Each row of the sparse tensor must start at 0, with no gap", is_packed
            )
            return cls(given.values, arrays.cast(found, row_splits_dtype))

    # As a composite

    def parts(self) -> list[Tensor]:
        return [self.flat_values, *self.nested_row_splits]

    def with_parts(self, parts: Sequence[Tensor]) -> RaggedTensor:
        return nested(parts[0], parts[1:])

    def value_of(self, arrays: Sequence[Any]) -> RaggedTensorValue:
        return RaggedTensorValue.nested(arrays[0], arrays[1:])

    def parts_fed(self, value: Any) -> list[Any]:
        if not isinstance(value, RaggedTensorValue) or value.ragged_rank != self.ragged_rank:
            raise TypeError(
                f"Feed a RaggedTensorValue of ragged rank {self.ragged_rank}, such as "
                f"tf.ragged.constant_value gives, not {value!r:.100} (at {user_line()})"
            )
        return value.parts()

    def loop_shapes(self, given: Any) -> list[Any]:
        shape = (self.shape if given is None else TensorShape(given)).plain
        inner = None if shape is None else (None, *shape[self.ragged_rank + 1 :])
        rows = None if shape is None or shape[0] is None else shape[0] + 1
        return [inner, (rows,), *[(None,)] * (self.ragged_rank - 1)]

    # Sizes

    @property
    def shape(self) -> TensorShape:
        return TensorShape([self.row_splits.shape[0] - 1, None]).concatenate(self.values.shape[1:])

    def nrows(self, out_type: Any = None, name: str | None = None) -> Tensor:
        with name_scope(name, "RaggedNRows", self.parts()):
            return splits.size_of(self.row_splits, 0, out_type or self.row_splits.dtype) - 1

    def row_starts(self, name: str | None = None) -> Tensor:
        with name_scope(name, "RaggedRowStarts", self.parts()):
            return self.row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        with name_scope(name, "RaggedRowLimits", self.parts()):
            return self.row_splits[1:]

    def value_rowids(self, name: str | None = None) -> Tensor:
        return splits.row_splits_to_segment_ids(self.row_splits, name)

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        with name_scope(name, "RaggedNestedValueRowIds", self.parts()):
            return tuple(map(splits.row_ids, self.nested_row_splits))

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        with name_scope(name, "RaggedNestedRowLengths", self.parts()):
            return tuple(map(splits.lengths_of, self.nested_row_splits))

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        axis, dtype = positive_axis(axis, self.shape.ndims), self.row_splits.dtype
        with name_scope(name, "RaggedRowLengths", self.parts()):
            if axis < 2:
                return splits.lengths_of(self.row_splits) if axis else self.nrows()
            if isinstance(self.values, RaggedTensor):
                return self.with_values(self.values.row_lengths(axis - 1))
            shape = arrays.shape(self.values, out_type=dtype)
            return self.with_values(arrays.fill(shape[: axis - 1], shape[axis - 1]))

    def bounding_shape(self, axis: Any = None, name: str | None = None, out_type: Any = None) -> Tensor:
        with name_scope(name, "RaggedBoundingBox", self.parts()):
            longest = [reductions.reduce_max(arrays.pad(n, [[1, 0]])) for n in self.nested_row_lengths()]
            inner = arrays.shape(self.flat_values, out_type=self.row_splits.dtype)[1:]
            box = arrays.concat([arrays.stack([self.nrows(), *longest]), inner], 0)
            box = arrays.cast(box, out_type or box.dtype)
            return box if axis is None else indexing.gather(box, axis)

    # Other forms

    def with_values(self, new_values: Any) -> RaggedTensor:
        new_values = as_ragged_or_dense(new_values)
        self.values.shape[:1].assert_is_compatible_with(new_values.shape[:1])
        return RaggedTensor(new_values, self.row_splits)

    def with_flat_values(self, new_values: Any) -> RaggedTensor:
        inner = isinstance(self.values, RaggedTensor)
        return self.with_values(self.values.with_flat_values(new_values) if inner else new_values)

    def with_row_splits_dtype(self, dtype: Any) -> RaggedTensor:
        return nested(self.flat_values, [arrays.cast(level, dtype) for level in self.nested_row_splits])

    def coordinates(self) -> Tensor:
        """A row for each flat value, with its index along the outer and the ragged dimensions."""
        found = arrays.expand_dims(arrays.range(self.nrows()), 1)
        for level in self.nested_row_splits:
            rows = splits.row_ids(level)
            places = arrays.expand_dims(splits.columns(level, rows), 1)
            found = arrays.concat([indexing.gather(found, rows), places], 1)
        return arrays.cast(found, dtypes.int64)

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        with name_scope(name, "RaggedToSparse", self.parts()):
            whole = deepened(self, (self.shape.ndims or self.ragged_rank + 1) - 1)
            box = self.bounding_shape(out_type=dtypes.int64)
            return SparseTensor(whole.coordinates(), whole.flat_values, box)

    def to_tensor(self, default_value: Any = None, name: str | None = None) -> Tensor:
        with name_scope(name, "RaggedToTensor", self.parts()):
            values, outer = self.flat_values, self.ragged_rank + 1
            filler = arrays.zeros([], self.dtype) if default_value is None else default_value
            filler = convert_to_tensor(filler, self.dtype)
            filler = arrays.broadcast_to(filler, arrays.concat([[1], arrays.shape(values)[1:]], 0))
            count, box = nrows(values, dtypes.int64), self.bounding_shape(out_type=dtypes.int64)[:outer]
            numbered = SparseTensor(self.coordinates(), arrays.range(count), box)
            places = sparse.sparse_tensor_to_dense(numbered, count, validate_indices=False)
            dense = indexing.gather(arrays.concat([values, filler], 0), places)
            dense.set_shape(self.shape)
            return dense

    def _is_eager(self) -> bool:
        return all(part.is_eager for part in self.parts())

    def to_list(self) -> list[Any]:
        if not self._is_eager():
            raise _invalid("In a graph a ragged tensor has no values yet: use session.run(ragged).to_list()")
        return self.value_of(list(map(np.asarray, self.parts()))).to_list()

    def __iter__(self) -> Any:
        if not self._is_eager():
            raise TypeError(f"A ragged tensor cannot be iterated over in a graph (at {user_line()})")
        return map(self.__getitem__, range(self.row_splits.shape[0] - 1))

    def __bool__(self) -> bool:
        raise TypeError(f"A ragged tensor has no truth value (at {user_line()})")

    def __repr__(self) -> str:
        if self._is_eager():
            return f"<tf.RaggedTensor {self.to_list()}>"
        return f"tf.RaggedTensor(values={self.values}, row_splits={self.row_splits})"


def _unpadded_lengths(dense: Tensor, padding: Tensor) -> Tensor:
    padding.shape.assert_is_compatible_with(dense.shape[2:])
    is_padding = reductions.reduce_all(raw.Equal(dense, padding), arrays.range(2, arrays.rank(dense)))
    places = arrays.range(1, arrays.shape(dense)[1] + 1) * arrays.cast(~is_padding, dtypes.int32)
    return reductions.reduce_max(arrays.pad(places, [[0, 0], [1, 0]]), 1)


def _rows_of(dense: Tensor, lengths: Any, dtype: Any) -> tuple[Tensor, Tensor]:
    """The values and splits of a tensor's rows, cut to `lengths` if they are given."""
    height, width = (splits.size_of(dense, axis, dtype) for axis in (0, 1))
    if lengths is None:
        shape = arrays.concat([[height * width], arrays.shape(dense, out_type=dtype)[2:]], 0)
        values = arrays.reshape(dense, shape)
        values.set_shape(TensorShape([None]).concatenate(dense.shape[2:]))
        return values, arrays.range(height + 1) * width
    lengths = raw.Minimum(raw.Maximum(arrays.cast(splits.vector(lengths, "lengths"), dtype), 0), width)
    kept = indexing.sequence_mask(lengths, width)
    return indexing.gather_nd(dense, indexing.where(kept)), splits.of_lengths(lengths)


def nested(flat_values: Any, nested_row_splits: Sequence[Any]) -> Any:
    """With no splits it is a dense tensor. Nothing is checked."""
    for row_splits in reversed(nested_row_splits):
        flat_values = RaggedTensor(flat_values, row_splits)
    return flat_values


def deepened(value: Any, ragged_rank: int, dtype: Any = dtypes.int64) -> Any:
    """The same elements, with at least this many dimensions ragged."""
    if isinstance(value, RaggedTensor):
        return value.with_values(deepened(value.values, ragged_rank - 1, value.row_splits.dtype))
    if ragged_rank < 1:
        return value
    return RaggedTensor.from_tensor(value, ragged_rank=ragged_rank, row_splits_dtype=dtype)


@export("python.ops.ragged.ragged_tensor.is_ragged")
def is_ragged(value: Any) -> bool:
    return isinstance(value, (RaggedTensor, RaggedTensorValue))


@export("python.ops.ragged.ragged_tensor.convert_to_tensor_or_ragged_tensor")
def as_ragged_or_dense(
    value: Any, dtype: Any = None, preferred_dtype: Any = None, name: str | None = None
) -> Any:
    if isinstance(value, RaggedTensorValue):
        flat = convert_to_tensor(value.flat_values, dtype, name, preferred_dtype)
        return nested(flat, value.nested_row_splits)
    if not isinstance(value, RaggedTensor):
        return convert_to_tensor(value, dtype, name, preferred_dtype)
    if dtype is not None and value.dtype != dtype:
        raise _invalid(f"A ragged tensor of {value.dtype.name} was given for one of {as_dtype(dtype).name}")
    return value


def parts_of(structure: Any) -> list[Any]:
    """The tensors in a structure, for finding their graph."""
    leaves = [structure] if not isinstance(structure, (list, tuple)) else nest.flatten(structure[:8])
    return [leaf.flat_values if isinstance(leaf, RaggedTensor) else leaf for leaf in leaves]


def nrows(value: Any, dtype: Any) -> Tensor:
    return value.nrows(dtype) if isinstance(value, RaggedTensor) else splits.size_of(value, 0, dtype)


def positive_axis(axis: Any, rank: int | None) -> int:
    if not hasattr(axis, "__index__") or isinstance(axis, Tensor):
        raise TypeError(f"The axis of a ragged tensor must be an int, not {axis!r} (at {user_line()})")
    if (axis < 0 and rank is None) or (rank is not None and not -rank <= axis < rank):
        raise _invalid(f"The axis {axis} is out of range for rank {'unknown' if rank is None else rank}")
    return int(axis if axis >= 0 else axis + rank)


def _refuse(value: Any, **options: Any) -> Tensor:
    raise TypeError(
        "This function takes no ragged tensor: use to_tensor(), to_sparse() or tf.ragged.map_flat_values "
        f"(at {user_line()})"
    )


register_tensor_conversion_function(RaggedTensor, _refuse)
