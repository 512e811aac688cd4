"""`tf.train.Coordinator`, which stops a group of threads together, and `LooperThread`."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform import logging


@export("train.Coordinator")
class Coordinator:
    """Tells threads when to stop, and raises the first of their errors in the thread that joins them."""

    def __init__(self, clean_stop_exception_types: Any = None) -> None:
        clean = clean_stop_exception_types
        self._clean_stop_exception_types = (errors.OutOfRangeError,) if clean is None else tuple(clean)
        self._lock = threading.Lock()
        self._stop_event = threading.Event()
        self._error: BaseException | None = None
        self._joined = False
        self._registered_threads: set[threading.Thread] = set()

    def request_stop(self, ex: Any = None) -> None:
        """`ex` is the cause, as an exception or as what `sys.exc_info()` gave."""
        error = ex[1] if isinstance(ex, tuple) else ex
        if isinstance(error, self._clean_stop_exception_types):
            error = None
        if error is not None and not isinstance(error, BaseException):
            error = ValueError(f"ex must be an exception or the result of sys.exc_info(), not {ex!r}")
        with self._lock:
            if self._joined and error is not None:
                raise error  # Nobody is left to report it.
            if error is not None and not self.should_stop():
                logging.info("Error reported to Coordinator: %s, %s", type(error), error)
                self._error = error
            self._stop_event.set()

    def clear_stop(self) -> None:
        with self._lock:
            self._joined, self._error = False, None
            self._stop_event.clear()

    def should_stop(self) -> bool:
        return self._stop_event.is_set()

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.request_stop(sys.exc_info())

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        return self._stop_event.wait(timeout)

    def register_thread(self, thread: threading.Thread) -> None:
        with self._lock:
            self._registered_threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for the threads to end; once a stop is requested, for no longer than the grace period."""
        with self._lock:
            waited = self._registered_threads.union(threads or ())
        # TensorFlow looks again after a second, and TFLearn starts some of the threads only in that time.
        latest_start = time.monotonic() + any(thread.ident is not None for thread in waited)
        while not self.should_stop():
            is_early = any(thread.ident is None for thread in waited) and time.monotonic() < latest_start
            if alive := [thread for thread in waited if thread.is_alive()]:
                alive[0].join(0.05)
            elif is_early:
                time.sleep(0.005)
            else:
                break
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in waited:
            if thread.is_alive():
                thread.join(max(0, deadline - time.monotonic()))
        with self._lock:
            self._joined, self._registered_threads = True, set()
        self.raise_requested_exception()
        if running := " ".join(thread.name for thread in waited if thread.is_alive()):
            message = f"Coordinator stopped with threads still running: {running}"
            if not ignore_live_threads:
                raise RuntimeError(message)
            logging.info(message)

    @property
    def joined(self) -> bool:
        return self._joined

    def raise_requested_exception(self) -> None:
        if self._error is not None:
            raise self._error


@export("train.LooperThread")
class LooperThread(threading.Thread):
    """Calls `target`, or a subclass's `run_loop`, at an interval until the coordinator stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Any = None,
        kwargs: Any = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"'coord' argument must be a Coordinator: {coord}")
        if target is None and (args or kwargs):
            raise ValueError("'args' and 'kwargs' need a 'target'")
        super().__init__(daemon=True)
        self._coord, self._timer_interval_secs = coord, timer_interval_secs
        self._work = lambda: target and target(*(args or ()), **(kwargs or {}))
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Any = None,
        kwargs: Any = None,
    ) -> LooperThread:
        thread = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        thread.start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._timer_interval_secs or 0
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called when the thread starts."""

    def stop_loop(self) -> None:
        """Called when the thread stops."""

    def run_loop(self) -> None:
        self._work()
