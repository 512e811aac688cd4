"""The event loops on which clients make their requests."""

from __future__ import annotations

import asyncio
import functools

from graphkit.formats.waiting import Pool

_loops: list[asyncio.AbstractEventLoop] = []


@functools.cache
def serve(loop: asyncio.AbstractEventLoop) -> None:
    """A client's loop needs a pool to look up a host's name."""
    loop.set_default_executor(Pool())
    _loops.append(loop)


def is_in_client() -> bool:
    """Whether this is a client's own thread, which cannot wait for a request."""
    try:
        return asyncio.get_running_loop() in _loops
    except RuntimeError:
        return False
