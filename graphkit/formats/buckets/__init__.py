"""`gs://` and `s3://` paths, through fsspec. `storage` describes the calls.

A folder exists through the files in it, or through an empty file whose name ends in a slash.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import tempfile
import uuid
from typing import IO, Any, NamedTuple

from graphkit.formats.buckets import client, streams
from graphkit.formats.buckets.client import SCHEMES, canonical, failure


class Status(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def is_remote(path: str) -> bool:
    return path.startswith(SCHEMES)


def _is_bucket(path: str) -> bool:
    return canonical(path).count("/") == 2


def _as_file(path: str) -> str:
    if path.endswith("/") or _is_bucket(path):
        raise failure(errno.EISDIR, path)
    return canonical(path)


def _size(path: str) -> int:
    found = status(path)
    if found.is_directory:
        raise failure(errno.EISDIR, path)
    return found.length


def open(path: str, mode: str) -> IO[Any]:
    if mode == "rb":
        return io.BufferedReader(streams.Download(canonical(path), _size(path)), 1 << 16)
    if mode not in ("wb", "ab", "xb"):
        raise ValueError(f"{path} cannot be opened with the mode {mode!r}")
    name = _as_file(path)
    with client.store(name):  # Without a client, fail now and not when all is written.
        pass
    is_there = mode != "wb" and kind(name) is not None
    if is_there and mode == "xb":
        raise failure(errno.EEXIST, path)
    upload: Any = streams.Upload(name, open(name, "rb") if is_there else None)
    return upload


def status(path: str) -> Status:
    name = canonical(path)
    with client.store(path) as store:
        found = store.info(name)
    if found["type"] == "directory":
        return Status(0, 0, True)
    if path.endswith("/"):
        raise failure(errno.ENOTDIR, path)
    changed = found.get("LastModified") or found.get("mtime")
    return Status(found["size"], round(changed.timestamp() * 1e6) * 1000 if changed else 0, False)


def kind(path: str) -> str | None:
    """Gives "file", "directory", or None if nothing is there."""
    try:
        return "directory" if status(path).is_directory else "file"
    except (FileNotFoundError, NotADirectoryError):
        return None


def _start(folder: str) -> str:
    return canonical(folder).partition("://")[2] + "/"


def _require_folder(path: str) -> None:
    if not status(path).is_directory:
        raise failure(errno.ENOTDIR, path)


def entries(path: str) -> dict[str, bool]:
    """Each name in a folder, and whether it is a folder's."""
    name, start = canonical(path), _start(path)
    with client.store(path) as store:
        found = [entry for entry in store.ls(name, detail=True) if entry["name"].startswith(start)]
    if not found:
        _require_folder(path)
    named = ((entry["name"][len(start) :].strip("/"), entry["type"] == "directory") for entry in found)
    return {name: is_folder for name, is_folder in named if name}


def keys(folder: str) -> list[str]:
    """All that lies under a folder. The marks of folders end in a slash, and its own is empty."""
    name, start = canonical(folder), _start(folder)
    with contextlib.suppress(FileNotFoundError), client.store(folder) as store:
        return [key[len(start) :] for key in store.find(name) if key.startswith(start)]
    return []


def mark_folder(path: str) -> None:
    if _is_bucket(path):
        raise client.no_bucket(path)
    name = canonical(path)
    with client.writing(path) as store:
        store.pipe_file(name + "/", b"")


def _delete(key: str) -> None:
    with contextlib.suppress(FileNotFoundError), client.store(key) as store:
        store.rm_file(key)


def remove(path: str) -> None:
    _size(path)  # S3 reports no missing file.
    _delete(canonical(path))


def rmtree(path: str) -> None:
    """Of a bucket itself, only the contents go."""
    from graphkit.formats.waiting import at_once

    if not (found := keys(path)):
        _require_folder(path)
    at_once(_delete, [f"{canonical(path)}/{key}" for key in found])


def _download(source: str, target: str) -> None:
    _size(source)
    partial = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.part")
    os.close(os.open(partial, os.O_CREAT | os.O_EXCL, 0o666))
    try:
        with client.store(source) as store:
            store.get_file(canonical(source), partial)
        os.replace(partial, target)
    finally:
        with contextlib.suppress(OSError):
            os.remove(partial)


def copy(source: str, target: str) -> None:
    if not is_remote(target):
        _download(source, target)
    elif not is_remote(source):
        if os.path.isdir(source):
            raise failure(errno.EISDIR, source)
        client.upload(source, _as_file(target))
    elif source.partition(":")[0] != target.partition(":")[0]:
        with tempfile.TemporaryDirectory() as folder:
            _download(source, between := os.path.join(folder, "file"))
            copy(between, target)
    else:
        _size(source)
        if canonical(source) != (name := _as_file(target)):
            with client.writing(target) as store:
                store.cp_file(canonical(source), name)


def read_into(path: str, offset: int, target: memoryview) -> int:
    """Fills `target` from a place in a file, and gives the count of bytes. It reads nothing ahead."""
    count = 0
    with client.store(path) as store:
        while count < len(target):
            part = store.cat_file(
                path, start=offset + count, end=offset + min(count + (1 << 26), len(target))
            )
            if not part:
                break
            target[count : count + len(part)] = part
            count += len(part)
    return count
