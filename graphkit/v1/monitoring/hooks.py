"""The standard hooks."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import files, protos
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_users_graph
from graphkit.graph.keys import GraphKeys
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.monitoring.protocol import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphkit.v1.platform import logging
from graphkit.v1.platform.timeline import Timeline
from graphkit.v1.saving.graphs import write_graph
from graphkit.v1.summary.writer import FileWriterCache
from graphkit.v1.train import global_step


def log_session(writer: Any, status: str, step: Any = None, **fields: Any) -> None:
    """Tell TensorBoard of a START, a STOP or a CHECKPOINT."""
    writer.add_session_log(protos.SessionLog(status=status, **fields), step)


def record_graph(graph: Any, folder: Any, writer: Any) -> None:
    """Keep the finished graph beside the checkpoints, and for TensorBoard."""
    definition = graph.as_graph_def(add_shapes=True)
    if folder:
        cluster.on_leader(lambda: write_graph(definition, folder, "graph.pbtxt"))
    if writer:
        writer.add_graph(definition)


def record_rate(writer: Any, tag: str, rate: float, step: int) -> None:
    if writer:
        writer.add_summary(protos.Summary(value=[{"tag": tag, "simple_value": rate}]), step)
    logging.info("%s: %g", tag, rate)


class StepHook(SessionRunHook):
    """A hook that fetches the global step from before and after each run, within that run."""

    _timer: SecondOrStepTimer
    _steps_per_run = 1

    def _set_steps_per_run(self, steps_per_run: int) -> None:
        self._steps_per_run = steps_per_run

    def begin(self) -> None:
        self._global_step_tensor = global_step.get_global_step()
        if self._global_step_tensor is None:
            raise RuntimeError(
                f"{type(self).__name__} needs a global step: call tf.train.get_or_create_global_step() "
                f"(at {user_line()})"
            )
        self._steps = {"before": global_step.read_before_step(), "after": self._global_step_tensor}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        return SessionRunArgs(self._steps)

    def _reached(self, run_values: SessionRunValues, test: Callable[[Any], Any]) -> Any:
        """The new step if `test` holds for it, and as in TensorFlow for the expected one; else None."""
        steps = run_values.results
        return (
            steps["after"] if test(steps["before"] + self._steps_per_run) and test(steps["after"]) else None
        )


@export("train.StopAtStepHook")
class StopAtStepHook(StepHook):
    """Stops a monitored session after `num_steps` more global steps, or at `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError(f"Give either num_steps or last_step (at {user_line()})")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._global_step_tensor) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._reached(run_values, lambda step: step >= self._last_step) is not None:
            run_context.request_stop()


@export("train.CheckpointSaverListener")
class CheckpointSaverListener:
    """Told of each checkpoint that a CheckpointSaverHook writes."""

    def begin(self) -> None:
        pass

    def before_save(self, session: Any, global_step_value: int) -> None:
        pass

    def after_save(self, session: Any, global_step_value: int) -> bool | None:
        """Returning True stops the training."""
        return None

    def end(self, session: Any, global_step_value: int) -> None:
        pass


@export("train.CheckpointSaverHook")
class CheckpointSaverHook(StepHook):
    """Saves at the start, at intervals, at the end, and on SIGTERM."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError(f"Give a saver or a scaffold, not both (at {user_line()})")
        self._checkpoint_dir, self._saver, self._scaffold = checkpoint_dir, saver, scaffold
        self._save_path = os.path.join(checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._listeners = list(listeners or ())

    def begin(self) -> None:
        super().begin()
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Any, coord: Any) -> None:
        record_graph(session.graph, self._checkpoint_dir, self._summary_writer)
        step = session.run(self._global_step_tensor)
        self._save(session, step)
        self._timer.update_last_triggered_step(step)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._reached(run_values, self._timer.should_trigger_for_step)) is not None:
            self._timer.update_last_triggered_step(step)
            if self._save(run_context.session, step):
                run_context.request_stop()

    def end(self, session: Any) -> None:
        step = session.run(self._global_step_tensor)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Any, step: int) -> bool:
        """Whether a listener wants the training to stop."""
        logging.info("Saving checkpoints for %d into %s.", step, self._save_path)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._get_saver().save(session, self._save_path, global_step=step)
        log_session(self._summary_writer, "CHECKPOINT", step, checkpoint_path=self._save_path)
        self._summary_writer.flush()
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)

    def _get_saver(self) -> Any:
        if self._saver is not None or self._scaffold is not None:
            return self._saver or self._scaffold.saver
        savers = self._global_step_tensor.graph.get_collection(GraphKeys.SAVERS)
        if len(savers) != 1:
            raise RuntimeError(
                f"The graph has {len(savers)} default savers: pass one to the hook (at {user_line()})"
            )
        return savers[0]


@export("train.StepCounterHook")
class StepCounterHook(StepHook):
    """Logs and records the steps per second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
    ) -> None:
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._output_dir, self._summary_writer = output_dir, summary_writer

    def begin(self) -> None:
        super().begin()
        self._summary_writer = self._summary_writer or (
            self._output_dir and FileWriterCache.get(self._output_dir)
        )
        self._summary_tag = f"{self._global_step_tensor.op.name}/sec"

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if (step := self._reached(run_values, self._timer.should_trigger_for_step)) is not None:
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds:
                self._log_and_record(steps, seconds, step)

    def _log_and_record(self, elapsed_steps: int, elapsed_time: float, global_step: int) -> None:
        record_rate(self._summary_writer, self._summary_tag, elapsed_steps / elapsed_time, global_step)


@export("train.SummarySaverHook")
class SummarySaverHook(StepHook):
    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError(f"Give either a scaffold or a summary_op (at {user_line()})")
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._output_dir, self._summary_writer = output_dir, summary_writer
        self._scaffold, self._summary_op = scaffold, summary_op

    def begin(self) -> None:
        super().begin()
        self._summary_writer = self._summary_writer or (
            self._output_dir and FileWriterCache.get(self._output_dir)
        )
        self._next_step: int | None = None

    def _get_summary_op(self) -> list[Any]:
        ops = self._scaffold.summary_op if self._summary_op is None else self._summary_op
        return ops if isinstance(ops, list) else [ops] * (ops is not None)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        return SessionRunArgs({**self._steps, "summary": self._get_summary_op()} if due else self._steps)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._summary_writer:
            return
        results = run_values.results
        step = results["after"] if "summary" in results else results["before"] + 1
        if self._next_step is None:
            log_session(self._summary_writer, "START", step)
        if "summary" in results:
            self._timer.update_last_triggered_step(step)
            for summary in results["summary"]:
                self._summary_writer.add_summary(summary, step)
        self._next_step = step + 1

    def end(self, session: Any = None) -> None:
        if self._summary_writer:
            self._summary_writer.flush()


@export("train.GlobalStepWaiterHook")
class GlobalStepWaiterHook(StepHook):
    """Holds back the first run until another thread has taken the global step this far."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step
        self._waiting = wait_until_step > 0

    def before_run(self, run_context: SessionRunContext) -> None:
        while self._waiting and run_context.session.run(self._global_step_tensor) < self._wait_until_step:
            logging.log_first_n(logging.INFO, "Waiting for global step %d.", 1, self._wait_until_step)
            time.sleep(0.5)
        self._waiting = False


@export("train.ProfilerHook")
class ProfilerHook(StepHook):
    """Traces a step now and then, and writes it as a Chrome trace and for TensorBoard."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._timer, self._output_dir = SecondOrStepTimer(save_secs, save_steps), output_dir
        self._shown, self._next_step = (show_dataflow, show_memory), None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._traces = self._next_step is not None and self._timer.should_trigger_for_step(self._next_step)
        options = protos.RunOptions(trace_level=protos.RunOptions.FULL_TRACE) if self._traces else None
        return SessionRunArgs(self._steps, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        before, step = run_values.results["before"], run_values.results["after"]
        if self._next_step is None:  # The first step mostly plans.
            self._timer.update_last_triggered_step(before)
        if self._traces:
            self._timer.update_last_triggered_step(step)
            cluster.on_leader(lambda: self._save(step, run_values.run_metadata))
        self._next_step = (step if self._traces else before + 1) + 1

    def _save(self, step: int, run_metadata: Any) -> None:
        folder = os.fspath(self._output_dir) or "."
        trace = Timeline(run_metadata.step_stats).generate_chrome_trace_format(*self._shown)
        FileWriterCache.get(folder).add_run_metadata(run_metadata, f"step_{step}")
        files.write_atomically(os.path.join(folder, f"timeline-{step}.json"), trace.encode())


@export("python.training.basic_session_run_hooks._as_graph_element")
def _as_graph_element(obj: Any) -> Any:
    """A member of the default graph, from itself or from the name of a tensor or of its node."""
    graph = get_users_graph()
    if isinstance(obj, str):
        return graph.as_graph_element(obj if ":" in obj else f"{obj}:0")
    if getattr(obj, "graph", None) is not graph:
        raise ValueError(f"{obj!r} is not part of the default graph (at {user_line()})")
    return obj


@export("train.LoggingTensorHook")
class LoggingTensorHook(SessionRunHook):
    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, but is {every_n_iter} (at {user_line()})")
        self._periodic = not (at_end and every_n_iter is None and every_n_secs is None)
        self._timer = SecondOrStepTimer(every_n_secs, every_n_iter if self._periodic else 1)
        self._tensors = tensors if isinstance(tensors, dict) else {item: item for item in tensors}
        self._tag_order = sorted(tensors) if isinstance(tensors, dict) else list(self._tensors)
        self._log_at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        self._timer.reset()
        self._iter_count = 0
        self._current_tensors = {tag: _as_graph_element(tensor) for tag, tensor in self._tensors.items()}

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._should_trigger = self._periodic and self._timer.should_trigger_for_step(self._iter_count)
        return SessionRunArgs(self._current_tensors) if self._should_trigger else None

    def _log_tensors(self, tensor_values: dict[Any, Any]) -> None:
        seconds, _ = self._timer.update_last_triggered_step(self._iter_count)
        log = logging.as_patched("info")
        with np.printoptions(suppress=True):
            if self._formatter:
                log(self._formatter(tensor_values))
            else:
                text = ", ".join(f"{tag!s} = {tensor_values[tag]!s}" for tag in self._tag_order)
                log("%s", text if seconds is None else f"{text} ({seconds:.3f} sec)")

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._should_trigger:
            self._log_tensors(run_values.results)
        self._iter_count += 1

    def end(self, session: Any) -> None:
        if self._log_at_end:
            self._log_tensors(session.run(self._current_tensors))


@export("train.NanLossDuringTrainingError")
class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


@export("train.NanTensorHook")
class NanTensorHook(SessionRunHook):
    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fail_on_nan_loss = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            logging.warning("Stopping, because the loss is NaN.")
            run_context.request_stop()


@export("train.FinalOpsHook")
class FinalOpsHook(SessionRunHook):
    """Runs something once at the end, and keeps the result in `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._final_ops, self._final_ops_feed_dict = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Any) -> None:
        if self._final_ops is not None:
            self.final_ops_values = session.run(self._final_ops, self._final_ops_feed_dict)


@export("train.FeedFnHook")
class FeedFnHook(SessionRunHook):
    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
