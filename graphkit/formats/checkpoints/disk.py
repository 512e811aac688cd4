"""Reads that allocate no more than a file holds, and writes that outlast a power cut."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import buckets, storage
from graphkit.formats.waiting import THREADS, at_once


def raw_bytes(array: np.ndarray) -> np.ndarray:
    """A contiguous array's memory, not copied."""
    return array.reshape(-1).view(np.uint8)


def require_range(path: str, offset: int, size: int, length: int) -> None:
    if offset < 0 or size < 0 or offset + size > length:
        raise ValueError(f"{path} is cut short: it has {length} bytes, and {offset + size} are needed")


def read_range(path: str, offset: int, size: int, length: int | None = None) -> np.ndarray:
    """Bytes of a file as a writable array. Nothing is allocated for bytes that the file lacks.

    Give the file's `length` if it is known: in a bucket, asking for it is a request.
    """
    require_range(path, offset, size, storage.status(path).length if length is None else length)
    data = np.empty(size, np.uint8)
    if not size:
        return data
    if storage.is_remote(path):
        count = buckets.read_into(path, offset, memoryview(data.data))
    else:
        with open(path, "rb") as file:
            file.seek(offset)
            count = file.readinto(data.data)
    if count != size:
        raise ValueError(f"{path} shrank while it was read")
    return data


def read_file(path: str, most: int | None = None) -> bytes:
    length = storage.status(path).length
    if most is not None and length > most:
        raise ValueError(f"{path} has {length:,} bytes, and the limit for such a file is {most:,}")
    return read_range(path, 0, length, length).tobytes()


def write_durably(path: str, parts: Iterable[Any]) -> None:
    """Writes buffers to a local file, and returns once they are on the disk."""
    with open(path, "wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def sync(path: str) -> None:
    """Puts a file, or a folder's list of entries, on the disk, where the system can do that."""
    if storage.is_remote(path):
        return
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EBADF):
            raise


def sync_all(paths: Sequence[str]) -> None:
    at_once(lambda part: list(map(sync, part)), [paths[i::THREADS] for i in range(min(len(paths), THREADS))])
