"""`tf.gradients`, and the ways in which users define their own."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphkit.autodiff import backward
from graphkit.graph import nest
from graphkit.graph.build import node, zeros_like
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Operation, variable_behind
from graphkit.v1.api import export


@export("UnconnectedGradients")
class UnconnectedGradients(enum.Enum):
    NONE = "none"
    ZERO = "zero"


@export("AggregationMethod")
class AggregationMethod:
    """Hints for how to add gradients up. XLA decides that by itself."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


@export("gradients")
def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Any]:
    """Gradients are always placed with their ops, and computed before any variable changes."""
    as_zero = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    seeds = None if grad_ys is None else _as_list(grad_ys)
    stops = [] if stop_gradients is None else _as_list(stop_gradients)
    found = backward.gradients(_as_list(ys), _as_list(xs), seeds, name, stops)
    return [
        zeros_like(convert_to_tensor(x)) if g is None and as_zero else g for g, x in zip(found, _as_list(xs))
    ]


@export("RegisterGradient")
class RegisterGradient:
    """Names a gradient function, for `Graph.gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError("op_type must be a string")
        self._op_type = op_type

    def __call__(self, f: Any) -> Any:
        if self._op_type in backward.REGISTERED or getattr(OPS.get(self._op_type), "grad", None) is not None:
            raise KeyError(f"Registering two gradients with name '{self._op_type}'!")
        backward.REGISTERED[self._op_type] = f
        return f


@export("no_gradient")
def no_gradient(op_type: str) -> None:
    RegisterGradient(op_type)(None)


def _variables_used(built: list[Operation], args: list[Any]) -> list[Any]:
    """The trainable variables that these nodes read, other than as the function's arguments."""
    read = {variable_behind(tensor) for op in built for tensor in op.inputs} - set(map(variable_behind, args))
    trainable = get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES)
    return [variable for variable in trainable if variable._as_graph_element() in read]


@export("custom_gradient")
def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(f)
    def decorated(*args: Any) -> Any:
        is_method = bool(args) and getattr(type(args[0]), decorated.__name__, None) is decorated
        inputs = [convert_to_tensor(x) for x in args[is_method:]]
        graph = get_default_graph()
        before = graph.version
        result, grad_fn = f(*args[:is_method], *inputs)
        outputs = [convert_to_tensor(y) for y in nest.flatten(result)]
        signature = inspect.getfullargspec(grad_fn)
        variables = _variables_used(graph.get_operations()[before:], inputs)
        if not ("variables" in signature.args + signature.kwonlyargs or signature.varkw):
            if any(not variable.dtype._is_ref_dtype for variable in variables):
                raise TypeError(
                    "A custom_gradient function that uses variables needs a grad_fn that takes `variables`."
                )
            variables = []

        def gradient(op: Operation, *given: Any) -> list[Any]:
            upstream = given[: len(outputs)]
            found, of_variables = (
                grad_fn(*upstream, variables=variables) if variables else (grad_fn(*upstream), [])
            )
            return [None] * len(outputs) + nest.flatten(found) + list(of_variables)

        passed = node("IdentityN", [*outputs, *inputs, *variables])
        passed.gradient = gradient
        return nest.pack_sequence_as(result, passed.outputs[: len(outputs)])

    return decorated


@export("grad_pass_through")
def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    def with_gradient(*args: Any) -> Any:
        return f(
            *args
        ), lambda *upstream, variables=None: (upstream, [None] * len(variables)) if variables else upstream

    return custom_gradient(with_gradient)
