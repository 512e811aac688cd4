"""Lets a few runs of a model overlap, in the order of their arrival, and makes batches of those that wait.

It has no threads. The first request of a batch runs it, so a request that comes alone changes no thread.
"""

from __future__ import annotations

import collections
import contextlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from graphkit.graph import errors
from graphkit.server import rows
from graphkit.server.configs import Batching
from graphkit.server.signatures import Arrays

Run = Callable[[Arrays, float], Arrays]


def _wait(event: threading.Event, deadline: float) -> bool:
    return event.wait(
        None if deadline == math.inf else min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
    )


def _too_late() -> errors.OpError:
    return errors.DeadlineExceededError.of("The request timed out while it waited for the model.")


@dataclass(eq=False)
class _Batch:
    parts: list[Arrays] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    full: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    results: list[Arrays] | None = None  # It stays None if the batch fails.


class Scheduler:
    def __init__(self, batching: Batching) -> None:
        self._batching = batching
        self._lock = threading.Lock()
        self._free = batching.num_batch_threads
        self._line: collections.deque[threading.Event] = collections.deque()
        self._waiting: dict[Hashable, list[_Batch]] = {}

    @contextlib.contextmanager
    def _turn(self, deadline: float) -> Iterator[None]:
        """A semaphore would let a newcomer pass those that wait, which lengthens the slowest requests."""
        with self._lock:
            if self._free:
                self._free, ticket = self._free - 1, None
            else:
                self._line.append(ticket := threading.Event())
        if ticket is not None and not _wait(ticket, deadline):
            with self._lock:
                if not ticket.is_set():
                    self._line.remove(ticket)
                    raise _too_late()
        try:
            if time.monotonic() > deadline:
                raise _too_late()
            yield
        finally:
            with self._lock:
                if self._line:
                    self._line.popleft().set()
                else:
                    self._free += 1

    def alone(self, run: Run, feeds: Arrays, deadline: float) -> Arrays:
        with self._turn(deadline):
            return run(feeds, deadline)

    def together(self, key: Hashable, run: Run, feeds: Arrays, deadline: float) -> Arrays:
        """With others of the same key. If the batch fails, each runs alone, for its own answer or error."""
        batch, place = self._join(key, feeds)
        if place == 0:
            self._lead(key, batch, run, deadline)
        elif not _wait(batch.done, deadline):
            raise _too_late()
        return batch.results[place] if batch.results else self.alone(run, feeds, deadline)

    def _join(self, key: Hashable, feeds: Arrays) -> tuple[_Batch, int]:
        count, most = rows.count(feeds), self._batching.max_batch_size
        if count > most:
            raise errors.InvalidArgumentError.of(
                f"Task size {count} is larger than maximum batch size {most}"
            )
        with self._lock:
            waiting = self._waiting.setdefault(key, [])
            if not waiting or sum(waiting[-1].counts) + count > most:
                if len(waiting) >= self._batching.max_enqueued_batches:
                    raise errors.UnavailableError.of(
                        f"The batch scheduling queue is full: max_enqueued_batches is {len(waiting)}."
                    )
                if waiting:
                    waiting[-1].full.set()
                waiting.append(_Batch())
            batch = waiting[-1]
            batch.parts.append(feeds)
            batch.counts.append(count)
            if sum(batch.counts) == most:
                batch.full.set()
            return batch, len(batch.parts) - 1

    def _close(self, key: Hashable, batch: _Batch) -> None:
        with self._lock:
            if batch in (waiting := self._waiting.get(key, [])):
                waiting.remove(batch)
                if not waiting:
                    del self._waiting[key]

    def _lead(self, key: Hashable, batch: _Batch, run: Run, deadline: float) -> None:
        try:
            _wait(batch.full, min(deadline, time.monotonic() + self._batching.batch_timeout_micros / 1e6))
            with self._turn(deadline):
                self._close(key, batch)  # Until now others could join it.
                if len(batch.parts) == 1:
                    batch.results = [run(batch.parts[0], deadline)]
                else:
                    with contextlib.suppress(Exception):
                        batch.results = rows.split(run(rows.join(batch.parts), deadline), batch.counts)
        finally:
            self._close(key, batch)
            batch.done.set()
