"""Hooks that watch an Estimator while it trains."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.monitoring.hooks import StopAtStepHook
from graphkit.v1.monitoring.protocol import SessionRunHook
from graphkit.v1.saving.saver import Saver


@export("estimator.experimental.InMemoryEvaluatorHook")
class InMemoryEvaluatorHook(SessionRunHook):
    """Evaluates the variables as they are: at the start, every so many steps, and at the end."""

    def __init__(
        self,
        estimator: Estimator,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: Any = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        if every_n_iter is None or every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, but is {every_n_iter}")
        self._evaluate = lambda path: estimator.evaluate(input_fn, steps, hooks, path, name)
        self._every = every_n_iter

    def begin(self) -> None:
        self._saver, self._runs = Saver(max_to_keep=None), 0

    def after_create_session(self, session: Any, coord: Any) -> None:
        self.end(session)

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self._runs += 1
        if self._runs % self._every == 0:
            self.end(run_context.session)

    def end(self, session: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "now")
            self._evaluate(self._saver.save(session, path, write_meta_graph=False, write_state=False))


@export("estimator.experimental.make_stop_at_checkpoint_step_hook")
def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> SessionRunHook:
    """Only a worker that is not the chief would wait for the checkpoint, and there is none."""
    return StopAtStepHook(last_step=last_step)
