"""The hook that saves an Estimator's input beside its model."""

from __future__ import annotations

from typing import Any

from graphkit.graph.graph import get_default_graph
from graphkit.v1.api import export
from graphkit.v1.data.iterators import ITERATORS, IteratorSaveable
from graphkit.v1.monitoring.hooks import CheckpointSaverHook
from graphkit.v1.monitoring.protocol import SessionRunContext, SessionRunHook, SessionRunValues
from graphkit.v1.saving.management import latest_checkpoint
from graphkit.v1.saving.saver import Saver


class _InputSaver(Saver):
    """Lists its checkpoints in a file of its own, so that they are not taken for the model's."""

    def __init__(self, saveables: list[IteratorSaveable], list_name: str) -> None:
        super().__init__(saveables)
        self._list_name = list_name

    def save(self, sess: Any, save_path: Any, global_step: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().save(sess, save_path, global_step, self._list_name, *args, **kwargs)


@export("data.experimental.CheckpointInputPipelineHook")
class CheckpointInputPipelineHook(SessionRunHook):
    """Saves every iterator of the graph as often as the model, and restores them before the first step.

    It holds a `CheckpointSaverHook` and is not one, as the Estimator would then leave the model to it.
    """

    def __init__(self, estimator: Any) -> None:
        config, self._folder = estimator.config, estimator.model_dir
        name = f"input_{config.task_type}_{config.task_id}" if config.num_worker_replicas > 1 else "input"
        self._list_name = f"checkpoint_{name}"
        self._checkpoint_saver_hook = CheckpointSaverHook(
            self._folder, config.save_checkpoints_secs, config.save_checkpoints_steps, None, f"{name}.ckpt"
        )

    def begin(self) -> None:
        saveables = list(map(IteratorSaveable, get_default_graph().get_collection(ITERATORS)))
        self._checkpoint_saver_hook._saver = _InputSaver(saveables, self._list_name)
        self._checkpoint_saver_hook.begin()

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._is_placed = False  # A later hook may still have to initialize the iterators.

    def before_run(self, run_context: SessionRunContext) -> Any:
        hook, session = self._checkpoint_saver_hook, run_context.session
        if not self._is_placed:
            step = session.run(hook._global_step_tensor)
            if path := latest_checkpoint(self._folder, self._list_name):
                hook._get_saver().restore(session, path)
            else:
                hook._save(session, step)
            # Also after a restore, where TensorFlow's hook falls a step out of time with the model's.
            hook._timer.update_last_triggered_step(step)
            self._is_placed = True
        return hook.before_run(run_context)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._checkpoint_saver_hook.after_run(run_context, run_values)

    def end(self, session: Any) -> None:
        if self._is_placed:  # Otherwise the iterators are at their start, and would replace a saved place.
            self._checkpoint_saver_hook.end(session)


@export("contrib.data.CheckpointInputPipelineHook")
class _ContribHook(CheckpointInputPipelineHook):
    pass
