"""Import rules for resource-variable ops, older names of ops, and ops that are a few of graphkit's."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.import_rules.older import known
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import RENAMED, import_rule

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly


def _each(names: str, pattern: str, renamed: str) -> dict[str, str]:
    return {pattern.format(name): renamed.format(name) for name in names.split()}


_IDENTITIES = """
    ReadVariableOp Snapshot DeepCopy GuaranteeConst LoopCond NextIteration DebugGradientIdentity
    DebugGradientRefIdentity
"""
_ONCE_BATCHED = """
    Cholesky FFT FFT2D FFT3D IFFT IFFT2D IFFT3D MatrixBandPart MatrixDeterminant MatrixDiag MatrixDiagPart
    MatrixInverse MatrixSetDiag MatrixSolve MatrixTriangularSolve SelfAdjointEigV2 Svd
"""
_NOW_V2 = """
    HashTable InitializeTable InitializeTableFromTextFile LookupTableFind LookupTableSize LookupTableImport
    LookupTableExport LookupTableInsert MutableHashTable MutableHashTableOfTensors FIFOQueue PaddingFIFOQueue
    RandomShuffleQueue QueueClose QueueDequeue QueueDequeueMany QueueDequeueUpTo QueueEnqueue QueueEnqueueMany
    QueueSize QueueIsClosed TFRecordReader TextLineReader WholeFileReader FixedLengthRecordReader
    IdentityReader ReaderRead ReaderReadUpTo ReaderReset ReaderNumRecordsProduced ReaderNumWorkUnitsCompleted
    ReaderSerializeState ReaderRestoreState PriorityQueue RandomPoisson
"""
RENAMED.update(
    dict.fromkeys(_IDENTITIES.split(), "Identity"),
    **_each("Assign AssignAdd AssignSub", "{}VariableOp", "{}"),
    **_each("Update Add Sub Mul Div Min Max NdUpdate NdAdd NdSub", "ResourceScatter{}", "Scatter{}"),
    **_each("GatherNd StridedSliceAssign", "Resource{}", "{}"),
    **_each(_ONCE_BATCHED, "Batch{}", "{}"),
    **_each(_NOW_V2, "{}", "{}V2"),
    **_each(
        "ApplyGradient NumAccumulated SetGlobalStep TakeGradient", "Accumulator{}", "ResourceAccumulator{}"
    ),
    ConditionalAccumulator="ResourceConditionalAccumulator",
    GetSessionHandle="GetSessionHandleV2",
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


import_rule("ShapeN")(lambda *inputs, out_type: [raw.Shape(x, out_type=out_type) for x in inputs])
import_rule("AccumulateNV2")(lambda *inputs, shape: raw.AddN(*inputs))
import_rule("Empty")(lambda shape, *, dtype, init: raw.Fill(shape, constant([], dtype, ())))
import_rule("FakeParam")(lambda *, dtype, shape: constant(0, dtype))
import_rule("SparseTensorDenseAdd")(
    lambda indices, values, shape, b: raw.TensorScatterAdd(b, indices, values)
)
_wrapped = lambda rows, x: rows[:, None] % raw.Shape(x)[0]
import_rule("InplaceUpdate")(lambda x, rows, new: raw.TensorScatterUpdate(x, _wrapped(rows, x), new))
import_rule("InplaceAdd")(lambda x, rows, more: raw.TensorScatterAdd(x, _wrapped(rows, x), more))
import_rule("InplaceSub")(lambda x, rows, less: raw.TensorScatterSub(x, _wrapped(rows, x), less))
import_rule("NcclBroadcast")(lambda x, *, shape: x)
import_rule("ParallelConcat")(lambda *rows, shape: raw.ConcatV2(*rows, 0))


@import_rule("GatherV2")
def _chosen_queue(params: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Any:
    """`QueueBase.from_list` picks one of a stack of handles."""
    if params.dtype is not dtypes.resource or params.op.built.type != "Pack":
        return NotImplemented
    return raw.QueueSelect(indices, *params.op.built.inputs)


@import_rule("SparseFillEmptyRowsGrad")
def _fill_empty_rows_gradient(places: Tensor, g: Tensor) -> Any:
    kept = raw.GatherV2(g, places, 0)
    return [kept, raw.Sum(g, 0) - raw.Sum(kept, 0)]


@import_rule("SparseMatMul")
def _sparse_matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    a, b = (raw.Cast(x, DstT=dtypes.float32) for x in (a, b))
    return raw.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@import_rule("NcclReduce")
def _across_devices(*parts: Tensor, reduction: str) -> Tensor:
    combine = {"sum": raw.Add, "prod": raw.Mul, "min": raw.Minimum, "max": raw.Maximum}.get(reduction)
    if combine is None:
        raise ValueError(f"{reduction} is not a reduction")
    return functools.reduce(combine, parts)


@import_rule("NcclAllReduce")
def _on_each_device(own: Tensor, *, node: Node, assembly: Assembly) -> Tensor:
    if len(node.peers) != node.attrs["num_devices"]:
        raise UnsupportedError(f"The file has {len(node.peers)} of its {node.attrs['num_devices']} inputs")
    return _across_devices(*map(assembly.tensor, node.peers), reduction=node.attrs["reduction"])


@import_rule("CrossReplicaSum")
def _across_replicas(x: Tensor, groups: Tensor) -> Tensor:
    if np.size(known(groups, "assignment of groups")) > 1:
        raise UnsupportedError("It adds the values of several replicas")
    return x


def require_red(colour: Any) -> None:
    if colour is not None and list(colour) != [255, 0, 0, 255]:
        raise UnsupportedError("It shows pixels that are not finite in another colour than red")


@import_rule("ImageSummary")
def _image_summary(tag: Tensor, images: Tensor, *, bad_color: Any, max_images: int) -> Any:
    require_red(bad_color)
    return raw.ImageSummary(tag, images, max_images=max_images)


@import_rule("UnicodeDecode")
def _decode(text: Tensor, *, Tsplits: DType, **attrs: Any) -> Any:
    splits, characters, _ = raw.UnicodeDecodeWithOffsets(text, **attrs)
    return [raw.Cast(splits, DstT=Tsplits), characters]


@import_rule("UniqueWithCountsV2")
def _count_slices(x: Tensor, axis: Tensor, *, out_idx: DType) -> Any:
    distinct, places = raw.UniqueV2(x, axis, out_idx=out_idx)
    return [distinct, places, raw.UniqueWithCounts(places, out_idx=out_idx)[2]]


@import_rule("NthElement")
def _nth(x: Tensor, n: Tensor, *, reverse: bool) -> Tensor:
    return raw.TopKV2(x, n + 1 if reverse else raw.Shape(x)[-1] - n)[0][..., -1]


@import_rule("NearestNeighbors")
def _nearest(points: Tensor, centres: Tensor, count: Tensor) -> Any:
    squares = [raw.Sum(x * x, 1) for x in (points, centres)]
    closeness = 2 * raw.MatMul(points, centres, transpose_b=True) - squares[0][:, None] - squares[1]
    values, places = raw.TopKV2(
        closeness, raw.Minimum(raw.Cast(count, DstT=dtypes.int32), raw.Size(squares[1]))
    )
    return [raw.Cast(places, DstT=dtypes.int64), -values]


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
