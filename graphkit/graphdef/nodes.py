"""The nodes of a GraphDef or a FunctionDef, checked and linked to each other."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from graphkit.graph.dtypes import DType
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.graphdef import attributes, private_attributes
from graphkit.graphdef.signatures import MOST_OUTPUTS, Argument, signature

_VALID_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_.\-/>]*(?<!/)")
_EDGE = re.compile(r"([^:^]+)(?::(\d{1,9}))?")
EXPOSED = "_graphkit_exposed"
"""Marks a Merge of one input, which carries a tensor out of its branch."""
BOUND = "_Bound"
"""The type of a node that stands for a tensor from outside: a mapped input or a function's argument."""


class Edge(NamedTuple):
    node: Node
    output: int = 0


class Node:
    def __init__(self, name: str, kind: str, proto: Any = None) -> None:
        self.name, self.proto = name, proto
        self.kind = kind.removeprefix("Ref") if kind != "RefSelect" and signature(kind) else kind
        if kind.startswith("TensorArray") and signature(newest := kind.removesuffix("V2") + "V3"):
            self.kind = newest  # The older ones take the same inputs, with a string for a handle.
        self.signature = signature(kind)
        self.inputs: list[Edge] = []
        self.controls: list[Node] = []
        self.stored_controls = self.controls  # `structure` leaves out those that order nothing here.
        self.peers: list[Edge] = []  # Of a collective op: the input on each device.
        self.readers: list[tuple[Node, int]] = []  # Each node that takes an output, and at which position.
        # Filled in by `structure`.
        self.rank = -1
        self.frame: Any = None
        self.needs: list[Node] = []
        self.guards: tuple[Any, ...] = ()
        self.closes: Any = None
        self.certain: Edge | None = None  # Of a Merge: an input that no branch holds back.

    def __repr__(self) -> str:
        return f"node '{self.name}' ({self.kind})"

    @functools.cached_property
    def original(self) -> private_attributes.Original | None:
        try:
            return None if self.proto is None else private_attributes.read(self.proto)
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(
                f"The attribute {private_attributes.KEY} of {self} is damaged: {error}"
            ) from None

    @functools.cached_property
    def attrs(self) -> dict[str, Any]:
        """The attributes that TensorFlow 1.15 knows for this op, with defaults filled in."""
        if self.signature is None:
            return {}
        found, given = dict(self.signature.defaults), self.proto.attr
        for name, kind in self.signature.kinds.items():
            if name not in given:
                if name not in found:
                    raise ValueError(f"The attribute '{name}' is missing from {self}")
            elif given[name].HasField("placeholder"):
                raise UnsupportedError("A function with attributes of its own")
            else:
                try:
                    found[name] = attributes.read(given[name], kind)
                except (ValueError, TypeError, InvalidArgumentError) as error:
                    raise ValueError(f"The attribute '{name}' of {self} is not valid: {error}") from None
        return found

    @functools.cached_property
    def input_types(self) -> list[DType] | None:
        if self.signature is None:
            return None
        types = self.signature.input_types(self.attrs)
        if len(types) != len(self.inputs):
            raise ValueError(f"There are {len(self.inputs)} inputs to {self}, which takes {len(types)}")
        if self.attrs.get("N") == 0 and "N" in self.signature.implied and self.kind != "SparseCross":
            raise ValueError(f"The attribute 'N' of {self} is 0, but its list of inputs cannot be empty")
        return types

    def check(self) -> None:
        """Raise ValueError unless the inputs and attributes are those of the op, as later code assumes."""
        with contextlib.suppress(UnsupportedError):  # Such a node gets a stand-in.
            _ = self.input_types
        if self.original is not None:
            # An input that TensorFlow's op does not take is behind a control input.
            reachable = [True] * len(self.inputs) + [bool(control.inputs) for control in self.controls]
            if not all(0 <= i < len(reachable) and reachable[i] for i in self.original.inputs):
                raise ValueError(
                    f"The attribute {private_attributes.KEY} of {self} names an input that it lacks"
                )

    @property
    def is_first(self) -> bool:
        """Whether it needs no other node of its file."""
        return all(x.kind == BOUND for x in (*self.stored_controls, *(edge.node for edge in self.inputs)))

    def has(self, name: str) -> bool:
        return self.proto is not None and name in self.proto.attr

    def recorded_shapes(self) -> tuple[Any, ...]:
        if not self.has("_output_shapes"):
            return ()
        return attributes.read(self.proto.attr["_output_shapes"], "list(shape)")


def source(edge: Edge, *through: str) -> Edge:
    """The edge behind nodes of some kinds, each of which passes on its first input."""
    seen = set()
    while edge.node.kind in through and edge.node.inputs and edge not in seen:
        seen.add(edge)
        edge = edge.node.inputs[0]
    return edge


def split_name(text: str) -> tuple[str, int]:
    found = _EDGE.fullmatch(text)
    if found is None or int(found[2] or 0) >= MOST_OUTPUTS:
        raise ValueError(f"'{text[:200]}' is not the name of a tensor")
    return found[1], int(found[2] or 0)


def _declared(protos: Any) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for proto in protos:
        if not _VALID_NAME.fullmatch(proto.name) or not _VALID_NAME.fullmatch(proto.op):
            raise ValueError(f"A node cannot have the name {proto.name[:200]!r} and op {proto.op[:200]!r}")
        if proto.name in nodes:
            raise ValueError(f"Node '{proto.name}' is not unique")
        nodes[proto.name] = Node(proto.name, proto.op, proto)
    return nodes


def _link(nodes: Mapping[str, Node], edge: Callable[[str], Edge], control: Callable[[str], Node]) -> None:
    for node in nodes.values():
        for text in node.proto.input:
            try:
                if text.startswith("^"):
                    node.controls.append(control(text[1:]))
                else:
                    node.inputs.append(edge(text))
                    node.inputs[-1].node.readers.append((node, len(node.inputs) - 1))
            except KeyError:
                raise ValueError(f"Node '{node.name}': Unknown input node '{text[:200]}'") from None
    for node in nodes.values():
        node.check()
    groups: dict[str, list[Edge]] = {}
    for node in nodes.values():
        if node.kind == "NcclAllReduce":
            node.peers = groups.setdefault(node.attrs["shared_name"], [])
            node.peers += node.inputs


def of_graph(graph_def: Any, bound: Mapping[Any, Node]) -> dict[str, Node]:
    """`bound` replaces tensors, keyed by (node name, output), and control inputs, keyed by node name."""
    nodes = _declared(graph_def.node)

    def edge(text: str) -> Edge:
        name, output = key = split_name(text)
        return Edge(bound[key]) if key in bound else Edge(nodes[name], output)

    _link(nodes, edge, lambda name: bound.get(name) or nodes[name])
    return nodes


class Body(NamedTuple):
    nodes: list[Node]
    arguments: list[Node]
    results: list[Edge]
    effects: list[Node]


def of_function(function: Any, library: Mapping[str, Any]) -> Body:
    """In a function, an input is `argument` or `node:output_name:position`."""
    nodes = _declared(function.node_def)
    arguments = {argument.name: Node(argument.name, BOUND) for argument in function.signature.input_arg}

    def edge(text: str) -> Edge:
        name, *path = text.split(":")
        if not path:
            return Edge(arguments[name])
        node, position = nodes[name], split_name(f"{name}:{path[-1]}")[1] if path[1:] else 0
        outputs: list[Argument] = node.signature.outputs if node.signature else []
        if node.kind in library:
            return Edge(node, [arg.name for arg in library[node.kind].signature.output_arg].index(path[0]))
        for argument in outputs:
            if argument.name == path[0]:
                break
            position += argument.length(node.attrs) or 0
        return Edge(node, position)

    _link(nodes, edge, lambda name: nodes.get(name) or arguments[name])
    try:
        results = [edge(function.ret.get(output.name, "")) for output in function.signature.output_arg]
        effects = [nodes[name] for _, name in sorted(function.control_ret.items())]
    except KeyError as error:
        raise ValueError(f"The function {function.signature.name} returns the unknown node {error}") from None
    return Body(list(nodes.values()), list(arguments.values()), results, effects)
