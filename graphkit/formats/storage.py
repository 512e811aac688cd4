"""The system's file calls, for local paths and for buckets alike. They raise OSError."""

from __future__ import annotations

import builtins
import errno
import os
import shutil
import stat as _stat
from typing import IO, Any

from graphkit.formats import buckets
from graphkit.formats.buckets import Status, is_remote

__all__ = ["Status", "is_remote"]


def absolute(path: str) -> str:
    """A path that outlasts a change of the working folder."""
    return path if is_remote(path) else os.path.join(os.getcwd(), path)


def real(path: str) -> str:
    """The one spelling of a path, with links, `//`, `.` and `..` resolved."""
    return buckets.canonical(path) if is_remote(path) else os.path.realpath(path)


def open(path: str, mode: str = "rb", buffering: int = -1) -> IO[Any]:
    """In a bucket, a file that is written appears whole when it is flushed or closed."""
    return buckets.open(path, mode) if is_remote(path) else builtins.open(path, mode, buffering)


def status(path: str) -> Status:
    if is_remote(path):
        return buckets.status(path)
    found = os.stat(path)
    return Status(found.st_size, found.st_mtime_ns, _stat.S_ISDIR(found.st_mode))


def exists(path: str) -> bool:
    return buckets.kind(path) is not None if is_remote(path) else os.path.exists(path)


def isfile(path: str) -> bool:
    return buckets.kind(path) == "file" if is_remote(path) else os.path.isfile(path)


def isdir(path: str) -> bool:
    return buckets.kind(path) == "directory" if is_remote(path) else os.path.isdir(path)


def listdir(path: str) -> list[str]:
    return sorted(buckets.entries(path)) if is_remote(path) else os.listdir(path)


def subfolders(path: str) -> set[str]:
    """Those names in `listdir` that are folders."""
    if is_remote(path):
        return {name for name, is_folder in buckets.entries(path).items() if is_folder}
    with os.scandir(path) as entries:
        return {entry.name for entry in entries if entry.is_dir()}


def find(folder: str) -> list[str]:
    """Every file under a folder, as sorted relative paths with forward slashes."""
    if is_remote(folder):
        return sorted(key for key in buckets.keys(folder) if os.path.basename(key))
    start = len(os.path.join(folder, ""))
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path[start:].replace(os.sep, "/") for path in paths)


def empty_folders(folder: str) -> list[str]:
    """The folders that no file would bring along, as `find` names them. The folder itself is ""."""
    if is_remote(folder):
        return [key.rstrip("/") for key in buckets.keys(folder) if not os.path.basename(key)]
    start = len(os.path.join(folder, ""))
    return [parent[start:] for parent, inner, names in os.walk(folder) if not inner and not names]


def makedirs(path: str) -> None:
    """Lets files be written in a folder. A bucket needs nothing for that."""
    if not is_remote(path):
        os.makedirs(path or ".", exist_ok=True)


def mkdir(path: str, parents: bool = False) -> None:
    """Makes a folder if there is none. It exists even while it is empty, also in a bucket."""
    if not is_remote(path):
        if not os.path.isdir(path):
            makedirs(path) if parents else os.mkdir(path)
    elif (kind := buckets.kind(path := buckets.canonical(path))) == "file":
        raise buckets.failure(errno.EEXIST, path)
    elif kind is None:
        if parents and is_remote(parent := os.path.dirname(path)):
            mkdir(parent, parents)
        buckets.mark_folder(path)


def same(first: str, second: str) -> bool:
    """Whether two paths lead to one file or folder. The first exists."""
    if is_remote(first) or is_remote(second):
        return real(first) == real(second)
    return os.path.exists(second) and os.path.samefile(first, second)


def remove(path: str) -> None:
    buckets.remove(path) if is_remote(path) else os.remove(path)


def rmtree(path: str) -> None:
    buckets.rmtree(path) if is_remote(path) else shutil.rmtree(path)


def copy(source: str, target: str) -> None:
    """Copies one file, between any two places."""
    if is_remote(source) or is_remote(target):
        return buckets.copy(source, target)
    shutil.copyfile(source, target)


def replace(source: str, target: str) -> None:
    """Moves one file. The target is the old file or the new, whole; in a bucket, the source goes later."""
    if not (is_remote(source) or is_remote(target)):
        return os.replace(source, target)
    copy(source, target)
    if not same(source, target):
        remove(source)
