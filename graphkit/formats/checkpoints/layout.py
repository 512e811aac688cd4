"""Which files belong to a prefix, and which checkpoint they make up.

A prefix can hold several formats at once, for a moment or after a crash. The rules here pick the one that
was committed last, so every step of a save leaves a whole checkpoint in view.
"""

from __future__ import annotations

import glob
import os
import re
from typing import Any, NamedTuple

from graphkit.formats import files
from graphkit.formats.checkpoints import native, table
from graphkit.graph.errors import NotFoundError

INDEX_MARK = b"graphkit checkpoint"
INDEX_TEXT = (
    INDEX_MARK + b"\nThe variables are in the Orbax folder beside this file. Keep the two together.\n"
)
# Added to the prefix to name the Orbax folder, when the prefix is itself someone's folder or file.
ASIDE = ".orbax"


class Location(NamedTuple):
    format: str
    paths: list[str]  # The Orbax folder, the bundle's index, or the V1 shards.


def scratch(prefix: str) -> str:
    """The hidden folder in which a save to this prefix is prepared."""
    parent, name = os.path.split(prefix)
    return os.path.join(parent, f".{name}.saving")


def parked(prefix: str, suffix: str) -> str:
    """Where the folder `prefix + suffix` waits while its replacement moves in."""
    return os.path.join(scratch(prefix), "previous" + suffix)


def folder_suffixes(prefix: str) -> list[str]:
    """What may follow the prefix in the name of its Orbax folder. The first in use wins."""
    return [ASIDE] if os.path.basename(prefix) in ("", ".", "..") else [ASIDE, ""]


def is_native(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, native.MANIFEST))


def has_native_index(prefix: str) -> bool:
    try:
        with open(prefix + ".index", "rb") as file:
            return file.read(len(INDEX_MARK)) == INDEX_MARK
    except OSError:
        return False


def bundle_shards(prefix: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(prefix)}.data-{'[0-9]' * 5}-of-{'[0-9]' * 5}"))


def _v1_files(prefix: str) -> list[str]:
    """A sharded V1 checkpoint goes by a pattern, such as `model-?????-of-00002`."""
    if os.path.isfile(prefix):
        return [prefix]
    if found := re.fullmatch(r"(.*)(-\?{5}-of-[\d?]{5}|\*)", prefix, re.DOTALL):
        return sorted(filter(table.is_table, glob.glob(glob.escape(found[1]) + found[2])))
    return []


def locate(prefix: str) -> Location | None:
    folders = (
        path for suffix in folder_suffixes(prefix) for path in (prefix + suffix, parked(prefix, suffix))
    )
    folder = next(filter(is_native, folders), None)
    index = prefix + ".index"
    if os.path.isfile(index) and not has_native_index(prefix) and (folder is None or bundle_shards(prefix)):
        return Location("tf-v2", [index])
    if folder is not None:
        return Location("orbax", [folder])
    if os.path.isfile(index):  # The folder is lost, or its manifest is: opening it will say so.
        return Location("orbax", [prefix + ASIDE if os.path.isdir(prefix + ASIDE) else prefix])
    shards = _v1_files(prefix)
    return Location("tf-v1", shards) if shards else None


def checkpoint_exists(prefix: Any) -> bool:
    """Whether the prefix names a checkpoint, sound or damaged, in any format."""
    return locate(files.local_path(prefix)) is not None


def checkpoint_mtime(prefix: Any) -> float:
    """When the checkpoint was saved, in seconds since 1970."""
    prefix = files.local_path(prefix)
    location = locate(prefix)
    if location is None:
        raise NotFoundError.of(f"There is no checkpoint at {prefix}.")
    with files.accessing(prefix):
        return os.path.getmtime(prefix + ".index" if os.path.isfile(prefix + ".index") else location.paths[0])
