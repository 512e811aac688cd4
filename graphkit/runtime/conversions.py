"""Users' classes that a session may fetch or feed, and the tensors that stand behind them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Conversion(NamedTuple):
    fetch: Callable[[Any], Any]  # Gives the tensors, and the function that makes a result of their values.
    feed: Callable[[Any, Any], Any] | None  # Gives (tensor, value) pairs.


_registered: dict[type, Conversion] = {}


def register_session_run_conversion_functions(
    tensor_type: type,
    fetch_function: Any,
    feed_function: Any = None,
    feed_function_for_partial_run: Any = None,
) -> None:
    if known := next((kind for kind in _registered if issubclass(kind, tensor_type)), None):
        raise ValueError(f"Sessions already know how to fetch {tensor_type}, as {known} was registered")
    _registered[tensor_type] = Conversion(fetch_function, feed_function)


def conversion_for(value: Any) -> Conversion | None:
    return next((_registered[kind] for kind in reversed(_registered) if isinstance(value, kind)), None)
