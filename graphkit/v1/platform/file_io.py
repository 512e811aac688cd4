"""`tf.gfile.GFile`: an open file, on a disk or in a bucket."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import IO, Any

from graphkit.formats import files, storage
from graphkit.formats.files import Path
from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform.compat import as_bytes

_MODES = ("r", "w", "a", "r+", "w+", "a+")


@export("python.lib.io.file_io.FileIO")
class FileIO:
    """A file that opens at its first read or write. Text is UTF-8, and positions count bytes."""

    def __init__(self, name: Path, mode: str) -> None:
        access = mode.replace("b", "")
        if access not in _MODES:
            raise errors.InvalidArgumentError.of(
                f"mode must be one of {_MODES}, with or without 'b': {mode!r}"
            )
        self.name, self.mode = name, mode
        self._readable = access not in ("w", "a")
        self._writable = access != "r"
        self._appends = "a" in mode
        self._is_ahead = False  # Whether anything was written since the last read.
        self._input: IO[bytes] | None = None
        self._output: IO[bytes] | None = None

    def _reader(self) -> IO[bytes]:
        if not self._readable:
            raise errors.PermissionDeniedError.of(f"File isn't open for reading: {self.name!s}")
        if self._is_ahead:
            self.flush()
            if self._input is not None and storage.is_remote(os.fsdecode(self.name)):
                position = self._input.tell()  # A bucket's reader knows the file as it was.
                self._input = files.open_file(self.name, "rb")
                self._input.seek(position)
            self._is_ahead = False
        if self._input is None:
            self._input = files.open_file(self.name, "rb")
        return self._input

    def _writer(self) -> IO[bytes]:
        if self._output is None:
            if not self._writable:
                raise errors.PermissionDeniedError.of(f"File isn't open for writing: {self.name!s}")
            self._output = files.open_file(self.name, "ab" if self._appends else "wb")
            self._appends = True  # A write after `close` must not empty the file.
        return self._output

    def _call(self, method: Callable[..., Any], *args: Any) -> Any:
        try:
            return method(*args)
        except OSError as error:
            raise files.op_error(error, self.name) from None

    def _value(self, data: bytes) -> Any:
        try:
            return data if "b" in self.mode else data.decode()
        except UnicodeDecodeError as error:
            with files.open_file(self.name) as file:
                line = file.read(self.tell() - len(data) + error.start).count(b"\n") + 1
            error.reason += f" ({os.fsdecode(self.name)}, line {line}; open binary files with mode 'rb')"
            raise

    def size(self) -> int:
        self.flush()
        return files.status(self.name).length

    def read(self, n: int = -1) -> Any:
        return self._value(self._call(self._reader().read, n))

    def readline(self) -> Any:
        """The next line. As in TensorFlow it has no carriage returns, even in binary mode."""
        return self._value(self._call(self._reader().readline).replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes) -> None:
        data = file_content if isinstance(file_content, memoryview) else as_bytes(file_content)
        self._call(self._writer().write, data)
        self._is_ahead = True

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        reader = self._reader()
        if (offset is None) == (position is None):
            raise TypeError("seek() takes either offset or its old name, position")
        if whence not in (0, 1, 2):
            raise errors.InvalidArgumentError.of(f"whence must be 0, 1 or 2, got {whence}")
        self._call(reader.seek, position if offset is None else offset, whence)

    def tell(self) -> int:
        return (self._reader() if self._readable else self._writer()).tell()

    def seekable(self) -> bool:
        return True

    def flush(self) -> None:
        if self._output is not None:
            self._call(self._output.flush)

    def close(self) -> None:
        opened = (self._input, self._output)
        self._input = self._output = None
        for file in filter(None, opened):
            self._call(file.close)

    def __del__(self) -> None:
        if hasattr(self, "_output"):
            self.close()

    def __enter__(self) -> FileIO:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> FileIO:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__


@export("gfile.GFile", "gfile.FastGFile")
class GFile(FileIO):
    """A file on disk or in a bucket, used like the result of `open`.

    Its failures are `tf.errors`, not `OSError`.
    """

    def __init__(self, name: Path, mode: str = "r") -> None:
        super().__init__(name, mode)
