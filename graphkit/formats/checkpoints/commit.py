"""The record of a save that is being moved into place, and where its files are meanwhile.

Several files cannot be replaced at once. So a save is staged whole, a record lists its moves, and the first
move decides: before it the prefix holds the old checkpoint, and after it the new one. The `.meta` file goes
first, so that a program that reads it by itself gets the graph of the variables that it will restore.
"""

from __future__ import annotations

import json
import os
import re
from typing import NamedTuple

from google_crc32c import value as crc32c

from graphkit.formats import storage
from graphkit.formats.checkpoints.disk import read_file

SUFFIX = re.compile(r"\.[^./\\][^/\\]*")
"""What a record may add to a prefix. It cannot lead out of the prefix's folder."""
_MOST_BYTES = 1 << 16


def scratch(prefix: str) -> str:
    """The hidden folder in which a save to this prefix is prepared."""
    parent, name = os.path.split(prefix)
    return os.path.join(parent, f".{name}.saving")


def record_path(prefix: str) -> str:
    return os.path.join(scratch(prefix), "commit.json")


def checksum_of(path: str) -> int | None:
    return crc32c(read_file(path)) if storage.isfile(path) else None


class Commit(NamedTuple):
    """Files are named by what follows the prefix. A staged one has `stem` in the place of that."""

    stem: str
    extras: dict[str, int]  # Such as `.meta`, with their checksums. They move first.
    folder: str | None  # What the Orbax folder, which is staged as "", adds to the prefix.
    moves: list[tuple[str, str]]  # From the staged name to the final one. The index is last.
    shard: str | None
    indexes: list[int | None]  # The checksums that the prefix's index passes through.

    def encoded(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    def staged(self, prefix: str, suffix: str) -> str:
        return os.path.join(scratch(prefix), self.stem + suffix)

    def find(self, prefix: str, suffix: str, inside: str = "") -> str:
        """Where a file is by now. `inside` is a path in the folder, whose suffix is then ""."""
        staged = self.staged(prefix, suffix) + inside
        return staged if storage.isfile(staged) else prefix + (suffix or self.folder or "") + inside


def _read(prefix: str) -> Commit | None:
    try:
        commit = Commit(**json.loads(read_file(record_path(prefix), _MOST_BYTES)))
        commit = commit._replace(extras=dict(commit.extras), indexes=list(commit.indexes))
        suffixes = [*commit.extras, *(suffix for staged, final in commit.moves for suffix in (staged, final))]
        suffixes += filter(None, [commit.folder])
        return commit if commit.stem.isalnum() and all(map(SUFFIX.fullmatch, suffixes)) else None
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, AttributeError, RecursionError):
        return None


def pending(prefix: str) -> Commit | None:
    """A commit that is decided and unfinished, unless another program has replaced the index since."""
    if not storage.isfile(record_path(prefix)) or (commit := _read(prefix)) is None:
        return None
    is_decided = all(checksum_of(prefix + suffix) == crc for suffix, crc in [*commit.extras.items()][:1])
    is_current = (
        storage.isfile(commit.staged(prefix, ".index")) and checksum_of(prefix + ".index") in commit.indexes
    )
    return commit if is_decided and is_current else None
