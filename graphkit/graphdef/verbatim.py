"""Chooses the imported nodes that an export writes as their file had them.

That is all of them, unless a later node uses what the file does not have: a gradient takes a hidden tensor,
or an assignment takes a handle as a variable. The nodes concerned are then written as graphkit built them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef import attributes
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.stored import StoredOperation, imports

PRODUCER = 134
"""The GraphDef version of TensorFlow 1.15."""


def versions(graph: Graph) -> Any:
    """As in TensorFlow, a graph is as old as the oldest that it imported."""
    stored = [origin.rest.versions for origin in imports(graph)]
    return protos.VersionDef(
        producer=min([PRODUCER, *[given.producer for given in stored]]),
        min_consumer=max([0, *[given.min_consumer for given in stored]]),
        bad_consumers=sorted({number for given in stored for number in given.bad_consumers}),
    )


class Choice:
    def __init__(self, graph: Graph) -> None:
        self.functions: dict[str, Any] = {}
        self.kept: set[Operation] = set()  # With their hidden parts, which are then not written.
        self.shown_as: dict[Tensor, Tensor] = {}
        self._groups: dict[Operation, Sequence[Operation]] = {}
        for origin in imports(graph):
            functions = {function.signature.name: function for function in origin.rest.library.function}
            if not origin.is_whole or any(self.functions.get(k, f) != f for k, f in functions.items()):
                continue
            self.functions |= functions
            inside = set(origin.structure)
            structure = [op for op in origin.structure if op.hidden]
            for op in origin.nodes:
                linked = (op, *op.control_inputs, *(tensor.op for tensor in op.inputs))
                if op in inside or any(other in inside and _is_internal(other) for other in linked):
                    structure += [op, *op.parts]
                else:
                    self._groups.update(dict.fromkeys(group := (op, *op.parts), group))
                self.shown_as.update({x.stands_for: x for x in op.outputs if x.stands_for is not None})
            self._groups.update(dict.fromkeys(structure, structure))
        self.kept = set(self._groups)
        pending = [op for op in graph._nodes.values() if op not in self.kept] if self.kept else []
        while pending:
            for other in self._needed_as_built(pending.pop()):
                if other in self.kept:
                    self.kept.difference_update(self._groups[other])
                    pending += self._groups[other]

    def _needed_as_built(self, op: Operation) -> Iterator[Operation]:
        """What cannot be written as its file had it, once this node is not."""
        for tensor in op.built.inputs:
            tensor = self.shown_as.get(tensor, tensor)
            if tensor.op.hidden or tensor.value_index in getattr(tensor.op, "retyped", ()):
                yield tensor.op
        yield from (other for other in op.built.control_inputs if other.hidden)
        for index in getattr(op, "retyped", ()):
            yield from op.outputs[index].consumers()


def _is_internal(op: Operation) -> bool:
    """Whether a node of the control flow gives what only the control flow may take."""
    return op.region is not None or op.type.removeprefix("Ref") in ("Switch", "Enter")


def node_def(op: StoredOperation, add_shapes: bool) -> Any:
    node, recorded = op.node_def, op.recorded_shapes()
    if op.type == "VarHandleOp" and op.origin.names.get(node.attr["shared_name"].s.decode()) == op.name:
        node.attr["shared_name"].s = op.name.encode()  # Two imports of one variable stay apart.
    is_inferred = op.region is None and signature(op.type) is not None and not _is_internal(op)
    if add_shapes and is_inferred and not op.retyped and op.type != "Merge":
        recorded = tuple(
            # TensorFlow refuses a shape that it would not infer, and infers odd ones for unused outputs.
            x.spec.shape if not i or x.consumers() else recorded[i] if i < len(recorded) else None
            for i, x in enumerate(op.outputs)
        )
    elif not (add_shapes or op.op_def.missing or (op.type == "Merge" and op.region is not None)):
        recorded = ()  # Only a loop variable and a missing op have shapes that an import cannot infer.
    if recorded:
        attributes.write(node.attr["_output_shapes"], "list(shape)", recorded)
    return node
