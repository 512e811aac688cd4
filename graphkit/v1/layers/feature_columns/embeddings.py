"""Columns that look their ids up in a table of their own, or in one that they share."""

from __future__ import annotations

import math
import weakref
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.formats import checkpoints, files
from graphkit.graph import dtypes
from graphkit.graph.convert import constant
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.reach import reads
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.runtime.confinement import confinement_of
from graphkit.v1.api import export
from graphkit.v1.layers.feature_columns import protocols
from graphkit.v1.layers.feature_columns.categorical import WeightedCategoricalColumn
from graphkit.v1.layers.feature_columns.configs import built_in
from graphkit.v1.layers.feature_columns.dense import OfIds, require_categorical
from graphkit.v1.layers.feature_columns.protocols import NEW, OLD
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.state.initializers import TruncatedNormal
from graphkit.v1.state.scopes import get_variable

_SHARED_TABLES: PerGraph[weakref.WeakKeyDictionary[Any, Any]] = PerGraph(weakref.WeakKeyDictionary)

_TABLE = "embedding_weights"


def _first_rows(shape: tuple[int, int], initializer: Any, path: Any, name: Any) -> Callable[..., Any]:
    """A table's own initializer, or one that gives its rows in a checkpoint."""
    if path is None:
        return initializer
    if limit := confinement_of(get_default_graph()):
        limit.require("An embedding column", reads(), [str(path)])
    state = checkpoints.read_state(path) if files.isdir(path) else None
    table = checkpoints.open_checkpoint(state.model_checkpoint_path if state else path).read(name)
    if table.shape != shape:
        raise ValueError(f"The embedding has the shape {shape}, but {name} in {path} has {table.shape}.")

    def rows(shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        starts = partition_info.var_offset if partition_info else (0, 0)
        return constant(
            table[tuple(slice(start, start + int(size)) for start, size in zip(starts, shape))], dtype
        )

    return rows


class _Embedding(OfIds):
    variable_shape = property(lambda self: TensorShape([self.dimension]))
    _table_shape = property(lambda self: (protocols.buckets_of(self.categorical_column), self.dimension))

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        return transformation_cache.get(self.categorical_column, state_manager)

    def _new_table(self: Any, state: Any) -> Any:
        shape = self._table_shape
        initializer = _first_rows(shape, self.initializer, self.ckpt_to_load_from, self.tensor_name_in_ckpt)
        return state.create_variable(
            self, _TABLE, shape, dtypes.float32, self.trainable, use_resource=True, initializer=initializer
        )

    def _table(self, state: Any) -> Any:
        return state.get_variable(self, _TABLE)

    def _vectors(self: Any, cache: Any, state: Any) -> Tensor:
        ids, weights = self._ids(cache, state)
        return safe_embedding_lookup_sparse(
            self._table(state), ids, weights, self.combiner, max_norm=self.max_norm
        )


@export(OLD + "_EmbeddingColumn")
@built_in
class EmbeddingColumn(
    _Embedding,
    namedtuple(
        "EmbeddingColumn",
        "categorical_column dimension combiner initializer ckpt_to_load_from tensor_name_in_ckpt max_norm "
        "trainable",
    ),
):
    name = property(lambda self: f"{self.categorical_column.name}_embedding")

    def create_state(self, state_manager: Any) -> None:
        self._new_table(state_manager)


@export(OLD + "_SharedEmbeddingColumn")
@built_in
class _SharedEmbeddingColumn(
    _Embedding,
    namedtuple(
        "_SharedEmbeddingColumn",
        "categorical_column dimension combiner initializer shared_embedding_collection_name "
        "ckpt_to_load_from tensor_name_in_ckpt max_norm trainable",
    ),
):
    """The table is the one item of a collection of the graph."""

    name = property(lambda self: f"{self.categorical_column.name}_shared_embedding")
    _var_scope_name = property(lambda self: self.shared_embedding_collection_name)
    _is_v2_column = property(lambda self: False)

    def create_state(self, state_manager: Any) -> None:
        graph, key = get_default_graph(), self.shared_embedding_collection_name
        if not graph.get_collection(key):
            graph.add_to_collection(key, self._new_table(state_manager))

    def _table(self, state: Any) -> Any:
        key = self.shared_embedding_collection_name
        table, *others = get_default_graph().get_collection(key)
        if others or table.get_shape() != self._table_shape:
            raise ValueError(
                f"The collection {key} must hold one table of shape {self._table_shape}: {[table, *others]}"
            )
        return table


@export(NEW + "SharedEmbeddingColumnCreator")
class SharedEmbeddingColumnCreator:
    """Makes columns, and in each graph the one table that they share."""

    def __init__(
        self,
        dimension: int,
        initializer: Any,
        ckpt_to_load_from: str | None,
        tensor_name_in_ckpt: str | None,
        num_buckets: int,
        trainable: bool,
        name: str = "shared_embedding_column_creator",
    ) -> None:
        self.dimension, self._shape = dimension, (num_buckets, dimension)
        self._source = initializer, ckpt_to_load_from, tensor_name_in_ckpt
        self._name, self._trainable = name, trainable

    def __call__(self, categorical_column: Any, combiner: str, max_norm: Any) -> Any:
        return SharedEmbeddingColumn(categorical_column, self, combiner, max_norm)

    @property
    def embedding_weights(self) -> Any:
        tables = _SHARED_TABLES.of(get_default_graph())
        if self not in tables:
            initializer = _first_rows(self._shape, *self._source)
            tables[self] = get_variable(
                self._name, self._shape, dtypes.float32, initializer, trainable=self._trainable
            )
        return tables[self]


@built_in
class SharedEmbeddingColumn(
    _Embedding,
    namedtuple(
        "SharedEmbeddingColumn", "categorical_column shared_embedding_column_creator combiner max_norm"
    ),
):
    name = property(lambda self: f"{self.categorical_column.name}_shared_embedding")
    dimension = property(lambda self: self.shared_embedding_column_creator.dimension)

    def _table(self, state: Any) -> Any:
        return self.shared_embedding_column_creator.embedding_weights

    def _get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{self.name} shares its table by identity, so it has no configuration.")


def _checked_initializer(dimension: Any, initializer: Any, path: Any, name: Any) -> Any:
    if dimension is None or dimension < 1:
        raise ValueError(f"Invalid dimension {dimension}.")
    if (path is None) != (name is None):
        raise ValueError("Must specify both `ckpt_to_load_from` and `tensor_name_in_ckpt` or none of them.")
    if initializer is not None and not callable(initializer):
        raise ValueError(f"initializer must be callable if specified. Given: {initializer}")
    return initializer or TruncatedNormal(0.0, 1 / math.sqrt(dimension))


@export("feature_column.embedding_column", OLD + "_embedding_column")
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
    initializer = _checked_initializer(dimension, initializer, ckpt_to_load_from, tensor_name_in_ckpt)
    options = combiner, initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return EmbeddingColumn(require_categorical(categorical_column), int(dimension), *options)


def _shared_name(columns: Sequence[Any], name: str | None) -> str:
    """The name of the table of some columns, which must give the same ids."""
    if get_default_graph().is_eager:
        raise RuntimeError(
            f"Under eager execution columns cannot share an embedding; share a layer (at {user_line()})"
        )
    if len({protocols.buckets_of(require_categorical(column)) for column in columns}) != 1:
        raise ValueError("To share an embedding, all columns must have the same number of buckets.")
    kinds = {type(c.categorical_column if isinstance(c, WeightedCategoricalColumn) else c) for c in columns}
    if len(kinds) > 1:
        listed = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise ValueError(f"Columns that share an embedding must be of one kind, but are {listed}.")
    return name or "_".join(sorted(column.name for column in columns)) + "_shared_embedding"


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
    initializer = _checked_initializer(dimension, initializer, ckpt_to_load_from, tensor_name_in_ckpt)
    name = _shared_name(categorical_columns, shared_embedding_collection_name)
    options = combiner, initializer, name, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return [_SharedEmbeddingColumn(column, int(dimension), *options) for column in categorical_columns]


@export("compat.v2.feature_column.shared_embeddings")
def shared_embedding_columns_v2(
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
    initializer = _checked_initializer(dimension, initializer, ckpt_to_load_from, tensor_name_in_ckpt)
    name = _shared_name(categorical_columns, shared_embedding_collection_name)
    rows = protocols.buckets_of(categorical_columns[0])
    creator = SharedEmbeddingColumnCreator(
        int(dimension), initializer, ckpt_to_load_from, tensor_name_in_ckpt, rows, trainable, name
    )
    return [creator(column, combiner, max_norm) for column in categorical_columns]
