"""Putting off SIGTERM until a training loop has finished its step and saved.

    with termination.deferred():
        while more_to_do() and not termination.requested():
            step()
        save()

Leaving the block then ends the process. A second SIGTERM ends it at once.
"""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from graphkit.runtime import cluster

_arrived = threading.Event()


def requested() -> bool:
    """Whether SIGTERM has arrived in a `deferred` block, in any process. All must ask at the same point."""
    if cluster.anyone(_arrived.is_set()):
        _arrived.set()
    return _arrived.is_set()


def _note(number: int, frame: Any) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _arrived.set()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Does nothing if the program has its own handler. Of nested blocks, the outermost ends the process."""
    if not _on_main_thread() or _arrived.is_set() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _note)
    try:
        yield
        if _arrived.is_set():
            raise SystemExit(128 + signal.SIGTERM)
    finally:
        _arrived.clear()
        if _on_main_thread() and signal.getsignal(signal.SIGTERM) is _note:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
