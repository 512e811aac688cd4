"""What sessions need when the process is interrupted, forks or ends."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Protocol

_LONGEST_WAIT = 5.0  # Seconds, for a thread that is stuck in the user's own code.


class Owner(Protocol):
    def release(self) -> None: ...

    def after_fork(self) -> None: ...


is_forked = False
"""Whether this is the child of a process that had loaded JAX. Without its threads, XLA would hang."""
is_exiting = False
running: list[int] = []
"""The thread of each run in progress."""
_compiling: list[int] = []
_leaving: list[threading.Thread] = []
_sessions: weakref.WeakSet[Owner] = weakref.WeakSet()


def has_sessions() -> bool:
    return bool(_sessions)


def watch(session: Owner) -> None:
    if not _sessions:
        # As late as this, so that the session still serves the exit handlers that its script adds next.
        atexit.unregister(_shut_down)
        atexit.register(_shut_down)
    _sessions.add(session)


def leave_if_exiting() -> None:
    """End a background thread quietly. Python kills one that is still in XLA's code, which aborts."""
    if is_exiting and threading.current_thread() is not threading.main_thread():
        _leaving.append(threading.current_thread())
        raise SystemExit


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """For JAX's Python code, which is not safe to cut short: it may lose donated variables, or turn Ctrl-C
    into another error. Ctrl-C waits for the block, and so does the end of the process."""
    _compiling.append(threading.get_ident())
    try:
        leave_if_exiting()
        with _interrupts_held():
            yield
    finally:
        _compiling.remove(threading.get_ident())


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    caught: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals():
            handler = signal.getsignal(number)
            if handler is signal.default_int_handler or (number == signal.SIGINT and callable(handler)):
                handlers[number] = signal.signal(number, lambda number, frame: caught.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _shut_down() -> None:
    global is_exiting
    is_exiting = True
    for session in list(_sessions):
        session.release()
    own, limit = {threading.get_ident()}, time.monotonic() + _LONGEST_WAIT
    while set(_compiling) - own or (set(running) - own and time.monotonic() < limit):
        if set(_compiling) - own:
            limit = time.monotonic() + _LONGEST_WAIT
        time.sleep(0.002)
    for thread in _leaving[:]:  # Each still frees its run's arrays, which is XLA's code too.
        thread.join(max(limit - time.monotonic(), 0))


def _after_fork() -> None:
    global is_forked
    is_forked = "jax" in sys.modules
    for threads in (running, _compiling):
        threads[:] = [thread for thread in threads if thread == threading.get_ident()]
    for session in list(_sessions):
        session.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
