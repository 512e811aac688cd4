"""Ragged constants, placeholders and ranges, and the spec of a ragged tensor."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant as dense_constant
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.ragged import splits
from graphkit.v1.tensors.ragged.tensor import RaggedTensor, as_ragged_or_dense, nested
from graphkit.v1.tensors.ragged.values import taken_apart
from graphkit.v1.tensors.specs import TypeSpec

_WIDENING = (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64)


@export("ragged.constant")
def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    flat, shape, levels = taken_apart(pylist, ragged_rank, inner_shape)
    with name_scope(name, "RaggedConstant"):
        values = dense_constant(flat, dtype, shape, name="values")
        return nested(values, [dense_constant(level, row_splits_dtype) for level in levels])


@export("ragged.placeholder")
def placeholder(dtype: Any, ragged_rank: int, value_shape: Any = None, name: str | None = None) -> Any:
    def fed(kind: Any, shape: Any, label: str | None) -> Tensor:
        return raw.Placeholder(dtype=as_dtype(kind), shape=TensorShape(shape).plain, name=label)

    if ragged_rank == 0:
        return fed(dtype, value_shape, name)
    with name_scope(name, "RaggedPlaceholder"):
        values = fed(dtype, TensorShape([None]).concatenate(value_shape), "flat_values")
        return nested(values, [fed(dtypes.int64, [None], f"row_splits_{i}") for i in range(ragged_rank)])


@export("ragged.range")
def ragged_range(
    starts: Any,
    limits: Any = None,
    deltas: Any = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> RaggedTensor:
    given = [0, starts, deltas] if limits is None else [starts, limits, deltas]
    with name_scope(name, "RaggedRange", given):
        tensors = [convert_to_tensor(x, dtype) for x in given]
        widest = max((x.dtype for x in tensors), key=_WIDENING.index)
        sizes = {x.shape.with_rank_at_most(1).plain for x in tensors} - {None, (), (None,)}
        if len(sizes) > 1:
            raise ValueError(f"starts, limits and deltas differ in length (at {user_line()})")
        start, limit, step = (arrays.reshape(arrays.cast(x, widest), [-1]) for x in tensors)
        step = splits.checked(step, "The step of a range cannot be 0", raw.NotEqual(step, 0))
        lengths = arrays.cast(raw.Maximum(-((start - limit) // step), 0), row_splits_dtype)
        return RaggedTensor(*splits.ranges(start + arrays.zeros_like(lengths, widest), lengths, step))


@export("RaggedTensorSpec")
class RaggedTensorSpec(TypeSpec):
    """With a ragged rank of 0 it describes one row of a ragged matrix, which is a dense tensor."""

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> None:
        self.shape = self._shape = TensorShape(shape)
        self.dtype = self._dtype = as_dtype(dtype)
        rank = self.shape.ndims
        if ragged_rank is None:
            if rank is None:
                raise ValueError(f"Give a ragged_rank, or a shape of known rank (at {user_line()})")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"ragged_rank must be an int, not {ragged_rank!r} (at {user_line()})")
        if rank is not None and ragged_rank >= rank:
            raise ValueError(f"Rank {rank} is too low for ragged_rank={ragged_rank} (at {user_line()})")
        self._ragged_rank, self._row_splits_dtype = ragged_rank, as_dtype(row_splits_dtype)
        self.value_type = RaggedTensor if ragged_rank else Tensor

    @classmethod
    def from_value(cls, value: Any) -> RaggedTensorSpec:
        return cls(value.shape, value.dtype, value.ragged_rank, value.row_splits.dtype)

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self._ragged_rank, self._row_splits_dtype

    def _is_like(self, other: Any) -> bool:
        return type(other) is type(self) and self._serialize()[1:] == other._serialize()[1:]

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = spec_or_value
        other = self.from_value(other) if hasattr(other, "nested_row_splits") else other
        return self._is_like(other) and self.shape.is_compatible_with(other.shape)

    def most_specific_compatible_type(self, other: Any) -> RaggedTensorSpec:
        if not self._is_like(other):
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        return RaggedTensorSpec(shapes.common(self.shape.plain, other.shape.plain), *self._serialize()[1:])

    def reshaped(self, shape: TensorShape, more: int) -> RaggedTensorSpec:
        """The spec of a batch of these, for `more` of 1, or of a row for -1."""
        if self._ragged_rank + more < 0:
            raise ValueError(f"A row of {self} cannot be taken apart further (at {user_line()})")
        return RaggedTensorSpec(shape, self.dtype, self._ragged_rank + more, self._row_splits_dtype)

    def _from_variant(self, tensor: Tensor) -> Any:
        *levels, values = node(
            "RaggedTensorFromVariant",
            [tensor],
            input_ragged_rank=-1,
            output_ragged_rank=self._ragged_rank,
            Tvalues=self.dtype,
            Tsplits=self._row_splits_dtype,
        ).outputs
        rows = self.shape[:1] if not levels else TensorShape([None])
        values.set_shape(rows.concatenate(self.shape[self._ragged_rank + 1 :]))
        for level in levels[:1]:
            level.set_shape([self.shape[0] + 1] if self.shape.ndims else None)
        return nested(values, levels)


def to_variant(value: Any, by_row: bool) -> Tensor:
    """A ragged tensor as the one tensor that a dataset carries, or as one element per row."""
    value = as_ragged_or_dense(value)
    return raw.RaggedTensorToVariant(*value.nested_row_splits, value.flat_values, batched_input=by_row)
