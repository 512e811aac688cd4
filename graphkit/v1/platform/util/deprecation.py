"""Decorators with which libraries mark their own functions and arguments as deprecated."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.v1.api import export, export_value
from graphkit.v1.platform import logging
from graphkit.v1.platform.util import decorators, inspection

_Decorator = Callable[[Any], Any]
_NO_VALUE = object()

# Libraries assign to this attribute of the exported module to silence the warnings.
_SWITCH = "_PRINT_DEPRECATION_WARNINGS"
export_value(f"python.util.deprecation.{_SWITCH}", True)
_silenced = 0


def _enabled() -> bool:
    modules = (sys.modules.get(f"{top}.python.util.deprecation") for top in ("tensorflow", "graphkit"))
    return not _silenced and all(vars(module).get(_SWITCH, True) for module in modules if module)


@export("python.util.deprecation.silence")
@contextlib.contextmanager
def silence() -> Iterator[None]:
    global _silenced
    _silenced += 1
    try:
        yield
    finally:
        _silenced -= 1


def _warning(
    date: str | None, instructions: str, warn_once: bool, uses: Callable[[Any, Any, Any], list[str]]
) -> _Decorator:
    """A decorator that warns of each phrase that `uses(func, args, kwargs)` finds in a call."""
    if date is not None and not re.match(r"20\d\d-[01]\d-[0123]\d", date):
        raise ValueError(f"Date must be YYYY-MM-DD, got {date!r}")
    if not instructions:
        raise ValueError("A deprecation needs instructions for updating")
    when = f"after {date}" if date else "in a future version"

    def decorate(func: Any) -> Any:
        decorators.validate_callable(func, "deprecated")
        warned: set[str] = set()

        def warn_and_call(*args: Any, **kwargs: Any) -> Any:
            for use in uses(func, args, kwargs) if _enabled() else ():
                if not (warn_once and use in warned):
                    warned.add(use)
                    frame = sys._getframe(1)
                    logging.as_patched("warning")(
                        f"From {frame.f_code.co_filename}:{frame.f_lineno}: {use} is deprecated and will be "
                        f"removed {when}.\nInstructions for updating:\n{instructions}"
                    )
            return func(*args, **kwargs)

        return decorators.make_decorator(func, warn_and_call, "deprecated")

    return decorate


def _described(func: Any) -> str:
    return f"{getattr(func, '__qualname__', func)} (from {func.__module__})"


def _same(value: Any, other: Any) -> bool:
    """Equality that never asks an array or a tensor for its truth."""
    return value is other or isinstance(value, int | float | str) and (value == other) is True


@export("python.util.deprecation.deprecated")
def deprecated(date: str | None, instructions: str, warn_once: bool = True) -> _Decorator:
    decorate = _warning(date, instructions, warn_once, lambda func, *_: [_described(func)])

    def decorate_any(target: Any) -> Any:
        is_class = inspect.isclass(target)
        if not is_class:
            return decorate(target)
        target.__init__ = decorate(target.__init__)  # A class stays a class, for isinstance and subclasses.
        return target

    return decorate_any


@export("python.util.deprecation.deprecated_args")
def deprecated_args(
    date: str | None, instructions: str, *deprecated_arg_names_or_tuples: Any, warn_once: bool = True
) -> _Decorator:
    """Each argument is a name, or a name and the one value that is still fine."""
    if not deprecated_arg_names_or_tuples:
        raise ValueError("Specify which argument is deprecated.")
    fine: dict[str, Any] = dict(
        arg if isinstance(arg, tuple) else (arg, _NO_VALUE) for arg in deprecated_arg_names_or_tuples
    )

    def uses(func: Any, args: Any, kwargs: Any) -> list[str]:
        given = dict(zip(inspection.getfullargspec(func).args, args)) | kwargs
        names = (name for name in fine if name in given and not _same(given[name], fine[name]))
        return [f"calling {_described(func)} with {name}" for name in names]

    return _warning(date, instructions, warn_once, uses)


@export("python.util.deprecation.deprecated_arg_values")
def deprecated_arg_values(
    date: str | None, instructions: str, warn_once: bool = True, **deprecated_kwargs: Any
) -> _Decorator:
    if not deprecated_kwargs:
        raise ValueError("Specify which argument values are deprecated.")

    def uses(func: Any, args: Any, kwargs: Any) -> list[str]:
        given = inspection.getcallargs(func, *args, **kwargs)
        return [
            f"calling {_described(func)} with {name}={value}"
            for name, value in deprecated_kwargs.items()
            if _same(given.get(name, _NO_VALUE), value)
        ]

    return _warning(date, instructions, warn_once, uses)


@export("python.util.deprecation.deprecated_alias")
def deprecated_alias(deprecated_name: str, name: str, func_or_class: Any, warn_once: bool = True) -> Any:
    decorate = _warning(None, f"Use {name} instead.", warn_once, lambda *_: [f"The name {deprecated_name}"])
    if not inspect.isclass(func_or_class):
        return decorate(func_or_class)
    members = {"__init__": decorate(func_or_class.__init__), "__module__": func_or_class.__module__}
    metaclass: Any = type(func_or_class)
    return metaclass(func_or_class.__name__, (func_or_class,), members)


@export("python.util.deprecation.deprecated_endpoints")
def deprecated_endpoints(*args: str) -> _Decorator:
    return decorators.unchanged


@export("python.util.deprecation.deprecated_argument_lookup")
def deprecated_argument_lookup(new_name: str, new_value: Any, old_name: str, old_value: Any) -> Any:
    if old_value is not None and new_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'")
    return new_value if old_value is None else old_value


@export("python.util.deprecation.rewrite_argument_docstring")
def rewrite_argument_docstring(old_doc: str | None, old_argument: str, new_argument: str) -> str:
    text = (old_doc or "").replace(f"`{old_argument}`", f"`{new_argument}`")
    return text.replace(f"{old_argument}:", f"{new_argument}:")
