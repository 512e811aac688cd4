"""Learning rates that depend on the step, as functions and as Keras's schedule objects."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.random import random_normal

Schedule = Callable[..., Tensor]


def _schedule(name: str) -> Callable[[Schedule], Schedule]:
    """Under eager execution the exported function gives a function, which an optimizer calls at each step."""

    def register(function: Schedule) -> Schedule:
        @export(name)
        @functools.wraps(function)
        def public(*args: Any, **kwargs: Any) -> Any:
            rate = functools.partial(function, *args, **kwargs)
            return rate if executing_eagerly() else rate()

        return function

    return register


@contextlib.contextmanager
def _operands(name: str, rate: Any, step: Any, *others: Any) -> Iterator[tuple[Any, ...]]:
    """Open a name scope, and give it, the rate, and the other operands in the rate's dtype."""
    if step is None:
        raise ValueError(f"global_step is required for {name} (at {user_line()})")
    with name_scope(name, values=[rate, step]) as scope:
        rate = convert_to_tensor(rate, name="initial_learning_rate")
        yield scope, rate, *(cast(value, rate.dtype) for value in (step, *others))


def _periods(step: Tensor, length: Tensor, staircase: bool) -> Tensor:
    return raw.Floor(step / length) if staircase else step / length


def _half_cosine(fraction: Tensor) -> Tensor:
    return 0.5 * (1 + raw.Cos(math.pi * fraction))


@_schedule("train.exponential_decay")
def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`, in whole steps with `staircase`.

    Give `global_step` to `minimize` too, or it never advances.
    """
    given = (learning_rate, global_step, decay_steps, decay_rate)
    with _operands(name or "ExponentialDecay", *given) as (scope, rate, step, length, factor):
        return raw.Mul(rate, factor ** _periods(step, length, staircase), name=scope)


@_schedule("train.natural_exp_decay")
def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    return exponential_decay(learning_rate, global_step, decay_steps, raw.Exp(-decay_rate), staircase, name)


@_schedule("train.inverse_time_decay")
def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    given = (learning_rate, global_step, decay_steps, decay_rate)
    with _operands(name or "InverseTimeDecay", *given) as (scope, rate, step, length, factor):
        return raw.RealDiv(rate, 1 + factor * _periods(step, length, staircase), name=scope)


@_schedule("train.piecewise_constant")
def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Tensor:
    """`values[i]` while `x` is at most `boundaries[i]`, and the last value after all of them."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(
            f"{len(boundaries)} boundaries need one more value, not {len(values)} (at {user_line()})"
        )
    with name_scope(name, "PiecewiseConstant", [x]):
        x = convert_to_tensor(x)
        limits, levels = list(map(convert_to_tensor, boundaries)), list(map(convert_to_tensor, values))
        fitting = (x.dtype, dtypes.int32) if x.dtype == dtypes.int64 else (x.dtype,)
        if any(limit.dtype not in fitting for limit in limits) or len({level.dtype for level in levels}) > 1:
            raise ValueError(
                f"The boundaries must be {x.dtype.name}, and the values of one dtype (at {user_line()})"
            )
        chosen = levels[0]
        for limit, level in zip(limits, levels[1:]):
            chosen = raw.SelectV2(x > cast(limit, x.dtype), level, chosen)
        return chosen


@_schedule("train.polynomial_decay")
def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    """A rate that falls to `end_learning_rate` over `decay_steps`, linearly by default.

    It then stays there, unless `cycle` is set.
    """
    given = (learning_rate, global_step, decay_steps, end_learning_rate, power)
    with _operands(name or "PolynomialDecay", *given) as (scope, rate, step, length, end, exponent):
        if cycle:
            length *= raw.Maximum(raw.Ceil(step / length), 1)
        left = (length - raw.Minimum(step, length)) / length
        return raw.Add((rate - end) * left**exponent, end, name=scope)


@_schedule("train.cosine_decay")
def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: str | None = None
) -> Tensor:
    """A rate that falls along half a cosine over `decay_steps`, to the share `alpha` of its start."""
    given = (learning_rate, global_step, decay_steps, alpha)
    with _operands(name or "CosineDecay", *given) as (_, rate, step, length, floor):
        return raw.Mul(rate, (1 - floor) * _half_cosine(raw.Minimum(step, length) / length) + floor)


@_schedule("train.cosine_decay_restarts")
def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    given = (learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha)
    with _operands(name or "SGDRDecay", *given) as (scope, rate, step, length, stretch, shrink, floor):
        done, even = step / length, raw.Equal(stretch, 1)
        restarts = raw.Floor(raw.SelectV2(even, done, raw.Log(1 - done * (1 - stretch)) / raw.Log(stretch)))
        period = stretch**restarts
        start = raw.SelectV2(even, restarts, (1 - period) / (1 - stretch))
        height = shrink**restarts * _half_cosine((done - start) / period)
        return raw.Mul(rate, (1 - floor) * height + floor, name=scope)


def _linear_cosine(name: str, given: Sequence[Any], noise: Sequence[Any] = ()) -> Tensor:
    with _operands(name, *given, *noise) as (scope, rate, step, length, periods, alpha, beta, *spread):
        step = raw.Minimum(step, length)
        line = (length - step) / length
        if spread:
            variance, fading = spread
            line += random_normal([], stddev=raw.Sqrt(variance / (1 + step) ** fading), dtype=rate.dtype)
        return raw.Mul(rate, (alpha + line) * _half_cosine(2 * periods * (step / length)) + beta, name=scope)


@_schedule("train.linear_cosine_decay")
def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    return _linear_cosine(
        name or "LinearCosineDecay", (learning_rate, global_step, decay_steps, num_periods, alpha, beta)
    )


@_schedule("train.noisy_linear_cosine_decay")
def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    given = (learning_rate, global_step, decay_steps, num_periods, alpha, beta)
    return _linear_cosine(name or "NoisyLinearCosineDecay", given, (initial_variance, variance_decay))


@export("keras.optimizers.schedules.LearningRateSchedule")
class LearningRateSchedule:
    """A function of the step that can be serialized."""

    def __call__(self, step: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} must define get_config")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> LearningRateSchedule:
        return cls(**config)


class _FunctionSchedule(LearningRateSchedule):
    """A dataclass of a schedule function's arguments other than the step."""

    _function: ClassVar[Callable[..., Tensor]]
    _step_position: ClassVar[int]
    _fields: ClassVar[list[str]]

    def __call__(self, step: Any) -> Tensor:
        arguments = [getattr(self, key) for key in self._fields]
        arguments.insert(self._step_position, step)
        return type(self)._function(*arguments)

    def get_config(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self._fields}


def _piecewise_schedule(step: Any, boundaries: Any, values: Any, name: str | None = None) -> Tensor:
    """A Keras optimizer passes its step as a float, and the boundaries follow it."""
    step = convert_to_tensor(step)
    return piecewise_constant(step, [cast(limit, step.dtype) for limit in boundaries], values, name)


_CLASSES: dict[str, Any] = {}


def _schedule_class(path: str, function: Callable[..., Tensor], step_position: int = 1) -> None:
    parameters = list(inspect.signature(function).parameters.values())
    del parameters[step_position]
    fields: list[Any] = [
        ("initial_learning_rate" if p.name == "learning_rate" else p.name, Any)
        + (() if p.default is p.empty else (p.default,))
        for p in parameters
    ]
    members = {"_function": function, "_step_position": step_position, "_fields": [f[0] for f in fields]}
    name = path.rpartition(".")[2]
    made = dataclasses.make_dataclass(name, fields, bases=(_FunctionSchedule,), namespace=members, eq=False)
    _CLASSES[name] = export(path)(made)


_schedule_class("keras.optimizers.schedules.ExponentialDecay", exponential_decay)
_schedule_class("keras.optimizers.schedules.InverseTimeDecay", inverse_time_decay)
_schedule_class("keras.optimizers.schedules.PiecewiseConstantDecay", _piecewise_schedule, step_position=0)
_schedule_class("keras.optimizers.schedules.PolynomialDecay", polynomial_decay)
_schedule_class("keras.experimental.CosineDecay", cosine_decay)
_schedule_class("keras.experimental.CosineDecayRestarts", cosine_decay_restarts)
_schedule_class("keras.experimental.LinearCosineDecay", linear_cosine_decay)
_schedule_class("keras.experimental.NoisyLinearCosineDecay", noisy_linear_cosine_decay)


@export("keras.optimizers.schedules.serialize")
def serialize(learning_rate_schedule: LearningRateSchedule) -> dict[str, Any]:
    return {
        "class_name": type(learning_rate_schedule).__name__,
        "config": learning_rate_schedule.get_config(),
    }


@export("keras.optimizers.schedules.deserialize")
def deserialize(
    config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
) -> LearningRateSchedule:
    found = {**_CLASSES, **(custom_objects or {})}.get(config["class_name"])
    if found is None:
        raise ValueError(f"Unknown learning rate schedule: {config['class_name']} (at {user_line()})")
    return found.from_config(config["config"])
