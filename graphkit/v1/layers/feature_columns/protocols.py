"""The two interfaces that a column can have. Libraries subclass either, or both in any order.

The newer one keeps variables in a `StateManager`. The older one, whose names begin with an underscore,
takes them from the variable scope. The functions here call whichever fits a column and its caller.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.feature_columns.state import ScopeState

NEW, OLD = "python.feature_column.feature_column_v2.", "python.feature_column.feature_column."


class IdWeightPair(NamedTuple):
    id_tensor: Any
    weight_tensor: Any


class TensorSequenceLengthPair(NamedTuple):
    dense_tensor: Any
    sequence_length: Any


class Column:
    """A column with either interface. Columns sort by their text, also among strings."""

    name: Any

    def __lt__(self, other: Any) -> bool:
        return str(self) < str(other)

    def __gt__(self, other: Any) -> bool:
        return str(self) > str(other)


@export(NEW + "FeatureColumn")
class FeatureColumn(Column):
    parse_example_spec: Any
    parents: Any
    _is_v2_column: Any = True

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define transform_feature")

    def create_state(self, state_manager: Any) -> None:
        """Makes the column's variables, if it has any."""


@export(NEW + "DenseColumn")
class DenseColumn(FeatureColumn):
    variable_shape: Any

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define get_dense_tensor")


@export(NEW + "CategoricalColumn")
class CategoricalColumn(FeatureColumn):
    IdWeightPair = IdWeightPair
    num_buckets: Any

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define get_sparse_tensors")


@export(NEW + "SequenceDenseColumn")
class SequenceDenseColumn(FeatureColumn):
    TensorSequenceLengthPair = TensorSequenceLengthPair
    variable_shape: Any

    def get_sequence_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define get_sequence_dense_tensor")


def _through_scope(method: str) -> Any:
    """A method of the older interface that calls the newer one, for a column that has both."""

    def call(self: Any, inputs: Any, weight_collections: Any = None, trainable: Any = None) -> Any:
        state = ScopeState(weight_collections, trainable)
        self.create_state(state)
        return getattr(self, method)(inputs, state)

    return call


@export(OLD + "_FeatureColumn")
class OldColumn(Column):
    _var_scope_name: Any = property(lambda self: self.name)
    _parse_example_spec: Any = property(lambda self: self.parse_example_spec)

    def _transform_feature(self: Any, inputs: Any) -> Any:
        return self.transform_feature(inputs, ScopeState())


@export(OLD + "_DenseColumn")
class OldDenseColumn(OldColumn):
    _variable_shape: Any = property(lambda self: self.variable_shape)
    _get_dense_tensor = _through_scope("get_dense_tensor")


@export(OLD + "_CategoricalColumn")
class OldCategoricalColumn(OldColumn):
    IdWeightPair = IdWeightPair
    _num_buckets: Any = property(lambda self: self.num_buckets)
    _get_sparse_tensors = _through_scope("get_sparse_tensors")


@export(OLD + "_SequenceDenseColumn")
class OldSequenceDenseColumn(OldColumn):
    TensorSequenceLengthPair = TensorSequenceLengthPair
    _variable_shape: Any = property(lambda self: self.variable_shape)
    _get_sequence_dense_tensor = _through_scope("get_sequence_dense_tensor")


DENSE, CATEGORICAL = (DenseColumn, OldDenseColumn), (CategoricalColumn, OldCategoricalColumn)
SEQUENCE = SequenceDenseColumn, OldSequenceDenseColumn


def _is_called_the_old_way(column: Any, state: Any) -> bool:
    wanted = isinstance(state, ScopeState) or not isinstance(column, FeatureColumn)
    return wanted and isinstance(column, OldColumn)


def transform(column: Any, cache: Any, state: Any) -> Any:
    if _is_called_the_old_way(column, state):
        return column._transform_feature(cache)
    return column.transform_feature(cache, state)


def output(method: str, column: Any, cache: Any, state: Any) -> Any:
    """The result of `get_dense_tensor`, `get_sparse_tensors` or `get_sequence_dense_tensor`."""
    options = state.options() if isinstance(state, ScopeState) else {}
    if _is_called_the_old_way(column, state):
        return getattr(column, f"_{method}")(cache, **options)
    if options:
        column.create_state(state)
    return getattr(column, method)(cache, state)


def ids_of(column: Any, cache: Any, state: Any) -> IdWeightPair:
    return output("get_sparse_tensors", column, cache, state)


def _either(column: Any, name: str) -> Any:
    return getattr(column, name if isinstance(column, FeatureColumn) else f"_{name}")


def buckets_of(column: Any) -> int:
    return _either(column, "num_buckets")


def shape_of(column: Any) -> TensorShape:
    return TensorShape(_either(column, "variable_shape"))


def spec_of(column: Any) -> dict[str, Any]:
    return _either(column, "parse_example_spec")


@export(NEW + "is_feature_column_v2")
def is_feature_column_v2(feature_columns: Iterable[Any]) -> bool:
    return all(isinstance(column, FeatureColumn) and column._is_v2_column for column in feature_columns)
