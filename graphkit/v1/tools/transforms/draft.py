"""A GraphDef that is being rewritten, and the registry of named transforms."""

from __future__ import annotations

import collections
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from graphkit.formats import protos, tensor_proto
from graphkit.graph import dtypes, errors
from graphkit.graph.dtypes import DType

Transform = TypeVar("Transform", bound=Callable[..., None])
TRANSFORMS: dict[str, Callable[..., None]] = {}
"""Each changes a `Draft`. Its keyword-only parameters are its options, parsed by their annotations."""
invalid = errors.InvalidArgumentError.of
_COLOCATED = b"loc:@"


def transform(function: Transform) -> Transform:
    TRANSFORMS[function.__name__] = function
    return function


def node_name(edge: str) -> str:
    return edge.lstrip("^").partition(":")[0]


def tensor_name(edge: str) -> str:
    return edge.removesuffix(":0")


def data_inputs(node: Any) -> list[str]:
    return [edge for edge in node.input if not edge.startswith("^")]


def attribute(node: Any, name: str) -> Any:
    """Reading `node.attr[name]` would add the attribute."""
    return node.attr[name] if name in node.attr else protos.AttrValue()


def value_of(node: Any) -> np.ndarray:
    return tensor_proto.array_from_proto(attribute(node, "value").tensor)


def constant_node(name: str, value: Any, dtype: DType | None = None) -> Any:
    node, tensor = protos.NodeDef(name=name, op="Const"), tensor_proto.array_to_proto(value, dtype)
    node.attr["dtype"].type = tensor.dtype
    node.attr["value"].tensor.CopyFrom(tensor)
    return node


def new_node(name: str, op: str, inputs: Iterable[str], like: Any = None, copied: str = "") -> Any:
    """A node with those of the attributes named in `copied` that another has."""
    node = protos.NodeDef(name=name, op=op, input=inputs)
    for key in copied.split():
        if key in like.attr:
            node.attr[key].CopyFrom(like.attr[key])
    return node


class Draft:
    def __init__(self, graph_def: Any, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> None:
        if not isinstance(graph_def, protos.GraphDef):
            raise TypeError(f"Expected a GraphDef, not {type(graph_def).__name__}")
        self._rest = protos.GraphDef(versions=graph_def.versions, library=graph_def.library)
        self.inputs, self.outputs = [*map(node_name, inputs)], [*map(node_name, outputs)]
        self.ends = {*self.inputs, *self.outputs}
        self.nodes: dict[str, Any] = {}
        for node in protos.GraphDef(node=graph_def.node).node:
            if self.nodes.setdefault(node.name, node) is not node:
                raise ValueError(f"Two nodes are named '{node.name}'")

    def graph_def(self) -> Any:
        result = protos.GraphDef(node=self.nodes.values())
        result.MergeFrom(self._rest)
        present = {_COLOCATED + name.encode() for name in self.nodes}
        for node in result.node:
            if (
                "_class" in node.attr
            ):  # TensorFlow refuses to import a node that is to lie with an absent one.
                groups = node.attr["_class"].list.s
                groups[:] = [group for group in groups if group in present]
                if not groups:
                    del node.attr["_class"]
        return result

    def check_edges(self) -> None:
        for node in self.nodes.values():
            for edge in node.input:
                self.maker(edge, node)

    def maker(self, edge: str, reader: Any = None) -> Any:
        if (name := node_name(edge)) not in self.nodes:
            raise ValueError(f"The graph has no node '{name}'" + (f", for '{reader.name}'" if reader else ""))
        return self.nodes[name]

    def of_type(self, *ops: str) -> list[Any]:
        return [node for node in self.nodes.values() if node.op in ops]

    def put(self, node: Any) -> str:
        """Add a node, or replace the one of its name."""
        self.nodes[node.name] = node
        return node.name

    def unused_name(self, stem: str) -> str:
        return self.unused_name(stem + "_") if stem in self.nodes else stem

    def add_constant(self, stem: str, value: Any, dtype: DType | None = None) -> str:
        return self.put(constant_node(self.unused_name(stem), value, dtype))

    def float_constants(self, least_size: int) -> list[tuple[Any, np.ndarray]]:
        number = dtypes.float32.as_datatype_enum
        found = [(n, value_of(n)) for n in self.of_type("Const") if attribute(n, "dtype").type == number]
        return [(node, value) for node, value in found if value.size >= max(least_size, 1)]

    def uses(self) -> collections.Counter[str]:
        """How often each node is read, or is an input or output."""
        edges = [edge for node in self.nodes.values() for edge in node.input]
        return collections.Counter([*self.ends, *map(node_name, edges)])

    def needed(self, stops: Collection[str] = ()) -> set[str]:
        """The nodes behind the outputs, up to and with `stops`."""
        found, pending = set(), list(self.outputs)
        while pending:
            node = self.maker(pending.pop())
            if node.name not in found:
                found.add(node.name)
                pending += () if node.name in stops else node.input
        return found

    def keep(self, names: Collection[str]) -> None:
        self.nodes = {name: node for name, node in self.nodes.items() if name in names}

    def drop_orphans(self, before: Mapping[str, int]) -> None:
        """Remove the nodes that had a use, and have none now."""
        uses = self.uses()
        pending = [name for name in self.nodes if before.get(name) and not uses[name]]
        while pending:
            for name in map(node_name, self.nodes.pop(pending.pop()).input):
                uses[name] -= 1
                pending += [name] * (name in self.nodes and not uses[name])

    def rewire(self, redirected: Callable[[str], str]) -> None:
        for node in self.nodes.values():
            edges = list(map(redirected, node.input))
            controls = dict.fromkeys(edge for edge in edges if edge.startswith("^"))
            node.input[:] = [*(edge for edge in edges if edge not in controls), *controls]

    def rename(self, names: Mapping[str, str]) -> None:
        """Make the edges from some nodes, and their colocation groups, those of other names."""
        self.rewire(lambda edge: edge.replace(old := node_name(edge), names.get(old, old), 1))
        for node in self.nodes.values():
            groups = attribute(node, "_class").list.s
            olds = [group.removeprefix(_COLOCATED).decode() for group in groups]
            groups[:] = [_COLOCATED + names.get(old, old).encode() for old in olds]
