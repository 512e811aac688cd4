"""Objects that name the other objects which `tf.train.Checkpoint` saves with them."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph.errors import user_line
from graphkit.v1.api import export

_MODULE = "python.training.tracking.base"


@export(f"{_MODULE}.TrackableReference")
class TrackableReference(NamedTuple):
    name: str
    ref: Any


@export(f"{_MODULE}.Trackable")
class Trackable:
    """A subclass need not call `__init__`."""

    def _named_dependencies(self) -> dict[str, Any]:
        return vars(self).setdefault("_dependencies", {})

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        return [TrackableReference(*pair) for pair in self._named_dependencies().items()]

    def _lookup_dependency(self, name: str) -> Any:
        return self._named_dependencies().get(name)

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        known = self._named_dependencies()
        if not overwrite and known.get(name, trackable) is not trackable:
            raise ValueError(f"Another object is already saved under '{name}' (at {user_line()})")
        known[name] = trackable
        return trackable


@export("train.experimental.PythonState")
class PythonState(Trackable):
    """State outside the graph, which a checkpoint holds as one string."""

    def serialize(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define serialize")

    def deserialize(self, string_value: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define deserialize")
