"""`keras.utils.Sequence`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphkit.v1.api import export


@export("keras.utils.Sequence")
class Sequence:
    """Batches that can be fetched by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def on_epoch_end(self) -> None:
        """Called after each epoch, for a subclass that reshuffles."""

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))
