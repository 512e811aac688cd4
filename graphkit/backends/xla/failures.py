"""How a compiled program reports a failed check: as a vector that it returns."""

from __future__ import annotations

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
