"""Threads that work ahead of the reader of a stream."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import errors
from graphkit.ops.data.common import HEAD_START, wait_for
from graphkit.ops.data.pipeline.stage import Failure, Place, Scope, Stream

_LONGEST_JOIN = 2.0  # A thread that is stuck in the user's own code is left to end by itself.


class Workers:
    """Fills `slots` in the stream's order. A slot is an empty list until its item is ready."""

    def __init__(
        self,
        scope: Scope,
        saved: Place,
        source: Stream,
        capacity: int,
        count: int,
        work: Callable[[Any], Any] | None,
    ) -> None:
        self.scope, self.capacity = scope, capacity
        self.slots: deque[list[Any]] = deque([item] for item in saved.get("made", ()))
        # What the reader gets after the last slot.
        self.ending: BaseException | None = StopIteration() if saved.get("has_ended") else saved.get("error")
        self.stopped = self.starved = self.is_paused = False
        self.busy = 0  # The threads that are making an item.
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
                    self.busy -= 1
                    self.changed.notify_all()
        except BaseException as error:
            with self.changed:
                self.ending = self.ending or error.with_traceback(None)
                self.busy -= 1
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
            while self.is_paused:
                self.changed.wait()
            goes_on = not self.stopped and self.ending is None
            self.busy += goes_on
            return goes_on

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Lets each thread finish its item and start no other, so that the source stands still."""
        try:
            with self.changed:
                self.is_paused = True
                wait_for(self.changed, lambda: not self.busy, self.scope.xp.deadline)
            yield
        finally:
            with self.changed:
                self.is_paused = False
                self.changed.notify_all()

    def __call__(self) -> Place:
        """What to save, while paused."""
        has_ended = isinstance(self.ending, StopIteration)
        made = [item for (item,) in self.slots]
        return {"made": made, "has_ended": has_ended, "error": None if has_ended else self.ending}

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

    They are kept as `place["ahead"]`, and the source must have an inner place. The threads stop when this is
    dropped or the scope is closed.
    """

    def __init__(
        self,
        scope: Scope,
        place: Place,
        source: Stream,
        capacity: int,
        threads: int = 1,
        work: Callable[[Any], Any] | None = None,
    ) -> None:
        saved = place.get("ahead", {})
        self._workers = place["ahead"] = Workers(scope, saved, source, capacity, threads, work)

    def __iter__(self) -> Ahead:
        return self

    def __next__(self) -> Any:
        return self._workers.take()

    def __del__(self) -> None:
        if hasattr(self, "_workers"):
            self._workers.stop()
