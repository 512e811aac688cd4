"""Putting off SIGTERM until a training loop has finished its step and saved.

    with termination.deferred():
        while more_to_do() and not termination.requested(at_every_step=True):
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
_known_to_all = threading.Event()
_poll = cluster.Poll()


def requested(at_every_step: bool = False) -> bool:
    """Whether SIGTERM has arrived in a `deferred` block, in any process. All must ask at the same point.

    Several processes that ask `at_every_step` get their yes about a second late, and all at one step.
    """
    if not at_every_step:
        _poll.restart()
    if not _known_to_all.is_set() and _poll.anyone(_arrived.is_set()):
        _arrived.set()
        _known_to_all.set()
    return _known_to_all.is_set()


def _note(number: int, frame: Any) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _arrived.set()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Does nothing if the program has its own handler. Of nested blocks, the outermost ends the process."""
    _poll.restart()
    if not _on_main_thread() or _arrived.is_set() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _note)
    try:
        yield
        if _arrived.is_set():
            raise (cluster.JointExit if _known_to_all.is_set() else SystemExit)(128 + signal.SIGTERM)
    finally:
        _arrived.clear()
        _known_to_all.clear()
        if _on_main_thread() and signal.getsignal(signal.SIGTERM) is _note:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
