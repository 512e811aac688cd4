"""What reads feature columns: `input_layer`, `linear_model`, and the Keras layers."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.formats import checkpoints
from graphkit.graph import dtypes
from graphkit.graph.convert import constant
from graphkit.graph.graph import control_dependencies, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.feature_columns.base import (
    CategoricalColumn,
    DenseColumn,
    FeatureColumn,
    Features,
    Weights,
    sorted_columns,
)
from graphkit.v1.layers.feature_columns.dense import EmbeddingColumn
from graphkit.v1.nn.activations import bias_add
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.state import keras_initializers
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.scopes import get_variable, get_variable_scope, variable_scope
from graphkit.v1.tensors import arrays, checks, linalg, math, sparse


def _initializer(column: Any) -> Callable[..., Any]:
    """An embedding's own initializer, or one that gives its rows in a checkpoint."""
    if column.ckpt_to_load_from is None:
        return column.initializer
    path = column.ckpt_to_load_from
    state = checkpoints.read_state(path) if os.path.isdir(path) else None
    table = checkpoints.open_checkpoint(state.model_checkpoint_path if state else path).read(
        column.tensor_name_in_ckpt
    )
    if table.shape != _table_shape(column):
        raise ValueError(
            f"{column.name} has the shape {_table_shape(column)}, but {path} holds {table.shape}."
        )

    def rows(shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        starts = partition_info.var_offset if partition_info else (0, 0)
        return constant(
            table[tuple(slice(start, start + int(size)) for start, size in zip(starts, shape))], dtype
        )

    return rows


def _table_shape(column: Any) -> tuple[int, int]:
    return column.categorical_column.num_buckets, column.dimension


def _embedding_table(column: Any, trainable: bool, make: Callable[..., Any]) -> Any:
    """A new table, or the one that the column shares."""
    graph, shared_name = get_default_graph(), column.shared_embedding_collection_name
    if shared_name and (existing := graph.get_collection(shared_name)):
        if existing[0].get_shape() != _table_shape(column):
            raise ValueError(f"The shared embedding {shared_name} has the shape {existing[0].get_shape()}.")
        return existing[0]
    trainable = trainable and column.trainable
    table = make(
        "embedding_weights", _table_shape(column), dtypes.float32, _initializer(column), trainable=trainable
    )
    if shared_name:
        graph.add_to_collection(shared_name, table)
    return table


def _variable_maker(weight_collections: Any) -> Callable[..., Any]:
    collections = [*(weight_collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return functools.partial(get_variable, collections=list(dict.fromkeys(collections)))


def _scope_variables() -> list[Any]:
    prefix = get_variable_scope().name + "/"
    return [
        x for x in get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES) if x.name.startswith(prefix)
    ]


def _flat(column: Any, features: Features, weights: Weights, sequence: bool = False) -> Tensor:
    """A dense column's output with one row per example, or per step."""
    if column.is_sequence != sequence:
        raise ValueError(
            f"{column.name} is {'no' if sequence else 'a'} sequence column, which SequenceFeatures needs."
        )
    x = column.dense(features, weights)
    size = arrays.shape(x)
    return arrays.reshape(x, [*[size[i] for i in range(1 + sequence)], column.variable_shape.num_elements()])


@export("feature_column.input_layer")
def input_layer(
    features: Any,
    feature_columns: Any,
    weight_collections: Any = None,
    trainable: bool = True,
    cols_to_vars: Any = None,
    cols_to_output_tensors: Any = None,
    scope: Any = None,
) -> Tensor:
    inputs, outputs = Features(features), {}
    weights = functools.partial(
        _embedding_table, trainable=trainable, make=_variable_maker(weight_collections)
    )
    with variable_scope(scope, "input_layer"):
        for column in sorted_columns(feature_columns, DenseColumn):
            with variable_scope(None, column._var_scope_name):
                outputs[column] = _flat(column, inputs, weights)
                if cols_to_vars is not None:
                    cols_to_vars[column] = _scope_variables()
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(outputs)
        return arrays.concat(list(outputs.values()), 1)


def _as_matrix(x: Any) -> Any:
    return x if x is None or x.shape.ndims == 2 else sparse.sparse_reshape(x, [x.dense_shape[0], -1])


@export("feature_column.linear_model")
def linear_model(
    features: Any,
    feature_columns: Any,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Any = None,
    trainable: bool = True,
    cols_to_vars: Any = None,
) -> Tensor:
    inputs, make, sums = Features(features), _variable_maker(weight_collections), []
    zeros = functools.partial(make, initializer=Zeros(), trainable=trainable)
    variables = {} if cols_to_vars is None else cols_to_vars
    with variable_scope(None, "linear_model"):
        for column in sorted_columns(feature_columns):
            with variable_scope(None, column._var_scope_name):
                if isinstance(column, CategoricalColumn):
                    table = zeros("weights", [column.num_buckets, units])
                    ids, factors = map(_as_matrix, column.ids(inputs))
                    sums.append(
                        safe_embedding_lookup_sparse(
                            table, ids, factors, sparse_combiner, name="weighted_sum"
                        )
                    )
                else:
                    table = zeros("weights", [column.variable_shape.num_elements(), units])
                    x = _flat(
                        column, inputs, functools.partial(_embedding_table, trainable=trainable, make=make)
                    )
                    sums.append(linalg.matmul(x, table, name="weighted_sum"))
                variables[column] = _scope_variables()
        bias = zeros("bias_weights", [units])
        variables["bias"] = list(bias) if isinstance(bias, PartitionedVariable) else [bias]
        return bias_add(math.add_n(sums, "weighted_sum_no_bias"), bias, name="weighted_sum")


def _to_config(value: Any) -> Any:
    if isinstance(value, FeatureColumn):
        fields: Any = value
        return {
            "class_name": type(value).__name__,
            "config": {k: _to_config(v) for k, v in fields._asdict().items()},
        }
    if isinstance(value, tuple):
        return list(map(_to_config, value))
    if isinstance(value, dtypes.DType):
        return value.name
    return serialization.serialize_keras_object(value) if callable(value) else value


def _from_config(value: Any, custom_objects: Any, field: str = "") -> Any:
    if value is None:
        return None
    if field == "dtype":
        return dtypes.as_dtype(value)
    if field == "initializer":
        return keras_initializers.deserialize(value, custom_objects)
    if field == "normalizer_fn":
        return serialization.deserialize_keras_object(value, {}, custom_objects)
    if isinstance(value, dict):
        fields = {key: _from_config(item, custom_objects, key) for key, item in value["config"].items()}
        return FeatureColumn.kinds[value["class_name"]](**fields)
    return (
        tuple(_from_config(item, custom_objects) for item in value)
        if isinstance(value, (list, tuple))
        else value
    )


class _FeatureLayer(Layer):
    _is_feature_layer = True

    def __init__(
        self, feature_columns: Sequence[Any], trainable: bool = True, name: Any = None, **kwargs: Any
    ) -> None:
        self._partitioner = kwargs.pop("partitioner", None)
        super().__init__(trainable=trainable, name=name, dtype=kwargs.pop("dtype", "float32"), **kwargs)
        columns = sorted_columns(feature_columns, DenseColumn)
        self._columns: Callable[[], list[Any]] = lambda: columns  # Hidden from the tracking of attributes.
        self._tables: dict[str, Any] = {}

    def build(self, _: Any) -> None:
        make = functools.partial(
            self.add_weight, getter=get_variable, use_resource=True, partitioner=self._partitioner
        )
        for column in self._columns():
            if isinstance(column, EmbeddingColumn):
                with variable_scope(f"{self.name}/{column._var_scope_name}", auxiliary_name_scope=False):
                    self._tables[column.name] = _embedding_table(column, self.trainable, make)
        self.built = True

    def _outputs(self, inputs: Features, sequence: bool) -> dict[Any, Tensor]:
        return {
            column: _flat(column, inputs, lambda c: self._tables[c.name], sequence)
            for column in self._columns()
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"feature_columns": list(map(_to_config, self._columns()))}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        return cls(**config | {"feature_columns": _from_config(config["feature_columns"], custom_objects)})


@export("keras.layers.DenseFeatures", "compat.v2.keras.layers.DenseFeatures")
class DenseFeatures(_FeatureLayer):
    def call(self, features: Any, cols_to_output_tensors: Any = None) -> Tensor:
        outputs = self._outputs(Features(features), sequence=False)
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(outputs)
        return arrays.concat(list(outputs.values()), -1)


@export("keras.experimental.SequenceFeatures")
class SequenceFeatures(_FeatureLayer):
    def call(self, features: Any) -> tuple[Tensor, Tensor]:
        """The inputs at each step, and the length of each sequence."""
        inputs = Features(features)
        outputs = self._outputs(inputs, sequence=True)
        first, *others = [column.lengths(inputs) for column in outputs]
        with control_dependencies([checks.assert_equal(first, other) for other in others]):
            return arrays.concat(list(outputs.values()), -1), arrays.identity(first)


serialization.LAYERS.update(DenseFeatures=DenseFeatures, SequenceFeatures=SequenceFeatures)
