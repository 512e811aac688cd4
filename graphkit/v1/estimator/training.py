"""`train_and_evaluate`, and the hooks that stop a training by its evaluations."""

from __future__ import annotations

import dataclasses
import operator
import os
from collections.abc import Callable
from typing import Any

from graphkit.graph.errors import user_line
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.estimator import metrics
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.estimator.exporting import Exporter
from graphkit.v1.estimator.spec import checked
from graphkit.v1.monitoring import termination
from graphkit.v1.monitoring.hooks import CheckpointSaverListener, StepHook
from graphkit.v1.monitoring.protocol import SecondOrStepTimer, SessionRunContext, SessionRunValues
from graphkit.v1.platform import logging


def _check_input(input_fn: Any, steps: int | None) -> None:
    if not callable(input_fn):
        raise TypeError(f"input_fn must be callable, not {input_fn!r:.200} (at {user_line()})")
    if steps is not None and steps <= 0:
        raise ValueError(f"The number of steps must be positive, but is {steps} (at {user_line()})")


@export("estimator.TrainSpec")
@dataclasses.dataclass
class TrainSpec:
    input_fn: Callable[..., Any]
    max_steps: int | None = None
    hooks: Any = None

    def __post_init__(self) -> None:
        _check_input(self.input_fn, self.max_steps)
        self.hooks = tuple(checked(self.hooks))

    _replace = dataclasses.replace


@export("estimator.EvalSpec")
@dataclasses.dataclass
class EvalSpec:
    """As in TensorFlow, `start_delay_secs` does not apply to a run in one process."""

    input_fn: Callable[..., Any]
    steps: int | None = 100
    name: str | None = None
    hooks: Any = None
    exporters: Any = None
    start_delay_secs: float = 120
    throttle_secs: float = 600

    def __post_init__(self) -> None:
        _check_input(self.input_fn, self.steps)
        self.hooks = tuple(checked(self.hooks))
        given = [self.exporters] if isinstance(self.exporters, Exporter) else self.exporters
        self.exporters = tuple(checked(given, Exporter))
        if len({exporter.name for exporter in self.exporters}) < len(self.exporters):
            raise ValueError(f"Each exporter needs a name of its own (at {user_line()})")

    _replace = dataclasses.replace


class _Evaluator(CheckpointSaverListener):
    """Evaluates and exports new checkpoints, as often as the throttle allows, and always the last."""

    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._timer = SecondOrStepTimer(every_secs=spec.throttle_secs)
        self._started = False  # The first checkpoint is written before any step.
        self.outcome: tuple[Any, Any] = (None, None)

    def after_save(self, session: Any, global_step_value: int) -> None:
        if self._started and self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        self._started = True

    def end(self, session: Any, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        if termination.requested():
            return
        self._timer.update_last_triggered_step(step)
        estimator, spec, path = self._estimator, self._spec, self._estimator.latest_checkpoint()
        results = estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, path, spec.name)
        final = self._max_steps is not None and step >= self._max_steps
        base = os.path.join(estimator.model_dir, "export")
        exports = [
            exporter.export(
                estimator=estimator,
                export_path=os.path.join(base, exporter.name),
                checkpoint_path=path,
                eval_result=results,
                is_the_final_export=final,
            )
            for exporter in spec.exporters
        ]
        self.outcome = results, exports


@export("estimator.train_and_evaluate")
def train_and_evaluate(estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec) -> tuple[Any, Any]:
    """The last evaluation's results and exports."""
    for given, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        checked([given], kind)
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    estimator.train(
        train_spec.input_fn, train_spec.hooks, max_steps=train_spec.max_steps, saving_listeners=[evaluator]
    )
    return evaluator.outcome


class _EarlyStopping(StepHook):
    def __init__(self, should_stop: Callable[[], Any], timer: SecondOrStepTimer) -> None:
        self._should_stop, self._timer = should_stop, timer

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results["after"]
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if cluster.anyone(bool(self._should_stop())):
                logging.info("Stopping early, at step %d.", step)
                run_context.request_stop()


@export("estimator.experimental.make_early_stopping_hook", "contrib.estimator.make_early_stopping_hook")
def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], Any],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StepHook:
    return _EarlyStopping(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _history(
    estimator: Estimator, folder: str | None, metric: str, min_steps: int
) -> list[tuple[int, float]]:
    results = metrics.read_results(metrics.event_files(folder or estimator.eval_dir()))
    return [(step, values[metric]) for step, values in results.items() if step >= min_steps]


def _stop_beyond(name: str, beyond: Callable[[float, float], bool]) -> None:
    @export(f"estimator.experimental.{name}", f"contrib.estimator.{name}")
    def hook(
        estimator: Estimator,
        metric_name: str,
        threshold: float,
        eval_dir: str | None = None,
        min_steps: int = 0,
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> StepHook:
        def crossed() -> bool:
            return any(
                beyond(value, threshold) for _, value in _history(estimator, eval_dir, metric_name, min_steps)
            )

        return make_early_stopping_hook(estimator, crossed, run_every_secs, run_every_steps)


def _stalled(history: list[tuple[int, float]], better: Callable[[float, float], bool], patience: int) -> bool:
    best = None
    for step, value in history:
        if best is None or better(value, best[1]):
            best = step, value
        if step - best[0] >= patience:
            return True
    return False


_stop_beyond("stop_if_higher_hook", operator.gt)
_stop_beyond("stop_if_lower_hook", operator.lt)


@export("estimator.experimental.stop_if_no_increase_hook", "contrib.estimator.stop_if_no_increase_hook")
def stop_if_no_increase_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StepHook:
    def stalled() -> bool:
        return _stalled(
            _history(estimator, eval_dir, metric_name, min_steps), operator.gt, max_steps_without_increase
        )

    return make_early_stopping_hook(estimator, stalled, run_every_secs, run_every_steps)


@export("estimator.experimental.stop_if_no_decrease_hook", "contrib.estimator.stop_if_no_decrease_hook")
def stop_if_no_decrease_hook(
    estimator: Estimator,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: str | None = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> StepHook:
    def stalled() -> bool:
        return _stalled(
            _history(estimator, eval_dir, metric_name, min_steps), operator.lt, max_steps_without_decrease
        )

    return make_early_stopping_hook(estimator, stalled, run_every_secs, run_every_steps)
