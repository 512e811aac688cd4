"""A graph as TensorFlow's protobuf messages describe it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphkit.graph import upward
from graphkit.graph.tensor import Operation, Tensor


class Described:
    """The methods of `Graph` that give or take such messages."""

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        """The whole graph as a `GraphDef`. As in TensorFlow, `from_version` has no effect."""
        return upward.protos().as_graph_def(self, add_shapes)

    @property
    def graph_def_versions(self) -> Any:
        return upward.protos().graph_def_versions(self)

    def create_op(
        self,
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
        return upward.op_types().create_op(self, op_type, inputs, name, attrs, compute_device)

    @property
    def _c_graph(self) -> Described:
        """What stands for the graph in calls of TensorFlow's C API."""
        return self
