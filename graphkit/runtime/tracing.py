"""Fills a `RunMetadata` with the times and shapes of a traced run."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from graphkit.compiler.ir import Node
from graphkit.graph import shapes
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.runtime import profile
from graphkit.runtime.plan import Plan

_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
WHOLE_RUN = "_RUN"


@contextlib.contextmanager
def traced(graph: Graph, plan: Plan, feed_dict: Mapping[Any, Any], run_metadata: Any) -> Iterator[None]:
    """One entry for the whole run, and one for each op. Only steps of the executor have a time and a label.

    The executor measures how long each step took, over all turns of a loop, and not when it began. It runs
    one at a time, so they are laid end to end.
    """
    began, start = time.time(), time.perf_counter()
    with profile.collecting() as steps:
        yield
    seconds = time.perf_counter() - start
    run_metadata.Clear()
    entries = run_metadata.step_stats.dev_stats.add(device=_DEVICE).node_stats
    _add(entries, WHOLE_RUN, "Session.run()", began, seconds)
    now, by_name = began, {}
    for node, taken in steps:
        entry = _add(entries, *_label(graph, node), now, taken)
        by_name[entry.node_name] = entry
        now += taken
    fed = {tensor: array.shape for tensor, array in zip(plan.feeds.tensors, plan.feeds.arrays(feed_dict))}
    ops = [op for op in graph.get_operations() if op.name in plan.names]
    found = _shapes_in_run(ops, fed)
    for op in ops:
        entry = by_name.get(op.name) or _add(entries, op.name, "", began, 0)
        if all(shapes.is_known(found[tensor]) for tensor in op.outputs):
            for tensor in op.outputs:
                _describe(entry.output.add(slot=tensor.value_index).tensor_description, tensor, found[tensor])


def _label(graph: Graph, node: Node) -> tuple[str, str]:
    """Nodes that were fused go by the name of the costliest, or else of the last."""
    members = profile.members(node)
    chosen = next((member for member in members if member.op.cost), members[-1]).origin
    op = graph._nodes.get(chosen.name)
    inputs = [tensor.name.removesuffix(":0") for tensor in op.inputs] if op else []
    kinds = dict.fromkeys(member.origin.type for member in members)
    return chosen.name, f"{'+'.join(kinds)}({', '.join(inputs)})"


def _add(entries: Any, name: str, call: str, start: float, seconds: float) -> Any:
    entry = entries.add(node_name=name, timeline_label=call and f"{name} = {call}")
    entry.all_start_micros, entry.all_start_nanos = int(start * 1e6), int(start * 1e9)
    entry.all_end_rel_micros = entry.op_end_rel_micros = round(seconds * 1e6)
    entry.all_end_rel_nanos = entry.op_end_rel_nanos = round(seconds * 1e9)
    return entry


def _shapes_in_run(ops: list[Operation], fed: Mapping[Tensor, shapes.Shape]) -> dict[Tensor, shapes.Shape]:
    """The shapes that follow from those of the feeds, found by building the ops again on top of them."""
    scratch = Graph()
    twins: dict[Tensor, Tensor] = {}

    def given(tensor: Tensor) -> Tensor:
        attrs = {"dtype": tensor.dtype, "shape": fed.get(tensor, tensor.spec.shape)}
        if tensor.op.type == "Const" and tensor not in fed:
            return scratch.add(tensor.op.op_def, [], tensor.op.attrs).outputs[0]
        return scratch.add("Placeholder", [], attrs).outputs[0]

    for op in ops:
        if not op.regions and not fed.keys() & op.outputs:
            inputs = [twins[x] if x in twins else given(x) for x in op.inputs]
            with contextlib.suppress(ValueError, TypeError):  # In a branch that these shapes do not take.
                twins.update(zip(op.outputs, scratch.add(op.op_def, inputs, op.attrs).outputs))
    return {
        x: fed.get(x, x.spec.shape if shapes.is_known(x.spec.shape) else twins.get(x, x).spec.shape)
        for op in ops
        for x in op.outputs
    }


def _describe(description: Any, tensor: Tensor, shape: Any) -> None:
    description.dtype = tensor.dtype.as_datatype_enum
    for size in shape:
        description.shape.dim.add(size=size)
    allocation = description.allocation_description
    allocation.allocator_name, allocation.requested_bytes = "cpu", math.prod(shape) * tensor.dtype.size
