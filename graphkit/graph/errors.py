"""TensorFlow's error classes, `UnsupportedError`, and the user's line that errors name."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_PLUMBING = (_PACKAGE, "<frozen", os.path.join(os.path.dirname(os.__file__), "contextlib.py"))


class Source(NamedTuple):
    """A line of the user's program."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def user_line() -> Source:
    """The innermost line on the stack that is not graphkit's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_PLUMBING):
            return Source(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return Source("<unknown>", 0)


def warn(message: str) -> None:
    """Warn at the user's line."""
    warnings.warn_explicit(message, UserWarning, *user_line())


class UnsupportedError(Exception):
    """A TensorFlow feature that graphkit lacks.

    It is neither a ValueError nor a TypeError, so code that catches those cannot hide it.
    """

    def __init__(self, message: str, source: Source | None = None) -> None:
        super().__init__(message)
        self.source = source or user_line()

    def __str__(self) -> str:
        return f"{self.args[0]} (at {self.source})"


class InaccessibleTensorError(ValueError):
    """A tensor inside a branch, a loop or a function was asked for from outside."""


class OpError(Exception):
    """A failure while a graph runs or a file is read."""

    code = 2

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int | None = None) -> None:
        super().__init__(node_def, op, message)
        self._node_def = node_def
        self.op = op
        self.message = message
        self.error_code = self.code if error_code is None else error_code

    @property
    def node_def(self) -> Any:
        return getattr(self.op, "node_def", None) if self._node_def is None else self._node_def

    @classmethod
    def of(cls, message: str, op: Any = None) -> OpError:
        """An error from its message alone. The runtime fills in the node that raised it."""
        return cls(None, op, message)

    def __str__(self) -> str:
        return self.message if self.op is None else f"{self.message}\n\t{self.op.describe()}"


class CancelledError(OpError):
    code = 1


class UnknownError(OpError):
    code = 2

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int = 2) -> None:
        super().__init__(node_def, op, message, error_code)


class InvalidArgumentError(OpError):
    code = 3


class DeadlineExceededError(OpError):
    code = 4


class NotFoundError(OpError):
    """Something is missing, such as a file or a variable in a checkpoint."""

    code = 5


class AlreadyExistsError(OpError):
    code = 6


class PermissionDeniedError(OpError):
    code = 7


class ResourceExhaustedError(OpError):
    code = 8


class FailedPreconditionError(OpError):
    code = 9


class AbortedError(OpError):
    code = 10


class OutOfRangeError(OpError):
    """A read went past the end, as when an iterator or a closed queue has no more elements."""

    code = 11


class UnimplementedError(OpError):
    code = 12


class InternalError(OpError):
    code = 13


class UnavailableError(OpError):
    code = 14


class DataLossError(OpError):
    code = 15


class UnauthenticatedError(OpError):
    code = 16


@contextlib.contextmanager
def as_invalid_argument(context: str = "", *others: type[Exception]) -> Iterator[None]:
    """For a kernel's call to a parser: its ValueError, or one of `others`, is the fault of the input."""
    kinds: tuple[type[Exception], ...] = (ValueError, *others)
    try:
        yield
    except kinds as error:
        raise InvalidArgumentError.of(f"{context}: {error}" if context else str(error)) from None
