"""Memory that the host updates in place, once it knows that nothing else can see it change."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import numpy as np


class _Loan:
    """NumPy keeps the object that gave it memory alive for as long as any array or view shows that memory."""

    def __init__(self, owner: Owned, memory: np.ndarray) -> None:
        self._owner = owner
        self.__array_interface__ = memory.__array_interface__


class Owned:
    """A copy of an array, which is handed out only on loan."""

    def __init__(self, array: np.ndarray) -> None:
        self._memory = np.array(array, order="C")
        self._loans: weakref.WeakSet[_Loan] = weakref.WeakSet()
        self._last: Callable[[], np.ndarray | None] = lambda: None

    @property
    def loans(self) -> int:
        """How many are still in use. A collector that is late makes it too high, which only costs a copy."""
        return len(self._loans)

    def lend(self) -> np.ndarray:
        self._loans.add(loan := _Loan(self, self._memory))
        shown = np.asarray(loan).view(self._memory.dtype)  # The interface has no name for bfloat16.
        self._last = weakref.ref(shown)
        return shown

    def is_shown_by(self, array: object) -> bool:
        return array is self._last()
