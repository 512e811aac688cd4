"""Changing a prefix's files so that a crash at any step leaves the old checkpoint or the new one.

Everything is first written to a scratch folder, so that the commit is renames alone.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import threading
import uuid
from collections.abc import Iterator

from graphkit.formats import files
from graphkit.formats.checkpoints import layout, native
from graphkit.formats.checkpoints.disk import sync, write_durably
from graphkit.formats.checkpoints.reader import reading
from graphkit.graph.errors import AlreadyExistsError, DataLossError, UnsupportedError

_thread = threading.local()


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Makes other threads and processes wait, on file systems that have locks."""
    with contextlib.ExitStack() as stack:
        # A signal handler may save in the middle of a save, and must not wait for its own thread.
        if sys.platform != "win32" and not getattr(_thread, "locking", False):
            import fcntl

            stack.callback(setattr, _thread, "locking", False)
            _thread.locking = True
            with contextlib.suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A forked child shares the lock.
        yield


def _own_files(folder: str) -> set[str] | None:
    """The files that a checkpoint's manifest claims, or None if the manifest cannot be trusted."""
    try:
        with reading(folder):
            return native.NativeReader(folder, folder).own_files()
    except (DataLossError, UnsupportedError):
        return None


def _holds_only_a_checkpoint(folder: str) -> bool:
    if not layout.is_native(folder) or (own := _own_files(folder)) is None:
        return False
    if os.path.islink(folder):  # Only the link will go.
        return True
    for parent, subfolders, names in os.walk(folder):
        if not subfolders and not names or any(os.path.islink(os.path.join(parent, n)) for n in subfolders):
            return False
    return own.issuperset(native.list_files(folder))


class Transaction:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.parent = os.path.dirname(prefix) or "."
        self.scratch = layout.scratch(prefix)
        self._stem = uuid.uuid4().hex  # A write that outlives an interrupted save cannot land in the next.

    def staged(self, suffix: str) -> str:
        """Where to prepare what will become `prefix + suffix`."""
        return os.path.join(self.scratch, self._stem + suffix)

    def stage(self, suffix: str, contents: bytes) -> None:
        write_durably(self.staged(suffix), [contents])

    def commit(self, suffix: str, staged_as: str | None = None) -> None:
        os.replace(self.staged(staged_as or suffix), self.prefix + suffix)
        sync(self.parent)

    def commit_folder(self) -> str:
        """Moves in the folder staged as "", and returns the suffix that it took."""
        suffix = self._folder_suffix()
        if os.path.lexists(self.prefix + suffix):
            if _holds_only_a_checkpoint(self.prefix + suffix):
                os.rename(self.prefix + suffix, layout.parked(self.prefix, suffix))
            else:
                raise AlreadyExistsError.of(
                    f"Cannot save to {self.prefix}: {self.prefix + suffix} is in the way, and is not a sound "
                    "checkpoint alone. Move it, or save under another name."
                )
        os.rename(self.staged(""), self.prefix + suffix)
        sync(self.parent)
        return suffix

    def _folder_suffix(self) -> str:
        if "" not in layout.folder_suffixes(self.prefix) or layout.is_native(self.prefix + layout.ASIDE):
            return layout.ASIDE
        return (
            "" if not os.path.lexists(self.prefix) or _holds_only_a_checkpoint(self.prefix) else layout.ASIDE
        )

    def remove_folders(self, keep: str | None = None) -> None:
        """Removes the prefix's Orbax checkpoints, but no file that someone else put among them."""
        for suffix in reversed(layout.folder_suffixes(self.prefix)):
            folder = self.prefix + suffix
            if suffix == keep or not layout.is_native(folder):
                continue
            if _holds_only_a_checkpoint(folder):
                os.rename(folder, os.path.join(self.scratch, "removed" + suffix))
            elif own := _own_files(folder):
                self._remove_files(folder, [native.MANIFEST, *own - {native.MANIFEST}])

    @staticmethod
    def _remove_files(folder: str, paths: list[str]) -> None:
        for path in paths:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(folder, path))
                while path := os.path.dirname(path):
                    os.rmdir(os.path.join(folder, path))

    def remove_shards(self, keep: str | None = None) -> None:
        for path in layout.bundle_shards(self.prefix):
            if keep is None or not path.endswith(keep):
                os.unlink(path)

    def settle(self) -> None:
        """Puts back a folder whose replacement never arrived, and clears the scratch folder."""
        for suffix in layout.folder_suffixes(self.prefix):
            parked = layout.parked(self.prefix, suffix)
            if not os.path.lexists(parked):
                continue
            if layout.is_native(self.prefix + suffix):
                os.rename(parked, os.path.join(self.scratch, "replaced" + suffix))
            elif os.path.lexists(self.prefix + suffix):  # Someone has taken its place since the crash.
                os.rename(parked, self.prefix + layout.ASIDE)
            else:
                os.rename(parked, self.prefix + suffix)
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextlib.contextmanager
def transaction(prefix: str) -> Iterator[Transaction]:
    change = Transaction(prefix)
    with files.accessing(prefix):
        os.makedirs(change.parent, exist_ok=True)
        with _locked(change.parent):
            change.settle()
            try:
                os.makedirs(change.scratch, exist_ok=True)
                yield change
            finally:
                change.settle()
