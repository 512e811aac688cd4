"""`tf_inspect` and `function_utils`: `inspect`, looking through TensorFlow's decorators."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.v1.api import export, export_value
from graphkit.v1.platform.util.decorators import unwrap

_PLAIN = "FullArgSpec currentframe getdoc getframeinfo getmembers getmodule getmro stack"
_UNWRAPPING = (
    "getfile getsource getsourcefile getsourcelines isbuiltin isclass isframe isfunction isgenerator "
    "isgeneratorfunction ismethod ismodule isroutine"
)


def _unwrapping(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return functools.wraps(function)(lambda object: function(unwrap(object)[1]))


for _name in _PLAIN.split():
    export_value(f"python.util.tf_inspect.{_name}", getattr(inspect, _name))
for _name in _UNWRAPPING.split():
    export_value(f"python.util.tf_inspect.{_name}", _unwrapping(getattr(inspect, _name)))
export_value("python.util.tf_inspect._inspect", inspect)


@export("python.util.tf_inspect.ArgSpec")
class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


@export("python.util.tf_inspect.getfullargspec")
def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    records, target = unwrap(obj)
    for record in records:
        if (spec := record.decorator_argspec) is not None:
            return spec if len(spec) > 4 else inspect.FullArgSpec._make([*spec, [], None, {}])
    # graphkit's own functions are wrapped by functools where TensorFlow's have a TFDecorator.
    if inspect.isfunction(target) and target.__globals__.get("__name__", "").startswith("graphkit."):
        # Libraries compare whole specs, and TensorFlow's have no annotations.
        return inspect.getfullargspec(inspect.unwrap(target))._replace(annotations={})
    return inspect.getfullargspec(target)


@export("python.util.tf_inspect.getargspec")
def getargspec(obj: Any) -> ArgSpec:
    if not isinstance(obj, functools.partial):
        return ArgSpec._make(getfullargspec(obj)[:4])
    spec = getargspec(obj.func)
    args = spec.args[len(obj.args) :]
    defaults = _defaults(spec) | obj.keywords
    optional = [name for name in args if name in defaults]
    if optional != args[len(args) - len(optional) :]:
        raise ValueError(f"An ArgSpec cannot describe {obj}: a required argument follows an optional one")
    return spec._replace(args=args, defaults=tuple(defaults[name] for name in optional) or None)


def _defaults(spec: Any) -> dict[str, Any]:
    return dict(zip(reversed(spec.args), reversed(spec.defaults or ())))


@export("python.util.tf_inspect.getcallargs")
def getcallargs(func: Any, /, *positional: Any, **named: Any) -> dict[str, Any]:
    """Each named parameter's value in a call. Missing arguments are left out."""
    spec = getfullargspec(func)
    if inspect.ismethod(func):
        positional = (func.__self__, *positional)
    given = dict(zip([name for name in spec.args if name not in named], positional))
    return _defaults(spec) | (spec.kwonlydefaults or {}) | given | named


def _function_of(fn: Any) -> Any:
    """The `__call__` method of a callable object, and any other callable as it is."""
    if not callable(fn):
        raise TypeError(f"Expected a function, got {fn!r}")
    return fn.__call__ if inspect.ismethod(fn.__call__) and not inspect.isclass(fn) else fn


@export("python.util.function_utils.fn_args")
def fn_args(fn: Any) -> tuple[str, ...]:
    """The names of the positional parameters that a caller can still give."""
    if isinstance(fn, functools.partial):
        return tuple(name for name in fn_args(fn.func)[len(fn.args) :] if name not in fn.keywords)
    fn = _function_of(fn)
    bound = inspect.ismethod(unwrap(fn)[1])
    return tuple(getfullargspec(fn).args[bound:])


@export("python.util.function_utils.has_kwargs")
def has_kwargs(fn: Any) -> bool:
    if isinstance(fn, functools.partial):
        return has_kwargs(fn.func)
    return getfullargspec(_function_of(fn)).varkw is not None


def _callable_target(func: Any) -> Any:
    if not callable(target := unwrap(func)[1]):
        raise ValueError(f"Argument must be callable, got {func!r}")
    return target


@export("python.util.function_utils.get_func_name")
def get_func_name(func: Any) -> str:
    func = _callable_target(func)
    if inspect.ismethod(func):
        return f"{type(func.__self__).__name__}.{func.__name__}"
    return func.__name__ if inspect.isfunction(func) else str(type(func))


@export("python.util.function_utils.get_func_code")
def get_func_code(func: Any) -> Any:
    return getattr(_function_of(_callable_target(func)), "__code__", None)
