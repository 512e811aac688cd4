"""The models that a server holds, and the admission of requests to them."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphkit.graph import errors
from graphkit.server import configs, metrics
from graphkit.server.failures import Status, log, status_of
from graphkit.server.model import Model, State
from graphkit.server.options import Options
from graphkit.server.version import Version


class _Entry(NamedTuple):
    model: Model
    config: Any  # Its `ModelConfig`.


class Catalog:
    def __init__(self, options: Options) -> None:
        self.options, self._batching = options, configs.batching(options)
        self._entries: dict[str, _Entry] = {}  # Replaced whole, so that requests need no lock to read it.
        self._changing = threading.Lock()
        self._room = threading.Semaphore(options.max_pending_requests)
        self._warned: dict[str, Status] = {}

    def configure(self, listed: Sequence[Any]) -> None:
        """Serves these `ModelConfig`s, once they are loaded. After an error, the earlier ones still serve."""
        with self._changing:
            before, entries, kept = self._entries, {}, {}
            served = {entry.model: _available(entry.model) for entry in before.values()}
            try:
                for config in listed:
                    old = before.get(config.name)
                    if old and old.model.base_path == config.base_path:
                        model = old.model
                    else:
                        model = Model(config.name, config.base_path, self.options, self._batching)
                    entries[config.name] = _Entry(model, config)
                    kept[model] = self._load(model, config, old)
                self._entries = entries
            except BaseException:
                kept = served
                raise
            finally:
                for entry in [*before.values(), *entries.values()]:
                    entry.model.keep(kept.get(entry.model, set()))

    def _load(self, model: Model, config: Any, old: _Entry | None) -> set[int]:
        if old and old.config == config:
            return _available(model)
        policy = config.model_version_policy
        kept, problems = model.load(policy, is_poll=False)
        if problems and (not kept or policy.HasField("specific")):
            raise errors.OpError(None, None, problems[0].message, problems[0].code)
        if not kept:
            empty = f"No versions of {model.name} are under {model.base_path}, as folders named by a number."
            if old or self.options.file_system_poll_wait_seconds <= 0:
                raise errors.NotFoundError.of(empty)
            log.warning("%s Waiting for one.", empty)
        for label, number in config.version_labels.items():
            if number not in kept and not self.options.allow_version_labels_for_unavailable_models:
                raise errors.FailedPreconditionError.of(
                    f"The label {label} of {model.name} names version {number}, which is not being served. "
                    "--allow_version_labels_for_unavailable_models permits that."
                )
        return kept

    def poll(self) -> None:
        """Follows what is on disk now. A base path that cannot be listed changes nothing."""
        with self._changing:
            for name, (model, config) in self._entries.items():
                try:
                    model.keep(model.load(config.model_version_policy, is_poll=True)[0])
                    self._warned.pop(name, None)
                except Exception as error:
                    if self._warned.get(name) != (problem := status_of(error)):
                        log.error("%s", problem.message)
                    self._warned[name] = problem

    def _find(self, spec: Any) -> tuple[Model | None, int | None]:
        if not spec.name:
            raise errors.InvalidArgumentError.of("ModelSpec has no name specified.")
        entry, choice = self._entries.get(spec.name), spec.WhichOneof("version_choice")
        if entry and choice == "version_label":
            if spec.version_label not in entry.config.version_labels:
                raise errors.InvalidArgumentError.of(
                    f"Unrecognized servable version label: {spec.version_label}"
                )
            return entry.model, entry.config.version_labels[spec.version_label]
        return entry.model if entry else None, spec.version.value if choice == "version" else None

    @contextlib.contextmanager
    def version(self, spec: Any) -> Iterator[Version]:
        """The version that a `ModelSpec` names, which stays loaded for the block."""
        entries = None
        while entries is not self._entries:  # A new configuration may have retired the one just looked up.
            entries, (model, number) = self._entries, self._find(spec)
            if model and (version := model.acquire(number)):
                try:
                    yield version
                finally:
                    model.release(version)
                return
        wanted = f"Latest({spec.name})" if number is None else f"Specific({spec.name}, {number})"
        raise errors.NotFoundError.of(f"Servable not found for request: {wanted}")

    def states(self, spec: Any) -> dict[int, tuple[State, Status]]:
        model, number = self._find(spec)
        found = {n: state for n, state in (model.states() if model else {}).items() if number in (None, n)}
        if not found:
            wanted = "any versions" if number is None else f"version {number}"
            raise errors.NotFoundError.of(f"Could not find {wanted} of model {spec.name}")
        return found

    def admit(self) -> None:
        """Takes a place for a request, which `leave` gives back."""
        if not self._room.acquire(blocking=False):
            raise errors.UnavailableError.of(
                f"The queue is full: {self.options.max_pending_requests} requests are pending "
                "(--max_pending_requests)."
            )
        metrics.pending.inc()

    def leave(self) -> None:
        metrics.pending.dec()
        self._room.release()

    @contextlib.contextmanager
    def measured(self, name: str, api: str, entrypoint: str) -> Iterator[None]:
        """Counts a request. Names of no model share one label, so that clients cannot add series."""
        name, start = name if name in self._entries else "", time.perf_counter()
        try:
            yield
        except Exception as error:
            status = status_of(error)
            metrics.requests.labels(name, status.name).inc()
            raise errors.OpError(None, None, status.message, status.code) from None
        metrics.requests.labels(name, "OK").inc()
        metrics.request_latency.labels(name, api, entrypoint).observe(1e6 * (time.perf_counter() - start))


def _available(model: Model) -> set[int]:
    return {number for number, (state, _) in model.states().items() if state is State.AVAILABLE}
