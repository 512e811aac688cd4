"""Monitored sessions: a session with hooks, queue runners, and a tidy start and end."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any, Self

from graphkit.graph import errors
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, get_users_graph
from graphkit.v1.api import export, export_value
from graphkit.v1.monitoring import termination, wrappers
from graphkit.v1.monitoring.hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from graphkit.v1.monitoring.preparation import (
    ChiefSessionCreator,
    Scaffold,
    SessionCreator,
    WorkerSessionCreator,
)
from graphkit.v1.monitoring.wrappers import CoordinatedCreator, Hooks, RecoverableSession

USE_DEFAULT: Any = export_value("python.training.monitored_session.USE_DEFAULT", object())
_HookedSession = wrappers.HookedSession


class _StepContext:
    """What a step function gets: the bare session, and the run that has the hooks."""

    def __init__(self, session: Any, run_with_hooks_fn: Callable[..., Any]) -> None:
        self.session, self.run_with_hooks = session, run_with_hooks_fn

    def request_stop(self) -> None:
        raise StopIteration("The step function asked to stop.")


@export("python.training.monitored_session._MonitoredSession")
class _MonitoredSession:
    StepContext = _StepContext

    def __init__(
        self,
        session_creator: SessionCreator | None,
        hooks: Hooks | None,
        should_recover: bool,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._hooks, graph = list(hooks or ()), get_users_graph()
        for hook in self._hooks:
            hook.begin()
        self._saves = any(isinstance(hook, CheckpointSaverHook) for hook in self._hooks)
        with contextlib.ExitStack() as cleanup:
            if not graph.finalized:
                cleanup.callback(graph._unsafe_unfinalize)
            self._coordinated_creator = creator = CoordinatedCreator(
                session_creator or ChiefSessionCreator(), self._hooks, stop_grace_period_secs
            )
            self._sess: Any = RecoverableSession(creator) if should_recover else creator.create_session()
            if self._saves:
                cleanup.enter_context(termination.deferred())
            cleanup.callback(self._close_layer, self._sess)
            self._cleanup = cleanup.pop_all()

    def _close_layer(self, layer: Any) -> None:
        self._sess = self._coordinated_creator.tf_sess = self._coordinated_creator.coord = None
        layer.close()

    def _tf_sess(self) -> Any:
        return self._coordinated_creator.tf_sess

    def _is_closed(self) -> bool:
        return self._sess is None

    def _open_layer(self) -> Any:
        if self._sess is None:
            raise RuntimeError(f"This monitored session is already closed (at {user_line()})")
        return self._sess

    @property
    def graph(self) -> Graph | None:
        return self._sess and self._tf_sess().graph

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        results = self._open_layer().run(fetches, feed_dict, options, run_metadata)
        self._obey_termination()
        return results

    def _obey_termination(self) -> None:
        if self._saves and termination.requested(at_every_step=True):
            self.close()

    def run_step_fn(self, step_fn: Callable[[_StepContext], Any]) -> Any:
        """Calls `step_fn(step_context)`, and after an interruption calls it again from its start."""
        if list(inspect.signature(step_fn).parameters) not in (["step_context"], ["self", "step_context"]):
            raise ValueError(f"`step_fn` must have one parameter, named `step_context` (at {user_line()})")
        layer = self._open_layer()

        def step(inner: Any) -> Any:
            return step_fn(self.StepContext(self._tf_sess(), inner.run))

        recovers = isinstance(layer, RecoverableSession)
        result = layer.persist(lambda: step(layer._sess)) if recovers else step(layer)
        self._obey_termination()
        return result

    def should_stop(self) -> bool:
        return self._sess is None or self._sess.should_stop()

    def close(self) -> None:
        self._open_layer()
        with self._cleanup:
            for hook in self._hooks:
                hook.end(self._tf_sess())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        """The end of the input is no error."""
        finished = kind in (None, errors.OutOfRangeError, StopIteration)
        if finished and self._sess is not None:
            self.close()
        self._cleanup.close()
        return finished


@export("train.MonitoredSession")
class MonitoredSession(_MonitoredSession):
    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Hooks | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        super().__init__(session_creator, hooks, True, stop_grace_period_secs)


@export("train.SingularMonitoredSession")
class SingularMonitoredSession(_MonitoredSession):
    """A monitored session that never starts again, and so can show its bare session."""

    def __init__(
        self,
        hooks: Hooks | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, False, stop_grace_period_secs)

    def raw_session(self) -> Any:
        return self._tf_sess()


def _interval(secs: Any, steps: Any, **default: int) -> dict[str, Any]:
    """A hook's `save_secs` and `save_steps`; empty if the hook is turned off."""
    given = {
        key: value
        for key, value in {"save_secs": secs, "save_steps": steps}.items()
        if value is not USE_DEFAULT
    }
    return {key: value for key, value in (given or default).items() if value and value > 0}


@export("train.MonitoredTrainingSession")
def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Scaffold | None = None,
    hooks: Hooks | None = None,
    chief_only_hooks: Hooks | None = None,
    save_checkpoint_secs: Any = USE_DEFAULT,
    save_summaries_steps: Any = USE_DEFAULT,
    save_summaries_secs: Any = USE_DEFAULT,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: Any = USE_DEFAULT,
    summary_dir: Any = None,
) -> MonitoredSession:
    """A monitored session that resumes from `checkpoint_dir`, and writes checkpoints and summaries there."""
    scaffold, summary_dir = scaffold or Scaffold(), summary_dir or checkpoint_dir
    if not is_chief:
        return MonitoredSession(WorkerSessionCreator(scaffold, master, config), hooks, stop_grace_period_secs)
    own = list(chief_only_hooks or ())
    if summary_dir and (log_step_count_steps or 0) > 0:
        own.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
    if summary_dir and (interval := _interval(save_summaries_secs, save_summaries_steps, save_steps=100)):
        own.append(SummarySaverHook(output_dir=summary_dir, scaffold=scaffold, **interval))
    if checkpoint_dir and (interval := _interval(save_checkpoint_secs, save_checkpoint_steps, save_secs=600)):
        own.append(CheckpointSaverHook(checkpoint_dir, scaffold=scaffold, **interval))
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*own, *(hooks or ())], stop_grace_period_secs)
