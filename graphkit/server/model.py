"""The versions of one model: which are on disk, which are loaded, and which requests still use."""

from __future__ import annotations

import collections
import contextlib
import enum
import gc
import os
import threading
import time
from typing import Any, NamedTuple

from graphkit.formats import files, storage
from graphkit.graph import errors
from graphkit.runtime import process
from graphkit.server import metrics, signatures, warmup
from graphkit.server.configs import Batching
from graphkit.server.failures import Status, log, status_of
from graphkit.server.options import Options
from graphkit.server.version import Version

Listing = list[tuple[str, storage.Status]]


class State(enum.IntEnum):
    LOADING = 20
    AVAILABLE = 30
    UNLOADING = 40
    END = 50


class _Failure(NamedTuple):
    listing: Listing  # The files as they were then.
    tries: int
    when: float


def _listing(folder: str) -> Listing:
    found = []
    for name in storage.find(folder):
        with contextlib.suppress(OSError):  # A link to nothing, or a copy's temporary file.
            found.append((name, storage.status(os.path.join(folder, name))))
    return found


class Model:
    """One thread at a time calls `load` and `keep`. Any thread may call the rest."""

    def __init__(self, name: str, base_path: str, options: Options, batching: Batching) -> None:
        self.name, self.base_path, self._options, self._batching = name, base_path, options, batching
        self._changed = threading.Condition()
        self._available: dict[int, Version] = {}
        self._users: collections.Counter[Version] = collections.Counter()
        self._states: dict[int, tuple[State, Status]] = {}
        self._failures: dict[int, _Failure] = {}
        self._seen: dict[int, Listing] = {}

    def states(self) -> dict[int, tuple[State, Status]]:
        with self._changed:
            return dict(sorted(self._states.items(), reverse=True))

    def acquire(self, number: int | None) -> Version | None:
        """That version, or the latest. It stays loaded until `release`."""
        with self._changed:
            version = self._available.get(max(self._available, default=0) if number is None else number)
            if version is not None:
                self._users[version] += 1
            return version

    def release(self, version: Version) -> None:
        with self._changed:
            self._users[version] -= 1
            if not self._users[version]:
                del self._users[version]
                self._changed.notify_all()

    def folders(self) -> dict[int, str]:
        """A base path that is itself a model is its only version, with the number of its name or else 1."""
        if not files.isdir(self.base_path):
            raise errors.NotFoundError.of(f"The base path {self.base_path} of {self.name} is not a folder.")
        with files.accessing(self.base_path) as path:
            names = sorted(storage.subfolders(path))
        found = {int(name): os.path.join(path, name) for name in names if _is_number(name)}
        if found or not signatures.is_model(path):
            return found
        name = os.path.basename(path.rstrip("/"))
        return {int(name) if _is_number(name) else 1: path}

    def load(self, policy: Any, is_poll: bool) -> tuple[set[int], list[Status]]:
        """Loads what a version policy asks for. Gives the versions to keep, and the errors of the others.

        With "latest", the next version down takes the place of one that does not load.
        """
        folders = self.folders()
        numbers = sorted(set(policy.specific.versions) or folders, reverse=True)
        most = (
            len(numbers) if policy.WhichOneof("choice") in ("all", "specific") else policy.latest.num_versions
        )
        kept, problems = set[int](), []
        for number in numbers:
            if len(kept) == (most or 1):
                break
            if number not in folders:
                problems.append(
                    Status(errors.NotFoundError.code, f"{self.base_path} has no version {number}.")
                )
            elif number in self._available or self._try(number, folders[number], is_poll):
                kept.add(number)
            elif number in self._failures:
                problems.append(self._states[number][1])
        for number in self._seen.keys() - folders.keys():
            del self._seen[number]
        # An old version whose folder is gone goes on serving while its successor is broken or on its way.
        return kept or (set(self._available) if folders else set()), problems

    def _is_due(self, number: int, listing: Listing) -> bool:
        """Files that changed since the last look may still be on their way."""
        before, self._seen[number] = self._seen.get(number), listing
        if listing != before:
            return False
        failure, retries = self._failures.get(number), self._options.max_num_load_retries
        if failure is None or failure.listing != listing:
            return True
        has_waited = time.monotonic() - failure.when >= self._options.load_retry_interval_micros / 1e6
        return has_waited and (retries < 0 or failure.tries <= retries)

    def _try(self, number: int, folder: str, is_poll: bool) -> bool:
        listing = _listing(folder)
        if is_poll and not self._is_due(number, listing):
            return False
        self._note(number, State.LOADING)
        earlier, start = self._failures.pop(number, None), time.monotonic()
        found = self._opened(number, folder, listing)
        metrics.loads.labels(folder, "success" if isinstance(found, Version) else "fail").inc()
        if isinstance(found, Version):
            with self._changed:
                self._available[number] = found
                self._note(number, State.AVAILABLE)
            log.info(
                "Version %d of %s is serving, after %.1f s.", number, self.name, time.monotonic() - start
            )
        else:
            tries = earlier.tries + 1 if earlier and earlier.listing == listing else 1
            self._failures[number] = _Failure(listing, tries, time.monotonic())
            self._note(number, State.END, found)
            log.error("Version %d of %s did not load. %s", number, self.name, found.message)
            _free_memory()
        return isinstance(found, Version)

    def _opened(self, number: int, folder: str, listing: Listing) -> Version | Status:
        try:
            version = Version(self.name, number, folder, self._options, self._batching)
            warmup.warm(version)
            if _listing(folder) != listing:
                raise errors.AbortedError.of(f"The files of {folder} changed while they were read.")
        except Exception as error:
            return status_of(error)
        return version

    def _note(self, number: int, state: State, status: Status | None = None) -> None:
        with self._changed:
            self._states[number] = state, status or Status()

    def keep(self, numbers: set[int]) -> None:
        """The other versions take no more requests, and are freed once theirs are answered."""
        with self._changed:
            for number in self._available.keys() - numbers:
                self._note(number, State.UNLOADING)
                held = [self._available.pop(number)]
                threading.Thread(target=self._unload, args=(held,), name="unload", daemon=True).start()

    def _unload(self, held: list[Version]) -> None:
        """It takes a list to empty, as a thread keeps its arguments alive."""
        number = held[0].number
        with self._changed:
            self._changed.wait_for(lambda: held[0] not in self._users)
        held.pop().close()
        _free_memory()
        with self._changed:
            if self._states[number][0] is State.UNLOADING:  # It may have been loaded again meanwhile.
                self._note(number, State.END)
        log.info("Version %d of %s is unloaded.", number, self.name)


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and int(name) < 1 << 63


def _free_memory() -> None:
    gc.collect()  # A graph is full of cycles.
    process.give_back_memory()
