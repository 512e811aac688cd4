"""Threads for calls that mostly wait, on a disk or a bucket. They still serve while the process exits."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")
THREADS = 16


class Pool(ThreadPoolExecutor):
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


def at_once(call: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """After a failure no further call starts, and none is still running when it is raised."""
    with Pool(THREADS) as pool:
        return list(pool.map(call, items))
