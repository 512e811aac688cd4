"""Reads that allocate no more than a file holds, and writes that outlast a power cut."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable
from typing import Any

import numpy as np


def raw_bytes(array: np.ndarray) -> np.ndarray:
    """A contiguous array's memory, not copied."""
    return array.reshape(-1).view(np.uint8)


def read_range(path: str, offset: int, size: int) -> np.ndarray:
    """Bytes of a file as a writable array. Nothing is allocated for bytes that the file lacks."""
    with open(path, "rb") as file:
        length = os.fstat(file.fileno()).st_size
        if offset < 0 or size < 0 or offset + size > length:
            raise ValueError(f"{path} is cut short: it has {length} bytes, and {offset + size} are needed")
        data = np.empty(size, np.uint8)
        file.seek(offset)
        if file.readinto(data) != size:
            raise ValueError(f"{path} shrank while it was read")
    return data


def write_durably(path: str, parts: Iterable[Any]) -> None:
    """Writes buffers to a file, and returns once they are on the disk."""
    with open(path, "wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def sync(path: str) -> None:
    """Puts a file, or a folder's list of entries, on the disk, where the system can do that."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES, errno.EBADF):
            raise
