"""What a layer's call knows of the calls around it, and of its own parameters."""

from __future__ import annotations

import contextlib
import inspect
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple


class Call(NamedTuple):
    layer: Any = None
    inputs: Any = None
    training: Any = None
    is_frozen: bool = False  # Whether this layer, or one around it, is not trainable.
    outermost: object = None  # A token, which all the calls inside one call share.


class _Open(threading.local):
    """The innermost layer call that is open in one thread."""

    call = Call()

    @contextlib.contextmanager
    def changed(self, **fields: Any) -> Iterator[None]:
        before, self.call = self.call, self.call._replace(**fields)
        try:
            yield
        finally:
            self.call = before


current = _Open()

# The keys are weak because a method's closure can hold tensors, and through them their whole graph.
_known_parameters: weakref.WeakKeyDictionary[Any, tuple[list[str], bool]] = weakref.WeakKeyDictionary()


def parameters_of(function: Any) -> tuple[list[str], bool]:
    """A method's positional parameters after `self`, and whether it takes any keyword."""
    is_plain = inspect.isfunction(function)  # Other callables may not allow a weak reference.
    if is_plain and function in _known_parameters:
        return _known_parameters[function]
    spec = inspect.getfullargspec(inspect.unwrap(function))
    names = spec.args[1:] if spec.args[:1] == ["self"] else spec.args
    found = names + spec.kwonlyargs, spec.varkw is not None
    if is_plain:
        _known_parameters[function] = found
    return found
