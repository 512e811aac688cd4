"""`tf.keras.Sequential`."""

from __future__ import annotations

import re
from typing import Any

from graphkit.graph import nest, shapes
from graphkit.v1.api import export
from graphkit.v1.keras.engine import arrays, configs
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.keras.engine.network import Network
from graphkit.v1.layers import config, nodes, serialization, tracking
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.inputs import Input, InputLayer


def _declared_input(layer: Any) -> tuple[Any, Any]:
    """The shape and dtype that a first layer says it takes."""
    while isinstance(layer, Network) and layer._sublayers():
        if not (layer._is_graph_network or isinstance(layer, Sequential)):
            break
        layer = layer._sublayers()[0]
    return getattr(layer, "_batch_input_shape", None), layer.dtype


def _only(output: Any, error: type[Exception]) -> Any:
    if len(nest.flatten(output)) != 1:
        raise error("Each layer of a Sequential model must have one output. Use the functional API.")
    return output


@export("keras.Sequential")
class Sequential(Model):
    """It is a functional model if its first layer gives an input shape. Otherwise a call builds it."""

    _untracked = Model._untracked | {"_build_input_shape", "_seen_shape"}

    def __init__(self, layers: Any = None, name: Any = None) -> None:
        super().__init__(name=name)
        self.supports_masking = self._compute_output_and_mask_jointly = True
        self._added_layers: list[Any] = []  # As they were added, so with repeats and any InputLayer.
        self._build_input_shape: Any = None
        self._seen_shape: Any = None
        for layer in nest.flatten(layers or []):
            self.add(layer)

    @property
    def layers(self) -> list[Any]:
        return [layer for layer in self._sublayers() if not isinstance(layer, InputLayer)]

    def _sublayers(self) -> list[Any]:
        return super()._sublayers() if self._is_graph_network else tracking.unique(self._added_layers)

    def add(self, layer: Any) -> None:
        if nodes.has_history(layer) and isinstance(layer._keras_history.layer, InputLayer):
            layer = layer._keras_history.layer
        if not isinstance(layer, Layer):
            raise TypeError(f"The added layer must be an instance of class Layer, got {layer!r}")
        if isinstance(layer, InputLayer):
            if self._added_layers:
                raise ValueError("An input can only be the first layer of a Sequential model.")
            self._connect(layer.output, layer.output)
        elif self._is_graph_network:
            self._connect(self.inputs[0], _only(layer(self.outputs[0]), TypeError))
        elif self.outputs:  # Data has built it.
            self._nested_outputs = _only(layer(self.outputs[0]), TypeError)
            self.outputs = nest.flatten(self._nested_outputs)
            self.predict_function = self._objective = None
        elif not self._added_layers and (declared := _declared_input(layer))[0]:
            start = Input(batch_shape=declared[0], dtype=declared[1], name=f"{layer.name}_input")
            self._connect(start, _only(layer(start), ValueError))
        else:
            self._disconnect()
        self._added_layers.append(layer)

    def _disconnect(self) -> None:
        self.inputs = self.outputs = self.predict_function = self._objective = None
        self.built = self._is_graph_network = False

    def pop(self) -> None:
        if not self.layers:
            raise TypeError("There are no layers in the model.")
        self._added_layers.pop()
        if self._is_graph_network and self._added_layers:
            layer, index, _ = self.outputs[0]._keras_history
            self._connect(self.inputs[0], layer.get_input_at(index))
        else:
            self._disconnect()

    def build(self, input_shape: Any = None) -> None:
        if not self._is_graph_network and input_shape is not None:
            self._build_input_shape = input_shape = shapes.plain(input_shape)
        super().build(input_shape)

    def _input_dtype(self) -> Any:
        return (self._added_layers and self._added_layers[0].dtype) or config.floatx()

    def _takes_one_input(self, data: Any) -> bool:
        return arrays.is_single(data) or isinstance(data[0], (list, tuple))

    def _set_inputs(self, inputs: Any, outputs: Any = None, training: Any = None) -> None:
        if isinstance(inputs, (list, tuple)) and len(inputs) == 1 and not self._takes_one_input(inputs):
            (inputs,) = inputs
        super()._set_inputs(inputs, outputs, training)
        if not nest.is_nested(self._nested_inputs):
            self._build_input_shape = self._build_input_shape or nodes.static_shape(self.inputs[0])

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:  # type: ignore[override]
        if self._is_graph_network:
            return super().call(inputs, training, mask)
        if not self._seen_shape and (shape := nodes.static_shape(inputs)):
            is_of_one_batch = getattr(inputs, "is_eager", False) and not self.stateful
            self._seen_shape = (None, *shape[1:]) if is_of_one_batch else shape
        for layer in self._added_layers:
            offered = {"training": training, "mask": mask}
            taken = {key: offered[key] for key in layer._call_fn_args if offered.get(key) is not None}
            inputs = layer(inputs, **taken)
            mask = nodes.mask_of(inputs)
        return inputs

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self._is_graph_network:
            return super().compute_output_shape(input_shape)
        for layer in self._added_layers:
            input_shape = layer.compute_output_shape(input_shape)
        return input_shape

    def predict_proba(self, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        return self.predict(x, batch_size, verbose)

    def predict_classes(self, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
        chances = self.predict(x, batch_size, verbose)
        return chances.argmax(-1) if chances.shape[-1] > 1 else (chances > 0.5).astype("int32")

    def _input_is_implied(self) -> bool:
        """Whether the next layer's configuration can stand for an InputLayer, as it does in TensorFlow."""
        start, *rest = self._added_layers
        return (
            isinstance(start, InputLayer)
            and bool(rest and re.fullmatch(r"input_\d+", start.name))
            and not (start.sparse or start.ragged or isinstance(rest[0], Network))
            and start.dtype == rest[0].dtype
            and type(rest[0]).__module__.startswith("graphkit.")
        )

    def get_config(self) -> dict[str, Any]:
        if self._extras:  # The layers of added losses and metrics branch off, which a list cannot show.
            return super().get_config()
        entries = configs.layer_entries(self, self._added_layers)
        if entries and self._input_is_implied():
            shape = entries.pop(0)["config"]["batch_input_shape"]
            entries[0]["config"]["batch_input_shape"] = shape
        built_for = {"build_input_shape": self._build_input_shape} if self._build_input_shape else {}
        return {"name": self.name, "layers": entries, **built_for}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        config = config if isinstance(config, dict) else {"layers": config}  # Keras before 2.2.3 had a list.
        if "input_layers" in config:
            return Model.from_config(config, custom_objects)
        model = cls(name=config.get("name"))
        for layer in configs.layers_from(config["layers"], custom_objects):
            model.add(layer)
        if not model.inputs and config.get("build_input_shape"):
            model.build(config["build_input_shape"])
        return model


serialization.LAYERS.update(Sequential=Sequential)
