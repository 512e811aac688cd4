"""Graphs, nodes, shapes and values as protobuf messages. The schemas load on first use."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.build import node
from graphkit.graph.convert import constant, is_symbolic
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph
from graphkit.graph.registry import OpDef
from graphkit.graph.shapes import TensorShape, plain
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1 import namespace
from graphkit.v1.api import export


def _as_graph_def(self: Graph, from_version: int | None = None, add_shapes: bool = False) -> Any:
    """The whole graph. As in TensorFlow, `from_version` has no effect."""
    from graphkit.graphdef.writing import to_graph_def

    return to_graph_def(self, add_shapes)


def _node_def(self: Operation) -> Any:
    from graphkit.graphdef.writing import to_node_def

    return to_node_def(self)


def _create_op(
    self: Graph,
    op_type: str,
    inputs: Sequence[Tensor],
    dtypes: Any = None,
    input_types: Any = None,
    name: str | None = None,
    attrs: Mapping[str, Any] | None = None,
    op_def: Any = None,
    compute_shapes: bool = True,
    compute_device: bool = True,
) -> Operation:
    """A node of one of TensorFlow's op types. Its attributes are `AttrValue` messages."""
    from graphkit.graphdef import attributes, signatures

    if strangers := [x for x in inputs if not isinstance(x, Tensor)]:
        raise TypeError(f"The inputs of a node must be tensors, not {strangers[0]!r} (at {user_line()})")
    described = signatures.signature(op_type)
    if described is None:
        raise ValueError(f"TensorFlow 1.15 has no op {op_type} (at {user_line()})")
    kinds = described.kinds
    given = {key: attributes.read(value, kinds[key]) for key, value in (attrs or {}).items() if key in kinds}
    with self.as_default(), contextlib.nullcontext() if compute_device else self.device(None):
        if op_type == "Const":
            return constant(given["value"], given["dtype"], name=name).op
        build = namespace.resolve(f"raw_ops.{op_type}")
        grouped, rest = [], list(inputs)
        for argument in described.inputs:
            count = argument.length(given) or len(inputs) - len(described.inputs) + 1
            if len(rest) < count:
                raise ValueError(f"{op_type} lacks its input '{argument.name}' (at {user_line()})")
            grouped.append(rest[0] if argument.repeats is None else rest[:count])
            del rest[:count]
        if rest:
            raise ValueError(f"{op_type} is given {len(rest)} inputs too many (at {user_line()})")
        keywords = {key: value for key, value in given.items() if key not in described.implied}
        results = nest.flatten(build(*grouped, name=name, **keywords))
        op = getattr(results[0], "op", results[0])
        return op if results in (op.outputs, [op]) else node("IdentityN", results, name or op_type)


def _described_attr(self: Operation, name: str) -> Any:
    """An attribute that TensorFlow's op of this type has, or None."""
    from graphkit.graphdef import attributes, signatures

    known = signatures.signature(self.type)
    if known is None or name not in known.kinds or self.regions:
        return None
    stored = self.node_def.attr
    if name not in stored and name not in self.attrs and name in known.defaults:
        attributes.write(stored[name], known.kinds[name], known.defaults[name])
    return attributes.as_python(stored[name]) if name in stored else None


def _field_of_op_def(field: str) -> property:
    def read(self: OpDef) -> Any:
        messages = namespace.resolve("python.framework.op_def_registry.get_registered_ops")()
        if self.name not in messages:
            raise UnsupportedError(f"{self.name} is graphkit's own op, and has no OpDef message")
        return getattr(messages[self.name], field)

    return property(read)


def _set_attr(self: Operation, attr_name: str, attr_value: Any) -> None:
    """Libraries mark nodes with attributes such as `_XlaCompile`, and read the marks again."""
    from graphkit.graphdef import attributes

    if not attr_name.startswith("_"):
        raise UnsupportedError(f"graphkit cannot change the attribute {attr_name} of '{self.name}'")
    if attr_name == "_gradient_op_type":
        self.gradient = attr_value.s.decode()
    self.hints = {**self.hints, attr_name: attributes.as_python(attr_value)}


def _as_proto(self: TensorShape) -> Any:
    from graphkit.formats.tensor_proto import shape_to_proto

    return shape_to_proto(plain(self))


def _versions(self: Graph) -> Any:
    from graphkit.graphdef.verbatim import versions

    return versions(self)


Graph.as_graph_def = _as_graph_def
Graph.create_op = _create_op  # type: ignore[attr-defined]
Graph.graph_def_versions = property(_versions)  # type: ignore[attr-defined]
Operation._set_attr = _set_attr  # type: ignore[attr-defined]
for _field in ("input_arg", "output_arg", "attr", "is_stateful"):
    setattr(OpDef, _field, _field_of_op_def(_field))
Operation._described_attr = _described_attr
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
