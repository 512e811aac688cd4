"""What one run holds while it lasts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from graphkit.backends.host.kernel import Datum, Untaken
from graphkit.compiler.ir import Cell, Constant, Origin, Undefined, Value
from graphkit.runtime.store import Store
from graphkit.runtime.transaction import Transaction


class Frame:
    """The values of a function and of all its regions, and its writes that are not committed yet."""

    def __init__(self, store: Store, values: dict[Value, Datum]) -> None:
        self.store, self.values = store, values
        self.transaction = Transaction(store)
        # Segments on several devices run side by side. Each of these waits for one, and raises its error.
        self.unfinished: list[Callable[[], None]] = []
        self.saving = 0.0  # The seconds that XLA would have saved the executor, by the policy's estimate.

    def read(self, value: Value, reader: Origin | None = None) -> Datum:
        if isinstance(value, Constant):
            return value.array
        if isinstance(value, Cell):
            return self.store.read(value.name, reader)
        return Untaken(value) if isinstance(value, Undefined) else self.values[value]

    def finish(self) -> None:
        while self.unfinished:
            self.unfinished.pop(0)()


class Runner(Protocol):
    def run(self, frame: Frame) -> None:
        """Read a node's inputs from the frame, and put its outputs there."""
