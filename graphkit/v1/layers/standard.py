"""What the built-in layers share: arguments that become attributes and configuration, and shape inference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from graphkit.graph import nest
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.graph.shapes import TensorShape
from graphkit.v1 import api_packages
from graphkit.v1.api import export
from graphkit.v1.layers import activations, backend, config, constraints, regularizers, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.calls import current
from graphkit.v1.layers.nodes import as_shapes
from graphkit.v1.state import keras_initializers
from graphkit.v1.tensors import graphs

T = TypeVar("T", bound=type)

_KINDS: dict[str, Any] = {
    "activation": activations,
    "initializer": keras_initializers,
    "regularizer": regularizers,
    "constraint": constraints,
}


def keras_layer(kind: T) -> T:
    """Export a class as `tf.keras.layers.<its name>`, and let configurations name it."""
    serialization.LAYERS[kind.__name__] = kind
    return export(f"keras.layers.{kind.__name__}")(kind)


@export("keras.layers.serialize")
def serialize(layer: Any) -> dict[str, Any]:
    return {"class_name": type(layer).__name__, "config": layer.get_config()}


@export("keras.layers.deserialize")
def deserialize(config: Any, custom_objects: Any = None) -> Any:
    api_packages.load("layers")
    return serialization.deserialize_keras_object(config, serialization.LAYERS, custom_objects, "layer")


def arguments(scope: dict[str, Any], *without: str) -> dict[str, Any]:
    """A constructor's arguments by name, from its `locals()`, with its `**kwargs` among them."""
    named = {
        key: value for key, value in scope.items() if key not in ("self", "kwargs", "__class__", *without)
    }
    return {**named, **scope.get("kwargs", {})}


def same_shape(self: Any, input_shape: Any) -> Any:
    """The `compute_output_shape` of a layer that keeps its input's shape."""
    return input_shape


def known_size(layer: Layer, input_shape: Any, axis: int) -> int:
    size = TensorShape(input_shape)[axis].value
    if size is None:
        raise ValueError(
            f"Layer {layer.name} needs the size of axis {axis} of its input to be defined, but the shape "
            f"is {TensorShape(input_shape)} (at {user_line()})"
        )
    return size


class Standard(Layer):
    """A layer whose configuration is the arguments that it gives to `_configure`."""

    _config_keys: tuple[str, ...] = ()
    _is_traced = False  # Whether `call` is several ops that draw nothing, which eagerly can be one call.

    if TYPE_CHECKING:

        def __getattr__(self: Any, name: str) -> Any: ...

    def _run_on_values(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        training = kwargs.get("training")
        is_plain = self._is_traced and not args and len(kwargs) == ("training" in kwargs)
        if not (is_plain and (training is None or isinstance(training, int))):
            return self.call(inputs, *args, **kwargs)
        rest = training, backend.state().learning_phase, current.call.is_frozen
        return self._traced_calls.call([self], lambda x: self.call(x, **kwargs), [inputs], rest)

    def _configure(self, scope: dict[str, Any], **changed: Any) -> None:
        """Keep a constructor's `locals()` as attributes; names of activations and the like are looked up."""
        given = {**arguments({**scope, "kwargs": {}}, "name", "trainable"), **changed}
        for key, value in given.items():
            kind = _KINDS.get(key.rpartition("_")[2])
            setattr(self, key, kind.get(value) if kind else value)
        self._config_keys = tuple(dict.fromkeys([*self._config_keys, *given]))

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for key in self._config_keys:
            kind, value = _KINDS.get(key.rpartition("_")[2]), getattr(self, key)
            config[key] = kind.serialize(value) if kind else value
        return config

    def _weight(self, name: str, shape: Any, prefix: str | None = None, **options: Any) -> Any:
        """Add a weight with the initializer, regularizer and constraint whose names start with `prefix`."""
        settings = {
            kind: getattr(self, f"{prefix or name}_{kind}", None)
            for kind in ("initializer", "regularizer", "constraint")
        }
        return self.add_weight(name=name, shape=shape, **{"trainable": True, **settings, **options})

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shapes that a copy of the layer gives in a scratch graph, with placeholders for weights."""
        kind = next(
            k
            for k in type(self).__mro__
            if serialization.LAYERS.get(k.__name__) is k and issubclass(k, Standard)
        )
        twin = kind.__new__(kind)
        dtype = self.dtype or config.floatx()
        vars(twin).update({key: value for key, value in vars(self).items() if key not in vars(twin)})
        vars(twin).update(_dtype=dtype, activation=activations.linear)
        vars(twin)["add_weight"] = lambda name, shape, **_: graphs.placeholder(dtype, shape)
        input_shape = as_shapes(input_shape)
        with Graph().as_default():
            twin.build(input_shape)
            outputs = twin.call(
                nest.map_structure(lambda shape: graphs.placeholder(dtype, shape), input_shape)
            )
        return nest.map_structure(lambda y: y.shape, outputs)
