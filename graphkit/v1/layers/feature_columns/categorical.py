"""Columns that turn features into ids."""

from __future__ import annotations

import functools
import os
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats.lines import read_lines
from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data import vocabularies
from graphkit.v1.data.parsing import VarLenFeature
from graphkit.v1.layers.feature_columns.base import (
    CategoricalColumn,
    Features,
    make_parse_example_spec,
    with_values,
)
from graphkit.v1.tensors import arrays, checks, indexing, reductions, sparse, strings


class _OfOneFeature(CategoricalColumn):
    key: Any
    dtype: Any

    @property
    def name(self) -> str:
        return self.key

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: VarLenFeature(self.dtype)}

    def transformed(self, features: Features) -> SparseTensor:
        given = features.sparse(self.key)
        if not given.dtype.is_integer if self.dtype.is_integer else given.dtype != dtypes.string:
            raise ValueError(
                f"The column {self.key} is {self.dtype.name}, but its feature is {given.dtype.name}."
            )
        with name_scope(f"{self.key}_lookup" if self.key.isidentifier() else "lookup"):
            values = arrays.cast(given.values, dtypes.int64) if given.dtype.is_integer else given.values
            return with_values(given, self._ids_of(values))

    def _ids_of(self, values: Tensor) -> Tensor:
        raise NotImplementedError


class HashedCategoricalColumn(
    namedtuple("HashedCategoricalColumn", "key hash_bucket_size dtype"), _OfOneFeature
):
    num_buckets = property(lambda self: self.hash_bucket_size)

    def _ids_of(self, values: Tensor) -> Tensor:
        text = strings.as_string(values) if values.dtype.is_integer else values
        return strings.string_to_hash_bucket_fast(text, self.hash_bucket_size)


class VocabularyListCategoricalColumn(
    namedtuple("VocabularyListCategoricalColumn", "key vocabulary_list dtype default_value num_oov_buckets"),
    _OfOneFeature,
):
    num_buckets = property(lambda self: len(self.vocabulary_list) + self.num_oov_buckets)

    def _ids_of(self, values: Tensor) -> Tensor:
        options = self.num_oov_buckets, self.default_value
        return vocabularies.index_table_from_tensor(
            self.vocabulary_list, *options, dtype=values.dtype
        ).lookup(values)


class VocabularyFileCategoricalColumn(
    namedtuple(
        "VocabularyFileCategoricalColumn",
        "key vocabulary_file vocabulary_size num_oov_buckets dtype default_value",
    ),
    _OfOneFeature,
):
    num_buckets = property(lambda self: self.vocabulary_size + self.num_oov_buckets)

    def _ids_of(self, values: Tensor) -> Tensor:
        options = self.num_oov_buckets, self.vocabulary_size, self.default_value
        return vocabularies.index_table_from_file(
            self.vocabulary_file, *options, key_dtype=values.dtype
        ).lookup(values)


class IdentityCategoricalColumn(
    namedtuple("IdentityCategoricalColumn", "key number_buckets default_value"), _OfOneFeature
):
    dtype = dtypes.int64
    num_buckets = property(lambda self: self.number_buckets)

    def _ids_of(self, values: Tensor) -> Tensor:
        fits = (values >= 0) & (values < self.number_buckets)
        if self.default_value is not None:
            return indexing.where(fits, values, arrays.zeros_like(values) + self.default_value)
        problem = [f"The ids of {self.key} must be in [0, {self.number_buckets}), but are", values]
        with control_dependencies([checks.require(fits, problem)]):
            return arrays.identity(values)


class WeightedCategoricalColumn(
    namedtuple("WeightedCategoricalColumn", "categorical_column weight_feature_key dtype"), CategoricalColumn
):
    name = property(lambda self: f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}")
    num_buckets = property(lambda self: self.categorical_column.num_buckets)

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.categorical_column.parse_example_spec | {
            self.weight_feature_key: VarLenFeature(self.dtype)
        }

    def transformed(self, features: Features) -> tuple[SparseTensor, SparseTensor]:
        weights = features.sparse(self.weight_feature_key)
        if weights.dtype != self.dtype:
            raise ValueError(f"Bad dtype, expected {self.dtype}, but got {weights.dtype}.")
        ids = self.categorical_column.ids(features)[0]
        return ids, with_values(weights, arrays.cast(weights.values, dtypes.float32))

    def ids(self, features: Features) -> tuple[SparseTensor, SparseTensor]:
        return features[self]


class CrossedColumn(namedtuple("CrossedColumn", "keys hash_bucket_size hash_key"), CategoricalColumn):
    num_buckets = property(lambda self: self.hash_bucket_size)

    def _leaves(self) -> Iterator[Any]:
        for key in self.keys:
            yield from key._leaves() if isinstance(key, CrossedColumn) else [key]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(key if isinstance(key, str) else key.name for key in self._leaves()))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        plain = {key: VarLenFeature(dtypes.string) for key in self.keys if isinstance(key, str)}
        return plain | make_parse_example_spec(key for key in self.keys if not isinstance(key, str))

    def transformed(self, features: Features) -> SparseTensor:
        pairs = [
            (features[key], None) if isinstance(key, str) else key.ids(features) for key in self._leaves()
        ]
        if any(weights is not None for _, weights in pairs):
            raise ValueError(f"crossed_column does not support weights, but {self.name} has them.")
        return strings.cross_hashed([ids for ids, _ in pairs], self.hash_bucket_size, self.hash_key)


class SequenceCategoricalColumn(
    namedtuple("SequenceCategoricalColumn", "categorical_column"), CategoricalColumn
):
    is_sequence = True
    name = property(lambda self: self.categorical_column.name)
    num_buckets = property(lambda self: self.categorical_column.num_buckets)
    parse_example_spec = property(lambda self: self.categorical_column.parse_example_spec)

    def transformed(self, features: Features) -> SparseTensor:
        ids = self.categorical_column.ids(features)[0]
        size = ids.dense_shape
        return sparse.sparse_reshape(ids, [size[0], size[1], reductions.reduce_prod(size[2:])])


def _checked_dtype(key: Any, dtype: Any) -> DType:
    if not isinstance(key, str):
        raise ValueError(f"key must be a string. Got: type {type(key)}. Given key: {key}.")
    if not (dtype := as_dtype(dtype)).is_integer and dtype != dtypes.string:
        raise ValueError(f"The dtype of the column {key} must be string or integer, not {dtype.name}.")
    return dtype


def _check_size(size: Any, what: str, least: int = 1) -> None:
    if size is None or size < least:
        raise ValueError(f"{what} must be at least {least}, but is {size}.")


def _check_unknowns(key: str, default_value: int, num_oov_buckets: int) -> None:
    _check_size(num_oov_buckets, "num_oov_buckets", 0)
    if num_oov_buckets and default_value != -1:
        raise ValueError(f"Can't specify both num_oov_buckets and default_value in {key}.")


@export("feature_column.categorical_column_with_hash_bucket")
def categorical_column_with_hash_bucket(key: str, hash_bucket_size: int, dtype: Any = dtypes.string) -> Any:
    _check_size(hash_bucket_size, "hash_bucket_size")
    return HashedCategoricalColumn(key, int(hash_bucket_size), _checked_dtype(key, dtype))


@export("feature_column.categorical_column_with_vocabulary_list")
def categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Any, dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> Any:
    words = tuple(() if vocabulary_list is None else vocabulary_list)
    if not words or len(set(words)) < len(words):
        raise ValueError(
            f"The vocabulary_list of {key} must be non-empty and without duplicates: {words!r:.300}"
        )
    found = _checked_dtype(key, np.array(words).dtype)
    if dtype is not None and _checked_dtype(key, dtype).is_integer != found.is_integer:
        raise ValueError(f"dtype {dtype} and vocabulary dtype {found} do not match, column_name: {key}")
    _check_unknowns(key, default_value, num_oov_buckets)
    return VocabularyListCategoricalColumn(
        key, words, as_dtype(dtype or found), default_value, num_oov_buckets
    )


@export("feature_column.categorical_column_with_vocabulary_file")
def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: Any = dtypes.string,
) -> Any:
    if not vocabulary_file or (vocabulary_size is None and not os.path.exists(vocabulary_file)):
        raise ValueError(f"The vocabulary_file of {key}, {vocabulary_file!r}, does not exist.")
    if vocabulary_size is None:
        vocabulary_size = sum(1 for _ in read_lines(vocabulary_file))
    _check_size(vocabulary_size, "vocabulary_size")
    _check_unknowns(key, default := -1 if default_value is None else default_value, num_oov_buckets)
    sizes = vocabulary_size, num_oov_buckets
    return VocabularyFileCategoricalColumn(key, vocabulary_file, *sizes, _checked_dtype(key, dtype), default)


@export("feature_column.categorical_column_with_identity")
def categorical_column_with_identity(key: str, num_buckets: int, default_value: int | None = None) -> Any:
    _checked_dtype(key, dtypes.int64)
    _check_size(num_buckets, "num_buckets")
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"default_value {default_value} not in range [0, {num_buckets}), column_name {key}")
    return IdentityCategoricalColumn(key, int(num_buckets), default_value)


@export("feature_column.weighted_categorical_column")
def weighted_categorical_column(
    categorical_column: Any, weight_feature_key: str, dtype: Any = dtypes.float32
) -> Any:
    if dtype is None or as_dtype(dtype).kind not in "iuf":
        raise ValueError(f"dtype {dtype} is not convertible to float.")
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, as_dtype(dtype))


@export("feature_column.crossed_column")
def crossed_column(keys: Sequence[Any], hash_bucket_size: int, hash_key: int | None = None) -> Any:
    _check_size(hash_bucket_size, "hash_bucket_size")
    _check_size(len(keys or ()), "The number of keys", 2)
    for key in keys:
        if not isinstance(key, (str, CategoricalColumn)) or isinstance(key, HashedCategoricalColumn):
            raise ValueError(
                f"A key must be a feature's name, or a categorical column that is not hashed: {key}"
            )
    return CrossedColumn(tuple(keys), int(hash_bucket_size), hash_key)


def _define_sequence_form(function: Callable[..., Any]) -> None:
    @functools.wraps(function)
    def column(*args: Any, **kwargs: Any) -> Any:
        return SequenceCategoricalColumn(function(*args, **kwargs))

    column.__name__ = name = f"sequence_{function.__name__}"
    export(f"feature_column.{name}", f"contrib.feature_column.{name}")(column)


_define_sequence_form(categorical_column_with_hash_bucket)
_define_sequence_form(categorical_column_with_vocabulary_list)
_define_sequence_form(categorical_column_with_vocabulary_file)
_define_sequence_form(categorical_column_with_identity)
