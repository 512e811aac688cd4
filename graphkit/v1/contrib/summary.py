"""`tf.contrib.summary` and `tf.compat.v2.summary`: ops that write to an event file when they run."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from graphkit.formats import protos
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import executing_eagerly, get_default_graph, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_as, export_value
from graphkit.v1.summary import values as summaries
from graphkit.v1.summary.writer import FileWriter
from graphkit.v1.tensors.arrays import to_int64
from graphkit.v1.tensors.control_flow import no_op, smart_cond, with_dependencies
from graphkit.v1.tensors.graphs import get_collection, get_default_session
from graphkit.v1.tensors.host import py_func
from graphkit.v1.train.global_step import get_or_create_global_step

_MODULE = "python.ops.summary_ops_v2"
_OPS_KEY, _INITIALIZERS_KEY = "_SUMMARY_V2", "_SUMMARY_WRITER_V2"


class _Current(threading.local):
    writer: SummaryWriter | None = None
    condition: Any = None  # A bool, a tensor or a function; None where the program has not said.
    step: Any = None


_current = _Current()


@contextlib.contextmanager
def _using(setting: str, value: Any) -> Iterator[Any]:
    before = getattr(_current, setting)
    setattr(_current, setting, value)
    try:
        yield value
    finally:
        setattr(_current, setting, before)


@export(f"{_MODULE}.SummaryWriter")
class SummaryWriter:
    """An event file, which is opened when an op first needs it. Without a folder, nothing is written."""

    def __init__(self, logdir: Any = None, **options: Any) -> None:
        self._logdir, self._options = logdir, options
        self._file: FileWriter | None = None
        self._lock = threading.Lock()

    def _op(self, action: Callable[..., Any], *inputs: Any, name: str | None = None) -> Operation:
        def act(*values: Any) -> None:
            with self._lock:
                self._file = self._file or FileWriter(self._logdir, **self._options)
                self._file.reopen()
                action(self._file, *values)

        if self._logdir is None:
            return no_op()
        if executing_eagerly():
            return act(*[x.numpy() for x in inputs])  # type: ignore[func-returns-value,return-value]
        return py_func(act, list(inputs), [], name=name)

    def set_as_default(self) -> None:
        _current.writer = self

    @contextlib.contextmanager
    def as_default(self) -> Iterator[SummaryWriter]:
        with _using("writer", self):
            yield self
        if executing_eagerly() and self._file is not None:
            self._file.flush()

    def init(self) -> Operation:
        return self._op(lambda file: None)

    def flush(self) -> Operation:
        return self._op(FileWriter.flush)

    def close(self) -> Operation:
        return self._op(FileWriter.close)


@export(
    f"{_MODULE}.create_file_writer",
    f"{_MODULE}.create_summary_file_writer",
    f"{_MODULE}.create_file_writer_v2",
)
def create_file_writer(
    logdir: Any,
    max_queue: Any = None,
    flush_millis: Any = None,
    filename_suffix: Any = None,
    name: str | None = None,
) -> SummaryWriter:
    if is_symbolic(logdir):
        raise UnsupportedError("A summary writer's logdir must be a path, not a tensor")
    seconds = 120 if flush_millis is None else flush_millis / 1000
    writer = SummaryWriter(
        logdir,
        max_queue=10 if max_queue is None else max_queue,
        flush_secs=seconds,
        filename_suffix=".v2" if filename_suffix is None else filename_suffix,
    )
    get_default_graph().add_to_collection(_INITIALIZERS_KEY, writer.init())
    return writer


export_value(f"{_MODULE}.create_noop_writer", lambda: SummaryWriter())
export_value(f"{_MODULE}.summary_writer_initializer_op", lambda: get_collection(_INITIALIZERS_KEY))
export_value(f"{_MODULE}.all_v2_summary_ops", lambda: get_collection(_OPS_KEY))
export_value(f"{_MODULE}.record_if", lambda condition: _using("condition", condition))
export_value(f"{_MODULE}.always_record_summaries", partial(_using, "condition", True))
export_value(f"{_MODULE}.never_record_summaries", partial(_using, "condition", False))
export_value(f"{_MODULE}.set_step", lambda step: setattr(_current, "step", step))
export_value(f"{_MODULE}.get_step", lambda: _current.step)


@export(f"{_MODULE}.record_summaries_every_n_global_steps")
def record_summaries_every_n_global_steps(
    n: Any, global_step: Any = None
) -> contextlib.AbstractContextManager[Any]:
    step = get_or_create_global_step() if global_step is None else global_step

    def is_due() -> Any:
        # An op on the step would wait in the pending trace, and reading it would cut the step in two.
        return constant(int(step) % int(n) == 0) if executing_eagerly() else raw.Equal(step % n, 0)

    return _using("condition", is_due)


def _records(default: bool) -> Any:
    condition = _current.condition() if callable(_current.condition) else _current.condition
    return default if condition is None else condition


@export(f"{_MODULE}.should_record_summaries")
def should_record_summaries() -> Any:
    return convert_to_tensor(_records(False)) if executing_eagerly() else _records(False)


@export(f"{_MODULE}.flush")
def flush(writer: Any = None, name: str | None = None) -> Operation:
    return (writer or _current.writer or SummaryWriter())._op(FileWriter.flush, name=name)


@export(f"{_MODULE}.initialize")
def initialize(graph: Any = None, session: Any = None) -> None:
    if executing_eagerly():  # A writer is open from the start.
        return
    session = session or get_default_session()
    if session is None:
        raise ValueError("initialize needs a session, or a default one")
    if _current.writer is None:
        raise RuntimeError("No summary writer is the default one")
    session.run(get_collection(_INITIALIZERS_KEY))
    if graph is not None and _current.writer._file:
        _current.writer._file.add_graph(graph)


def _write(make: Callable[..., Tensor], name: str, step: Any, by_default: bool, **options: Any) -> Tensor:
    """An op that writes a TF1 summary if summaries are recorded, and says whether it did."""
    writer = _current.writer
    if get_default_graph().eager is None or (writer is not None and not executing_eagerly()):
        step = _step_or_global(step) if not by_default else step  # A variable is made outside the branch.
    if writer is None:
        return constant(False)

    scope = get_default_graph().get_name_scope()

    def record() -> Tensor:
        with name_scope(scope and f"{scope}/"):  # The tag does not name the branch.
            summary = make(name, collections=[], **options)
        written = writer._op(FileWriter.add_summary, summary, to_int64(_step_or_global(step)))
        return with_dependencies([written], constant(True))

    done = smart_cond(_records(by_default), record, lambda: constant(False))
    get_default_graph().add_to_collection(_OPS_KEY, done)
    return done


def _step_or_global(step: Any) -> Any:
    return get_or_create_global_step() if step is None else step


@export(f"{_MODULE}.graph")
def graph(param: Any, step: Any = None, name: str | None = None) -> Operation:
    """Writes the serialized GraphDef that a string tensor holds."""
    if executing_eagerly() and not isinstance(param, Tensor):
        definition = param.as_graph_def(add_shapes=True) if hasattr(param, "as_graph_def") else param
        param = constant(definition.SerializeToString() if hasattr(definition, "node") else definition)
    if not isinstance(param, Tensor):
        raise TypeError(f"The graph must be given as a string tensor, got {type(param).__name__}")

    def write(file: FileWriter, data: bytes, step: Any) -> None:
        file.add_event(protos.Event(wall_time=time.time(), step=int(step), graph_def=data))

    if _current.writer is None:
        return no_op()
    return _current.writer._op(write, param, to_int64(_step_or_global(step)), name=name)


@export(f"{_MODULE}.scalar")
def scalar(name: str, tensor: Any, family: Any = None, step: Any = None) -> Tensor:
    return _write(summaries.scalar, name, step, False, tensor=tensor, family=family)


@export(f"{_MODULE}.histogram")
def histogram(name: str, tensor: Any, family: Any = None, step: Any = None) -> Tensor:
    return _write(summaries.histogram, name, step, False, values=tensor, family=family)


@export(f"{_MODULE}.image")
def image(
    name: str, tensor: Any, bad_color: Any = None, max_images: int = 3, family: Any = None, step: Any = None
) -> Tensor:
    if bad_color is not None:
        raise UnsupportedError("An image summary always shows pixels that are not finite in red")
    return _write(
        summaries.image,
        name,
        step,
        False,
        tensor=tensor,
        max_outputs=max_images,
        family=family,
    )


@export(f"{_MODULE}.audio")
def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int, family: Any = None, step: Any = None
) -> Tensor:
    options = {"sample_rate": sample_rate, "max_outputs": max_outputs, "family": family}
    return _write(summaries.audio, name, step, False, tensor=tensor, **options)


@export(f"{_MODULE}.generic")
def generic(name: str, tensor: Any, metadata: Any = None, family: Any = None, step: Any = None) -> Tensor:
    if is_symbolic(metadata):
        raise UnsupportedError("A summary's metadata must be a SummaryMetadata or its bytes, not a tensor")
    if isinstance(metadata, bytes):
        metadata = protos.SummaryMetadata.FromString(metadata)
    options = {"summary_metadata": metadata, "family": family}
    return _write(summaries.tensor_summary, name, step, False, tensor=tensor, **options)


@export(f"{_MODULE}.import_event")
def import_event(tensor: Any, name: str | None = None) -> Operation:
    """Writes the serialized Event that a string tensor holds."""
    write = lambda file, data: file.add_event(protos.Event.FromString(data))
    return (_current.writer or SummaryWriter())._op(write, convert_to_tensor(tensor), name=name)


@export(f"{_MODULE}.eval_dir")
def eval_dir(model_dir: str, name: str | None = None) -> str:
    return os.path.join(model_dir, f"eval_{name}" if name else "eval")


def _version_two(kind: str, operand: str) -> Any:
    def write(name: str, data: Any, step: Any = None, description: Any = None) -> Tensor:
        step = _current.step if step is None else step
        if step is None and _current.writer is not None:
            raise ValueError(f"The summary {name} needs a step, or one from set_step")
        if description is not None:
            raise UnsupportedError("graphkit writes no descriptions of summaries")
        return _write(getattr(summaries, kind), name, step, True, **{operand: data})

    export_as(f"compat.v2.summary.{kind}", write)


_version_two("scalar", "tensor")
_version_two("text", "tensor")
_version_two("histogram", "values")
