"""`tf.logging`: Python's logger named "tensorflow"."""

from __future__ import annotations

import collections
import functools
import logging
import sys
from typing import Any

from graphkit.v1 import namespace
from graphkit.v1.api import export, export_value

DEBUG = export_value("logging.DEBUG", logging.DEBUG)
INFO = export_value("logging.INFO", logging.INFO)
WARN = export_value("logging.WARN", logging.WARNING)
ERROR = export_value("logging.ERROR", logging.ERROR)
FATAL = export_value("logging.FATAL", logging.CRITICAL)

_calls: collections.Counter[tuple[str, int]] = collections.Counter()


class _Console(logging.Handler):
    """Prints a record, unless a later `logging.basicConfig()` is about to print the very same line."""

    def __init__(self, stream_name: str) -> None:
        super().__init__()
        self._stream_name = stream_name
        self.setFormatter(logging.Formatter(logging.BASIC_FORMAT))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            stream, line = getattr(sys, self._stream_name), self.format(record)
            others = logging.root.handlers if get_logger().propagate else []
            sharing = (other for other in others if getattr(other, "stream", None) is stream)
            if not any(other.level <= record.levelno and other.format(record) == line for other in sharing):
                print(line, file=stream, flush=True)
        except Exception:
            self.handleError(record)


@export("get_logger")
@functools.cache
def get_logger() -> logging.Logger:
    logger = logging.getLogger("tensorflow")
    if not logging.root.handlers:
        interactive = hasattr(sys, "ps1") or sys.flags.interactive
        if interactive and not logger.level:
            logger.setLevel(INFO)
        logger.addHandler(_Console("stdout" if interactive else "stderr"))
    return logger


def _log(level: int, msg: Any, args: tuple[Any, ...], **kwargs: Any) -> None:
    """Logs as the caller's caller."""
    get_logger().log(level, msg, *args, stacklevel=kwargs.pop("stacklevel", 1) + 2, **kwargs)


def as_patched(name: str) -> Any:
    """One of this module's functions, or what a test has put in its place in `tf_logging`."""
    return vars(namespace.module("python.platform.tf_logging")).get(name) or globals()[name]


def _earlier_calls() -> int:
    """How often the line of the caller's caller has come here before."""
    frame = sys._getframe(2)
    place = (frame.f_code.co_filename, frame.f_lineno)
    _calls[place] += 1
    return _calls[place] - 1


@export("logging.log", "logging.vlog")
def log(level: int, msg: Any, *args: Any, **kwargs: Any) -> None:
    _log(level, msg, args, **kwargs)


@export("logging.debug")
def debug(msg: Any, *args: Any, **kwargs: Any) -> None:
    _log(DEBUG, msg, args, **kwargs)


@export("logging.info")
def info(msg: Any, *args: Any, **kwargs: Any) -> None:
    """Logs `msg % args` at the level INFO, if `set_verbosity` lets it through."""
    _log(INFO, msg, args, **kwargs)


@export("logging.warning", "logging.warn")
def warning(msg: Any, *args: Any, **kwargs: Any) -> None:
    """Logs `msg % args` at the level WARN, to standard error."""
    _log(WARN, msg, args, **kwargs)


@export("logging.error", "logging.TaskLevelStatusMessage")
def error(msg: Any, *args: Any, **kwargs: Any) -> None:
    """Logs `msg % args` at the level ERROR. It does not raise."""
    _log(ERROR, msg, args, **kwargs)


@export("logging.fatal")
def fatal(msg: Any, *args: Any, **kwargs: Any) -> None:
    _log(FATAL, msg, args, **kwargs)


@export("logging.log_if")
def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    if condition:
        _log(level, msg, args)


@export("logging.log_every_n")
def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() % n == 0:
        _log(level, msg, args)


@export("logging.log_first_n")
def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() < n:
        _log(level, msg, args)


@export("logging.get_verbosity")
def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


@export("logging.set_verbosity")
def set_verbosity(v: int | str) -> None:
    """Hides log messages below a level, such as `tf.logging.INFO`."""
    get_logger().setLevel(v)


@export("logging.flush")
def flush() -> None:
    for handler in get_logger().handlers:
        handler.flush()
