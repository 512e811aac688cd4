"""What rewritten old code calls, to have `array.tostring()` and to use an array of one element as a number.

`rewriting` says where it is called. Keras's files store the bytecode of Lambda layers, so `NAME` and the
functions here are part of that format: add to them, and change none.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import ndarray

NAME = "__old_numpy__"
"""The built-in name under which rewritten code finds this module."""

_OF_SEQUENCES = ("dist", "fsum", "prod", "sumprod")
MATH = [x for name, x in vars(math).items() if callable(x) and name[0] != "_" and name not in _OF_SEQUENCES]
_CONVERTERS = {id(function): function for function in (float, int, complex, np.arange, time.sleep, *MATH)}


def _as_scalar(array: ndarray) -> ndarray:
    """A masked array still converts by itself."""
    is_plain = type(array).__float__ is ndarray.__float__
    return np.asarray(array).reshape(()) if is_plain and array.size == 1 else array


def with_tostring(value: Any) -> Any:
    if (value is ndarray or isinstance(value, ndarray | np.generic)) and not hasattr(value, "tostring"):
        return SimpleNamespace(tostring=value.tobytes)
    return value


def is_converter(function: Any) -> bool:
    return id(function) in _CONVERTERS


def number(function: Any, value: Any) -> Any:
    """An argument for `function`, which may be the user's own under the name of a built-in one."""
    if isinstance(value, ndarray) and is_converter(function):
        return _as_scalar(value)
    return value


def numbers(function: Any, values: Any) -> Any:
    """The second argument of `map`."""
    return (number(function, x) if isinstance(x, ndarray) else x for x in values)


def converter(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with `number` for each of its arguments."""
    return lambda *args, **kwargs: function(*[number(function, x) for x in args], **kwargs)


def item(container: Any, value: Any) -> Any:
    """A value to store. A list, or an array of objects, keeps an array whole."""
    if isinstance(value, ndarray) and isinstance(container, ndarray) and container.dtype.kind in "iufc":
        return _as_scalar(value)
    return value


class _Items:
    __slots__ = ("array",)
    array: ndarray

    def __getitem__(self, index: Any) -> Any:
        return self.array[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.array[index] = item(self.array, value) if isinstance(value, ndarray) else value


def items(container: Any) -> Any:
    if not isinstance(container, ndarray):
        return container
    wrapped = _Items()
    wrapped.array = container
    return wrapped


class _Formatted:
    """An array of one element, which is a number for `%f` and `%d`, and an array for `%s` and `%r`."""

    def __init__(self, array: ndarray) -> None:
        self._array = array

    def __float__(self) -> float:
        return float(_as_scalar(self._array))

    def __int__(self) -> int:
        return int(_as_scalar(self._array))

    def __str__(self) -> str:
        return str(self._array)

    def __repr__(self) -> str:
        return repr(self._array)


def _formatted(value: Any) -> Any:
    return _Formatted(value) if isinstance(value, ndarray) and value.ndim and value.size == 1 else value


def to_format(values: Any) -> Any:
    """The right side of `%`."""
    if type(values) is dict:
        return {key: _formatted(value) for key, value in values.items()}
    return tuple(map(_formatted, values)) if type(values) is tuple else _formatted(values)


class _Template:
    def __init__(self, text: str) -> None:
        self._text = text

    def __mod__(self, values: Any) -> Any:
        try:
            return self._text % values
        except TypeError:
            pass
        return self._text % to_format(values)


def template(value: Any) -> Any:
    """The left side of `%`."""
    return _Template(value) if type(value) is str else value
