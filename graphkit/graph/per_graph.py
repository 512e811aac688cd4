"""State that other modules keep for each graph, outside its collections."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from graphkit.graph.graph import Graph
    from graphkit.graph.tensor import Tensor

_T = TypeVar("_T")


class PerGraph(Generic[_T]):
    """One kind of such state. It is its own key, so whoever shares the state must import it."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make

    def of(self, graph: Graph) -> _T:
        """The graph's value, made on first use."""
        try:
            return graph.per_graph[self]
        except KeyError:
            return graph.per_graph.setdefault(self, self._make())

    def set(self, graph: Graph, value: _T) -> None:
        graph.per_graph[self] = value


VARIABLES: PerGraph[dict[Tensor, Any]] = PerGraph(dict)
"""The API's variable for each variable's tensor. A graph notes those that it captures too."""
