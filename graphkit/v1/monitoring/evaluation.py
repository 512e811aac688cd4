"""The evaluation loop that Estimator, slim and tf.contrib.training share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.graph import control_dependencies, get_users_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.monitoring.hooks import FinalOpsHook
from graphkit.v1.monitoring.preparation import ChiefSessionCreator, Scaffold
from graphkit.v1.monitoring.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphkit.v1.monitoring.sessions import MonitoredSession
from graphkit.v1.platform import logging
from graphkit.v1.state import initializers, scopes

_MODULE = "python.training.evaluation"


@export(f"{_MODULE}._get_or_create_eval_step")
def get_or_create_eval_step() -> Any:
    """The local variable that counts an evaluation's batches."""
    key = GraphKeys.EVAL_STEP
    if found := get_users_graph().get_collection(key):
        return found[0]
    return scopes.get_local_variable(key, [], dtypes.int64, initializers.Zeros(), collections=[key])


@export(f"{_MODULE}._get_latest_eval_step_value")
def eval_step_after(update_ops: Any) -> Tensor:
    with control_dependencies(nest.flatten(update_ops)):
        return get_or_create_eval_step().read_value()


@export(f"{_MODULE}._StopAfterNEvalsHook")
class StopAfterNEvalsHook(SessionRunHook):
    def __init__(self, num_evals: int | None, log_progress: bool = True) -> None:
        self._num_evals, self._log_progress = num_evals, log_progress
        self._evals_completed: Tensor | None = None

    def _set_evals_completed_tensor(self, updated_eval_step: Tensor) -> None:
        self._evals_completed = updated_eval_step

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._evals_completed)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        done, total = run_values.results, self._num_evals
        if total is None:
            return
        if self._log_progress and (done % max(1, total // 10) == 0 or done == total):
            logging.info("Evaluation [%d/%d]", done, total)
        if done >= total:
            run_context.request_stop()


def evaluator(
    master: str,
    scaffold: Scaffold | None,
    eval_ops: Any,
    feed_dict: Any,
    final_ops: Any,
    final_ops_feed_dict: Any,
    hooks: Sequence[SessionRunHook] | None,
    config: Any,
) -> Callable[[str | None], Any]:
    """Builds an evaluation's ops, and gives a function that runs it on a checkpoint."""
    counted, final = get_or_create_eval_step().assign_add(1), FinalOpsHook(final_ops, final_ops_feed_dict)
    for hook in hooks or ():
        if isinstance(hook, StopAfterNEvalsHook):
            hook._set_evals_completed_tensor(counted)

    def evaluate(checkpoint_path: str | None) -> Any:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_filename_with_path=checkpoint_path)
        with MonitoredSession(creator, [*(hooks or ()), final]) as session:
            while eval_ops is not None and not session.should_stop():
                session.run([eval_ops, counted], feed_dict)
        return final.final_ops_values

    return evaluate


@export(f"{_MODULE}._evaluate_once")
def evaluate_once(
    checkpoint_path: str | None,
    master: str = "",
    scaffold: Scaffold | None = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    hooks: Sequence[SessionRunHook] | None = None,
    config: Any = None,
) -> Any:
    """Restore, run `eval_ops` until a hook or the input stops it, and give the values of `final_ops`."""
    run = evaluator(master, scaffold, eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks, config)
    return run(checkpoint_path)
