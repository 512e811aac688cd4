"""Copies of models, with new weights."""

from __future__ import annotations

import copy
import functools
from typing import Any

from graphkit.graph import nest
from graphkit.v1.api import export
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.keras.engine.sequential import Sequential
from graphkit.v1.keras.metrics.base import Metric
from graphkit.v1.keras.optimizers.interface import TFOptimizer
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.inputs import Input, InputLayer
from graphkit.v1.layers.nodes import has_history
from graphkit.v1.layers.op_layers import TensorFlowOpLayer
from graphkit.v1.layers.serialization import CustomObjectScope

_OF_A_RUN = {
    *("loss", "loss_weights", "loss_functions", "sample_weight_mode", "_targets"),
    *("_compile_metrics", "_compile_weighted_metrics", "_nested_inputs", "_nested_outputs"),
}
"""The attributes that compiling and calling leave on a model, beyond those that its class declares."""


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


def _renewed(model: Model) -> Any:
    """A subclassed model with no configuration: its attributes, with new layers in place of its own."""
    if model._own_weights(True) or model._own_weights(False):
        raise ValueError(
            f"Model {model.name} holds weights outside its layers, so a copy needs its get_config."
        )

    @functools.cache
    def renew(layer: Any) -> Any:
        is_subclassed = isinstance(layer, Model) and type(layer).get_config is Model.get_config
        return _renewed(layer) if is_subclassed and not layer._is_graph_network else _fresh(layer)

    twin = type(model).__new__(type(model))
    Model.__init__(twin, name=model.name, trainable=model.trainable)
    for name, value in vars(model).items():
        if name not in vars(twin) and name not in _OF_A_RUN and not hasattr(Model, name):
            setattr(twin, name, nest.map_structure(lambda x: renew(x) if isinstance(x, Layer) else x, value))
    return twin


def optimizer_settings(optimizer: Any) -> dict[str, Any] | None:
    return None if isinstance(optimizer, TFOptimizer) else optimizer.get_config()


@export("python.keras.models.clone_and_build_model")
def clone_and_build_model(
    model: Any,
    input_tensors: Any = None,
    target_tensors: Any = None,
    custom_objects: Any = None,
    compile_clone: bool = True,
    in_place_reset: bool = False,
    optimizer_iterations: Any = None,
    optimizer_config: Any = None,
) -> Any:
    """A copy on other tensors, compiled as the model is. `in_place_reset` allows one without `get_config`."""
    if compile_clone and not model.optimizer:
        raise ValueError(f"Model {model.name} has not been compiled, so its copy cannot be.")
    with CustomObjectScope(custom_objects or {}):
        if model._is_graph_network or isinstance(model, Sequential):
            twin = clone_model(model, None if isinstance(input_tensors, dict) else input_tensors)
        elif type(model).get_config is not Model.get_config:
            twin = _fresh(model)
        elif in_place_reset:
            twin = _renewed(model)
        else:
            raise ValueError(
                f"To copy the subclassed model {model.name}, define get_config or set in_place_reset."
            )
    if not twin.inputs and input_tensors is not None:
        is_one = isinstance(input_tensors, (list, tuple)) and len(input_tensors) == 1
        twin._set_inputs(input_tensors[0] if is_one else input_tensors)
    if not compile_clone:
        return twin
    if isinstance(model.optimizer, TFOptimizer):
        optimizer: Any = TFOptimizer(model.optimizer.optimizer, optimizer_iterations)
    else:
        optimizer = model.optimizer.from_config(copy.copy(optimizer_config) or model.optimizer.get_config())
        if optimizer_iterations is not None:
            optimizer.iterations = optimizer_iterations
    plain, weighted = nest.map_structure(
        _fresh_metric, [model._compile_metrics, model._compile_weighted_metrics]
    )
    twin.compile(
        optimizer, model.loss, plain, model.loss_weights, model.sample_weight_mode, weighted, target_tensors
    )
    return twin


def _fresh_metric(metric: Any) -> Any:
    if not isinstance(metric, Metric):
        return metric
    return metric.from_config({**metric.get_config(), "name": getattr(metric, "_given_name", metric.name)})
