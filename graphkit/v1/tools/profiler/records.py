"""What the profiler knows of each op: from the graph, from op logs and from traced runs."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from graphkit.formats import profile_protos, tensor_proto
from graphkit.graph import shapes
from graphkit.graph.graph import Graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.tools.profiler import flops

TRAINABLE = "_trainable_variables"
BYTES = ("requested_bytes", "peak_bytes", "residual_bytes", "output_bytes")
_SHAPED = ("VariableV2", "Variable", "VarHandleOp", "Placeholder", "PlaceholderWithDefault")


@dataclass
class Record:
    op: Operation
    types: set[str]
    float_ops: int = 0
    device: str = ""
    runs: dict[int, Counter[str]] = field(default_factory=dict)
    entries: dict[int, list[Any]] = field(default_factory=dict)  # Each step's `NodeExecStats`.

    @property
    def shape(self) -> tuple[int, ...]:
        """That of a variable or a placeholder, which TensorFlow counts as parameters. A scalar's is (1,)."""
        shape = self.op.attrs.get("shape") if self.op.type in _SHAPED else None
        return () if shape is None else tuple(-1 if n is None else n for n in shapes.plain(shape) or (1,))

    @property
    def inputs(self) -> list[str]:
        inner = [result.op for region in self.op.regions for result in region.results]
        return [
            op.name for op in (*(tensor.op for tensor in self.op.inputs), *self.op.control_inputs, *inner)
        ]

    def counts(self, step: int) -> Counter[str]:
        """In one step, or for -1 in the average one."""
        runs = list(self.runs.values()) if step < 0 else [self.runs.get(step, Counter())]
        found = Counter({key: total // len(runs) for key, total in sum(runs, Counter[str]()).items()})
        found["float_ops"] = self.float_ops * (found["run_count"] if self.runs else 1)
        found["parameters"] = math.prod(self.shape) if min(self.shape, default=0) > 0 else 0
        return found


class Records:
    def __init__(self, graph: Graph, op_log: Any = None) -> None:
        self.graph, self._op_log = graph, op_log
        self.by_name: dict[str, Record] = {}
        self.steps: set[int] = set()
        self.shapes: dict[Tensor, shapes.Shape] = {}  # As a run first found them.
        self.uncounted = 0

    def update(self) -> Records:
        """Takes in the ops that are new, and counts operations with the shapes that are known by now."""
        self.uncounted = 0
        for op in self.graph.get_operations():
            try:
                self._record(op).float_ops = int(flops.float_ops(op, self.shapes) or 0)
            except ValueError:
                self.uncounted += 1
        for variable in self.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES):
            self._record(variable.op).types.add(TRAINABLE)
        for entry in self._op_log.log_entries if self._op_log else ():
            if record := self.by_name.get(entry.name):
                record.types.update(entry.types)
                record.float_ops = entry.float_ops or record.float_ops
        return self

    def _record(self, op: Operation) -> Record:
        return self.by_name.setdefault(op.name, Record(op, {op.type}))

    def add_step(self, step: int, run_metadata: Any) -> None:
        ops = {op.name: op for op in self.graph.get_operations()}
        for device in run_metadata.step_stats.dev_stats:
            self.steps.add(step)
            for entry in device.node_stats:
                if op := ops.get(entry.node_name.partition(":")[0]):
                    self._add_entry(self._record(op), step, device.device.lower(), entry)

    def _add_entry(self, record: Record, step: int, device: str, entry: Any) -> None:
        run, micros = record.runs.setdefault(step, Counter()), entry.op_end_rel_micros
        if "/stream:" in device or "/memcpy" in device:
            run.update(
                dict.fromkeys(["exec_micros", "accelerator_exec_micros"], micros * device.endswith(":all"))
            )
            return
        described = [output.tensor_description for output in entry.output]
        size = sum(description.allocation_description.requested_bytes for description in described)
        run.update(
            {"run_count": 1, "exec_micros": micros, "cpu_exec_micros": micros, **dict.fromkeys(BYTES, size)}
        )
        record.entries.setdefault(step, []).append(entry)
        record.device = device
        record.types.add(device)
        if len(described) == len(record.op.outputs):
            for tensor, description in zip(record.op.outputs, described):
                self.shapes.setdefault(tensor, tensor_proto.shape_from_proto(description.shape))

    def op_log(self, add_trace: bool) -> Any:
        log, files = profile_protos.OpLogProto(), {"none": 0}
        for name, record in self.by_name.items():
            types = sorted(record.types - {record.op.type, record.device})
            if add_trace or types or record.float_ops:
                entry = log.log_entries.add(name=name, float_ops=record.float_ops, types=types)
                for file, line, *_ in record.op.traceback if add_trace else ():
                    entry.code_def.traces.add(file_id=files.setdefault(file, len(files)), lineno=line)
        log.id_to_string.update({number: text for text, number in files.items()})
        return log

    def as_proto(self) -> Any:
        """The graph and its times, for TensorFlow's own viewer."""
        profile = profile_protos.ProfileProto(steps=sorted(self.steps))
        numbers = {name: number for number, name in enumerate(self.by_name)}
        for name, record in self.by_name.items():
            node = profile.nodes[numbers[name]]
            node.name, node.id, node.op = name, numbers[name], record.op.type
            node.float_ops, node.canonical_device = record.float_ops, record.device
            node.shape[:], node.op_types[:] = record.shape, sorted(record.types)
            node.inputs.update({i: numbers[x] for i, x in enumerate(record.inputs) if x in numbers})
            for step, entries in record.entries.items():
                run = node.execs[step]
                run.run_count, run.all_start_micros, run.devices[:] = (
                    len(entries),
                    entries[0].all_start_micros,
                    [record.device],
                )
                run.latest_end_micros = entries[-1].all_start_micros + entries[-1].op_end_rel_micros
                for entry in entries:
                    run.cpu_execs[record.device].times.add(
                        int64_values=[entry.all_start_micros, entry.op_end_rel_micros]
                    )
        return profile
