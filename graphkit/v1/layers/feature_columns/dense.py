"""Columns that give a model numbers: numeric and bucketized ones, embeddings and indicators."""

from __future__ import annotations

import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.parsing import FixedLenFeature, VarLenFeature
from graphkit.v1.layers.feature_columns.base import (
    CategoricalColumn,
    DenseColumn,
    Features,
    Weights,
    steps_in,
)
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.state.initializers import TruncatedNormal
from graphkit.v1.tensors import arrays, indexing, reductions, sparse


class NumericColumn(namedtuple("NumericColumn", "key shape default_value dtype normalizer_fn"), DenseColumn):
    name = property(lambda self: self.key)
    variable_shape = property(lambda self: TensorShape(self.shape))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def transformed(self, features: Features) -> Tensor:
        x = features[self.key]
        if isinstance(x, SparseTensor):
            raise ValueError(
                f"The feature of the numeric column {self.key} must be dense, but is a SparseTensor."
            )
        return arrays.cast(self.normalizer_fn(x) if self.normalizer_fn else x, dtypes.float32)


class SequenceNumericColumn(NumericColumn):
    is_sequence = True
    parse_example_spec = property(lambda self: {self.key: VarLenFeature(self.dtype)})

    def transformed(self, features: Features) -> Any:
        return self.normalizer_fn(features[self.key]) if self.normalizer_fn else features[self.key]

    def dense(self, features: Features, weights: Weights) -> Tensor:
        x = sparse.sparse_tensor_to_dense(features[self], self.default_value)
        return arrays.reshape(x, [arrays.shape(x)[0], -1, *self.shape])

    def lengths(self, features: Features) -> Tensor:
        width = math.prod(self.shape) if features[self].shape.ndims == 2 else 1
        return (steps_in(features[self]) + (width - 1)) // width


class BucketizedColumn(
    namedtuple("BucketizedColumn", "source_column boundaries"), DenseColumn, CategoricalColumn
):
    name = property(lambda self: f"{self.source_column.name}_bucketized")
    parse_example_spec = property(lambda self: self.source_column.parse_example_spec)
    variable_shape = property(lambda self: TensorShape([*self.source_column.shape, len(self.boundaries) + 1]))
    num_buckets = property(lambda self: self.variable_shape.num_elements())

    def transformed(self, features: Features) -> Tensor:
        return raw.Bucketize(features[self.source_column], boundaries=list(map(float, self.boundaries)))

    def dense(self, features: Features, weights: Weights) -> Tensor:
        return indexing.one_hot(features[self], len(self.boundaries) + 1)

    def ids(self, features: Features) -> tuple[SparseTensor, None]:
        (width,) = self.source_column.shape
        ids = arrays.reshape(features[self], [-1, width]) + np.arange(width) * (len(self.boundaries) + 1)
        size = arrays.shape(ids, out_type=dtypes.int64)
        cells = arrays.range(size[0] * width)
        values = arrays.cast(arrays.reshape(ids, [-1]), dtypes.int64)
        return SparseTensor(arrays.stack([cells // width, cells % width], 1), values, size), None


class _OfIds(DenseColumn):
    categorical_column: Any
    parse_example_spec = property(lambda self: self.categorical_column.parse_example_spec)
    is_sequence = property(lambda self: self.categorical_column.is_sequence)

    def lengths(self, features: Features) -> Tensor:
        return steps_in(self.categorical_column.ids(features)[0])


class IndicatorColumn(namedtuple("IndicatorColumn", "categorical_column"), _OfIds):
    name = property(lambda self: f"{self.categorical_column.name}_indicator")
    variable_shape = property(lambda self: TensorShape([1, self.categorical_column.num_buckets]))

    def transformed(self, features: Features) -> Tensor:
        ids, weights = self.categorical_column.ids(features)
        count = self.categorical_column.num_buckets
        hot = indexing.one_hot(sparse.sparse_tensor_to_dense(ids, -1), count)
        if weights is not None:
            hot *= sparse.sparse_to_dense(ids.indices, ids.dense_shape, weights.values)[..., None]
        return reductions.reduce_sum(hot, -2)


class _Embedding(NamedTuple):
    categorical_column: Any
    dimension: int
    combiner: str
    initializer: Any
    ckpt_to_load_from: str | None
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool
    shared_embedding_collection_name: str | None = None


class EmbeddingColumn(_Embedding, _OfIds):
    name = property(lambda self: f"{self.categorical_column.name}_embedding")
    variable_shape = property(lambda self: TensorShape([self.dimension]))

    def dense(self, features: Features, weights: Weights) -> Tensor:
        ids, factors = self.categorical_column.ids(features)
        return safe_embedding_lookup_sparse(
            weights(self), ids, factors, self.combiner, max_norm=self.max_norm
        )


class SharedEmbeddingColumn(EmbeddingColumn):
    name = property(lambda self: f"{self.categorical_column.name}_shared_embedding")
    _var_scope_name = property(lambda self: self.shared_embedding_collection_name)


def _numeric_fields(key: str, shape: Any, dtype: Any, normalizer_fn: Any) -> tuple[tuple[int, ...], Any]:
    sizes = tuple(shape) if np.iterable(shape) else (shape,)
    if not isinstance(key, str):
        raise ValueError(f"key must be a string. Got: type {type(key)}. Given key: {key}.")
    if not all(hasattr(size, "__index__") for size in sizes):
        raise TypeError(f"shape dimensions must be integer. shape: {shape}, key: {key}")
    if min(sizes, default=1) < 1:
        raise ValueError(f"shape dimensions must be greater than 0. shape: {shape}, key: {key}")
    if as_dtype(dtype).kind not in "iuf":
        raise ValueError(f"dtype must be convertible to float. dtype: {dtype}, key: {key}")
    if normalizer_fn is not None and not callable(normalizer_fn):
        raise TypeError(f"normalizer_fn must be a callable. Given: {normalizer_fn}")
    return tuple(map(int, sizes)), as_dtype(dtype)


def _nested_tuples(value: Any) -> Any:
    return tuple(map(_nested_tuples, value)) if isinstance(value, list) else value


@export("feature_column.numeric_column")
def numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = None,
    dtype: Any = dtypes.float32,
    normalizer_fn: Callable[..., Any] | None = None,
) -> Any:
    shape, dtype = _numeric_fields(key, shape, dtype, normalizer_fn)
    if default_value is not None:
        default = np.asarray(default_value)
        if default.dtype.kind not in ("iuf" if dtype.is_floating else "iu"):
            raise TypeError(
                f"default_value must be compatible with dtype {dtype.name}: {default_value}, key: {key}"
            )
        if default.ndim and default.shape != shape:
            raise ValueError(f"The shape of default_value must be {shape}: {default_value}, key: {key}")
        default_value = _nested_tuples(np.broadcast_to(default, shape).tolist())
    return NumericColumn(key, shape, default_value, dtype, normalizer_fn)


@export("feature_column.sequence_numeric_column", "contrib.feature_column.sequence_numeric_column")
def sequence_numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = 0.0,
    dtype: Any = dtypes.float32,
    normalizer_fn: Callable[..., Any] | None = None,
) -> Any:
    shape, dtype = _numeric_fields(key, shape, dtype, normalizer_fn)
    return SequenceNumericColumn(key, shape, default_value, dtype, normalizer_fn)


@export("feature_column.bucketized_column")
def bucketized_column(source_column: Any, boundaries: Sequence[float]) -> Any:
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) != 1:
        raise ValueError(f"source_column must be a one-dimensional numeric_column. Given: {source_column}")
    if not isinstance(boundaries, (list, tuple)) or not boundaries or np.any(np.diff(boundaries) <= 0):
        raise ValueError(f"boundaries must be a non-empty, increasing list. Given: {boundaries}")
    return BucketizedColumn(source_column, tuple(boundaries))


def _require_categorical(column: Any) -> Any:
    if not isinstance(column, CategoricalColumn):
        raise ValueError(f"Expected a categorical column. Given: {column}")
    return column


@export("feature_column.indicator_column")
def indicator_column(categorical_column: Any) -> Any:
    return IndicatorColumn(_require_categorical(categorical_column))


@export("feature_column.embedding_column")
def embedding_column(
    categorical_column: Any,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> Any:
    if dimension is None or dimension < 1:
        raise ValueError(f"Invalid dimension {dimension}.")
    if (ckpt_to_load_from is None) != (tensor_name_in_ckpt is None):
        raise ValueError("Must specify both `ckpt_to_load_from` and `tensor_name_in_ckpt` or none of them.")
    if initializer is not None and not callable(initializer):
        raise ValueError(f"initializer must be callable if specified. Given: {initializer}")
    initializer = initializer or TruncatedNormal(0.0, 1 / math.sqrt(dimension))
    options = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return EmbeddingColumn(_require_categorical(categorical_column), int(dimension), *options)


@export("feature_column.shared_embedding_columns")
def shared_embedding_columns(
    categorical_columns: Sequence[Any],
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> list[Any]:
    options = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    columns = [embedding_column(column, dimension, *options) for column in categorical_columns]
    if len({column.num_buckets for column in categorical_columns}) != 1:
        raise ValueError("To share an embedding, all columns must have the same number of buckets.")
    joined = "_".join(sorted(column.name for column in categorical_columns)) + "_shared_embedding"
    name = shared_embedding_collection_name or joined
    return [
        SharedEmbeddingColumn(*column._replace(shared_embedding_collection_name=name)) for column in columns
    ]
