"""`tfe.Network` and `tfe.Sequential`: layers of `tf.layers` that name the variables of those they hold."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

from graphkit.graph.errors import user_line
from graphkit.v1.api import export
from graphkit.v1.layers import backend, serialization
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.state import scopes


@export("contrib.eager.Network")
class Network(ScopedLayer):
    """A subclass gives each of its layers to `track_layer`, and defines `call`."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and "/" in name:
            raise ValueError(f"A network's name has no slash, unlike {name!r} (at {user_line()})")
        super().__init__(name=name)
        self._name, self._is_named = self._base_name, name is not None
        self._layers: list[ScopedLayer] = []

    def track_layer(self, layer: ScopedLayer) -> ScopedLayer:
        if not isinstance(layer, ScopedLayer):
            raise TypeError(f"A Network tracks layers of tf.layers, not {layer!r:.200} (at {user_line()})")
        if not any(layer is known for known in self._layers):
            self._layers.append(layer)
        return layer

    @property
    def layers(self) -> list[ScopedLayer]:
        return self._layers

    def _sublayers(self) -> list[Any]:
        return list(self._layers)

    def get_layer(self, name: str | None = None, index: int | None = None) -> ScopedLayer:
        if (name is None) == (index is None):
            raise ValueError(f"Give either a layer's name or its index (at {user_line()})")
        found = [x for i, x in enumerate(self._layers) if i == index or x.name == name]
        if not found:
            raise ValueError(f"{self.name} has no layer {name or index!r} (at {user_line()})")
        return found[0]

    def _set_scope(self, scope: Any = None) -> None:
        """A layer that has no scope yet gets one in the network's, numbered among the network's own."""
        if scope is None and self._scope is None and not self._is_named:  # Numbered at its first call.
            self._name = backend.unique_name(f"{self._base_name}/", zero_based=True).replace("/", "")
        super()._set_scope(scope or self.name)
        if self.built:
            return
        counts = collections.Counter[str]()
        for layer in self._layers:
            stem = layer._base_name
            if layer._scope is None:
                layer._name = f"{stem}_{counts[stem]}" if counts[stem] else stem
                with scopes.variable_scope(self._scope):
                    layer._set_scope(layer.name)
            counts[stem] += 1


@export("contrib.eager.Sequential")
class Sequential(Network):
    """Calls layers and functions in turn."""

    def __init__(
        self, layers_funcs: Iterable[Callable[..., Any]] | None = None, name: str | None = None
    ) -> None:
        super().__init__(name)
        self._steps: list[tuple[Callable[..., Any], bool]] = []
        for step in layers_funcs or ():
            self.add(step)

    def add(self, layer_func: Callable[..., Any]) -> None:
        if not callable(layer_func):
            raise TypeError(f"Expected a layer or a function, not {layer_func!r:.200} (at {user_line()})")
        body = self.track_layer(layer_func).call if isinstance(layer_func, ScopedLayer) else layer_func
        self._steps.append((layer_func, serialization.has_arg(body, "training")))

    def call(self, inputs: Any, training: Any = None) -> Any:  # type: ignore[override]
        for step, takes_it in self._steps:
            inputs = step(inputs, training=training) if takes_it and training is not None else step(inputs)
        return inputs
