"""`tf.function` and `Defun`. Each call builds the function's ops in the calling graph."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import convert_to_tensor_or_composite
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import control_dependencies, get_default_graph, name_scope
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Operation, Region, Tensor, variable_behind
from graphkit.v1.api import export
from graphkit.v1.internals.concrete import ConcreteFunction
from graphkit.v1.state import scopes
from graphkit.v1.tensors.arrays import zeros_like
from graphkit.v1.tensors.control_flow import group, no_op, with_dependencies
from graphkit.v1.tensors.gradients import custom_gradient


def _inner(op: Operation) -> Iterator[Operation]:
    yield op
    for region in op.regions:
        for member in region.ops:
            yield from _inner(member)


def has_effects(op: Operation) -> bool:
    """Whether an op, or one inside it, changes a variable or acts on the world."""
    return any(node.op_def.writes or _acts(node) for node in _inner(op))


def _acts(op: Operation) -> bool:
    if op.type in ("Print", "PyFunc", "EagerPyFunc"):
        return True
    if op.op_def.state is not None:  # A random draw.
        return False
    gives_handle = any(tensor.dtype is dtypes.resource for tensor in op.outputs)
    return op.op_def.stateful and op.op_def.where(op.attrs) is Runs.HOST and not gives_handle


def _chained(ops: list[Operation]) -> list[Operation]:
    """Makes each op that has an effect or reads a variable wait for the one before, inside regions too."""
    effects = {op for op in ops if any(has_effects(node) or node.type == "Assert" for node in _inner(op))}
    chain: list[Operation] = []
    for op in ops if effects else ():
        if op in effects or any(variable_behind(x) is not None for x in op.inputs):
            op._add_control_inputs(chain[-1:])
            chain.append(op)
            for region in op.regions if op in effects else ():
                chain += _anchors(region, chain[-1])
    return chain


def _anchors(region: Region, before: Operation) -> list[Operation]:
    """Chains a region's ops. For a branch, gives an op outside it that waits for them and for `before`."""
    results, graph = {tensor.op for tensor in region.results}, before.graph
    inner = _chained([op for op in region.ops if region.kind == "branch" or op not in results])
    if not inner:
        return []
    if region.kind == "branch":
        with (
            graph.building(region=region.parent, controls=()),
            graph.control_dependencies([inner[-1], before]),
        ):
            return [no_op("done")]
    if region is region.owner.attrs.get("body"):
        for op in results:
            op._add_control_input(inner[-1])
    return []


def _in_program_order(build: Callable[[], Any]) -> Any:
    """Builds ops so that their side effects happen in order, whether or not the result needs them."""
    graph = get_default_graph()
    start, before = no_op("start"), graph.version
    with control_dependencies([start]):
        result = build()
    # Initializers are built outside every control dependency, and so are left out.
    built = [op for op in graph.get_operations()[before:] if start in op.control_inputs]
    for op in built:
        op.control_inputs.remove(start)
    chain = _chained(built)
    if result is None:
        return group(chain[-1:])
    with control_dependencies(chain[-1:]):
        finish = lambda leaf: (
            group(leaf)
            if isinstance(leaf, Operation)
            else with_dependencies([], convert_to_tensor_or_composite(leaf))
        )
        return nest.map_structure(lambda leaf: None if leaf is None else finish(leaf), result)


def _fitted(spec: Any, value: Any) -> Tensor:
    tensor = convert_to_tensor(value, spec.dtype)
    if not spec.shape.is_compatible_with(tensor.shape):
        raise ValueError(f"An argument of shape {tensor.shape} does not fit the input_signature's {spec}")
    return tensor


@export("function")
def function(
    func: Any = None,
    input_signature: Any = None,
    autograph: bool = True,
    experimental_autograph_options: Any = None,
    experimental_relax_shapes: bool = False,
    experimental_compile: Any = None,
) -> Any:
    """Python's `if` and `while` on tensors are not converted, and raise as they do anywhere in a graph."""
    if func is None:
        return partial(function, input_signature=input_signature)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = nest.map_structure(
            lambda x: constant(x) if isinstance(x, np.ndarray) else x, (args, kwargs)
        )
        if input_signature and len(args) >= len(input_signature):
            owners = len(args) - len(input_signature)  # A method's first argument has no spec.
            args = args[:owners] + tuple(
                nest.map_structure_up_to(
                    list(input_signature), _fitted, list(input_signature), list(args[owners:])
                )
            )
        with name_scope(re.sub(r"[^\w.-]", "", getattr(func, "__name__", "")).lstrip("_") or "function"):
            return _in_program_order(partial(func, *args, **kwargs))

    def get_concrete_function(*args: Any, **kwargs: Any) -> ConcreteFunction:
        return ConcreteFunction(call, *(args or (() if kwargs else input_signature or ())), **kwargs)

    vars(call).update(python_function=func, get_concrete_function=get_concrete_function)
    return call


@export("python.eager.function.defun")
def defun(
    func: Any = None,
    input_signature: Any = None,
    autograph: bool = True,
    experimental_autograph_options: Any = None,
    experimental_relax_shapes: bool = False,
) -> Any:
    return function(func, input_signature)


@contextlib.contextmanager
def _as_at_first_call(func: Any) -> Iterator[None]:
    """TensorFlow builds a Defun once per graph, so later calls get the variables that the first one made."""
    firsts, store = get_default_graph().extras.setdefault("defuns", {}), scopes.get_variable_scope_store()
    if func not in firsts:
        first = store.current_scope, dict(store.variable_scopes_count)
        yield
        firsts[func] = first
        return
    scope, counts = firsts[func]
    with scopes.pure_variable_scope(scope, reuse=scopes.AUTO_REUSE):
        store.variable_scopes_count = dict(counts)
        yield


@export("python.framework.function.Defun")
class Defun:
    """A decorator for a function of tensors, which may bring a gradient of its own."""

    def __init__(self, *input_types: Any, **kwargs: Any) -> None:
        self._types, self._name = input_types, kwargs.get("func_name")
        self._on_op: Any = kwargs.get("python_grad_func")
        self._on_tensors: Any = kwargs.get("grad_func")

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(func)
        def call(*args: Any, name: str | None = None) -> Any:
            if self._types and len(args) != len(self._types):
                raise ValueError(f"{func.__name__} takes {len(self._types)} arguments, but got {len(args)}")
            inputs = [convert_to_tensor(*pair) for pair in itertools.zip_longest(args, self._types)]
            body = function(func)
            named = name_scope(name, self._name) if name or self._name else contextlib.nullcontext()
            with named as scope, _as_at_first_call(func):
                result = (
                    custom_gradient(partial(self._with_gradient, body))
                    if self._on_op or self._on_tensors
                    else body
                )(*inputs)
                # A call with a name is found under it, as one node with all the results.
                if name and isinstance(result, Tensor):
                    return raw.Identity(result, name=scope)
                if name and isinstance(result, (list, tuple)) and all(isinstance(x, Tensor) for x in result):
                    return tuple(nest.flatten(raw.IdentityN(*result, name=scope)))
                return result

        vars(call).update(captured_inputs=[])  # The function reaches outer tensors by itself.
        return call

    def _with_gradient(self, body: Callable[..., Any], *inputs: Tensor) -> tuple[Any, Callable[..., Any]]:
        result = body(*inputs)

        def gradient(*upstream: Any) -> Any:
            outputs = nest.flatten(result)
            upstream = tuple(zeros_like(y) if g is None else g for g, y in zip(upstream, outputs))
            if self._on_op:
                return self._on_op(types.SimpleNamespace(inputs=list(inputs), outputs=outputs), *upstream)
            return self._on_tensors(*inputs, *upstream)

        return result, gradient


@export("recompute_grad")
def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """A hint about memory. XLA decides by itself which values to keep for the gradient."""
    return f


@export("contrib.layers.recompute_grad")
def recompute_layer_grad(fn: Any = None, use_data_dep: Any = None, tupleize_grads: bool = False) -> Any:
    return recompute_grad if fn is None else fn


@export("autograph.experimental.do_not_convert")
def do_not_convert(func: Any = None) -> Any:
    """No function is ever converted."""
    return do_not_convert if func is None else func


@export("autograph.set_verbosity")
def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """There are no conversions to log."""
