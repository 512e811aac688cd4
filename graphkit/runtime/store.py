"""A session's variables, random streams and resources."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.graph.tensor import Operation, Tensor


def uninitialized(variable: Tensor, reader: Operation | None = None) -> errors.OpError:
    message = f"Attempting to use uninitialized value {variable.op.name}"
    return errors.FailedPreconditionError.of(message, reader or variable.op)


class Store:
    """Holds an array per variable, keyed by its tensor, and per random node, keyed by the node.

    An array is on the device or is NumPy's. Whoever reads or writes variables holds `lock`; random streams
    alone need only `stream_lock`.
    """

    def __init__(self) -> None:
        self._values: dict[Any, Any] = {}
        self.streams: dict[Any, Any] = {}
        self.on_host: set[Any] = set()  # The variables whose arrays are NumPy's.
        # While one program runs again and again it keeps its variables in a list, so that a call costs
        # nothing per variable. It hands them back when anything else needs one.
        self.borrower: Any = None
        self.lock = threading.RLock()
        self.stream_lock = threading.RLock()
        self._resources: dict[Hashable, Any] = {}
        self._resource_lock = threading.RLock()
        self._closed = False

    @property
    def values(self) -> dict[Any, Any]:
        if self.borrower is not None:
            self.borrower.hand_back(self._values)
        return self._values

    def has(self, variable: Tensor) -> bool:
        return variable in self._values

    def read(self, key: Any, reader: Operation | None = None) -> np.ndarray:
        """A view that stays valid: neither XLA nor a host step reuses a buffer while it is held."""
        if isinstance(key, Operation):
            return np.asarray(self.stream(key))
        with self.lock:
            if key not in self._values:
                raise uninitialized(key, reader)
            return np.asarray(self.values[key])

    def write(self, key: Any, array: np.ndarray) -> None:
        """Take over an array that nobody else may change."""
        if isinstance(key, Operation):
            self.streams[key] = array
            return
        with self.lock:
            self.on_host.add(key)
            self.values[key] = array

    def is_private(self, variable: Tensor) -> bool:
        """Whether a variable is a NumPy array that nothing else refers to, so that it may change in place."""
        values = self.values
        owned = (
            variable in self.on_host and values[variable].flags.owndata and values[variable].flags.writeable
        )
        return owned and sys.getrefcount(values[variable]) == 2  # The dict's reference, and the argument.

    def stream(self, node: Operation) -> Any:
        if node not in self.streams:
            assert node.op_def.state is not None
            self.streams[node] = node.op_def.state(node.attrs)
        return self.streams[node]

    def resource(self, key: Hashable, factory: Callable[[], Any]) -> Any:
        with self._resource_lock:
            if key not in self._resources:
                if self._closed:
                    raise errors.CancelledError.of("Session has been closed.")
                self._resources[key] = factory()
            return self._resources[key]

    def close(self) -> None:
        with self._resource_lock:
            self._closed = True
            resources, self._resources = list(self._resources.values()), {}
        for resource in resources:
            if hasattr(resource, "close"):
                resource.close()
        with self.lock:
            self.values.clear()
            self.on_host.clear()
