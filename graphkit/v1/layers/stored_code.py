"""Python functions in configurations. Stored code is loaded only with the user's explicit consent."""

from __future__ import annotations

import base64
import contextlib
import contextvars
import marshal
import sys
import types
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER
from typing import Any

import numpy as np

from graphkit.v1 import api
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.platform.old_numpy import helpers as old_numpy

_MARK = b"\0graphkit\0"
"""Follows the marshalled code, before this Python's bytecode version and the function's name."""

_PURE_MODULES = {
    "graphkit.v1.layers.activations",
    *(f"graphkit.v1.nn.{name}" for name in ("activations", "normalization")),
    *(f"graphkit.v1.tensors.{name}" for name in ("arithmetic", "arrays", "linalg", "math", "reductions")),
}
"""Modules whose functions only compute, so that a configuration may name them without consent."""

_consent = contextvars.ContextVar("consent", default=False)


@contextlib.contextmanager
def allowing_stored_code(allowed: bool = True) -> Iterator[None]:
    """Within the block, configurations may load the Python code that they hold."""
    token = _consent.set(allowed or _consent.get())
    try:
        yield
    finally:
        _consent.reset(token)


@export("keras.config.enable_unsafe_deserialization")
def enable_unsafe_deserialization() -> None:
    """Let configurations load the Python code that they hold, from now on in this thread."""
    _consent.set(True)


class _LiveCode(str):
    """Encoded code that still knows its function, so a configuration that was never stored loads none."""

    function: Any


def dump_function(function: Any) -> tuple[Any, str, str | None]:
    """A function as a configuration holds it: the value, its kind and its module."""
    if not callable(function):
        return function, "raw", None
    if not isinstance(function, types.FunctionType) or function.__module__.startswith("graphkit."):
        if not hasattr(function, "__name__"):
            raise ValueError(f"Cannot serialize {function!r}: wrap it in a plain function")
        return function.__name__, "function", function.__module__
    data = marshal.dumps(function.__code__) + _MARK + MAGIC_NUMBER + function.__name__.encode()
    code = _LiveCode(base64.encodebytes(data).decode())
    code.function = function
    closure = function.__closure__ and tuple(cell.cell_contents for cell in function.__closure__)
    return (code, function.__defaults__, closure), "lambda", function.__module__


def _named(name: str, module: str | None, custom: dict[str, Any]) -> Any:
    """A function stored by name: the user's, or a public tensor function of the API."""
    known = {}
    if module in _PURE_MODULES:
        for value in api.exports.values():
            if isinstance(value, types.FunctionType) and value.__module__ == module:
                known[value.__name__] = value
    return serialization.deserialize_keras_object(name, known, custom, "function in a Lambda layer")


def load_function(stored: Any, kind: str, module: str | None, key: str, custom: dict[str, Any]) -> Any:
    """The inverse of `dump_function`. A custom object named `key`, or as the function was, replaces it."""
    if kind == "raw":
        return stored
    if callable(custom.get(key)):
        return custom[key]
    if kind == "function":
        return _named(stored, module, custom)
    if kind != "lambda":
        raise TypeError(f"Unknown function type: {kind!r}")
    code, defaults, closure = (stored, None, None) if isinstance(stored, str) else stored
    if isinstance(code, _LiveCode):
        return code.function
    data, marked, trailer = base64.decodebytes(code.encode()).rpartition(_MARK)
    name = trailer[len(MAGIC_NUMBER) :].decode(errors="replace") if marked else None
    if name in custom:
        return custom[name]
    instead = f"pass the function yourself, as custom_objects={{{key!r}: function}}"
    if not (marked and trailer.startswith(MAGIC_NUMBER)):
        raise ValueError(
            f"The Lambda function {key!r} is stored as bytecode of another Python or of TensorFlow, which "
            f"cannot run here even with safe_mode=False: {instead}."
        )
    if not _consent.get():
        raise ValueError(
            f"The Lambda function {key!r} is stored as Python code, which could do anything when it runs. "
            "If you trust its source, load it with safe_mode=False, or call "
            f"tf.keras.config.enable_unsafe_deserialization() first; or {instead}."
        )
    names = {**getattr(sys.modules.get(module or ""), "__dict__", {}), **custom}
    names.setdefault("tf", sys.modules["graphkit"])
    names.setdefault("K", sys.modules["graphkit"].keras.backend)
    names.setdefault("np", np)
    names[old_numpy.NAME] = old_numpy  # The code may have been rewritten by `graphkit run`.
    cells = closure and tuple(types.CellType(value) for value in closure)
    return types.FunctionType(marshal.loads(data), names, None, defaults and tuple(defaults), cells)


@export("python.keras.utils.generic_utils.func_dump")
def func_dump(func: Any) -> Any:
    stored, kind, _ = dump_function(func)
    if kind != "lambda":
        raise ValueError(f"Cannot store the code of {func!r}: wrap it in a plain function")
    return stored


@export("python.keras.utils.generic_utils.func_load")
def func_load(code: Any, defaults: Any = None, closure: Any = None, globs: Any = None) -> Any:
    stored = (code, defaults, closure) if isinstance(code, str) else code
    scope = {**serialization.get_custom_objects(), **(globs or {})}
    return load_function(stored, "lambda", None, "<function>", scope)
