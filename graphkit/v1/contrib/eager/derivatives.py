"""Functions that give another function's derivatives, each by a tape of its own."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.v1.api import export
from graphkit.v1.train.gradient_tape import GradientTape

_MODULE = "python.eager.backprop"
Function = Callable[..., Any]


def _returned(f: Function, result: Any) -> Any:
    if result is None:
        name = getattr(f, "__name__", f)
        raise ValueError(f"{name} returns None, which has no derivative (at {user_line()})")
    return result


def _positions(f: Function, params: Sequence[Any] | None, count: int) -> list[int]:
    if params is None:
        return list(range(count))
    if all(isinstance(param, int) for param in params):
        return list(params)
    if not all(isinstance(param, str) for param in params):
        raise ValueError(f"params must be all names or all positions, not {params} (at {user_line()})")
    return list(map(list(inspect.signature(f).parameters).index, params))


@export(f"{_MODULE}.make_vjp")
def make_vjp(f: Function, params: Sequence[Any] | None = None, persistent: bool = True) -> Function:
    """Its function gives the value of `f`, and a function from that value's cotangent to the derivatives."""

    def linearized(*args: Any) -> tuple[Any, Function]:
        given, positions = list(args), _positions(f, params, len(args))
        for i in positions:  # A tensor that is given twice has a derivative for each place.
            given[i] = raw.Identity(convert_to_tensor(given[i]))
        sources = [given[i] for i in positions]
        with GradientTape(persistent, watch_accessed_variables=False) as tape:
            tape.watch(sources)
            result = nest.map_structure(raw.Identity, _returned(f, f(*given)))

        def pull_back(dy: Any = None) -> list[Any]:
            cotangents = None if dy is None else list(map(convert_to_tensor, nest.flatten(dy)))
            return tape.gradient(result, sources, cotangents)

        return result, pull_back

    return linearized


@export("contrib.eager.value_and_gradients_function", f"{_MODULE}.val_and_grad_function")
def value_and_gradients_function(f: Function, params: Sequence[Any] | None = None) -> Function:
    def with_gradients(*args: Any, dy: Any = None, **others: Any) -> tuple[Any, list[Any]]:
        if others:
            raise ValueError(f"Give {sorted(others)} by position to differentiate (at {user_line()})")
        value, pull_back = make_vjp(f, params, persistent=False)(*args)
        return value, pull_back(dy)

    return with_gradients


@export("contrib.eager.gradients_function", f"{_MODULE}.gradients_function")
def gradients_function(f: Function, params: Sequence[Any] | None = None) -> Function:
    return lambda *args, **kwargs: value_and_gradients_function(f, params)(*args, **kwargs)[1]


@export("contrib.eager.implicit_value_and_gradients", f"{_MODULE}.implicit_val_and_grad")
def implicit_value_and_gradients(f: Function) -> Function:
    """Its function gives the value of `f`, and each trainable variable that `f` read after its gradient."""

    def with_gradients(*args: Any, **kwargs: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        with GradientTape() as tape:
            value = _returned(f, f(*args, **kwargs))
        if not (variables := list(tape.watched_variables())):
            raise ValueError(f"The function used no trainable variable (at {user_line()})")
        return value, list(zip(tape.gradient(value, variables), variables))

    return with_gradients


@export("contrib.eager.implicit_gradients", f"{_MODULE}.implicit_grad")
def implicit_gradients(f: Function) -> Function:
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]
