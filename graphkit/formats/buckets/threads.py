"""Threads for requests, which still serve while the process exits and unclosed files are uploaded."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_AT_ONCE = 16
_loops: list[asyncio.AbstractEventLoop] = []


class _Pool(ThreadPoolExecutor):
    """Python closes its pools before the exit handlers run. From then on, the caller does the work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with contextlib.suppress(RuntimeError):
            return super().submit(function, *args, **kwargs)
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@functools.cache
def serve(loop: asyncio.AbstractEventLoop) -> None:
    """A client's loop needs a pool to look up a host's name."""
    loop.set_default_executor(_Pool())
    _loops.append(loop)


def is_in_client() -> bool:
    """Whether this is a client's own thread, which cannot wait for a request."""
    try:
        return asyncio.get_running_loop() in _loops
    except RuntimeError:
        return False


def each(action: Callable[[str], Any], names: Iterable[str]) -> None:
    """Acts on several names at once. After a failure, no further action starts."""
    with _Pool(_AT_ONCE) as pool:
        for _ in pool.map(action, names):
            pass
