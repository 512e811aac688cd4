"""Evaluating each checkpoint that a training run writes."""

from __future__ import annotations

import itertools
from typing import Any

from graphkit.v1.api import export, export_value
from graphkit.v1.monitoring.evaluation import evaluator
from graphkit.v1.monitoring.protocol import SessionRunHook
from graphkit.v1.saving import management
from graphkit.v1.summary import values as summaries
from graphkit.v1.summary.writer import FileWriterCache
from graphkit.v1.train.global_step import get_or_create_global_step

export_value("contrib.training.wait_for_new_checkpoint", management.wait_for_new_checkpoint)
export_value("contrib.training.checkpoints_iterator", management.checkpoints_iterator)


@export("contrib.training.SummaryAtEndHook")
class SummaryAtEndHook(SessionRunHook):
    """Writes summaries once, when the session ends."""

    def __init__(
        self, log_dir: Any = None, summary_writer: Any = None, summary_op: Any = None, feed_dict: Any = None
    ) -> None:
        if log_dir is None and summary_writer is None:
            raise ValueError("SummaryAtEndHook needs a log_dir or a summary_writer")
        self._log_dir, self._writer, self._given_op, self._feeds = (
            log_dir,
            summary_writer,
            summary_op,
            feed_dict,
        )

    def begin(self) -> None:
        self._op = summaries.merge_all() if self._given_op is None else self._given_op
        self._step = get_or_create_global_step()

    def end(self, session: Any) -> None:
        writer = self._writer or (self._log_dir and FileWriterCache.get(self._log_dir))
        if writer and self._op is not None:
            writer.add_summary(*session.run([self._op, self._step], self._feeds))
            writer.flush()


@export("contrib.training.evaluate_repeatedly")
def evaluate_repeatedly(
    checkpoint_dir: Any,
    master: str = "",
    scaffold: Any = None,
    eval_ops: Any = None,
    feed_dict: Any = None,
    final_ops: Any = None,
    final_ops_feed_dict: Any = None,
    eval_interval_secs: Any = 60,
    hooks: Any = None,
    config: Any = None,
    max_number_of_evaluations: Any = None,
    timeout: Any = None,
    timeout_fn: Any = None,
) -> Any:
    """The values of `final_ops` for the last checkpoint that was evaluated."""
    evaluate = evaluator(master, scaffold, eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks, config)
    paths = management.checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
    values = None
    for path in itertools.islice(paths, max_number_of_evaluations):
        values = evaluate(path)
    return values
