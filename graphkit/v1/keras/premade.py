"""The ready-made linear and wide-and-deep models."""

from __future__ import annotations

from typing import Any

from graphkit.graph import nest
from graphkit.v1.api import export
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.keras.optimizers import standard as optimizers
from graphkit.v1.keras.optimizers.interface import OptimizerBase
from graphkit.v1.layers import activations, serialization, standard
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.core import Dense
from graphkit.v1.nn.activations import bias_add


@export("keras.experimental.LinearModel")
class LinearModel(Model):
    """The sum of one product for each input, and one bias."""

    def __init__(
        self,
        units: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        given = standard.arguments({**locals(), "kwargs": {}})
        super().__init__(**kwargs)
        pattern = Dense(name="pattern", **given)  # It looks the names up.
        vars(self).update({key: getattr(pattern, key) for key in given})
        self._settings = {key: value for key, value in pattern.get_config().items() if key in given}

    def build(self, input_shape: Any) -> None:
        own: Any = self
        kernel = {"kernel_initializer": own.kernel_initializer, "kernel_regularizer": own.kernel_regularizer}
        count = len(input_shape) if isinstance(input_shape, list) else 1
        self.dense_layers = [Dense(own.units, use_bias=False, **kernel) for _ in range(count)]
        self.bias = None
        if own.use_bias:
            self.bias = self.add_weight("bias", [own.units], None, own.bias_initializer, own.bias_regularizer)

    def call(self, inputs: Any) -> Any:  # type: ignore[override]
        given = inputs if isinstance(inputs, (list, tuple)) else [inputs]
        if len(given) != len(self.dense_layers):
            raise ValueError(f"Model {self.name} takes {len(self.dense_layers)} inputs, not {len(given)}.")
        first, *others = (layer(x) for layer, x in zip(self.dense_layers, given))
        total = sum(others, first)
        return vars(self)["activation"](total if self.bias is None else bias_add(total, self.bias))

    def get_config(self) -> dict[str, Any]:
        return {**Layer.get_config(self), **self._settings}


class _OnePerPart(OptimizerBase):
    """Trains each part of a model with an optimizer of its own."""

    def __init__(self, parts: list[Any], given: Any) -> None:
        if len(given) != len(parts):
            raise ValueError(
                f"Give one optimizer, or one for each of the {len(parts)} parts, not {len(given)}."
            )
        self._parts, self._optimizers = parts, [optimizers.get(each) for each in given]

    def __getitem__(self, index: int) -> Any:
        return self._optimizers[index]

    @property
    def weights(self) -> list[Any]:
        return [weight for optimizer in self._optimizers for weight in optimizer.weights]

    def get_updates(self, loss: Any, params: Any) -> list[Any]:
        trained = set(params)
        return nest.flatten(
            [
                optimizer.get_updates(loss, [weight for weight in part.weights if weight in trained])
                for part, optimizer in zip(self._parts, self._optimizers)
            ]
        )

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("A pair of optimizers has no configuration: use include_optimizer=False.")


@export("keras.experimental.WideDeepModel")
class WideDeepModel(Model):
    """The mean of two models. `compile` takes one optimizer, or one for each."""

    def __init__(self, linear_model: Any, dnn_model: Any, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.linear_model, self.dnn_model = linear_model, dnn_model
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:  # type: ignore[override]
        wide, deep = inputs if isinstance(inputs, (list, tuple)) and len(inputs) == 2 else (inputs, inputs)
        return self.activation(0.5 * (self.linear_model(wide) + self.dnn_model(deep)))

    def _optimizer_for(self, identifier: Any) -> Any:
        if isinstance(identifier, (list, tuple)):
            return _OnePerPart([self.linear_model, self.dnn_model], identifier)
        return super()._optimizer_for(identifier)

    def get_config(self) -> dict[str, Any]:
        parts = {key: standard.serialize(getattr(self, key)) for key in ("linear_model", "dnn_model")}
        return {**Layer.get_config(self), **parts, "activation": activations.serialize(self.activation)}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        parts = {
            key: standard.deserialize(config[key], custom_objects) for key in ("linear_model", "dnn_model")
        }
        return cls(**{**config, **parts})


serialization.LAYERS.update(LinearModel=LinearModel, WideDeepModel=WideDeepModel)
