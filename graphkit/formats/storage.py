"""The system's file calls, for local paths and for buckets alike. They raise OSError."""

from __future__ import annotations

import builtins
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


def open(path: str, mode: str = "rb", buffering: int = -1) -> IO[Any]:
    """In a bucket, a file that is written appears whole when it is closed."""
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
    return buckets.listdir(path) if is_remote(path) else os.listdir(path)


def find(folder: str) -> list[str]:
    """Every file under a folder, as sorted relative paths with forward slashes."""
    if is_remote(folder):
        return sorted(buckets.find(folder))
    start = len(os.path.join(folder, ""))
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path[start:].replace(os.sep, "/") for path in paths)


def makedirs(path: str) -> None:
    buckets.makedirs(path) if is_remote(path) else os.makedirs(path or ".", exist_ok=True)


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
    remove(source)
