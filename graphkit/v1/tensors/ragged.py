"""A small `tf.RaggedTensor`: what the string functions return, and its way to dense and sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.composite import Composite, SparseTensor
from graphkit.graph.convert import convert_to_tensor, register_tensor_conversion_function
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, indexing, reductions, segments, sparse

_SCOPE = "graphkit's RaggedTensor is a matrix that only converts: use to_tensor(), to_sparse() or values"


@export("ragged.RaggedTensorValue")
class RaggedTensorValue:
    def __init__(self, values: np.ndarray, row_splits: np.ndarray) -> None:
        self.values = self.flat_values = values
        self.row_splits = row_splits

    def to_list(self) -> list[Any]:
        return [self.values[a:b].tolist() for a, b in zip(self.row_splits, self.row_splits[1:])]

    def __repr__(self) -> str:
        return f"<tf.RaggedTensorValue {self.to_list()}>"


@export("RaggedTensor")
class RaggedTensor(Composite):
    """A matrix whose rows differ in length: row i is `values[row_splits[i]:row_splits[i + 1]]`."""

    ragged_rank = 1

    def __init__(self, values: Any, row_splits: Any, *cached: Any, **internal: Any) -> None:
        self.values = self.flat_values = convert_to_tensor(values)
        self.row_splits = arrays.cast(row_splits, dtypes.int64)
        if self.values.spec.rank not in (None, 1):
            raise UnsupportedError(_SCOPE)

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls(values, row_splits)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        return cls(values, arrays.pad(reductions.cumsum(row_lengths), [[1, 0]]))

    @classmethod
    def from_sparse(cls, st_input: Any, name: str | None = None, row_splits_dtype: Any = dtypes.int64) -> Any:
        rows = st_input.indices[:, 0]
        lengths = segments.unsorted_segment_sum(arrays.ones_like(rows), rows, st_input.dense_shape[0])
        return cls.from_row_lengths(st_input.values, lengths)

    def parts(self) -> list[Tensor]:
        return [self.values, self.row_splits]

    def value_of(self, arrays: Sequence[Any]) -> RaggedTensorValue:
        return RaggedTensorValue(*arrays)

    @property
    def shape(self) -> TensorShape:
        return TensorShape([self.row_splits.shape.with_rank(1)[0] - 1, None])

    def with_values(self, new_values: Any) -> RaggedTensor:
        return RaggedTensor(new_values, self.row_splits)

    with_flat_values = with_values

    def nrows(self, out_type: Any = None, name: str | None = None) -> Tensor:
        return arrays.size(self.row_splits, out_type=out_type or dtypes.int64) - 1

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Tensor:
        return self.nrows() if axis == 0 else self.row_splits[1:] - self.row_splits[:-1]

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        present = indexing.sequence_mask(self.row_lengths())
        return SparseTensor(
            indexing.where(present), self.values, arrays.shape(present, out_type=dtypes.int64)
        )

    def to_tensor(self, default_value: Any = None, name: str | None = None) -> Tensor:
        if default_value is None:
            default_value = arrays.zeros([], self.dtype)
        return sparse.sparse_tensor_to_dense(self.to_sparse(), default_value, name=name)

    def __getitem__(self, key: Any) -> Tensor:
        if not isinstance(key, int):
            raise UnsupportedError(_SCOPE)
        return self.values[self.row_splits[:-1][key] : self.row_splits[1:][key]]

    def __iter__(self) -> Any:
        raise UnsupportedError(_SCOPE)


def _refuse(value: Any, **options: Any) -> Tensor:
    raise UnsupportedError(_SCOPE)


register_tensor_conversion_function(RaggedTensor, _refuse)
