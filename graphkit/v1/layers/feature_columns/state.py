"""Where columns keep their variables and tables: in a layer, or in the variable scope."""

from __future__ import annotations

from typing import Any

from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export
from graphkit.v1.state.scopes import get_variable

_MODULE = "python.feature_column.feature_column_v2."


@export(_MODULE + "StateManager")
class StateManager:
    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {what}")

    def create_variable(
        self,
        feature_column: Any,
        name: str,
        shape: Any,
        dtype: Any = None,
        trainable: Any = True,
        use_resource: bool = True,
        initializer: Any = None,
    ) -> Any:
        raise self._lacks("create_variable")

    def add_variable(self, feature_column: Any, var: Any) -> None:
        raise self._lacks("add_variable")

    def get_variable(self, feature_column: Any, name: str) -> Any:
        raise self._lacks("get_variable")

    def add_resource(self, feature_column: Any, name: str, resource: Any) -> None:
        raise self._lacks("add_resource")

    def get_resource(self, feature_column: Any, name: str) -> Any:
        raise self._lacks("get_resource")


class _Keeper(StateManager):
    """Holds what is made by `_make`, under the column and a name."""

    def __init__(self, trainable: Any) -> None:
        self._trainable = trainable
        self._kept: dict[tuple[Any, ...], Any] = {}

    def _make(self, use_resource: bool, **arguments: Any) -> Any:
        raise NotImplementedError

    def create_variable(
        self,
        feature_column: Any,
        name: str,
        shape: Any,
        dtype: Any = None,
        trainable: Any = True,
        use_resource: bool = True,
        initializer: Any = None,
    ) -> Any:
        if (key := ("variable", feature_column, name)) in self._kept:
            raise ValueError(f"The column {feature_column.name} has a variable {name} already.")
        trainable = trainable and self._trainable
        self._kept[key] = self._make(
            use_resource, name=name, shape=shape, dtype=dtype, initializer=initializer, trainable=trainable
        )
        return self._kept[key]

    def _find(self, kind: str, column: Any, name: str) -> Any:
        if (kind, column, name) not in self._kept:
            raise ValueError(f"The column {column.name} has no {kind} {name}.")
        return self._kept[kind, column, name]

    def get_variable(self, feature_column: Any, name: str) -> Any:
        return self._find("variable", feature_column, name)

    def add_resource(self, feature_column: Any, name: str, resource: Any) -> None:
        self._kept["resource", feature_column, name] = resource

    def get_resource(self, feature_column: Any, name: str) -> Any:
        return self._find("resource", feature_column, name)


@export(_MODULE + "_StateManagerImpl")
class LayerState(_Keeper):
    """Variables are weights of a layer, and are named by the variable scope."""

    def __init__(self, layer: Any, trainable: bool, partitioner: Any = None) -> None:
        super().__init__(trainable)
        self._layer, self._partitioner = layer, partitioner

    def _make(self, use_resource: bool, **arguments: Any) -> Any:
        return self._layer.add_weight(
            getter=get_variable, use_resource=use_resource, partitioner=self._partitioner, **arguments
        )


class ScopeState(_Keeper):
    """Variables come from `get_variable`, so the scope decides whether they are new and of what kind."""

    def __init__(self, weight_collections: Any = None, trainable: Any = None) -> None:
        super().__init__(trainable)
        self._collections = list(dict.fromkeys([*(weight_collections or ()), GraphKeys.GLOBAL_VARIABLES]))

    def options(self) -> dict[str, Any]:
        """The same state as the keywords of the older interface."""
        return {"weight_collections": list(self._collections), "trainable": self._trainable}

    def _make(self, use_resource: bool, **arguments: Any) -> Any:
        return get_variable(collections=self._collections, **arguments)
