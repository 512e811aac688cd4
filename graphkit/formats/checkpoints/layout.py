"""Which files belong to a prefix, and which checkpoint they make up.

Scripts copy, move and delete `PREFIX.*`, and know nothing of the Orbax folder. So the index decides: a real
one stands for its bundle, and a marker for the folder that it names.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.formats import files, storage
from graphkit.formats.checkpoints import commit, manifest, table, tf_v2
from graphkit.formats.checkpoints.disk import read_range
from graphkit.graph.errors import NotFoundError, UnsupportedError

# Added to the prefix to name the Orbax folder, when the prefix is itself someone's folder or file.
ASIDE = ".orbax"
_SHARD = r"\.data-\d{5}-of-\d{5}"


class Location(NamedTuple):
    format: str
    paths: list[str]  # The Orbax folder, the bundle's index, or the V1 shards.
    find: Callable[[str], str]  # Gives the path of a file in that folder, or of a suffix of the bundle.
    marker: str | None = None  # The index that the folder has to match.


def parked(prefix: str, suffix: str) -> str:
    """Where a crash in a save of format version 1 may have left the folder `prefix + suffix`."""
    return os.path.join(commit.scratch(prefix), "previous" + suffix)


def _names_a_folder(prefix: str) -> bool:
    return os.path.basename(prefix) in ("", ".", "..")


def folder_suffixes(prefix: str) -> list[str]:
    """What may follow the prefix in the name of its Orbax folder. The first in use wins."""
    return [ASIDE] if _names_a_folder(prefix) else [ASIDE, ""]


def is_native(folder: str) -> bool:
    return storage.isfile(os.path.join(folder, manifest.NAME))


def sound_manifest(folder: str) -> manifest.Manifest | None:
    try:
        return manifest.read(os.path.join(folder, manifest.NAME))
    except (ValueError, UnsupportedError, FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def folder_of(prefix: str) -> str | None:
    paths = (path for suffix in folder_suffixes(prefix) for path in (prefix + suffix, parked(prefix, suffix)))
    return next(filter(is_native, paths), None)


def _is_marker(index: str) -> bool:
    try:
        return read_range(index, 0, len(manifest.MARK)).tobytes() == manifest.MARK
    except ValueError:
        return False


def _beside(prefix: str, pattern: str) -> list[str]:
    """The paths that add something to the prefix that matches a regular expression."""
    parent, name = os.path.split(prefix)
    names = storage.listdir(parent or ".") if storage.isdir(parent or ".") else []
    added = [found[len(name) :] for found in names if found.startswith(name)]
    return sorted(prefix + suffix for suffix in added if re.fullmatch(pattern, suffix, re.DOTALL))


def bundle_shards(prefix: str) -> list[str]:
    return _beside(prefix, _SHARD)


def _v1_files(prefix: str) -> list[str]:
    """A sharded V1 checkpoint goes by a pattern, such as `model-?????-of-00002`."""
    if storage.isfile(prefix):
        return [prefix]
    if found := re.fullmatch(r"(.*)(-\?{5}-of-[\d?]{5}|\*)", prefix, re.DOTALL):
        return list(filter(table.is_table, _beside(found[1], found[2].replace("?", ".").replace("*", ".*"))))
    return []


def _in_folder(folder: str, marker: str | None = None) -> Location:
    root = storage.absolute(folder)
    return Location("orbax", [folder], lambda name: os.path.join(root, name), marker)


def _in_bundle(prefix: str) -> Location:
    root = storage.absolute(prefix)
    return Location("tf-v2", [prefix + ".index"], lambda suffix: root + suffix)


def _moving_in(prefix: str, moving: commit.Commit) -> Location:
    root = storage.absolute(prefix)
    if moving.shard:
        return Location("tf-v2", [prefix + ".index"], lambda suffix: moving.find(root, suffix))
    return Location("orbax", [prefix + (moving.folder or "")], lambda name: moving.find(root, "", "/" + name))


def _bundle_of(folder: str | None) -> manifest.Bundle | None:
    found = sound_manifest(folder) if folder else None
    return found.bundle if found else None


def is_left_over(prefix: str) -> bool:
    """Whether a folder is all that remains where it was saved with a bundle: `PREFIX.*` has been removed."""
    bundle = _bundle_of(folder_of(prefix))
    return bundle is not None and bundle.name == os.path.basename(prefix)


def locate(prefix: str) -> Location | None:
    if moving := commit.pending(prefix):
        return _moving_in(prefix, moving)
    index, folder = prefix + ".index", folder_of(prefix)
    if not storage.isfile(index):
        if folder is not None:
            return None if is_left_over(prefix) else _in_folder(folder)
        if _names_a_folder(prefix) and is_native(prefix or "."):
            return _in_folder(prefix or ".")
        shards = _v1_files(prefix)
        return Location("tf-v1", shards, str) if shards else None
    if _is_marker(index):  # If the folder is lost, or its manifest is, opening it will say so.
        return _in_folder(folder or (prefix + ASIDE if storage.isdir(prefix + ASIDE) else prefix), index)
    if folder and not storage.isfile(prefix + tf_v2.shard_suffix(0, 1)) and (bundle := _bundle_of(folder)):
        if bundle.crc32c == commit.checksum_of(index):
            return _in_folder(folder)  # The index was copied with its folder.
    return _in_bundle(prefix)


def _changed_at(path: str) -> int:
    """When a file came to be at its path, even if a copy kept its date."""
    return storage.status(path).mtime_nsec if storage.is_remote(path) else os.stat(path).st_ctime_ns


def rival_folder(prefix: str) -> str | None:
    """A folder of other variables that was brought to the prefix after its bundle."""
    folder, index = folder_of(prefix), prefix + ".index"
    bundle = _bundle_of(folder)
    if not folder or not bundle or bundle.name == os.path.basename(prefix) or commit.pending(prefix):
        return None
    is_later = _changed_at(os.path.join(folder, manifest.NAME)) > _changed_at(index)
    return folder if is_later and bundle.crc32c != commit.checksum_of(index) else None


def own_prefix(folder: str) -> str | None:
    """The prefix by which a checkpoint's Orbax folder opens, if this is one."""
    prefix = folder.rstrip("/")
    if not is_native(folder or "."):
        return None
    if prefix.endswith(ASIDE) and locate(prefix.removesuffix(ASIDE)):
        return prefix.removesuffix(ASIDE)
    return prefix if locate(prefix) else os.path.join(folder, "")


def prefixes_in(directory: str) -> list[str]:
    """Those that have an index."""
    return [path.removesuffix(".index") for path in _beside(os.path.join(directory, ""), r".*\.index")]


def checkpoint_exists(prefix: Any) -> bool:
    """Whether the prefix names a checkpoint, sound or damaged, in any format."""
    with files.accessing(prefix) as name:
        return locate(name) is not None


def checkpoint_mtime(prefix: Any) -> float:
    """When the checkpoint was saved, in seconds since 1970."""
    with files.accessing(prefix) as name:
        location = locate(name)
        if location is None:
            raise NotFoundError.of(f"There is no checkpoint at {name}.")
        if location.format == "orbax":
            path = location.marker or location.find(manifest.NAME)
        else:
            path = location.find(".index") if location.format == "tf-v2" else location.paths[0]
        seconds, nanoseconds = divmod(storage.status(path).mtime_nsec, 10**9)
        return seconds + nanoseconds * 1e-9
