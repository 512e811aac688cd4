"""`tf.gradients`, and the ways in which users define their own."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphkit.autodiff import backward, cotangents
from graphkit.eager.graph import EAGER
from graphkit.eager.tape import Entry, Tape
from graphkit.graph import nest
from graphkit.graph.build import node, raw, zeros_like
from graphkit.graph.composite import convert_to_tensor_or_composite
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph, graph_of
from graphkit.graph.keys import GraphKeys
from graphkit.graph.per_graph import VARIABLES
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors import replicas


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


def _as_traced(x: Any) -> Any:
    """Inside a function, what stands for a tensor or variable from outside."""
    if isinstance(x, Tensor) and x.is_eager:
        return x.graph.reach(x)
    inner = getattr(getattr(x, "graph", None), "traced_into", None)
    return x if inner is None else inner.reach(x.graph.as_graph_element(x))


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
    """The gradient of the sum of `ys` for each of `xs`, as a list.

    It has None for one that `ys` do not depend on.

    Gradients are always placed with their ops, and computed before any variable changes.
    """
    if graph_of(_as_list(ys)).is_eager:
        raise RuntimeError(f"Eager execution has no tf.gradients; use a tf.GradientTape (at {user_line()})")
    with graph_of(_as_list(ys)).as_default():
        xs = list(map(_as_traced, _as_list(xs)))
    as_zero = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    seeds = None if grad_ys is None else _as_list(grad_ys)
    stops = [] if stop_gradients is None else _as_list(stop_gradients)
    found = backward.gradients(replicas.totals(_as_list(ys)), xs, seeds, name, stops)
    return [zeros_like(convert_to_tensor(x)) if g is None and as_zero else g for g, x in zip(found, xs)]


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


export_value("python.framework.ops.get_gradient_function", backward.gradient_function)


def _trainable_among(tensors: Iterable[Tensor], args: list[Any]) -> list[Any]:
    """The trainable variables that these tensors stand for, other than the function's arguments."""
    read = set(map(variable_behind, tensors)) - set(map(variable_behind, args))
    graph = get_default_graph()
    trainable = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
    if graph.eager is not None:
        trainable = [variable for variable in VARIABLES.of(graph).values() if variable.trainable]
    return [variable for variable in trainable if variable._as_graph_element() in read]


def _upstream(outputs: list[Tensor], stops: list[Tensor]) -> set[Tensor]:
    """The tensors from which a gradient could lead to the outputs without passing a stop."""
    found, pending = set(stops), list(outputs)
    while pending:
        tensor = pending.pop()
        if tensor not in found and tensor.dtype.kind in "fcO":
            found.add(tensor)
            if backward.gradient_function(tensor.op.built) is not None:
                pending += tensor.op.built.inputs
    return found - set(stops)


_NEEDS_VARIABLES = "A custom_gradient function that uses variables needs a grad_fn that takes `variables`."


def _takes_variables(grad_fn: Callable[..., Any]) -> bool:
    signature = inspect.getfullargspec(grad_fn)
    return "variables" in signature.args + signature.kwonlyargs or bool(signature.varkw)


def _called_eagerly(f: Callable[..., Any], args: Sequence[Any]) -> Any:
    inputs, calls, inner = [convert_to_tensor(x) for x in args], EAGER.calls, Tape(watches_variables=True)
    with calls.recording([*calls.tapes, inner]):
        result, grad_fn = f(*args)
    variables = [variable for variable in inner.watched.values() if not any(variable is x for x in args)]
    if variables and not _takes_variables(grad_fn):
        raise TypeError(_NEEDS_VARIABLES)
    with calls.recording([]):
        outputs = [raw.Identity(y) for y in nest.flatten(result)]

    def gradient(entry: Entry, given: list[Any], wanted: list[bool]) -> list[Any]:
        upstream = [cotangents.dense(g, y) if g is None else g for g, y in zip(given, entry.outputs)]
        found, of_variables = (
            grad_fn(*upstream, variables=variables) if variables else (grad_fn(*upstream), [])
        )
        if len(found := nest.flatten(found)) != len(inputs) or len(of_variables) != len(variables):
            raise ValueError(
                f"A custom_gradient function needs {len(inputs)} gradients, and {len(variables)} for its "
                f"variables, but gave {len(found)} and {len(of_variables)} (at {user_line()})"
            )
        return [None if g is None else convert_to_tensor_or_composite(g) for g in (*found, *of_variables)]

    calls.note_custom([*inputs, *[variable._ref() for variable in variables]], outputs, gradient)
    return nest.pack_sequence_as(result, outputs)


@export("custom_gradient")
def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function that gives `(result, grad_fn)`, so that gradients use `grad_fn`."""

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        is_method = bool(args) and getattr(type(args[0]), decorated.__name__, None) is decorated
        if graph_of(args).is_eager:
            return _called_eagerly(functools.partial(f, *args[:is_method], **kwargs), args[is_method:])
        if kwargs:
            raise ValueError(f"A custom_gradient function takes no keyword arguments (at {user_line()})")
        inputs = [convert_to_tensor(x) for x in args[is_method:]]
        graph = get_default_graph()
        before, known = graph.version, len(graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES))
        result, grad_fn = f(*args[:is_method], *inputs)
        outputs = [convert_to_tensor(y) for y in nest.flatten(result)]
        for made in graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)[known:]:
            if made.dtype._is_ref_dtype:
                raise TypeError(
                    f"A custom_gradient function may only make resource variables, "
                    f"and '{made.name}' is none: pass use_resource=True (at {user_line()})"
                )
        read = [tensor for op in graph.get_operations()[before:] for tensor in op.inputs]
        variables = []
        if _takes_variables(grad_fn):
            variables = _trainable_among([*read, *_upstream(outputs, inputs)], inputs)
        elif any(not variable.dtype._is_ref_dtype for variable in _trainable_among(read, inputs)):
            raise TypeError(_NEEDS_VARIABLES)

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
