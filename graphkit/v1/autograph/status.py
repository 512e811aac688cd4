"""Whether this thread converts the functions that it calls, and the log of conversions."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.v1.api import export


class _Status(threading.local):
    is_on: bool | None = None  # None outside both converted code and `do_not_convert`.
    flag: Any = None  # A tensor on which no branch is built, as a layer's call is built twice for it.

    @contextlib.contextmanager
    def having(self, **settings: Any) -> Iterator[None]:
        before = {key: getattr(self, key) for key in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(before)


current = _Status()
_verbosity: dict[str, int] = {}


@export("autograph.experimental.do_not_convert")
def do_not_convert(func: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Leaves a function as it is, with the layers and dataset functions that it uses."""
    if func is None:
        return do_not_convert

    @functools.wraps(func, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        with current.having(is_on=False):
            return func(*args, **kwargs)

    return call


@export("autograph.set_verbosity")
def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Level 1 logs which functions are converted, and level 2 their new code."""
    _verbosity.update(level=level, echo=alsologtostdout)


def log(level: int, message: Callable[[], str]) -> None:
    if level <= _verbosity.get("level", int(os.environ.get("AUTOGRAPH_VERBOSITY") or 0)):
        logging.getLogger("tensorflow").info("%s", text := message())
        if _verbosity.get("echo"):
            print(text)
