"""`python.client.timeline`: the `StepStats` of a traced run as a Chrome trace."""

from __future__ import annotations

import itertools
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphkit.v1.api import export

_MODULE = "python.client.timeline"
_LABEL = re.compile(r".* = (.*)\((.*)\)")
_ALLOCATORS = 0  # The process that shows memory. Each device has two more, for its ops and its tensors.


@export(f"{_MODULE}.AllocationMaximum")
class AllocationMaximum(NamedTuple):
    timestamp: int
    num_bytes: int
    tensors: set[str]


@export(f"{_MODULE}.StepStatsAnalysis")
class StepStatsAnalysis(NamedTuple):
    chrome_trace: ChromeTrace
    allocator_maximums: dict[str, AllocationMaximum]


class ChromeTrace:
    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []

    def name_process(self, pid: int, name: str) -> None:
        self.events.append({"name": "process_name", "ph": "M", "pid": pid, "args": {"name": name}})

    def add(self, phase: str, category: str, name: str, pid: int, tid: int, time: int, **more: Any) -> None:
        self.events.append(
            {"ph": phase, "cat": category, "name": name, "pid": pid, "tid": tid, "ts": time} | more
        )

    def format_to_string(self, pretty: bool = False) -> str:
        return json.dumps({"traceEvents": self.events}, indent=4 if pretty else None)


class _Span(NamedTuple):
    stats: Any
    pid: int
    lane: int
    start: int
    end: int
    name: str
    op: str
    inputs: list[str]


@dataclass
class _Output:
    maker: _Span
    description: Any
    last_use: int


def _spans(device: Any, pid: int) -> list[_Span]:
    """A device's ops, each in the first lane that is free when it starts."""
    spans = []
    busy_until: list[int] = []
    for stats in device.node_stats:
        start, name, op, inputs = stats.all_start_micros, stats.node_name, "unknown", ""
        lane = next((i for i, end in enumerate(busy_until) if end <= start), len(busy_until))
        busy_until[lane : lane + 1] = [start + stats.all_end_rel_micros]
        if "/stream:" in device.device or "/memcpy" in device.device:
            name, op = [*name.split(":"), op][:2]
        elif name == "RecvTensor":
            op = name
        elif label := _LABEL.match(stats.timeline_label):
            op, inputs = label.groups()
        spans.append(
            _Span(stats, pid, lane, start, busy_until[lane], name, op, inputs.split(", ") * bool(inputs))
        )
    return spans


def _show_memory(trace: ChromeTrace, outputs: dict[str, _Output]) -> dict[str, AllocationMaximum]:
    changes: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, (name, output) in enumerate(outputs.items()):
        maker, allocation = output.maker, output.description.allocation_description
        snapshot = {"snapshot": {"tensor_description": str(output.description).replace('"', "")}}
        trace.add("N", "Tensor", name, maker.pid + 1, maker.lane, maker.start, id=number)
        trace.add("O", "Tensor", name, maker.pid + 1, maker.lane, maker.end - 1, id=number, args=snapshot)
        trace.add("D", "Tensor", name, maker.pid + 1, 0, output.last_use, id=number)
        size = allocation.requested_bytes
        changes[allocation.allocator_name] += [(maker.start, size, name), (output.last_use, -size, name)]
    peaks = {}
    for allocator, steps in changes.items():
        alive: set[str] = set()
        total, peaks[allocator] = 0, AllocationMaximum(0, 0, set())
        for time, size, name in sorted(steps):
            total += size
            (alive.discard if size < 0 else alive.add)(name)
            if total > peaks[allocator].num_bytes:
                peaks[allocator] = AllocationMaximum(time, total, set(alive))
            trace.add("C", "Memory", allocator, _ALLOCATORS, 0, time, args={allocator: total})
    return peaks


@export(f"{_MODULE}.Timeline")
class Timeline:
    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._step_stats = step_stats

    def analyze_step_stats(self, show_dataflow: bool = True, show_memory: bool = True) -> StepStatsAnalysis:
        trace, spans, flows = ChromeTrace(), [], itertools.count()
        trace.name_process(_ALLOCATORS, "Allocators")
        for pid, device in zip(itertools.count(1, 2), self._step_stats.dev_stats):
            trace.name_process(pid, f"{device.device} Compute")
            trace.name_process(pid + 1, f"{device.device} Tensors")
            spans += _spans(device, pid)
        outputs = {
            f"{span.stats.node_name}:{i}".removesuffix(":0"): _Output(
                span, output.tensor_description, span.end + 1
            )
            for span in spans
            for i, output in enumerate(span.stats.output)
        }
        for span in spans:
            if span.op == "unknown" and span.start == span.end:  # It was not timed on its own.
                continue
            about = {"name": span.name, "op": span.op} | {f"input{i}": x for i, x in enumerate(span.inputs)}
            trace.add(
                "X", "Op", span.op, span.pid, span.lane, span.start, dur=span.end - span.start, args=about
            )
            for name in span.inputs:
                name = name if name in outputs else name.rpartition("/_")[0]  # A copy between devices.
                if output := outputs.get(name):
                    maker, output.last_use = output.maker, max(output.last_use, span.end - 1)
                    if show_dataflow and (maker.pid, maker.lane) != (span.pid, span.lane):
                        trace.add(
                            "s", "DataFlow", name, maker.pid, maker.lane, maker.end, id=(flow := next(flows))
                        )
                        trace.add("t", "DataFlow", name, span.pid, span.lane, span.start, id=flow)
        return StepStatsAnalysis(trace, _show_memory(trace, outputs) if show_memory else {})

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        return self.analyze_step_stats(show_dataflow, show_memory).chrome_trace.format_to_string(pretty=True)
