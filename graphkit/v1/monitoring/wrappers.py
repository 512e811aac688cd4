"""The layers between a monitored session and its bare session.

Each holds the next as `_sess`. They are as deep as TensorFlow's and have its names, since programs reach
through them and libraries derive from them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph import errors
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.v1.api import export
from graphkit.v1.data.coordinator import Coordinator
from graphkit.v1.data.queue_runners import start_queue_runners
from graphkit.v1.monitoring.protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphkit.v1.platform import logging

Hooks = Sequence[SessionRunHook]
_MODULE = "python.training.monitored_session"
_INTERRUPTIONS = (errors.AbortedError, errors.UnavailableError)


@export(f"{_MODULE}._WrappedSession")
class WrappedSession:
    """Passes runs on. It should stop once it is closed, or once it or a layer inside says so."""

    def __init__(self, sess: Any) -> None:
        self._sess = sess

    @property
    def graph(self) -> Graph:
        return self._sess.graph

    @property
    def sess_str(self) -> bytes:
        return self._sess.sess_str

    def _check_stop(self) -> bool:
        return False

    def should_stop(self) -> bool:
        if self._check_stop() or self._sess is None:
            return True
        return isinstance(self._sess, WrappedSession) and self._sess.should_stop()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self._sess.run(*args, **kwargs)

    def close(self) -> None:
        inner, self._sess = self._sess, None
        if inner is not None:
            with contextlib.suppress(*_INTERRUPTIONS):
                inner.close()


def _merge_options(options: Any, more: Any) -> None:
    """Of two levels or limits, the higher holds."""
    keys = ("trace_level", "timeout_in_ms", "inter_op_thread_pool")
    highest = {key: max(getattr(options, key), getattr(more, key)) for key in keys}
    options.MergeFrom(more)
    for key, value in highest.items():
        setattr(options, key, value)


@export(f"{_MODULE}._HookedSession")
class HookedSession(WrappedSession):
    """Makes one run of what the caller and all the hooks ask for."""

    def __init__(self, sess: Any, hooks: Hooks) -> None:
        super().__init__(sess)
        self._hooks, self._should_stop = hooks, False

    def _check_stop(self) -> bool:
        return self._should_stop

    stop_requested = property(_check_stop)

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        if self._should_stop or self._sess is None:
            raise RuntimeError(
                f"The session is closed, or a hook has asked to stop: check should_stop() before run() "
                f"(at {user_line()})"
            )
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._sess)
        wanted: dict[Any, Any] = {"caller": fetches}
        for i, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is None:
                continue
            if request.fetches is not None:
                wanted[str(i)] = request.fetches
            if request.feed_dict:
                if twice := request.feed_dict.keys() & (feed_dict or {}).keys():
                    raise RuntimeError(
                        f"{type(hook).__name__} feeds {twice} a second time (at {user_line()})"
                    )
                feed_dict = {**(feed_dict or {}), **request.feed_dict}
            if request.options:
                options = options or protos.RunOptions()
                _merge_options(options, request.options)
        if options is not None:
            run_metadata = run_metadata or protos.RunMetadata()
        results = self._sess.run(wanted, feed_dict=feed_dict, options=options, run_metadata=run_metadata)
        options, run_metadata = options or protos.RunOptions(), run_metadata or protos.RunMetadata()
        for i, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(str(i)), options, run_metadata))
        self._should_stop = self._should_stop or context.stop_requested
        return results["caller"]


@export(f"{_MODULE}._CoordinatedSession")
class CoordinatedSession(WrappedSession):
    """Stops with a coordinator's threads. The error of one that failed is raised at `close`."""

    def __init__(self, sess: Any, coord: Coordinator, stop_grace_period_secs: float = 120) -> None:
        super().__init__(sess)
        self._coord, self._grace_secs = coord, stop_grace_period_secs

    def _check_stop(self) -> bool:
        self._coord.raise_requested_exception()
        return self._coord.should_stop()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._sess.run(*args, **kwargs)
        except Exception:
            try:
                self._coord.raise_requested_exception()
            except _INTERRUPTIONS:  # It closed a queue, and the run can be tried again.
                raise
            except Exception:
                pass
            raise

    def close(self) -> None:
        self._coord.request_stop()
        try:
            self._coord.join(stop_grace_period_secs=self._grace_secs, ignore_live_threads=True)
        finally:
            super().close()


class CoordinatedCreator:
    """Makes a bare session, starts its queue runners, and wraps it."""

    def __init__(self, creator: Any, hooks: Hooks, grace_secs: float) -> None:
        self._session_creator, self._hooks, self._grace_secs = creator, hooks, grace_secs
        self.tf_sess: Any = None
        self.coord: Any = None

    def create_session(self) -> CoordinatedSession:
        self.tf_sess = self._session_creator.create_session()
        self.coord = Coordinator(clean_stop_exception_types=[])
        wrapped = CoordinatedSession(HookedSession(self.tf_sess, self._hooks), self.coord, self._grace_secs)
        try:
            with self.tf_sess.graph.as_default():
                start_queue_runners(self.tf_sess, self.coord)
            for hook in self._hooks:
                hook.after_create_session(self.tf_sess, self.coord)
        except BaseException:
            wrapped.close()
            raise
        return wrapped


@export(f"{_MODULE}._RecoverableSession")
class RecoverableSession(WrappedSession):
    """Starts again, from the last checkpoint, when its set-up, a run or a thread is interrupted."""

    def __init__(self, sess_creator: Any) -> None:
        self._sess_creator = sess_creator
        super().__init__(None)
        self.persist(lambda: None)

    def persist(self, attempt: Callable[[], Any]) -> Any:
        """The result of the first attempt that is not interrupted. Each further one has a new session."""
        while True:
            try:
                if self._sess is None:
                    self._sess = self._sess_creator.create_session()
                return attempt()
            except _INTERRUPTIONS as error:
                logging.info("Starting a new session, after: %s", error)
                self.close()

    def _check_stop(self) -> bool:
        try:
            return self._sess is None or self.persist(lambda: self._sess._check_stop())
        except Exception:  # A thread's, which `close` raises again.
            return True

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        return self.persist(
            lambda: self._sess.run(fetches, feed_dict=feed_dict, options=options, run_metadata=run_metadata)
        )
