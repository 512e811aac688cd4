"""`Network`: a layer made of layers, either connected between Keras tensors or called by a subclass."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from graphkit.graph import nest
from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.engine.topology import Topology
from graphkit.v1.layers import backend, config, nodes, serialization, tracking
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.calls import current
from graphkit.v1.layers.inputs import InputLayer
from graphkit.v1.layers.op_layers import AddLoss, AddMetric, create_keras_history
from graphkit.v1.layers.standard import as_shapes
from graphkit.v1.tensors import graphs


def _unwrapped(tensors: Any) -> Any:
    return tensors[0] if isinstance(tensors, list) and len(nest.flatten(tensors)) == 1 else tensors


@export("python.keras.engine.network.Network")
class Network(Layer):
    _untracked = Layer._untracked | {
        *("inputs", "outputs", "input_names", "output_names"),
        *("_nested_inputs", "_nested_outputs", "_extras"),
    }

    inputs: Any = None
    outputs: Any = None
    input_names: Any = None
    output_names: Any = None
    _topology: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) == 1 and "outputs" not in kwargs and not is_symbolic(nest.flatten(args[0])):
            args = ()  # As in `super().__init__(self)`, a slip that TensorFlow lets pass.
        options = {**dict(zip(("inputs", "outputs", "name"), args)), **kwargs}
        if ("inputs" in options) != ("outputs" in options):
            raise TypeError("A functional model needs both `inputs` and `outputs`.")
        ends = [options.pop(key) for key in ("inputs", "outputs") if key in options]
        if ends and (unknown := options.keys() - {"name", "trainable"}):
            raise TypeError(f"A functional model takes only `name` and `trainable`, not {sorted(unknown)}")
        super().__init__(**options)
        self._extras: list[Any] = []  # The outputs of the layers that add losses and metrics.
        if ends:
            self._connect(*ends)

    def _connect(self, inputs: Any, outputs: Any) -> None:
        """Become the functional model between these tensors."""
        inputs, outputs = _unwrapped(inputs), _unwrapped(outputs)
        create_keras_history(outputs)
        self._topology = Topology.between(nest.flatten(inputs), nest.flatten(outputs), self._extras)
        self._nested_inputs, self._nested_outputs = inputs, outputs
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        self.input_names = [x._keras_history.layer.name for x in self.inputs]
        self.output_names = []
        seen: Counter[str] = Counter()
        for y in self.outputs:
            name = y._keras_history.layer.name
            self.output_names.append(f"{name}_{seen[name]}" if seen[name] else name)
            seen[name] += 1
        self.built = self._is_graph_network = self._compute_output_and_mask_jointly = True
        calls, self._inbound_nodes = self._inbound_nodes[1:], []
        nodes.Node(self, [], [], [], inputs, outputs)
        self._inbound_nodes += calls

    # Layers and weights

    def _sublayers(self) -> list[Any]:
        return list(self._topology.layers) if self._is_graph_network else super()._sublayers()

    @property
    def _layers(self) -> list[Any]:
        return self._sublayers()

    @property
    def layers(self) -> list[Any]:
        return self._sublayers()

    def get_layer(self, name: Any = None, index: Any = None) -> Any:
        layers = self.layers
        if index is not None:
            if index >= len(layers):
                raise ValueError(f"Asked for layer {index}, but the model has only {len(layers)}.")
            return layers[index]
        for layer in layers:
            if layer.name == name:
                return layer
        raise ValueError(f"No such layer: {name}. The model has {[layer.name for layer in layers]}.")

    def _require_built(self) -> None:
        if not self.built:
            raise ValueError(
                f"Model {self.name} has no weights yet, as it does not know the shape of its input. Give "
                "its first layer an `input_shape`, call `build(input_shape)`, or run it on some data."
            )

    def _gather(self, attribute: str) -> list[Any]:
        if attribute.endswith("weights") and "build" in vars(type(self)):
            self._require_built()
        return super()._gather(attribute)

    @property
    def weights(self) -> list[Any]:
        return tracking.unique(self._gather("weights") + self._own_weights(True) + self._own_weights(False))

    @property
    def trainable_weights(self) -> list[Any]:
        if not self.trainable:
            return []
        return tracking.unique(self._gather("trainable_weights") + self._own_weights(True))

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._gather("trainable_weights") + self._own_weights(True)
        return tracking.unique(frozen + self._gather("non_trainable_weights") + self._own_weights(False))

    # State that lasts from batch to batch

    @property
    def stateful(self) -> bool:
        return any(layer.stateful for layer in self.layers)

    @stateful.setter
    def stateful(self, value: bool) -> None:
        if value and not self.stateful:
            raise AttributeError("A model is stateful only through its layers.")

    def reset_states(self) -> None:
        for layer in self.layers:
            if layer.stateful and hasattr(layer, "reset_states"):
                layer.reset_states()

    @property
    def state_updates(self) -> list[Any]:
        updates: list[Any] = []
        for layer in self.layers:
            if layer.stateful:
                updates += layer.state_updates if isinstance(layer, Network) else layer.updates
        return updates

    # Losses and metrics that are added to a finished functional model become layers of it

    def _takes_as_layer(self, value: Any) -> bool:
        if not self._is_graph_network or current.call.layer is not None or not is_symbolic(value):
            return False
        create_keras_history(value)
        return nodes.has_history(value)

    def _add_extra(self, output: Any) -> None:
        self._topology = Topology.between(self.inputs, self.outputs, [*self._extras, output])
        self._extras.append(output)

    def _keep_loss(self, loss: Any) -> None:
        if self._takes_as_layer(loss):
            self._add_extra(AddLoss(unconditional=False)(loss))
        else:
            super()._keep_loss(loss)

    def add_metric(self, value: Any, aggregation: Any = None, name: Any = None) -> None:
        is_result = hasattr(value, "_metric_obj")
        if is_result and self._is_graph_network and current.call.layer is None:
            raise ValueError(
                "A functional model takes a tensor to average, not the result of a Metric: "
                "add_metric(tensor, name='mean_x', aggregation='mean')"
            )
        if not is_result and self._takes_as_layer(value):
            self._add_extra(AddMetric(aggregation, name)(value))
        else:
            super().add_metric(value, aggregation, name)

    # Configurations, whose module builds on this one

    def get_config(self) -> dict[str, Any]:
        from graphkit.v1.keras.engine import configs

        if not self._is_graph_network:
            raise NotImplementedError(
                f"{type(self).__name__} subclasses Model, so it must define get_config. Or use save_weights."
            )
        return configs.functional_config(self)

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        from graphkit.v1.keras.engine import configs

        if "input_layers" not in config:  # It comes of a subclass's own `get_config`.
            return cls(**config)
        takes_ends = cls.__init__ is Network.__init__ or serialization.has_arg(cls.__init__, "outputs")
        kind = cls if takes_ends else serialization.LAYERS["Model"]
        return configs.functional_from(kind, config, custom_objects)

    # Building and calling

    def build(self, input_shape: Any) -> None:
        """Make the weights by calling the model on placeholders of floatx."""
        if not self._is_graph_network and not self.inputs:
            if input_shape is None:
                raise ValueError(f"Model {self.name} needs an `input_shape` to be built.")
            flag = {"training": False} if self._required_arguments() else {}
            try:
                with backend.scratch_graph().as_default():
                    inputs = nest.map_structure(
                        lambda shape: graphs.placeholder(self._input_dtype(), shape), as_shapes(input_shape)
                    )
                    self._call_to_build(inputs, flag)
            except TypeError as error:
                raise ValueError(
                    f"`build` calls model {self.name} on floats, and that failed: {error}. If it takes "
                    "another dtype, call it on a tensor instead."
                ) from error
        self.built = True

    def _call_to_build(self, inputs: Any, flag: dict[str, bool]) -> None:
        if get_default_graph().eager is None:
            self.call(inputs, **flag)
            return
        with current.changed(layer=self, outermost=object()):
            self.call(inputs, **flag)
        self._clear_losses()

    def _required_arguments(self) -> list[str]:
        """Those of `call` after its inputs. Only `training` can be supplied for the user."""
        parameters = list(inspect.signature(self.call).parameters.values())[1:]
        names = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        if others := [name for name in names if name != "training"]:
            raise ValueError(
                f"The call method of model {self.name} also requires {others}, so it can only be called "
                "directly. For `build`, `fit` and `predict`, take all tensors in its first argument."
            )
        return names

    def _input_dtype(self) -> Any:
        return config.floatx()

    def _maybe_build(self, inputs: Any) -> None:
        if type(self).build.__module__.startswith("graphkit.v1.keras.engine."):
            self.built = True  # The call itself builds the layers.
        super()._maybe_build(inputs)

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:  # type: ignore[override]
        if not self._is_graph_network:
            raise NotImplementedError(f"{type(self).__name__} must define call, as it subclasses Model")
        given = self._matched(inputs)
        for x, part in zip(given, nest.flatten(mask)):
            if part is not None:
                x._keras_mask = part
        return self._replay(given, lambda layer: layer, training)[0]

    def _matched(self, inputs: Any) -> list[Any]:
        """One tensor for each of the model's inputs."""
        if isinstance(inputs, dict) and not isinstance(self._nested_inputs, dict):
            if all(name in inputs for name in self.input_names):
                inputs = [inputs[name] for name in self.input_names]
        given = nest.flatten(inputs)
        if len(given) != len(self.inputs):
            raise ValueError(
                f"Model {self.name} takes {len(self.inputs)} inputs, but was given {len(given)}."
            )
        return given

    def _replay(
        self, inputs: list[Any], stand_in: Callable[[Any], Any], training: Any = None
    ) -> tuple[Any, list[Any]]:
        """Repeat every call on other inputs, with `stand_in(layer)`. Gives the outputs and the extras."""
        known = {id(old): new for old, new in zip(self.inputs, inputs)}

        def renewed(structure: Any) -> Any:
            return nest.map_structure(lambda x: known.get(id(x), x), structure)

        for node in self._topology.nodes:
            if isinstance(node.outbound_layer, InputLayer):
                continue
            layer, arguments = (
                stand_in(node.outbound_layer),
                renewed(node.arguments) if node.arguments else {},
            )
            if follows_phase(arguments.get("training")):
                arguments.pop("training", None)
                if training is not None and "training" in layer._call_fn_args:
                    arguments["training"] = training
            outputs = layer(renewed(node.input_tensors), **arguments)
            if isinstance(outputs, Tensor) and isinstance(node.output_tensors, Tensor):
                known[id(node.output_tensors)] = outputs
            else:
                known.update(zip(map(id, nest.flatten(node.output_tensors)), nest.flatten(outputs)))
        return renewed(self._nested_outputs), list(renewed(self._extras))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if not self._compute_output_and_mask_jointly:
            return None
        return nest.map_structure(nodes.mask_of, self.call(inputs, mask=mask))

    def compute_output_shape(self, input_shape: Any) -> Any:
        if not self._is_graph_network:
            return super().compute_output_shape(input_shape)
        known = dict(zip(map(id, self.inputs), self._matched(as_shapes(input_shape))))
        for node in self._topology.nodes:
            if not isinstance(node.outbound_layer, InputLayer):
                given = nest.map_structure(lambda x: known[id(x)], node.input_tensors)
                found = nest.flatten(_output_shapes(node, given))
                known.update(zip(map(id, nest.flatten(node.output_tensors)), found))
        return nest.map_structure(lambda y: known[id(y)], self._nested_outputs)


def follows_phase(training: Any) -> bool:
    """Whether a call's `training` argument leaves the choice to the caller or the learning phase."""
    return training is None or (
        is_symbolic(training) and training is backend.state(training.graph).learning_phase
    )


def _output_shapes(node: nodes.Node, input_shapes: Any) -> Any:
    try:
        return as_shapes(node.outbound_layer.compute_output_shape(input_shapes))
    except NotImplementedError:
        # A layer with no rule of its own keeps the shapes that it once gave, for inputs that fit that call.
        pairs = zip(nest.flatten(node.input_tensors), nest.flatten(input_shapes))
        if not all(x.shape.is_compatible_with(shape) for x, shape in pairs):
            raise
        return nest.map_structure(lambda y: y.shape, node.output_tensors)
