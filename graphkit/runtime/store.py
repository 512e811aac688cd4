"""A session's variables, random streams and resources."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Protocol, TypeVar

import numpy as np

from graphkit.compiler.ir import Cell, Origin
from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.runtime.ownership import Owned

_R = TypeVar("_R")


def uninitialized(name: str, reader: Origin | None = None) -> errors.OpError:
    return errors.FailedPreconditionError.of(f"Attempting to use uninitialized value {name}", reader)


class Borrower(Protocol):
    def hand_back(self, values: dict[str, Array]) -> None: ...


class Store:
    """Holds an array per variable and per random node, under the node's name. It never refers to the graph.

    An array is on a device, NumPy's or the executor's. Whoever reads or writes variables holds `lock`.
    Whoever draws from a stream holds that stream's lock, taken after `lock` and in the order of the names.
    """

    def __init__(self) -> None:
        self._values: dict[str, Array] = {}
        self.streams: dict[str, Array] = {}
        # While one program runs again and again it keeps its variables in a list, so that a call costs
        # nothing per variable. It hands them back when anything else needs one.
        self.borrower: Borrower | None = None
        # Waits for the step that the device is still working on, if there is one, and raises its error.
        self.unfinished: Callable[[], None] | None = None
        self.fence: Array = None  # See `Placement.set_aside`.
        self.trained: set[str] = set()  # The variables that a step updates.
        self.prepared: dict[bytes, Any] = {}  # What `preparation` has made of the weights.
        self._resources: dict[Hashable, Any] = {}
        self._closed = False
        self._owned: weakref.WeakValueDictionary[str, Owned] = weakref.WeakValueDictionary()
        self.renew_locks()

    def renew_locks(self) -> None:
        """Also after a fork, as the threads that held the old ones are gone."""
        self.lock = threading.RLock()
        self._stream_locks: dict[str, threading.RLock] = {}
        self._resource_lock = threading.RLock()

    @property
    def values(self) -> dict[str, Array]:
        if self.borrower is not None:
            self.borrower.hand_back(self._values)
        return self._values

    def has(self, name: str) -> bool:
        return name in self._values

    def shape(self, name: str) -> tuple[int, ...]:
        """No compiled program changes a shape, so the borrower need not be asked."""
        return self._values[name].shape

    def read(self, name: str, reader: Origin | None = None) -> np.ndarray:
        """A view that stays valid: neither XLA nor a host step reuses a buffer while it is held."""
        with self.lock:
            self.finish()
            if name not in self._values:
                raise uninitialized(name, reader)
            return np.asarray(self.values[name])

    def finish(self) -> None:
        if self.unfinished is not None:
            with self.lock:
                wait, self.unfinished = self.unfinished, None
                if wait is not None:
                    wait()

    def to_overwrite(self, name: str) -> np.ndarray:
        """A variable as an array that may change in place: itself if nothing else shows it, or a copy."""
        values, owned = self.values, self._owned.get(name)
        if owned is not None and owned.is_shown_by(values[name]):
            values[name] = owned.lend()  # This ends the last loan, unless a view of it is still in use.
            if owned.loans == 1:
                return values[name]
        owned = self._owned[name] = Owned(self.read(name))
        return owned.lend()

    def stream(self, cell: Cell) -> Array:
        if cell.name not in self.streams:
            assert cell.start is not None
            self.streams.setdefault(cell.name, cell.start())
        return self.streams[cell.name]

    def stream_lock(self, name: str) -> threading.RLock:
        return self._stream_locks.get(name) or self._stream_locks.setdefault(name, threading.RLock())

    def resource(self, key: Hashable, factory: Callable[[], _R]) -> _R:
        with self._resource_lock:
            if key not in self._resources:
                if self._closed:
                    raise errors.CancelledError.of("Session has been closed.")
                self._resources[key] = factory()
            return self._resources[key]

    def drop(self, names: Iterable[str]) -> None:
        """Free variables that nothing can use any more."""
        for name in names:
            self.values.pop(name, None)

    def drop_resource(self, resource: object) -> None:
        with self._resource_lock:
            self._resources = {key: x for key, x in self._resources.items() if x is not resource}
        if hasattr(resource, "close"):
            resource.close()

    def start_from(self, other: Store) -> None:
        """Take its variables as they are now, and share the resources that need no closing: its tables."""
        self.values.update({name: other.read(name) for name in list(other.values)})
        with other._resource_lock:
            self._resources.update({k: x for k, x in other._resources.items() if not hasattr(x, "close")})

    def close(self) -> None:
        with self._resource_lock:
            self._closed = True
            resources, self._resources = list(self._resources.values()), {}
        for resource in resources:
            if hasattr(resource, "close"):
                resource.close()
        with self.lock:
            with contextlib.suppress(errors.OpError):  # Other processes may need this one's part of the step.
                self.finish()
            self.values.clear()
            self.prepared.clear()
            self.fence = None
