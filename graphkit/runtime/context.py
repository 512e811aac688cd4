"""What the steps of one session share."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

from graphkit.runtime import settings
from graphkit.runtime.store import Store

Env = dict[Any, Any]
"""The values of one run, by tensor."""


class _Clock(threading.local):
    deadline: float | None = None


class Context:
    def __init__(self, session: Any, program: Callable[..., Any]) -> None:
        self.session = weakref.proxy(session)
        self.store = Store()
        self.settings = settings.current
        self.clock = _Clock()
        self.warned: set[Any] = set()
        self._program = program

    def program(self, *args: Any, **kwargs: Any) -> Any:
        """A `Program`, for steps that hold programs of their own."""
        return self._program(self, *args, **kwargs)

    @cached_property
    def placement(self) -> Any:
        from graphkit.runtime.placement import Placement  # Imports JAX.

        return Placement(self.settings)
