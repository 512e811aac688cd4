"""slim's forms of the evaluation loops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.contrib.slim.learning import DEFAULT
from graphkit.v1.contrib.training.evaluating import SummaryAtEndHook, evaluate_repeatedly
from graphkit.v1.monitoring import evaluation
from graphkit.v1.monitoring.preparation import Scaffold
from graphkit.v1.saving.saver import Saver
from graphkit.v1.summary import values as summaries


def _in_common_terms(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `contrib.training`'s loops for those of slim's."""
    summary = summaries.merge_all() if given["summary_op"] is DEFAULT else given["summary_op"]
    hooks: list[Any] = [evaluation.StopAfterNEvalsHook(given["num_evals"])]
    if summary is not None:
        hooks.append(SummaryAtEndHook(given["logdir"], None, summary, given["summary_op_feed_dict"]))
    saver = None if given["variables_to_restore"] is None else Saver(given["variables_to_restore"])
    return {
        "master": given["master"],
        "scaffold": Scaffold(
            given["initial_op"], given["initial_op_feed_dict"], given.get("init_fn"), saver=saver
        ),
        "eval_ops": given["eval_op"],
        "feed_dict": given["eval_op_feed_dict"],
        "final_ops": given["final_op"],
        "final_ops_feed_dict": given["final_op_feed_dict"],
        "hooks": [*hooks, *(given["hooks"] or ())],
        "config": given["session_config"],
    }


@export("contrib.slim.evaluation.evaluate_once")
def evaluate_once(
    master: Any,
    checkpoint_path: Any,
    logdir: Any,
    num_evals: Any = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    session_config: Any = None,
    hooks: Any = None,
) -> Any:
    return evaluation.evaluate_once(checkpoint_path, **_in_common_terms(locals()))


@export("contrib.slim.evaluation.evaluation_loop")
def evaluation_loop(
    master: Any,
    checkpoint_dir: Any,
    logdir: Any,
    num_evals: Any = 1,
    initial_op: Any = None,
    initial_op_feed_dict: Any = None,
    init_fn: Any = None,
    eval_op: Any = None,
    eval_op_feed_dict: Any = None,
    final_op: Any = None,
    final_op_feed_dict: Any = None,
    summary_op: Any = DEFAULT,
    summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None,
    eval_interval_secs: Any = 60,
    max_number_of_evaluations: Any = None,
    session_config: Any = None,
    timeout: Any = None,
    timeout_fn: Any = None,
    hooks: Any = None,
) -> Any:
    return evaluate_repeatedly(
        checkpoint_dir,
        eval_interval_secs=eval_interval_secs,
        max_number_of_evaluations=max_number_of_evaluations,
        timeout=timeout,
        timeout_fn=timeout_fn,
        **_in_common_terms(locals()),
    )
