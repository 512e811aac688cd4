"""The trait of an op that goes beyond its session: to files, or into Python."""

from __future__ import annotations

import enum
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Deed(enum.Enum):
    READ = "read"
    WRITE = "write"
    READ_QUEUED = "read whichever files a queue names"
    CALL = "call Python"


class Reach(NamedTuple):
    """What a node does outside, and where it takes the paths from."""

    deed: Deed
    inputs: tuple[int, ...] = ()
    given: tuple[str, ...] = ()  # Paths that its attributes hold.
    is_optional: bool = False  # With an empty path, it stays in memory.

    def paths(self, args: Sequence[Any]) -> list[str]:
        """An argument is None if it is not known."""
        arrays = [np.asarray(args[i], object) for i in self.inputs if i < len(args)]
        items = [*self.given, *(item for array in arrays for item in array.flat)]
        return [os.fsdecode(item) for item in items if isinstance(item, str | bytes)]

    def describe(self, paths: Sequence[str]) -> str:
        shown = ", ".join(f"{path!r:.300}" for path in paths[:3])
        return f"{self.deed.value}{' with' * (self.deed is Deed.CALL)} {shown}" if paths else self.deed.value


def reads(*inputs: int) -> Reach:
    return Reach(Deed.READ, inputs)


def writes(*inputs: int, is_optional: bool = False) -> Reach:
    return Reach(Deed.WRITE, inputs, is_optional=is_optional)


READS_QUEUED = Reach(Deed.READ_QUEUED)
CALLS_PYTHON = Reach(Deed.CALL, (0, 1, 2))  # An imported summary writer gets its folder so.
