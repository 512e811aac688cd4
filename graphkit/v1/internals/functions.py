"""`tf.function` and `Defun`."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import re
import types
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import get_default_graph, graph_of, name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.autograph.conversion import converted
from graphkit.v1.autograph.status import do_not_convert
from graphkit.v1.internals.concrete import ConcreteFunction
from graphkit.v1.internals.eager_functions import Options, Traces, fitted
from graphkit.v1.state import scopes
from graphkit.v1.tensors import modes
from graphkit.v1.tensors.arrays import zeros_like
from graphkit.v1.tensors.gradients import custom_gradient
from graphkit.v1.tensors.program_order import in_program_order

_FIRST_CALLS: PerGraph[dict[Any, Any]] = PerGraph(dict)


def _count_positional(func: Any) -> int:
    parameters = inspect.signature(func).parameters.values()
    return sum(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)


@export("python.eager.def_function.Function", "python.eager.function.Function")
class Function:
    """Eager code calls its traces. In a graph, each call builds its ops there."""

    def __init__(self, func: Any, body: Callable[..., Any], options: Options) -> None:
        """`body` is what is traced: `func`, with any control flow on tensors converted."""
        functools.update_wrapper(self, func, updated=())
        self.python_function, self.input_signature = func, options.input_signature
        self._body, self._options = body, options
        self._name = re.sub(r"[^\w.-]", "", getattr(func, "__name__", "")).lstrip("_") or "function"
        self._traces = Traces(self._name, options)
        self._arity = (
            _count_positional(func) if options.input_signature is None else len(options.input_signature)
        )
        self._methods: dict[int, Function] = {}  # For each object that has this as a method.

    def __get__(self, instance: Any, owner: Any = None) -> Function:
        if instance is None:
            return self
        if id(instance) not in self._methods:
            alive = weakref.ref(instance)  # Its traces must not keep an object for ever.
            self._methods[id(instance)] = Function(
                types.MethodType(self.python_function, weakref.proxy(instance)),
                lambda *args, **kwargs: self._body(alive(), *args, **kwargs),
                self._options,
            )
            weakref.finalize(instance, self._methods.pop, id(instance))
        method = object.__new__(Function)
        vars(method).update(vars(self._methods[id(instance)]))
        method.python_function = vars(method)["__wrapped__"] = types.MethodType(
            self.python_function, instance
        )
        return method

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.python_function)

    def __reduce__(self) -> Any:
        """By name, as any function or method is."""
        owner = getattr(self.python_function, "__self__", None)
        return vars(self)["__qualname__"] if owner is None else (getattr, (owner, vars(self)["__name__"]))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        graph = graph_of(args)
        if not graph.is_eager:
            with graph.as_default():
                return self._build(*args, **kwargs)
        if modes.functions_run_eagerly:
            return self.python_function(*args, **kwargs)
        concrete, tensors = self._traces.find(self._body, *self._positional(args, kwargs))
        return concrete.run(tensors)

    def _positional(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """A call has one signature, whether an argument comes by position, by name or by default."""
        if not kwargs and len(args) >= self._arity:
            return args, kwargs
        bound = inspect.signature(self.python_function).bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.args[
            : None if self.input_signature is None else max(self._arity, len(args))
        ], bound.kwargs

    def _build(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = nest.map_structure(
            lambda x: constant(x) if isinstance(x, np.ndarray) else x, (args, kwargs)
        )
        signature = list(self.input_signature or ())
        if signature and len(args) >= len(signature):
            owners = len(args) - len(signature)  # A method's first argument has no spec.
            args = (
                *args[:owners],
                *nest.map_structure_up_to(signature, fitted, signature, list(args[owners:])),
            )
        with name_scope(self._name):
            return in_program_order(partial(self._body, *args, **kwargs))

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> Any:
        args = args or (() if kwargs else tuple(self.input_signature or ()))
        if not get_default_graph().is_eager:
            return ConcreteFunction(self._build, *args, **kwargs)
        concrete = self._traces.find(self._body, *self._positional(args, kwargs))[0]
        parameters = inspect.signature(self.python_function).parameters.values()
        concrete.name_inputs([x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD])
        return concrete


@export("function")
def function(
    func: Any = None,
    input_signature: Any = None,
    autograph: bool = True,
    experimental_autograph_options: Any = None,
    experimental_relax_shapes: bool = False,
    experimental_compile: Any = None,
) -> Any:
    """XLA compiles a function when that pays, whatever `experimental_compile` says."""
    options = Options(input_signature, experimental_relax_shapes, makes_variables_once=True)
    return _decorated(func, options, autograph, experimental_autograph_options)


@export("python.eager.function.defun")
def defun(
    func: Any = None,
    input_signature: Any = None,
    autograph: bool = True,
    experimental_autograph_options: Any = None,
    experimental_relax_shapes: bool = False,
) -> Any:
    options = Options(input_signature, experimental_relax_shapes, makes_variables_once=False)
    return _decorated(func, options, autograph, experimental_autograph_options)


def _decorated(func: Any, options: Options, autograph: bool, features: Any) -> Any:
    if func is None:
        return lambda func: _decorated(func, options, autograph, features)
    return Function(func, converted(func, features) if autograph else do_not_convert(func), options)


@contextlib.contextmanager
def _as_at_first_call(func: Any) -> Iterator[None]:
    """TensorFlow builds a Defun once per graph, so later calls get the variables that the first one made."""
    firsts, store = _FIRST_CALLS.of(get_default_graph()), scopes.get_variable_scope_store()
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
