"""Graphs, nodes, shapes and values as protobuf messages. The schemas load on first use."""

from __future__ import annotations

from typing import Any

from graphkit.graph.convert import constant, is_symbolic
from graphkit.graph.graph import Graph
from graphkit.graph.shapes import TensorShape, plain
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export


def _as_graph_def(self: Graph, from_version: int | None = None, add_shapes: bool = False) -> Any:
    """The whole graph. As in TensorFlow, `from_version` has no effect."""
    from graphkit.graphdef.writing import to_graph_def

    return to_graph_def(self, add_shapes)


def _node_def(self: Operation) -> Any:
    from graphkit.graphdef.writing import to_node_def

    return to_node_def(self)


def _as_proto(self: TensorShape) -> Any:
    from graphkit.formats.tensor_proto import shape_to_proto

    return shape_to_proto(plain(self))


def _versions(self: Graph) -> Any:
    from graphkit.graphdef.verbatim import versions

    return versions(self)


Graph.as_graph_def = _as_graph_def
Graph.graph_def_versions = property(_versions)  # type: ignore[attr-defined]
Operation.node_def = property(_node_def)
TensorShape.as_proto = _as_proto


@export("make_tensor_proto")
def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    from graphkit.formats import protos, tensor_proto

    if isinstance(values, protos.TensorProto):
        return values
    if is_symbolic(values):
        raise TypeError(f"Expected a value, not the tensor {values!r}")
    with Graph().as_default():
        attrs = constant(values, dtype, shape, verify_shape=verify_shape).op.attrs
    return tensor_proto.array_to_proto(attrs["value"], attrs["dtype"])


@export("make_ndarray")
def make_ndarray(tensor: Any) -> Any:
    from graphkit.formats.tensor_proto import array_from_proto

    array = array_from_proto(tensor)
    return array if array.flags.writeable else array.copy()
