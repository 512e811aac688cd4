"""`python.util.object_identity`: containers that compare by identity, and so hold unhashable things too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping, MutableSet
from typing import Any

from graphkit.graph.tensor import Reference
from graphkit.v1.api import export, export_value

_MODULE = "python.util.object_identity"
export_value(f"{_MODULE}.Reference", Reference)


@export(f"{_MODULE}.ObjectIdentityDictionary")
class ObjectIdentityDictionary(MutableMapping[Any, Any]):
    def __init__(self) -> None:
        self._storage: dict[Reference, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        return self._storage[Reference(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._storage[Reference(key)] = value

    def __delitem__(self, key: Any) -> None:
        del self._storage[Reference(key)]

    def __iter__(self) -> Iterator[Any]:
        return (key.deref() for key in self._storage)

    def __len__(self) -> int:
        return len(self._storage)


@export(f"{_MODULE}.ObjectIdentitySet")
class ObjectIdentitySet(MutableSet[Any]):
    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._storage = {id(item): item for item in items}

    def __contains__(self, item: Any) -> bool:
        return id(item) in self._storage

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._storage.values()))

    def __len__(self) -> int:
        return len(self._storage)

    def add(self, key: Any) -> None:
        self._storage[id(key)] = key

    def discard(self, key: Any) -> None:
        self._storage.pop(id(key), None)

    def update(self, items: Iterable[Any]) -> None:
        self._storage.update({id(item): item for item in items})

    def intersection(self, items: Iterable[Any]) -> Any:
        return self & items  # type: ignore[operator]

    def difference(self, items: Iterable[Any]) -> Any:
        return self - ObjectIdentitySet(items)
