"""Transforms that compute constants, and that make weights smaller."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import import_graph_def
from graphkit.v1.tools.transforms.draft import (
    Draft,
    constant_node,
    invalid,
    new_node,
    node_name,
    tensor_name,
    transform,
)
from graphkit.v1.tools.transforms.structure import remove_attribute

_HANDLES = (dtypes.resource, dtypes.variant)
_CONTROL_FLOW = ("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond")


def _constant_ops(graph: Graph, excluded: Collection[str]) -> tuple[set[Operation], dict[Tensor, Any]]:
    """The ops that need no input, and the values of those among them that only read a known shape."""
    found: set[Operation] = set()
    sizes: dict[Tensor, Any] = {}
    for op in graph._nodes.values():
        built, definition = op.built, op.op_def
        if op.name in excluded or op.region or op.regions or definition.stateful or op.type == "Placeholder":
            continue
        if built.control_inputs and not found.issuperset(built.control_inputs):
            continue
        if definition.reads_shape_only and shapes.is_known(built.inputs[0].spec.shape):
            values = {tensor: folding.constant_value(tensor) for tensor in op.outputs}
            if all(value is not None for value in values.values()):
                sizes |= values
                found.add(op)
        if all(tensor.op in found for tensor in built.inputs):
            found.add(op)
    return found, sizes


@transform
def fold_constants(
    draft: Draft,
    *,
    clear_output_shapes: bool = True,
    exclude_op: Sequence[str] = (),
    exclude_node: Sequence[str] = (),
    max_constant_size_in_bytes: int = 10 << 20,
) -> None:
    """A constant takes the name of the node that computed it, where that has one output."""
    for node in map(draft.maker, draft.inputs):
        if node.op not in ("Placeholder", "PlaceholderWithDefault"):
            raise invalid(
                f"The input '{node.name}' is a {node.op}: run strip_unused_nodes before fold_constants"
            )
        node.op, node.input[:] = "Placeholder", []
    if clear_output_shapes:
        remove_attribute(draft, attribute_name="_output_shapes")
    draft.keep(draft.needed() | draft.ends)
    excluded = {*exclude_node, *(node.name for node in draft.of_type(*exclude_op, *_CONTROL_FLOW))}
    for switch in draft.of_type("Switch", "RefSwitch"):  # The Switches of a branch must keep one predicate.
        node = draft.maker(switch.input[1])
        while node.op == "Identity" and node.name not in excluded:
            excluded.add(node.name)
            node = draft.maker(node.input[0])
    with Graph().as_default() as graph:
        import_graph_def(draft.graph_def(), name="")
    ops, sizes = _constant_ops(graph, excluded)
    constant = {
        op.name for op in ops if not any(x.dtype in _HANDLES for x in op.outputs)
    } & draft.nodes.keys()
    edges = [edge for name, node in draft.nodes.items() if name not in constant for edge in node.input]
    wanted = {
        tensor_name(edge): graph.get_tensor_by_name(edge if ":" in edge else edge + ":0")
        for edge in (*edges, *draft.outputs)
        if edge[0] != "^" and node_name(edge) in constant and draft.maker(edge).op != "Const"
        if graph.get_operation_by_name(node_name(edge)).outputs
    }
    with Session(graph=graph) as session:
        values = session.run(wanted, sizes) if wanted else {}
    moved = {}
    for edge, tensor in wanted.items():
        value = np.asarray(values[edge], tensor.dtype.numpy)
        if value.nbytes <= max_constant_size_in_bytes:
            name = edge if len(tensor.op.outputs) == 1 else draft.unused_name(tensor.name.replace(":", "/_"))
            moved[edge] = draft.put(constant_node(name, value, tensor.dtype))
            draft.nodes[name].device = tensor.device
    draft.rewire(lambda edge: moved.get(tensor_name(edge), edge))
    draft.keep(draft.needed() | draft.ends)


def _rounded(x: Any) -> Any:
    return np.trunc(x + np.copysign(0.5, x))


@transform
def quantize_weights(draft: Draft, *, minimum_size: int = 1024) -> None:
    """Each large float constant becomes 8-bit codes, and a node that turns them back."""
    for node, value in draft.float_constants(minimum_size):
        low, high = value.min(initial=0), value.max(initial=np.finfo(np.float32).tiny)
        scale = 255 / float(high - low)
        codes = np.clip(_rounded(value.astype(np.float64) * scale) - _rounded(float(low) * scale), 0, 255)
        parts = [
            draft.add_constant(f"{node.name}_quantized_const", codes.astype(np.uint8)),
            draft.add_constant(f"{node.name}_quantized_min", low),
            draft.add_constant(f"{node.name}_quantized_max", high),
        ]
        restored, stored = (
            new_node(node.name, "Dequantize", [*parts, *node.input]),
            draft.nodes[parts[0]].attr,
        )
        restored.attr["T"].type = stored["dtype"].type = stored["value"].tensor.dtype = (
            dtypes.quint8.as_datatype_enum
        )
        restored.attr["mode"].s = b"MIN_FIRST"
        draft.put(restored)


@transform
def round_weights(draft: Draft, *, num_steps: int = 256) -> None:
    """Moves each weight to the middle of one of `num_steps` equal ranges, which compresses well."""
    if num_steps < 1:
        raise invalid(f"num_steps must be positive, not {num_steps}")
    for node, value in draft.float_constants(16):
        low, high = value.min(), value.max(initial=np.finfo(np.float32).tiny)
        if low == high:
            high = low + 1 if low < 1e-6 else 2 * low
        width = (high - low) / np.float32(num_steps)
        middles = low + width * (np.floor((value - low) / width) + np.float32(0.5))
        node.attr["value"].CopyFrom(constant_node("", middles).attr["value"])
