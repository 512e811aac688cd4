"""A session's variables, random streams and resources."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from graphkit.ir import errors
from graphkit.ir.tensor import Operation, Tensor


def uninitialized(variable: Tensor, reader: Operation | None = None) -> errors.OpError:
    message = f"Attempting to use uninitialized value {variable.op.name}"
    return errors.FailedPreconditionError.of(message, reader or variable.op)


class Store:
    """Holds an array per variable, keyed by its tensor, and per random node, keyed by the node.

    An array is on the device, or is a NumPy array that nothing changes in place. Whoever reads or
    writes variables holds `lock`; random streams alone need only `stream_lock`.
    """

    def __init__(self) -> None:
        self.values: dict[Any, Any] = {}
        self.on_host: set[Any] = set()  # The keys whose arrays are NumPy's.
        self.lock = threading.RLock()
        self.stream_lock = threading.RLock()
        self._resources: dict[Hashable, Any] = {}
        self._resource_lock = threading.RLock()
        self._closed = False

    def read(self, key: Any, reader: Operation | None = None) -> np.ndarray:
        """A read-only view that stays valid: XLA does not reuse a buffer while NumPy holds it."""
        if isinstance(key, Operation):
            return np.asarray(self.stream(key))
        with self.lock:
            if key not in self.values:
                raise uninitialized(key, reader)
            return np.asarray(self.values[key])

    def write(self, key: Any, array: np.ndarray) -> None:
        """Take over an array that nobody else may change."""
        with self.stream_lock if isinstance(key, Operation) else self.lock:
            self.on_host.add(key)
            self.values[key] = array

    def stream(self, node: Operation) -> Any:
        if node not in self.values:
            assert node.op_def.state is not None
            self.write(node, node.op_def.state(node.attrs))
        return self.values[node]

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
