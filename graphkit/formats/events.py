"""Event files for TensorBoard, and the histograms that they hold."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import socket
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats import files, protos, storage, tfrecord
from graphkit.graph.errors import FailedPreconditionError, InvalidArgumentError, OpError


class EventWriter:
    """A new event file in `logdir`. On a disk each event reaches the system at once, so a kill loses none.

    A bucket takes whole files only, so there an event waits for `flush`, or for up to `flush_secs`.
    """

    def __init__(
        self, logdir: files.Path, suffix: str = "", prefix: str = "events", flush_secs: float = 120
    ) -> None:
        with files.accessing(logdir) as folder:
            storage.makedirs(folder)
            # Never truncate another writer's file; TensorBoard reads files in the order of their names.
            for second in itertools.count(int(time.time())):
                name = f"{prefix}.out.tfevents.{second:010}.{socket.gethostname()}{suffix}"
                self.path = os.path.join(folder, name)
                try:
                    storage.open(self.path, "xb").close()
                except FileExistsError:
                    continue
                break
        self._delay = min(flush_secs, threading.TIMEOUT_MAX) if storage.is_remote(folder) else 0
        self._timer: threading.Timer | None = None
        self._records = tfrecord.RecordWriter(self.path)
        self.write(protos.Event(wall_time=time.time(), file_version="brain.Event:2"))

    def write(self, event: Any) -> None:
        self._records.write(event.SerializeToString())
        if self._delay <= 0:
            self._records.flush()
        elif self._timer is None:
            self._timer = timer = threading.Timer(self._delay, _flush_if_open, [weakref.ref(self)])
            timer.daemon = True
            with contextlib.suppress(RuntimeError):  # The process is exiting, which flushes too.
                timer.start()

    def _stop_timer(self) -> None:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()

    def flush(self) -> None:
        self._stop_timer()
        self._records.flush()

    def close(self) -> None:
        self._stop_timer()
        self._records.close()


def _flush_if_open(reference: weakref.ref[EventWriter]) -> None:
    try:
        if writer := reference():
            writer.flush()
    except FailedPreconditionError:
        pass
    except OpError as error:
        warnings.warn(f"Events will be sent with the next ones: {error}", stacklevel=1)


def read_events(path: files.Path) -> Iterator[Any]:
    """Yields the `Event` messages of one file."""
    from google.protobuf.message import DecodeError

    for index, record in enumerate(tfrecord.read_records(path)):
        try:
            event = protos.Event.FromString(record)
        except DecodeError:
            raise files.damaged(path, f"record {index} is not an Event") from None
        yield event


@functools.cache
def bucket_limits() -> np.ndarray:
    """TensorFlow's bucket edges: steps of 10% from 1e-12 to 1e20, mirrored about zero."""
    positive = [1e-12]
    while positive[-1] * 1.1 < 1e20:
        positive.append(positive[-1] * 1.1)
    positive.append(sys.float_info.max)
    return np.array([-limit for limit in reversed(positive)] + [0.0] + positive)


def histogram(values: Any, tag: str = "") -> Any:
    """The `HistogramProto` of an array. `tag` names it in the error for a value that is not finite."""
    flat = np.sort(np.asarray(values), axis=None).astype(np.float64)
    if flat.size and not np.isfinite(flat[[0, -1]]).all():
        cause = "Nan" if np.isnan(flat[-1]) else "Infinity"
        raise InvalidArgumentError.of(f"{cause} in summary histogram for: {tag}")
    limits = bucket_limits()
    below = np.searchsorted(flat, limits)
    below[-1] = flat.size
    counts = np.diff(below, prepend=0)
    # A run of empty buckets is stored as its last one.
    kept = (counts > 0) | np.append(counts[1:] > 0, True)
    return protos.HistogramProto(
        min=flat[0] if flat.size else limits[-1],
        max=flat[-1] if flat.size else limits[0],
        num=flat.size,
        sum=flat.sum(),
        sum_squares=np.square(flat).sum(),
        bucket_limit=limits[kept].tolist(),
        bucket=counts[kept].tolist(),
    )
