"""An evaluation's metrics: their ops, and their values in event files."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from graphkit.formats import events, files, protos
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.v1.estimator.spec import LOSS_METRIC_KEY, EstimatorSpec
from graphkit.v1.nn.metrics.means import mean
from graphkit.v1.summary.writer import FileWriterCache


def metric_ops(spec: EstimatorSpec) -> tuple[dict[str, Any], list[Any]]:
    """The value of each metric and of the mean loss, and what to run on each batch."""
    if taken := sorted(spec.eval_metric_ops.keys() & {LOSS_METRIC_KEY, GraphKeys.GLOBAL_STEP}):
        raise ValueError(f"The Estimator itself reports {taken}: rename the metric (at {user_line()})")
    values, updates = {}, []
    for key, metric in sorted({**spec.eval_metric_ops, LOSS_METRIC_KEY: mean(spec.loss)}.items()):
        if not isinstance(metric, tuple):
            get_default_graph().get_collection_ref(GraphKeys.LOCAL_VARIABLES).extend(metric.variables)
            metric = metric.result(), list(metric.updates)
        values[key], update = metric
        updates.append(update)
    return values, updates


def write_results(folder: str, results: dict[str, Any]) -> None:
    """Record the metrics that TensorBoard can show: numbers, and serialized summaries."""
    from google.protobuf.message import DecodeError

    summary = protos.Summary()
    for key, value in results.items():
        if isinstance(value, bytes):
            try:
                inner = protos.Summary.FromString(value).value
            except DecodeError:
                continue
            for i, item in enumerate(inner):
                item.tag = f"{key}/{i}"
            summary.value.extend(inner)
        elif key != GraphKeys.GLOBAL_STEP and isinstance(value, (np.integer, np.floating)):
            summary.value.add(tag=key, simple_value=float(value))
    writer = FileWriterCache.get(folder)
    writer.add_summary(summary, results[GraphKeys.GLOBAL_STEP])
    writer.flush()


def read_results(paths: list[str]) -> dict[int, dict[str, float]]:
    """The numbers in some event files, by rising step."""
    found: dict[int, dict[str, float]] = {}
    for path in sorted(paths):
        for event in events.read_events(path):
            numbers = {v.tag: v.simple_value for v in event.summary.value if v.HasField("simple_value")}
            if numbers:
                found.setdefault(event.step, {}).update(numbers)
    return dict(sorted(found.items()))


def event_files(folder: str) -> list[str]:
    names = files.listdir(folder) if files.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if "tfevents" in name]
