"""Monitors, which came before hooks, and the hook that runs them."""

from __future__ import annotations

import copy
import time
from collections.abc import Sequence
from typing import Any

from graphkit.graph.graph import get_default_graph
from graphkit.v1.api import export
from graphkit.v1.monitoring.protocol import SessionRunArgs, SessionRunHook
from graphkit.v1.platform import logging
from graphkit.v1.platform.util.inspection import fn_args
from graphkit.v1.train.global_step import get_global_step

_MODULE = "contrib.learn.monitors"


@export(f"{_MODULE}.BaseMonitor")
class BaseMonitor:
    """`step_begin` gives the tensors to fetch, and `step_end` whether to stop."""

    _estimator: Any = None
    _max_steps: int | None = None

    @property
    def run_on_all_workers(self) -> bool:
        return False

    def set_estimator(self, estimator: Any) -> None:
        if estimator is None:
            raise ValueError("A monitor needs an estimator, not None")
        self._estimator = estimator

    def begin(self, max_steps: int | None = None) -> None:
        self._max_steps = max_steps

    def end(self, session: Any = None) -> None:
        self._max_steps = None

    def epoch_begin(self, epoch: int) -> None:
        pass

    def epoch_end(self, epoch: int) -> None:
        pass

    def step_begin(self, step: int) -> list[Any]:
        return []

    def step_end(self, step: int, output: Any) -> bool:
        return False

    def post_step(self, step: int, session: Any) -> None:
        pass


@export(f"{_MODULE}.EveryN")
class EveryN(BaseMonitor):
    """Calls a subclass's `every_n_*` methods in the first steps, and then at intervals."""

    def __init__(self, every_n_steps: int = 100, first_n_steps: int = 1) -> None:
        self._every_n_steps, self._first_n_steps = every_n_steps, first_n_steps
        self._last_due, self._is_due = 0, False
        self._last_step: int | None = None

    def every_n_step_begin(self, step: int) -> list[Any]:
        return []

    def every_n_step_end(self, step: int, outputs: Any) -> bool:
        return False

    def every_n_post_step(self, step: Any, session: Any) -> None:
        pass

    def step_begin(self, step: int) -> list[Any]:
        waits = self._first_n_steps < step < self._last_due + self._every_n_steps
        self._is_due = not waits or step == self._max_steps
        return self.every_n_step_begin(step) if self._is_due else []

    def step_end(self, step: int, output: Any) -> bool:
        return self._is_due and self.every_n_step_end(step, output)

    def post_step(self, step: int, session: Any) -> None:
        self._last_step = step
        if self._is_due:
            self.every_n_post_step(step, session)
            self._last_due = step

    def end(self, session: Any = None) -> None:
        super().end(session)
        if self._last_step != self._last_due:
            self.every_n_post_step(self._last_step, session)


@export(f"{_MODULE}.ValidationMonitor")
class ValidationMonitor(EveryN):
    """Evaluates each new checkpoint, and can stop once a metric has not improved for some steps."""

    def __init__(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        batch_size: Any = None,
        eval_steps: int | None = None,
        every_n_steps: int = 100,
        metrics: Any = None,
        hooks: Any = None,
        early_stopping_rounds: int | None = None,
        early_stopping_metric: str = "loss",
        early_stopping_metric_minimize: bool = True,
        name: str | None = None,
        check_interval_secs: float | None = 5,
    ) -> None:
        super().__init__(every_n_steps, first_n_steps=-1)
        if input_fn is None or any(value is not None for value in (x, y, batch_size, metrics)):
            raise ValueError("A tf.estimator.Estimator takes input_fn, and not x, y, batch_size or metrics")
        self.input_fn, self.eval_steps, self.hooks, self.name = input_fn, eval_steps, hooks, name
        self.early_stopping_rounds, self.early_stopping_metric = early_stopping_rounds, early_stopping_metric
        self.early_stopping_metric_minimize = early_stopping_metric_minimize
        self.early_stopped = False
        self.best_step: Any = None
        self.best_value: Any = None
        self.best_metrics: Any = None
        self._interval, self._next_look = check_interval_secs or 0, 0.0
        self._evaluated = None

    def every_n_step_end(self, step: int, outputs: Any) -> bool:
        if time.time() < self._next_look:
            return False
        self._next_look = time.time() + self._interval
        if (latest := self._estimator.latest_checkpoint()) in (None, self._evaluated):
            return False
        self._evaluated = latest
        results = self._estimator.evaluate(self.input_fn, self.eval_steps, self.hooks, name=self.name)
        logging.info("Validation at step %d: %s", step, results)
        if self.early_stopping_rounds is None:
            return False
        if self.early_stopping_metric not in results:
            raise ValueError(f"There is no metric {self.early_stopping_metric!r} among {sorted(results)}")
        value, sign = results[self.early_stopping_metric], 1 if self.early_stopping_metric_minimize else -1
        if self.best_value is None or sign * value < sign * self.best_value:
            self.best_step, self.best_value, self.best_metrics = step, value, copy.deepcopy(results)
        self.early_stopped = bool(step - self.best_step >= self.early_stopping_rounds)
        return self.early_stopped


@export(f"{_MODULE}.RunHookAdapterForMonitors")
class RunHookAdapterForMonitors(SessionRunHook):
    def __init__(self, monitors: Sequence[BaseMonitor]) -> None:
        self._monitors = monitors

    def begin(self) -> None:
        self._graph, self._counter = get_default_graph(), get_global_step()
        for monitor in self._monitors:
            monitor.begin(max_steps=None)

    def before_run(self, run_context: Any) -> SessionRunArgs:
        self._step = run_context.session.run(self._counter) + 1
        wanted = [item for monitor in self._monitors for item in monitor.step_begin(self._step) or ()]
        named = lambda item: f"{item}:0" if isinstance(item, str) and ":" not in item else item
        self._wanted = wanted
        return SessionRunArgs([self._graph.as_graph_element(named(item)) for item in wanted])

    def after_run(self, run_context: Any, run_values: Any) -> None:
        outputs = dict(zip(self._wanted, run_values.results))
        if any([monitor.step_end(self._step, outputs) for monitor in self._monitors]):
            run_context.request_stop()
        for monitor in self._monitors:
            monitor.post_step(self._step, run_context.session)

    def end(self, session: Any) -> None:
        for monitor in self._monitors:
            monitor.end(**{"session": session} if "session" in fn_args(monitor.end) else {})


@export(f"{_MODULE}.replace_monitors_with_hooks")
def replace_monitors_with_hooks(monitors_or_hooks: Any, estimator: Any) -> list[SessionRunHook]:
    hooks, monitors = [], []
    for item in monitors_or_hooks or ():
        if isinstance(item, SessionRunHook):
            hooks.append(item)
        elif estimator.config.is_chief or item.run_on_all_workers:
            item.set_estimator(estimator)
            monitors.append(item)
    return [*hooks, RunHookAdapterForMonitors(monitors)] if monitors else hooks
