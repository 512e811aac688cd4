"""The start and the end of a process that runs a script in step with others."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from graphkit.runtime import cluster

_GRACE_SECONDS = 10  # For the threads and the exit handlers of a script that has failed.


def fix_hash_seed() -> None:
    """Starts the interpreter again unless it has a hash seed, so that `list(set(text))` is alike in all."""
    if not os.environ.get("PYTHONHASHSEED"):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})


def run(program: Callable[[], int]) -> int:
    """Runs a program, once the cluster is joined. If it fails, this process leaves without the others.

    JAX's exit handler waits for all processes, and those that go on would wait for this one for ever.
    """
    status, own = 0, os.getpid()

    def before_jax_waits() -> None:
        if status or os.getpid() != own:  # A forked child is none of the processes.
            _leave(status)
        _flush_files()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No Python handler can run during the wait.
        if not cluster.all_finish():
            print("graphkit: another process has failed; its output gives the cause.", file=sys.stderr)
            _leave(1)

    atexit.register(before_jax_waits)  # It runs after the script's own handlers.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # JAX ends this process at once if it loses another.
    try:
        status = program()
    except BaseException as error:
        status = _failure(error)
        raise
    finally:
        if status:
            _later(_GRACE_SECONDS, lambda: _leave(status))
            _later(2 * _GRACE_SECONDS, lambda: os._exit(status))  # A flush may be stuck too.
    return status


def _later(seconds: float, action: Callable[[], object]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def _failure(error: BaseException) -> int:
    """The exit status for an uncaught exception, or 0 if the others may be waited for."""
    if isinstance(error, cluster.JointExit):
        return 0
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1


def _flush_files() -> None:
    """As the interpreter does when it is left to finish."""
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for file in [sys.stdout, sys.stderr, *(x for x in gc.get_objects() if issubclass(type(x), kinds))]:
        with contextlib.suppress(Exception):  # It is closed, or its reader has gone.
            file.flush()


def _leave(status: int) -> NoReturn:
    _flush_files()
    os._exit(status)
