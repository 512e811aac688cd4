"""Export rules: graphkit's own ops in terms of TensorFlow's, so that an exported inference graph runs there.

Each takes a `Helpers`, the node and the names of its inputs, and gives the type, inputs and attributes of
the node to export, or None. A given input that is not among those is kept as a control input.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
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


def _split(add: Helpers, op: Operation, handle: str, rows: str, lengths: str) -> Exported:
    attrs = {"element_dtype": op.inputs[1].dtype, "shape_type": int32}
    wide = add("Cast", lengths, SrcT=op.inputs[2].dtype, DstT=dtypes.int64)
    return "TensorListSplit", [rows, _constant(add, -1), wide], attrs


def _types(tensors: Sequence[Tensor]) -> list[DType]:
    return [tensor.dtype for tensor in tensors]


def _parse_example(add: Helpers, op: Operation, *inputs: str) -> Exported:
    sparse, dense = len(op.attrs["sparse_types"]), len(op.attrs["dense_shapes"])
    types = _types(op.outputs[3 * sparse :])
    return "ParseExample", list(inputs), {**op.attrs, "Nsparse": sparse, "Ndense": dense, "Tdense": types}


def _parse_sequence(add: Helpers, op: Operation, *inputs: str) -> Exported:
    lists = (
        "context_sparse_types",
        "context_dense_shapes",
        "feature_list_sparse_types",
        "feature_list_dense_types",
    )
    attrs = {"N" + name.rpartition("_")[0]: len(op.attrs[name]) for name in lists}
    types = _types(op.outputs[3 * attrs["Ncontext_sparse"] :][: attrs["Ncontext_dense"]])
    return "ParseSingleSequenceExample", list(inputs), {**op.attrs, **attrs, "Tcontext_dense": types}


def _cross(add: Helpers, op: Operation, *inputs: str) -> Exported:
    if op.attrs["hash_key"] is None:
        return None
    count = op.attrs["N"]
    sparse, dense = _types(op.inputs[count : 2 * count]), _types(op.inputs[3 * count :])
    is_hashed = op.attrs["hashed_output"]
    types = {"out_type": op.outputs[1].dtype, "internal_type": dtypes.int64 if is_hashed else dtypes.string}
    return "SparseCross", list(inputs), {**op.attrs, **types, "sparse_types": sparse, "dense_types": dense}


def _decode_image(add: Helpers, op: Operation, contents: str) -> Exported:
    """TensorFlow 1 has a decoder per format, and chooses by the first bytes."""
    dtype, channels, uint8, uint16 = op.attrs["dtype"], op.attrs["channels"], dtypes.uint8, dtypes.uint16

    def scaled(pixels: str, depth: DType = uint8) -> str:
        if depth is dtype:
            return pixels
        factor = 1 / np.iinfo(depth.numpy).max if dtype.is_floating else 256
        return add("Mul", add("Cast", pixels, SrcT=depth, DstT=dtype), _constant(add, factor, dtype), T=dtype)

    def gif(data: str) -> str:
        frames = add("DecodeGif", data)
        first = lambda: add("Gather", frames, _constant(add, 0), Tparams=uint8, Tindices=int32)
        return scaled(frames if op.attrs["expand_animations"] else first())

    def decoded(data: str, decoders: Sequence[tuple[bytes, Callable[[str], str]]]) -> str:
        if not decoders:
            return scaled(add("DecodeJpeg", data, channels=0 if channels == 4 else channels))
        (magic, decode), *others = decoders
        start = add("Substr", data, _constant(add, 0), _constant(add, len(magic)), T=int32)
        matches = add("Equal", start, _constant(add, magic, dtypes.string), T=dtypes.string)
        switch = add("Switch", data, matches, T=dtypes.string)
        return add("Merge", decoded(switch, others), decode(f"{switch}:1"), T=dtype, N=2)

    depth = uint8 if dtype is uint8 else uint16
    decoders = [
        (b"GIF", gif),
        (b"BM", lambda data: scaled(add("DecodeBmp", data, channels=channels))),
        (b"\x89PN", lambda data: scaled(add("DecodePng", data, channels=channels, dtype=depth), depth)),
    ]
    return "Identity", [decoded(contents, decoders)], {"T": dtype}


EXPORT_RULES: dict[str, Callable[..., Exported]] = {
    "ListReserve": _reserve,
    "ListSet": _set,
    "ListScatter": _scatter,
    "ListUnstack": _unstack,
    "ListGet": _reader("TensorListGetItem"),
    "ListStack": _reader("TensorListStack"),
    "ListGather": _reader("TensorListGather"),
    "ListConcat": _concat,
    "ListSplit": _split,
    "ParseExample": _parse_example,
    "ParseSingleSequenceExample": _parse_sequence,
    "SparseCross": _cross,
    "DecodeImage": _decode_image,
    "ListLength": lambda add, op, handle: ("TensorListLength", [handle], {}),
    "MatrixTranspose": _matrix_transpose,
    "Marker": lambda add, op: ("Const", [], {"value": np.array(True), "dtype": dtypes.bool}),
    "FromBranch": lambda add, op, *inputs: ("IdentityN", list(inputs), {"T": [x.dtype for x in op.inputs]}),
}
