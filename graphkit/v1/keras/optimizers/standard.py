"""The built-in optimizers, and optimizers by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from graphkit.graph import errors
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.optimizers.base import Optimizer, OptimizerBase, TFOptimizer
from graphkit.v1.layers import config, serialization
from graphkit.v1.state import initializers
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, math, segments
from graphkit.v1.train import formulas, schedules
from graphkit.v1.train.formulas import Formula
from graphkit.v1.train.optimizer import Optimizer as TrainOptimizer
from graphkit.v1.train.traced_updates import apply_traced

T = TypeVar("T", bound=type)

_BY_NAME: dict[str, Any] = {}


def _optimizer(kind: T) -> T:
    _BY_NAME[kind.__name__.lower()] = kind
    return export(f"keras.optimizers.{kind.__name__}")(kind)


def _is_built_in(value: Any) -> bool:
    return type(value).__module__.startswith("graphkit.")


def _is_settled(hyper: Any) -> bool:
    """A number is yet to become a variable."""
    return isinstance(hyper, (Variable, Tensor)) or callable(hyper)


class _ByFormula(Optimizer):
    """An optimizer that is some slots and a `Formula`."""

    _slot_order: tuple[str, ...] = ()  # As they are made, and so saved.
    _formula_slots: tuple[str, ...] = ()  # As the formula takes them, if that differs.
    _sparse_moves = "rows"
    """What a sparse gradient changes: its "rows" alone, those rows and whole "slots", or "all"."""

    def __init__(self, name: str, options: dict[str, Any], learning_rate: Any, **hypers: Any) -> None:
        super().__init__(name, **options)
        self._set_hyper("learning_rate", options.get("lr", learning_rate))
        for key, value in {"decay": self._initial_decay, **hypers}.items():
            self._set_hyper(key, value)
        self._setting_names: list[str] = []

    def _settings(self, **settings: Any) -> None:
        """Keep settings that are fixed when a step is built."""
        if "epsilon" in settings:
            settings["epsilon"] = settings["epsilon"] or config.epsilon()
        vars(self).update(settings)
        self._setting_names = list(settings)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **{key: self._serialize_hyperparameter(key) for key in self._hyper},
            **{key: getattr(self, key) for key in self._setting_names},
        }

    def _create_slots(self, var_list: list[Any]) -> None:
        for name in self._slot_order:
            for var in var_list:
                self.add_slot(var, name)

    def _apply_eagerly(self, pairs: list[tuple[Any, Any]]) -> None:
        """A subclass or a constraint may do anything in Python, so those are called in every step."""
        if not (pairs and _is_built_in(self)) or any(var.constraint for _, var in pairs):
            return super()._apply_eagerly(pairs)
        if self._iterations is None or not all(map(_is_settled, self._hyper.values())):
            self._make_weights([var for _, var in pairs])
        hypers, given = self._hyper, {}
        for key, value in hypers.items():
            if isinstance(value, schedules.LearningRateSchedule):
                if not _is_built_in(value):
                    given[key] = convert_to_tensor(value(arrays.cast(self.iterations, pairs[0][1].dtype)))
            elif not isinstance(value, Variable):
                given[key] = convert_to_tensor(value() if callable(value) else value)

        def build(pairs: list[tuple[Any, Any]], settings: list[Tensor]) -> Any:
            self._hyper = {**hypers, **dict(zip(given, settings))}
            try:
                return self._apply_all(pairs, None)
            finally:
                self._hyper = hypers

        fixed = [None if key in given else value for key, value in hypers.items()]
        rest = *fixed, *[getattr(self, key) for key in self._setting_names]
        return apply_traced(self, pairs, list(given.values()), rest, build)

    def _formula(self, rate: Tensor) -> Formula:
        raise NotImplementedError(f"{type(self).__name__} must define _formula")

    def _scalars(self, rate: Tensor, *names: str) -> list[Tensor]:
        """Hyperparameters and settings, in the rate's dtype."""
        return [
            self._get_hyper(name, rate.dtype)
            if name in self._hyper
            else convert_to_tensor(getattr(self, name), rate.dtype)
            for name in names
        ]

    def _step_number(self, rate: Tensor) -> Tensor:
        return arrays.cast(self.iterations + 1, rate.dtype)

    def _prepare_local(self, var_device: Any, var_dtype: Any, apply_state: Any) -> None:
        super()._prepare_local(var_device, var_dtype, apply_state)
        shared = apply_state[var_device, var_dtype]
        shared["formula"] = self._formula(shared["lr_t"])

    def _operands(self, var: Any, apply_state: Any) -> tuple[Formula, list[Any]]:
        key = var.device, var.dtype.base_dtype
        shared = (apply_state or {}).get(key) or self._fallback_apply_state(*key)
        return shared["formula"], [
            self.get_slot(var, name) for name in self._formula_slots or self._slot_order
        ]

    def _resource_apply_dense(self, grad: Any, var: Any, apply_state: Any = None) -> Any:
        formula, slots = self._operands(var, apply_state)
        return formulas.apply_dense(formula, grad, var, *slots)

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any, apply_state: Any = None) -> Any:
        formula, slots = self._operands(var, apply_state)
        if self._sparse_moves == "rows":
            return formulas.apply_sparse(formula, grad, indices, var, *slots)
        if self._sparse_moves == "slots":
            formula = _only_rows(formula, indices, var)
        return formulas.apply_dense(formula, formulas.densified(grad, indices, var), var, *slots)

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Any, handle: Any, indices: Any, **kwargs: Any
    ) -> Any:
        if type(self)._resource_apply_sparse is not _ByFormula._resource_apply_sparse:
            return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices, **kwargs)
        return self._resource_apply_sparse(grad, handle, indices, **kwargs)  # It sums repeated rows itself.


def _only_rows(formula: Formula, indices: Any, var: Any) -> Formula:
    """A formula that moves the variable's rows at `indices` and no others."""
    rows, *rest = var.shape.as_list()
    uses = segments.unsorted_segment_sum(arrays.ones_like(indices), indices, rows)
    touched = arrays.reshape(arrays.cast(uses > 0, var.dtype.base_dtype), [rows] + [1] * len(rest))

    def step(*operands: Tensor) -> Sequence[Tensor]:
        change, *slots = formula.step(*operands)
        return change * touched, *slots

    return Formula(step)


def _uses_momentum(momentum: Any) -> bool:
    if isinstance(momentum, (int, float)) and not 0 <= momentum <= 1:
        raise ValueError(f"`momentum` must be in [0, 1], got {momentum}")
    return isinstance(momentum, Tensor) or callable(momentum) or hasattr(momentum, "assign") or momentum > 0


def _require_not_negative(**settings: Any) -> None:
    for key, value in settings.items():
        if value < 0:
            raise ValueError(f"`{key}` must not be negative, got {value}")


@_optimizer
class SGD(_ByFormula):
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
class RMSprop(_ByFormula):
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
class Adagrad(_ByFormula):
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
class Adadelta(_ByFormula):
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
class Adam(_ByFormula):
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
class Adamax(_ByFormula):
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
class Nadam(_ByFormula):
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
class Ftrl(_ByFormula):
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
