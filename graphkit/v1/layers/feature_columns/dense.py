"""Columns that give a model numbers without a variable: numeric and bucketized ones, and indicators."""

from __future__ import annotations

import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.parsing import FixedLenFeature, VarLenFeature
from graphkit.v1.layers.feature_columns import protocols
from graphkit.v1.layers.feature_columns.categorical import Ids, SequenceCategoricalColumn
from graphkit.v1.layers.feature_columns.configs import Configured, built_in
from graphkit.v1.layers.feature_columns.features import sequence_length_from_sparse_tensor
from graphkit.v1.layers.feature_columns.protocols import (
    OLD,
    DenseColumn,
    IdWeightPair,
    OldDenseColumn,
    OldSequenceDenseColumn,
    SequenceDenseColumn,
    TensorSequenceLengthPair,
)
from graphkit.v1.tensors import arrays, indexing, reductions, sparse

_Settings = namedtuple("_Settings", "key shape default_value dtype normalizer_fn")


class _Numbers(Configured):
    name = property(lambda self: self.key)
    parents = property(lambda self: [self.key])
    variable_shape = property(lambda self: TensorShape(self.shape))


@export(OLD + "_NumericColumn")
@built_in
class NumericColumn(_Numbers, DenseColumn, OldDenseColumn, _Settings):
    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        x = transformation_cache.get(self.key, state_manager)
        if isinstance(x, SparseTensor):
            raise ValueError(
                f"The feature of the numeric column {self.key} must be dense, but is a SparseTensor."
            )
        return arrays.cast(self.normalizer_fn(x) if self.normalizer_fn else x, dtypes.float32)

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        return transformation_cache.get(self, state_manager)


@export("python.feature_column.sequence_feature_column.SequenceNumericColumn")
@built_in
class SequenceNumericColumn(
    _Numbers,
    SequenceDenseColumn,
    OldSequenceDenseColumn,
    _Settings,
):
    parse_example_spec = property(lambda self: {self.key: VarLenFeature(self.dtype)})

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        x = transformation_cache.get(self.key, state_manager)
        return self.normalizer_fn(x) if self.normalizer_fn else x

    def get_sequence_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        given = transformation_cache.get(self, state_manager)
        x = sparse.sparse_tensor_to_dense(given, self.default_value)
        width = math.prod(self.shape) if given.shape.ndims == 2 else 1
        steps = arrays.reshape(x, [arrays.shape(x)[0], -1, *self.shape])
        return TensorSequenceLengthPair(steps, sequence_length_from_sparse_tensor(given, width))


@export(OLD + "_BucketizedColumn")
@built_in
class BucketizedColumn(
    Ids, DenseColumn, OldDenseColumn, namedtuple("BucketizedColumn", "source_column boundaries")
):
    name = property(lambda self: f"{self.source_column.name}_bucketized")
    parents = property(lambda self: [self.source_column])
    parse_example_spec = property(lambda self: self.source_column.parse_example_spec)
    variable_shape = property(lambda self: TensorShape([*self.source_column.shape, len(self.boundaries) + 1]))
    num_buckets = property(lambda self: self.variable_shape.num_elements())

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        x = transformation_cache.get(self.source_column, state_manager)
        return raw.Bucketize(x, boundaries=list(map(float, self.boundaries)))

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        return indexing.one_hot(transformation_cache.get(self, state_manager), len(self.boundaries) + 1)

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> IdWeightPair:
        (width,) = self.source_column.shape
        ids = arrays.reshape(transformation_cache.get(self, state_manager), [-1, width])
        ids += np.arange(width) * (len(self.boundaries) + 1)
        size = arrays.shape(ids, out_type=dtypes.int64)
        cells = arrays.range(size[0] * width)
        places = arrays.stack([cells // width, cells % width], 1)
        return IdWeightPair(SparseTensor(places, arrays.reshape(ids, [-1]), size), None)


class OfIds(Configured, DenseColumn, SequenceDenseColumn, OldDenseColumn, OldSequenceDenseColumn):
    """A vector for each example of a categorical column, or for each step of a sequence column."""

    categorical_column: Any
    parents = property(lambda self: [self.categorical_column])
    parse_example_spec = property(lambda self: protocols.spec_of(self.categorical_column))

    def _vectors(self, cache: Any, state: Any) -> Tensor:
        raise NotImplementedError

    def _ids(self, cache: Any, state: Any) -> IdWeightPair:
        return protocols.ids_of(self.categorical_column, cache, state)

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        if isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(f"{self.name} is a sequence column, which only SequenceFeatures can read.")
        return self._vectors(transformation_cache, state_manager)

    def get_sequence_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        if not isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(f"{self.name} has no steps; make it of a sequence_categorical_column_with_*.")
        lengths = sequence_length_from_sparse_tensor(self._ids(transformation_cache, state_manager).id_tensor)
        return TensorSequenceLengthPair(self._vectors(transformation_cache, state_manager), lengths)


@export(OLD + "_IndicatorColumn")
@built_in
class IndicatorColumn(OfIds, namedtuple("IndicatorColumn", "categorical_column")):
    name = property(lambda self: f"{self.categorical_column.name}_indicator")
    variable_shape = property(lambda self: TensorShape([1, protocols.buckets_of(self.categorical_column)]))

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        ids, weights = self._ids(transformation_cache, state_manager)
        hot = indexing.one_hot(sparse.sparse_tensor_to_dense(ids, -1), self.variable_shape[-1])
        if weights is not None:
            factors = sparse.sparse_to_dense(ids.indices, ids.dense_shape, weights.values)
            hot = arrays.cast(hot, factors.dtype) * factors[..., None]
        return reductions.reduce_sum(hot, -2)

    def _vectors(self, cache: Any, state: Any) -> Tensor:
        return cache.get(self, state)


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


@export("feature_column.numeric_column", OLD + "_numeric_column")
def numeric_column(
    key: str,
    shape: Any = (1,),
    default_value: Any = None,
    dtype: Any = dtypes.float32,
    normalizer_fn: Callable[..., Any] | None = None,
) -> Any:
    """A feature of numbers with a fixed shape, used as they are or through `normalizer_fn`."""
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
    """A numeric column as the one-hot range that it falls in. Each range includes its lower boundary."""
    if not isinstance(source_column, NumericColumn) or len(source_column.shape) != 1:
        raise ValueError(f"source_column must be a one-dimensional numeric_column. Given: {source_column}")
    if not isinstance(boundaries, (list, tuple)) or not boundaries or np.any(np.diff(boundaries) <= 0):
        raise ValueError(f"boundaries must be a non-empty, increasing list. Given: {boundaries}")
    return BucketizedColumn(source_column, tuple(boundaries))


def require_categorical(column: Any) -> Any:
    if not isinstance(column, protocols.CATEGORICAL):
        raise ValueError(f"Expected a categorical column. Given: {column}")
    return column


@export("feature_column.indicator_column")
def indicator_column(categorical_column: Any) -> Any:
    return IndicatorColumn(require_categorical(categorical_column))
