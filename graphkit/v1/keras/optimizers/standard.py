"""The built-in optimizers, and optimizers by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from graphkit.graph import errors
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.optimizers.by_formula import ByFormula
from graphkit.v1.keras.optimizers.interface import OptimizerBase, TFOptimizer
from graphkit.v1.layers import serialization
from graphkit.v1.state import initializers
from graphkit.v1.tensors import arrays, math
from graphkit.v1.train import formulas, schedules
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.optimizer import Optimizer as TrainOptimizer

T = TypeVar("T", bound=type)

_BY_NAME: dict[str, Any] = {}


def _optimizer(kind: T) -> T:
    _BY_NAME[kind.__name__.lower()] = kind
    return export(f"keras.optimizers.{kind.__name__}")(kind)


def _uses_momentum(momentum: Any) -> bool:
    if isinstance(momentum, (int, float)) and not 0 <= momentum <= 1:
        raise ValueError(f"`momentum` must be in [0, 1], got {momentum}")
    return isinstance(momentum, Tensor) or callable(momentum) or hasattr(momentum, "assign") or momentum > 0


def _require_not_negative(**settings: Any) -> None:
    for key, value in settings.items():
        if value < 0:
            raise ValueError(f"`{key}` must not be negative, got {value}")


@_optimizer
class SGD(ByFormula):
    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: Any = 0.0,
        nesterov: bool = False,
        name: str = "SGD",
        **kwargs: Any,
    ) -> None:
        super().__init__(name, kwargs, learning_rate, momentum=momentum)
        self._settings(nesterov=nesterov)
        self._slot_order = ("momentum",) if _uses_momentum(momentum) else ()

    def _formula(self, rate: Tensor) -> Formula:
        if not self._slot_order:
            return formulas.gradient_descent(rate)
        return formulas.keras_momentum(rate, self._get_hyper("momentum", rate.dtype), self.nesterov)


@_optimizer
class RMSprop(ByFormula):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-7,
        centered: bool = False,
        name: str = "RMSprop",
        **kwargs: Any,
    ) -> None:
        super().__init__(name, kwargs, learning_rate, rho=rho, momentum=momentum)
        self._settings(epsilon=epsilon, centered=centered)
        self._momentum = _uses_momentum(momentum)
        velocity, mean = ("momentum",) if self._momentum else (), ("mg",) if centered else ()
        self._slot_order, self._formula_slots = ("rms", *velocity, *mean), (*mean, "rms", *velocity)
        self._sparse_moves = "rows" if self._momentum else "all"

    def _formula(self, rate: Tensor) -> Formula:
        rho, momentum, epsilon = self._scalars(rate, "rho", "momentum", "epsilon")
        if self._momentum:
            return formulas.rms_prop(rate, rho, momentum, epsilon)

        def step(grad: Tensor, var: Tensor, *slots: Tensor) -> Sequence[Tensor]:
            # With no momentum, epsilon is added outside the root.
            means = [rho * mean + (1 - rho) * grad for mean in slots[:-1]]
            square = rho * slots[-1] + (1 - rho) * grad * grad
            variance = square - means[0] * means[0] if means else square
            return rate * grad / (math.sqrt(variance) + epsilon), *means, square

        return Formula(step)


@_optimizer
class Adagrad(ByFormula):
    _slot_order = ("accumulator",)

    def __init__(
        self,
        learning_rate: Any = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: Any = 1e-7,
        name: str = "Adagrad",
        **kwargs: Any,
    ) -> None:
        _require_not_negative(initial_accumulator_value=initial_accumulator_value)
        super().__init__(name, kwargs, learning_rate)
        self._settings(initial_accumulator_value=initial_accumulator_value, epsilon=epsilon)

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self.add_slot(var, "accumulator", initializers.Constant(self.initial_accumulator_value))

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        # Older files lack this setting and began at zero. So does the optimizer that "adagrad" names.
        return super().from_config({"initial_accumulator_value": 0.0, **config}, custom_objects)

    def _formula(self, rate: Tensor) -> Formula:
        return formulas.adagrad(rate, convert_to_tensor(self.epsilon, rate.dtype))


@_optimizer
class Adadelta(ByFormula):
    _slot_order = ("accum_grad", "accum_var")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-7,
        name: str = "Adadelta",
        **kwargs: Any,
    ) -> None:
        super().__init__(name, kwargs, learning_rate, rho=rho)
        self._settings(epsilon=epsilon)

    def _formula(self, rate: Tensor) -> Formula:
        return formulas.adadelta(rate, *self._scalars(rate, "rho", "epsilon"))


@_optimizer
class Adam(ByFormula):
    _sparse_moves = "all"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: Any = 1e-7,
        amsgrad: bool = False,
        name: str = "Adam",
        **kwargs: Any,
    ) -> None:
        super().__init__(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self._settings(epsilon=epsilon, amsgrad=amsgrad)
        self._slot_order = ("m", "v", "vhat") if amsgrad else ("m", "v")

    def _formula(self, rate: Tensor) -> Formula:
        beta_1, beta_2, epsilon = self._scalars(rate, "beta_1", "beta_2", "epsilon")
        step = self._step_number(rate)
        return formulas.adam(beta_1**step, beta_2**step, rate, beta_1, beta_2, epsilon)

    def set_weights(self, weights: Any) -> None:
        # Standalone Keras stores a stand-in for each `vhat` when it has none.
        has_stand_ins = not self.amsgrad and 2 * (len(weights) - 1) == 3 * (len(self.weights) - 1)
        super().set_weights(weights[: len(self.weights)] if has_stand_ins else weights)


@_optimizer
class Adamax(ByFormula):
    _slot_order = ("m", "v")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: Any = 1e-7,
        name: str = "Adamax",
        **kwargs: Any,
    ) -> None:
        super().__init__(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self._settings(epsilon=epsilon)

    def _formula(self, rate: Tensor) -> Formula:
        beta_1, beta_2, epsilon = self._scalars(rate, "beta_1", "beta_2", "epsilon")
        return formulas.ada_max(beta_1 ** self._step_number(rate), rate, beta_1, beta_2, epsilon)


@_optimizer
class Nadam(ByFormula):
    """Its `schedule_decay` shapes the momentum's schedule, and leaves the learning rate alone."""

    _slot_order = ("m", "v")
    _sparse_moves = "slots"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: Any = 0.9,
        beta_2: Any = 0.999,
        epsilon: Any = 1e-7,
        name: str = "Nadam",
        **kwargs: Any,
    ) -> None:
        if kwargs.get("decay"):
            errors.warn("As in TensorFlow, Nadam does not use `decay`. Its setting is `schedule_decay`.")
        kwargs["decay"] = kwargs.pop("schedule_decay", 0.004)
        if isinstance(kwargs.get("lr", learning_rate), schedules.LearningRateSchedule):
            raise ValueError("Nadam cannot take a LearningRateSchedule as its learning rate.")
        super().__init__(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self._settings(epsilon=epsilon)
        self._m_cache: Any = None  # The product of the momenta so far.

    def _create_slots(self, var_list: list[Any]) -> None:
        if self._m_cache is None and var_list:
            self._m_cache = self.add_weight("momentum_cache", [], var_list[0].dtype, "ones", trainable=False)
            self._weights.append(self._m_cache)
        super()._create_slots(var_list)

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        renamed = {"schedule_decay" if key == "decay" else key: value for key, value in config.items()}
        return super().from_config(renamed, custom_objects)

    def _decayed_lr(self, var_dtype: Any) -> Tensor:
        return self._get_hyper("learning_rate", var_dtype)

    def _formula(self, rate: Tensor) -> Formula:
        beta_1, beta_2, epsilon = self._scalars(rate, "beta_1", "beta_2", "epsilon")
        number = self._step_number(rate)
        now, later = (beta_1 * (1 - 0.5 * 0.96 ** (self._initial_decay * n)) for n in (number, number + 1))
        product = arrays.cast(self._m_cache, rate.dtype) * now
        if rate.dtype == self._m_cache.dtype.base_dtype:
            with rate.graph.control_dependencies([self._m_cache.assign(product)]):
                product = arrays.identity(product)
        correction = 1 - beta_2**number

        def step(grad: Tensor, var: Tensor, m: Tensor, v: Tensor) -> Sequence[Tensor]:
            m, v = beta_1 * m + (1 - beta_1) * grad, beta_2 * v + (1 - beta_2) * grad * grad
            direction = (1 - now) / (1 - product) * grad + later / (1 - product * later) * m
            return rate * direction / (math.sqrt(v / correction) + epsilon), m, v

        return Formula(step)


@_optimizer
class Ftrl(ByFormula):
    _slot_order = ("accumulator", "linear")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0,
        **kwargs: Any,
    ) -> None:
        strengths = {
            "l1_regularization_strength": l1_regularization_strength,
            "l2_regularization_strength": l2_regularization_strength,
        }
        settings = {
            "initial_accumulator_value": initial_accumulator_value,
            "l2_shrinkage_regularization_strength": l2_shrinkage_regularization_strength,
        }
        _require_not_negative(**strengths, **settings)
        if learning_rate_power > 0:
            raise ValueError(f"`learning_rate_power` must not be positive, got {learning_rate_power}")
        super().__init__(name, kwargs, learning_rate, learning_rate_power=learning_rate_power, **strengths)
        self._settings(**settings)

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self.add_slot(var, "accumulator", initializers.Constant(self.initial_accumulator_value))
            self.add_slot(var, "linear")

    def _formula(self, rate: Tensor) -> Formula:
        names = ["l1_regularization_strength", "l2_regularization_strength", "learning_rate_power"]
        if self.l2_shrinkage_regularization_strength:
            names.append("l2_shrinkage_regularization_strength")
        return formulas.ftrl(rate, *self._scalars(rate, *names))


@export("keras.optimizers.serialize")
def serialize(optimizer: Any) -> Any:
    return serialization.serialize_keras_object(optimizer)


@export("keras.optimizers.deserialize")
def deserialize(config: Any, custom_objects: Any = None) -> Any:
    name = config["class_name"]
    known = {name: _BY_NAME.get(name.lower())}
    return serialization.deserialize_keras_object(config, known, custom_objects, "optimizer")


@export("keras.optimizers.get")
def get(identifier: Any) -> Any:
    if isinstance(identifier, OptimizerBase):
        return identifier
    if isinstance(identifier, TrainOptimizer):
        return TFOptimizer(identifier)
    if isinstance(identifier, (str, dict)):
        return deserialize(
            {"class_name": identifier, "config": {}} if isinstance(identifier, str) else identifier
        )
    raise ValueError(f"Could not interpret optimizer identifier: {identifier!r}")
