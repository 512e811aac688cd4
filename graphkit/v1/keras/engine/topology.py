"""The layer calls that lead from a functional model's inputs to its outputs."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from graphkit.graph import nest
from graphkit.v1.api import export
from graphkit.v1.layers.inputs import InputLayer
from graphkit.v1.layers.nodes import Node, has_history


def node_of(tensor: Any) -> Node:
    layer, index, _ = tensor._keras_history
    return layer._inbound_nodes[index]


def _sources(node: Node) -> list[Node]:
    return [layer._inbound_nodes[index] for layer, index, *_ in node.iterate_inbound(include_arguments=True)]


def _walk(tensors: list[Any]) -> tuple[list[Node], list[Node]]:
    """The nodes behind some tensors: in the order met going back, and with each after its sources."""
    met: dict[Node, None] = {}
    finished = []
    pending = [(node_of(tensor), False) for tensor in reversed(tensors)]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            finished.append(node)
        elif node not in met:
            met[node] = None
            pending += [(node, True), *((source, False) for source in reversed(_sources(node)))]
    return list(met), finished


@dataclass
class Topology:
    nodes: list[Node]  # In an order in which they can be called.
    layers: list[Any]  # In Keras's order, which files of weights rely on.
    is_chain: bool

    @classmethod
    def between(cls, inputs: list[Any], outputs: list[Any], extras: list[Any]) -> Topology:
        """`extras` are the tensors of added losses and metrics, whose layers come last."""
        _check_ends(inputs, outputs)
        met, nodes = _walk(outputs)
        # A layer's depth is its longest way to an output. Layers are listed deepest first.
        depths: dict[Node, int] = defaultdict(int)
        layer_depths: dict[Any, int] = defaultdict(int)
        for node in reversed(nodes):
            depth = depths[node] = max(depths[node], layer_depths[node.outbound_layer])
            layer_depths[node.outbound_layer] = depth
            for source in _sources(node):
                depths[source] = max(depths[source], depth + 1)
        starts = [node_of(x) for x in inputs]
        unused = [node for node in starts if node not in depths]
        layers = list(dict.fromkeys(node.outbound_layer for node in unused + met))
        layers.sort(key=lambda layer: -layer_depths[layer])
        nodes = list(dict.fromkeys(unused + nodes + (_walk(extras)[1] if extras else [])))
        is_chain = len(nodes) == len(layers) and all(len(_sources(node)) <= 1 for node in nodes)
        layers = list(dict.fromkeys(layers + [node.outbound_layer for node in nodes]))
        _check_layers(layers, [node.outbound_layer for node in starts])
        return cls(nodes, layers, is_chain and len(inputs) == len(outputs) == 1)


def _check_ends(inputs: list[Any], outputs: list[Any]) -> None:
    for x in inputs:
        if not has_history(x) or not isinstance(x._keras_history.layer, InputLayer):
            raise ValueError(f"The inputs of a model must come from `tf.keras.Input`, got {x}")
    if len({id(x) for x in inputs}) < len(inputs):
        raise ValueError(f"Each input of a model may be given only once, got {inputs}")
    sizes = {x._keras_history.layer.batch_size for x in inputs} - {None}
    if len(sizes) > 1:
        raise ValueError(f"The inputs of a model must agree in their batch size, but have {sorted(sizes)}")
    for y in outputs:
        if not has_history(y):
            raise ValueError(f"The outputs of a model must be computed from its inputs, got {y}")


def _check_layers(layers: list[Any], input_layers: list[Any]) -> None:
    for layer in layers:
        if isinstance(layer, InputLayer) and layer not in input_layers:
            raise ValueError(
                f"Graph disconnected: the model needs the input {layer.name!r}, which is not among its "
                f"inputs {[known.name for known in input_layers]}."
            )
    for name, count in Counter(layer.name for layer in layers).items():
        if count > 1:
            raise ValueError(
                f'The name "{name}" is used {count} times in the model. Layer names must be unique.'
            )


@export("keras.utils.get_source_inputs")
def get_source_inputs(tensor: Any, layer: Any = None, node_index: Any = None) -> Any:
    if not has_history(tensor):
        return tensor
    ends = [tensor] if layer is None else nest.flatten(layer.get_output_at(node_index or 0))
    return [x for node in _walk(ends)[1] if not _sources(node) for x in nest.flatten(node.input_tensors)]
