"""Which of the executor's ops runs a node, and with which attributes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.backends.native import routines
from graphkit.backends.native.executor.tracing import TYPES
from graphkit.compiler.ir import Node, Type
from graphkit.compiler.native import ACTIVATIONS, NO_EPILOGUE, Epilogue
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

Choice = tuple[Any, ...]
"""The op's name, and then its attributes, which are numbers."""
_Chooser = Callable[[Node], Choice | None]

_NO_ARRAY = len(TYPES)
_COMBINATIONS = ("Update", "Add", "Sub", "Max", "Min")
_REDUCTIONS = ("Sum", "Mean", "Prod", "Max", "Min", "All", "Any")
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_PRODUCTS = {
    "MatMul": ("transpose_a", "transpose_b", 0),
    "BatchMatMul": ("adj_x", "adj_y", 1),
    "BatchMatMulV2": ("adj_x", "adj_y", 2),
}


def _type(dtype: DType) -> int:
    return TYPES.get(dtype.numpy, _NO_ARRAY)


def _as(name: str, *attrs: object) -> _Chooser:
    """A string names one of the node's attributes, which is false if it has none."""
    return lambda node: (name, *(node.attrs.get(a, False) if isinstance(a, str) else a for a in attrs))


def _typed(name: str, *attrs: object) -> _Chooser:
    """The first attribute is the type of the last output."""
    return lambda node: _as(name, _type(node.outputs[-1].dtype), *attrs)(node)


def _if(holds: Callable[[Node], object], chooser: _Chooser) -> _Chooser:
    return lambda node: chooser(node) if holds(node) else None


def _in_float32(node: Node) -> bool:
    return node.outputs[-1].dtype is dtypes.float32


def _of_floats(node: Node) -> bool:
    return node.inputs[0].dtype.is_floating


def _of_integers(node: Node) -> bool:
    return node.inputs[0].dtype in (dtypes.int32, dtypes.int64)


def _is_in_own_order(node: Node) -> bool:
    dtype, is_little = node.outputs[0].dtype, sys.byteorder == "little"
    return dtype.numpy in TYPES and dtype is not dtypes.bool and node.attrs["little_endian"] == is_little


def _declared(shape: Sequence[object] | None) -> list[object]:
    return [-1] if shape is None else [len(shape), *(n if isinstance(n, int) else -1 for n in shape)]


def _ensured(node: Node) -> Choice:
    return "EnsureShape", *_declared(node.attrs["shape"])


def _assigned(node: Node) -> Choice:
    variable: Type = node.inputs[0].type
    return "Assign", *_declared(variable.shape if node.attrs["validate_shape"] else None)


def _resized(name: str, is_bilinear: bool) -> _Chooser:
    return _as(name, is_bilinear, "align_corners", "half_pixel_centers")


def _cropped(node: Node) -> Choice | None:
    choice = node.op.name, node.attrs["method"] == "bilinear", node.attrs.get("extrapolation_value", 0)
    return choice if node.inputs[0].dtype is dtypes.float32 else None


def _resize_gradient(node: Node) -> Choice | None:
    is_bilinear = node.attrs["method"] == "Bilinear"
    is_known = is_bilinear or node.attrs["method"] == "NearestNeighbor"
    return _resized("ResizeGrad", is_bilinear)(node) if is_known and _in_float32(node) else None


_ON_ANY: dict[str, _Chooser] = {
    **dict.fromkeys(("Identity", "IdentityN", "StopGradient", "PreventGradient"), _as("Identity")),
    **{name: _as(name) for name in ("Assert", "ListReserve", "ListLength", "ListZerosLike", "ListAdd")},
    **{name: _as(name, "grows", "accumulate") for name in ("ListSet", "ListUnstack", "ListScatter")},
    "DecodeRaw": _if(_is_in_own_order, _typed("DecodeRaw")),
    **{name: _typed(name, "checked") for name in ("ListGet", "ListStack", "ListGather")},
}
_ON_STRINGS: dict[str, _Chooser] = {
    **{
        name: _as(name) for name in ("Reshape", "ExpandDims", "Transpose", "ReverseV2", "BroadcastTo", "Fill")
    },
    **{name: _as(name) for name in ("Slice", "Split", "SplitV")},
    **{name: _typed(name) for name in ("Shape", "Size", "Rank")},
    **dict.fromkeys(("EnsureShape", "PlaceholderWithDefault"), _ensured),
    "Pack": _if(lambda node: len(node.inputs) == 1, _as("Pack", "axis")),
    "Squeeze": lambda node: ("Squeeze", *node.attrs["squeeze_dims"]),
    "StridedSlice": _as("StridedSlice", *_MASKS),
    "Unpack": _as("Unpack", "axis"),
}
"""Those that copy nothing, and so serve for strings as well as for numbers."""
_PLAIN = (
    *("SliceGrad", "ConcatV2", "Tile", "Pad", "InvertPermutation", "GatherNd", "SumDuplicates", "SumToShape"),
    *("RandomUniformInt", "TopKV2"),
)
_FLOAT32 = (
    *("Softmax", "LogSoftmax", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"),
    *("RandomUniform", "RandomStandardNormal", "TruncatedNormal"),
)
_ON_ARRAYS: dict[str, _Chooser] = {
    **{name: _as(name) for name in _PLAIN},
    **{name: _if(_in_float32, _as(name)) for name in _FLOAT32},
    **_ON_STRINGS,
    **{name: _as("Reduce", i, "keep_dims") for i, name in enumerate(_REDUCTIONS)},
    **{f"Scatter{name}": _as("Scatter", i) for i, name in enumerate(_COMBINATIONS)},
    **{
        f"UnsortedSegment{name}": _as("UnsortedSegment", _COMBINATIONS.index(how))
        for name, how in (("Sum", "Add"), ("Max", "Max"), ("Min", "Min"))
    },
    **dict.fromkeys(("SegmentSum", "SparseSegmentSum"), _if(_of_floats, _as("SegmentSum", 0))),
    **dict.fromkeys(("SegmentMean", "SparseSegmentMean"), _if(_of_floats, _as("SegmentSum", 1))),
    "SparseSegmentSqrtN": _if(_of_floats, _as("SegmentSum", 0.5)),
    **dict.fromkeys(("NonMaxSuppressionV2", "NonMaxSuppressionV3"), _as("NonMaxSuppression")),
    "ArgMax": _typed("ArgMax", False),
    "ArgMin": _typed("ArgMax", True),
    "Assign": _assigned,
    "BiasAddGrad": lambda node: ("BiasAddGrad", 1 if node.attrs["data_format"] == "NCHW" else -1),
    **{
        name: _if(_in_float32, _as(name, "depth_radius", "bias", "alpha", "beta"))
        for name in ("LRN", "LRNGrad")
    },
    **dict.fromkeys(("CropAndResize", "CropAndResizeGradImage"), _cropped),
    "Cumprod": _as("Scan", True, "exclusive", "reverse"),
    "Cumsum": _as("Scan", False, "exclusive", "reverse"),
    "GatherV2": _if(lambda node: not node.attrs["batch_dims"], _as("GatherV2")),
    "Mean": _if(_of_floats, _as("Reduce", _REDUCTIONS.index("Mean"), "keep_dims")),
    "MirrorPad": lambda node: ("Pad", node.attrs["mode"] == "REFLECT"),
    "OneHot": _if(lambda node: node.attrs["axis"] == -1 and _of_integers(node), _as("OneHot")),
    "OnesLike": _as("FullLike", 1),
    "Pack": _as("Pack", "axis"),
    "PadV2": _as("Pad"),
    "Range": _if(_of_integers, _as("Range")),
    "ResizeArea": _if(
        lambda node: node.inputs[0].dtype is dtypes.float32, _as("ResizeArea", "align_corners")
    ),
    "ResizeBilinear": _resized("Resize", True),
    "ResizeGrad": _resize_gradient,
    "ResizeNearestNeighbor": _resized("Resize", False),
    "SparseTensorDenseMatMul": _as("SparseTensorDenseMatMul", "adjoint_a", "adjoint_b"),
    "Select": _if(lambda node: node.inputs[0].type.shape == (), _as("Choose")),
    "StridedSliceGrad": _as("StridedSliceGrad", *_MASKS),
    "Unique": _if(_of_integers, _typed("Unique")),
    "Unreduce": _as("Unreduce", "keep_dims", "average"),
    "Where": _if(lambda node: node.inputs[0].dtype is dtypes.bool, _as("Where")),
    "ZerosLike": _as("FullLike", 0),
}


def is_heavy(node: Node) -> bool:
    """Whether it is a product, or the kernels may have a routine for its shapes."""
    if not routines.covers(node.op) or node.op.name in _ON_ARRAYS:
        return False
    data = [value for i, value in enumerate(node.inputs) if i not in node.static_inputs]
    return all(value.dtype is dtypes.float32 for value in data)


def takes_epilogue(node: Node) -> bool:
    return is_heavy(node) and routines.has_epilogue(node.op)


def heavy(node: Node, keeps_layout: bool, epilogue: Epilogue = NO_EPILOGUE) -> Choice:
    """See src/executor/heavy.h."""
    attrs = *epilogue[:3], ACTIVATIONS.index(epilogue.activation), epilogue.slope, keeps_layout
    if node.op.name not in _PRODUCTS:
        return "Routine", *attrs, *node.static_inputs
    flip_a, flip_b, stacks = _PRODUCTS[node.op.name]
    return "MatMul", *attrs, node.attrs[flip_a], node.attrs[flip_b], stacks, node.op.rounds_factors


def light(node: Node) -> Choice | None:
    name = node.op.name
    if name in _ON_ANY:
        return _ON_ANY[name](node)
    skipped = node.op.state is not None  # The stream.
    values = (*node.inputs[skipped:], *node.outputs[skipped:])
    others = {value.dtype for value in values if value.dtype.numpy not in TYPES}
    chooser = (_ON_STRINGS if others else _ON_ARRAYS).get(name) if others <= {dtypes.string} else None
    return chooser and chooser(node)
