"""tf.train.Supervisor: checkpoints and summaries written by background threads."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph.errors import AbortedError, UnsupportedError, user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.runtime import cluster
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.data.coordinator import Coordinator, LooperThread
from graphkit.v1.monitoring import hooks
from graphkit.v1.monitoring.preparation import STANDARD_PARTS, Scaffold, SessionManager
from graphkit.v1.monitoring.protocol import SecondOrStepTimer
from graphkit.v1.platform import logging
from graphkit.v1.state.collections import global_variables
from graphkit.v1.summary.writer import FileWriter
from graphkit.v1.tensors.modes import require_graph
from graphkit.v1.train.global_step import get_global_step


def _is_default(value: Any) -> bool:
    return type(value) is int and value == Supervisor.USE_DEFAULT


def _standard(part: str, given: Any) -> Any:
    """What was given, or else the first of its collection, or else a new one."""
    if not _is_default(given):
        return given
    key, make = STANDARD_PARTS[part]
    held = get_default_graph().get_collection(key)
    optional = part == "ready_for_local_init_op" or (part == "saver" and not global_variables())
    return held[0] if held else None if optional else Scaffold.get_or_default(part, key, make)


@export("train.Supervisor")
class Supervisor:
    """Prepares a session, restoring from `logdir` if it can, and saves checkpoints and summaries from
    threads.

    Making one finalizes the graph.
    """

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: Any = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        require_graph("A Supervisor", "a loop and tf.train.Checkpoint")
        self._graph = graph = graph or get_default_graph()
        with graph.as_default():
            self.ready_op = _standard("ready_op", ready_op)
            self.ready_for_local_init_op = _standard("ready_for_local_init_op", ready_for_local_init_op)
            self.init_op = _standard("init_op", init_op)
            self._local_init_op = _standard("local_init_op", local_init_op)
            self.saver = _standard("saver", saver)
            self.summary_op = _standard("summary_op", summary_op)
        if _is_default(global_step):
            global_step = None
            with contextlib.suppress(TypeError):  # Something else may be called global_step.
                global_step = get_global_step(graph)
        self.global_step, self.is_chief, self.coord = global_step, is_chief, Coordinator()
        self.init_feed_dict, self._init_fn, self._stop_grace_secs = init_feed_dict, init_fn, stop_grace_secs
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self._logdir = logdir if is_chief else None
        self.save_path = os.path.join(logdir, checkpoint_basename) if self._logdir else None
        if _is_default(summary_writer):
            summary_writer = FileWriter(logdir) if self._logdir else None
        self.summary_writer = summary_writer if is_chief else None
        readiness = (self._local_init_op, self.ready_op, self.ready_for_local_init_op)
        self.session_manager = session_manager or SessionManager(
            *readiness, graph, recovery_wait_secs, local_init_run_options
        )
        graph.finalize()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        if self.is_chief:
            sess = self.session_manager.prepare_session(
                master,
                self.init_op,
                self.saver,
                self._logdir,
                wait_for_checkpoint=wait_for_checkpoint,
                max_wait_secs=max_wait_secs,
                config=config,
                init_feed_dict=self.init_feed_dict,
                init_fn=self._init_fn,
            )
        else:
            sess = self.session_manager.wait_for_session(master, config, max_wait_secs)
        if self._logdir or self.summary_writer:
            hooks.record_graph(self._graph, self._logdir, self.summary_writer)
        if start_standard_services:
            if self._logdir:
                self.start_standard_services(sess)
            self.start_queue_runners(sess)
        return sess

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """On leaving, stops the threads and raises the first error of any, but for the end of the input."""
        sess = self.prepare_or_wait_for_session(
            master, config, start_standard_services=start_standard_services
        )
        with contextlib.closing(sess):
            try:
                yield sess
            except Exception as error:
                self.request_stop(error)
            finally:
                self.stop(close_summary_writer=close_summary_writer)

    # Services

    def _step(self, sess: Session) -> int | None:
        return None if self.global_step is None else int(sess.run(self.global_step))

    def _write_summary(self, sess: Session) -> None:
        self.summary_computed(sess, sess.run(self.summary_op))

    def _write_rate(self, sess: Session, timer: SecondOrStepTimer) -> None:
        step = int(sess.run(self.global_step))
        seconds, steps = timer.update_last_triggered_step(step)
        hooks.record_rate(
            self.summary_writer, f"{self.global_step.op.name}/sec", steps / seconds if seconds else 0, step
        )

    def _write_checkpoint(self, sess: Session) -> None:
        logging.info("Saving checkpoint to path %s", self.save_path)
        step = self._step(sess)
        self.saver.save(sess, self.save_path, global_step=step)
        if self.summary_writer and step is not None:
            hooks.log_session(self.summary_writer, "CHECKPOINT", step, checkpoint_path=self.save_path)

    def start_standard_services(self, sess: Session) -> list[LooperThread] | None:
        if not self.is_chief:
            raise RuntimeError(f"Only a chief writes checkpoints and summaries (at {user_line()})")
        if not self._logdir:
            logging.warning("Without a logdir, a Supervisor writes no checkpoints or summaries.")
            return None
        if cluster.size > 1 and (self.save_summaries_secs or self.save_model_secs):
            raise UnsupportedError(
                "A Supervisor's threads cannot keep several processes in step: use MonitoredTrainingSession"
            )
        threads = []
        if self.summary_writer and self.global_step is not None:
            hooks.log_session(self.summary_writer, "START", self._step(sess))
        if self.summary_writer and (seconds := self.save_summaries_secs):
            if self.summary_op is not None:
                threads.append(self.loop(seconds, self._write_summary, [sess]))
            if self.global_step is not None:
                threads.append(self.loop(seconds, self._write_rate, [sess, SecondOrStepTimer(seconds)]))
        if self.saver and self.save_model_secs:
            threads.append(self.loop(self.save_model_secs, self._write_checkpoint, [sess]))
        return threads

    def start_queue_runners(self, sess: Session, queue_runners: Sequence[Any] | None = None) -> list[Any]:
        runners = (
            self._graph.get_collection(GraphKeys.QUEUE_RUNNERS) if queue_runners is None else queue_runners
        )
        return [
            thread for runner in runners for thread in runner.create_threads(sess, self.coord, True, True)
        ]

    def loop(
        self, timer_interval_secs: float, target: Callable[..., Any], args: Any = None, kwargs: Any = None
    ) -> LooperThread:
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def summary_computed(self, sess: Session, summary: Any, global_step: Any = None) -> None:
        if not self.summary_writer:
            raise RuntimeError(f"This Supervisor has no logdir or summary_writer (at {user_line()})")
        self.summary_writer.add_summary(summary, self._step(sess) if global_step is None else global_step)

    # Stopping

    def stop(
        self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False
    ) -> None:
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.reopen()  # It may have been stopped before.
                hooks.log_session(self.summary_writer, "STOP")
                self.summary_writer.close()

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return self.coord.should_stop()

    def stop_on_exception(self) -> Any:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()

    PrepareSession, StartQueueRunners = prepare_or_wait_for_session, start_queue_runners
    StartStandardServices, SummaryComputed, Loop = start_standard_services, summary_computed, loop
    Stop, RequestStop, ShouldStop = stop, request_stop, should_stop
    StopOnException, WaitForStop = stop_on_exception, wait_for_stop


@export("train.basic_train_loop")
def basic_train_loop(
    supervisor: Supervisor,
    train_step_fn: Callable[..., Any],
    args: Any = None,
    kwargs: Any = None,
    master: str = "",
) -> None:
    """Calls `train_step_fn(session, ...)` until the supervisor stops, with a new session after an abort."""
    while True:
        with contextlib.suppress(AbortedError):
            with supervisor.managed_session(master) as sess:
                while not supervisor.should_stop():
                    train_step_fn(sess, *(args or ()), **(kwargs or {}))
            return
