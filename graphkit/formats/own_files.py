"""Which files are a model's own. A command that opens someone's model reads no others."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from collections.abc import Iterable

from graphkit.formats import storage
from graphkit.graph.errors import PermissionDeniedError

_URL = re.compile(r"[\w.]+://")


def is_inside(path: str, folder: str) -> bool:
    """Whether a path, with its links followed, lies in a folder or is that folder."""
    if _URL.match(path) or storage.is_remote(folder):
        return path.startswith(folder.rstrip("/") + "/") and ".." not in path.split("/")
    root = os.path.realpath(folder)
    return "\0" not in path and os.path.commonpath([root, os.path.realpath(path)]) == root


def require_plain(paths: Iterable[str], *folders: str) -> None:
    """Refuses a link that leads out of the folders, a device or a pipe, at or below any of the paths."""
    pending, seen = [path for path in paths if not storage.is_remote(path)], set()
    while pending:
        path = pending.pop()
        if os.path.islink(path) and not any(is_inside(path, folder) for folder in folders):
            raise PermissionDeniedError.of(
                f"{path} is a link to {os.path.realpath(path)}, which is not among the model's own files. "
                "If you trust it, put a copy in its place."
            )
        try:
            found = os.stat(path)
        except OSError:
            continue  # Whoever needs the file reports that.
        if stat.S_ISDIR(found.st_mode):
            if (found.st_dev, found.st_ino) not in seen:
                seen.add((found.st_dev, found.st_ino))
                pending += [os.path.join(path, name) for name in os.listdir(path)]
        elif not stat.S_ISREG(found.st_mode):
            raise PermissionDeniedError.of(f"{path} is a device or a pipe, not a file.")


def of_prefix(prefix: str) -> list[str]:
    """What a checkpoint may consist of, in any format: `PREFIX`, `PREFIX.*` and `.PREFIX.*`."""
    parent, stem = os.path.split(prefix)
    if not os.path.isdir(parent or "."):
        return []
    return [
        os.path.join(parent, name)
        for name in os.listdir(parent or ".")
        if f"{name}.".startswith((f"{stem}.", f".{stem}.")) or fnmatch.fnmatchcase(name, stem)
    ]
