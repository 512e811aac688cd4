"""The feature columns of `tf.contrib.layers`. They also serve wherever those of `tf.feature_column` do."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterator
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.graph import get_default_graph
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.contrib.framework.variables import model_variable
from graphkit.v1.contrib.layers import sparse_inputs
from graphkit.v1.contrib.layers.sparse_inputs import parts_of
from graphkit.v1.data import vocabularies
from graphkit.v1.data.parsing import FixedLenFeature, VarLenFeature
from graphkit.v1.layers.feature_columns.features import with_values, without_missing
from graphkit.v1.layers.feature_columns.protocols import (
    IdWeightPair,
    OldCategoricalColumn,
    OldColumn,
    OldDenseColumn,
)
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.saving.warm_start import init_from_checkpoint
from graphkit.v1.tensors import arrays, indexing, reductions, segments, sparse, strings

Lookup = namedtuple("Lookup", "vocabulary_file keys num_oov_buckets vocab_size default_value")


def with_rank(x: Any, rank: int, name: str) -> Any:
    """A dense or sparse feature with a new last axis, or with its last axes joined."""
    given, is_sparse = x.shape.ndims, isinstance(x, SparseTensor)
    if given is not None and rank > given + 1:
        raise ValueError(f"The column {name} needs a feature of rank {rank - 1} or more, not {given}")
    if given == rank:
        return x
    sizes = arrays.cast(x.dense_shape if is_sparse else arrays.shape(x), dtypes.int64)
    wanted = arrays.concat([sizes[: rank - 1], reductions.reduce_prod(sizes[rank - 1 :], keepdims=True)], 0)
    if is_sparse:
        return sparse.sparse_reshape(x, wanted)
    result = arrays.reshape(x, wanted)
    if given is not None:
        result.set_shape(x.shape[: rank - 1].concatenate([x.shape[rank - 1 :].num_elements()]))
    return result


class Column(OldColumn):
    """`config` says how to parse a column, and the order of the `key`s is that of the outputs."""

    config: Any
    parents: Any = ()
    _parse_example_spec = property(lambda self: self.config)

    @property
    def key(self: Any) -> str:
        shown = [pair for pair in zip(self._fields, self) if pair[0] not in ("initializer", "normalizer")]
        return f"{type(self).__name__}({', '.join(f'{field}={value}' for field, value in shown)})"

    def insert_transformed_feature(self, columns_to_tensors: dict[Any, Any]) -> None:
        columns_to_tensors[self] = self._transform_feature(Transformations(columns_to_tensors))

    def restore(self: Any, variable: Any) -> None:
        if getattr(self, "ckpt_to_load_from", None) is not None:
            parts = parts_of(variable)
            target = parts if len(parts) > 1 else parts[0]
            init_from_checkpoint(self.ckpt_to_load_from, {self.tensor_name_in_ckpt: target})


class Transformations:
    """Gives features, and adds to their dictionary each column that is asked for."""

    def __init__(self, known: dict[Any, Any]) -> None:
        self.known = known

    def get(self, key: Any) -> Any:
        if isinstance(key, Column) and key not in self.known:
            key.insert_transformed_feature(self.known)
        return self.known[key]


class Ids(Column, OldCategoricalColumn):
    length: Any
    combiner: Any
    _num_buckets = property(lambda self: self.length)

    def id_tensor(self, input_tensor: Any) -> Any:
        return input_tensor

    def weight_tensor(self, input_tensor: Any) -> Any:
        return None

    def _get_sparse_tensors(self, inputs: Any, weight_collections: Any = None, trainable: Any = None) -> Any:
        return IdWeightPair(self.id_tensor(inputs.get(self)), self.weight_tensor(inputs.get(self)))


class Dense(Column, OldDenseColumn):
    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        raise NotImplementedError

    def _get_dense_tensor(self, inputs: Any, weight_collections: Any = None, trainable: Any = None) -> Any:
        return self.dense(inputs.get(self), weight_collections, trainable, 2)


class SparseColumn(
    Ids, namedtuple("SparseColumn", "column_name is_integerized bucket_size lookup_config combiner dtype")
):
    name = property(lambda self: self.column_name)
    config = property(lambda self: {self.column_name: VarLenFeature(self.dtype)})

    @property
    def length(self) -> int:
        return int(self.bucket_size or self.lookup_config.vocab_size + self.lookup_config.num_oov_buckets)

    def is_compatible(self, other_column: Any) -> bool:
        if self.lookup_config and other_column.lookup_config:
            return bool(self.lookup_config == other_column.lookup_config)
        return (self.length, self.dtype.is_integer) == (other_column.length, other_column.dtype.is_integer)

    def _transform_feature(self, inputs: Any) -> SparseTensor:
        given = inputs.get(self.name)
        if not isinstance(given, SparseTensor):
            given = without_missing(with_rank(given, 2, self.name))
        return self._ids_of(given)

    def _ids_of(self, x: SparseTensor) -> SparseTensor:
        raise NotImplementedError

    def _words(self, x: SparseTensor) -> Tensor:
        return strings.as_string(x.values) if self.dtype.is_integer else x.values


class SparseColumnHashed(SparseColumn):
    hash_keys: Any = None

    def _ids_of(self, x: SparseTensor) -> SparseTensor:
        if not self.hash_keys:
            return with_values(x, strings.string_to_hash_bucket_fast(self._words(x), self.length))
        ids = [strings.string_to_hash_bucket_strong(self._words(x), self.length, k) for k in self.hash_keys]
        return sparse.sparse_concat(1, [with_values(x, values) for values in ids])


class SparseColumnIntegerized(SparseColumn):
    def _ids_of(self, x: SparseTensor) -> SparseTensor:
        return with_values(x, x.values % self.length)


class SparseColumnKeys(SparseColumn):
    def _ids_of(self, x: SparseTensor) -> SparseTensor:
        _, keys, _, _, default = self.lookup_config
        return vocabularies.index_table_from_tensor(keys, 0, default, dtype=self.dtype).lookup(x)


class SparseColumnVocabulary(SparseColumn):
    def _ids_of(self, x: SparseTensor) -> SparseTensor:
        path, _, *options = self.lookup_config
        return with_values(x, vocabularies.index_table_from_file(path, *options).lookup(self._words(x)))


class _OfIds(Column):
    """A column that is made from one that gives ids."""

    parents = property(lambda self: [self.sparse_id_column])
    config = property(lambda self: self.sparse_id_column.config)
    length = property(lambda self: self.sparse_id_column.length)

    def _transform_feature(self: Any, inputs: Any) -> Any:
        return inputs.get(self.sparse_id_column)

    def _ids_and_weights(self: Any, transformed: Any, rank: int) -> list[Any]:
        pair = self.sparse_id_column.id_tensor(transformed), self.sparse_id_column.weight_tensor(transformed)
        return [None if x is None else with_rank(x, rank, self.name) for x in pair]


class WeightedSparseColumn(
    _OfIds, Ids, namedtuple("WeightedSparseColumn", "sparse_id_column weight_column_name dtype")
):
    name = property(lambda self: f"{self.sparse_id_column.name}_weighted_by_{self.weight_column_name}")
    combiner = property(lambda self: self.sparse_id_column.combiner)
    lookup_config = property(lambda self: self.sparse_id_column.lookup_config)
    config = property(
        lambda self: self.sparse_id_column.config | {self.weight_column_name: VarLenFeature(self.dtype)}
    )

    def is_compatible(self, other_column: Any) -> bool:
        other = getattr(other_column, "sparse_id_column", other_column)
        return bool(self.sparse_id_column.is_compatible(other))

    def id_tensor(self, input_tensor: Any) -> Any:
        return input_tensor[0]

    def weight_tensor(self, input_tensor: Any) -> Any:
        return input_tensor[1]

    def _transform_feature(self, inputs: Any) -> Any:
        weights = without_missing(inputs.get(self.weight_column_name), 0)
        weights = weights if self.dtype.is_floating else arrays.cast(weights, dtypes.float32)
        return inputs.get(self.sparse_id_column), weights


class OneHotColumn(_OfIds, Dense, namedtuple("OneHotColumn", "sparse_id_column")):
    name = property(lambda self: f"{self.sparse_id_column.name}_one_hot")
    _variable_shape = property(lambda self: TensorShape([self.length]))

    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        ids, weights = self._ids_and_weights(transformed, rank)
        hot = indexing.one_hot(ids.values, self.length)
        hot = hot if weights is None else hot * weights.values[:, None]
        lead = arrays.unstack(ids.dense_shape, rank)[:-1]
        rows = ids.indices[:, 0] if rank == 2 else ids.indices[:, 0] * lead[1] + ids.indices[:, 1]
        sums = segments.unsorted_segment_sum(hot, rows, reductions.reduce_prod(lead))
        return arrays.reshape(sums, [*lead, self.length])


class EmbeddingColumn(
    _OfIds,
    Dense,
    namedtuple(
        "EmbeddingColumn",
        "sparse_id_column dimension combiner initializer ckpt_to_load_from tensor_name_in_ckpt "
        "shared_embedding_name shared_vocab_size max_norm trainable",
    ),
):
    length = property(lambda self: self.shared_vocab_size or self.sparse_id_column.length)
    _variable_shape = property(lambda self: TensorShape([self.dimension]))

    @property
    def name(self) -> str:
        return f"{self.sparse_id_column.name}{'_shared' if self.shared_embedding_name else ''}_embedding"

    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        shared, shape = self.shared_embedding_name, [self.length, self.dimension]
        key = shared and f"SHARED_EMBEDDING_COLLECTION_{shared.upper()}"
        made = get_default_graph().get_collection_ref(key) if shared else []
        if not made:
            options = {"trainable": trainable and self.trainable, "collections": collections}
            made.append(model_variable(shared or "weights", shape, initializer=self.initializer, **options))
        if len(made) > 1 or made[0].shape != shape:
            raise ValueError(f"The shared embedding {shared} must be one variable of shape {shape}: {made}")
        self.restore(made[0])
        ids, weights = self._ids_and_weights(transformed, rank)
        return safe_embedding_lookup_sparse(made[0], ids, weights, self.combiner, max_norm=self.max_norm)


class ScatteredEmbeddingColumn(
    Dense, namedtuple("ScatteredEmbeddingColumn", "column_name size dimension hash_key combiner initializer")
):
    name = property(lambda self: f"{self.column_name}_scattered_embedding")
    config = property(lambda self: {self.column_name: VarLenFeature(dtypes.string)})
    _variable_shape = property(lambda self: TensorShape([self.dimension]))

    def _transform_feature(self, inputs: Any) -> Any:
        return inputs.get(self.column_name)

    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        options = {"initializer": self.initializer, "trainable": trainable, "collections": collections}
        return sparse_inputs.scattered_embedding_lookup_sparse(
            model_variable("weights", [self.size], **options),
            with_rank(transformed, rank, self.name),
            self.dimension,
            self.combiner,
            hash_key=self.hash_key,
        )


class RealValuedColumn(
    Dense, namedtuple("RealValuedColumn", "column_name dimension default_value dtype normalizer")
):
    name = property(lambda self: self.column_name)
    normalizer_fn = property(lambda self: self.normalizer)
    _variable_shape = property(lambda self: TensorShape([self.dimension]))

    @property
    def config(self) -> dict[str, Any]:
        default = self.default_value and list(self.default_value)
        return {self.column_name: FixedLenFeature([self.dimension], self.dtype, default)}

    def _transform_feature(self, inputs: Any) -> Tensor:
        given = inputs.get(self.column_name)
        return arrays.to_float(self.normalizer(given) if self.normalizer else given)

    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        return with_rank(transformed, rank, self.name)


class BucketizedColumn(Ids, Dense, namedtuple("BucketizedColumn", "source_column boundaries")):
    name = property(lambda self: f"{self.source_column.name}_bucketized")
    parents = property(lambda self: [self.source_column])
    config = property(lambda self: self.source_column.config)
    length = property(lambda self: len(self.boundaries) + 1)
    combiner = "sum"
    _num_buckets = property(lambda self: self.length * self.source_column.dimension)
    _variable_shape = property(lambda self: TensorShape([self._num_buckets]))

    def _transform_feature(self, inputs: Any) -> Tensor:
        return sparse_inputs.bucketize(inputs.get(self.source_column), self.boundaries)

    def id_tensor(self, input_tensor: Any) -> SparseTensor:
        """Each element of the source has buckets of its own."""
        width = self.source_column.dimension
        return without_missing(arrays.reshape(input_tensor, [-1, width]) + arrays.range(width) * self.length)

    to_sparse_tensor = id_tensor

    def dense(self, transformed: Any, collections: Any, trainable: Any, rank: int) -> Tensor:
        return arrays.reshape(indexing.one_hot(transformed, self.length), [-1, self._num_buckets])


class CrossedColumn(
    Ids,
    namedtuple(
        "CrossedColumn", "columns hash_bucket_size hash_key combiner ckpt_to_load_from tensor_name_in_ckpt"
    ),
):
    name = property(lambda self: "_X_".join(column.name for column in self.columns))
    parents = property(lambda self: self.columns)
    config = property(lambda self: {k: v for column in self.columns for k, v in column.config.items()})
    length = property(lambda self: self.hash_bucket_size)

    def _leaves(self, inputs: Any) -> Iterator[Any]:
        """A sparse column takes part with its feature, not with its ids."""
        for column in self.columns:
            if isinstance(column, CrossedColumn):
                yield from column._leaves(inputs)
            elif isinstance(column, SparseColumn):
                yield inputs.get(column.name)
            else:
                yield column.id_tensor(inputs.get(column))

    def _transform_feature(self, inputs: Any) -> SparseTensor:
        leaves = list(self._leaves(inputs))
        return sparse_inputs.sparse_feature_cross(leaves, True, self.length, "cross", self.hash_key)
