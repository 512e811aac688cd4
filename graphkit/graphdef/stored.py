"""Shows each imported node as its file has it, whatever was built to compute it.

The node that gives a file node's outputs takes the file's type, inputs and attributes, and keeps its own
under `built`. Whatever else the import added is hidden from lists of nodes and of consumers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from graphkit.formats import protos
from graphkit.graph import devices, dtypes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Built, Operation, Tensor
from graphkit.graphdef import attributes, op_defs, translation
from graphkit.graphdef.nodes import BOUND, Edge, Node

_IMPORTS: PerGraph[list[Any]] = PerGraph(list)

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly

_MOST_COPIED = 256  # A larger constant is kept once, as an array.
_STRUCTURE = ("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond")


@dataclass(eq=False)
class Import:
    """One GraphDef in a graph."""

    prefix: str
    rest: Any  # A GraphDef with its versions and its functions.
    is_whole: bool  # Whether its nodes can be written as they came.
    names: dict[str, str] = field(default_factory=dict)  # From the file's to the graph's.
    nodes: list[StoredOperation] = field(default_factory=list)
    structure: list[Operation] = field(default_factory=list)  # Its branches and loops, and all in them.


def imports(graph: Graph) -> list[Import]:
    return _IMPORTS.of(graph)


class StoredOperation(Operation):
    """A node that came from a GraphDef."""

    origin: Import
    parts: Sequence[Operation]  # The hidden nodes that compute it.
    sources: list[Tensor]  # The tensors that stand for its inputs.
    retyped: Sequence[int]  # Outputs of another dtype than the file's: handles, and flows that carry a list.
    is_mapped: bool
    _serialized: bytes

    @property
    def node_def(self) -> Any:  # type: ignore[override]
        node = self._bare()
        node.attr.pop("_output_shapes", None)
        if self.type == "Const" and "value" not in node.attr:
            attributes.write(node.attr["value"], "tensor", self.attrs["value"], self.outputs[0].dtype)
        op_defs.add_defaults(node)
        node.name, node.device = self.name, self.device
        names = [tensor.name.removesuffix(":0") for tensor in self.inputs]
        node.input[:] = [*names, *[f"^{op.name}" for op in self.control_inputs]]
        if "_class" in node.attr:
            node.attr["_class"].list.s[:] = self._colocated(node)
        if "frame_name" in node.attr:
            node.attr["frame_name"].s = self._frame(node.attr["frame_name"].s)
        if isinstance(self.gradient, str):
            node.attr["_gradient_op_type"].s = self.gradient.encode()
        return node

    def _bare(self) -> Any:
        return protos.NodeDef.FromString(self._serialized)

    def _frame(self, name: bytes) -> bytes:
        """Two imports of one loop must not share a frame."""
        others = [other for other in imports(self.graph) if other.prefix == self.origin.prefix]
        count = others.index(self.origin)
        return self.origin.prefix.encode() + name + (b"_%d" % count if count else b"")

    def _colocated(self, node: Any) -> list[bytes]:
        names = [text.decode(errors="replace").removeprefix("loc:@") for text in node.attr["_class"].list.s]
        return [f"loc:@{self.origin.names[name]}".encode() for name in names if name in self.origin.names]

    def colocation_groups(self) -> list[bytes]:
        return self._colocated(self._bare()) or super().colocation_groups()

    def recorded_shapes(self) -> tuple[Any, ...]:
        stored = self._bare().attr
        is_valid = "_output_shapes" in stored and not self.is_mapped
        return attributes.read(stored["_output_shapes"], "list(shape)") if is_valid else ()

    def get_attr(self, name: str) -> Any:
        stored = self.node_def.attr
        if name not in stored:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        return attributes.as_python(stored[name])

    def as_one_node(self) -> Operation:
        if self.built is self:
            return self
        whole = Built(self, self.type, self.sources, self.control_inputs)
        vars(whole)["get_attr"] = self.get_attr
        return whole

    def _add_control_inputs(self, ops: Sequence[Operation]) -> None:
        super()._add_control_inputs(ops)
        for node in (self.built, *(part for part in self.parts if part.region is self.region)):
            node.control_inputs += [op for op in ops if op not in node.control_inputs]

    def _update_input(self, index: int, tensor: Tensor) -> None:
        if self.built is not self:
            old: Any = self.sources[index] if index < len(self.sources) else None
            is_structure = self.region is not None or self.type.removeprefix("Ref") in _STRUCTURE
            if is_structure or self.sources.count(old) != 1 or any(part.regions for part in self.parts):
                raise UnsupportedError(f"Changing an input of the imported {self.describe()}")
            for node in (self, *self.parts):
                if old in node.built.inputs:
                    node.built.inputs[:] = [tensor if x is old else x for x in node.built.inputs]
                    tensor._consumers += [node] * (node is not self)
        super()._update_input(index, tensor)
        self.sources[index : index + 1] = [tensor]

    def _set_device(self, device: Any) -> None:
        super()._set_device(device)
        for part in self.parts:
            part.device = self.device


def show(assembly: Assembly, nodes: Sequence[Node], graph_def: Any, start: int, placers: Any) -> None:
    """Finish an import, which added the graph's nodes from number `start` on."""
    graph = assembly.graph
    rest = protos.GraphDef(versions=graph_def.versions, library=graph_def.library)
    origin = Import(assembly.prefix, rest, is_whole=graph.blocks.region is None)
    shown = {node: assembly.named.get(node) or _passing(assembly, node) for node in nodes}
    assembly.named.update(shown)
    origin.names = {node.name: op.name for node, op in shown.items()}
    added = list(graph._nodes.values())[start:]

    def tensor(edge: Edge) -> Tensor:
        outputs = assembly.values[edge.node] if edge.node.kind == BOUND else shown[edge.node].outputs
        if edge.output < len(outputs):
            return outputs[edge.output]
        return Tensor(shown[edge.node], edge.output, Spec(dtypes.int32, ()))  # A loop's Merge has no index.

    for node, op in shown.items():
        first, sources = assembly.spans.get(node, (op._id - 1, op.inputs[:1]))
        controls = [assembly.ops[x] if x.kind == BOUND else shown[x] for x in node.stored_controls]
        controls += assembly.controls if assembly.controls and node.is_first else ()
        stored = _dress(op, node, [*map(tensor, node.inputs)], controls)
        stored.origin, stored.is_mapped = origin, node in assembly.mapped
        stored.parts, stored.sources = added[first - start : op._id - 1 - start], list(sources)
        origin.nodes.append(stored)
    owned = {part for op in origin.nodes for part in op.parts}
    for op in added:
        op.hidden = not isinstance(op, StoredOperation)
        if op.hidden and op not in owned:
            origin.structure.append(op)
    origin.structure += [op for node, op in shown.items() if op.region or node.kind in _STRUCTURE]
    for op in origin.nodes:
        graph._nodes[op.name] = graph._nodes.pop(op.name)  # In the file's order.
    graph._hidden += len(added) - len(shown)
    _IMPORTS.of(graph).append(origin)
    _place(graph, shown, placers, assembly.library.keeps_devices)


def _passing(assembly: Assembly, node: Node) -> Operation:
    """A node for one that regions make needless, such as a Switch. No imported node runs it."""
    graph, values = assembly.graph, assembly.values.get(node)
    if not values:
        translation.stand_in(assembly, node, [], UnsupportedError("It is part of a loop that cannot run"))
        return assembly.named[node]
    values = values[: 1 + (node.kind == "Switch")]
    with graph.building(region=values[0].op.region, controls=(), devices=()):
        op = graph.add("IdentityN", values, {}, assembly.name(node) + "/")
    op.device = node.proto.device if assembly.library.keeps_devices else ""
    for tensor in op.outputs:
        graph.prevent_feeding(tensor)
    return op


def _dress(op: Any, node: Node, inputs: list[Tensor], controls: list[Operation]) -> StoredOperation:
    op.__class__ = StoredOperation
    if (op.type, op.inputs, op.control_inputs) != (node.proto.op, inputs, controls):
        op.built = Built(op, op.type, op.inputs, op.control_inputs, op.arity)
        for tensor in inputs:
            if tensor not in op.inputs:
                tensor._consumers.append(op)
        op.type, op.inputs, op.control_inputs = node.proto.op, inputs, controls
    declared = () if op.op_def.missing else zip(op.outputs, translation.output_types(node))
    op.retyped = [i for i, (tensor, dtype) in enumerate(declared) if tensor.dtype is not dtype]
    proto = node.proto
    if op.built.type == op.type == "Const" and not op.op_def.missing:
        if op.attrs["value"].size > _MOST_COPIED:
            proto = protos.NodeDef(op="Const", attr={k: v for k, v in proto.attr.items() if k != "value"})
    op._serialized = proto.SerializeToString()
    return op


def _place(graph: Graph, shown: dict[Node, Any], placers: Sequence[Any], keeps_devices: bool) -> None:
    """Device functions see the file's nodes, and a node follows the one that it is colocated with."""
    if any(map(callable, placers)):
        with graph.building(devices=tuple(placers)):
            for node, op in shown.items():
                op.device = node.proto.device if keeps_devices else ""
                if not node.has("_class") or op.colocation_groups() == [f"loc:@{op.name}".encode()]:
                    graph._place(op)
                for part in op.parts:
                    part.device = devices.merged(op.device, part.device)
    if any(op.device for op in shown.values()):
        for node, op in shown.items():
            groups = op.colocation_groups() if node.has("_class") else ()
            found = [graph._nodes[group.decode().removeprefix("loc:@")].device for group in groups]
            if found:
                op._set_device(next(filter(None, found), ""))
