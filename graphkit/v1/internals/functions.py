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

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.autograph.conversion import converted
from graphkit.v1.autograph.status import do_not_convert
from graphkit.v1.internals.concrete import ConcreteFunction
from graphkit.v1.internals.program_order import _in_program_order
from graphkit.v1.state import scopes
from graphkit.v1.tensors.arrays import zeros_like
from graphkit.v1.tensors.gradients import custom_gradient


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
    if func is None:
        return lambda func: function(func, input_signature, autograph, experimental_autograph_options)
    body = converted(func, experimental_autograph_options) if autograph else do_not_convert(func)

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
            return _in_program_order(partial(body, *args, **kwargs))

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
    return function(func, input_signature, autograph, experimental_autograph_options)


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
            body = function(func, autograph=False)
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
