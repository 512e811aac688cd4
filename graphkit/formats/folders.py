"""Putting a whole folder in place, also where folders cannot be renamed: in buckets, mounted or not.

There the files arrive one by one. A *seal* is the name of a file by which readers know a whole folder,
such as `saved_model.pb`. Seals arrive last and leave first.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator

from graphkit.formats import storage

# Mounts disagree on how to refuse the renaming of a folder.
_REFUSALS = {
    getattr(errno, name) for name in "EXDEV ENOTSUP EOPNOTSUPP ENOSYS EPERM EACCES EMFILE EINVAL EIO".split()
}


@contextlib.contextmanager
def _beside(target: str) -> Iterator[str]:
    """A free, hidden path in the store of `target`, which is cleared afterwards."""
    parent = os.path.dirname(target.rstrip("/"))
    if storage.is_remote(target) != storage.is_remote(parent):  # The target is a bucket itself.
        parent = target
    path = os.path.join(parent, f".{uuid.uuid4().hex}.part")
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            storage.rmtree(path)


@contextlib.contextmanager
def draft(parent: str) -> Iterator[str]:
    """A free local path at which to prepare a folder that will be moved into `parent`."""
    storage.makedirs(parent)
    with tempfile.TemporaryDirectory(
        prefix=".draft-", dir=None if storage.is_remote(parent) else parent or "."
    ) as folder:
        yield os.path.join(folder, "new")


def _fill(source: str, target: str, seals: Collection[str]) -> None:
    """Makes the files of `target` those of `source`."""

    from graphkit.formats.waiting import at_once

    def put(name: str) -> None:
        path = os.path.join(target, name)
        if storage.is_remote(path):
            return storage.copy(os.path.join(source, name), path)
        storage.makedirs(os.path.dirname(path))
        storage.copy(os.path.join(source, name), path + ".part")
        os.replace(path + ".part", path)

    def drop(name: str) -> None:
        storage.remove(os.path.join(target, name))

    def parted(names: Collection[str]) -> tuple[list[str], list[str]]:
        sealing = {name for name in names if os.path.basename(name) in seals}
        return sorted(sealing), sorted({*names} - sealing)

    new_seals, new = parted(storage.find(source))
    old_seals, old = parted(
        [name for name in storage.find(target) if not os.path.join(target, name).startswith(source + "/")]
    )
    at_once(drop, old_seals)
    at_once(drop, sorted({*old} - {*new}))
    if not storage.is_remote(target) and os.path.isdir(target):
        for name in storage.empty_folders(target):
            while name:
                with contextlib.suppress(OSError):  # It holds something else.
                    os.rmdir(os.path.join(target, name))
                name = os.path.dirname(name)
    for name in storage.empty_folders(source):
        storage.mkdir(os.path.join(target, name), parents=True)
    at_once(put, new)
    at_once(put, new_seals)


def _renamed(source: str, target: str) -> bool:
    """Whether the system could put one folder in the place of the other."""
    if storage.is_remote(source) or storage.is_remote(target):
        return False
    with _beside(target) as old:
        try:
            if os.path.isdir(target):
                os.rename(target, old)
            os.rename(source, target)
        except BaseException as error:
            if os.path.exists(old) and not os.path.exists(target):
                shutil.move(old, target)
            if getattr(error, "errno", None) in _REFUSALS:
                return False
            raise
    return True


def _place(source: str, target: str, seals: Collection[str]) -> None:
    """`_fill`, after which a new target is whole or gone."""
    is_new = not storage.exists(target)
    try:
        _fill(source, target, seals)
    except BaseException:
        if is_new:
            with contextlib.suppress(OSError):
                storage.rmtree(target)
        raise


def copy(source: str, target: str, seals: Collection[str]) -> None:
    """Replaces the folder `target`. What it held stays until all the new files have reached its store."""
    if storage.is_remote(target) and not storage.exists(target):
        return _place(source, target, seals)
    with _beside(target) as staged:
        _fill(source, staged, seals)
        if not _renamed(staged, target):
            _place(staged, target, seals)


def move(source: str, target: str, seals: Collection[str]) -> None:
    """The same, and then `source` is gone."""
    if not _renamed(source, target):
        copy(source, target, seals)
        remove(source, seals)


def remove(folder: str, seals: Collection[str]) -> None:
    for name in storage.find(folder):
        if os.path.basename(name) in seals:
            storage.remove(os.path.join(folder, name))
    with contextlib.suppress(FileNotFoundError):  # A bucket's folder goes with its last file.
        storage.rmtree(folder)
