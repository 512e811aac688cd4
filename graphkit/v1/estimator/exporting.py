"""An Estimator's SavedModels, and the exporters that write them after evaluations."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphkit.formats import files, folders
from graphkit.graph.errors import NotFoundError, user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.runtime import cluster
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.estimator import metrics, signatures
from graphkit.v1.estimator.spec import LOSS_METRIC_KEY, EstimatorSpec
from graphkit.v1.monitoring.preparation import Scaffold
from graphkit.v1.saving.saved_model import constants
from graphkit.v1.saving.saved_model.builder import SavedModelBuilder
from graphkit.v1.saving.saver import Saver

Results = Mapping[str, Any]
_SEALS = (constants.SAVED_MODEL_FILENAME_PB, constants.SAVED_MODEL_FILENAME_PBTXT)


def checkpoint_in(path: str) -> str:
    """The prefix of the variables if `path` is a SavedModel, and otherwise `path`."""
    inner = os.path.join(path, "variables")
    return os.path.join(inner, "variables") if files.isdir(inner) else path


def _versions(base: str) -> list[int]:
    names = files.listdir(base) if files.isdir(base) else []
    return sorted(int(name) for name in names if len(name) == 10 and name.isdigit())


def _prune(base: str, keep: int) -> None:
    for version in _versions(base)[:-keep]:
        with files.accessing(os.path.join(base, str(version))) as folder:
            folders.remove(folder, _SEALS)


def write(
    base: Any,
    receiver: Any,
    spec: EstimatorSpec,
    checkpoint: str,
    extras: Mapping[str, str],
    as_text: bool,
    strip_default_attrs: bool,
) -> bytes:
    """Save the default graph as the newest version under `base`. It is a SavedModel only once it is whole."""
    base, saver = os.fsdecode(base), spec.scaffold.saver or Saver(sharded=True)
    with files.accessing(base) as parent, folders.draft(parent) as draft, Session() as session:
        try:
            saver.restore(session, checkpoint)
        except NotFoundError as error:
            raise ValueError(f"The model needs more than the checkpoint has: {error.message}") from error
        builder = SavedModelBuilder(draft)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            signatures.signature_defs(receiver, spec.export_outputs),
            get_default_graph().get_collection(GraphKeys.ASSET_FILEPATHS),
            main_op=spec.scaffold.local_init_op or Scaffold.default_local_init_op(),
            strip_default_attrs=strip_default_attrs,
            saver=saver,
        )
        builder.save(as_text)
        for name, source in extras.items():
            copy = os.path.join(draft, "assets.extra", name)
            files.makedirs(os.path.dirname(copy))
            files.copy(source, copy)
        version = max([int(time.time()), *(taken + 1 for taken in _versions(base))])
        final = os.path.join(base, str(cluster.from_leader(np.array(version))))
        cluster.on_leader(lambda: folders.move(draft, files.normalized(final), _SEALS))
    return os.fsencode(final)


@export("estimator.Exporter")
class Exporter:
    """Called by `train_and_evaluate` after each evaluation. A subclass has a `name` and `export`."""

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> bytes | None:
        raise NotImplementedError(f"{type(self).__name__} must define export")


@export("estimator.LatestExporter")
class LatestExporter(Exporter):
    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep must be positive or None (at {user_line()})")
        self.name, self._exports_to_keep = name, exports_to_keep
        self._arguments = (serving_input_receiver_fn, assets_extra, as_text)

    def _is_wanted(self, estimator: Any, eval_result: Results, is_the_final_export: bool) -> bool:
        return True

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str,
        eval_result: Results,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not self._is_wanted(estimator, eval_result, is_the_final_export):
            return None
        written = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        if keep := self._exports_to_keep:
            cluster.on_leader(lambda: _prune(os.fsdecode(export_path), keep))
        return written


@export("estimator.FinalExporter")
class FinalExporter(LatestExporter):
    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_wanted(self, estimator: Any, eval_result: Results, is_the_final_export: bool) -> bool:
        return is_the_final_export


def _loss_smaller(best_eval_result: Results, current_eval_result: Results) -> bool:
    return best_eval_result[LOSS_METRIC_KEY] > current_eval_result[LOSS_METRIC_KEY]


@export("estimator.BestExporter")
class BestExporter(LatestExporter):
    """Exports a model that beats all earlier evaluations, also those of earlier runs."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _loss_smaller,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._pattern, self._compare_fn = event_file_pattern, compare_fn
        self._best: dict[str, Results] = {}  # By the model's folder.

    def _improves(self, folder: str, result: Results) -> bool:
        best = self._best.get(folder)
        if better := best is None or bool(
            self._compare_fn(best_eval_result=best, current_eval_result=result)
        ):
            self._best[folder] = result
        return better

    def _is_wanted(self, estimator: Any, eval_result: Results, is_the_final_export: bool) -> bool:
        folder = estimator.model_dir
        if folder not in self._best and self._pattern:
            paths = []
            with contextlib.suppress(NotFoundError):  # Nothing has been evaluated yet.
                paths = files.matching(os.path.join(files.escaped(folder), self._pattern))
            for step, earlier in metrics.read_results(paths).items():
                if step != eval_result.get(GraphKeys.GLOBAL_STEP):
                    self._improves(folder, earlier)
        return self._improves(folder, eval_result)
