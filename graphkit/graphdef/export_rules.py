"""Export rules: graphkit's own ops in terms of TensorFlow's, so that an exported inference graph runs there.

Each takes a `Helpers`, the node and the names of its inputs, and gives the type, inputs and attributes of
the node to export, or None. A given input that is not among those is kept as a control input.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType, int32
from graphkit.graph.tensor import Operation, Tensor

Exported = tuple[str, list[str], dict[str, Any]] | None


class Helpers(Protocol):
    def __call__(self, op_type: str, *inputs: str, transparent: bool = False, **attrs: Any) -> str:
        """Export a further node. A transparent one is imported as its first input."""


def _constant(add: Helpers, value: Any, dtype: DType = int32) -> str:
    return add("Const", value=np.array(value, dtype.numpy), dtype=dtype)


_ITEM_INPUT = {"ListSet": 2, "ListUnstack": 1, "ListScatter": 2, "ListSplit": 1}


def _element_dtype(handle: Tensor) -> DType:
    """A list's element type, which only the ops that use it know."""
    seen, pending = {handle}, [handle]
    while pending:
        tensor = pending.pop()
        later = []
        region = tensor.op.region
        if region is not None and region.owner is not None and region.kind != "function":
            later += [out for result, out in zip(region.results, region.owner.outputs) if result is tensor]
        for op in (consumer.built for consumer in tensor._consumers):
            if "element_dtype" in op.attrs:
                return op.attrs["element_dtype"]
            if op.type in _ITEM_INPUT:
                return op.inputs[_ITEM_INPUT[op.type]].dtype
            if op.type == "Identity":
                later += op.outputs
            elif op.type == "While":
                later += [param for x, param in zip(op.inputs, op.attrs["body"].params) if x is tensor]
        pending += [found for found in later if found not in seen]
        seen.update(later)
    return dtypes.float32


def _reserve(add: Helpers, op: Operation, size: str) -> Exported:
    attrs = {"element_dtype": _element_dtype(op.outputs[0]), "shape_type": int32}
    return "TensorListReserve", [_constant(add, -1), size], attrs


def _grown(add: Helpers, handle: str, index: str) -> str:
    """The list, made long enough for an index."""
    needed = add("Add", index, _constant(add, 1), T=int32)
    size = add("Maximum", add("TensorListLength", handle), needed, T=int32)
    return add("TensorListResize", handle, size, transparent=True)


def _set(add: Helpers, op: Operation, handle: str, index: str, item: str) -> Exported:
    if op.attrs["accumulate"] or op.inputs[1].dtype != int32:
        return None
    inputs = [_grown(add, handle, index) if op.attrs["grows"] else handle, index, item]
    return "TensorListSetItem", inputs, {"element_dtype": op.inputs[2].dtype}


def _scatter(add: Helpers, op: Operation, handle: str, indices: str, rows: str) -> Exported:
    if op.attrs["accumulate"] or op.inputs[1].dtype != int32:
        return None
    return "TensorListScatterIntoExistingList", [handle, rows, indices], {"element_dtype": op.inputs[2].dtype}


def _unstack(add: Helpers, op: Operation, handle: str, rows: str) -> Exported:
    dtype, zero = op.inputs[1].dtype, _constant(add, 0)
    count = add("Gather", add("Shape", rows, T=dtype), zero, Tparams=int32, Tindices=int32)
    indices = add("Range", zero, count, _constant(add, 1))
    return "TensorListScatterIntoExistingList", [handle, rows, indices], {"element_dtype": dtype}


def _concat(add: Helpers, op: Operation, handle: str, row_shape: str) -> Exported:
    return "TensorListConcat", [handle], {"element_dtype": op.attrs["element_dtype"]}


def _matrix_transpose(add: Helpers, op: Operation, x: str) -> Exported:
    dtype, zero = op.inputs[0].dtype, _constant(add, 0)
    rank = add("Rank", x, T=dtype)
    leading = add("Range", zero, add("Sub", rank, _constant(add, 2), T=int32), _constant(add, 1))
    order = add("ConcatV2", leading, add("Sub", rank, _constant(add, [1, 2]), T=int32), zero, T=int32, N=2)
    return "Transpose", [x, order], {"T": dtype}


def _reader(op_type: str) -> Callable[..., Exported]:
    def rule(add: Helpers, op: Operation, *inputs: str) -> Exported:
        if any(tensor.dtype != int32 for tensor in op.inputs[1:]):
            return None
        return op_type, list(inputs), {"element_dtype": op.attrs["element_dtype"]}

    return rule


EXPORT_RULES: dict[str, Callable[..., Exported]] = {
    "ListReserve": _reserve,
    "ListSet": _set,
    "ListScatter": _scatter,
    "ListUnstack": _unstack,
    "ListGet": _reader("TensorListGetItem"),
    "ListStack": _reader("TensorListStack"),
    "ListGather": _reader("TensorListGather"),
    "ListConcat": _concat,
    "ListLength": lambda add, op, handle: ("TensorListLength", [handle], {}),
    "MatrixTranspose": _matrix_transpose,
    "Marker": lambda add, op: ("Const", [], {"value": np.array(True), "dtype": dtypes.bool}),
    "FromBranch": lambda add, op, *inputs: ("IdentityN", list(inputs), {"T": [x.dtype for x in op.inputs]}),
}
