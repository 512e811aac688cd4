"""What a model needs of an optimizer, the older style of one, and the adapter for those of `tf.train`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.graph import name_scope
from graphkit.v1.api import export
from graphkit.v1.keras.backend.values import variable
from graphkit.v1.layers import backend
from graphkit.v1.tensors import clip
from graphkit.v1.tensors.gradients import gradients


class OptimizerBase:
    """What a model needs of any optimizer: `get_updates`, and the variables that those keep."""

    weights: Any
    clipnorm: Any
    clipvalue: Any

    def _take_clipping(self, options: dict[str, Any], *also_allowed: str) -> None:
        for key, value in options.items():
            if key not in ("clipnorm", "clipvalue", *also_allowed):
                raise TypeError(f"Unexpected keyword argument passed to optimizer: {key}")
            if isinstance(value, (int, float)) and value < 0:
                raise ValueError(f"The optimizer's {key} must not be negative, got {value}")
            if key not in also_allowed and value is not None:
                setattr(self, key, value)

    def get_updates(self, loss: Any, params: Any) -> list[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define get_updates")

    def get_gradients(self, loss: Any, params: Any) -> list[Any]:
        params = nest.flatten(params)
        grads = gradients(loss, params) if params else []
        if unused := [param.name for param, grad in zip(params, grads) if grad is None]:
            raise ValueError(
                f"The loss has no gradient for {', '.join(unused)}. Either it does not use them, or an op "
                "on the way, such as argmax or round, has no gradient."
            )
        return self._clipped(grads)

    def _clipped(self, grads: list[Any]) -> list[Any]:
        if hasattr(self, "clipnorm"):
            grads = [g if g is None else clip.clip_by_norm(g, self.clipnorm) for g in grads]
        if hasattr(self, "clipvalue"):
            grads = [
                g if g is None else clip.clip_by_value(g, -self.clipvalue, self.clipvalue) for g in grads
            ]
        return grads

    def get_weights(self) -> list[Any]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Any) -> None:
        own = [tuple(weight.shape.as_list()) for weight in self.weights]
        given = [np.shape(value) for value in weights]
        if own != given:
            raise ValueError(f"The optimizer has weights of shapes {own}, but set_weights was given {given}")
        backend.batch_set_value(list(zip(self.weights, weights)))

    def get_config(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("clipnorm", "clipvalue") if hasattr(self, key)}

    def _make_weights(self, params: list[Any]) -> None:
        """Make now what the first update of these would, if this kind of optimizer can."""

    def _slots_of(self, var: Any) -> dict[str, Any]:
        """The variables that accompany one weight of a model."""
        return {}

    def _shared_weights(self) -> list[Any]:
        """The weights that are no slots."""
        return list(self.weights)

    def _hyper_variables(self) -> dict[str, Any]:
        return {}


@export("python.keras.optimizers.Optimizer")
class LegacyOptimizer(OptimizerBase):
    """The base of optimizers in the older style, which define `get_updates` and set `weights`."""

    def __init__(self, **kwargs: Any) -> None:
        self._take_clipping(kwargs)
        self.updates: list[Any] = []
        self.weights = []

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)


@export("python.keras.optimizers.TFOptimizer")
class TFOptimizer(OptimizerBase):
    """Lets a model be compiled with an optimizer of `tf.train`."""

    def __init__(self, optimizer: Any, iterations: Any = None) -> None:
        self.optimizer = optimizer
        if iterations is None:
            with name_scope(type(self).__name__):
                iterations = variable(0, "int64", "iterations")
        self.iterations = iterations
        self._trained: dict[Any, None] = {}

    @property
    def weights(self) -> list[Any]:
        return [self.iterations, *self.optimizer.variables()]

    def get_updates(self, loss: Any, params: Any) -> list[Any]:
        if not params:
            return [self.iterations.assign_add(1)]
        step = self.apply_gradients(self.optimizer.compute_gradients(loss, params))
        for weight in self.weights:
            backend.track_variable(weight)
        return [step]

    def apply_gradients(self, grads_and_vars: Any) -> Any:
        pairs = list(grads_and_vars)
        self._trained.update(dict.fromkeys(var for _, var in pairs))
        return self.optimizer.apply_gradients(pairs, self.iterations)

    def _slots_of(self, var: Any) -> dict[str, Any]:
        slots = {name: self.optimizer.get_slot(var, name) for name in self.optimizer.get_slot_names()}
        return {name: slot for name, slot in slots.items() if slot is not None}

    def _shared_weights(self) -> list[Any]:
        slots = {slot for var in self._trained for slot in self._slots_of(var).values()}
        return [weight for weight in self.weights if weight not in slots]
