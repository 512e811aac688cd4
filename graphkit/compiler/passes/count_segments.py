"""Keeps the rows of a sorted segment reduction on the device. The host looks at the ids alone.

Such an op runs on the host because its ids decide its shape. Given their count, it is an unsorted one.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.compiler.ir import Constant, Dim, Function, Node, TensorType, Value
from graphkit.compiler.primitives import lenient
from graphkit.compiler.rewrite import Rewriter, with_control
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array, OpDef, Runs, Spec
from graphkit.ops.segments import SORTED, require_sorted


def _sizes(xp: Any, ids: Array, *, power: float, dtype: DType, rank: int) -> tuple[Array, Array, Array]:
    require_sorted(xp, ids)
    lengths = np.bincount(ids).reshape(-1, *[1] * (rank - 1))
    return np.array(len(lengths)), np.maximum(lengths, 1) ** power, lengths > 0


def _sizes_rule(ids: Spec, *, dtype: DType, rank: int) -> list[Spec]:
    ids.dims(1, "segment_ids")
    column = (None, *[1] * (rank - 1))
    return [Spec(dtypes.int32, ()), Spec(dtype, column), Spec(dtypes.bool, column)]


SEGMENT_SIZES = OpDef("SegmentSizes", _sizes, _sizes_rule, runs=Runs.HOST)
"""The number of segments, and for each its length to a `power` and whether it has any rows."""


def count_segments(function: Function) -> Function:
    return _Counter().function(function) if any(map(_is_sorted, function.walk())) else function


def _is_sorted(node: Node) -> bool:
    return node.op.name in SORTED and node.outputs[0].dtype.is_floating and bool(node.outputs[0].type.shape)


class _Counter(Rewriter):
    def step(self, node: Node) -> None:
        if not _is_sorted(node):
            self.keep(with_control(self.rebound(node), count_segments))
            return
        (rows, *indices, ids), (result,) = self.values(node.inputs), node.outputs
        unsorted, power = SORTED[node.op.name]
        dtype, (first, *inner) = result.dtype, result.type.shape or ()
        if indices:
            axis, picked = Constant(np.array(0, np.int32), dtypes.int32), TensorType(dtype, (Dim(), *inner))
            rows = self.add(OPS["GatherV2"], [rows, *indices, axis], picked, node, {"batch_dims": 0})
        column = first, *[1] * len(inner)
        count, divisors, has_rows = sizes = tuple(
            Value(TensorType(*type)) for type in [(dtypes.int32, ()), (dtype, column), (dtypes.bool, column)]
        )
        attrs = {"power": power, "dtype": dtype, "rank": len(column)}
        self.keep(Node(SEGMENT_SIZES, (ids,), sizes, attrs, node.origin, after=node.after))
        found = self.add(lenient(OPS[unsorted]), [rows, ids, count], result.type, node)  # So it checks no id.
        if power:
            found = self.add(OPS["RealDiv"], [found, divisors], result.type, node)
        if unsorted.endswith(("Max", "Min")):
            zero = Constant(np.zeros((), dtype.numpy), dtype)
            found = self.add(OPS["SelectV2"], [has_rows, found, zero], result.type, node)
        self.keep(replace(node, op=OPS["Identity"], inputs=(found,), attrs={}))  # With its token and output.
