"""Layers that stand for what a functional model does between its layers: plain ops, losses and metrics."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.eager.function_graph import FunctionGraph
from graphkit.formats import protos
from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef import attributes
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.writing import to_node_def
from graphkit.v1.api import export
from graphkit.v1.layers import nodes, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import Standard, same_shape

_PREFIX = "tf_op_layer_"


@export("python.keras.engine.base_layer.TensorFlowOpLayer")
class TensorFlowOpLayer(Layer):
    """One op on Keras tensors. `constants` holds its other inputs by position."""

    _untracked = Layer._untracked | {"constants", "_eager"}

    def __init__(
        self, node_def: Any, name: Any, constants: Any = None, trainable: bool = True, dtype: Any = None
    ) -> None:
        super().__init__(name=_PREFIX + name, trainable=trainable, dtype=dtype)
        self.node_def = node_def  # The Operation itself, or a NodeDef as a dict.
        self.constants = {int(index): value for index, value in (constants or {}).items()}
        self._eager: dict[Tensor, Tensor | None] = {}  # What each of those, or of their inputs, captures.
        self.built = True

    def call(self, inputs: Any) -> Any:
        operands, graph = list(map(convert_to_tensor, nest.flatten(inputs))), get_default_graph()
        for index, value in sorted(self.constants.items()):
            operands.insert(index, self._brought_to(graph, value))
        op = self.node_def
        if not isinstance(op, Operation):
            op = _build(op, operands)
        elif op.regions:
            raise self._refusal("holds control flow")
        else:
            op = graph.add(op.op_def, operands, op.attrs, op.name)
        return op.outputs[0] if len(op.outputs) == 1 else list(op.outputs)

    def _brought_to(self, graph: Graph, value: Any) -> Any:
        """Under eager execution a model is called outside the graph that has its constants."""
        if (
            not isinstance(value, Tensor)
            or value.graph is graph
            or not isinstance(value.graph, FunctionGraph)
        ):
            return value
        if value not in self._eager:
            self._eager[value] = next(
                (x for x, inner in value.graph.captured.items() if inner is value), None
            )
        if self._eager[value] is not None:
            return self._eager[value]
        op = value.op.built
        if op.regions or op.type == "Placeholder":
            raise self._refusal("uses control flow, or a placeholder that is no Input")
        inputs = [self._brought_to(graph, x) for x in op.inputs]
        return graph.add(op.op_def, inputs, op.attrs).outputs[value.value_index]

    def _refusal(self, reason: str) -> UnsupportedError:
        return UnsupportedError(
            f"Layer {self.name} {reason}, so it cannot be copied or saved. Wrap it in a layer"
        )

    def get_config(self) -> dict[str, Any]:
        from google.protobuf import json_format

        node, constants = self.node_def, self.constants
        if isinstance(node, Operation):
            constants = {index: constant_value(x) for index, x in constants.items()}
            if node.regions or any(value is None for value in constants.values()):
                raise self._refusal(
                    "uses control flow, or a value that is neither constant nor from an Input"
                )
            node = json_format.MessageToDict(to_node_def(node))
        constants = {index: np.asarray(value).tolist() for index, value in constants.items()}
        return {
            **super().get_config(),
            "name": self.name.removeprefix(_PREFIX),
            "node_def": node,
            "constants": constants,
        }


def _build(description: Any, operands: list[Any]) -> Operation:
    """Add the node that a NodeDef describes, given as a dict or in bytes."""
    from google.protobuf import json_format

    if isinstance(description, dict):
        node = json_format.ParseDict(description, protos.NodeDef())
    else:
        node = protos.NodeDef.FromString(
            description.encode() if isinstance(description, str) else description
        )
    known = signature(node.op)
    if known is None or node.op not in OPS:
        raise UnsupportedError(f"A stored model cannot hold the op {node.op}")
    given = {
        name: attributes.read(value, known.kinds[name])
        for name, value in node.attr.items()
        if name in known.kinds
    }
    own = OPS[node.op].attrs or {}
    for name in given.keys() - own.keys() - known.implied:
        if not attributes.same(given[name], known.defaults.get(name)):
            raise UnsupportedError(f"The attribute {name}={given[name]!r} of {node.op} is not supported")
    if reach := OPS[node.op].reach_of(given):
        deed = reach.describe(reach.paths([None if isinstance(x, Tensor) else x for x in operands]))
        raise UnsupportedError(f"A stored model cannot hold the op {node.op}: '{node.name}' would {deed}")
    types = known.input_types(known.defaults | given)
    tensors = [convert_to_tensor(value, dtype) for value, dtype in zip(operands, types, strict=True)]
    return get_default_graph().add(
        node.op, tensors, {name: given[name] for name in given.keys() & own.keys()}, node.name
    )


@export("python.keras.engine.base_layer.AddLoss")
class AddLoss(Standard):
    """Adds its input to the losses."""

    compute_output_shape = same_shape

    def __init__(self, unconditional: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def call(self, inputs: Any) -> Any:
        self.add_loss(inputs, inputs=None if self.unconditional else inputs)
        return inputs


@export("python.keras.engine.base_layer.AddMetric")
class AddMetric(Standard):
    """Adds its input to the metrics."""

    compute_output_shape = same_shape

    def __init__(self, aggregation: Any = None, metric_name: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def call(self, inputs: Any) -> Any:
        self.add_metric(inputs, self.aggregation, self.metric_name)
        return inputs


serialization.LAYERS.update(TensorFlowOpLayer=TensorFlowOpLayer, AddLoss=AddLoss, AddMetric=AddMetric)


def create_keras_history(tensors: Any) -> list[Layer]:
    """Make a layer of each op that leads from a Keras tensor to one of `tensors`, and give those layers."""
    symbolic = [x for x in nest.flatten(tensors) if isinstance(x, Tensor) and not x.is_eager]
    pending = [x.op for x in symbolic if not nodes.has_history(x)]
    found: set[Operation] = set()
    while pending:
        op = pending.pop()
        if op not in found and op.region is None and not getattr(op, "_has_no_keras_input", False):
            found.add(op)
            pending += [x.op for x in op.built.inputs if not nodes.has_history(x)]
    made: list[Layer] = []
    for op in sorted((op.built for op in found), key=lambda op: op._id):
        inputs = [x for x in op.inputs if nodes.has_history(x)]
        if inputs:
            constants = {i: x for i, x in enumerate(op.inputs) if not nodes.has_history(x)}
            made.append(TensorFlowOpLayer(op, op.name, constants))
            earlier = {y: vars(y)["_keras_history"] for y in op.outputs if nodes.has_history(y)}
            made[-1]._add_inbound_node(inputs, list(op.outputs))
            for output, history in earlier.items():
                vars(output)["_keras_history"] = history
        else:
            vars(op)["_has_no_keras_input"] = True
    return made
