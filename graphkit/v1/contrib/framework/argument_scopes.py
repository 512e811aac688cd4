"""`arg_scope`: default keyword arguments for chosen functions, within a block."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Iterator
from typing import Any

from graphkit.v1.api import export

_stack: list[dict[str, dict[str, Any]]] = [{}]
_optional_parameters: dict[str, tuple[str, ...]] = {}


@export("contrib.framework.current_arg_scope")
def current_arg_scope() -> dict[str, dict[str, Any]]:
    return _stack[-1]


@export("contrib.slim.arg_scope_func_key")
def arg_scope_func_key(op: Any) -> str:
    return getattr(op, "_key_op", None) or str(op)


@export("contrib.framework.has_arg_scope")
def has_arg_scope(func: Any) -> bool:
    return arg_scope_func_key(func) in _optional_parameters


def _known_key(func: Any) -> str:
    if not has_arg_scope(func):
        raise ValueError(f"{getattr(func, '__name__', func)} is not decorated with @add_arg_scope")
    return arg_scope_func_key(func)


@export("contrib.framework.arg_scoped_arguments")
def arg_scoped_arguments(func: Any) -> tuple[str, ...]:
    return _optional_parameters[_known_key(func)]


@export("contrib.framework.add_arg_scope")
def add_arg_scope(func: Any) -> Any:
    """Lets `arg_scope` give the function defaults."""
    key, parameters = arg_scope_func_key(func), inspect.signature(func).parameters.values()
    _optional_parameters[key] = tuple(p.name for p in parameters if p.default is not p.empty)

    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**current_arg_scope().get(key, {}), **kwargs})

    vars(with_defaults)["_key_op"] = key
    return with_defaults


@export("contrib.framework.arg_scope")
@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[str, dict[str, Any]]]:
    """A block in which the listed layer functions have other default arguments.

    Adds defaults for a list of functions, or goes back to a scope that an earlier block gave.
    """
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError(f"An arg_scope that is entered again takes no arguments, got {sorted(kwargs)}")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        scope = dict(current_arg_scope())
        for key in map(_known_key, list_ops_or_scope):
            scope[key] = {**scope.get(key, {}), **kwargs}
    else:
        raise TypeError(f"arg_scope takes a list of functions or an earlier scope, not {list_ops_or_scope!r}")
    _stack.append(scope)
    try:
        yield scope
    finally:
        _stack.pop()
