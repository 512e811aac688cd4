"""The record of layers' calls on Keras tensors, from which functional models are made."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from graphkit.graph import nest, shapes
from graphkit.graph.composite import Composite
from graphkit.graph.convert import is_symbolic
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export


@export("python.keras.engine.base_layer.KerasHistory")
class KerasHistory(NamedTuple):
    """Where a tensor came from: which call of which layer, and which of its outputs."""

    layer: Any
    node_index: int
    tensor_index: int


def has_history(value: Any) -> bool:
    return getattr(value, "_keras_history", None) is not None


def mask_of(value: Any) -> Any:
    return getattr(value, "_keras_mask", None)


def static_shape(x: Any) -> shapes.Shape:
    return shapes.plain(getattr(x, "shape", None))


def as_shapes(structure: Any) -> Any:
    """A shape, or nested shapes, in any form, with each shape as a TensorShape."""
    if isinstance(structure, dict):
        return {key: as_shapes(item) for key, item in structure.items()}
    if isinstance(structure, (list, tuple)) and any(
        isinstance(item, (list, tuple, dict, TensorShape)) for item in structure
    ):
        return nest.rebuild(structure, [as_shapes(item) for item in structure])
    return TensorShape(structure)


def depends_on(target: Any, sources: Iterable[Any]) -> bool:
    """Whether a tensor or operation is computed from any of `sources`."""
    wanted = {
        part._as_graph_element() if hasattr(part, "_as_graph_element") else part
        for source in sources
        if is_symbolic(source) or isinstance(source, Composite)
        for part in parts(source)
    }
    if target in wanted:
        return True
    queue = deque([target if isinstance(target, Operation) else target.op])
    seen = set(queue)
    while queue:
        op = queue.popleft()
        if not wanted.isdisjoint(op.inputs):
            return True
        earlier = [x.op for x in op.inputs] + op.control_inputs + ([op.region.owner] if op.region else [])
        fresh = {other for other in earlier if other is not None} - seen
        seen |= fresh
        queue += fresh
    return False


def parts(value: Any) -> list[Any]:
    """The dense tensors that a value is made of."""
    return value.parts() if isinstance(value, Composite) else [value]


@export("python.keras.engine.node.Node", "python.keras.engine.base_layer.Node")
class Node:
    """One call of a layer. It enters itself in that layer's nodes and in those of its inputs' layers."""

    def __init__(
        self,
        outbound_layer: Any,
        inbound_layers: Any,
        node_indices: Any,
        tensor_indices: Any,
        input_tensors: Any,
        output_tensors: Any,
        arguments: Any = None,
    ) -> None:
        self.outbound_layer = outbound_layer
        self.inbound_layers = inbound_layers
        self.node_indices = node_indices
        self.tensor_indices = tensor_indices
        self.input_tensors = input_tensors
        self.output_tensors = output_tensors
        self.input_shapes = nest.map_structure(static_shape, input_tensors)
        self.output_shapes = nest.map_structure(static_shape, output_tensors)
        self.arguments = arguments
        for layer in nest.flatten(inbound_layers):
            if layer is not None:
                layer._outbound_nodes.append(self)
        outbound_layer._inbound_nodes.append(self)

    def iterate_inbound(self, include_arguments: bool = False) -> list[tuple[Any, ...]]:
        """(layer, node index, tensor index, tensor) for each input."""
        columns = (self.inbound_layers, self.node_indices, self.tensor_indices, self.input_tensors)
        found = list(zip(*map(nest.flatten, columns)))
        if include_arguments:
            found += [(*x._keras_history, x) for x in nest.flatten(self.arguments) if has_history(x)]
        return found

    def get_config(self) -> dict[str, Any]:
        return {
            "outbound_layer": self.outbound_layer.name,
            "inbound_layers": nest.map_structure(lambda layer: layer and layer.name, self.inbound_layers),
            "node_indices": self.node_indices,
            "tensor_indices": self.tensor_indices,
        }


class Connected:
    """The part of a layer that knows its calls on Keras tensors."""

    name: Any
    _inbound_nodes: list[Node]
    _outbound_nodes: list[Node]

    def _add_inbound_node(self, input_tensors: Any, output_tensors: Any, arguments: Any = None) -> None:
        layers, nodes, indices = (
            nest.map_structure(lambda x, i=i: x._keras_history[i], input_tensors) for i in range(3)
        )
        Node(self, layers, nodes, indices, input_tensors, output_tensors, arguments)
        for index, tensor in enumerate(nest.flatten(output_tensors)):
            if tensor is not None:
                tensor._keras_history = KerasHistory(self, len(self._inbound_nodes) - 1, index)

    def _at(self, node_index: int, attribute: str) -> Any:
        count = len(self._inbound_nodes)
        if not count:
            raise RuntimeError(
                f"Layer {self.name} was never called on a Keras tensor, so has no {attribute}."
            )
        if node_index >= count:
            raise ValueError(f"Asked for node {node_index} of layer {self.name}, which has only {count}.")
        values = getattr(self._inbound_nodes[node_index], attribute)
        return values[0] if isinstance(values, list) and len(values) == 1 else values

    def _first_node(self) -> Node:
        if not self._inbound_nodes:
            raise AttributeError(
                f"Layer {self.name} is not connected: it was never called on a Keras tensor."
            )
        return self._inbound_nodes[0]

    def _one_shape(self, side: str) -> Any:
        shape = getattr(self._first_node(), f"{side}_shapes")
        if any(getattr(node, f"{side}_shapes") != shape for node in self._inbound_nodes):
            raise AttributeError(
                f"Layer {self.name} was called with several {side} shapes: use "
                f"get_{side}_shape_at(node_index)."
            )
        return shape

    def get_input_at(self, node_index: int) -> Any:
        return self._at(node_index, "input_tensors")

    def get_output_at(self, node_index: int) -> Any:
        return self._at(node_index, "output_tensors")

    def get_input_shape_at(self, node_index: int) -> Any:
        return self._at(node_index, "input_shapes")

    def get_output_shape_at(self, node_index: int) -> Any:
        return self._at(node_index, "output_shapes")

    def get_input_mask_at(self, node_index: int) -> Any:
        return nest.map_structure(mask_of, self.get_input_at(node_index))

    def get_output_mask_at(self, node_index: int) -> Any:
        return nest.map_structure(mask_of, self.get_output_at(node_index))

    @property
    def input(self) -> Any:
        self._first_node()
        return self.get_input_at(0)

    @property
    def output(self) -> Any:
        self._first_node()
        return self.get_output_at(0)

    @property
    def input_mask(self) -> Any:
        return nest.map_structure(mask_of, self.input)

    @property
    def output_mask(self) -> Any:
        return nest.map_structure(mask_of, self.output)

    @property
    def input_shape(self) -> Any:
        return self._one_shape("input")

    @property
    def output_shape(self) -> Any:
        return self._one_shape("output")

    @property
    def inbound_nodes(self) -> list[Node]:
        return self._inbound_nodes

    @property
    def outbound_nodes(self) -> list[Node]:
        return self._outbound_nodes
