"""What `Session.run` is asked for, flattened, and the way back to the caller's structure."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from graphkit.graph import errors, nest
from graphkit.graph.composite import Composite
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.runtime.conversions import conversion_for

Assemble = Callable[[list[Any]], Any]


def fetch_key(fetches: Any) -> Any:
    """A hashable value that is equal for fetches of the same structure and content."""
    kind = type(fetches)
    if kind is Tensor or kind is Operation:
        return fetches
    if isinstance(fetches, (list, tuple)):
        return kind, *[item if type(item) in (Tensor, Operation) else fetch_key(item) for item in fetches]
    if isinstance(fetches, Mapping):
        return kind, tuple(fetches), *map(fetch_key, fetches.values())
    if nest.is_nested(fetches):
        return kind, *[fetch_key(child) for _, child in nest.children(fetches)]
    return fetches if isinstance(fetches, Hashable) else id(fetches)


class Fetches:
    def __init__(self, graph: Graph, fetches: Any) -> None:
        self._graph = graph
        self._positions: dict[Tensor, int] = {}
        self.targets: list[Operation] = []
        self.assemble = self._visit(fetches)
        self.tensors = list(self._positions)

    def _visit(self, fetch: Any) -> Assemble:
        if fetch is None:
            raise TypeError("Fetch argument None has invalid type <class 'NoneType'>")
        if isinstance(fetch, Composite):
            parts = [self._visit(part) for part in fetch.parts()]
            return lambda values: fetch.value_of([part(values) for part in parts])
        if not nest.is_nested(fetch):
            if conversion := conversion_for(fetch):
                tensors, combine = conversion.fetch(fetch)
                parts = [self._leaf(tensor) for tensor in tensors]
                return lambda values: combine([part(values) for part in parts])
            return self._leaf(fetch)
        items = [self._visit(child) for _, child in nest.children(fetch)]
        if type(fetch) is list:
            return lambda values: [item(values) for item in items]
        pattern = nest.rebuild(fetch, [None] * len(items)) if isinstance(fetch, Mapping) else fetch
        return lambda values: nest.rebuild(pattern, [item(values) for item in items])

    def _leaf(self, fetch: Any) -> Assemble:
        try:
            element = self._graph.as_graph_element(fetch)
        except TypeError as error:
            raise TypeError(
                f"Fetch argument {fetch!r:.200} has invalid type {type(fetch)}, "
                f"must be a string or Tensor. ({error})"
            ) from None
        except (KeyError, ValueError) as error:
            raise ValueError(
                f"Fetch argument {fetch!r} cannot be interpreted as a Tensor. ({error})"
            ) from None
        if not self._graph.is_fetchable(element):
            raise errors.InaccessibleTensorError(
                f"Operation '{element.name}' has been marked as not fetchable: it is inside a tf.cond, "
                "a tf.while_loop or a function. Return it from there instead."
            )
        if isinstance(element, Operation):
            self.targets.append(element)
            return lambda values: None
        position = self._positions.setdefault(element, len(self._positions))
        if element.dtype.kind == "O":
            return lambda values: values[position]

        def owned(values: list[Any]) -> Any:
            """A result that the caller may keep and change."""
            array = np.asanyarray(values[position])  # `graphkit run` wraps np.array, which makes it slower.
            return array.copy() if array.ndim else array[()]

        return owned
