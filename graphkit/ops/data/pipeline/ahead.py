"""Threads that work ahead of the reader of a stream."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from graphkit.graph import errors
from graphkit.ops.data.common import HEAD_START, wait_for
from graphkit.ops.data.pipeline.stage import Failure, Scope, Stream

_LONGEST_JOIN = 2.0  # A thread that is stuck in the user's own code is left to end by itself.


class _Workers:
    """Fills `slots` in the stream's order. A slot is an empty list until its item is ready."""

    def __init__(
        self, scope: Scope, source: Stream, capacity: int, count: int, work: Callable[[Any], Any] | None
    ) -> None:
        self.scope, self.capacity = scope, capacity
        self.slots: deque[list[Any]] = deque()
        self.ending: BaseException | None = None  # What the reader gets after the last slot.
        self.stopped = self.starved = False
        self.changed, self.pulling = threading.Condition(), threading.Lock()
        self.running, self.stopped_at = count, 0.0
        self.threads = [
            threading.Thread(target=self._run, args=(source, work), name="graphkit-data", daemon=True)
            for _ in range(count)
        ]
        for thread in self.threads:
            thread.start()
        scope.activity.workers.add(self)
        if scope.activity.stopped:
            self.stop()

    def _run(self, source: Stream, work: Callable[[Any], Any] | None) -> None:
        try:
            while True:
                with self.pulling:
                    if not self._wait_for_room():
                        return
                    item = next(source)
                    slot: list[Any] = []
                    self.slots.append(slot)
                found = item if work is None or type(item) is Failure else work(item)
                with self.changed:
                    slot.append(found)
                    self.changed.notify_all()
        except BaseException as error:
            with self.changed:
                self.ending = self.ending or error.with_traceback(None)
                self.changed.notify_all()
        finally:
            with self.changed:
                self.running -= 1
                if not self.running:
                    self.scope.activity.workers.discard(self)

    def _wait_for_room(self) -> bool:
        with self.changed:
            if len(self.slots) >= self.capacity:
                self.changed.wait_for(lambda: self.stopped or len(self.slots) < self.capacity)
                self.changed.wait_for(lambda: self.stopped or self.starved, HEAD_START)
            return not self.stopped and self.ending is None

    def _is_ready(self) -> bool:
        return self.stopped or bool(self.slots[0] if self.slots else self.ending)

    def take(self) -> Any:
        with self.changed:
            if not self._is_ready():
                self.starved = True
                self.changed.notify_all()
                try:
                    wait_for(self.changed, self._is_ready, self.scope.xp.deadline)
                except (errors.DeadlineExceededError, KeyboardInterrupt) as error:
                    return Failure(error)
                finally:
                    self.starved = False
            self.scope.check()
            if self.ending is not None and not self.slots:
                raise self.ending.with_traceback(None)
            self.changed.notify_all()
            return self.slots.popleft()[0]

    def stop(self) -> None:
        with self.changed:
            self.stopped, self.stopped_at = True, time.monotonic()
            self.changed.notify_all()

    def join(self) -> None:
        for thread in self.threads:
            if thread is not threading.current_thread():
                thread.join(max(0, self.stopped_at + _LONGEST_JOIN - time.monotonic()))


class Ahead:
    """The items of `source`, each put through `work`, made before they are asked for.

    The threads stop when this is dropped or the scope is closed.
    """

    def __init__(
        self,
        scope: Scope,
        source: Stream,
        capacity: int,
        threads: int = 1,
        work: Callable[[Any], Any] | None = None,
    ) -> None:
        self._workers = _Workers(scope, source, capacity, threads, work)

    def __iter__(self) -> Ahead:
        return self

    def __next__(self) -> Any:
        return self._workers.take()

    def __del__(self) -> None:
        if hasattr(self, "_workers"):
            self._workers.stop()
