"""Import rules for resource-variable ops, older names of ops, and ops that are a few of graphkit's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import RENAMED, import_rule

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly


def _each(names: str, pattern: str, renamed: str) -> dict[str, str]:
    return {pattern.format(name): renamed.format(name) for name in names.split()}


_IDENTITIES = "ReadVariableOp Snapshot DeepCopy GuaranteeConst LoopCond NextIteration DebugGradientIdentity"
_ONCE_BATCHED = """
    Cholesky FFT FFT2D FFT3D IFFT IFFT2D IFFT3D MatrixBandPart MatrixDeterminant MatrixDiag MatrixDiagPart
    MatrixInverse MatrixSetDiag MatrixSolve MatrixTriangularSolve SelfAdjointEigV2 Svd
"""
_NOW_V2 = """
    HashTable InitializeTable InitializeTableFromTextFile LookupTableFind LookupTableSize LookupTableImport
    LookupTableExport LookupTableInsert MutableHashTable MutableHashTableOfTensors FIFOQueue PaddingFIFOQueue
    RandomShuffleQueue QueueClose QueueDequeue QueueDequeueMany QueueDequeueUpTo QueueEnqueue QueueEnqueueMany
    QueueSize QueueIsClosed TFRecordReader TextLineReader WholeFileReader FixedLengthRecordReader
    IdentityReader ReaderRead ReaderReadUpTo RandomPoisson
"""
RENAMED.update(
    dict.fromkeys(_IDENTITIES.split(), "Identity"),
    **_each("Assign AssignAdd AssignSub", "{}VariableOp", "{}"),
    **_each("Update Add Sub Mul Div Min Max NdUpdate NdAdd NdSub", "ResourceScatter{}", "Scatter{}"),
    **_each("GatherNd StridedSliceAssign", "Resource{}", "{}"),
    **_each(_ONCE_BATCHED, "Batch{}", "{}"),
    **_each(_NOW_V2, "{}", "{}V2"),
    PlaceholderV2="Placeholder",
    Variable="VariableV2",
    VarHandleOp="VariableV2",
    VarIsInitializedOp="IsVariableInitialized",
    VariableShape="Shape",
    ControlTrigger="NoOp",
    ParallelDynamicStitch="DynamicStitch",
    BiasAddV1="BiasAdd",
    SaveSlices="SaveV2",
    FusedBatchNormGradV2="FusedBatchNormGrad",
)


@import_rule("VarHandleOp")
def _handle(*, node: Node, assembly: Assembly) -> Any:
    """Handles with one shared name are one variable."""
    key = node.attrs["container"], node.attrs["shared_name"] or node.name
    first = assembly.library.variables.setdefault(key, node)
    return NotImplemented if first is node or first not in assembly.values else assembly.values[first][0]


@import_rule("Merge")
def _merge(*inputs: Tensor) -> Any:
    if len(inputs) > 1:
        raise UnsupportedError("Its inputs are not the two branches of one condition")
    return [inputs[0], constant(0)]


@import_rule("ResourceGather")
def _resource_gather(variable: Tensor, indices: Tensor, *, batch_dims: int) -> Tensor:
    return raw.GatherV2(variable, indices, batch_dims, batch_dims=batch_dims)


@import_rule("CountUpTo", "ResourceCountUpTo")
def _count_up_to(variable: Tensor, *, limit: int) -> Tensor:
    return raw.Sub(raw.IncrementBelow(variable, limit=limit), 1)


import_rule("Gather")(lambda params, indices: raw.GatherV2(params, indices, 0))
import_rule("Concat")(lambda axis, *values: raw.ConcatV2(*values, axis))
import_rule("ShapeN")(lambda *inputs, out_type: [raw.Shape(x, out_type=out_type) for x in inputs])
import_rule("TopK")(lambda x, *, k, sorted: raw.TopKV2(x, k, sorted=sorted))
import_rule("InTopK")(lambda x, targets, *, k: raw.InTopKV2(x, targets, constant(k, targets.dtype)))
import_rule("AccumulateNV2")(lambda *inputs, shape: raw.AddN(*inputs))
import_rule("Reverse")(lambda x, dims: raw.ReverseV2(x, raw.Reshape(raw.Where(dims), [-1])))
import_rule("SpaceToBatch")(lambda x, pads, *, block_size: raw.SpaceToBatchND(x, [block_size] * 2, pads))
import_rule("BatchToSpace")(lambda x, crops, *, block_size: raw.BatchToSpaceND(x, [block_size] * 2, crops))
import_rule("Empty")(lambda shape, *, dtype, init: raw.Fill(shape, constant(0, dtype)))
import_rule("FakeParam")(lambda *, dtype, shape: constant(0, dtype))
import_rule("Save")(lambda path, names, *xs: raw.SaveV2(path, names, raw.ZerosLike(names), *xs))
import_rule("NonMaxSuppression")(
    lambda *inputs, iou_threshold: raw.NonMaxSuppressionV2(*inputs, iou_threshold)
)
import_rule("SparseTensorDenseAdd")(
    lambda indices, values, shape, b: raw.TensorScatterAdd(b, indices, values)
)
import_rule("InplaceUpdate")(lambda x, rows, new: raw.TensorScatterUpdate(x, rows[:, None], new))
import_rule("InplaceAdd")(lambda x, rows, more: raw.TensorScatterAdd(x, rows[:, None], more))
import_rule("ParallelConcat")(lambda *rows, shape: raw.ConcatV2(*rows, 0))


@import_rule("Bucketize")
def _bucketize(x: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    dtype = x.dtype if x.dtype.is_floating else dtypes.float32
    passed = raw.Cast(x, DstT=dtype)[..., None] >= constant(list(boundaries), dtype)
    return raw.Sum(raw.Cast(passed, DstT=dtypes.int32), -1)


@import_rule("SparseFillEmptyRowsGrad")
def _fill_empty_rows_gradient(places: Tensor, g: Tensor) -> Any:
    kept = raw.GatherV2(g, places, 0)
    return [kept, raw.Sum(g, 0) - raw.Sum(kept, 0)]


@import_rule("SparseMatMul")
def _sparse_matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    a, b = (raw.Cast(x, DstT=dtypes.float32) for x in (a, b))
    return raw.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@import_rule("Restore", "RestoreSlice")
def _restore(path: Tensor, name: Tensor, *part: Tensor, dt: DType, preferred_shard: int) -> Tensor:
    texts = [raw.Reshape(text, [1]) for text in (name, part[0] if part else constant(""))]
    return raw.RestoreV2(path, *texts, dtypes=(dt,))


@import_rule("BatchNormWithGlobalNormalization")
def _global_normalization(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    beta: Tensor,
    gamma: Tensor,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Tensor:
    scale = raw.Rsqrt(raw.Add(variance, variance_epsilon))
    return raw.Add(
        raw.Mul(raw.Sub(x, mean), raw.Mul(scale, gamma) if scale_after_normalization else scale), beta
    )


@import_rule("FusedPadConv2D")
def _pad_conv(
    x: Tensor, paddings: Tensor, filters: Tensor, *, mode: str, strides: Any, padding: str
) -> Tensor:
    return raw.Conv2D(raw.MirrorPad(x, paddings, mode=mode), filters, strides=strides, padding=padding)


def _is(tensor: Tensor, value: int) -> bool:
    return tensor.op.type == "Const" and bool(np.all(tensor.op.attrs["value"] == value))


def _main_diagonal(op_type: str, operands: int, neutral: tuple[int, ...]) -> None:
    @import_rule(op_type + "V2")
    def rule(*inputs: Tensor) -> Tensor:
        if not all(_is(tensor, value) for tensor, value in zip(inputs[operands:], neutral)):
            raise UnsupportedError("It is for another diagonal than the main one")
        return getattr(raw, op_type)(*inputs[:operands])


_main_diagonal("MatrixDiag", 1, (0, -1, -1, 0))
_main_diagonal("MatrixDiagPart", 1, (0,))
_main_diagonal("MatrixSetDiag", 2, (0,))
