"""Models to and from the dicts that `get_config` gives, in TensorFlow 1.15's layout."""

from __future__ import annotations

import contextlib
import contextvars
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.convert import is_symbolic
from graphkit.graph.folding import constant_value
from graphkit.v1.api import export
from graphkit.v1.keras.engine.network import Network, follows_phase
from graphkit.v1.layers import nodes, serialization
from graphkit.v1.layers.inputs import InputLayer
from graphkit.v1.layers.op_layers import AddLoss, AddMetric
from graphkit.v1.layers.standard import deserialize

KERAS_VERSION = "2.2.4-tf"

_SHARED = "shared_object_id"
"""Marks the entries of a layer that is listed more than once. TensorFlow 1.15 passes over it."""

_shared: contextvars.ContextVar[dict[Any, Any]] = contextvars.ContextVar("shared")


@contextlib.contextmanager
def _sharing(table: Callable[[], dict[Any, Any]]) -> Iterator[dict[Any, Any]]:
    """The outermost model's table of shared layers."""
    outer = _shared.get(None)
    token = _shared.set(table() if outer is None else outer)
    try:
        yield _shared.get()
    finally:
        _shared.reset(token)


def _shared_ids(model: Network) -> dict[Any, int]:
    networks = [layer for layer in model._all_layers() if isinstance(layer, Network)]
    uses = Counter(
        layer for each in networks for layer in getattr(each, "_added_layers", None) or each.layers
    )
    repeated = [layer for layer, count in uses.items() if count > 1 and not isinstance(layer, InputLayer)]
    return {layer: number for number, layer in enumerate(repeated)}


def layer_entries(model: Network, layers: list[Any]) -> list[dict[str, Any]]:
    with _sharing(lambda: _shared_ids(model)) as ids:
        return [
            {"class_name": type(layer).__name__, "config": layer.get_config()}
            | ({_SHARED: ids[layer]} if layer in ids else {})
            for layer in layers
        ]


def layers_from(entries: list[dict[str, Any]], custom_objects: Any) -> list[Any]:
    layers = []
    with _sharing(dict) as made:
        for entry in entries:
            layers.append(made.get(entry.get(_SHARED)) or deserialize(entry, custom_objects))
            if _SHARED in entry:
                made[entry[_SHARED]] = layers[-1]
    return layers


def _first_call(layer: Any) -> int:
    """A functional model's first node stands for its own inputs and outputs, and is no call."""
    return int(layer._is_graph_network)


def _listed(structure: Any) -> Any:
    return structure if isinstance(structure, (list, tuple, dict)) else [structure]


def functional_config(model: Network) -> dict[str, Any]:
    layers, inside = model._topology.layers, set(model._topology.nodes)
    calls = {layer: [node for node in layer._inbound_nodes if node in inside] for layer in layers}
    places = {
        id(tensor): (layer.name, number, index)
        for layer in calls
        for number, node in enumerate(calls[layer], _first_call(layer))
        for index, tensor in enumerate(nest.flatten(node.output_tensors))
    }

    def references(tensors: Any, *more: Any) -> Any:
        return nest.map_structure(lambda x: [*places[id(x)], *more], _listed(tensors))

    def argument(value: Any) -> Any:
        if id(value) in places:
            return list(places[id(value)])
        known = constant_value(value) if is_symbolic(value) else value
        if known is None and value is not None:
            raise ValueError(
                f"Model {model.name} has no configuration, as a layer was passed the tensor {value}"
            )
        return known.tolist() if isinstance(known, (np.ndarray, np.generic)) else known

    def call(node: nodes.Node) -> Any:
        given = dict(node.arguments or {})
        if is_symbolic(given.get("training")) and follows_phase(given["training"]):
            del given["training"]
        return references(node.input_tensors, nest.map_structure(argument, given))

    entries = [
        {"name": layer.name, **entry, "inbound_nodes": [call(n) for n in calls[layer] if n.inbound_layers]}
        for layer, entry in zip(layers, layer_entries(model, layers))
    ]
    return {
        "name": model.name,
        "layers": entries,
        "input_layers": references(model._nested_inputs),
        "output_layers": references(model._nested_outputs),
    }


class _NotYet(Exception):
    """A call needs the output of one that has not been made."""


class _Rebuilder:
    """Makes the calls that a functional model's configuration lists."""

    def __init__(self, entries: list[dict[str, Any]], custom_objects: Any) -> None:
        self.layers = dict(zip((entry["name"] for entry in entries), layers_from(entries, custom_objects)))
        self.outputs: dict[str, list[Any]] = defaultdict(list)  # Of each call so far, by layer.
        for name, layer in self.layers.items():
            if isinstance(layer, InputLayer):
                self.outputs[name].append([layer.output])
        waiting = {entry["name"]: list(entry["inbound_nodes"]) for entry in entries}
        while waiting := {name: calls for name, calls in waiting.items() if calls}:
            if not sum(self._advance(name, calls) for name, calls in waiting.items()):
                raise ValueError(
                    f"The configuration gives the layers {list(waiting)} inputs that nothing makes."
                )

    def _advance(self, name: str, calls: list[Any]) -> bool:
        count = len(calls)
        with contextlib.suppress(_NotYet):
            while calls:
                inputs, arguments = self.resolved(calls[0]), self.resolved(self._arguments(calls[0]))
                if isinstance(inputs, list) and len(inputs) == 1 and not nest.is_nested(inputs[0]):
                    inputs = inputs[0]
                self.outputs[name].append(nest.flatten(self.layers[name](inputs, **arguments)))
                del calls[0]
        return len(calls) < count

    def _is_reference(self, value: Any) -> bool:
        return (
            isinstance(value, (list, tuple))
            and len(value) in (3, 4)
            and isinstance(value[0], str)
            and value[0] in self.layers
            and all(isinstance(number, int) for number in value[1:3])
        )

    def _arguments(self, call: Any) -> dict[str, Any]:
        while not self._is_reference(call):
            if not (nest.is_nested(call) and call):
                raise ValueError(f"The configuration refers to the unknown layer {call!r}")
            call = nest.children(call)[0][1]
        return call[3] if len(call) == 4 else {}

    def resolved(self, value: Any) -> Any:
        """`value` with tensors in place of references to them."""
        if self._is_reference(value):
            name, number, index = value[:3]
            number = max(number - _first_call(self.layers[name]), 0)
            if number >= len(self.outputs[name]):
                raise _NotYet
            return self.outputs[name][number][index]
        if nest.is_nested(value):
            return nest.rebuild(value, [self.resolved(child) for _, child in nest.children(value)])
        return value


def functional_from(kind: Any, config: dict[str, Any], custom_objects: Any) -> Any:
    made = _Rebuilder(config["layers"], custom_objects)
    try:
        inputs, outputs = made.resolved([config["input_layers"], config["output_layers"]])
    except _NotYet:
        raise ValueError("The configuration has an output that no call of a layer makes.") from None
    model = kind(inputs=inputs, outputs=outputs, name=config.get("name"))
    for name, layer in made.layers.items():
        if isinstance(layer, (AddLoss, AddMetric)):
            model._extras += nest.flatten(made.outputs[name])
    if model._extras:
        model._connect(inputs, outputs)
    return model


@export("python.util.serialization.get_json_type")
def _plain(value: Any) -> Any:
    """What stands in JSON for a value that has no form there."""
    if hasattr(value, "get_config") and not isinstance(value, type):
        return serialization.serialize_keras_object(value)
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, (dtypes.DType, np.dtype)):
        return value.name
    if isinstance(value, shapes.TensorShape):
        return value.plain
    if isinstance(value, shapes.Dimension):
        return value.value
    if callable(value) and hasattr(value, "__name__"):
        return value.__name__
    raise TypeError(f"A configuration cannot hold {value!r}: it has no form in JSON")


def to_json(config: Any, **options: Any) -> str:
    return json.dumps(config, default=_plain, **options)
