"""`clone_model`."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.graph import nest
from graphkit.v1.api import export
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.keras.engine.sequential import Sequential
from graphkit.v1.layers.inputs import Input, InputLayer
from graphkit.v1.layers.nodes import has_history
from graphkit.v1.layers.op_layers import TensorFlowOpLayer


def _fresh(layer: Any) -> Any:
    if isinstance(layer, Model) and (layer._is_graph_network or type(layer) is Sequential):
        return clone_model(layer)
    if isinstance(layer, TensorFlowOpLayer):
        return layer  # It has no weights of its own.
    return type(layer).from_config(layer.get_config())


def _inputs(model: Model, input_tensors: Any) -> list[Any]:
    if input_tensors is None:
        return [InputLayer.from_config(x._keras_history.layer.get_config()).output for x in model.inputs]
    tensors = nest.flatten(input_tensors)
    if len(tensors) != len(model.inputs or [None]):
        raise ValueError(f"Model {model.name} does not have {len(tensors)} inputs.")
    return [x if has_history(x) else Input(tensor=x) for x in tensors]


@export("keras.models.clone_model")
def clone_model(model: Any, input_tensors: Any = None, clone_function: Any = None) -> Any:
    """The same architecture with new layers, and so with new weights."""
    clone = functools.cache(clone_function or _fresh)
    if isinstance(model, Sequential):
        layers = [clone(layer) for layer in model._added_layers if not isinstance(layer, InputLayer)]
        has_input = input_tensors is not None or len(layers) < len(model._added_layers)
        return Sequential((_inputs(model, input_tensors) if has_input else []) + layers, model.name)
    if not getattr(model, "_is_graph_network", False):
        raise ValueError(f"Only Sequential and functional models can be cloned, got {model!r}")
    inputs = _inputs(model, input_tensors)
    outputs, extras = model._replay(inputs, clone)
    twin = Model(nest.pack_sequence_as(model._nested_inputs, inputs), outputs, name=model.name)
    for extra in extras:
        twin._add_extra(extra)
    return twin
