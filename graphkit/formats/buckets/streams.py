"""Open files in a bucket."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import tempfile
import threading
import weakref
from typing import IO, Any

from graphkit.formats.buckets import client

_FIRST_BLOCK, _LAST_BLOCK, _LARGEST_REQUEST = 1 << 18, 1 << 23, 1 << 26


class Download(io.RawIOBase):
    """Fetches blocks that grow for as long as the file is read in order."""

    def __init__(self, path: str, size: int) -> None:
        self.name, self._size = path, size
        self._position = self._start = 0
        self._block = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise client.failure(errno.EINVAL, self.name)
        self._position = position
        return position

    def _fetch(self, count: int | None) -> bytes:
        """The store's answer says where the file ends, so one that was replaced meanwhile is not cut."""
        start = self._position
        with client.store(self.name) as store:
            data = store.cat_file(self.name, start=start, end=count and start + count)
        end = start + len(data)
        self._size = max(self._size, end) if len(data) == count else end
        return data

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        into, offset = memoryview(buffer).cast("B"), self._position - self._start
        if not 0 <= offset < len(self._block):
            ahead = min(2 * offset, _LAST_BLOCK) if offset == len(self._block) else 0
            self._block = memoryview(self._fetch(min(max(len(into), ahead, _FIRST_BLOCK), _LARGEST_REQUEST)))
            self._start, offset = self._position, 0
        part = self._block[offset : offset + len(into)]
        into[: len(part)] = part
        self._position += len(part)
        return len(part)

    def readall(self) -> bytes:
        data = self._fetch(None) if self._position < self._size else b""
        self._position += len(data)
        return data


class _Spool:
    """The local copy of a file that is being written."""

    def __init__(self, path: str) -> None:
        descriptor, self.name = tempfile.mkstemp(prefix="graphkit-upload-")
        self.file: IO[bytes] = os.fdopen(descriptor, "wb")
        self.lock = threading.RLock()
        self.sent: int | None = None
        self._failure: tuple[Any, str] | None = None
        self._path, self._owner = path, os.getpid()

    def write(self, data: Any) -> int:
        with self.lock:
            try:
                return self.file.write(data)
            except OSError as error:
                self._failure = error.errno, f"{error.strerror} for the local copy, {self.name}"
                raise OSError(*self._failure) from None

    def send(self) -> None:
        with self.lock:
            if self._failure and not self.file.closed:  # The copy lacks some bytes.
                raise OSError(*self._failure)
            if not self.file.closed and (size := self.file.tell()) != self.sent:
                self.file.flush()
                client.upload(self.name, self._path)
                self.sent = size

    def finish(self) -> None:
        from graphkit.formats.buckets import threads

        if os.getpid() != self._owner:
            return
        if threads.is_in_client():  # The garbage collector runs in any thread.
            return threading.Thread(target=self.finish, daemon=False).start()
        try:
            self.send()
        finally:
            self.discard()

    def discard(self) -> None:
        with self.lock:
            if not self.file.closed:
                os.remove(self.name)
                with contextlib.suppress(OSError):
                    self.file.close()


class Upload(io.BufferedIOBase):
    """Sends all that was written so far on `flush`, on `close`, when dropped, and at exit.

    A `with` block that fails sends nothing more.
    """

    def __init__(self, path: str, start: IO[bytes] | None = None) -> None:
        self.name, self._spool = path, _Spool(path)
        try:
            while start and (block := start.read(_LAST_BLOCK)):
                self._spool.sent = self.write(block) + (self._spool.sent or 0)
        except BaseException:
            self._spool.discard()
            raise
        self._finish = weakref.finalize(self, self._spool.finish)

    @property
    def closed(self) -> bool:
        return self._spool.file.closed

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._spool.write(data)

    def tell(self) -> int:
        return self._spool.file.tell()

    def flush(self) -> None:
        self._spool.send()

    def close(self) -> None:
        if self._finish.detach():
            self._spool.finish()

    def __exit__(self, kind: Any, *_: object) -> None:
        if kind is not None:
            self._spool.discard()
        self.close()

    def __del__(self) -> None:
        """The base class would close the file and hide a failure. The finalizer reports one."""
