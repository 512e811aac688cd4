"""How a compiled program reports a failed check: as a vector that it returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphkit.compiler.ir import Origin
from graphkit.graph import errors

DETAILS = 7
NO_FAILURE = np.zeros(1 + DETAILS, np.float64)
"""A failure is the number of the first failed check, from 1, followed by the values for its message."""


class Check(NamedTuple):
    origin: Origin | None
    error: type[errors.OpError]
    message: str
    dtypes: list[np.dtype]

    def error_for(self, failure: np.ndarray) -> errors.OpError:
        values = [dtype.type(value) for dtype, value in zip(self.dtypes, failure[1:])]
        return self.error.of(self.message.format(*values, *["?"] * len(self.dtypes)), self.origin)


Note = tuple[int | None, str, str, list[str]]
"""A check in words, which any function of the same structure can use. Its node is known by its place."""


def notes_of(checks: Sequence[Check], origins: Sequence[Origin]) -> list[Note]:
    places = {origin: i for i, origin in enumerate(origins)} if checks else {}
    return [
        (origin and places.get(origin), error.__name__, message, [dtype.name for dtype in dtypes])
        for origin, error, message, dtypes in checks
    ]


def check_of(note: Note, origins: Sequence[Origin]) -> Check:
    place, error, message, dtypes = note
    origin = None if place is None else origins[place]
    return Check(origin, getattr(errors, error), message, list(map(np.dtype, dtypes)))
