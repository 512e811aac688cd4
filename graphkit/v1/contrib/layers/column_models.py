"""The functions that parse and read the feature columns of `tf.contrib.layers`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.framework.variables import model_variable
from graphkit.v1.contrib.layers import columns
from graphkit.v1.contrib.layers.columns import Column, Dense, Ids, RealValuedColumn, Transformations
from graphkit.v1.contrib.layers.sparse_inputs import parts_of
from graphkit.v1.data import parsing
from graphkit.v1.layers.feature_columns.features import with_values
from graphkit.v1.layers.feature_columns.models import prediction
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors import arrays, graphs, linalg, sparse

_NOT_IN_SEQUENCES = columns.ScatteredEmbeddingColumn, columns.BucketizedColumn, columns.CrossedColumn


@export("contrib.layers.check_feature_columns")
def check_feature_columns(feature_columns: Any) -> None:
    if isinstance(feature_columns, dict):
        raise ValueError("Expected feature_columns to be a list or another iterable, and no dict.")
    seen = set()
    for column in feature_columns:
        if column.key in seen:
            raise ValueError(f"The feature column {column.name} is given twice")
        seen.add(column.key)


def _ordered(feature_columns: Any, kinds: Any = Column, use: str = "tf.contrib.layers") -> list[Any]:
    check_feature_columns(feature_columns)
    for column in feature_columns:
        if not isinstance(column, kinds):
            raise ValueError(f"The {type(column).__name__} {column.name} cannot be used in {use}")
    return sorted(feature_columns, key=lambda column: column.key)


@export("contrib.layers.create_feature_spec_for_parsing")
def create_feature_spec_for_parsing(feature_columns: Any) -> dict[str, Any]:
    spec: dict[str, Any] = {}
    for column in feature_columns.values() if isinstance(feature_columns, dict) else feature_columns:
        if not isinstance(column, Column):
            raise TypeError(f"Expected a feature column of tf.contrib.layers, got {column!r}")
        spec |= column.config
    return spec


@export("contrib.layers.make_place_holder_tensors_for_base_features")
def make_place_holder_tensors_for_base_features(feature_columns: Any) -> dict[str, Any]:
    return {
        key: sparse.sparse_placeholder(feature.dtype, name=f"Placeholder_{key}")
        if isinstance(feature, parsing.VarLenFeature)
        else graphs.placeholder(feature.dtype, [None, *feature.shape], f"Placeholder_{key}")
        for key, feature in create_feature_spec_for_parsing(feature_columns).items()
    }


@export("contrib.layers.transform_features")
def transform_features(features: Any, feature_columns: Any) -> dict[Any, Any]:
    inputs = Transformations(dict(features))
    return {column: inputs.get(column) for column in _ordered(feature_columns)}


@export("contrib.layers.parse_feature_columns_from_examples")
def parse_feature_columns_from_examples(
    serialized: Any, feature_columns: Any, name: str | None = None, example_names: Any = None
) -> dict[Any, Any]:
    spec = create_feature_spec_for_parsing(feature_columns)
    inputs = Transformations(parsing.parse_example(serialized, spec, name, example_names))
    for column in _ordered(feature_columns):
        inputs.get(column)
    return inputs.known


@export("contrib.layers.parse_feature_columns_from_sequence_examples")
def parse_feature_columns_from_sequence_examples(
    serialized: Any,
    context_feature_columns: Any,
    sequence_feature_columns: Any,
    name: str | None = None,
    example_name: Any = None,
) -> Any:
    context, steps = (
        create_feature_spec_for_parsing(_ordered(given or ()))
        for given in (context_feature_columns, sequence_feature_columns)
    )
    for key, feature in steps.items():
        if isinstance(feature, parsing.FixedLenFeature):
            optional = feature.default_value is not None
            steps[key] = parsing.FixedLenSequenceFeature(feature.shape, feature.dtype, optional)
    one = arrays.reshape(serialized, [])
    return parsing.parse_single_sequence_example(one, context, steps, example_name, name)


def _dense_inputs(features: Any, feature_columns: Any, *options: Any) -> dict[Any, Tensor]:
    inputs, found = Transformations(dict(features)), {}
    use = "an input layer; wrap a sparse column in an embedding_column or a one_hot_column"
    for column in _ordered(feature_columns, Dense, use):
        with variable_scope(None, column.name):
            found[column] = column.dense(inputs.get(column), *options)
    return found


@export("contrib.layers.input_from_feature_columns")
def input_from_feature_columns(
    columns_to_tensors: Any,
    feature_columns: Any,
    weight_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    cols_to_outs: Any = None,
) -> Tensor:
    if not isinstance(cols_to_outs, dict | None):
        raise ValueError(f"cols_to_outs must be a dict, not {cols_to_outs!r}")
    with variable_scope(scope, "input_from_feature_columns"):
        found = _dense_inputs(columns_to_tensors, feature_columns, weight_collections, trainable, 2)
        if cols_to_outs is not None:
            cols_to_outs.update(found)
        return arrays.concat(list(found.values()), 1)


def _with_ancestors(feature_columns: Any) -> Iterator[Any]:
    for column in feature_columns:
        yield column
        yield from _with_ancestors(column.parents)


@export("contrib.layers.sequence_input_from_feature_columns")
def sequence_input_from_feature_columns(
    columns_to_tensors: Any,
    feature_columns: Any,
    weight_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    for column in _with_ancestors(feature_columns):
        if isinstance(column, _NOT_IN_SEQUENCES):
            raise ValueError(f"The {type(column).__name__} {column.name} cannot be used in a sequence")
    with variable_scope(scope, "sequence_input_from_feature_columns"):
        found = _dense_inputs(columns_to_tensors, feature_columns, weight_collections, trainable, 3)
        return arrays.concat(list(found.values()), 2)


def _zeros(collections: Any, trainable: bool) -> Any:
    return lambda name, *shape: model_variable(
        name, shape, initializer=Zeros(), trainable=trainable, collections=collections
    )


@export("contrib.layers.weighted_sum_from_feature_columns")
def weighted_sum_from_feature_columns(
    columns_to_tensors: Any,
    feature_columns: Any,
    num_outputs: int,
    weight_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tuple[Tensor, dict[Any, list[Any]], Any]:
    inputs, zeros = Transformations(dict(columns_to_tensors)), _zeros(weight_collections, trainable)
    sums, variables = [], {}
    with variable_scope(scope, "weighted_sum_from_feature_columns"):
        for column in _ordered(feature_columns, (Ids, RealValuedColumn), "a linear model"):
            with variable_scope(None, column.name):
                if isinstance(column, Ids):
                    variables[column] = parts_of(zeros("weights", column._num_buckets, num_outputs))
                    ids, weights = column._get_sparse_tensors(inputs)
                    total = safe_embedding_lookup_sparse(
                        variables[column], ids, weights, column.combiner or "mean"
                    )
                else:
                    x = column._get_dense_tensor(inputs)
                    variables[column] = [zeros("weight", x.shape[1], num_outputs)]
                    total = linalg.matmul(x, variables[column][0])
            column.restore(variables[column])
            sums.append(arrays.reshape(total, [-1, num_outputs]))
        bias = zeros("bias_weight", num_outputs)
        return prediction(sums, bias), variables, bias


@export("contrib.layers.joint_weighted_sum_from_feature_columns")
def joint_weighted_sum_from_feature_columns(
    columns_to_tensors: Any,
    feature_columns: Any,
    num_outputs: int,
    weight_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tuple[Tensor, list[Any], Any]:
    """The same with one variable for all the columns, which must be sparse, unweighted and summed."""
    inputs, zeros = Transformations(dict(columns_to_tensors)), _zeros(weight_collections, trainable)
    shifted, rows = [], 0
    with variable_scope(scope, "joint_weighted_sum_from_feature_columns"):
        for column in _ordered(feature_columns, (Ids, RealValuedColumn), "a linear model"):
            if not isinstance(column, Ids):
                raise NotImplementedError(f"A joint sum takes only sparse columns, not {column.name}")
            ids, weights = column._get_sparse_tensors(inputs)
            if weights is not None or column.combiner != "sum":
                raise AssertionError(f"In a joint sum, {column.name} must be unweighted and combined by sum")
            shifted.append(with_values(ids, arrays.to_int64(ids.values) + rows))
            rows += column._num_buckets
        with variable_scope(None, "linear_weights"):
            parts = parts_of(zeros("weights", rows, num_outputs))
            total = safe_embedding_lookup_sparse(parts, sparse.sparse_concat(1, shifted), None, "sum")
        bias = zeros("bias_weight", num_outputs)
        return prediction([total], bias), parts, bias
