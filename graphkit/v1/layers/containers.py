"""Containers of `contrib.checkpoint`. Any list or dict is searched for weights, so these only add views."""

from __future__ import annotations

from typing import Any

from graphkit.v1.api import export
from graphkit.v1.layers.tracking import Tracking


def _view(attribute: str) -> Any:
    def get(container: Any) -> Any:
        holder = Tracking()
        holder._trainable, holder.held = True, container  # type: ignore[attr-defined]
        return holder._sublayers() if attribute == "layers" else getattr(holder, attribute)

    return property(get)


class _Views:
    layers = _view("layers")
    weights = variables = _view("weights")
    trainable_weights = trainable_variables = _view("trainable_weights")
    non_trainable_weights = non_trainable_variables = _view("non_trainable_weights")


@export("contrib.checkpoint.List")
class List(_Views, list[Any]):
    pass


@export("contrib.checkpoint.Mapping")
class Mapping(_Views, dict[Any, Any]):
    pass
