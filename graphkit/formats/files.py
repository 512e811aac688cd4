"""Files on disks and in buckets, with TensorFlow's errors: paths, opening, patterns and replacement."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from typing import IO, Any

from graphkit.formats import storage
from graphkit.formats.buckets.client import CredentialsError
from graphkit.graph import errors

Path = str | bytes | os.PathLike

_ERROR_NAMES: dict[type[errors.OpError], str] = {
    errors.InvalidArgumentError: "EINVAL ENAMETOOLONG ESPIPE EILSEQ",
    errors.NotFoundError: "ENOENT ENODEV ENXIO",
    errors.AlreadyExistsError: "EEXIST",
    errors.PermissionDeniedError: "EPERM EACCES EROFS",
    errors.FailedPreconditionError: "ENOTEMPTY EISDIR ENOTDIR EBADF EBUSY EPIPE ETXTBSY",
    errors.ResourceExhaustedError: "ENOSPC EDQUOT EMFILE EMLINK ENFILE ENOMEM",
    errors.OutOfRangeError: "EFBIG EOVERFLOW",
    errors.UnimplementedError: "ENOSYS ENOTSUP EXDEV",
}
_ERRORS = {getattr(errno, name): kind for kind, names in _ERROR_NAMES.items() for name in names.split()}
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9.]*)://")


def local_path(path: Path) -> str:
    """`path` as a string, without `file://`. Other schemes are refused."""
    text = os.fsdecode(path)
    scheme = _SCHEME.match(text)
    if scheme is None:
        return text
    if scheme[1] != "file":
        known = "This takes local files only"
        if not storage.is_remote(text):
            known = "Only local files, gs:// and s3:// are supported"
        raise errors.UnsupportedError(f"{known}; copy or mount {text} first")
    return text[scheme.end() :]


def normalized(path: Path) -> str:
    """The same, but that a path in a bucket is let through."""
    text = os.fsdecode(path)
    return text if storage.is_remote(text) else local_path(text)


def op_error(error: OSError, path: Path) -> errors.OpError:
    """The error that TensorFlow raises for a failed system call."""
    kind = _ERRORS.get(error.errno, errors.UnknownError)
    if isinstance(error, CredentialsError):
        kind = errors.UnauthenticatedError
    return kind.of(f"{os.fsdecode(path)}; {error.strerror or error}")


@contextlib.contextmanager
def accessing(path: Path) -> Iterator[str]:
    """Yields the normal form of `path`, and turns an OSError into TensorFlow's error for it."""
    try:
        yield normalized(path)
    except OSError as error:
        raise op_error(error, path) from None


def _ask(call: Callable[[str], Any], path: Path) -> Any:
    try:
        return call(normalized(path))
    except OSError as error:
        raise op_error(error, path) from None


def exists(path: Path) -> bool:
    """A bucket that cannot be asked raises, here and below, and is never taken for empty."""
    return _ask(storage.exists, path)


def isfile(path: Path) -> bool:
    return _ask(storage.isfile, path)


def isdir(path: Path) -> bool:
    return _ask(storage.isdir, path)


def status(path: Path) -> storage.Status:
    return _ask(storage.status, path)


def listdir(path: Path) -> list[str]:
    return _ask(storage.listdir, path)


def makedirs(path: Path) -> None:
    _ask(storage.makedirs, path)


def copy(source: Path, target: Path) -> None:
    """An error names the source if that is at fault, and else the target."""
    open_file(source).close()
    with accessing(target) as name:
        storage.copy(normalized(source), name)


def are_equal(first: Path, second: Path) -> bool:
    if status(first).length != status(second).length:
        return False
    with accessing(first), open_file(first) as one, open_file(second) as other:
        return all(block == other.read(len(block)) for block in iter(lambda: one.read(1 << 20), b""))


@contextlib.contextmanager
def on_disk(path: Path) -> Iterator[str]:
    """A local path with a file's bytes, for a library that opens files itself."""
    if not storage.is_remote(name := normalized(path)):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        with accessing(path):
            storage.copy(name, local := os.path.join(folder, os.path.basename(name)))
        yield local


def open_file(path: Path, mode: str = "rb", buffering: int = -1) -> IO[Any]:
    with accessing(path) as name:
        return storage.open(name, mode, buffering)


def read_bytes(path: Path) -> bytes:
    with accessing(path) as name, storage.open(name, "rb") as file:
        return file.read()


def damaged(path: Path, cause: object) -> errors.OpError:
    """The error for a file whose bytes are not what its format requires."""
    return errors.DataLossError.of(f"{os.fsdecode(path)} is short or damaged: {cause}")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yields a new file that takes the place of `path` once the block has succeeded."""
    if storage.is_remote(target := normalized(path)):
        with tempfile.NamedTemporaryFile() as file, accessing(path):
            yield file
            file.flush()
            storage.copy(file.name, target)
        return
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:100]}.{uuid.uuid4().hex}.part")
    try:
        with open_file(temporary, "xb") as file:
            yield file
            with accessing(path):
                file.flush()
                os.fsync(file.fileno())
        with accessing(path) as target:
            os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def matching(pattern: Path) -> list[str]:
    """The sorted paths that match a pattern.

    As in TensorFlow, `*` matches hidden files and never `/`, and the folder before it must exist
    unless it is in a bucket.
    """
    text = normalized(pattern)
    if not text:
        return []
    fixed = re.split(r"[*?\[\\]", text)[0]
    start = fixed[: fixed.rfind("/") + 1]
    paths = [start or "."]
    if not storage.is_remote(text):
        status(paths[0])
    elif fixed == text:
        return [text] * exists(text)
    for part in text[len(start) :].split("/"):
        paths = [os.path.join(folder, name) for folder in paths for name in _children(folder, part)]
    return sorted(paths)


def _children(folder: str, pattern: str) -> list[str]:
    if not re.search(r"[*?\[\\]", pattern):
        path = os.path.join(folder, pattern)
        return [pattern] if (exists(path) if storage.is_remote(path) else os.path.lexists(path)) else []
    # fnmatch has no backslash escapes, and negates a set with `!` alone.
    pattern = re.sub(r"\\(.)|\[\^", _fnmatch_form, pattern)
    try:
        return [name for name in storage.listdir(folder) if fnmatch.fnmatchcase(name, pattern)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise op_error(error, folder) from None


def escaped(path: str) -> str:
    """The pattern that matches this path alone."""
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)


def _fnmatch_form(match: re.Match[str]) -> str:
    if match[1] is None:
        return "[!"
    return f"[{match[1]}]" if match[1] in "*?[" else match[1]


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
