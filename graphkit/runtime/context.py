"""What the steps of one session share."""

from __future__ import annotations

import copy
import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from graphkit.runtime import settings
from graphkit.runtime.devices import Devices
from graphkit.runtime.store import Store

Env = dict[Any, Any]
"""The values of one run, by tensor."""
UNFINISHED = "unfinished"
"""The key, in a run on several devices, of a function per segment that has not been waited for yet."""


class _Clock(threading.local):
    deadline: float | None = None


class Context:
    def __init__(self, session: Any, config: Any, program: Callable[..., Any]) -> None:
        self.session = weakref.proxy(session)
        self.store = Store()
        self.settings = settings.current
        self.devices = Devices(self.settings, config)
        self.clock = _Clock()
        self.warned: set[Any] = set()
        self._program = program

    def program(self, *args: Any, **kwargs: Any) -> Any:
        """A `Program`, for steps that hold programs of their own."""
        return self._program(self, *args, **kwargs)

    def for_input(self) -> Context:
        """For the work of input pipelines, which runs in NumPy wherever they can.

        Its shapes often vary, and a compiled call would queue behind the step that it is feeding.
        """
        context = copy.copy(self)
        context.settings = replace(self.settings, engine="numpy")
        return context
