"""A thread for each request in progress."""

from __future__ import annotations

import contextlib
import functools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

_Job = Callable[[], None]
_IDLE_SECONDS = 10


def _run(future: Future[Any], call: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
            del future  # Or the error's traceback would make a cycle that holds the request.


class Threads(Executor):
    """It starts one only if none is idle, so admission bounds their number.

    `ThreadPoolExecutor` loses count of its idle threads under steady load, and grows to its limit.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._idle: list[queue.SimpleQueue[_Job]] = []  # The last to finish has the warmest stack.

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name=self._name, daemon=True).start()
        future: Future[Any] = Future()
        inbox.put(functools.partial(_run, future, functools.partial(call, *args, **kwargs)))
        return future

    def _serve(self, inbox: queue.SimpleQueue[_Job]) -> None:
        while True:
            try:
                inbox.get(timeout=_IDLE_SECONDS)()
                self._idle.append(inbox)
            except queue.Empty:
                with contextlib.suppress(ValueError):  # It has just been given a job.
                    self._idle.remove(inbox)
                    return
