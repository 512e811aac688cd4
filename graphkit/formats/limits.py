"""Bounds on what a file may ask of memory and of the stack. docs/safety.md lists them."""

from __future__ import annotations

import json
import zipfile
from typing import Any

from graphkit.formats import files, storage

MIB = 1 << 20
_MOST_DEPTH = 200
_MOST_CONTAINERS = 1 << 22
_FREE_BYTES, _MOST_RATIO = 256 * MIB, 100
_TOO_DEEP = f"it is nested more than {_MOST_DEPTH} levels deep"
_TOO_MANY = f"it has more than {_MOST_CONTAINERS:,} lists and objects"


class Exceeded(ValueError):
    """A file is past a limit. The message says which, and leaves it to the caller to name the file."""


def require_size(size: int, most: int, what: str = "it") -> None:
    if size > most:
        raise Exceeded(f"{what} has {size:,} bytes, and the limit is {most // MIB} MiB")


def read_bytes(path: files.Path, most: int) -> bytes:
    with files.accessing(path) as name:
        require_size(storage.status(name).length, most)
    return files.read_bytes(path)


def require_shallow(value: Any) -> None:
    """A container counts each time that it is referred to, as YAML's aliases may do."""
    level, count = [[value]], 0
    for _ in range(_MOST_DEPTH + 1):
        inner: list[Any] = []
        for held in level:
            items = held.values() if isinstance(held, dict) else held
            inner += [item for item in items if isinstance(item, (dict, list, tuple))]
            if count + len(inner) > _MOST_CONTAINERS:
                raise Exceeded(_TOO_MANY)
        if not inner:
            return
        level, count = inner, count + len(inner)
    raise Exceeded(_TOO_DEEP)


def parse_json(data: str | bytes, most: int) -> Any:
    require_size(len(data), most)
    text: Any = data
    if sum(map(text.count, "[{" if isinstance(data, str) else b"[{")) > _MOST_CONTAINERS:
        raise Exceeded(_TOO_MANY)
    try:
        value = json.loads(data)
    except RecursionError:
        raise Exceeded(_TOO_DEEP) from None
    require_shallow(value)
    return value


def require_unpackable(unpacked: int, packed: int) -> None:
    """For a file that is compressed, or that leaves out what repeats."""
    if unpacked > _FREE_BYTES + _MOST_RATIO * packed:
        raise Exceeded(
            f"its {packed:,} bytes stand for {unpacked:,}, and the limit is {_MOST_RATIO} times its size "
            f"plus {_FREE_BYTES // MIB} MiB"
        )


def require_unzippable(archive: zipfile.ZipFile, packed: int) -> None:
    members = archive.infolist()
    # With the other methods, `zipfile` unpacks all of a block, whatever size was declared or asked for.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Exceeded("it is compressed with another method than deflate")
    require_unpackable(sum(member.file_size for member in members), packed)
