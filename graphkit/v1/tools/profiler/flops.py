"""Floating-point operations per node, counted as TensorFlow 1.15 counts them, and statistics of one's own."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from graphkit.graph import shapes
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export

_OPS = "python.framework.ops"
_registered: dict[tuple[str, str], Callable[[Graph, Any], OpStats]] = {}


class _Sizes:
    """A node's shapes by input, with the output's last. Raises ValueError for one that is not known."""

    def __init__(self, op: Operation, measured: Mapping[Tensor, shapes.Shape]) -> None:
        self.op, self._measured = op, measured

    def __getitem__(self, position: int) -> tuple[int, ...]:
        tensor = self.op.outputs[0] if position == _OUT else self.op.inputs[position]
        shape = self._measured.get(tensor, tensor.shape.plain)
        if shape is None or None in shape:
            raise ValueError(f"The shape of '{tensor.name}' is not fully known: {tensor.shape}")
        return shape

    def count(self, position: int) -> int:
        return math.prod(self[position])

    def window(self, name: str) -> int:
        if self.op.get_attr("data_format") != b"NHWC":
            raise ValueError(f"Operations of '{self.op.name}' are counted only for the format NHWC")
        return math.prod(self.op.get_attr(name))

    def convolution(self, filter_axes: int) -> int:
        return 2 * math.prod(self[1][:filter_axes]) * self.count(_OUT) if self.count(0) else 0

    def backprop(self, image: int, filters: int) -> int:
        return 2 * math.prod(self[image][:-1]) * self.count(filters) // self.window("strides")


_OUT = -1
_RULES: dict[str, Callable[[_Sizes], int]] = {
    "Reciprocal Square Log Neg AssignSub AssignAdd BiasAdd Mean": lambda n: n.count(0),
    "Rsqrt": lambda n: 2 * n.count(0),
    "Softmax": lambda n: 5 * n.count(0),
    "L2Loss": lambda n: 3 * n.count(0) - 1,
    "Add Sub Mul RealDiv Maximum Minimum Pow": lambda n: n.count(_OUT),
    "GreaterEqual Greater LessEqual Less Equal NotEqual": lambda n: n.count(_OUT),
    "SquaredDifference": lambda n: 2 * n.count(_OUT),
    "RsqrtGrad": lambda n: 4 * n.count(_OUT),
    "Sum ArgMax ArgMin BiasAddGrad": lambda n: n.count(0) - n.count(_OUT),
    "AddN": lambda n: n.count(0) * (len(n.op.inputs) - 1),
    "AvgPool MaxPool": lambda n: n.window("ksize") * n.count(_OUT),
    "AvgPoolGrad": lambda n: 2 * n.window("ksize") * n.count(1),
    "MaxPoolGrad": lambda n: (n.window("ksize") + 1) * n.count(1),
    "MatMul": lambda n: 2 * n[0][0 if n.op.get_attr("transpose_a") else 1] * n.count(_OUT),
    "BatchMatMul": lambda n: 2 * n[0][-1] * n.count(_OUT),
    "Conv2D Conv3D": lambda n: n.convolution(-1),
    "DepthwiseConv2dNative Dilation2D": lambda n: n.convolution(2),
    "Conv2DBackpropInput": lambda n: n.backprop(_OUT, 1),
    "Conv2DBackpropFilter": lambda n: n.backprop(0, _OUT),
}
_FLOPS = {op_type: rule for op_types, rule in _RULES.items() for op_type in op_types.split()}


def float_ops(op: Operation, measured: Mapping[Tensor, shapes.Shape]) -> int | None:
    """None for an op that is not counted. Raises ValueError where a shape is not known."""
    if op.type in _FLOPS:
        return _FLOPS[op.type](_Sizes(op, measured))
    own = _registered.get((op.type, "flops"))
    return own(op.graph, op.node_def).value if own else None


@export(f"{_OPS}.OpStats")
@dataclass
class OpStats:
    statistic_type: str
    value: Any = None

    def __iadd__(self, other: OpStats) -> OpStats:
        if other.statistic_type != self.statistic_type:
            raise ValueError(f"Cannot add {other.statistic_type} to {self.statistic_type}")
        if other.value is not None:
            self.value = (self.value or 0) + other.value
        return self


@export(f"{_OPS}.RegisterStatistics")
class RegisterStatistics:
    """A decorator for `function(graph, node_def)`, which gives an `OpStats`."""

    def __init__(self, op_type: str, statistic_type: str) -> None:
        if not all(isinstance(text, str) and "," not in text for text in (op_type, statistic_type)):
            raise TypeError(f"Expected two names without commas, not {op_type!r} and {statistic_type!r}")
        self._key = op_type, statistic_type

    def __call__(self, f: Callable[[Graph, Any], OpStats]) -> Callable[[Graph, Any], OpStats]:
        if self._key in _registered or (self._key[0] in _FLOPS and self._key[1] == "flops"):
            raise KeyError(f"The op {self._key[0]} already has a function for its {self._key[1]}")
        _registered[self._key] = f
        return f


@export(f"{_OPS}.get_stats_for_node_def")
def get_stats_for_node_def(graph: Graph, node: Any, statistic_type: str) -> OpStats:
    if own := _registered.get((node.op, statistic_type)):
        return own(graph, node)
    if statistic_type == "flops" and node.op in _FLOPS:
        return OpStats("flops", _FLOPS[node.op](_Sizes(graph.get_operation_by_name(node.name), {})))
    return OpStats(statistic_type)
