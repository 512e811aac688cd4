"""Local files with TensorFlow's errors: paths, opening, pattern matching and atomic replacement."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from typing import IO, Any

from graphkit.formats import storage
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
        raise errors.UnsupportedError(f"Only local files are supported; copy or mount {text} first")
    return text[scheme.end() :]


def normalized(path: Path) -> str:
    """The same, but that a path in a bucket is let through."""
    text = os.fsdecode(path)
    return text if storage.is_remote(text) else local_path(text)


def op_error(error: OSError, path: Path) -> errors.OpError:
    """The error that TensorFlow raises for a failed system call."""
    kind = _ERRORS.get(error.errno, errors.UnknownError)
    return kind.of(f"{os.fsdecode(path)}; {error.strerror or error}")


@contextlib.contextmanager
def accessing(path: Path) -> Iterator[str]:
    """Yields the normal form of `path`, and turns an OSError into TensorFlow's error for it."""
    try:
        yield normalized(path)
    except OSError as error:
        raise op_error(error, path) from None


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

    As in TensorFlow, `*` matches hidden files and never `/`, and the folder before it must exist.
    """
    text = local_path(pattern)
    if not text:
        return []
    fixed = re.split(r"[*?\[\\]", text)[0]
    start = fixed[: fixed.rfind("/") + 1]
    paths = [start or "."]
    with accessing(paths[0]) as folder:
        os.stat(folder)
    for part in text[len(start) :].split("/"):
        paths = [os.path.join(folder, name) for folder in paths for name in _children(folder, part)]
    return sorted(paths)


def _children(folder: str, pattern: str) -> list[str]:
    if not re.search(r"[*?\[\\]", pattern):
        return [pattern] if os.path.lexists(os.path.join(folder, pattern)) else []
    # fnmatch has no backslash escapes, and negates a set with `!` alone.
    pattern = re.sub(r"\\(.)|\[\^", _fnmatch_form, pattern)
    try:
        return [name for name in os.listdir(folder) if fnmatch.fnmatchcase(name, pattern)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise op_error(error, folder) from None


def _fnmatch_form(match: re.Match[str]) -> str:
    if match[1] is None:
        return "[!"
    return f"[{match[1]}]" if match[1] in "*?[" else match[1]


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
