"""`tf.summary.FileWriter` and the reader of its files."""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

from graphkit.formats import events, files, protos
from graphkit.graph.graph import get_default_graph
from graphkit.runtime import cluster
from graphkit.v1.api import export


@export("python.summary.writer.event_file_writer.EventFileWriter")
class EventFileWriter:
    """Has no queue, so `max_queue` has nothing to tune. `flush_secs` matters in a bucket alone."""

    def __init__(
        self,
        logdir: files.Path,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str | None = None,
    ) -> None:
        self._logdir = os.fsdecode(logdir)
        self._options: dict[str, Any] = {"suffix": filename_suffix or "", "flush_secs": flush_secs}
        self._lock = threading.Lock()
        self._file: events.EventWriter | None = None
        self.reopen()

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        with self._lock:
            if self._file is not None:
                self._file.write(event)
            if self._is_open:
                return
        warnings.warn(
            f"The FileWriter of {self._logdir} is closed: call reopen() to write to it", stacklevel=2
        )

    def flush(self) -> None:
        with self._lock:
            if self._file is not None:
                self._file.flush()

    def close(self) -> None:
        with self._lock:
            file, self._file, self._is_open = self._file, None, False
            if file is not None:
                file.close()

    def reopen(self) -> None:
        """Starts a new file if the writer is closed. Of several processes, only the first writes."""
        with self._lock:
            if cluster.index == 0:
                self._file = self._file or events.EventWriter(self._logdir, **self._options)
            self._is_open = True


@export("python.pywrap_tensorflow.EventsWriter")
class EventsWriter:
    """The writer below `FileWriter`, as the loggers of reinforcement learning libraries use it."""

    def __init__(self, file_prefix: files.Path) -> None:
        self._folder, self._prefix = os.path.split(os.fsdecode(file_prefix))
        self._file: events.EventWriter | None = None

    def _opened(self, suffix: Any = "") -> events.EventWriter:
        self._file = self._file or events.EventWriter(self._folder, os.fsdecode(suffix), self._prefix)
        return self._file

    def InitWithSuffix(self, suffix: Any) -> None:
        self._opened(suffix)

    def FileName(self) -> bytes:
        return os.fsencode(self._opened().path)

    def WriteEvent(self, event: Any) -> None:
        if not isinstance(event, protos.Event):
            raise TypeError(f"WriteEvent takes an Event, got {type(event).__name__}")
        self._opened().write(event)

    def Flush(self) -> None:
        if self._file is not None:
            self._file.flush()

    def Close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None


@export("summary.FileWriter", "python.training.summary_io.SummaryWriter")
class FileWriter:
    """Writes summaries and graphs to an event file in `logdir`, for TensorBoard.

    With `session` it still has a file of its own.
    """

    def __init__(
        self,
        logdir: files.Path,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        definition = None if graph is None and graph_def is None else _graph_def(graph, graph_def)
        self.event_writer = EventFileWriter(logdir, max_queue, flush_secs, filename_suffix)
        self._described_tags: set[str] = set()
        self._run_tags: set[str] = set()
        if definition is not None:
            self.add_graph(definition)
            self.add_meta_graph(protos.MetaGraphDef(graph_def=definition))

    def _add(self, global_step: Any, **content: Any) -> None:
        step = 0 if global_step is None else int(_item(global_step))
        self.add_event(protos.Event(wall_time=time.time(), step=step, **content))

    def add_event(self, event: Any) -> None:
        self.event_writer.add_event(event)

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Adds a `Summary`, or the bytes that running a summary op gives.

        `global_step` is its place on TensorBoard's horizontal axis.
        """
        data = _item(summary)
        if not isinstance(data, bytes):
            if data is None or not hasattr(data, "SerializeToString"):
                raise TypeError(f"add_summary takes a Summary or the result of running one, got {summary!r}")
            data = data.SerializeToString()
        message = protos.Summary.FromString(data)
        for value in message.value:
            if value.tag in self._described_tags:  # TensorBoard keeps a tag's first metadata.
                value.ClearField("metadata")
            self._described_tags.add(value.tag)
        self._add(global_step, summary=message)

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._add(global_step, session_log=session_log)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Adds a graph, for TensorBoard's Graphs page."""
        self._add(global_step, graph_def=_graph_def(graph, graph_def).SerializeToString())

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        if not isinstance(meta_graph_def, protos.MetaGraphDef):
            raise TypeError(f"meta_graph_def must be a MetaGraphDef, got {type(meta_graph_def)}")
        self._add(global_step, meta_graph_def=meta_graph_def.SerializeToString())

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        if tag in self._run_tags:
            raise ValueError(f"The tag {tag!r} was already used for run metadata")
        self._run_tags.add(tag)
        tagged = protos.TaggedRunMetadata(tag=tag, run_metadata=run_metadata.SerializeToString())
        self._add(global_step, tagged_run_metadata=tagged)

    def get_logdir(self) -> str:
        return self.event_writer.get_logdir()

    def flush(self) -> None:
        """Writes the pending events to the file, where TensorBoard can see them."""
        self.event_writer.flush()

    def close(self) -> None:
        """Writes the pending events, and closes the file until `reopen`."""
        self.event_writer.close()

    def reopen(self) -> None:
        self.event_writer.reopen()

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _item(value: Any) -> Any:
    """The element of a one-element array, and any other value as it is."""
    return value.item() if hasattr(value, "item") else value


def _graph_def(graph: Any, graph_def: Any) -> Any:
    if graph is not None and graph_def is not None:
        raise ValueError("Pass graph or graph_def, not both")
    given = graph_def if graph is None else graph
    if hasattr(given, "as_graph_def"):
        return given.as_graph_def(add_shapes=True)
    if not isinstance(given, protos.GraphDef):
        raise TypeError(f"The graph must be a Graph or a GraphDef, got {type(given)}")
    return given


@export("summary.FileWriterCache")
class FileWriterCache:
    """One shared `FileWriter` per folder."""

    _cache: ClassVar[dict[Any, FileWriter]] = {}
    _lock = threading.RLock()

    @classmethod
    def get(cls, logdir: files.Path) -> FileWriter:
        with cls._lock:
            if logdir not in cls._cache:
                cls._cache[logdir] = FileWriter(logdir, get_default_graph())
            return cls._cache[logdir]

    @classmethod
    def clear(cls) -> None:
        with cls._lock:
            while cls._cache:
                cls._cache.popitem()[1].close()


@export("train.summary_iterator")
def summary_iterator(path: files.Path) -> Iterator[Any]:
    return events.read_events(path)
