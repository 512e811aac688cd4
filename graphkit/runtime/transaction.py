"""Makes a run's writes to variables take effect together or not at all."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphkit.compiler import kernels
from graphkit.graph import errors
from graphkit.graph.registry import Array
from graphkit.runtime.store import Store


class _Rows(NamedTuple):
    name: str
    rows: np.ndarray
    values: Array


class Transaction:
    """Writes go straight to the store, under its lock, and the old values are kept until the commit.

    Ctrl-C, running out of memory and a fault of graphkit's put them back. The program's own errors do not,
    as TensorFlow keeps the writes that came before a failed check.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_open = False
        self.old: dict[str, Array | None] = {}  # None for a variable that was not initialised.
        self.has_overwritten = False  # The executor has made its last writes in place.
        self._rows: list[_Rows] = []
        self._is_final: Callable[[], bool] | None = None

    def open(self) -> None:
        if not self._is_open:
            self._is_open = True
            self._store.lock.acquire()

    def remember(self, name: str, as_numpy: bool = False) -> None:
        """Keep a variable's value. Only a NumPy array survives a call that the variable is donated to."""
        self.open()
        if name not in self.old:
            value = self._store.values.get(name)
            self.old[name] = np.asarray(value) if as_numpy else value

    def remember_rows(self, name: str, rows: np.ndarray) -> None:
        """Keep some rows of a variable that is about to change in place."""
        if name not in self.old:
            self._rows.append(_Rows(name, rows, self._store.values[name][rows]))

    def write(self, name: str, array: np.ndarray) -> None:
        """Take over an array that nobody else may change."""
        self.open()
        if self._store.values.get(name) is not array:
            self.remember(name)
            self._store.values[name] = array

    def final_once(self, has_happened: Callable[[], bool]) -> None:
        """The run's last writes are about to be made in place. Once they are, the earlier ones stay too."""
        self._is_final = has_happened

    def commit(self) -> None:
        if self._is_open:
            self.old, self._rows, self._is_final, self.has_overwritten = {}, [], None, False
            with contextlib.suppress(RuntimeError):  # Ctrl-C may have come between the flag and the lock.
                self._store.lock.release()
            self._is_open = False

    def abort(self, error: BaseException) -> None:
        is_final = self.has_overwritten or (self._is_final and self._is_final())
        if self.has_overwritten and isinstance(error, errors.OpError) and not kernels.is_users(error):
            error.message += "\nSome variables had been updated by then: restore or initialise them again."
        if (self.old or self._rows) and not kernels.is_users(error) and not is_final:
            values = self._store.values
            for name, value in self.old.items():
                if value is None:
                    values.pop(name, None)
                else:
                    values[name] = value
            for name, rows, before in reversed(self._rows):
                values[name][rows] = before
        self.commit()
