"""The features that columns are applied to, and lists of columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.feature_columns import protocols
from graphkit.v1.layers.feature_columns.protocols import NEW, OLD, Column
from graphkit.v1.layers.feature_columns.state import ScopeState
from graphkit.v1.tensors import arrays, checks, indexing, segments, sparse


@export(NEW + "FeatureTransformationCache")
class FeatureTransformationCache:
    """Gives a feature by its key, with at least two axes, and a column's transformation, each built once."""

    def __init__(self, features: Mapping[Any, Any]) -> None:
        if not isinstance(features, Mapping):
            raise ValueError(f"The features must be a dict, not {features!r:.200}")
        self._features, self._built = dict(features), dict[Any, Any]()

    def get(self, key: Any, state_manager: Any = None) -> Any:
        typed = type(key), key  # As tuples, columns of two kinds can be equal.
        if typed not in self._built:
            self._built[typed] = self._build(key, state_manager)
        return self._built[typed]

    def _build(self, key: Any, state: Any) -> Any:
        if key in self._features:
            return _as_batch(key, convert_to_tensor_or_composite(self._features[key]))
        if isinstance(key, str):
            raise ValueError(
                f"Feature {key} is not in features dictionary, which has {list(self._features)}."
            )
        if not isinstance(key, Column):
            raise TypeError(f"A key is a feature's name or a feature column, not {key!r}")
        if (found := protocols.transform(key, self, state)) is None:
            raise ValueError(f"The column {key.name} transforms its features to None.")
        return found


@export(OLD + "_LazyBuilder")
class LazyBuilder(FeatureTransformationCache):
    """The same for the older interface."""

    def get(self, key: Any, state_manager: Any = None) -> Any:
        return super().get(key, state_manager or ScopeState())


def _as_batch(key: Any, value: Any) -> Any:
    is_sparse, rank = isinstance(value, SparseTensor), value.shape.ndims
    problem = f"Feature (key: {key}) cannot have rank 0. Given: {value}"
    if rank == 0:
        raise ValueError(problem)
    if rank is not None and rank > 1:
        return value
    size = value.dense_shape if is_sparse else arrays.shape(value)
    if rank == 1:
        return sparse.sparse_reshape(value, [size[0], 1]) if is_sparse else arrays.expand_dims(value, -1)
    with control_dependencies([checks.require(arrays.size(size) > 0, [problem])]):
        size = arrays.concat([size, [1]], 0)[: raw.Maximum(arrays.size(size), 2)]
    return (sparse.sparse_reshape if is_sparse else arrays.reshape)(value, size)


def without_missing(value: Any, missing: Any = None) -> SparseTensor:
    """A feature as a sparse tensor. A dense one marks what is missing, by default with "", -1 or 0.0."""
    if isinstance(value, SparseTensor):
        return value
    if missing is None:
        missing = "" if value.dtype == dtypes.string else -1 if value.dtype.is_integer else 0
    places = indexing.where(raw.NotEqual(value, missing))
    return SparseTensor(places, indexing.gather_nd(value, places), arrays.shape(value, out_type=dtypes.int64))


def with_values(x: SparseTensor, values: Tensor) -> SparseTensor:
    return SparseTensor(x.indices, values, x.dense_shape)


@export("python.feature_column.utils.sequence_length_from_sparse_tensor")
def sequence_length_from_sparse_tensor(sp_tensor: SparseTensor, num_elements: int = 1) -> Tensor:
    """For each row, how many steps of `num_elements` values reach to its last value."""
    rows, ends = sp_tensor.indices[:, 0], sp_tensor.indices[:, 1] + 1
    last = raw.Maximum(segments.unsorted_segment_max(ends, rows, sp_tensor.dense_shape[0]), 0)
    return last if num_elements == 1 else (last + (num_elements - 1)) // num_elements


@export(OLD + "_normalize_feature_columns", NEW + "_normalize_feature_columns")
def sorted_columns(feature_columns: Any, kinds: Any = Column, advice: str = "") -> list[Any]:
    """Columns in the order of their names, which is the order of their outputs."""
    columns = [feature_columns] if isinstance(feature_columns, Column) else feature_columns
    if isinstance(columns, Mapping) or not isinstance(columns, Iterable):
        raise ValueError("Expected feature_columns to be a list or another iterable, and no dict.")
    named: dict[str, Any] = {}
    for column in columns:
        if not isinstance(column, Column):
            raise ValueError(f"Items of feature_columns must be feature columns. Given: {column!r}")
        if not isinstance(column, kinds):
            raise ValueError(f"The {type(column).__name__} {column.name} cannot be used here. {advice}")
        if column.name in named:
            raise ValueError(
                f"Duplicate feature column name found for columns: {column} and {named[column.name]}."
            )
        named[column.name] = column
    if not named:
        raise ValueError("feature_columns must not be empty.")
    return [named[name] for name in sorted(named)]


@export(NEW + "_transform_features_v2")
def transform_features(features: Any, feature_columns: Any, state_manager: Any) -> dict[Any, Any]:
    cache = FeatureTransformationCache(features)
    with name_scope(None, "transform_features", list(features.values())):
        return {column: cache.get(column, state_manager) for column in sorted_columns(feature_columns)}


@export(OLD + "_transform_features")
def _transform_features(features: Any, feature_columns: Any) -> dict[Any, Any]:
    return transform_features(features, feature_columns, ScopeState())


@export("feature_column.make_parse_example_spec", "compat.v2.feature_column.make_parse_example_spec")
def make_parse_example_spec(feature_columns: Iterable[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for column in feature_columns:
        if not isinstance(column, Column):
            raise ValueError(f"All feature_columns must be feature columns. Given: {column!r}")
        for key, feature in protocols.spec_of(column).items():
            if found.setdefault(key, feature) != feature:
                raise ValueError(
                    f"The columns parse the key {key} differently: as {found[key]} and as {feature}"
                )
    return found
