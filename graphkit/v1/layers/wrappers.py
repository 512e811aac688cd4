"""Layers that apply another layer: to each time step, or in both directions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.layers import nodes, serialization, standard, time_steps
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.recurrent.base import TakesStates
from graphkit.v1.layers.standard import keras_layer
from graphkit.v1.tensors import arrays, reductions


@keras_layer
class Wrapper(Layer):
    def __init__(self, layer: Any, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(f"{type(self).__name__} wraps a Layer, but got {layer!r}")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        if not self.layer.built:
            self.layer.build(input_shape)
            self.layer.built = True
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "layer": standard.serialize(self.layer)}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        config = dict(config)
        return cls(standard.deserialize(config.pop("layer"), custom_objects), **config)


def _taken(layer: Layer, **offered: Any) -> dict[str, Any]:
    return {
        key: value
        for key, value in offered.items()
        if value is not None and serialization.has_arg(layer.call, key)
    }


@keras_layer
class TimeDistributed(Wrapper):
    _compute_output_and_mask_jointly = True

    def __init__(self, layer: Any, **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        self.supports_masking = True

    @staticmethod
    def _step_shape(input_shape: Any) -> TensorShape:
        shape = TensorShape(input_shape)
        return shape[:1].concatenate(shape[2:])

    def build(self, input_shape: Any = None) -> None:
        self.input_spec = InputSpec(
            shape=[None, None, *TensorShape(input_shape).with_rank_at_least(3).as_list()[2:]]
        )
        if self.dtype and dtypes.as_dtype(self.dtype).is_floating:
            self.layer._dtype = self.layer._dtype or self.dtype
        super().build(self._step_shape(input_shape).plain)

    def compute_output_shape(self, input_shape: Any) -> Any:
        inner = TensorShape(self.layer.compute_output_shape(self._step_shape(input_shape)))
        return TensorShape(input_shape)[:2].concatenate(inner[1:])

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self.layer.stateful:
            taken = _taken(self.layer, training=training)
            outputs = time_steps.rnn(lambda x, _: (self.layer(x, **taken), []), inputs, [])[1]
            outputs._keras_mask = mask
            return outputs
        inner = self.layer(_folded(inputs), **_taken(self.layer, training=training, mask=_folded(mask)))
        outputs = nest.map_structure(lambda y: _unfolded(y, inputs), inner)
        for y, output in zip(nest.flatten(inner), nest.flatten(outputs)):
            output._keras_mask = _over_steps(nodes.mask_of(y), inputs, mask)
        return outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        computes = not self.layer.stateful and type(self.layer).compute_mask is not Layer.compute_mask
        inner = self.layer.compute_mask(_folded(inputs), _folded(mask)) if computes else None
        return _over_steps(inner, inputs, mask)


def _folded(x: Any) -> Any:
    return None if x is None else arrays.reshape(x, [-1, *arrays.sizes_of(x)[2:]])


def _unfolded(y: Any, inputs: Any) -> Tensor:
    return arrays.reshape(y, [*arrays.sizes_of(inputs)[:2], *arrays.sizes_of(y)[1:]])


def _over_steps(inner_mask: Any, inputs: Any, mask: Any) -> Any:
    """The mask that a wrapped layer gave, or else the steps of which `mask` keeps anything."""
    if inner_mask is not None:
        return _unfolded(inner_mask, inputs)
    if mask is None or mask.shape.rank <= 2:
        return mask
    return reductions.reduce_any(mask, list(range(2, mask.shape.rank)))


_MERGES: dict[str | None, Callable[[Any, Any], list[Any]]] = {
    "concat": lambda a, b: [arrays.concat([a, b], -1)],
    "sum": lambda a, b: [a + b],
    "ave": lambda a, b: [(a + b) / 2],
    "mul": lambda a, b: [a * b],
    None: lambda a, b: [a, b],
}


def _rebuilt(layer: Any, **changed: Any) -> Any:
    classes = {type(inner).__name__: type(inner) for inner in layer._all_layers()}
    config = {"class_name": type(layer).__name__, "config": {**layer.get_config(), **changed}}
    return standard.deserialize(config, classes)


@keras_layer
class Bidirectional(TakesStates, Wrapper):
    _untracked = Layer._untracked | {"layer"}  # It is only the pattern for the two that run.

    def __init__(
        self,
        layer: Any,
        merge_mode: Any = "concat",
        weights: Any = None,
        backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        self._num_constants = kwargs.pop("num_constants", 0)
        super().__init__(layer, weights=weights, **kwargs)
        if merge_mode not in _MERGES:
            raise ValueError(f"merge_mode must be one of {list(_MERGES)}, got {merge_mode!r}")
        self.merge_mode = merge_mode
        self._backward_config = backward_layer and standard.serialize(backward_layer)
        self.forward_layer = _rebuilt(layer)
        self.backward_layer = backward_layer or _rebuilt(layer, go_backwards=not layer.go_backwards)
        if self.backward_layer.go_backwards == layer.go_backwards:
            raise ValueError("The forward and backward layers must differ in go_backwards.")
        for key in ("stateful", "return_sequences", "return_state"):
            if getattr(layer, key) != getattr(self.backward_layer, key):
                raise ValueError(f"The forward and backward layers must agree in {key}.")
        self.stateful, self.return_sequences, self.return_state = (
            layer.stateful,
            layer.return_sequences,
            layer.return_state,
        )
        for prefix, one in (("forward_", self.forward_layer), ("backward_", self.backward_layer)):
            one._name = prefix + one.name
            one.zero_output_for_mask = one.return_sequences
        self.supports_masking = True

    def get_config(self) -> dict[str, Any]:
        config = {**super().get_config(), "merge_mode": self.merge_mode}
        return {**config, "backward_layer": self._backward_config} if self._backward_config else config

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        backward = standard.deserialize(config.get("backward_layer"), custom_objects)
        return super().from_config({**config, "backward_layer": backward}, custom_objects)

    def build(self, input_shape: Any = None) -> None:
        for one in (self.forward_layer, self.backward_layer):
            one._dtype = one._dtype or self.dtype
            with name_scope(one.name):
                one.build(input_shape)
        self.built = True

    def reset_states(self) -> None:
        self.forward_layer.reset_states()
        self.backward_layer.reset_states()

    def call(
        self,
        inputs: Any,
        training: Any = None,
        mask: Any = None,
        initial_state: Any = None,
        constants: Any = None,
    ) -> Any:
        inputs, states, constants = self._split(inputs, initial_state, constants)
        half, odd = divmod(len(states), 2)
        if odd:
            raise ValueError(
                f"Layer {self.name} needs the initial states of both directions, but got {len(states)} "
                "states."
            )
        offered = {"training": training, "mask": nest.flatten(mask)[0], "constants": constants or None}
        forward, backward = (
            one(inputs, **_taken(one, initial_state=own or None, **offered))
            for one, own in ((self.forward_layer, states[:half]), (self.backward_layer, states[half:]))
        )
        last_states = []
        if self.return_state:
            forward, backward, last_states = forward[0], backward[0], forward[1:] + backward[1:]
        if self.return_sequences:
            backward = arrays.reverse(backward, [0 if getattr(self.layer, "time_major", False) else 1])
        outputs = _MERGES[self.merge_mode](forward, backward) + last_states
        return outputs if len(outputs) > 1 else outputs[0]

    def compute_output_shape(self, input_shape: Any) -> Any:
        (forward, *first), (backward, *second) = (
            nest.flatten(standard.as_shapes(one.compute_output_shape(input_shape)))
            for one in (self.forward_layer, self.backward_layer)
        )
        merged = [forward] if self.merge_mode else [forward, backward]
        if self.merge_mode == "concat":
            merged = [forward[:-1].concatenate([forward[-1] + backward[-1]])]
        outputs = merged + first + second
        return outputs if len(outputs) > 1 else outputs[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        masks = [nest.flatten(mask)[0] if self.return_sequences else None] * (1 if self.merge_mode else 2)
        masks += [None] * (2 * len(self.forward_layer.states) * self.return_state)
        return masks if len(masks) > 1 else masks[0]
