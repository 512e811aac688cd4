"""What a hook is, and what it is given."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from graphkit.graph.errors import user_line
from graphkit.runtime import cluster
from graphkit.v1.api import export


@export("train.SessionRunArgs")
class SessionRunArgs(NamedTuple):
    """What a hook adds to a run."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


@export("train.SessionRunValues")
class SessionRunValues(NamedTuple):
    results: Any
    options: Any
    run_metadata: Any


@export("train.SessionRunContext")
class SessionRunContext:
    def __init__(self, original_args: SessionRunArgs, session: Any) -> None:
        self.original_args = original_args
        self.session = session
        self.stop_requested = False

    def request_stop(self) -> None:
        self.stop_requested = True


@export("train.SessionRunHook")
class SessionRunHook:
    """Extends every `run` of a monitored session."""

    def begin(self) -> None:
        """Called while the graph can still be changed."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called once the variables have values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Gives what to fetch and feed beside the caller's own."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Gets the values that `before_run` asked for."""

    def end(self, session: Any) -> None:
        """Called before the session closes, unless an error other than the end of the input closes it."""


@export("train.SecondOrStepTimer")
class SecondOrStepTimer:
    """Is due at first, and then after so many seconds or so many steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError(
                f"Give an interval either in seconds or in steps, not {every_secs} and {every_steps} "
                f"(at {user_line()})"
            )
        self._every_secs: Any = every_secs
        self._every_steps = every_steps
        self.reset()

    def reset(self) -> None:
        self._last_triggered_step: Any = None
        self._last_triggered_time = 0.0
        self._poll = cluster.Poll(min(1.0, (self._every_secs or 0) / 10))

    def should_trigger_for_step(self, step: int) -> bool:
        if self._last_triggered_step is None:
            return True
        if step == self._last_triggered_step:
            return False
        if self._every_steps is None:
            return self._poll.anyone(time.time() >= self._last_triggered_time + self._every_secs)
        return bool(step >= self._last_triggered_step + self._every_steps)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """The seconds and the steps since the last time, or Nones the first time."""
        then, last = self._last_triggered_time, self._last_triggered_step
        self._last_triggered_time, self._last_triggered_step = time.time(), step
        return (None, None) if last is None else (self._last_triggered_time - then, step - last)

    def last_triggered_step(self) -> int | None:
        return self._last_triggered_step
