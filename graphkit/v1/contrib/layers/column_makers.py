"""The functions that check their arguments and make the feature columns of `tf.contrib.layers`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.v1.api import export
from graphkit.v1.contrib.layers import columns
from graphkit.v1.contrib.layers.columns import BucketizedColumn, CrossedColumn, Lookup, SparseColumn
from graphkit.v1.state.initializers import TruncatedNormal


def _at_least(least: int, **counts: Any) -> None:
    for what, count in counts.items():
        if count is None or count < least:
            raise ValueError(f"{what} must be at least {least}, but is {count}")


def _check_numeric(name: str, dtype: Any) -> None:
    if dtype.kind not in "iuf":
        raise ValueError(f"The column {name} must hold numbers, not {dtype.name}")


def _check_checkpoint(path: Any, tensor_name: Any) -> None:
    if (path is None) != (tensor_name is None):
        raise ValueError("ckpt_to_load_from and tensor_name_in_ckpt go together")


def _initializer(given: Any, stddev: float) -> Any:
    if given is not None and not callable(given):
        raise ValueError(f"initializer must be callable, not {given!r}")
    return given or TruncatedNormal(stddev=stddev)


def _sparse(kind: Any, name: str, size: Any, lookup: Lookup | None, combiner: str, dtype: Any) -> Any:
    integerized = kind is columns.SparseColumnIntegerized
    if not dtype.is_integer and (integerized or dtype != dtypes.string):
        raise ValueError(f"The column {name} cannot make ids from {dtype.name}")
    if lookup is None:
        _at_least(1, bucket_size=size)
    return kind(name, integerized, size, lookup, combiner, dtype)


@export("contrib.layers.sparse_column_with_integerized_feature")
def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str = "sum", dtype: Any = dtypes.int64
) -> Any:
    return _sparse(columns.SparseColumnIntegerized, column_name, bucket_size, None, combiner, dtype)


@export("contrib.layers.sparse_column_with_hash_bucket")
def sparse_column_with_hash_bucket(
    column_name: str,
    hash_bucket_size: int,
    combiner: str = "sum",
    dtype: Any = dtypes.string,
    hash_keys: Any = None,
) -> Any:
    is_pair = lambda key: isinstance(key, list) and list(map(type, key)) == [int, int]
    if hash_keys is not None and not (
        isinstance(hash_keys, list) and hash_keys and all(map(is_pair, hash_keys))
    ):
        raise ValueError(f"hash_keys must be a non-empty list of lists of two integers, not {hash_keys}")
    column = _sparse(columns.SparseColumnHashed, column_name, hash_bucket_size, None, combiner, dtype)
    column.hash_keys = hash_keys
    return column


@export("contrib.layers.sparse_column_with_keys")
def sparse_column_with_keys(
    column_name: str, keys: Any, default_value: int = -1, combiner: str = "sum", dtype: Any = dtypes.string
) -> Any:
    lookup = Lookup(None, keys := tuple(keys), 0, len(keys), default_value)
    return _sparse(columns.SparseColumnKeys, column_name, None, lookup, combiner, dtype)


@export("contrib.layers.sparse_column_with_vocabulary_file")
def sparse_column_with_vocabulary_file(
    column_name: str,
    vocabulary_file: Any,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    combiner: str = "sum",
    dtype: Any = dtypes.string,
) -> Any:
    _at_least(1, vocab_size=vocab_size)
    lookup = Lookup(vocabulary_file, None, num_oov_buckets, vocab_size, default_value)
    return _sparse(columns.SparseColumnVocabulary, column_name, None, lookup, combiner, dtype)


@export("contrib.layers.weighted_sparse_column")
def weighted_sparse_column(
    sparse_id_column: Any, weight_column_name: str, dtype: Any = dtypes.float32
) -> Any:
    _check_numeric(weight_column_name, dtype)
    return columns.WeightedSparseColumn(sparse_id_column, weight_column_name, dtype)


@export("contrib.layers.one_hot_column")
def one_hot_column(sparse_id_column: Any) -> Any:
    return columns.OneHotColumn(sparse_id_column)


@export("contrib.layers.embedding_column")
def embedding_column(
    sparse_id_column: Any,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: Any = None,
    trainable: bool = True,
) -> Any:
    _check_checkpoint(*(source := (ckpt_to_load_from, tensor_name_in_ckpt)))
    initializer = _initializer(initializer, 1 / math.sqrt(sparse_id_column.length))
    return columns.EmbeddingColumn(
        sparse_id_column, dimension, combiner, initializer, *source, None, None, max_norm, trainable
    )


@export("contrib.layers.shared_embedding_columns")
def shared_embedding_columns(
    sparse_id_columns: Any,
    dimension: int,
    combiner: str = "mean",
    shared_embedding_name: str | None = None,
    initializer: Any = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: Any = None,
    trainable: bool = True,
) -> Any:
    given, kinds = sparse_id_columns, (SparseColumn, columns.WeightedSparseColumn)
    if not isinstance(given, Sequence) or not all(isinstance(column, kinds) for column in given):
        raise TypeError(f"sparse_id_columns must be a list of sparse columns, not {given!r}")
    if not given or not all(
        column.is_compatible(getattr(given[0], "sparse_id_column", given[0])) for column in given
    ):
        raise ValueError(f"Columns that share an embedding must have the same ids: {given}")
    options = dimension, combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    made = [embedding_column(column, *options) for column in given]
    if len(made) == 1:
        return [made[0]._replace(shared_embedding_name=shared_embedding_name)]
    names = [name for _, name in sorted((not isinstance(c, SparseColumn), c.name) for c in given)]
    rest = f"_plus_{len(names) - 3}_others" if len(names) > 3 else ""
    name = shared_embedding_name or f"{'_'.join(names[:3])}{rest}_shared_embedding"
    return tuple(c._replace(shared_embedding_name=name, shared_vocab_size=given[0].length) for c in made)


@export("contrib.layers.scattered_embedding_column")
def scattered_embedding_column(
    column_name: str,
    size: int,
    dimension: int,
    hash_key: Any,
    combiner: str = "mean",
    initializer: Any = None,
) -> Any:
    _at_least(1, size=size, dimension=dimension)
    if combiner not in ("mean", "sqrtn", "sum"):
        raise ValueError(f"combiner must be mean, sqrtn or sum, not {combiner!r}")
    return columns.ScatteredEmbeddingColumn(
        column_name, size, dimension, hash_key, combiner, _initializer(initializer, 0.1)
    )


@export("contrib.layers.real_valued_column")
def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: Any = None,
    dtype: Any = dtypes.float32,
    normalizer: Any = None,
) -> Any:
    if not isinstance(dimension, int):
        raise TypeError(f"dimension must be an integer, not {dimension!r}")
    _at_least(1, dimension=dimension)
    _check_numeric(column_name, dtype)
    if default_value is not None:
        values = default_value if isinstance(default_value, list) else [default_value] * dimension
        if len(values) != dimension:
            raise ValueError(f"The length of default_value must be {dimension}, but it is {default_value}")
        if np.ndim(values) != 1 or np.array(values).dtype.kind not in ("biu" if dtype.is_integer else "biuf"):
            raise TypeError(f"default_value must be compatible with {dtype.name}, but is {default_value!r}")
        default_value = tuple(map(int if dtype.is_integer else float, values))
    return columns.RealValuedColumn(column_name, dimension, default_value, dtype, normalizer)


@export("contrib.layers.infer_real_valued_columns")
def infer_real_valued_columns(features: Any) -> list[Any]:
    def column(name: str, x: Any) -> Any:
        if isinstance(x, SparseTensor):
            raise ValueError(f"The feature {name!r} is sparse, so its column cannot be inferred")
        return real_valued_column(name, x.shape[1:].num_elements(), dtype=x.dtype)

    return [column(*pair) for pair in (features if isinstance(features, dict) else {"": features}).items()]


@export("contrib.layers.bucketized_column")
def bucketized_column(source_column: Any, boundaries: Any) -> Any:
    if not isinstance(source_column, columns.RealValuedColumn):
        raise TypeError(f"source_column must be a real_valued_column, not {source_column!r}")
    if not isinstance(boundaries, list | tuple) or not boundaries or list(boundaries) != sorted(boundaries):
        raise ValueError(f"boundaries must be a sorted list that is not empty, not {boundaries!r}")
    return BucketizedColumn(source_column, tuple(dict.fromkeys(boundaries)))


@export("contrib.layers.crossed_column")
def crossed_column(
    columns: Any,
    hash_bucket_size: int,
    combiner: str = "sum",
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    hash_key: int | None = None,
) -> Any:
    for column in columns:
        if not isinstance(column, SparseColumn | CrossedColumn | BucketizedColumn):
            raise TypeError(f"Only sparse, crossed and bucketized columns can be crossed, not {column!r}")
    _at_least(2, hash_bucket_size=hash_bucket_size, **{"The number of columns": len(columns)})
    _check_checkpoint(ckpt_to_load_from, tensor_name_in_ckpt)
    ordered = tuple(sorted(columns, key=lambda column: column.name))
    return CrossedColumn(
        ordered, hash_bucket_size, hash_key, combiner, ckpt_to_load_from, tensor_name_in_ckpt
    )
