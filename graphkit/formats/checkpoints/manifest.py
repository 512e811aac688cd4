"""`graphkit.json`, which describes an Orbax folder, and the marker that is that folder's index."""

from __future__ import annotations

import functools
import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from google_crc32c import value as crc32c

from graphkit.formats import limits
from graphkit.formats.checkpoints.disk import read_file
from graphkit.formats.checkpoints.reader import VariableInfo
from graphkit.graph import dtypes
from graphkit.graph.errors import UnsupportedError

FORMAT_VERSION = 2
NAME = "graphkit.json"
MARK = b"graphkit checkpoint"
_MOST_BYTES = 1 << 26


class Bundle(NamedTuple):
    """TensorFlow's bundle that was saved beside a folder."""

    name: str  # The last part of their prefix.
    crc32c: int  # Of its index.


class Manifest(NamedTuple):
    crc32c: int
    variables: Mapping[str, VariableInfo]
    data: Mapping[str, tuple[str, int, int]]  # For each variable that has bytes: file, size and checksum.
    files: Mapping[str, int]  # The checksums of Orbax's other files.
    tree_files: list[str]  # Those of them that describe the whole tree.
    metadata: Mapping[str, Any]
    bundle: Bundle | None
    stands_alone: bool  # Its marker does not name it.

    def own_files(self) -> set[str]:
        return {NAME, *self.files, *(path for path, _, _ in self.data.values())}

    def marker(self) -> bytes:
        text = MARK + b"\nThe variables are in the Orbax folder beside this file. Keep the two together.\n"
        return text if self.stands_alone else text + b"manifest %d\n" % self.crc32c

    def fits(self, marker: bytes) -> bool:
        return marker.split() == self.marker().split()


def checksum(fields: Mapping[str, Any]) -> int:
    contents = {key: value for key, value in fields.items() if key != "crc32c"}
    return crc32c(json.dumps(contents, sort_keys=True, separators=(",", ":")).encode())


def encode(**fields: Any) -> bytes:
    fields = {"format_version": FORMAT_VERSION, **fields}
    data = json.dumps(fields | {"crc32c": checksum(fields)}).encode()
    if len(data) > _MOST_BYTES:
        raise ValueError(
            f"A checkpoint's {NAME} may have {_MOST_BYTES:,} bytes, and this needs {len(data):,}."
        )
    return data


def read(path: str) -> Manifest:
    """Raises ValueError if it is damaged."""
    data = read_file(path, _MOST_BYTES)
    try:
        return parse(data)
    except _Newer as newer:
        raise UnsupportedError(
            f"The checkpoint {os.path.dirname(path)} has format version {newer}, and this graphkit reads up "
            f"to version {FORMAT_VERSION}. Upgrade graphkit to open it"
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = error if type(error) in (ValueError, limits.Exceeded) else type(error).__name__
        raise ValueError(f"{path} is damaged ({cause})") from None


class _Newer(Exception):
    pass


def _inside(path: str) -> str:
    if os.path.isabs(path) or ".." in path and ".." in re.split(r"[/\\]", path):
        raise ValueError(f"it points outside the checkpoint, to {path}")
    return path


@functools.lru_cache(2)  # Scripts open a checkpoint anew for each variable.
def parse(text: bytes) -> Manifest:
    fields = limits.parse_json(text, _MOST_BYTES)
    if fields["format_version"] > FORMAT_VERSION:
        raise _Newer(fields["format_version"])
    if fields["crc32c"] != checksum(fields):
        raise ValueError("it does not match its checksum")
    variables, data = {}, {}
    for name, entry in fields["variables"].items():
        dtype = dtypes.as_dtype(entry["dtype"])
        info = variables[name] = VariableInfo.checked(int(dtype), map(int, entry["shape"]))
        if math.prod(info.shape):
            data[name] = _inside(entry["file"]), int(entry["size"]), entry["crc32c"]
    files = {_inside(path): crc for path, crc in fields["files"].items()}
    bundle = Bundle(**fields["bundle"]) if fields.get("bundle") else None
    stands_alone = bool(fields.get("stands_alone", True))  # Every folder of version 1 does.
    tree_files, metadata = [path for path in files if "/" not in path], dict(fields["metadata"])
    return Manifest(fields["crc32c"], variables, data, files, tree_files, metadata, bundle, stands_alone)
