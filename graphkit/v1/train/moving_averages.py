"""Exponential moving averages of variables and tensors."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, init_scope, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state import collections as held
from graphkit.v1.state import initializers, scopes
from graphkit.v1.state.assignments import assign, assign_add, assign_sub
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arithmetic, control_flow
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.train import slots


def _zeros(name: str, shape: Any, dtype: Any, collections: Sequence[str] | None = None) -> Variable:
    return scopes.get_variable(
        name, shape, dtype, initializers.Zeros(), trainable=False, collections=collections
    )


def _free_name(name: str) -> str:
    """`name`, with a suffix if the current scope has such a variable and does not reuse."""
    scope = scopes.get_variable_scope()
    taken = set() if scope.reuse else {variable.op.name for variable in scope.global_variables()}
    candidates = itertools.chain([name], (f"{name}_{i}" for i in itertools.count(1)))
    return next(found for found in candidates if f"{scope.name}/{found}" not in taken)


def _move(variable: Any, value: Any, weight: Tensor, zero_debias: bool, name: str | None = None) -> Tensor:
    """Move an average the fraction `weight` of the way to a value."""
    weight = cast(weight, variable.dtype.base_dtype)
    if not zero_debias:
        return assign_sub(variable, (variable - value) * weight, name=name)
    with scopes.variable_scope(variable.op.name, values=[variable]), beside(variable):
        biased = _zeros(_free_name("biased"), variable.shape, variable.dtype)
        steps = _zeros(_free_name("local_step"), [], variable.dtype)
    filled = 1 - (1 - weight) ** assign_add(steps, 1)
    return assign(variable, _move(biased, value, weight, False) / filled, name=name)


@export("python.training.moving_averages.assign_moving_average")
def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """With `zero_debias`, the average is corrected for having started at zero, as in Adam."""
    with name_scope(name, "AssignMovingAvg", [variable]) as scope:
        return _move(variable, value, convert_to_tensor(1.0 - decay, name="decay"), zero_debias, scope)


@export("python.training.moving_averages.weighted_moving_average")
def weighted_moving_average(
    value: Any,
    decay: Any,
    weight: Any,
    truediv: bool = True,
    collections: Sequence[str] | None = None,
    name: str | None = None,
) -> Tensor:
    with scopes.variable_scope(name, "WeightedMovingAvg", [value, weight]) as scope:
        products = _zeros("value_x_weight", value.shape, value.dtype, collections)
        weights = _zeros("weight", weight.shape, weight.dtype, collections)
        return (arithmetic.truediv if truediv else arithmetic.div)(
            assign_moving_average(products, value * weight, decay, zero_debias=False),
            assign_moving_average(weights, weight, decay, zero_debias=False),
            name=scope.name,
        )


@export("train.ExponentialMovingAverage")
class ExponentialMovingAverage:
    """Keeps a shadow variable for each variable or tensor given to `apply`."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self._name = decay, num_updates, zero_debias, name
        self._averages: dict[Any, Variable] = {}

    @property
    def name(self) -> str:
        return self._name

    def _shadow(self, source: Any) -> Variable:
        if not source.dtype.is_floating:
            raise TypeError(
                f"Only floating point values have moving averages, not {source!r} (at {user_line()})"
            )
        if isinstance(source, Tensor) and source.is_eager:
            raise TypeError(f"Under eager execution only variables have moving averages (at {user_line()})")
        with init_scope():
            if not isinstance(source, Variable):
                is_variable = source.op.built.type == "VariableV2"
                return slots.create_zeros_slot(source, self._name, colocate_with_primary=is_variable)
            source.graph.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, source)
            return slots.create_slot(source, source.initialized_value(), self._name)

    def apply(self, var_list: Iterable[Any] | None = None) -> Operation:
        """The op that updates the averages. A variable's starts at its value, a tensor's at zero."""
        sources = list(held.trainable_variables() if var_list is None else var_list)
        new = {
            source: self._shadow(source) for source in dict.fromkeys(sources) if source not in self._averages
        }
        self._averages.update(new)
        with name_scope(self._name, values=sources) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = cast(self._num_updates, dtypes.float32)
                decay = raw.Minimum(decay, (1 + count) / (10 + count))
            weight, updates = 1 - decay, []
            for source in sources:
                debias = self._zero_debias and source in new and not isinstance(source, Variable)
                updates.append(_move(self._averages[source], source, weight, debias))
            return control_flow.group(*updates, name=scope)

    def average(self, var: Any) -> Variable | None:
        """The variable that holds the average of `var`; None if `apply` was not given it."""
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        if var in self._averages:
            return self._averages[var].op.name
        return var.graph.unique_name(f"{var.op.name}/{self._name}", mark_as_used=False)

    def variables_to_restore(self, moving_avg_variables: Iterable[Any] | None = None) -> dict[str, Any]:
        """For a Saver that loads each averaged variable from its average, and the others from themselves."""
        if moving_avg_variables is None:
            moving_avg_variables = held.trainable_variables() + held.moving_average_variables()
        by_name = {self.average_name(variable): variable for variable in moving_avg_variables}
        averaged = set(by_name.values())
        return {v.op.name: v for v in held.global_variables() if v not in averaged} | by_name
