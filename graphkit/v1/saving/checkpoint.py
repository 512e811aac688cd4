"""`tf.train.Checkpoint` and `CheckpointManager`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphkit.eager.graph import EAGER
from graphkit.formats import checkpoints, files
from graphkit.graph import dtypes
from graphkit.graph.convert import string_array
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import get_default_graph
from graphkit.runtime import cluster
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.layers import backend
from graphkit.v1.saving import deferred, management, objects, parts
from graphkit.v1.saving.reading import OBJECT_GRAPH_KEY
from graphkit.v1.saving.status import EagerLoadStatus, LoadStatus
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.state.trackable import PythonState
from graphkit.v1.state.variables import Variable


def _is_eager() -> bool:
    graph = get_default_graph()
    if graph.eager is not None and not graph.is_eager:
        raise UnsupportedError("A checkpoint cannot be saved or restored inside a tf.function; do it outside")
    return graph.is_eager


def _session(given: Any) -> Session | None:
    """None under eager execution."""
    return None if _is_eager() else raw_session(backend.get_session() if given is None else given)


def _snapshot(session: Session | None, variables: Iterable[Variable]) -> list[np.ndarray]:
    handles: list[Any] = [variable._ref() for variable in variables]
    if session is None:
        EAGER.calls.settle(handles)
    return (session or EAGER.runner).snapshot(handles)


def write_objects(root: Any, file_prefix: Any, session: Any = None) -> str:
    """Saves all that a root leads to, such as a Checkpoint or a model."""
    session = _session(session)
    deferred.catch_up()
    described, _, valued = objects.survey(root)
    keyed = {key: item for key, item in valued.items() if isinstance(item, Variable)}
    arrays = dict(zip(keyed, _snapshot(session, keyed.values())))
    arrays[OBJECT_GRAPH_KEY] = described.SerializeToString()
    arrays |= {key: string_array(x.serialize()) for key, x in valued.items() if isinstance(x, PythonState)}
    arrays |= parts.values(session, [x for x in valued.items() if isinstance(x[1], parts.Part)])
    cluster.on_leader(lambda: checkpoints.write_checkpoint(file_prefix, arrays))
    return files.normalized(file_prefix)


def restore_objects(root: Any, save_path: Any) -> LoadStatus:
    """In a graph, `run_restore_ops` or `initialize_or_restore` of the result sets the variables."""
    return (EagerLoadStatus if _is_eager() else LoadStatus)(root, save_path)


@export("train.Checkpoint", "compat.v2.train.Checkpoint")
class Checkpoint(objects.AutoTrackable):
    """Saves the variables that its attributes lead to, each under its path of attribute names."""

    def __init__(self, **kwargs: Any) -> None:
        for name, item in sorted(kwargs.items()):
            if not (objects.is_trackable(item) or isinstance(item, (list, dict))):
                raise ValueError(
                    f"A Checkpoint takes variables, layers, modules, optimizers and containers of them, "
                    f"but {name} is {item!r} (at {user_line()})"
                )
            setattr(self, name, item)

    @property
    def save_counter(self) -> Variable:
        if "save_counter" not in vars(self):
            counter = Variable(0, False, name="save_counter", dtype=dtypes.int64, use_resource=True)
            vars(counter)["_counts_saves"] = True
            vars(self)["save_counter"] = counter
        return vars(self)["save_counter"]

    def write(self, file_prefix: Any, session: Any = None) -> str:
        return write_objects(self, file_prefix, session)

    def _count_save(self, session: Session | None) -> int:
        if session is None:
            return int(self.save_counter.assign_add(1))  # type: ignore[call-overload]
        with session.graph.as_default():
            counter = self.save_counter._ref()
        before = session.snapshot([counter])[0] if session.is_initialized(counter) else 0
        session.load({counter: np.array(before + 1, np.int64)})
        return int(before) + 1

    def save(self, file_prefix: Any, session: Any = None) -> str:
        session = _session(session)
        with (EAGER if session is None else session.graph).as_default():
            path = self.write(f"{files.normalized(file_prefix)}-{self._count_save(session)}", session)
        cluster.on_leader(
            lambda: management.record_checkpoints(os.path.dirname(path), path, save_relative_paths=True)
        )
        return path

    def restore(self, save_path: Any) -> LoadStatus:
        if not get_default_graph().finalized:
            _ = self.save_counter
        return restore_objects(self, save_path)


@export("train.CheckpointManager")
class CheckpointManager:
    """Numbers a Checkpoint's saves and deletes the old ones, also those of an earlier run."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"Expected a positive integer or `None` for `max_to_keep`, got {max_to_keep}.")
        self._checkpoint, self._max_to_keep = checkpoint, max_to_keep
        self._hours = keep_checkpoint_every_n_hours
        self._directory = files.normalized(directory)
        self._prefix = os.path.join(self._directory, checkpoint_name)
        state, now = management.get_checkpoint_state(self._directory), time.time()
        self.latest_checkpoint = state.model_checkpoint_path if state else None
        self._preserved_at = min(state.last_preserved_timestamp, now) if state else now - 1
        dated = zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps) if state else ()
        self._saved_at = {path: min(moment, now) for path, moment in dated if moment > self._preserved_at}

    @property
    def checkpoints(self) -> list[str]:
        return list(self._saved_at)

    def save(self, checkpoint_number: Any = None) -> str:
        session = _session(None)
        count, number = self._checkpoint._count_save(session), checkpoint_number
        if session is not None and hasattr(number, "graph"):
            number = session.run(number)
        path = self._checkpoint.write(f"{self._prefix}-{int(count if number is None else number)}", session)
        self._saved_at.pop(path, None)
        self._saved_at[path], self.latest_checkpoint = time.time(), path
        expired = []
        for old in self.checkpoints[: -self._max_to_keep] if self._max_to_keep else ():
            moment = self._saved_at.pop(old)
            if self._hours and moment - self._hours * 3600 >= self._preserved_at:
                self._preserved_at = moment
            else:
                expired.append(old)
        moments = list(self._saved_at.values())

        def record() -> None:
            management.record_checkpoints(
                self._directory, path, self.checkpoints, None, True, moments, self._preserved_at
            )
            for old in expired:
                management.remove_checkpoint(old)

        cluster.on_leader(record)
        return path
