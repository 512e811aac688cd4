"""`functional_ops.If`, `While` and `For`: control flow over `Defun`s, as Lingvo and its kin build it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import control_flow
from graphkit.v1.tensors.gradients import gradients

_MODULE = "python.ops.functional_ops"
Function = Callable[..., Any]


def _truth(value: Any) -> Tensor:
    """A scalar is true unless it is zero or empty, and anything else if it has an element."""
    x = convert_to_tensor(value)
    if x.spec.rank:
        return raw.Size(x) > 0
    if x.dtype.is_bool:
        is_true = x
    else:
        is_true = raw.NotEqual(x, raw.ZerosLike(x))
    if x.spec.rank == 0:
        return is_true
    first = raw.ConcatV2(raw.Reshape(is_true, [-1]), [False], 0)[0]
    return raw.Select(raw.Equal(raw.Rank(x), 0), first, raw.Size(x) > 0)


def _called(function: Function, inputs: Sequence[Any], carried: Sequence[Tensor] = ()) -> list[Any]:
    """A function's results. One that has none passes `carried` on, after its side effects."""
    results = nest.flatten(function(*inputs))
    if len(results) == 1 and isinstance(results[0], Operation):
        with control_dependencies(results):
            return [raw.Identity(x) for x in carried] or results
    return results


def _loop(test: Function, step: Function, first: list[Any], name: str) -> list[Tensor]:
    """A loop whose variables may change their shapes."""
    unknown = [None if x.dtype is dtypes.variant else TensorShape(None) for x in first]
    return control_flow.while_loop(test, step, first, unknown, name=name, return_same_structure=True)


@export(f"{_MODULE}.If")
def If(cond: Any, inputs: Any, then_branch: Function, else_branch: Function, name: str | None = None) -> Any:
    taken, other = (functools.partial(_called, branch, inputs) for branch in (then_branch, else_branch))
    return control_flow.cond(_truth(cond), taken, other, strict=True, name=name or "If")


@export(f"{_MODULE}.While")
def While(input_: Any, cond: Function, body: Function, name: str | None = None, hostmem: Any = None) -> Any:
    def test(*values: Tensor) -> Tensor:
        if len(results := _called(cond, values)) != 1:
            raise ValueError(f"The condition must give one tensor, not {len(results)} (at {user_line()})")
        return _truth(results[0])

    first = [convert_to_tensor(x) for x in input_]
    return _loop(test, lambda *values: _called(body, values), first, name or "While")


@export(f"{_MODULE}.For")
def For(
    start: Any,
    limit: Any,
    delta: Any,
    inputs: Any,
    body: Function,
    name: str | None = None,
    hostmem: Any = None,
    rewrite_with_while: bool | None = None,
) -> list[Tensor]:
    """`body(i, *values)` gives the next values, for each `i` of `range(start, limit, delta)`."""
    name = name or ("While" if rewrite_with_while else "For")
    with name_scope(name, values=[start, limit, delta, *inputs]) as scope:
        start, limit, delta = (convert_to_tensor(x, dtypes.int32) for x in (start, limit, delta))
        count = raw.Size(raw.Range(start, limit, delta))

        def step(turn: Tensor, *values: Tensor) -> list[Tensor]:
            turn.set_shape([])
            results = _called(body, [start + turn * delta, *values], [turn])
            return [turn + 1, *results] if values else [results[0] + 1]

        first = [convert_to_tensor(x) for x in (0, *inputs)]
        last = _loop(lambda turn, *_: turn < count, step, first, "loop")
        control_flow.group(last, name=scope)
        return last[1:]


@export(f"{_MODULE}.Gradient")
def Gradient(inputs: Any, f: Function, name: str | None = None) -> list[Tensor]:
    """`inputs` holds the function's arguments, and then a gradient for each of its results."""
    count = len(inspect.signature(f).parameters)
    with name_scope(name, "SymbolicGradient", inputs):
        xs = [raw.Identity(x) for x in inputs[:count]]
        return gradients(_called(f, xs), xs, list(inputs[count:]), unconnected_gradients="zero")


@export(f"{_MODULE}.partitioned_call")
def partitioned_call(
    args: Any,
    f: Function,
    tout: Any = None,
    executing_eagerly: Any = None,
    config: Any = None,
    executor_type: str | None = None,
) -> Any:
    results = _called(f, args)
    return results[0] if isinstance(results[0], Operation) else results
