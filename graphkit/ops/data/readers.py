"""Readers, which take file names from a queue and give the files' records with a key for each."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphkit.formats import files, lines, protos, tfrecord
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.reach import READS_QUEUED
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import array_of, once_free, scalar, stateful_op
from graphkit.ops.data.queues import Queue
from graphkit.ops.values import file_name, single

Records = Iterator[tuple[bytes, bytes]]
_HANDLE, _COUNT = scalar(dtypes.resource), scalar(dtypes.int64)
_ONLY_WHOLE = "only IdentityReader and WholeFileReader can be saved. A tf.data iterator can be, too"
_FRAME = 16  # The bytes around each TFRecord.


class Reader:
    def __init__(self, records_of: Callable[[bytes], Records]) -> None:
        self._records_of, self.lock = records_of, threading.Lock()
        self.reset()

    def reset(self) -> None:
        self._current: Records | None = None
        self.produced = self.completed = 0

    def read(self, queue: Queue, count: int, deadline: float | None) -> list[tuple[bytes, bytes]]:
        """Between 1 and `count` records, all from one file."""
        found: list[tuple[bytes, bytes]] = []
        with once_free(self.lock):
            while not found and count > 0:
                if self._current is None:
                    name, *others = queue.take(1, deadline)[0]
                    if others:
                        raise errors.InvalidArgumentError.of("A reader needs a queue of file names alone")
                    self._current = self._records_of(file_name(name))
                found += itertools.islice(self._current, count)
                if self._has_ended(len(found), count):
                    self._current, self.completed = None, self.completed + 1
            self.produced += len(found)
        return found

    def _has_ended(self, found: int, count: int) -> bool:
        return found < count

    def serialize(self) -> bytes:
        raise errors.UnimplementedError.of(f"Reader SerializeState: {_ONLY_WHOLE}")

    def restore(self, data: bytes) -> None:
        raise errors.UnimplementedError.of(f"Reader RestoreState: {_ONLY_WHOLE}")


class _WholeReader(Reader):
    """Gives one record for each name. It is never inside a file, so its counts are all its state."""

    def __init__(self, title: str, value_of: Callable[[bytes], bytes]) -> None:
        def records_of(name: bytes) -> Records:
            self._last = name
            return iter([(name, value_of(name))])

        super().__init__(records_of)
        self._title = title

    def reset(self) -> None:
        super().reset()
        self._last = b""

    def _has_ended(self, found: int, count: int) -> bool:
        return True

    def serialize(self) -> bytes:
        counts = {"work_started": self.completed, "work_finished": self.completed}
        state = protos.ReaderBaseState(**counts, num_records_produced=self.produced, current_work=self._last)
        return state.SerializeToString()

    def restore(self, data: bytes) -> None:
        """As in TensorFlow, a state that is refused leaves the reader reset."""
        from google.protobuf.message import DecodeError

        self.reset()
        try:
            state = protos.ReaderBaseState.FromString(data)
        except DecodeError:
            message = f"Could not parse state for {self._title}: {repr(data[:200])[2:-1]}"
            raise errors.InvalidArgumentError.of(message) from None
        if not 0 <= state.work_started <= state.work_finished or state.num_records_produced < 0:
            raise errors.InvalidArgumentError.of(f"Inconsistent counts for {self._title}: {state}")
        self.completed, self.produced = state.work_finished, state.num_records_produced
        self._last = state.current_work


def _whole_reader(xp: Backend, kind: str, value_of: Callable[[bytes], bytes]) -> Reader:
    return xp.resource(("reader", xp.node), lambda: _WholeReader(f"{kind} '{xp.node.name}'", value_of))


def _reader(xp: Backend, records_of: Callable[[bytes], Records]) -> Reader:
    return xp.resource(("reader", xp.node), lambda: Reader(records_of))


def _numbered(name: bytes, records: Iterable[bytes], first: int) -> Records:
    return ((b"%s:%d" % (name, number), record) for number, record in enumerate(records, first))


@stateful_op("IdentityReaderV2", _HANDLE)
def _identity_reader(xp: Backend) -> Reader:
    return _whole_reader(xp, "IdentityReader", lambda name: name)


@stateful_op("WholeFileReaderV2", _HANDLE, reach=READS_QUEUED)
def _whole_file_reader(xp: Backend) -> Reader:
    return _whole_reader(xp, "WholeFileReader", files.read_bytes)


@stateful_op("TextLineReaderV2", _HANDLE, reach=READS_QUEUED)
def _line_reader(xp: Backend, *, skip_header_lines: int = 0) -> Reader:
    xp.check(skip_header_lines >= 0, f"skip_header_lines must be >= 0, but is {skip_header_lines}")
    return _reader(
        xp, lambda name: itertools.islice(_numbered(name, lines.read_lines(name), 1), skip_header_lines, None)
    )


@stateful_op("FixedLengthRecordReaderV2", _HANDLE, reach=READS_QUEUED)
def _fixed_length_reader(
    xp: Backend,
    *,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    hop_bytes: int = 0,
    encoding: str = "",
) -> Reader:
    if record_bytes <= 0:
        raise errors.InvalidArgumentError.of(f"record_bytes must be > 0, but is {record_bytes}")
    layout = encoding, record_bytes, header_bytes, footer_bytes, hop_bytes
    return _reader(xp, lambda name: _numbered(name, lines.read_fixed(name, *layout), 0))


@stateful_op("TFRecordReaderV2", _HANDLE, reach=READS_QUEUED)
def _tfrecord_reader(xp: Backend, *, compression_type: str = "") -> Reader:
    def records_of(name: bytes) -> Records:
        offset = 0
        for record in tfrecord.read_records(name, compression_type):
            yield b"%s:%d" % (name, offset), record
            offset += len(record) + _FRAME

    return _reader(xp, records_of)


@stateful_op("ReaderReadV2", lambda reader, queue: [Spec(dtypes.string, ())] * 2)
def _read(xp: Backend, reader_handle: Reader, queue_handle: Queue) -> Any:
    return reader_handle.read(queue_handle, 1, xp.deadline)[0]


@stateful_op("ReaderReadUpToV2", lambda reader, queue, count: [Spec(dtypes.string, (None,))] * 2)
def _read_up_to(xp: Backend, reader_handle: Reader, queue_handle: Queue, num_records: Array) -> Any:
    found = reader_handle.read(queue_handle, single(num_records, "num_records"), xp.deadline)
    return [array_of(pair[i] for pair in found) for i in range(2)]


@stateful_op("ReaderResetV2", rules.no_outputs)
def _reset(xp: Backend, reader_handle: Reader) -> None:
    with reader_handle.lock:
        reader_handle.reset()


@stateful_op("ReaderSerializeStateV2", scalar(dtypes.string))
def _serialize(xp: Backend, reader_handle: Reader) -> bytes:
    with reader_handle.lock:
        return reader_handle.serialize()


@stateful_op("ReaderRestoreStateV2", rules.no_outputs)
def _restore(xp: Backend, reader_handle: Reader, state: Array) -> None:
    xp.check(state.dtype == object, "The state of a reader is a string")
    with reader_handle.lock:
        reader_handle.restore(single(state, "Reader state"))


stateful_op("ReaderNumRecordsProducedV2", _COUNT)(lambda xp, reader_handle: reader_handle.produced)
stateful_op("ReaderNumWorkUnitsCompletedV2", _COUNT)(lambda xp, reader_handle: reader_handle.completed)
