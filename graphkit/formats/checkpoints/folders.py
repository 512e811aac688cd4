"""Puts an Orbax folder in the place of another, or removes one, and loses no file that is someone else's.

A folder is renamed where that works. Buckets refuse it, mounted ones too, and there each file moves alone.
Every function can be called again after a crash.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable

from graphkit.formats import storage
from graphkit.formats.checkpoints import layout, manifest
from graphkit.formats.checkpoints.commit import checksum_of
from graphkit.formats.checkpoints.disk import sync_all
from graphkit.formats.waiting import at_once
from graphkit.graph.errors import AlreadyExistsError

_LITTER = re.compile(r"(.*/)?(\.DS_Store|\._.*|\.directory|Thumbs\.db|desktop\.ini)")  # Of file browsers.


def _parents(paths: Iterable[str]) -> set[str]:
    return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}


def _strays(folder: str, own: set[str]) -> set[str]:
    """Others' files in a folder, and their empty folders and links to folders."""
    found = {path for path in storage.find(folder) if path not in own and not _LITTER.fullmatch(path)}
    for parent, subfolders, names in () if storage.is_remote(folder) else os.walk(folder):
        inside = [name for name in subfolders if os.path.islink(os.path.join(parent, name))]
        inside += ["."] * (not subfolders and not names)
        found.update(os.path.relpath(os.path.join(parent, name), folder) for name in inside)
    return found - _parents(own)


def _is_taken(path: str) -> bool:
    return storage.exists(path) or os.path.islink(path)


def suffix_for(prefix: str, staged: str) -> str:
    """Where a local folder will go."""

    def is_free(folder: str) -> bool:
        if old := layout.sound_manifest(folder):
            strays = set() if os.path.islink(folder) else _strays(folder, old.own_files())
        elif folder != prefix and storage.isdir(folder):  # Strays outlast the checkpoint that was here.
            strays = _strays(folder, set())
        else:
            return not _is_taken(folder)
        files = set(storage.find(staged) if strays else ())
        return strays.isdisjoint(files | _parents(files)) and files.isdisjoint(_parents(strays))

    suffixes = [layout.ASIDE] if layout.is_native(prefix + layout.ASIDE) else layout.folder_suffixes(prefix)
    for suffix in reversed(suffixes):
        if is_free(prefix + suffix):
            return suffix
    raise AlreadyExistsError.of(
        f"Cannot save to {prefix}: {prefix}{layout.ASIDE} is in the way, and is not a sound checkpoint. "
        "Move it, or save under another name."
    )


def _renamed(source: str, target: str) -> bool:
    with contextlib.suppress(OSError):
        if not storage.is_remote(source):
            os.rename(source, target)
            return True
    return False


def _each_file(call: Callable[[str], object], folder: str, paths: Iterable[str]) -> None:
    """But for the manifest. That goes last, as it says whose the other files are."""
    others = [path for path in paths if path != manifest.NAME]
    at_once(call, others) if storage.is_remote(folder) else list(map(call, others))


def _prune(folder: str, subfolders: Iterable[str]) -> None:
    for name in () if storage.is_remote(folder) else sorted(subfolders, reverse=True):
        with contextlib.suppress(OSError):  # It holds something else.
            os.rmdir(os.path.join(folder, name))


def remove(folder: str, bin: str) -> None:
    """`bin` is a free path in the scratch folder."""
    if (old := layout.sound_manifest(folder)) is None:
        return
    own = old.own_files()
    if os.path.islink(folder):  # Only the link goes.
        return os.unlink(folder)
    if not storage.is_remote(folder) and not _strays(folder, own) and _renamed(folder, bin):
        return
    delete = lambda path: storage.remove(os.path.join(folder, path))
    _each_file(
        delete, folder, [path for path in storage.find(folder) if path in own or _LITTER.fullmatch(path)]
    )
    _prune(folder, _parents(own))
    delete(manifest.NAME)
    _prune(folder, [""])


def move_in(staged: str, folder: str, bin: str) -> None:
    if not layout.is_native(staged):
        return
    # In a bucket, a crash may have come between copying the manifest and deleting the staged one.
    if checksum_of(os.path.join(folder, manifest.NAME)) != checksum_of(os.path.join(staged, manifest.NAME)):
        remove(folder, bin)
    if not _is_taken(folder) and _renamed(staged, folder):
        return
    paths = storage.find(staged)
    parents = [] if storage.is_remote(folder) else [os.path.join(folder, p) for p in ["", *_parents(paths)]]
    for parent in parents:
        os.makedirs(parent, exist_ok=True)
    move = lambda path: storage.replace(os.path.join(staged, path), os.path.join(folder, path))
    _each_file(move, folder, paths)
    move(manifest.NAME)
    sync_all(parents)
