"""Sparse features: making them, crossing them, and embeddings that share one vector by hashing."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers.feature_columns.features import sequence_length_from_sparse_tensor, without_missing
from graphkit.v1.nn import embedding
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.tensors import arrays, indexing, reductions, segments, sparse, strings

_OPS = "contrib.layers.python.ops."
_LOOKUPS = "contrib.layers.python.layers.embedding_ops."
# What stands in for the values of an empty row. It chooses that row's weights, so it is TensorFlow's.
_NO_WORD, _NO_NUMBER = "6ZxWzWOHxZ", 1288896567

export_value("contrib.layers.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY", strings.DEFAULT_KEY)


@export(_OPS + "bucketization_op.bucketize")
def bucketize(input_tensor: Any, boundaries: Any, name: str | None = None) -> Tensor:
    return raw.Bucketize(input_tensor, boundaries=list(map(float, boundaries)), name=name)


@export(_OPS + "sparse_feature_cross_op.sparse_feature_cross")
def sparse_feature_cross(
    inputs: Any,
    hashed_output: bool = False,
    num_buckets: int = 0,
    name: str | None = None,
    hash_key: int | None = None,
) -> SparseTensor:
    """Without a `hash_key` it has a weaker hash than `tf.sparse.cross_hashed`."""
    options = {"hashed_output": bool(hashed_output), "num_buckets": int(num_buckets)}
    return strings.crossed(inputs, name, **options, hash_key=hash_key or None)


@export(_OPS + "sparse_ops.dense_to_sparse_tensor")
def dense_to_sparse_tensor(dense_tensor: Any, ignore_value: Any = None) -> SparseTensor:
    with name_scope("DenseToSparseTensor"):
        x = convert_to_tensor(dense_tensor)
        return without_missing(
            x, arrays.zeros([], x.dtype) if ignore_value is None else arrays.cast(ignore_value, x.dtype)
        )


@export(_OPS + "sparse_ops.indicators_to_sparse_ids")
def indicators_to_sparse_ids(
    indicators: Any, ignore_value: Any = None, dtype: Any = dtypes.int64
) -> SparseTensor:
    """The positions along the last axis that are set, packed to the left."""
    if not dtype.is_integer:
        raise ValueError(f"Ids are integers, not {dtype.name}")
    with name_scope(None, "indicators_to_sparse_ids", [indicators]):
        found = dense_to_sparse_tensor(indicators, ignore_value)
        ones = SparseTensor(found.indices, arrays.ones_like(found.indices[:, 0]), found.dense_shape)
        counts = reductions.cumsum(sparse.sparse_tensor_to_dense(ones), axis=-1)
        places = indexing.gather_nd(counts, found.indices)[:, None] - 1
        return SparseTensor(
            arrays.concat([found.indices[:, :-1], places], 1),
            arrays.cast(found.indices[:, -1], dtype),
            arrays.concat([found.dense_shape[:-1], [reductions.reduce_max(counts)]], 0),
        )


@export(_OPS + "sparse_ops.sparse_row_envelope")
def sparse_row_envelope(
    sparse_input: SparseTensor, row_axis: int = 0, col_axis: int = 1, name: str | None = None
) -> Tensor:
    if row_axis == col_axis or not all(hasattr(axis, "__index__") for axis in (row_axis, col_axis)):
        raise ValueError(f"The axes must be two different integers, not {row_axis} and {col_axis}")
    with name_scope(name, "sparse_row_envelope", [sparse_input]):
        indices, size = (
            indexing.gather(x, [row_axis, col_axis], axis=-1)
            for x in (sparse_input.indices, sparse_input.dense_shape)
        )
        return sequence_length_from_sparse_tensor(SparseTensor(indices, sparse_input.values, size))


def parts_of(variable: Any) -> list[Any]:
    return list(variable) if isinstance(variable, list | PartitionedVariable) else [variable]


@export(_LOOKUPS + "scattered_embedding_lookup")
def scattered_embedding_lookup(
    params: Any, values: Any, dimension: int, name: str | None = None, hash_key: int | None = None
) -> Tensor:
    """Element i of a value's embedding is the element of `params` at the hash of i and the value."""
    if dimension is None or dimension <= 0:
        raise ValueError(f"dimension must be positive, but is {dimension}")
    parts = parts_of(params)
    for part in parts:
        part.shape.with_rank(1).assert_is_fully_defined()
    sizes = [part.shape.num_elements() for part in parts]
    if sizes != [len(range(first, sum(sizes), len(sizes))) for first in range(len(sizes))]:
        raise ValueError(f"The parts of params must be as even as can be, the longer first, not {sizes}")
    with name_scope(name, "scattered_embedding_lookup", [*parts, values]):
        values = convert_to_tensor(values)
        column = arrays.reshape(values, [-1, 1])
        elements = arrays.tile(arrays.range(dimension)[None], arrays.shape(column))
        ids = sparse_feature_cross([elements, column], True, sum(sizes), hash_key=hash_key).values
        found = embedding.embedding_lookup(parts, ids, partition_strategy="div")
        return arrays.reshape(found, arrays.concat([arrays.shape(values), [dimension]], 0))


@export(_LOOKUPS + "scattered_embedding_lookup_sparse")
def scattered_embedding_lookup_sparse(
    params: Any,
    sparse_values: SparseTensor,
    dimension: int,
    combiner: str | None = None,
    default_value: Any = None,
    name: str | None = None,
    hash_key: int | None = None,
) -> Tensor:
    combiners = {
        "sum": segments.sparse_segment_sum,
        "mean": segments.sparse_segment_mean,
        "sqrtn": segments.sparse_segment_sqrt_n,
    }
    if not isinstance(sparse_values, SparseTensor):
        raise TypeError(f"sparse_values must be a SparseTensor, not {sparse_values!r:.200}")
    if (combine := combiners.get(combiner or "mean")) is None:
        raise ValueError(f"combiner must be one of {list(combiners)}, not {combiner!r}")
    if default_value is None:
        default_value = _NO_WORD if sparse_values.dtype == dtypes.string else _NO_NUMBER
    with name_scope(name, "scattered_embedding_lookup_sparse", [sparse_values]) as scope:
        filled, _ = sparse.sparse_fill_empty_rows(sparse_values, default_value)
        rows = scattered_embedding_lookup(params, filled.values, dimension, hash_key=hash_key)
        each = arrays.range(arrays.size(filled.values))
        return combine(rows, each, arrays.to_int32(filled.indices[:, 0]), name=scope)


@export(_LOOKUPS + "embedding_lookup_sparse_with_distributed_aggregation")
def embedding_lookup_sparse_with_distributed_aggregation(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    """In one process there is no traffic to save, so this is the ordinary look-up."""
    return embedding.embedding_lookup_sparse(
        params, sp_ids, sp_weights, partition_strategy, name, combiner or "mean", max_norm
    )
