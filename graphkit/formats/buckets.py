"""`gs://` and `s3://` paths, through fsspec. `storage` describes the calls."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from graphkit.graph.errors import UnsupportedError

_SCHEMES = ("gs://", "s3://")


class Status(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def is_remote(path: str) -> bool:
    return path.startswith(_SCHEMES)


@contextlib.contextmanager
def _store(path: str) -> Iterator[Any]:
    """The path's file system. Whatever its client raises becomes an OSError."""
    try:
        import fsspec

        # Another process may write a checkpoint at any time, so no listing is kept.
        system = fsspec.filesystem(path.partition(":")[0], use_listings_cache=False)
    except ImportError:
        raise UnsupportedError(f'{path} needs the extra for buckets: pip install ".[buckets]"') from None
    try:
        yield system
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
    except OSError:
        raise
    except Exception as error:
        raise OSError(errno.EIO, str(error), path) from error


def open(path: str, mode: str) -> IO[Any]:
    with _store(path) as store:
        return store.open(path, mode)


def status(path: str) -> Status:
    with _store(path) as store:
        found = store.info(path)
        if found["type"] == "directory":
            return Status(0, 0, True)
        return Status(found["size"], int(store.modified(path).timestamp() * 1e9), False)


def kind(path: str) -> str | None:
    """ "file", "directory", or None if nothing is there."""
    with _store(path) as store, contextlib.suppress(FileNotFoundError):
        return store.info(path)["type"]
    return None


def listdir(path: str) -> list[str]:
    with _store(path) as store:
        return [name.rstrip("/").rpartition("/")[2] for name in store.ls(path, detail=False)]


def find(folder: str) -> list[str]:
    start = folder.partition("://")[2].rstrip("/") + "/"
    with _store(folder) as store:
        names = [name for name in store.find(folder) if name.startswith(start)]
    return [name[len(start) :] for name in names if not name.endswith("/")]


def makedirs(path: str) -> None:
    """A bucket's folders exist through the files in them."""


def remove(path: str) -> None:
    with _store(path) as store:
        store.rm_file(path)


def rmtree(path: str) -> None:
    for name in find(path):
        remove(os.path.join(path, name))


def copy(source: str, target: str) -> None:
    with _store(target if is_remote(target) else source) as store:
        if not is_remote(source):
            store.put_file(source, target)
        elif not is_remote(target):
            store.get_file(source, target)
        else:
            store.cp_file(source, target)
