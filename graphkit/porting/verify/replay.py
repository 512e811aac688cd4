"""Takes over a script's calls of `Session.run`, and gives each the recorded run that it stands for."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from graphkit.graph import errors, graph
from graphkit.graph.tensor import Operation
from graphkit.porting import recorder
from graphkit.porting.verify.recording import Recording, show_site
from graphkit.porting.verify.report import Report
from graphkit.porting.verify.trial import ShapeMismatch, Trial
from graphkit.runtime.session import Session

_PATIENCE = 1000  # How many runs that the recording lacks may come in a row.


class Replay:
    """Calls `stop`, which must not return, when there is nothing more to compare."""

    def __init__(self, recording: Recording, stop: Callable[[], Any], tolerance: float) -> None:
        self._recording, self._stop, self._tolerance = recording, stop, tolerance
        self._waiting = dict(enumerate(recording.runs, 1))
        self._report = Report(len(recording.runs))
        self._strays = 0
        self._seeded: weakref.WeakKeyDictionary[Session, set[Operation]] = weakref.WeakKeyDictionary()

    @contextlib.contextmanager
    def watching(self, script: str) -> Iterator[None]:
        build, plain_run, thread = Operation.__init__, Session.run, (os.getpid(), threading.get_ident())

        def build_node(op: Any, *args: Any, **kwargs: Any) -> None:
            build(op, *args, **kwargs)
            op._built_at = recorder.current_site()

        def run(session: Session, fetches: Any, feed_dict: Any = None, *args: Any, **kwargs: Any) -> Any:
            plain = lambda: plain_run(session, fetches, feed_dict, *args, **kwargs)
            if (os.getpid(), threading.get_ident()) != thread:
                return plain()
            try:
                call = recorder.Run(session.graph, fetches, feed_dict)
            except (TypeError, ValueError, KeyError):
                return plain()
            return self._run(session, call, fetches, plain) if call.is_kept() else plain()

        recorder.seed_python(self._recording.seed)
        with (
            mock.patch.object(Operation, "__init__", build_node),
            mock.patch.object(Session, "run", run),
            mock.patch.object(
                graph, "set_outermost", lambda eager: eager and recorder.refuse_eager_execution()
            ),
        ):
            recorder.user_files.clear()
            recorder.user_files["__main__"] = os.path.abspath(script)
            yield

    def report(self) -> Report:
        """The report so far, which names the first run that the script has not come to."""
        for number, run in list(self._waiting.items())[:1]:
            place = show_site(self._recording.site(run))
            self._report.gaps[f"the script did not come to run {number}, at {place}"] = None
        return self._report

    def _claim(self, call: recorder.Run) -> int | None:
        """The next recorded run of the same statement; if there is a choice, one with like fetches."""
        dtypes = [recorder.dtype_of(tensor) for tensor in call.fetches]
        found = [number for number, run in self._waiting.items() if self._recording.site(run) == call.site]
        for number in found:
            run = self._waiting[number]
            if "error" in run or [entry["dtype"] for entry in run["fetches"]] == dtypes:
                return number
        return found[0] if found else None

    def _run(self, session: Session, call: recorder.Run, fetches: Any, plain: Callable[[], Any]) -> Any:
        number = self._claim(call)
        if number is None:
            self._strays += 1
            return self._stop() if self._strays > _PATIENCE or not self._waiting else plain()
        self._strays = 0
        error = self._waiting.pop(number).get("error")
        self._report.replayed += 1
        try:
            if error:
                return self._fail_alike(number, call, error, plain)
            trial = Trial(session, call, number, self._recording, self._report)
            try:
                return trial.replay(fetches, self._tolerance, self._seeded.setdefault(session, set()))
            except ShapeMismatch as mismatch:
                self._differs(number, call, str(mismatch))
            except (errors.OpError, errors.UnsupportedError, ValueError, TypeError) as failure:
                self._differs(number, call, f"It fails only here, with {type(failure).__name__}: {failure}")
            self._waiting.clear()
        finally:
            if not self._waiting:
                self._stop()

    def _differs(self, number: int, call: recorder.Run, how: str) -> None:
        self._report.differences[number] = f"Run {number}, at {show_site(call.site)}, differs.\n  {how}"

    def _fail_alike(self, number: int, call: recorder.Run, error: str, plain: Callable[[], Any]) -> Any:
        if error == "OutOfRangeError":  # The inputs come from the recording, and so does their end.
            raise errors.OutOfRangeError.of("End of sequence")
        outcome = "nothing"
        try:
            return plain()
        except errors.OpError as failure:
            outcome = type(failure).__name__
            raise
        finally:
            if outcome != error:
                self._differs(number, call, f"It raises {outcome} here and {error} in TensorFlow.")
