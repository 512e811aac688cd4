"""Columns that turn features into ids."""

from __future__ import annotations

import contextlib
import functools
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.formats.lines import read_lines
from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.graph import control_dependencies, get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data import vocabularies
from graphkit.v1.data.parsing import VarLenFeature
from graphkit.v1.layers import backend
from graphkit.v1.layers.feature_columns import protocols
from graphkit.v1.layers.feature_columns.configs import Configured, built_in
from graphkit.v1.layers.feature_columns.features import make_parse_example_spec, with_values, without_missing
from graphkit.v1.layers.feature_columns.protocols import (
    CATEGORICAL,
    OLD,
    CategoricalColumn,
    IdWeightPair,
    OldCategoricalColumn,
)
from graphkit.v1.tensors import arrays, checks, indexing, reductions, sparse, strings


class Ids(Configured, CategoricalColumn, OldCategoricalColumn):
    """By default a column's transformation is its ids, and they have no weights."""

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> IdWeightPair:
        return IdWeightPair(transformation_cache.get(self, state_manager), None)


class _OfOneFeature(Ids):
    key: Any
    dtype: Any
    name = property(lambda self: self.key)
    parents = property(lambda self: [self.key])
    parse_example_spec = property(lambda self: {self.key: VarLenFeature(self.dtype)})

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> SparseTensor:
        given = without_missing(transformation_cache.get(self.key, state_manager))
        if not given.dtype.is_integer if self.dtype.is_integer else given.dtype != dtypes.string:
            raise ValueError(
                f"The column {self.key} is {self.dtype.name}, but its feature is {given.dtype.name}."
            )
        with name_scope(f"{self.key}_lookup" if self.key.isidentifier() else "lookup"):
            values = arrays.cast(given.values, dtypes.int64) if given.dtype.is_integer else given.values
            return with_values(given, self._ids_of(values, state_manager))

    def _ids_of(self, values: Tensor, state: Any) -> Tensor:
        raise NotImplementedError


class _WithVocabulary(_OfOneFeature):
    def _table(self, key_dtype: DType) -> Any:
        raise NotImplementedError

    def _ids_of(self, values: Tensor, state: Any) -> Tensor:
        name, table = f"{self.key}_lookup", None
        if state is not None and get_default_graph().eager is not None:  # One table serves all calls.
            with contextlib.suppress(ValueError, NotImplementedError):
                table = state.get_resource(self, name)
        if table is None:
            with backend.outside_functions():
                table = self._table(values.dtype)
            if state is not None:
                state.add_resource(self, name, table)
        return table.lookup(values)


@built_in
class HashedCategoricalColumn(
    _OfOneFeature, namedtuple("HashedCategoricalColumn", "key hash_bucket_size dtype")
):
    num_buckets = property(lambda self: self.hash_bucket_size)

    def _ids_of(self, values: Tensor, state: Any) -> Tensor:
        text = strings.as_string(values) if values.dtype.is_integer else values
        return strings.string_to_hash_bucket_fast(text, self.hash_bucket_size)


@built_in
class VocabularyListCategoricalColumn(
    _WithVocabulary,
    namedtuple("VocabularyListCategoricalColumn", "key vocabulary_list dtype default_value num_oov_buckets"),
):
    num_buckets = property(lambda self: len(self.vocabulary_list) + self.num_oov_buckets)

    def _table(self, key_dtype: DType) -> Any:
        options = self.num_oov_buckets, self.default_value
        return vocabularies.index_table_from_tensor(self.vocabulary_list, *options, dtype=key_dtype)


@built_in
class VocabularyFileCategoricalColumn(
    _WithVocabulary,
    namedtuple(
        "VocabularyFileCategoricalColumn",
        "key vocabulary_file vocabulary_size num_oov_buckets dtype default_value",
    ),
):
    num_buckets = property(lambda self: self.vocabulary_size + self.num_oov_buckets)

    def _table(self, key_dtype: DType) -> Any:
        options = self.num_oov_buckets, self.vocabulary_size, self.default_value
        return vocabularies.index_table_from_file(self.vocabulary_file, *options, key_dtype=key_dtype)


@built_in
class IdentityCategoricalColumn(
    _OfOneFeature, namedtuple("IdentityCategoricalColumn", "key number_buckets default_value")
):
    dtype = dtypes.int64
    num_buckets = property(lambda self: self.number_buckets)

    def _ids_of(self, values: Tensor, state: Any) -> Tensor:
        fits = (values >= 0) & (values < self.number_buckets)
        if self.default_value is not None:
            return indexing.where(fits, values, arrays.zeros_like(values) + self.default_value)
        problem = [f"The ids of {self.key} must be in [0, {self.number_buckets}), but are", values]
        with control_dependencies([checks.require(fits, problem)]):
            return arrays.identity(values)


@built_in
class WeightedCategoricalColumn(
    Ids, namedtuple("WeightedCategoricalColumn", "categorical_column weight_feature_key dtype")
):
    name = property(lambda self: f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}")
    parents = property(lambda self: [self.categorical_column, self.weight_feature_key])
    num_buckets = property(lambda self: protocols.buckets_of(self.categorical_column))

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        spec = protocols.spec_of(self.categorical_column)
        if self.weight_feature_key in spec:
            raise ValueError(f"The feature {self.weight_feature_key} cannot be both ids and their weights.")
        return spec | {self.weight_feature_key: VarLenFeature(self.dtype)}

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        weights = transformation_cache.get(self.weight_feature_key, state_manager)
        if weights.dtype != self.dtype:
            raise ValueError(f"Bad dtype, expected {self.dtype}, but got {weights.dtype}.")
        weights = without_missing(weights, 0)
        ids = transformation_cache.get(self.categorical_column, state_manager)
        if not isinstance(ids, SparseTensor):
            ids = protocols.ids_of(self.categorical_column, transformation_cache, state_manager).id_tensor
        return ids, weights if weights.dtype.is_floating else arrays.cast(weights, dtypes.float32)

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> IdWeightPair:
        return IdWeightPair(*transformation_cache.get(self, state_manager))


@built_in
class CrossedColumn(Ids, namedtuple("CrossedColumn", "keys hash_bucket_size hash_key")):
    parents = property(lambda self: list(self.keys))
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

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> SparseTensor:
        pairs = [
            (transformation_cache.get(key, state_manager), None)
            if isinstance(key, str)
            else protocols.ids_of(key, transformation_cache, state_manager)
            for key in self._leaves()
        ]
        if any(weights is not None for _, weights in pairs):
            raise ValueError(f"crossed_column does not support weights, but {self.name} has them.")
        return strings.cross_hashed([ids for ids, _ in pairs], self.hash_bucket_size, self.hash_key)


@export(OLD + "_SequenceCategoricalColumn")
@built_in
class SequenceCategoricalColumn(Ids, namedtuple("SequenceCategoricalColumn", "categorical_column")):
    name = property(lambda self: self.categorical_column.name)
    parents = property(lambda self: [self.categorical_column])
    num_buckets = property(lambda self: protocols.buckets_of(self.categorical_column))
    parse_example_spec = property(lambda self: protocols.spec_of(self.categorical_column))

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        return transformation_cache.get(self.categorical_column, state_manager)

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> IdWeightPair:
        """Both have three axes: example, step and place in the step."""
        pair = protocols.ids_of(self.categorical_column, transformation_cache, state_manager)
        size = pair.id_tensor.dense_shape
        steps = [size[0], size[1], reductions.reduce_prod(size[2:])]
        return IdWeightPair(*[None if x is None else sparse.sparse_reshape(x, steps) for x in pair])


# `tf.estimator` and `tf.contrib` test for these classes of the older interface.
for _kind in (
    VocabularyListCategoricalColumn,
    VocabularyFileCategoricalColumn,
    IdentityCategoricalColumn,
    WeightedCategoricalColumn,
    CrossedColumn,
):
    export(f"{OLD}_{_kind.__name__}")(_kind)


def _checked_dtype(key: Any, dtype: Any) -> DType:
    if not isinstance(key, str):
        raise ValueError(f"key must be a string. Got: type {type(key)}. Given key: {key}.")
    if not (dtype := as_dtype(dtype)).is_integer and dtype != dtypes.string:
        raise ValueError(f"The dtype of the column {key} must be string or integer, not {dtype.name}.")
    return dtype


def _check_size(size: Any, what: str, least: int = 1) -> None:
    if size is None or size < least:
        raise ValueError(f"{what} must be at least {least}, but is {size}.")


def _check_unknowns(key: str, has_default: bool, num_oov_buckets: int) -> None:
    _check_size(num_oov_buckets, "num_oov_buckets", 0)
    if num_oov_buckets and has_default:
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
    _check_unknowns(key, default_value != -1, num_oov_buckets)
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
    if not vocabulary_file or (vocabulary_size is None and not files.exists(vocabulary_file)):
        raise ValueError(f"The vocabulary_file of {key}, {vocabulary_file!r}, does not exist.")
    if vocabulary_size is None:
        vocabulary_size = sum(1 for _ in read_lines(vocabulary_file))
    _check_size(vocabulary_size, "vocabulary_size")
    _check_unknowns(key, default_value is not None, num_oov_buckets or 0)
    sizes, default = (vocabulary_size, num_oov_buckets or 0), -1 if default_value is None else default_value
    return VocabularyFileCategoricalColumn(key, vocabulary_file, *sizes, _checked_dtype(key, dtype), default)


@export("compat.v2.feature_column.categorical_column_with_vocabulary_file")
def categorical_column_with_vocabulary_file_v2(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    dtype: Any = dtypes.string,
    default_value: int | None = None,
    num_oov_buckets: int = 0,
) -> Any:
    options = vocabulary_size, num_oov_buckets, default_value, dtype
    return categorical_column_with_vocabulary_file(key, vocabulary_file, *options)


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
        if not isinstance(key, (str, *CATEGORICAL)) or isinstance(key, HashedCategoricalColumn):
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
    export(f"{OLD}_{function.__name__}")(function)


_define_sequence_form(categorical_column_with_hash_bucket)
_define_sequence_form(categorical_column_with_vocabulary_list)
_define_sequence_form(categorical_column_with_vocabulary_file)
_define_sequence_form(categorical_column_with_identity)
