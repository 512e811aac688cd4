"""slim's training step and its training loop."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

from graphkit.formats import files, protos
from graphkit.graph import errors
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.training import steps
from graphkit.v1.monitoring.supervisor import Supervisor
from graphkit.v1.monitoring.sync_replicas import SyncReplicasOptimizer
from graphkit.v1.platform import logging
from graphkit.v1.platform.timeline import Timeline
from graphkit.v1.train.global_step import get_or_create_global_step
from graphkit.v1.train.optimizer import Optimizer

_MODULE = "contrib.slim.learning"
DEFAULT: Any = Supervisor.USE_DEFAULT


@export(f"{_MODULE}.add_gradients_summaries")
def add_gradients_summaries(grads_and_vars: steps.Pairs) -> list[Tensor]:
    return steps.summarize_gradients_as("/", grads_and_vars)


@export(f"{_MODULE}.create_train_op")
def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = steps.OWN_STEP,
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: Any = 0,
    summarize_gradients: bool = False,
    gate_gradients: Any = Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> Tensor:
    options = dict(locals())
    del options["clip_gradient_norm"], options["gradient_multipliers"]

    def transform(pairs: steps.Pairs) -> steps.Pairs:
        pairs = steps.multiply_gradients(pairs, gradient_multipliers) if gradient_multipliers else pairs
        return steps.clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs

    return steps.create_train_op(transform_grads_fn=transform, **options)


def _traced(session: Any, fetches: list[Any], arguments: Mapping[str, Any]) -> Any:
    if "logdir" not in arguments:
        raise ValueError("With should_trace, train_step_kwargs needs a logdir")
    options, metadata = protos.RunOptions(trace_level=protos.RunOptions.FULL_TRACE), protos.RunMetadata()
    loss, step = session.run(fetches, options=options, run_metadata=metadata)
    trace = Timeline(metadata.step_stats).generate_chrome_trace_format()
    files.write_atomically(os.path.join(arguments["logdir"], f"tf_trace-{step}.json"), trace.encode())
    if "summary_writer" in arguments:
        arguments["summary_writer"].add_run_metadata(metadata, f"run_metadata-{step}")
    return loss, step


@export(f"{_MODULE}.train_step")
def train_step(
    sess: Any, train_op: Any, global_step: Any, train_step_kwargs: Mapping[str, Any]
) -> tuple[Any, Any]:
    """Takes a step, and gives the loss and whether to stop."""
    start = time.monotonic()
    if "should_trace" in train_step_kwargs and sess.run(train_step_kwargs["should_trace"]):
        loss, step = _traced(sess, [train_op, global_step], train_step_kwargs)
    else:
        loss, step = sess.run([train_op, global_step])
    seconds = time.monotonic() - start
    wanted = {
        key: train_step_kwargs[key] for key in ("should_log", "should_stop") if key in train_step_kwargs
    }
    answers = sess.run(wanted)
    if answers.get("should_log"):
        logging.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, answers.get("should_stop", False)


def _step_arguments(step: Any, last: int | None, log_every: int) -> dict[str, Any]:
    with name_scope("train_step"):
        arguments = {"should_stop": step >= last if last else constant(False)}
        if log_every > 0:
            arguments["should_log"] = raw.Equal(step % log_every, 0)
        return arguments


@export(f"{_MODULE}.train")
def train(
    train_op: Any,
    logdir: Any,
    train_step_fn: Any = train_step,
    train_step_kwargs: Any = DEFAULT,
    log_every_n_steps: int = 1,
    graph: Any = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: Any = None,
    init_op: Any = DEFAULT,
    init_feed_dict: Any = None,
    local_init_op: Any = DEFAULT,
    init_fn: Any = None,
    ready_op: Any = DEFAULT,
    summary_op: Any = DEFAULT,
    save_summaries_secs: Any = 600,
    summary_writer: Any = DEFAULT,
    startup_delay_steps: Any = 0,
    saver: Any = None,
    save_interval_secs: Any = 600,
    sync_optimizer: Any = None,
    session_config: Any = None,
    session_wrapper: Any = None,
    trace_every_n_steps: Any = None,
    ignore_live_threads: bool = False,
) -> Any:
    """Trains under a `Supervisor`, going on from any checkpoint in `logdir`. Gives the last loss."""
    if not is_chief:
        raise UnsupportedError("graphkit has no parameter servers: train needs is_chief")
    if isinstance(sync_optimizer, SyncReplicasOptimizer):
        sync_optimizer = [sync_optimizer]
    if not all(isinstance(each, SyncReplicasOptimizer) for each in sync_optimizer or ()):
        raise ValueError(f"sync_optimizer must be one SyncReplicasOptimizer or a list, not {sync_optimizer}")
    if sync_optimizer and startup_delay_steps > 0:
        raise ValueError("startup_delay_steps must be zero with a sync_optimizer")
    if train_op is None or (number_of_steps is not None and number_of_steps <= 0):
        raise ValueError(
            f"train needs a train_op and a positive number_of_steps, got {train_op} and {number_of_steps}"
        )
    if logdir is None and (summary_op is not DEFAULT or saver is not None or trace_every_n_steps):
        raise ValueError("A summary_op, a saver or trace_every_n_steps needs a logdir")
    with (graph or get_default_graph()).as_default():
        step = get_or_create_global_step() if global_step is None else global_step
        if train_step_kwargs is DEFAULT:
            train_step_kwargs = _step_arguments(step, number_of_steps, log_every_n_steps)
            if trace_every_n_steps:
                train_step_kwargs.update(should_trace=raw.Equal(step % trace_every_n_steps, 0), logdir=logdir)
        supervisor = Supervisor(
            logdir=logdir,
            init_op=init_op,
            init_feed_dict=init_feed_dict,
            local_init_op=local_init_op,
            ready_op=ready_op,
            summary_op=summary_op,
            summary_writer=summary_writer,
            global_step=step,
            saver=saver or DEFAULT,
            save_summaries_secs=save_summaries_secs,
            save_model_secs=save_interval_secs,
            init_fn=init_fn,
        )
    if summary_writer is not None:
        train_step_kwargs["summary_writer"] = supervisor.summary_writer
    loss, done = None, False
    with supervisor.managed_session(master, session_config) as session:
        session.run([each.get_init_tokens_op() for each in sync_optimizer or ()])
        session = session_wrapper(session) if session_wrapper else session
        with contextlib.suppress(errors.OutOfRangeError):
            while not (done or supervisor.should_stop()):
                loss, done = train_step_fn(session, train_op, step, train_step_kwargs)
        supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
        if logdir:
            supervisor.saver.save(session, supervisor.save_path, step)
    return loss
