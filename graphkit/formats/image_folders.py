"""Folders of images with one subfolder per class.

Hidden files and folders (`.DS_Store`, `._cat.jpg`, `.ipynb_checkpoints`) are never data, and
extensions match in any case.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from graphkit.formats import files

EXTENSIONS = ("bmp", "gif", "jpeg", "jpg", "png")


class Listing(NamedTuple):
    paths: list[str]
    labels: list[int]
    class_names: list[str]


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def class_folders(directory: files.Path) -> list[str]:
    """The sorted names of the subfolders."""
    with os.scandir(files.local_path(directory)) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and not _hidden(entry.name))


def image_files(
    directory: files.Path, extensions: Sequence[str] = EXTENSIONS, follow_links: bool = False
) -> list[str]:
    """The images at any depth, sorted by folder and then by name."""
    endings = tuple(f".{extension.lower().lstrip('.')}" for extension in extensions)
    found = []
    for folder, subfolders, names in os.walk(files.local_path(directory), True, _raise, follow_links):
        subfolders[:] = [name for name in subfolders if not _hidden(name)]
        found += [(folder, name) for name in names if name.lower().endswith(endings) and not _hidden(name)]
    return [os.path.join(folder, name) for folder, name in sorted(found)]


def _raise(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def list_classes(
    directory: files.Path,
    class_names: Sequence[str] | None = None,
    extensions: Sequence[str] = EXTENSIONS,
    follow_links: bool = False,
) -> Listing:
    """Every image with its class's index. `class_names` picks and orders the subfolders."""
    present = class_folders(directory)
    listing = Listing([], [], present if class_names is None else list(class_names))
    for label, name in enumerate(listing.class_names):
        if name not in present:
            raise ValueError(f"{os.fsdecode(directory)} has no subfolder {name!r}; it has {present}")
        paths = image_files(os.path.join(files.local_path(directory), name), extensions, follow_links)
        listing.paths.extend(paths)
        listing.labels.extend([label] * len(paths))
    return listing
