"""Registers implementations under TensorFlow's names, written without the `tf.` prefix.

One name is enough: `@export("math.add")` also gives `tf.add`, `tf.compat.v1.add` and every other name
that is the same object in TensorFlow 1.15. A name that TensorFlow 1.15 lacks may be exported too,
under one of `api_packages.EXTENDED`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")

exports: dict[str, Any] = {}
"""Every registered name, in the order of registration. Values may be `Lazy`."""

finders: list[Callable[[str], Any]] = []
"""Functions that give the object for a canonical path, or None. They are asked about what no export has."""


@dataclass
class Dispatch:
    """Lets public functions take other things than tensors, with no cost to the functions behind them."""

    wrappers: dict[str, Callable[[Any], Any]] = field(default_factory=dict)  # By any name of the function.
    is_needed: bool = False  # Whether such a thing has been made.


dispatch = Dispatch()


@dataclass
class Lazy:
    """An export that is made when it is first looked up."""

    thunk: Callable[[], Any]

    @cached_property
    def value(self) -> Any:
        return self.thunk()


def export_value(name: str, value: T) -> T:
    """Registers `value` as `tf.<name>` and returns it."""
    if name.startswith(("tf.", "tensorflow.")) or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"An exported name is a dotted path with no 'tf.' in front, got {name!r}")
    known = exports.setdefault(name, value)
    if known is not value and not (isinstance(known, (str, int, Lazy)) and known == value):
        raise ValueError(f"tf.{name} is exported twice: as {_describe(known)} and as {_describe(value)}")
    return value


def export(*names: str) -> Callable[[T], T]:
    """A decorator that registers a function or class under each of `names`."""
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError('export takes one or more names, as in @export("math.add")')

    def register(value: T) -> T:
        for name in names:
            export_value(name, value)
        return value

    return register


def export_as(name: str, function: Callable[..., T], *aliases: str, doc: str = "") -> Callable[..., T]:
    """Registers a function that a factory made as `tf.<name>`, and gives it that name and a docstring."""
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__doc__ = doc or function.__doc__
    return export(name, *aliases)(function)


def export_lazy(name: str, thunk: Callable[[], Any]) -> None:
    """Registers the result of `thunk()` as `tf.<name>`, for values that need a heavy import."""
    export_value(name, Lazy(thunk))


def export_family(finder: Callable[[str], T]) -> Callable[[str], T]:
    """Registers a function that makes a whole family of names on demand."""
    finders.append(finder)
    return finder


def _describe(value: Any) -> str:
    value = value.thunk if isinstance(value, Lazy) else value
    return f"{value.__module__}.{value.__qualname__}" if hasattr(value, "__qualname__") else repr(value)
