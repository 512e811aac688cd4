"""The idx files of MNIST and its relatives, gzipped or not."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from collections.abc import Sequence

import numpy as np

from graphkit.formats import download, files
from graphkit.graph.errors import UnavailableError

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
SET_NAMES = tuple(
    f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")
)


def parse(data: bytes, name: files.Path, rank: int | None = None) -> np.ndarray:
    """The array in a file's bytes. `name` is for errors."""
    try:
        while data.startswith(b"\x1f\x8b"):  # Some browsers compress a download a second time.
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise files.damaged(name, error) from None
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _DTYPES or not 1 <= data[3] <= 32:
        raise files.damaged(name, f"an idx file does not start with {data[:8]!r}")
    if rank not in (None, data[3]):
        raise files.damaged(name, f"expected {rank} dimensions, found {data[3]}")
    dtype, start = np.dtype(_DTYPES[data[2]]), 4 + 4 * data[3]
    if len(data) < start:
        raise files.damaged(name, "it ends inside its header")
    shape = struct.unpack(f">{data[3]}I", data[4:start])
    expected = math.prod(shape) * dtype.itemsize
    if len(data) - start != expected or math.prod(filter(None, shape)) >= 1 << 60:
        raise files.damaged(name, f"shape {shape} needs {expected} bytes, found {len(data) - start}")
    return np.frombuffer(data, dtype, offset=start).reshape(shape).astype(dtype.newbyteorder("="))


def read(path: files.Path, rank: int | None = None) -> np.ndarray:
    return parse(files.read_bytes(path), path, rank)


def find(folder: files.Path, name: str) -> str | None:
    """The file `name`, such as `t10k-images-idx3-ubyte.gz`, under any name that unpacking gives it."""
    plain = name.removesuffix(".gz")
    for spelling in (name, plain, plain.replace("-idx", ".idx")):
        if files.isfile(path := os.path.join(files.normalized(folder), spelling)):
            return path
    return None


def fetch_set(folder: files.Path, base_url: str, checksums: Sequence[str] | None = None) -> list[str]:
    """The paths of the four `SET_NAMES` in `folder`. Those that are absent are downloaded."""
    folder = files.normalized(folder)
    paths = []
    for index, name in enumerate(SET_NAMES):
        checksum = checksums[index] if checksums else None
        try:
            paths.append(
                find(folder, name) or download.fetch(base_url + name, os.path.join(folder, name), checksum)
            )
        except UnavailableError as error:
            others = [other for other in SET_NAMES[index + 1 :] if not find(folder, other)]
            also = f". Do the same for {', '.join(others)}" if others else ""
            raise UnavailableError.of(error.message + also) from None
    return paths


def read_labelled(images_path: files.Path, labels_path: files.Path) -> tuple[np.ndarray, np.ndarray]:
    """Images [count, rows, columns] and as many labels."""
    images, labels = read(images_path, 3), read(labels_path, 1)
    if len(images) != len(labels):
        raise files.damaged(
            labels_path, f"it has {len(labels)} labels for {len(images)} images in {os.fsdecode(images_path)}"
        )
    return images, labels
