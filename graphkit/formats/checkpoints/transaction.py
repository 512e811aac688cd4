"""Changing a prefix's files so that a crash at any step leaves the old checkpoint or the new one.

Everything is first written to a scratch folder. `commit` describes how readers follow the moves from there.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence

from google_crc32c import value as crc32c

from graphkit.formats import files, storage
from graphkit.formats.checkpoints import commit, folders, layout
from graphkit.formats.checkpoints.disk import sync, write_durably
from graphkit.formats.waiting import at_once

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


class Transaction:
    def __init__(self, prefix: str, workplace: str) -> None:
        """`workplace` is the scratch folder, or for a bucket a local one."""
        self.prefix, self._workplace = prefix, workplace
        self.parent = os.path.dirname(prefix) or "."
        self.scratch = commit.scratch(prefix)
        self._stem = uuid.uuid4().hex  # A write that outlives an interrupted save cannot land in the next.

    def staged(self, suffix: str) -> str:
        """The local path at which to prepare what will become `prefix + suffix`."""
        return os.path.join(self._workplace, self._stem + suffix)

    def stage(self, suffix: str, contents: bytes) -> None:
        write_durably(self.staged(suffix), [contents])

    def move_in(
        self, extras: Mapping[str, bytes], moves: Sequence[tuple[str, str]], shard: str | None
    ) -> None:
        """Moves in the extra files, the folder staged as "" if there is one, and then the others."""
        for suffix, contents in extras.items():
            self.stage(suffix, contents)
        folder = folders.suffix_for(self.prefix, self.staged("")) if os.path.isdir(self.staged("")) else None
        indexes = [self.prefix + ".index", *(self.staged(name) for name, final in moves if final == ".index")]
        checksums = {suffix: crc32c(contents) for suffix, contents in extras.items()}
        record = commit.Commit(
            self._stem, checksums, folder, [*moves], shard, [*map(commit.checksum_of, indexes)]
        )
        if self._workplace != self.scratch:
            upload = lambda path: storage.copy(os.path.join(self._workplace, path), f"{self.scratch}/{path}")
            at_once(upload, storage.find(self._workplace))
        files.write_atomically(commit.record_path(self.prefix), record.encoded())
        sync(self.scratch)
        self._finish(record)

    def _finish(self, record: commit.Commit) -> None:
        def move(staged: str, final: str) -> None:
            if storage.isfile(source := record.staged(self.prefix, staged)):
                storage.replace(source, self.prefix + final)
                sync(self.parent)

        for suffix in record.extras:
            move(suffix, suffix)
        if record.folder is not None:
            folders.move_in(record.staged(self.prefix, ""), self.prefix + record.folder, self._bin())
            sync(self.parent)
        for staged, final in record.moves:
            move(staged, final)
        self.remove_folders(keep=record.folder)
        self.remove_shards(keep=record.shard)

    def _bin(self) -> str:
        return os.path.join(self.scratch, uuid.uuid4().hex)

    def remove_folders(self, keep: str | None = None) -> None:
        for suffix in reversed(layout.folder_suffixes(self.prefix)):
            if suffix != keep:
                folders.remove(self.prefix + suffix, self._bin())

    def remove_shards(self, keep: str | None = None) -> None:
        for path in layout.bundle_shards(self.prefix):
            if keep is None or not path.endswith(keep):
                storage.remove(path)

    def settle(self) -> None:
        """Finishes a commit that was decided, and clears the scratch folder."""
        if not storage.isdir(self.scratch):
            return
        if record := commit.pending(self.prefix):
            self._finish(record)
        self._put_back()
        with contextlib.suppress(FileNotFoundError):
            storage.remove(commit.record_path(self.prefix))
        if storage.is_remote(self.scratch):
            with contextlib.suppress(OSError):
                storage.rmtree(self.scratch)
        else:
            shutil.rmtree(self.scratch, ignore_errors=True)

    def _put_back(self) -> None:
        """A crash in a save of format version 1 may have left the old folder here, and no new one."""
        for suffix in layout.folder_suffixes(self.prefix):
            parked = layout.parked(self.prefix, suffix)
            if os.path.lexists(parked) and not layout.is_native(self.prefix + suffix):
                os.rename(
                    parked, self.prefix + (layout.ASIDE if os.path.lexists(self.prefix + suffix) else suffix)
                )


@contextlib.contextmanager
def transaction(prefix: str) -> Iterator[Transaction]:
    with files.accessing(prefix), contextlib.ExitStack() as stack:
        if storage.is_remote(prefix):
            workplace = stack.enter_context(tempfile.TemporaryDirectory(prefix="graphkit-"))
        else:
            workplace = commit.scratch(prefix)
            storage.makedirs(os.path.dirname(prefix))
            stack.enter_context(_locked(os.path.dirname(prefix) or "."))
        change = Transaction(prefix, workplace)
        change.settle()
        try:
            os.makedirs(workplace, exist_ok=True)
            yield change
        finally:
            change.settle()
