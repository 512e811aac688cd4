"""What `Checkpoint.restore` gives: in a graph the means to restore, and in both modes the assertions."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.formats import checkpoints
from graphkit.graph.registry import Spec
from graphkit.ops.saving import Slot, require_match
from graphkit.runtime.session import Session
from graphkit.v1.data.iterators import Iterator
from graphkit.v1.layers import backend
from graphkit.v1.saving import deferred, objects, parts
from graphkit.v1.saving.reading import object_graph
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.state.trackable import PythonState
from graphkit.v1.state.variables import Variable


def _session(given: Any) -> Session:
    return raw_session(backend.get_session() if given is None else given)


class LoadStatus:
    """Objects are matched when it is used, so later variables count too."""

    def __init__(self, root: Any, save_path: Any) -> None:
        self._root = root
        self._reader = None if save_path is None else checkpoints.open_checkpoint(save_path)
        self._stored = None if self._reader is None else object_graph(self._reader)
        self._start()

    def _start(self) -> None:
        if self._reader is not None and self._stored is not None:  # It needs no session, so it is set now.
            states = dict(objects.match(self._root, self._stored, PythonState))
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


class EagerLoadStatus(LoadStatus):
    """The values are restored by then, or will be when their objects exist."""

    def _start(self) -> None:
        if self._reader is not None:
            self._restoration = deferred.Restoration(self._reader, self._stored)
            self._restoration.start(self._root)

    def _restored(self) -> dict[str, Any]:
        deferred.catch_up()
        return {key: reference() for key, reference in self._restoration.restored.items()}

    def _matched(self) -> dict[str, Any]:
        if self._reader is None:
            return super()._matched()
        return {key: x for key, x in self._restored().items() if x is None or isinstance(x, Variable)}

    def run_restore_ops(self, session: Any = None) -> None:
        self._matched()

    def initialize_or_restore(self, session: Any = None) -> None:
        """Eager variables have values from the start."""


def _is_counter(variable: Variable) -> bool:
    return getattr(variable, "_counts_saves", False)
