"""The dtypes for which ONNX Runtime has kernels on a CPU. Others are computed in one of those."""

from __future__ import annotations

import numpy as np

from graphkit.backends.onnx.terms import Inexpressible
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

_SINGLE = (dtypes.float32,)
_FLOATS = (*_SINGLE, dtypes.float64)
_NUMBERS = (dtypes.int32, dtypes.int64, *_FLOATS)
_KERNELS = {
    kind: held
    for held, kinds in [
        (_SINGLE, "Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cosh Det Elu Erf LRN"),
        (_SINGLE, "GlobalAveragePool LeakyRelu Resize Selu Sinh Softplus Softsign Tan"),
        (_FLOATS, "BatchNormalization Ceil Cos DFT Exp Floor IsInf IsNaN Log LogSoftmax MaxPool Mod"),
        (_FLOATS, "DepthToSpace Reciprocal ReduceMean Relu Round Sigmoid Sin Softmax SpaceToDepth Sqrt Tanh"),
        (_NUMBERS, "Add Clip CumSum MatMul Mul Neg Pad Pow Range ReduceProd ReduceSum Sub"),
        ((*_NUMBERS, dtypes.string), "ScatterElements"),
        (_NUMBERS, "ArgMax ArgMin ReduceMax ReduceMin TopK"),
        ((*_NUMBERS, dtypes.uint64), "Abs Div Greater GreaterOrEqual Less LessOrEqual Max Min"),
        ((*_NUMBERS, dtypes.bool), "Equal"),
        ((*_NUMBERS, dtypes.string), "Tile Where"),
        ((dtypes.int64, *_FLOATS, dtypes.string), "Unique"),
    ]
    for kind in kinds.split()
}
_ORDERING = ("ArgMax", "ArgMin", "Clip", "MaxPool", "ReduceMax", "ReduceMin", "Relu", "TopK")


def computed_in(kind: str, dtype: DType) -> DType:
    """The first that holds every value, or else float32."""
    held = _KERNELS.get(kind, (dtype,))
    if dtype in held:
        return dtype
    if dtype is dtypes.uint64 and dtypes.int64 in held and kind not in _ORDERING:
        return dtypes.int64  # The bits come out the same.
    if dtype.kind not in "biuf" or dtype is dtypes.uint64:
        raise Inexpressible(f"of type {dtype.name}")
    return next((other for other in held if np.can_cast(dtype.numpy, other.numpy)), dtypes.float32)
