"""Import rules for ops that later ones replaced, mostly by taking an attribute as an input."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import control_dependencies
from graphkit.graph.tensor import Tensor, variable_written
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import RENAMED, import_rule

RENAMED.update(SparseFeatureCrossV2="SparseCross", MutableDenseHashTable="MutableDenseHashTableV2")
RENAMED.update(TemporaryVariable="VariableV2", ScatterNdNonAliasingAdd="TensorScatterAdd")
RENAMED.update(FakeQueue="Identity", ThreadUnsafeUnigramCandidateSampler="LearnedUnigramCandidateSampler")


def known(tensor: Tensor, what: str) -> Any:
    """The value of an input that graphkit's op takes as an attribute."""
    if (value := folding.constant_value(tensor)) is None:
        raise UnsupportedError(f"Its {what} is not a constant")
    return value.tolist()


import_rule("Gather")(lambda params, indices: raw.GatherV2(params, indices, 0))
import_rule("Concat")(lambda axis, *values: raw.ConcatV2(*values, axis))
import_rule("TopK")(lambda x, *, k, sorted: raw.TopKV2(x, k, sorted=sorted))
import_rule("InTopK")(lambda x, targets, *, k: raw.InTopKV2(x, targets, constant(k, targets.dtype)))
import_rule("Reverse")(lambda x, dims: raw.ReverseV2(x, raw.Reshape(raw.Where(dims), [-1])))
import_rule("SpaceToBatch")(lambda x, pads, *, block_size: raw.SpaceToBatchND(x, [block_size] * 2, pads))
import_rule("BatchToSpace")(lambda x, crops, *, block_size: raw.BatchToSpaceND(x, [block_size] * 2, crops))
import_rule("Save")(lambda path, names, *xs: raw.SaveV2(path, names, raw.ZerosLike(names), *xs))
import_rule("NonMaxSuppression")(
    lambda *inputs, iou_threshold: raw.NonMaxSuppressionV2(*inputs, iou_threshold)
)
import_rule("AudioSummary")(
    lambda tag, x, *, sample_rate, max_outputs: raw.AudioSummaryV2(
        tag, x, sample_rate, max_outputs=max_outputs
    )
)
import_rule("TensorSummary")(lambda x, *, node: raw.TensorSummaryV2(node.name, x, ""))
import_rule("SampleDistortedBoundingBox")(
    lambda *inputs, min_object_covered, **attrs: raw.SampleDistortedBoundingBoxV2(
        *inputs, min_object_covered, **attrs
    )
)
import_rule("Conv3DBackpropInput")(
    lambda x, filters, g, **attrs: raw.Conv3DBackpropInputV2(raw.Shape(x), filters, g, **attrs)
)
import_rule("Conv3DBackpropFilter")(
    lambda x, filters, g, **attrs: raw.Conv3DBackpropFilterV2(x, raw.Shape(filters), g, **attrs)
)
import_rule("QuantizeAndDequantize")(
    lambda x, *, input_min, input_max, **attrs: raw.QuantizeAndDequantizeV2(x, input_min, input_max, **attrs)
)
import_rule("QuantizeAndDequantizeV3")(
    lambda *inputs, **attrs: raw.QuantizeAndDequantizeV2(
        *inputs[:3], num_bits=known(inputs[3], "number of bits"), **attrs
    )
)


@import_rule("Restore", "RestoreSlice")
def _restore(path: Tensor, name: Tensor, *part: Tensor, dt: DType, preferred_shard: int) -> Tensor:
    texts = [raw.Reshape(text, [1]) for text in (name, part[0] if part else constant(""))]
    return raw.RestoreV2(path, *texts, dtypes=(dt,))


@import_rule("BatchNormWithGlobalNormalization")
def global_normalization(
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


@import_rule("AdjustContrast")
def _adjust_contrast(images: Tensor, factor: Tensor, lowest: Tensor, highest: Tensor) -> Tensor:
    images = raw.Cast(images, DstT=dtypes.float32)
    mean = raw.Mean(images, [-3, -2], keep_dims=True)
    return raw.Maximum(raw.Minimum((images - mean) * factor + mean, highest), lowest)


@import_rule("SelfAdjointEig", "BatchSelfAdjointEig")
def _eigen_rows(x: Tensor) -> Tensor:
    """One matrix: the eigenvalues, then the eigenvectors."""
    values, vectors = raw.SelfAdjointEigV2(x)
    return raw.ConcatV2(raw.ExpandDims(values, -2), vectors, -2)


@import_rule("RandomCrop")
def _random_crop(image: Tensor, size: Tensor, *, seed: int, seed2: int) -> Tensor:
    size = raw.Cast(size, DstT=dtypes.int32)
    draws = raw.RandomUniformInt([2], 0, dtypes.int32.max, seed=seed, seed2=seed2)
    corner = draws % (raw.Shape(image)[:2] - size + 1)
    return raw.Slice(image, raw.ConcatV2(corner, [0], 0), raw.ConcatV2(size, [-1], 0))


@import_rule("DestroyTemporaryVariable")
def _final_value(ref: Tensor) -> Tensor:
    """The value after the writes that this node waits for, which may be later than `ref`."""
    if (variable := variable_written(ref)) is None:
        raise ValueError(f"'{ref.name}' is not a variable")
    with control_dependencies([ref.op]):
        return raw.Identity(variable)


@import_rule("SparseFeatureCross")
def _cross(*inputs: Tensor, N: int, hashed_output: bool, num_buckets: int) -> Any:
    return raw.SparseCross(*inputs, N=N, hashed_output=hashed_output, num_buckets=num_buckets, hash_key=None)


@import_rule("AddSparseToTensorsMap", "AddManySparseToTensorsMap")
def _add_sparse(*parts: Tensor, node: Node) -> Tensor:
    """The node that takes them out knows the map by this node's name in the file."""
    return getattr(raw, node.kind)(*parts, shared_name=node.attrs["shared_name"] or node.name)
