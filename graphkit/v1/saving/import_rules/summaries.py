"""Import rules for the ops of `tf.contrib.summary`, which write to an event file when they run.

A writer's handle is its name, under which the graph keeps the open file.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from graphkit.formats import protos
from graphkit.graph import errors
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.graph import get_default_graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef.import_rules.basic import require_red
from graphkit.graphdef.import_rules.older import known
from graphkit.graphdef.translation import import_rule
from graphkit.v1.summary.writer import FileWriter
from graphkit.v1.tensors.host import py_func

_WRITERS: PerGraph[dict[bytes, FileWriter]] = PerGraph(dict)


def _files() -> dict[bytes, FileWriter]:
    return _WRITERS.of(get_default_graph())


def _with_file(action: Callable[..., Any], handle: Tensor, *inputs: Tensor) -> Operation:
    files = _files()

    def act(name: bytes, *values: Any) -> None:
        if name not in files:
            raise errors.NotFoundError.of(f"The summary writer {name.decode()} has not been initialized")
        action(files[name], *values)

    return py_func(act, [handle, *inputs], [])


import_rule("SummaryWriter")(lambda *, node: constant(node.attrs["shared_name"] or node.name))


@import_rule("CreateSummaryFileWriter")
def _create(handle: Tensor, logdir: Tensor, queue: Tensor, interval: Tensor, suffix: Tensor) -> Operation:
    files = _files()

    def create(name: bytes, folder: bytes, ending: bytes) -> None:
        if name not in files:
            files[name] = FileWriter(os.fsdecode(folder), filename_suffix=os.fsdecode(ending))
        files[name].reopen()

    return py_func(create, [handle, logdir, suffix], [])


def _write(handle: Tensor, step: Tensor, summary: Tensor) -> Operation:
    return _with_file(FileWriter.add_summary, handle, summary, step)


@import_rule("WriteImageSummary")
def _write_image(handle: Tensor, step: Tensor, tag: Tensor, x: Tensor, colour: Tensor, **attrs: Any) -> Any:
    require_red(known(colour, "colour for bad pixels"))
    return _write(handle, step, raw.ImageSummary(tag, x, **attrs))


def _add_graph(file: FileWriter, step: Any, data: bytes) -> None:
    file.add_graph(protos.GraphDef.FromString(data), step)


def _add_event(file: FileWriter, data: bytes) -> None:
    file.add_event(protos.Event.FromString(data))


import_rule("WriteRawProtoSummary")(_write)
import_rule("WriteScalarSummary")(lambda at, step, *xs: _write(at, step, raw.ScalarSummary(*xs)))
import_rule("WriteHistogramSummary")(lambda at, step, *xs: _write(at, step, raw.HistogramSummary(*xs)))
import_rule("WriteAudioSummary")(
    lambda at, step, *xs, **attrs: _write(at, step, raw.AudioSummaryV2(*xs, **attrs))
)
import_rule("WriteSummary")(
    lambda at, step, x, tag, about: _write(at, step, raw.TensorSummaryV2(tag, x, about))
)
import_rule("WriteGraphSummary")(lambda *inputs: _with_file(_add_graph, *inputs))
import_rule("ImportEvent")(lambda *inputs: _with_file(_add_event, *inputs))
import_rule("FlushSummaryWriter")(lambda handle: _with_file(FileWriter.flush, handle))
import_rule("CloseSummaryWriter")(lambda handle: _with_file(FileWriter.close, handle))
