"""Objects that name the other objects which `tf.train.Checkpoint` saves with them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from graphkit.graph.errors import user_line
from graphkit.v1.api import export

_MODULE = "python.training.tracking.base"


class Watcher(Protocol):
    def attached(self, owner: Any, value: Any) -> None: ...

    def used(self, variable: Any) -> None: ...


watchers: list[Watcher] = []
"""Empty, unless an eager restore waits for objects that are still to come."""


def attached(owner: Any, value: Any) -> None:
    for watcher in watchers:
        watcher.attached(owner, value)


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
        attached(self, trackable)
        return trackable


@export("python.training.tracking.data_structures.NoDependency")
class NoDependency:
    """Marks a value that is assigned to an attribute as no part of its owner's weights and checkpoints."""

    def __init__(self, value: Any) -> None:
        self.value = value


@export(f"{_MODULE}.no_automatic_dependency_tracking_scope")
@contextlib.contextmanager
def without_tracking(obj: Any) -> Iterator[None]:
    """Whatever is assigned to the attributes of `obj` meanwhile is as if marked by `NoDependency`."""
    before = vars(obj).get("_self_setattr_tracking", True)
    vars(obj)["_self_setattr_tracking"] = False
    try:
        yield
    finally:
        vars(obj)["_self_setattr_tracking"] = before


@export(f"{_MODULE}.no_automatic_dependency_tracking")
def untracked_method(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        with without_tracking(self):
            return method(self, *args, **kwargs)

    return call


def assigned(owner: Any, name: str, value: Any) -> Any:
    """What an attribute is to hold. The owner's `_unsaved` names those that are not tracked."""
    own, is_marked = vars(owner), isinstance(value, NoDependency)
    if is_marked or not own.get("_self_setattr_tracking", True):
        own["_unsaved"] = own.get("_unsaved", frozenset()) | {name}
    elif name in own.get("_unsaved", ()):
        own["_unsaved"] -= {name}
    return value.value if is_marked else value


@export("train.experimental.PythonState")
class PythonState(Trackable):
    """State outside the graph, which a checkpoint holds as one string."""

    def serialize(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define serialize")

    def deserialize(self, string_value: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define deserialize")
