"""A cache that keeps what was used lately."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Two generations, so that a hit costs one look-up and needs no lock."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._new: dict[K, V] = {}
        self._old: dict[K, V] = {}

    def get(self, key: K) -> V | None:
        found = self._new.get(key)
        if found is None and (found := self._old.get(key)) is not None:
            self.put(key, found)
        return found

    def discard(self, is_stale: Callable[[V], bool]) -> None:
        self._new, self._old = (
            {key: value for key, value in list(held.items()) if not is_stale(value)}
            for held in (self._new, self._old)
        )

    def put(self, key: K, value: V) -> V:
        if len(self._new) >= self._size:
            self._new, self._old = {}, self._new
        self._new[key] = value
        return value
