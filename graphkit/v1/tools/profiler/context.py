"""`ProfileContext`: traces some of the runs of every session in a block."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

from graphkit.formats import files, messages, protos
from graphkit.graph import errors
from graphkit.runtime.fetches import fetch_key
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.tools.profiler.options import Settings
from graphkit.v1.tools.profiler.profiler import Profiler

_WARM_UP = 10
_MOST_TRACES = 100


@export("contrib.tfprof.ProfileContext")
class ProfileContext:
    """A step is a `Session.run`. Without `trace_steps`, each set of fetches is traced once, after ten."""

    def __init__(
        self,
        profile_dir: Any,
        trace_steps: Iterable[int] | None = None,
        dump_steps: Iterable[int] | None = None,
        enabled: bool = True,
        debug: bool = False,
    ) -> None:
        self._folder, self._enabled, self._debug = profile_dir, enabled, debug
        self._trace_steps, self._chooses = set(trace_steps or ()), trace_steps is None
        self._dump_steps = {_MOST_TRACES} if dump_steps is None else set(dump_steps)
        if enabled and (not profile_dir or len(self._trace_steps) > _MOST_TRACES):
            raise ValueError(f"A ProfileContext needs a profile_dir, and traces at most {_MOST_TRACES} steps")
        self._step, self._lock = 0, threading.Lock()
        self._traced: set[Any] = set()
        self._scheduled: list[tuple[str, Settings, set[int]]] = []
        self._views: dict[str, dict[int, Any]] = {}
        self._plain_run: Callable[..., Any] = Session.run

    @functools.cached_property
    def profiler(self) -> Any:
        return Profiler() if self._enabled else None

    def add_auto_profiling(self, cmd: str, options: Settings, profile_steps: Iterable[int]) -> None:
        self._scheduled.append((cmd, options, set(profile_steps)))
        self._trace_steps |= self._scheduled[-1][2]

    def get_profiles(self, cmd: str) -> dict[int, Any]:
        if cmd not in self._views:
            raise ValueError(f"No step has been profiled with the view '{cmd}'")
        return self._views[cmd]

    def trace_next_step(self) -> None:
        self._trace_steps.add(self._step)

    def dump_next_step(self) -> None:
        self._dump_steps.add(self._step)

    def _traces(self, step: int, fetches: Any) -> bool:
        if step in self._trace_steps:
            return True
        is_new = self._chooses and step > _WARM_UP and len(self._traced) < _MOST_TRACES
        if is_new := is_new and fetch_key(fetches) not in self._traced:
            self._traced.add(fetch_key(fetches))
        return is_new

    def _run(self, session: Session, fetches: Any, feed_dict: Any, options: Any, run_metadata: Any) -> Any:
        with self._lock:
            step, self._step = self._step, self._step + 1
            is_traced = self._traces(step, fetches)
        if is_traced:
            options = protos.RunOptions.FromString(options.SerializeToString() if options else b"")
            options.trace_level = options.FULL_TRACE
            run_metadata = protos.RunMetadata() if run_metadata is None else run_metadata
        results = self._plain_run(session, fetches, feed_dict, options, run_metadata)
        with self._lock:
            if is_traced:
                self._add(step, session, run_metadata)
            if step in self._dump_steps:
                files.makedirs(self._folder)
                files.write_atomically(
                    os.path.join(self._folder, f"profile_{step}"), self.profiler.serialize_to_string()
                )
        return results

    def _add(self, step: int, session: Session, run_metadata: Any) -> None:
        if self.profiler.records.graph is not session.graph:
            self.profiler = Profiler(session.graph)
        self.profiler.add_step(step, run_metadata)
        if self._debug:
            messages.write(os.path.join(self._folder, f"run_meta_{step}"), run_metadata, as_text=True)
        for cmd, options, steps in self._scheduled:
            if step in steps:
                self._views.setdefault(cmd, {})[step] = self.profiler.view(cmd, options)

    def __enter__(self) -> ProfileContext:
        def run(
            session: Session,
            fetches: Any,
            feed_dict: Any = None,
            options: Any = None,
            run_metadata: Any = None,
        ) -> Any:
            return self._run(session, fetches, feed_dict, options, run_metadata)

        if self._enabled:
            if Session.run.__module__ == __name__:
                raise errors.InternalError.of("Another ProfileContext is still open")
            self._plain_run, Session.run = Session.run, run  # type: ignore[method-assign,assignment]
        return self

    def __exit__(self, exec_type: Any, exec_value: Any, exec_tb: Any) -> None:
        if self._enabled:
            Session.run = self._plain_run  # type: ignore[method-assign]
