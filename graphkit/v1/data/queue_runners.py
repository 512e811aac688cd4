"""`tf.train.QueueRunner`: threads that keep a queue full."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph import errors, stacks
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export
from graphkit.v1.data.coordinator import Coordinator
from graphkit.v1.platform import logging
from graphkit.v1.tensors.modes import require_graph


@export("train.QueueRunner")
class QueueRunner:
    """Runs each enqueue op in a thread of its own. The last thread to run out of input closes the queue."""

    def __init__(
        self,
        queue: Any = None,
        enqueue_ops: Sequence[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: Any = None,
        queue_runner_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        require_graph("A QueueRunner", "tf.data")
        closers = queue_closed_exception_types
        if queue_runner_def is not None:
            if queue or enqueue_ops:
                raise ValueError("queue_runner_def and queue are mutually exclusive.")
            saved, prefix = queue_runner_def, f"{import_scope}/" if import_scope else ""
            names = [saved.queue_name, saved.close_op_name, saved.cancel_op_name, *saved.enqueue_op_name]
            found = [get_default_graph().as_graph_element(prefix + name) for name in names]
            queue, close_op, cancel_op, *enqueue_ops = found
            by_code = {kind.code: kind for kind in errors.OpError.__subclasses__()}
            closers = tuple(by_code[code] for code in saved.queue_closed_exception_types) or None
        if not queue or not enqueue_ops:
            raise ValueError("Must provide queue and enqueue_ops.")
        if closers is not None and not (
            isinstance(closers, tuple) and closers and all(issubclass(t, errors.OpError) for t in closers)
        ):
            raise TypeError(f"queue_closed_exception_types must be a tuple of tf.errors, not {closers}")
        self.queue, self.enqueue_ops = queue, enqueue_ops
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(cancel_pending_enqueues=True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = closers or (errors.OutOfRangeError,)
        self.exceptions_raised: list[Exception] = []
        self._lock = threading.Lock()
        self._running: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()

    @property
    def name(self) -> str:
        return self.queue.name

    def create_threads(
        self, sess: Any, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """The threads for one session; none if its earlier ones are still running."""
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self.exceptions_raised = len(self.enqueue_ops), []
        jobs: list[Any] = [(self._run, (sess, op, coord)) for op in self.enqueue_ops]
        if coord:
            jobs.append((self._close_on_stop, (sess, coord)))
        name = f"QueueRunnerThread-{self.name}"
        threads = [threading.Thread(target=job, args=args, name=name, daemon=daemon) for job, args in jobs]
        for thread in threads:
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _run(self, sess: Any, enqueue_op: Any, coord: Coordinator | None = None) -> None:
        try:
            self._fill(sess, enqueue_op, coord)
        except Exception as error:
            if _is_closed(sess):
                return
            if coord:
                coord.request_stop(error)
                return
            logging.error("Exception in QueueRunner: %s", error)
            self.exceptions_raised.append(error)
            raise

    def _fill(self, sess: Any, enqueue_op: Any, coord: Coordinator | None) -> None:
        exhausted = False
        try:
            while not (coord and coord.should_stop()):
                self._enqueue(sess, enqueue_op)
        except self.queue_closed_exception_types:
            exhausted = True
        finally:
            with self._lock:
                self._running[sess] -= 1
                is_last = not self._running[sess]
        if exhausted and is_last:
            sess.run(self.close_op)

    def _enqueue(self, sess: Any, enqueue_op: Any) -> None:
        sess.run(enqueue_op)

    def _close_on_stop(self, sess: Any, coord: Coordinator) -> None:
        while not coord.wait_for_stop(0.1):
            if _is_closed(sess):
                return
        try:
            sess.run(self.cancel_op)
        except (RuntimeError, errors.OpError) as error:
            logging.debug("Could not close %s: %s", self.name, error)

    def to_proto(self, export_scope: str | None = None) -> Any:
        prefix = f"{export_scope}/" if export_scope else ""
        if not self.name.startswith(prefix):
            return None
        return protos.QueueRunnerDef(
            queue_name=self.name.removeprefix(prefix),
            enqueue_op_name=[op.name.removeprefix(prefix) for op in self.enqueue_ops],
            close_op_name=self.close_op.name.removeprefix(prefix),
            cancel_op_name=self.cancel_op.name.removeprefix(prefix),
            queue_closed_exception_types=[kind.code for kind in self.queue_closed_exception_types],
        )

    @staticmethod
    def from_proto(queue_runner_def: Any, import_scope: str | None = None) -> QueueRunner:
        return QueueRunner(queue_runner_def=queue_runner_def, import_scope=import_scope)


def _is_closed(sess: Any) -> bool:
    return getattr(sess, "_closed", False)


@export("train.add_queue_runner")
def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    get_default_graph().add_to_collection(collection, qr)


@export("train.start_queue_runners")
def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Starts the threads that fill the graph's input queues, and gives them.

    Without it a run waits at an empty queue.
    """
    require_graph("A QueueRunner", "tf.data")
    sess = stacks.sessions.top() if sess is None else sess
    if sess is None:
        raise ValueError("Cannot start queue runners: there is no default session, so pass `sess`.")
    if type(sess).__name__ in ("MonitoredSession", "SingularMonitoredSession"):
        return []  # These start their own.
    if not hasattr(sess, "run"):
        raise TypeError(f"sess must be a `tf.Session` object. Given class: {type(sess)}")
    runners = sess.graph.get_collection(collection)
    return [thread for runner in runners for thread in runner.create_threads(sess, coord, daemon, start)]
