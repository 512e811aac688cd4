"""TFRecord files: each record is its length, the length's CRC, its bytes and their CRC."""

from __future__ import annotations

import contextlib
import io
import os
import struct
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from google_crc32c import value as crc32c

from graphkit.formats import files, storage
from graphkit.graph.errors import DataLossError, FailedPreconditionError, InvalidArgumentError

_HEADER = struct.Struct("<QI")
_CRC = struct.Struct("<I")
_BUFFER = 1 << 18
_PIECE = 1 << 24
_WINDOW_OFFSET = {"ZLIB": 0, "GZIP": 16}

Bookmark = dict[str, Any]
"""A plain file is read from its "offset", which then becomes a function that tells how far that has come."""


class TruncatedError(DataLossError):
    """The file ends inside a record, as it does while another process is writing it."""


def masked_crc(data: bytes | np.ndarray) -> int:
    crc = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(record: bytes) -> bytes:
    """The bytes that stand for one record in an uncompressed file."""
    length = len(record).to_bytes(8, "little")
    return b"".join((length, _CRC.pack(masked_crc(length)), record, _CRC.pack(masked_crc(record))))


def _window_offset(compression: str) -> int:
    if compression not in _WINDOW_OFFSET:
        raise InvalidArgumentError.of(f"compression_type must be '', 'ZLIB' or 'GZIP', not {compression!r}")
    return _WINDOW_OFFSET[compression]


class _Inflater(io.RawIOBase):
    """The decompressed bytes of one or more concatenated streams, a bounded piece at a time."""

    def __init__(self, file: IO[bytes], path: files.Path, compression: str) -> None:
        self._file, self._path, self._compression = file, path, compression
        self._stream: Any = None
        self._pending = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            source = self._pending or self._file.read(_BUFFER)
            if self._stream is None:
                if not source:
                    return 0
                self._stream = zlib.decompressobj(zlib.MAX_WBITS + _window_offset(self._compression))
            try:
                data = self._stream.decompress(source, len(buffer))
            except zlib.error as error:
                raise files.damaged(self._path, f"it is not valid {self._compression} ({error})") from None
            self._pending = self._stream.unconsumed_tail
            if self._stream.eof:
                self._pending, self._stream = self._stream.unused_data, None
            elif not source and not data:
                raise TruncatedError.of(f"{os.fsdecode(self._path)}: truncated {self._compression} stream")
            if data:
                buffer[: len(data)] = data
                return len(data)


def _follow(mark: Bookmark, file: IO[bytes], path: files.Path) -> None:
    if offset := mark.get("offset"):
        if offset > bytes_left(file):
            raise files.damaged(path, f"it had at least {offset} bytes when the iterator was saved")
        file.seek(offset)
    mark["offset"] = lambda: None if file.closed else file.tell()


@contextlib.contextmanager
def open_stream(path: files.Path, compression: str = "", mark: Bookmark | None = None) -> Iterator[IO[bytes]]:
    """A buffered binary reader of a file that is plain (""), "ZLIB" or "GZIP"."""
    if compression:
        _window_offset(compression)
    with files.accessing(path) as name, storage.open(name, "rb", _BUFFER) as file:
        if mark is not None and not compression and file.seekable():
            _follow(mark, file, path)
        yield io.BufferedReader(_Inflater(file, path, compression), _BUFFER) if compression else file


def read_records(path: files.Path, compression: str = "", mark: Bookmark | None = None) -> Iterator[bytes]:
    """Yields each record, after checking both of its CRCs."""
    name, offset = os.fsdecode(path), (mark or {}).get("offset") or 0
    known_header, length = None, 0
    with open_stream(path, compression, mark) as stream:
        read = stream.read
        while header := read(12):
            if header != known_header:  # Records of one size, the usual case, share a header.
                if len(header) < 12:
                    raise TruncatedError.of(f"{name}: truncated record at {offset}")
                length, crc = _HEADER.unpack(header)
                if crc != masked_crc(header[:8]):
                    hint = "" if offset else _hint(header)
                    raise DataLossError.of(f"{name}: corrupted record at {offset}{hint}")
                known_header = header
            record = read(length) if length <= _PIECE else _read_long(stream, length)
            footer = read(4)
            if len(record) < length or len(footer) < 4:
                raise TruncatedError.of(f"{name}: truncated record at {offset}")
            if int.from_bytes(footer, "little") != masked_crc(record):
                raise DataLossError.of(f"{name}: corrupted record at {offset}")
            offset += length + 16
            yield record


def bytes_left(stream: IO[bytes]) -> int:
    position = stream.tell()
    end = stream.seek(0, os.SEEK_END)
    return end - stream.seek(position)


def _read_long(stream: IO[bytes], length: int) -> bytes:
    """Up to `length` bytes, without trusting the length enough to allocate it."""
    if stream.seekable() and length > bytes_left(stream):
        return b""
    pieces = []
    while length and (piece := stream.read(min(length, _PIECE))):
        pieces.append(piece)
        length -= len(piece)
    return b"".join(pieces)


def _hint(header: bytes) -> str:
    if header.startswith(b"\x1f\x8b"):
        return "; the file looks compressed, so pass compression_type='GZIP'"
    if header[0] == 0x78 and int.from_bytes(header[:2], "big") % 31 == 0:
        return "; the file looks compressed, so pass compression_type='ZLIB'"
    return "; is it a TFRecord file?"


def _finish(file: IO[bytes], deflater: Any, owner: int) -> None:
    if os.getpid() == owner:
        with file:
            if deflater is not None:
                file.write(deflater.flush())


class RecordWriter:
    """Appends records to a new file. It is finished on `close`, when dropped, or at exit."""

    def __init__(
        self,
        path: files.Path,
        compression: str = "",
        *,
        level: int = -1,
        method: int = zlib.DEFLATED,
        window_bits: int | None = None,
        mem_level: int = 9,
        strategy: int = zlib.Z_DEFAULT_STRATEGY,
        flush_mode: int = zlib.Z_NO_FLUSH,
    ) -> None:
        self.path = path
        self._deflater: Any = None
        if compression:
            bits = zlib.MAX_WBITS + _window_offset(compression) if window_bits is None else window_bits
            try:
                self._deflater = zlib.compressobj(level, method, bits, mem_level, strategy)
            except (ValueError, zlib.error) as error:
                raise InvalidArgumentError.of(f"Bad {compression} options: {error}") from None
        self._flush_mode = flush_mode
        self._lock = threading.Lock()
        self._file = files.open_file(path, "wb", _BUFFER)
        self._finish = weakref.finalize(self, _finish, self._file, self._deflater, os.getpid())

    def write(self, record: bytes) -> None:
        self._append(frame(record), self._flush_mode)

    def flush(self) -> None:
        self._append(b"", zlib.Z_SYNC_FLUSH)
        with files.accessing(self.path):
            self._file.flush()

    def close(self) -> None:
        with self._lock, files.accessing(self.path):
            if self._finish.detach():
                _finish(self._file, self._deflater, os.getpid())

    def _append(self, data: bytes, flush_mode: int) -> None:
        with self._lock:
            if self._file.closed:
                raise FailedPreconditionError.of(f"Writer is closed: {os.fsdecode(self.path)}")
            if self._deflater is not None:
                data = self._deflater.compress(data) + self._deflater.flush(flush_mode)
            try:
                self._file.write(data)
            except OSError as error:
                raise files.op_error(error, self.path) from None

    def __enter__(self) -> RecordWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
