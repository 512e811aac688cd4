"""`tf.gfile` and `tf.io.gfile`, for local files."""

from __future__ import annotations

import contextlib
import filecmp as _filecmp
import os
import shutil
import stat as _stat
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from graphkit.formats import files
from graphkit.formats.files import Path
from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform.compat import as_bytes

_MODES = ("r", "w", "a", "r+", "w+", "a+")
_Walk = Iterator[tuple[str, list[str], list[str]]]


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
        self._input: IO[bytes] | None = None
        self._output: IO[bytes] | None = None

    def _reader(self) -> IO[bytes]:
        if self._input is None:
            if not self._readable:
                raise errors.PermissionDeniedError.of(f"File isn't open for reading: {self.name!s}")
            self._input = files.open_file(self.name, "rb")
        if self._output is not None:
            self.flush()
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
        return stat(self.name).length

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
    def __init__(self, name: Path, mode: str = "r") -> None:
        super().__init__(name, mode)


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


@export("io.gfile.stat")
def stat(path: Path) -> FileStatistics:
    with files.accessing(path) as name:
        found = os.stat(name)
    return FileStatistics(found.st_size, found.st_mtime_ns, _stat.S_ISDIR(found.st_mode))


@export("io.gfile.exists")
def exists(path: Path) -> bool:
    return os.path.exists(files.local_path(path))


@export("io.gfile.isdir")
def isdir(path: Path) -> bool:
    return os.path.isdir(files.local_path(path))


@export("io.gfile.glob")
def glob(pattern: Path | Iterable[Path]) -> list[str]:
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [path for each in patterns for path in files.matching(each)]


@export("io.gfile.listdir")
def listdir(path: Path) -> list[str]:
    if not isdir(path):
        raise errors.NotFoundError.of(f"Could not find directory {os.fsdecode(path)}")
    with files.accessing(path) as name:
        return os.listdir(name)


@export("io.gfile.walk")
def walk(top: Path, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None) -> _Walk:
    top = os.fsdecode(top)
    try:
        names = listdir(top)
    except errors.NotFoundError as error:
        if onerror:
            onerror(error)
        return
    folders: list[str] = []
    others: list[str] = []
    for name in names:
        (folders if isdir(os.path.join(top, name)) else others).append(name)
    if topdown:
        yield top, folders, others
    for name in folders:
        yield from walk(os.path.join(top, name), topdown, onerror)
    if not topdown:
        yield top, folders, others


@export("io.gfile.mkdir")
def mkdir(path: Path) -> None:
    if not isdir(path):
        with files.accessing(path) as name:
            os.mkdir(name)


@export("io.gfile.makedirs")
def makedirs(path: Path) -> None:
    with files.accessing(path) as name:
        try:
            os.makedirs(name or ".", exist_ok=True)
        except FileExistsError:
            raise errors.FailedPreconditionError.of(f"{name} is not a directory") from None


@export("io.gfile.remove")
def remove(path: Path) -> None:
    with files.accessing(path) as name:
        (shutil.rmtree if _is_checkpoint(name) else os.remove)(name)


def _is_checkpoint(name: str) -> bool:
    """Whether this is the folder of a checkpoint. Programs that glob `PREFIX*` take it for a file."""
    from graphkit.formats.checkpoints import layout

    return layout.is_native(name) and not os.path.islink(name)


def _replace(source: str, target: str) -> None:
    is_replaced = _is_checkpoint(source) and _is_checkpoint(target) and not os.path.samefile(source, target)
    with _beside(target) if is_replaced else contextlib.nullcontext() as aside:
        if aside:
            os.rename(target, aside)
        os.replace(source, target)


@contextlib.contextmanager
def _beside(target: str) -> Iterator[str]:
    """A free path on the file system of `target`, which is cleared afterwards."""
    with tempfile.TemporaryDirectory(prefix=".", dir=os.path.dirname(os.path.abspath(target))) as folder:
        yield os.path.join(folder, "checkpoint")


@export("io.gfile.rmtree")
def rmtree(path: Path) -> None:
    """Deletes a folder or a file. A symbolic link is deleted, never what it points to."""
    with files.accessing(path) as name:
        name = name.rstrip("/") or name
        (shutil.rmtree if os.path.isdir(name) and not os.path.islink(name) else os.remove)(name)


def _require_free(dst: Path, overwrite: bool) -> None:
    if not overwrite and exists(dst):
        raise errors.AlreadyExistsError.of(f"file already exists: {os.fsdecode(dst)}")


@export("io.gfile.copy")
def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    if _is_checkpoint(folder := files.local_path(src)):
        with files.accessing(dst) as target, _beside(target) as staged:
            _replace(shutil.copytree(folder, staged), target)
        return
    with files.open_file(src) as source, files.accessing(dst) as target:
        if os.path.exists(target) and os.path.samestat(os.fstat(source.fileno()), os.stat(target)):
            return
        with open(target, "wb") as file:
            shutil.copyfileobj(source, file, 1 << 20)


@export("io.gfile.rename")
def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    with files.accessing(src) as name:
        _replace(name, files.local_path(dst))


# `tf.gfile` has the same functions under other parameter names.


@export("gfile.Stat")
def Stat(filename: Path) -> FileStatistics:
    return stat(filename)


@export("gfile.Exists")
def Exists(filename: Path) -> bool:
    return exists(filename)


@export("gfile.IsDirectory")
def IsDirectory(dirname: Path) -> bool:
    return isdir(dirname)


@export("gfile.Glob")
def Glob(filename: Path | Iterable[Path]) -> list[str]:
    return glob(filename)


@export("gfile.ListDirectory")
def ListDirectory(dirname: Path) -> list[str]:
    return listdir(dirname)


@export("gfile.Walk")
def Walk(top: Path, in_order: bool = True) -> _Walk:
    return walk(top, in_order)


@export("gfile.MkDir")
def MkDir(dirname: Path) -> None:
    mkdir(dirname)


@export("gfile.MakeDirs")
def MakeDirs(dirname: Path) -> None:
    makedirs(dirname)


@export("gfile.Remove")
def Remove(filename: Path) -> None:
    remove(filename)


@export("gfile.DeleteRecursively")
def DeleteRecursively(dirname: Path) -> None:
    rmtree(dirname)


@export("gfile.Copy")
def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    copy(oldpath, newpath, overwrite)


@export("gfile.Rename")
def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    rename(oldname, newname, overwrite)


@export("python.lib.io.file_io.read_file_to_string")
def read_file_to_string(filename: Path, binary_mode: bool = False) -> Any:
    with FileIO(filename, "rb" if binary_mode else "r") as file:
        return file.read()


@export("python.lib.io.file_io.write_string_to_file")
def write_string_to_file(filename: Path, file_content: str | bytes) -> None:
    with FileIO(filename, "w") as file:
        file.write(file_content)


@export("python.lib.io.file_io.atomic_write_string_to_file")
def atomic_write_string_to_file(filename: Path, contents: str | bytes, overwrite: bool = True) -> None:
    _require_free(filename, overwrite)
    files.write_atomically(filename, as_bytes(contents))


@export("python.lib.io.file_io.filecmp")
def filecmp(filename_a: Path, filename_b: Path) -> bool:
    if stat(filename_a).length != stat(filename_b).length:
        return False
    with files.accessing(filename_a) as name:
        return _filecmp.cmp(name, files.local_path(filename_b), shallow=False)


@export("python.lib.io.file_io.file_crc32")
def file_crc32(filename: Path, block_size: int = 1 << 24) -> str:
    crc = 0
    with FileIO(filename, "rb") as file:
        while block := file.read(block_size):
            crc = zlib.crc32(block, crc)
    return hex(crc)
