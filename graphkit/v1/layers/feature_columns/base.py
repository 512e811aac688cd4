"""What every feature column is, and the features that columns are applied to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, indexing, segments, sparse

_MODULE = "python.feature_column.feature_column_v2."

Weights = Callable[[Any], Any]
"""Gives the embedding table of a column."""


@export(_MODULE + "FeatureColumn")
class FeatureColumn:
    """Columns are named tuples, so equal ones are interchangeable."""

    kinds: dict[str, type[FeatureColumn]] = {}
    name: Any
    parse_example_spec: Any
    is_sequence: Any = False

    def __init_subclass__(cls) -> None:
        FeatureColumn.kinds[cls.__name__] = cls

    def transformed(self, features: Features) -> Any:
        raise NotImplementedError

    @property
    def _var_scope_name(self) -> str:
        return self.name

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.parse_example_spec


@export(_MODULE + "DenseColumn")
class DenseColumn(FeatureColumn):
    variable_shape: Any

    def dense(self, features: Features, weights: Weights) -> Tensor:
        return features[self]

    def lengths(self, features: Features) -> Tensor:
        """The number of steps in each example of a sequence column."""
        raise NotImplementedError

    @property
    def _variable_shape(self) -> TensorShape:
        return self.variable_shape


@export(_MODULE + "CategoricalColumn")
class CategoricalColumn(FeatureColumn):
    num_buckets: Any

    def ids(self, features: Features) -> tuple[SparseTensor, SparseTensor | None]:
        """Each example's ids, and their weights if they have any."""
        return features[self], None

    @property
    def _num_buckets(self) -> int:
        return self.num_buckets


class Features:
    """Gives a feature by its key, with at least two axes, and a column's transformation, each built once."""

    def __init__(self, features: Mapping[Any, Any]) -> None:
        if not isinstance(features, Mapping):
            raise ValueError(f"The features must be a dict, not {features!r:.200}")
        self._given, self._built = features, dict[Any, Any]()

    def __getitem__(self, key: Any) -> Any:
        typed = type(key), key  # As tuples, columns of two kinds can be equal.
        if typed not in self._built:
            self._built[typed] = key.transformed(self) if isinstance(key, FeatureColumn) else self._raw(key)
        return self._built[typed]

    def _raw(self, key: Any) -> Any:
        if key not in self._given:
            raise ValueError(f"Feature {key} is not in features dictionary, which has {list(self._given)}.")
        value = convert_to_tensor_or_composite(self._given[key])
        is_sparse, rank = isinstance(value, SparseTensor), value.shape.ndims
        if rank == 0:
            raise ValueError(f"Feature (key: {key}) cannot have rank 0. Given: {value}")
        if rank is not None and rank > 1:
            return value
        size = value.dense_shape if is_sparse else arrays.shape(value)
        if rank == 1:
            return sparse.sparse_reshape(value, [size[0], 1]) if is_sparse else arrays.expand_dims(value, -1)
        size = arrays.concat([size, [1]], 0)[: raw.Maximum(arrays.size(size), 2)]
        return (sparse.sparse_reshape if is_sparse else arrays.reshape)(value, size)

    def sparse(self, key: Any) -> SparseTensor:
        """A feature without its missing values, which in a dense one are "", -1 or 0.0."""
        value = self[key]
        if isinstance(value, SparseTensor):
            return value
        missing = "" if value.dtype == dtypes.string else -1 if value.dtype.is_integer else 0
        places = indexing.where(raw.NotEqual(value, missing))
        return SparseTensor(
            places, indexing.gather_nd(value, places), arrays.shape(value, out_type=dtypes.int64)
        )


def with_values(x: SparseTensor, values: Tensor) -> SparseTensor:
    return SparseTensor(x.indices, values, x.dense_shape)


def steps_in(x: SparseTensor) -> Tensor:
    """For each row, the position after its last value along the second axis."""
    last = segments.unsorted_segment_max(x.indices[:, 1] + 1, x.indices[:, 0], x.dense_shape[0])
    return raw.Maximum(last, 0)


def sorted_columns(columns: Any, kinds: Any = FeatureColumn) -> list[Any]:
    """Columns in the order of their names, which is the order of their outputs."""
    if isinstance(columns, Mapping) or not isinstance(columns, Iterable):
        raise ValueError("Expected feature_columns to be a list or another iterable, and no dict.")
    named: dict[str, Any] = {}
    for column in [columns] if isinstance(columns, FeatureColumn) else columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"Items of feature_columns must be feature columns. Given: {column!r}")
        if not isinstance(column, kinds):
            raise ValueError(
                f"Wrap {column.name} in an embedding_column or an indicator_column to make it dense."
            )
        if column.name in named:
            raise ValueError(
                f"Duplicate feature column name found for columns: {column} and {named[column.name]}."
            )
        named[column.name] = column
    if not named:
        raise ValueError("feature_columns must not be empty.")
    return [named[name] for name in sorted(named)]


@export("feature_column.make_parse_example_spec", "compat.v2.feature_column.make_parse_example_spec")
def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for column in feature_columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"All feature_columns must be feature columns. Given: {column!r}")
        for key, feature in column.parse_example_spec.items():
            if found.setdefault(key, feature) != feature:
                raise ValueError(
                    f"The columns parse the key {key} differently: as {found[key]} and as {feature}"
                )
    return found
