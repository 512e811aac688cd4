"""Layers that stand for what a functional model does between its layers: plain ops, losses and metrics."""

from __future__ import annotations

from typing import Any

from graphkit.ir import nest
from graphkit.ir.errors import UnsupportedError
from graphkit.ir.graph import get_default_graph
from graphkit.ir.tensor import Operation, Tensor
from graphkit.v1.layers import nodes, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import Standard

_PREFIX = "tf_op_layer_"


class TensorFlowOpLayer(Layer):
    """One op on Keras tensors. `constants` holds its other inputs by position."""

    _untracked = Layer._untracked | {"constants"}

    def __init__(
        self, node_def: Any, name: Any, constants: Any = None, trainable: bool = True, dtype: Any = None
    ) -> None:
        super().__init__(name=_PREFIX + name, trainable=trainable, dtype=dtype)
        self.node_def = node_def  # The Operation itself, or a NodeDef as a dict.
        self.constants = {int(index): value for index, value in (constants or {}).items()}
        self.built = True

    def call(self, inputs: Any) -> Any:
        operands = nest.flatten(inputs)
        for index, value in sorted(self.constants.items()):
            operands.insert(index, value)
        op = self.node_def
        if not isinstance(op, Operation) or op.regions:
            raise UnsupportedError(f"Layer {self.name} cannot be called again; wrap its op in a Lambda layer")
        outputs = get_default_graph().add(op.op_def, operands, op.attrs, op.name).outputs
        return outputs[0] if len(outputs) == 1 else list(outputs)


class AddLoss(Standard):
    """Adds its input to the losses."""

    def __init__(self, unconditional: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def call(self, inputs: Any) -> Any:
        self.add_loss(inputs, inputs=None if self.unconditional else inputs)
        return inputs


class AddMetric(Standard):
    """Adds its input to the metrics."""

    def __init__(self, aggregation: Any = None, metric_name: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def call(self, inputs: Any) -> Any:
        self.add_metric(inputs, self.aggregation, self.metric_name)
        return inputs


serialization.LAYERS.update(TensorFlowOpLayer=TensorFlowOpLayer, AddLoss=AddLoss, AddMetric=AddMetric)


def create_keras_history(tensors: Any) -> list[Layer]:
    """Make a layer of each op that leads from a Keras tensor to one of `tensors`, and give those layers."""
    pending = [x.op for x in nest.flatten(tensors) if isinstance(x, Tensor) and not nodes.has_history(x)]
    found: set[Operation] = set()
    while pending:
        op = pending.pop()
        if op not in found and op.region is None and not getattr(op, "_has_no_keras_input", False):
            found.add(op)
            pending += [x.op for x in op.inputs if not nodes.has_history(x)]
    made: list[Layer] = []
    for op in sorted(found, key=lambda op: op._id):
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
