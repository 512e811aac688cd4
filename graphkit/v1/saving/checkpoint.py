"""`tf.train.Checkpoint` and `CheckpointManager`, for graphs."""

from __future__ import annotations

import os
import time
from typing import Any

import numpy as np

from graphkit.formats import checkpoints, files
from graphkit.graph import dtypes
from graphkit.graph.convert import string_array
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.registry import Spec
from graphkit.ops.saving import Slot, require_match
from graphkit.runtime import cluster
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.data.iterators import Iterator
from graphkit.v1.layers import backend
from graphkit.v1.saving import management, objects, parts
from graphkit.v1.saving.reading import OBJECT_GRAPH_KEY, object_graph
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.state.trackable import PythonState
from graphkit.v1.state.variables import Variable


def _session(given: Any) -> Session:
    return raw_session(backend.get_session() if given is None else given)


class LoadStatus:
    """What `Checkpoint.restore` gives. Objects are matched when it is used, so later variables count too."""

    def __init__(self, root: Any, save_path: Any) -> None:
        self._root = root
        self._reader = None if save_path is None else checkpoints.open_checkpoint(save_path)
        self._stored = None if self._reader is None else object_graph(self._reader)
        if self._reader is not None and self._stored is not None:  # It needs no session, so it is set now.
            states = dict(objects.match(root, self._stored, PythonState))
            for key, value in self._reader.read_many(states).items():
                states[key].deserialize(np.asarray(value, object).item())

    def _variables(self) -> list[Variable]:
        return list(objects.describe(self._root)[1].values())

    def _matched(self) -> dict[str, Variable]:
        if self._reader is None:
            raise AssertionError("No checkpoint specified (save_path=None); nothing is being restored.")
        if self._stored is None:
            return {v.op.name: v for v in self._variables() if v.op.name in self._reader.variables}
        return dict(objects.match(self._root, self._stored))

    def _parts(self) -> dict[str, parts.Part]:
        return {} if self._stored is None else dict(objects.match(self._root, self._stored, parts.Part))

    def run_restore_ops(self, session: Any = None) -> None:
        matched = self._matched()
        assert self._reader is not None
        require_match(
            self._reader, [(Slot(key), Spec(v.dtype, v._ref().spec.shape)) for key, v in matched.items()]
        )
        values = self._reader.read_many(matched)
        parts.restore(_session(session), self._reader, self._parts())
        _session(session).load({variable._ref(): values[key] for key, variable in matched.items()})

    def initialize_or_restore(self, session: Any = None) -> None:
        restored = set() if self._reader is None else set(self._matched().values())
        if others := [variable.initializer for variable in self._variables() if variable not in restored]:
            _session(session).run(others)
        iterators = [item for item in objects.list_objects(self._root) if isinstance(item, Iterator)]
        if starts := [item._initializer for item in iterators if item._initializer is not None]:
            _session(session).run(starts)  # One that is restored needs it too.
        if self._reader is not None:
            self.run_restore_ops(session)

    def assert_existing_objects_matched(self) -> LoadStatus:
        matched = set(self._matched().values())
        missing = [v.name for v in self._variables() if v not in matched and not _is_counter(v)]
        valued, found = objects.survey(self._root)[2], list(self._parts().values())
        if missing := missing + [
            k for k, x in valued.items() if isinstance(x, parts.Part) and x not in found
        ]:
            raise AssertionError(f"Some Python objects were not bound to checkpointed values: {missing}")
        return self

    def assert_consumed(self) -> LoadStatus:
        keys = objects.value_keys(self._stored).values() if self._stored else ()
        if unused := sorted(set(keys) - set(self._matched())):
            raise AssertionError(f"Unresolved objects in checkpoint: {unused}")
        return self.assert_existing_objects_matched()

    def assert_nontrivial_match(self) -> LoadStatus:
        if all(map(_is_counter, self._matched().values())) and not self._parts():
            raise AssertionError("Nothing except the root object matched a checkpointed value.")
        return self

    def expect_partial(self) -> LoadStatus:
        return self


def _is_counter(variable: Variable) -> bool:
    return variable in variable.graph.extras.get("save counters", ())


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
            counter.graph.extras.setdefault("save counters", set()).add(counter)
            vars(self)["save_counter"] = counter
        return vars(self)["save_counter"]

    def write(self, file_prefix: Any, session: Any = None) -> str:
        described, _, valued = objects.survey(self)
        keyed = {key: item for key, item in valued.items() if isinstance(item, Variable)}
        values = _session(session).snapshot([variable._ref() for variable in keyed.values()])
        arrays = {**dict(zip(keyed, values)), OBJECT_GRAPH_KEY: described.SerializeToString()}
        arrays |= {
            key: string_array(x.serialize()) for key, x in valued.items() if isinstance(x, PythonState)
        }
        arrays |= parts.values(_session(session), [x for x in valued.items() if isinstance(x[1], parts.Part)])
        cluster.on_leader(lambda: checkpoints.write_checkpoint(file_prefix, arrays))
        return files.normalized(file_prefix)

    def _count_save(self, session: Session) -> int:
        counter = self.save_counter._ref()
        before = session.snapshot([counter])[0] if session.is_initialized(counter) else 0
        session.load({counter: np.array(before + 1, np.int64)})
        return int(before) + 1

    def save(self, file_prefix: Any, session: Any = None) -> str:
        session = _session(session)
        with session.graph.as_default():
            path = self.write(f"{files.normalized(file_prefix)}-{self._count_save(session)}", session)
        cluster.on_leader(
            lambda: management.record_checkpoints(os.path.dirname(path), path, save_relative_paths=True)
        )
        return path

    def restore(self, save_path: Any) -> LoadStatus:
        """Call `run_restore_ops` or `initialize_or_restore` on the result to set the variables."""
        if not get_default_graph().finalized:
            _ = self.save_counter
        return LoadStatus(self, save_path)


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
        with session.graph.as_default():
            count = self._checkpoint._count_save(session)
        number = session.run(checkpoint_number) if hasattr(checkpoint_number, "graph") else checkpoint_number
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
