"""Loss scales: the factor that keeps small gradients from rounding to zero, and how it moves."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import control_flow, indexing, math, reductions

_MODULE = "python.training.experimental.loss_scale"


def _home() -> Graph:
    graph = get_default_graph()
    return graph.eager or graph


def all_finite(grads: Any) -> Tensor:
    values = [g.values if isinstance(g, IndexedSlices) else g for g in nest.flatten(grads) if g is not None]
    return reductions.reduce_all([reductions.reduce_all(math.is_finite(value)) for value in values])


def grown(scale: Any, ratio: Any) -> Tensor:
    """A larger scale, or the same one where that would overflow."""
    return indexing.where(math.is_finite(scale * ratio), scale * ratio, scale)


def count_step(counter: Variable, limit: Any, at_limit: Callable[[], Operation]) -> Operation:
    """Adds a step to a counter, or runs `at_limit` for the step that would reach the limit."""
    return control_flow.cond(counter + 1 >= limit, at_limit, lambda: counter.assign_add(1, read_value=False))


@export("train.experimental.LossScale")
class LossScale(abc.ABC):
    def __init__(self) -> None:
        self._weights: dict[tuple[str, Any], Variable] = {}

    @abc.abstractmethod
    def __call__(self) -> Tensor:
        """The present scale, as a float32 scalar."""

    @abc.abstractmethod
    def update(self, grads: Any) -> tuple[Any, Any]:
        """An op that moves the scale after these gradients, and whether to apply them."""

    @abc.abstractmethod
    def get_config(self) -> dict[str, Any]:
        """The arguments of the constructor."""

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)

    def _add_weight(self, name: str, initial_value: Any, dtype: Any = None) -> Variable:
        key = (name, _home())
        if key in self._weights:
            raise RuntimeError(f"The loss scale already has a variable named {name!r} (at {user_line()})")
        self._weights[key] = Variable(initial_value, False, name=name, dtype=dtype, use_resource=True)
        return self._weights[key]

    def _named_weights(self) -> dict[str, Variable]:
        """The variables in the default graph."""
        return {name: weight for (name, graph), weight in self._weights.items() if graph is _home()}


@export("train.experimental.FixedLossScale")
class FixedLossScale(LossScale):
    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        if not isinstance(loss_scale_value, (int, float)) or loss_scale_value < 1:
            raise ValueError(
                f"loss_scale_value must be a Python number of 1 or more, not {loss_scale_value!r} "
                f"(at {user_line()})"
            )
        self._loss_scale_value = float(loss_scale_value)

    def __call__(self) -> Tensor:
        return convert_to_tensor(self._loss_scale_value)

    def update(self, grads: Any) -> tuple[Any, Any]:
        return control_flow.no_op(), True

    def get_config(self) -> dict[str, Any]:
        return {"loss_scale_value": self._loss_scale_value}

    def __repr__(self) -> str:
        return f"FixedLossScale({self._loss_scale_value})"


@export("train.experimental.DynamicLossScale")
class DynamicLossScale(LossScale):
    """Grows after `increment_period` finite steps in a row, and shrinks, as far as 1, at any other step."""

    def __init__(
        self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2.0
    ) -> None:
        super().__init__()
        self.initial_loss_scale = float(initial_loss_scale)
        self.increment_period = int(increment_period)
        self.multiplier = float(multiplier)
        self._current_loss_scale = self._add_weight(
            "current_loss_scale", self.initial_loss_scale, dtypes.float32
        )
        self._num_good_steps = self._add_weight("good_steps", 0, dtypes.int64)

    def __call__(self) -> Tensor:
        return convert_to_tensor(self._current_loss_scale)

    def update(self, grads: Any) -> tuple[Any, Any]:
        scale, steps, finite = self._current_loss_scale, self._num_good_steps, all_finite(grads)

        def restart(value: Tensor) -> Operation:
            return control_flow.group(scale.assign(value), steps.assign(0))

        # One outer `cond`: the names of the optimizer's variables count the conds that come before them.
        moved = control_flow.cond(
            finite,
            lambda: count_step(steps, self.increment_period, lambda: restart(grown(scale, self.multiplier))),
            lambda: restart(raw.Maximum(scale / self.multiplier, 1.0)),
        )
        return moved, finite

    def get_config(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("initial_loss_scale", "increment_period", "multiplier")}

    def __repr__(self) -> str:
        shown = self.get_config()
        if get_default_graph().is_eager:
            now = {"current_loss_scale": self._current_loss_scale, "num_good_steps": self._num_good_steps}
            shown = {key: np.asarray(variable) for key, variable in now.items()} | shown
        return f"DynamicLossScale({', '.join(f'{key}={value}' for key, value in shown.items())})"


@export(f"{_MODULE}.get_loss_scale_weights")
def get_loss_scale_weights(loss_scale: LossScale) -> list[Variable]:
    return list(loss_scale._weights.values())


@export(f"{_MODULE}.get")
def get(identifier: Any) -> LossScale | None:
    if identifier is None or isinstance(identifier, LossScale):
        return identifier
    if isinstance(identifier, (int, float)):
        return FixedLossScale(identifier)
    if isinstance(identifier, str) and identifier == "dynamic":
        return DynamicLossScale()
    raise ValueError(
        f"A loss scale is a number, 'dynamic' or a LossScale, not {identifier!r} (at {user_line()})"
    )
