"""What the steps of one session share."""

from __future__ import annotations

import contextlib
import copy
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from graphkit.backends.native import library
from graphkit.compiler.ir import Node
from graphkit.graph import errors
from graphkit.runtime import cluster, lifetime, settings
from graphkit.runtime.devices import Devices
from graphkit.runtime.policy import Conditions
from graphkit.runtime.store import Store


class Clock(threading.local):
    deadline: float | None = None  # The `time.monotonic()` by which this thread's run must end.

    def remaining(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.monotonic()

    def check(self) -> None:
        if self.deadline is not None and self.remaining() < 0:
            raise errors.DeadlineExceededError.of("Timed out in a loop")

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """For a compile, which a time limit that was chosen for TensorFlow leaves no time for."""
        start = time.monotonic()
        try:
            yield
        finally:
            if self.deadline is not None:
                self.deadline += time.monotonic() - start


class Context:
    def __init__(self, session: object, config: Any) -> None:
        self.session: Any = weakref.proxy(session)
        self.store = self.resources = Store()  # They differ for a session that shares the eager variables.
        self._config = config
        self.devices = Devices(settings.current, config)
        self.bfloat16 = settings.current.bfloat16
        self.clock = Clock()
        self.warned: set[str] = set()
        self._engine, self._lenient = settings.current.engine, settings.current.lenient_indices

    @cached_property
    def _conditions(self) -> Conditions:
        devices, has_executor = self.devices, self._engine != "numpy" and library.load() is not None
        is_on_cpu = lifetime.is_forked or devices.is_cpu
        return Conditions(self._engine, devices.is_data_parallel, cluster.size, has_executor, is_on_cpu)

    @property
    def conditions(self) -> Conditions:
        return replace(self._conditions, is_forked=True) if lifetime.is_forked else self._conditions

    def leniency(self) -> Callable[[Node], bool] | None:
        """Tells the nodes that take any index, as those on a GPU do. None if there are none."""
        if self._lenient is None:
            return None if self._conditions.is_on_cpu else self.devices.is_on_gpu
        return (lambda node: True) if self._lenient else None

    def follow_settings(self) -> None:
        """Starts to share batches among devices, if sessions made from now on do. Variables are kept."""
        devices = Devices(settings.current, self._config)
        if devices.is_data_parallel and not self.devices.is_data_parallel:
            self.devices = devices
            vars(self).pop("_conditions", None)
            self.session.graph.edits += 1  # So that its steps are planned again.

    def given(self, **conditions: Any) -> Context:
        """The same under other conditions."""
        context = copy.copy(self)
        context._conditions = replace(self._conditions, **conditions)
        return context

    def for_input(self) -> Context:
        return self.given(is_input=True)
