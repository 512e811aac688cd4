"""Graphs, nodes, shapes and values as protobuf messages. The schemas load on first use."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.convert import constant, is_symbolic
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph
from graphkit.graph.shapes import TensorShape, plain
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export


def as_graph_def(graph: Graph, add_shapes: bool) -> Any:
    from graphkit.graphdef.writing import to_graph_def

    return to_graph_def(graph, add_shapes)


def node_def(op: Operation) -> Any:
    from graphkit.graphdef.writing import to_node_def

    return to_node_def(op)


def described_attr(op: Operation, name: str) -> Any:
    """An attribute that TensorFlow's op of this type has, or None."""
    from graphkit.graphdef import attributes, signatures

    known = signatures.signature(op.type)
    if known is None or name not in known.kinds or op.regions:
        return None
    stored = op.node_def.attr
    if name not in stored and name not in op.attrs and name in known.defaults:
        attributes.write(stored[name], known.kinds[name], known.defaults[name])
    return attributes.as_python(stored[name]) if name in stored else None


def set_attr(op: Operation, attr_name: str, attr_value: Any) -> None:
    """Libraries mark nodes with attributes such as `_XlaCompile`, and read the marks again."""
    from graphkit.graphdef import attributes

    if not attr_name.startswith("_"):
        raise UnsupportedError(f"graphkit cannot change the attribute {attr_name} of '{op.name}'")
    if attr_name == "_gradient_op_type":
        op.gradient = attr_value.s.decode()
    op.hints = {**op.hints, attr_name: attributes.as_python(attr_value)}


def as_proto(shape: TensorShape) -> Any:
    from graphkit.formats.tensor_proto import shape_to_proto

    return shape_to_proto(plain(shape))


def graph_def_versions(graph: Graph) -> Any:
    from graphkit.graphdef.verbatim import versions

    return versions(graph)


@export("make_tensor_proto")
def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    from graphkit.formats import protos, tensor_proto

    if allow_broadcast and verify_shape:
        raise ValueError(f"Give allow_broadcast or verify_shape, not both (at {user_line()})")
    if isinstance(values, protos.TensorProto):
        return values
    if getattr(values, "is_eager", False):
        values = values.numpy()
    if is_symbolic(values):
        raise TypeError(f"Expected a value, not the tensor {values!r}")
    if allow_broadcast and shape is not None and np.shape(values) not in ((), (1,)):
        if np.size(values) != TensorShape(shape).num_elements():
            raise TypeError(
                f"Values of shape {np.shape(values)} neither fill the shape {shape} nor are one value "
                f"(at {user_line()})"
            )
    with Graph().as_default():
        attrs = constant(values, dtype, shape, verify_shape=verify_shape).op.attrs
    return tensor_proto.array_to_proto(attrs["value"], attrs["dtype"])


@export("make_ndarray")
def make_ndarray(tensor: Any) -> Any:
    from graphkit.formats.tensor_proto import array_from_proto

    array = array_from_proto(tensor)
    return array if array.flags.writeable else array.copy()
