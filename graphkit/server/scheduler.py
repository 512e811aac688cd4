"""Lets a few runs of a model overlap, in the order of their arrival, and makes batches of those that wait.

Runs have their own few threads, as the kernels keep megabytes of scratch memory for each thread they meet.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from graphkit.graph import errors
from graphkit.server import rows
from graphkit.server.configs import Batching
from graphkit.server.signatures import Arrays

Run = Callable[[Arrays, float], Arrays]
T = TypeVar("T")

_LONGEST_WAIT = 1e9  # Seconds. A lock takes no infinite timeout.


def _left(deadline: float) -> float:
    return min(deadline - time.monotonic(), _LONGEST_WAIT)


def _too_late() -> errors.OpError:
    return errors.DeadlineExceededError.of("The request timed out before the model had answered.")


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
        self._threads = ThreadPoolExecutor(batching.num_batch_threads, "run")
        self._waiting: dict[Hashable, list[_Batch]] = {}

    def close(self) -> None:
        """Waits for the runs that their requests have left."""
        self._threads.shutdown()

    def _in_turn(self, work: Callable[[], T], deadline: float) -> T:
        future = self._threads.submit(work)
        try:
            return future.result(_left(deadline))
        except TimeoutError:
            future.cancel()
            raise _too_late() from None

    def alone(self, run: Run, feeds: Arrays, deadline: float) -> Arrays:
        return self._in_turn(lambda: run(feeds, deadline), deadline)

    def together(self, key: Hashable, run: Run, feeds: Arrays, deadline: float) -> Arrays:
        """With others of the same key. If the batch fails, each runs alone, for its own answer or error."""
        batch, place = self._join(key, feeds)
        if place == 0:
            self._lead(key, batch, run, deadline)
        elif not batch.done.wait(_left(deadline)):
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
        def work() -> list[Arrays] | None:
            self._close(key, batch)  # Until now others could join it.
            if len(batch.parts) == 1:
                return [run(batch.parts[0], deadline)]
            with contextlib.suppress(Exception):
                return rows.split(run(rows.join(batch.parts), deadline), batch.counts)
            return None

        try:
            batch.full.wait(min(_left(deadline), self._batching.batch_timeout_micros / 1e6))
            batch.results = self._in_turn(work, deadline)
        finally:
            self._close(key, batch)
            batch.done.set()
