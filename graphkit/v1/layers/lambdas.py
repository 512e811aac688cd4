"""The Lambda layer."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphkit.graph import nest, shapes
from graphkit.v1.layers import backend, config, serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import as_shapes, keras_layer
from graphkit.v1.layers.stored_code import dump_function, load_function
from graphkit.v1.state.variables import variable_creator_scope
from graphkit.v1.tensors import graphs

_MODULE_KEYS = {"function": "module", "output_shape": "output_shape_module", "mask": "mask_module"}


@keras_layer
class Lambda(Layer):
    _untracked = Layer._untracked | {"arguments"}

    def __init__(
        self, function: Any, output_shape: Any = None, mask: Any = None, arguments: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.function = function
        self.arguments = arguments or {}
        self.mask = mask
        self.supports_masking = mask is not None
        self._output_shape = output_shape
        self._variables_by_name: dict[Any, Any] = {}

    def _create_once(self, next_creator: Any, **kwargs: Any) -> Any:
        name = kwargs.get("name") or next(self._unnamed)
        if name not in self._variables_by_name:
            self._variables_by_name[name] = variable = next_creator(**kwargs)
            self._keep_weight(variable, variable.trainable)
        return self._variables_by_name[name]

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        offered = {"mask": mask, "training": training}
        extra = {key: value for key, value in offered.items() if serialization.has_arg(self.function, key)}
        self._unnamed = itertools.count()
        with variable_creator_scope(self._create_once):
            return self.function(inputs, **{**self.arguments, **extra})

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def compute_output_shape(self, input_shape: Any) -> Any:
        given = as_shapes(input_shape)
        if callable(self._output_shape):
            return as_shapes(self._output_shape(nest.map_structure(shapes.plain, given)))
        if self._output_shape is not None:
            batch = nest.flatten(given)[0][:1]
            return nest.map_structure(batch.concatenate, as_shapes(self._output_shape))
        with backend.scratch_graph().as_default():
            inputs = nest.map_structure(
                lambda shape: graphs.placeholder(self.dtype or config.floatx(), shape), given
            )
            return nest.map_structure(lambda y: y.shape, self.call(inputs))

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for key, value in (
            ("function", self.function),
            ("output_shape", self._output_shape),
            ("mask", self.mask),
        ):
            if key != "mask" or value is not None:
                config[key], config[f"{key}_type"], config[_MODULE_KEYS[key]] = dump_function(value)
        return {**config, "arguments": self.arguments}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        config = dict(config)
        custom = {**serialization.get_custom_objects(), **(custom_objects or {})}
        name = config.get("name")
        for key, module_key in _MODULE_KEYS.items():
            kind, module = config.pop(f"{key}_type", "raw"), config.pop(module_key, None)
            if key == "output_shape" and kind != "raw" and name in custom:
                config[key] = None  # It is inferred from the function that the user gave.
            elif key in config:
                config[key] = load_function(
                    config[key], kind, module, name if key == "function" else f"{name}/{key}", custom
                )
        config["arguments"] = {
            key: np.array(value["value"])
            if isinstance(value, dict) and value.get("type") == "ndarray"
            else value
            for key, value in (config.get("arguments") or {}).items()
        }
        return cls(**config)
