"""Files that hold one protobuf message, in binary or as text."""

from __future__ import annotations

import os
import re
from typing import Any

from graphkit.formats import files, limits, storage, text
from graphkit.graph.errors import DataLossError

_MOST_BYTES = 2048 * limits.MIB  # Protobuf's own limit.
_MOST_TEXT_BYTES = 512 * limits.MIB
_SNIFFED = 4096
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def _is_text(data: bytes) -> bool:
    """Binary messages soon hold a control character, as a field's tag or length."""
    return not _CONTROL.search(text.decode(data[:_SNIFFED], errors="replace"))


def parse(data: bytes, kind: Any, source: str) -> Any:
    """Bytes as a message of this class. `source` names them in an error."""
    from google.protobuf import message, text_format

    problem = None
    if _is_text(data):
        try:
            limits.require_size(len(data), _MOST_TEXT_BYTES)
            found = text_format.MergeLines(text.lines(data), kind())
            return kind.FromString(found.SerializeToString())  # Only the binary parser limits the depth.
        except (RecursionError, message.Error):
            problem = "it is nested more than 100 levels deep"
        except (text_format.ParseError, ValueError) as error:
            problem = str(error)[:200]
    try:
        return kind.FromString(data)
    except message.DecodeError:
        problem = problem or "it is truncated, damaged or another kind of file"
    if data.startswith(b"version https://git-lfs"):
        problem = "it is a Git LFS pointer; run `git lfs pull`"
    raise DataLossError.of(f"Cannot read {source} as a {kind.DESCRIPTOR.name}: {problem}")


def read_bytes(path: files.Path) -> bytes:
    """The bytes of a file that is to hold one message."""
    with files.accessing(path), files.open_file(path) as file:
        most = _MOST_TEXT_BYTES if _is_text(file.read(_SNIFFED)) else _MOST_BYTES
    try:
        return limits.read_bytes(path, most)
    except limits.Exceeded as error:
        raise DataLossError.of(f"Cannot read {os.fsdecode(path)}: {error}.") from None


def read(path: files.Path, kind: Any) -> Any:
    return parse(read_bytes(path), kind, os.fsdecode(path))


def write(path: files.Path, message: Any, as_text: bool) -> None:
    """Replaces a file atomically, and makes its folder if need be."""
    from google.protobuf import text_format

    with files.accessing(path) as name:
        storage.makedirs(os.path.dirname(name))
    data = text_format.MessageToString(message).encode() if as_text else message.SerializeToString()
    files.write_atomically(path, data)
