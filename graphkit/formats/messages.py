"""Files that hold one protobuf message, in binary or as text."""

from __future__ import annotations

import os
from typing import Any

from graphkit.formats import files
from graphkit.graph.errors import DataLossError


def _is_text(data: bytes) -> bool:
    """Binary messages soon hold a control character, as a field's tag or length."""
    return not any(byte < 9 or 13 < byte < 32 for byte in data[:4096])


def parse(data: bytes, kind: Any, source: str) -> Any:
    """Bytes as a message of this class. `source` names them in an error."""
    from google.protobuf import message, text_format

    problem = None
    if _is_text(data):
        try:
            return text_format.Merge(data.decode("utf-8-sig"), kind())
        except (text_format.ParseError, ValueError, RecursionError) as error:
            problem = str(error)[:200]
    try:
        return kind.FromString(data)
    except message.DecodeError:
        problem = problem or "it is truncated, damaged or another kind of file"
    if data.startswith(b"version https://git-lfs"):
        problem = "it is a Git LFS pointer; run `git lfs pull`"
    raise DataLossError.of(f"Cannot read {source} as a {kind.DESCRIPTOR.name}: {problem}")


def read(path: files.Path, kind: Any) -> Any:
    return parse(files.read_bytes(path), kind, os.fsdecode(path))


def write(path: files.Path, message: Any, as_text: bool) -> None:
    """Replaces a file atomically, and makes its folder if need be."""
    from google.protobuf import text_format

    with files.accessing(path) as name:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    data = text_format.MessageToString(message).encode() if as_text else message.SerializeToString()
    files.write_atomically(path, data)
