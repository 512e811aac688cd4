"""The functions that read columns: `input_layer`, `sequence_input_layer` and `linear_model`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.graph import control_dependencies, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.feature_columns import protocols
from graphkit.v1.layers.feature_columns.features import LazyBuilder, sorted_columns
from graphkit.v1.layers.feature_columns.protocols import CATEGORICAL, DENSE, OLD, SEQUENCE
from graphkit.v1.layers.feature_columns.state import ScopeState
from graphkit.v1.nn.activations import bias_add
from graphkit.v1.nn.embedding import safe_embedding_lookup_sparse
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.scopes import get_variable, get_variable_scope, variable_scope
from graphkit.v1.state.templates import make_template
from graphkit.v1.tensors import arrays, checks, linalg, math, sparse

MAKE_DENSE = "Wrap a categorical column in an embedding_column or an indicator_column."
MAKE_LINEAR = "A linear model takes dense and categorical columns."


def scope_name(column: Any) -> str:
    return getattr(column, "_var_scope_name", column.name)


def rows(column: Any, cache: Any, state: Any) -> Tensor:
    """A dense column's output, with one row per example."""
    x = protocols.output("get_dense_tensor", column, cache, state)
    return arrays.reshape(x, [arrays.shape(x)[0], protocols.shape_of(column).num_elements()])


def steps(column: Any, cache: Any, state: Any) -> tuple[Tensor, Tensor]:
    """A sequence column's output, with one row per step, and the lengths."""
    x, lengths = protocols.output("get_sequence_dense_tensor", column, cache, state)
    size = arrays.shape(x)
    return arrays.reshape(x, [size[0], size[1], protocols.shape_of(column).num_elements()]), lengths


def joined_steps(outputs: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    tensors, (first, *others) = zip(*outputs)
    with control_dependencies([checks.assert_equal(first, other) for other in others]):
        lengths = arrays.identity(first)
    return arrays.concat(tensors, -1), lengths


def linear_inputs(column: Any) -> Any:
    """The number of rows in a column's weights in a linear model."""
    if isinstance(column, CATEGORICAL):
        return protocols.buckets_of(column)
    return protocols.shape_of(column).num_elements()


def weighted_sum(column: Any, cache: Any, state: Any, weights: Any, combiner: str) -> Tensor:
    if not isinstance(column, CATEGORICAL):
        return linalg.matmul(rows(column, cache, state), weights, name="weighted_sum")
    ids, factors = (
        x if x is None or x.shape.ndims == 2 else sparse.sparse_reshape(x, [x.dense_shape[0], -1])
        for x in protocols.ids_of(column, cache, state)
    )
    return safe_embedding_lookup_sparse(weights, ids, factors, combiner, name="weighted_sum")


def prediction(sums: list[Tensor], bias: Any) -> Tensor:
    return bias_add(math.add_n(sums, "weighted_sum_no_bias"), bias, name="weighted_sum")


def _model_collections(given: Any) -> list[str]:
    return list(dict.fromkeys([*(given or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]))


def _scope_variables() -> list[Any]:
    prefix = get_variable_scope().name + "/"
    return [
        x for x in get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES) if x.name.startswith(prefix)
    ]


def _inputs(
    features: Any,
    feature_columns: Any,
    weight_collections: Any,
    trainable: bool,
    cols_to_vars: Any = None,
    cols_to_output_tensors: Any = None,
) -> Tensor:
    cache, state = LazyBuilder(features), ScopeState(_model_collections(weight_collections), trainable)
    outputs = []
    for column in sorted_columns(feature_columns, DENSE, MAKE_DENSE):
        with variable_scope(None, scope_name(column)):
            outputs.append(rows(column, cache, state))
            if cols_to_vars is not None:
                cols_to_vars[column] = _scope_variables()
            if cols_to_output_tensors is not None:
                cols_to_output_tensors[column] = outputs[-1]
    return arrays.concat(outputs, 1)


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
    with variable_scope(scope, "input_layer"):
        options = weight_collections, trainable, cols_to_vars, cols_to_output_tensors
        return _inputs(features, feature_columns, *options)


@export(OLD + "InputLayer")
class InputLayer:
    """An `input_layer` whose calls share their variables."""

    def __init__(
        self,
        feature_columns: Any,
        weight_collections: Any = None,
        trainable: bool = True,
        cols_to_vars: Any = None,
        name: str = "feature_column_input_layer",
        create_scope_now: bool = True,
    ) -> None:
        self.name, self._options = name, (feature_columns, weight_collections, trainable, cols_to_vars)
        self._template = make_template(name, _inputs, create_scope_now)

    def __call__(self, features: Any) -> Tensor:
        return self._template(features, *self._options)

    variables = weights = property(lambda self: self._template.variables)
    trainable_variables = trainable_weights = property(lambda self: self._template.trainable_variables)
    non_trainable_variables = non_trainable_weights = property(
        lambda self: self._template.non_trainable_variables
    )


@export("contrib.feature_column.sequence_input_layer")
def sequence_input_layer(
    features: Any, feature_columns: Any, weight_collections: Any = None, trainable: bool = True
) -> tuple[Tensor, Tensor]:
    cache, state, outputs = LazyBuilder(features), ScopeState(weight_collections, trainable), []
    with variable_scope(None, "sequence_input_layer"):
        for column in sorted_columns(feature_columns, SEQUENCE, MAKE_DENSE):
            with variable_scope(None, scope_name(column)):
                outputs.append(steps(column, cache, state))
        return joined_steps(outputs)


@export("python.feature_column.sequence_feature_column.concatenate_context_input")
def concatenate_context_input(context_input: Any, sequence_input: Any) -> Tensor:
    """Each step's features, followed by those of its whole example."""
    context, sequence = arrays.identity(context_input), arrays.identity(sequence_input)
    checked = []
    for label, x, rank in (("sequence_input", sequence, 3), ("context_input", context, 2)):
        checks.assert_type(x, dtypes.float32, label)
        checked.append(checks.assert_rank(x, rank, message=label))
    with control_dependencies(checked):
        repeated = arrays.tile(context[:, None], [1, arrays.shape(sequence)[1], 1])
    return arrays.concat([sequence, repeated], 2)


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
    collections = _model_collections(weight_collections)
    cache, state, sums = LazyBuilder(features), ScopeState(collections, trainable), []
    variables = {} if cols_to_vars is None else cols_to_vars

    def zeros(name: str, *shape: int) -> Any:
        return get_variable(name, shape, initializer=Zeros(), trainable=trainable, collections=collections)

    with variable_scope(None, "linear_model"):
        for column in sorted_columns(feature_columns, (*DENSE, *CATEGORICAL), MAKE_LINEAR):
            with variable_scope(None, scope_name(column)):
                weights = zeros("weights", linear_inputs(column), units)
                sums.append(weighted_sum(column, cache, state, weights, sparse_combiner))
                variables[column] = _scope_variables()
        bias = zeros("bias_weights", units)
        variables["bias"] = list(bias) if isinstance(bias, PartitionedVariable) else [bias]
        return prediction(sums, bias)
