"""`tf.layers.Layer`: a layer whose weights come from a variable scope and whose effects go to collections."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

from graphkit.graph import nest
from graphkit.graph.graph import get_default_graph, graph_of
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operand
from graphkit.v1.api import export
from graphkit.v1.layers import backend, regularizers, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.state import scopes
from graphkit.v1.state.eager_variables import EagerVariable
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization

_keras_style = False


@export("layers.experimental.set_keras_style")
def set_keras_style() -> None:
    global _keras_style
    _keras_style = True


@export("layers.experimental.keras_style_scope")
@contextlib.contextmanager
def keras_style_scope() -> Iterator[None]:
    global _keras_style
    before, _keras_style = _keras_style, True
    try:
        yield
    finally:
        _keras_style = before


def _collect(key: str, items: list[Any]) -> None:
    if items and graph_of(items).eager is None:
        collection = items[0].graph.get_collection_ref(key)
        known = set(map(id, collection))
        collection += [item for item in items if id(item) not in known]


@export("layers.Layer")
class ScopedLayer(Layer):
    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)  # Scopes hold the variables, so attributes are not searched.

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        scope, self._reuse = kwargs.pop("_scope", None), kwargs.pop("_reuse", None)
        super().__init__(trainable=trainable, name=name, dtype=dtype, **kwargs)
        self._keras_style = _keras_style
        if _keras_style and (scope is not None or self._reuse is not None):
            raise ValueError("A layer in Keras style takes neither a scope nor `reuse`.")
        self._scope: Any = None
        if scope:
            with scopes.variable_scope(scope) as self._scope:
                pass

    def _init_set_name(self, name: Any) -> None:
        is_scope = isinstance(name, scopes.VariableScope)
        kind = serialization.to_snake_case(type(self).__name__)
        self._base_name = name.name if is_scope else name or kind
        self._name = backend.unique_name(kind, zero_based=False) if is_scope or not name else name

    @property
    def graph(self) -> None:
        return None

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"Layer {self.name} has no scope until it is first called.")
        return self._scope.name

    def _set_scope(self, scope: Any = None) -> None:
        if self._scope is None:
            if scope is None and self._reuse:
                scope = self._base_name
            with scopes.variable_scope(scope, default_name=self._base_name) as self._scope:
                pass

    def _own_scope(self) -> Any:
        return scopes.variable_scope(self._scope, reuse=self.built or self._reuse, auxiliary_name_scope=False)

    def _name_scope(self) -> str:
        return self.name if self._keras_style else self._scope.original_name_scope

    def add_weight(  # type: ignore[override]
        self,
        name: Any,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: Any = None,
        constraint: Any = None,
        use_resource: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        partitioner: Any = None,
        **kwargs: Any,
    ) -> Any:
        if trainable is None:
            trainable = synchronization != VariableSynchronization.ON_READ
        add = functools.partial(
            super().add_weight,
            name,
            shape,
            dtype,
            trainable=trainable and self.trainable,
            constraint=constraint,
            partitioner=partitioner,
            use_resource=use_resource,
            synchronization=synchronization,
            aggregation=aggregation,
            **kwargs,
        )
        if self._keras_style:
            return add(initializer=initializer, regularizer=regularizer)
        self._set_scope()
        graph = get_default_graph()
        everything = graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)
        count = len(everything)
        with self._own_scope() as scope, graph.name_scope(self._name_scope()):
            variable = add(
                initializer=scope.initializer if initializer is None else initializer,
                getter=scopes.get_variable,
            )
            if regularizer and (graph.eager is not None or len(everything) > count):
                self._regularize(name, variable, regularizers.get(regularizer))
        return variable

    def _keep_weight(self, variable: Any, trainable: bool) -> None:
        # A scope's custom getter may give a frozen variable, or any tensor.
        if isinstance(variable, (Variable, PartitionedVariable)):
            super()._keep_weight(variable, trainable and getattr(variable, "trainable", True))

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        tensors, functions = len(self._losses), len(self._callable_losses)
        super().add_loss(losses, inputs)
        if get_default_graph().eager is not None:
            return
        added = self._losses[tensors:] + [make() for make in self._callable_losses[functions:]]
        _collect(GraphKeys.REGULARIZATION_LOSSES, [loss for loss in added if loss is not None])

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        scope = kwargs.pop("scope", None)
        if self._keras_style:
            if scope is not None:
                raise ValueError("A layer in Keras style takes no scope.")
            return super().__call__(inputs, *args, **kwargs)
        with graph_of(nest.flatten(inputs)).as_default() as graph:
            self._set_scope(scope)
            with self._own_scope() as scope:
                if "scope" in self._call_fn_args:
                    kwargs["scope"] = scope
                outputs = super().__call__(inputs, *args, **kwargs)
        if graph.eager is None:
            _collect(GraphKeys.UPDATE_OPS, self.updates)
        return outputs

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = type(self).__new__(type(self))
        for key, value in vars(self).items():
            if key == "_scope":
                value = copy.copy(value)
            elif key in self._untracked and isinstance(value, list):
                value = [copy.deepcopy(x, memo) if isinstance(x, EagerVariable) else x for x in value]
            elif isinstance(value, EagerVariable) or not isinstance(value, Operand):
                value = copy.deepcopy(value, memo)
            vars(twin)[key] = value
        return twin
