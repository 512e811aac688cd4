"""Transforms that fold scales, batch normalization, resizing, padding and dilation into convolutions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphkit.v1.tools.transforms.draft import (
    Draft,
    attribute,
    constant_node,
    data_inputs,
    invalid,
    new_node,
    node_name,
    transform,
    value_of,
)

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
# An op -> the positions of its mean, variance, offset and scale, and the name of its epsilon.
_BATCH_NORMS = {
    "BatchNormWithGlobalNormalization": ((1, 2, 3, 4), "variance_epsilon"),
    "FusedBatchNorm": ((3, 4, 2, 1), "epsilon"),
}
Uses = Mapping[str, int]


def _constant(draft: Draft, edge: str) -> Any:
    node = draft.maker(edge)
    return value_of(node) if node.op == "Const" else None


def _channels(draft: Draft, node: Any, uses: Uses) -> int | None:
    """The output channels of a convolution or product whose weights may be scaled."""
    if node.op not in (*_CONVOLUTIONS, "MatMul") or uses[node.name] > 1 or attribute(node, "transpose_b").b:
        return None
    if (weights := _constant(draft, node.input[1])) is None:
        return None
    return weights.shape[-1] * (weights.shape[2] if node.op == "DepthwiseConv2dNative" else 1)


def _replace_weights(draft: Draft, node: Any, weights: np.ndarray, uses: Uses) -> None:
    name = node_name(node.input[1])
    node.input[1] = draft.put(constant_node(name if uses[name] == 1 else draft.unused_name(name), weights))


def _scale(draft: Draft, node: Any, factors: np.ndarray, uses: Uses) -> None:
    weights = _constant(draft, node.input[1])
    scaled = weights.reshape(-1, len(factors)) * factors
    _replace_weights(draft, node, scaled.reshape(weights.shape).astype(weights.dtype), uses)


def _is_channels_last(node: Any) -> bool:
    return attribute(node, "data_format").s in (b"", b"NHWC")


def _renamed(node: Any, name: str) -> Any:
    twin = type(node)()
    twin.CopyFrom(node)
    twin.name = name
    return twin


@transform
def fold_batch_norms(draft: Draft) -> None:
    """Folds a product with a constant vector into the weights before it."""
    uses = draft.uses()
    for product in draft.of_type("Mul"):
        source, factors = draft.maker(product.input[0]), _constant(draft, product.input[1])
        if factors is None or not _is_channels_last(source) or not (count := _channels(draft, source, uses)):
            continue
        if factors.shape != (count,):
            raise invalid(f"'{product.name}' scales {count} channels by a constant of shape {factors.shape}")
        _scale(draft, source, factors, uses)
        draft.put(_renamed(source, product.name))
    draft.drop_orphans(uses)


def _affine(draft: Draft, norm: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The scale and offset of a batch normalization with fixed statistics."""
    positions, epsilon = _BATCH_NORMS[norm.op]
    mean, variance, offset, scale = found = [_constant(draft, norm.input[i]) for i in positions]
    if attribute(norm, "is_training").b or any(
        x is None or x.ndim != 1 or x.shape != mean.shape for x in found
    ):
        return None
    if norm.op != "FusedBatchNorm" and not attribute(norm, "scale_after_normalization").b:
        scale = 1
    factors = scale / np.sqrt(variance.astype(np.float64) + attribute(norm, epsilon).f)
    return factors, offset - mean * factors


def _fold_affine(draft: Draft, convolution: Any, factors: Any, offsets: Any, name: str, uses: Uses) -> str:
    _scale(draft, convolution, factors, uses)
    dtype = _constant(draft, convolution.input[1]).dtype
    bias = draft.add_constant(f"{convolution.name}_bn_offset", offsets.astype(dtype))
    return draft.put(new_node(name, "BiasAdd", [convolution.name, bias], convolution, "T data_format"))


def _parts(draft: Draft, node: Any, channels: int, uses: Uses) -> list[tuple[Any, slice]] | None:
    """The convolutions whose results a node rearranges or joins, each with its channels of the result."""
    if node.op not in ("BatchToSpaceND", "ConcatV2") or uses[node.name] > 1:
        return None
    *joined, last = data_inputs(node)
    parts = [draft.maker(edge) for edge in (joined if node.op == "ConcatV2" else joined[:1])]
    axis = _constant(draft, last) if node.op == "ConcatV2" else 0
    counts = [
        part.op in _CONVOLUTIONS and _is_channels_last(part) and _channels(draft, part, uses) or 0
        for part in parts
    ]
    if axis is None or not all(counts):
        return None
    if axis % 4 != 3:
        return [(part, slice(None)) for part in parts] if set(counts) == {channels} else None
    ends = np.cumsum(counts)
    return (
        [(p, slice(end - n, end)) for p, n, end in zip(parts, counts, ends)] if ends[-1] == channels else None
    )


def fold_normalizations(draft: Draft, through_joins: bool) -> None:
    uses = draft.uses()
    later_outputs = {
        node_name(edge)
        for node in draft.nodes.values()
        for edge in node.input
        if ":" in edge.removesuffix(":0")
    }
    for norm in draft.of_type(*_BATCH_NORMS):
        if norm.name in later_outputs or (affine := _affine(draft, norm)) is None:
            continue
        source, (factors, offsets) = draft.maker(norm.input[0]), affine
        if source.op in _CONVOLUTIONS and _is_channels_last(source) == _is_channels_last(norm):
            if _channels(draft, source, uses) == len(factors):
                _fold_affine(draft, source, factors, offsets, norm.name, uses)
        elif (
            through_joins and _is_channels_last(norm) and (parts := _parts(draft, source, len(factors), uses))
        ):
            joined = _renamed(source, norm.name)
            for i, (part, span) in enumerate(parts):
                name = f"{source.name}_bn_in{i}" if source.op == "ConcatV2" else f"{part.name}/biasadd"
                joined.input[i] = _fold_affine(
                    draft, part, factors[span], offsets[span], draft.unused_name(name), uses
                )
            draft.put(joined)
    draft.drop_orphans(uses)


@transform
def fold_old_batch_norms(draft: Draft) -> None:
    """As in TensorFlow 1.15, it leaves FusedBatchNormV3 alone."""
    fold_normalizations(draft, through_joins=True)


def _is_plain(convolution: Any) -> bool:
    return (
        _is_channels_last(convolution)
        and set(attribute(convolution, "dilations").list.i) <= {1}
        and attribute(convolution, "padding").s != b"EXPLICIT"
    )


def fuse_into_convolutions(draft: Draft, *patterns: str) -> None:
    """Each pattern is "resize", "pad" or "resize pad". The first that a convolution's input has is fused."""
    uses = draft.uses()
    for convolution in filter(_is_plain, draft.of_type("Conv2D")):
        before = draft.maker(convolution.input[0])
        pad = before if before.op == "MirrorPad" else None
        before = draft.maker(pad.input[0]) if pad else before
        resizes = before.op == "ResizeBilinear" and not attribute(before, "half_pixel_centers").b
        resizes = resizes and attribute(before, "T").type == attribute(convolution, "T").type
        present = {"resize": resizes and not pad, "pad": pad, "resize pad": resizes and pad}
        if (chosen := next((pattern for pattern in patterns if present[pattern]), None)) is None:
            continue
        edges = (
            pad.input[1]
            if pad
            else draft.add_constant(f"{convolution.name}_dummy_paddings", np.zeros((4, 2), np.int32))
        )
        op, inputs = (
            ("FusedPadConv2D", pad.input[:1])
            if pad and chosen == "pad"
            else ("FusedResizeAndPadConv2D", before.input[:2])
        )
        fused = new_node(
            convolution.name, op, [*inputs, edges, *convolution.input[1:]], convolution, "T strides padding"
        )
        fused.attr["mode"].s = attribute(pad, "mode").s if pad else b"REFLECT"
        if chosen != "pad":
            fused.attr["resize_align_corners"].b = attribute(before, "align_corners").b
        draft.put(fused)
    draft.drop_orphans(uses)


@transform
def fuse_resize_and_conv(draft: Draft) -> None:
    fuse_into_convolutions(draft, "resize")


@transform
def fuse_pad_and_conv(draft: Draft) -> None:
    fuse_into_convolutions(draft, "pad")


@transform
def fuse_resize_pad_and_conv(draft: Draft) -> None:
    fuse_into_convolutions(draft, "resize pad")


@transform
def flatten_atrous_conv(draft: Draft) -> None:
    """A convolution between SpaceToBatchND and BatchToSpaceND becomes one whose filter has gaps."""
    uses = draft.uses()
    for gather in draft.of_type("BatchToSpaceND"):
        convolution = draft.maker(gather.input[0])
        if convolution.op not in _CONVOLUTIONS or not _channels(draft, convolution, uses):
            continue
        spread = draft.maker(convolution.input[0])
        is_valid = attribute(convolution, "padding").s == b"VALID" and _is_plain(convolution)
        if (
            spread.op != "SpaceToBatchND"
            or not is_valid
            or set(attribute(convolution, "strides").list.i) != {1}
        ):
            continue
        rates, pads, again, crops = found = [
            _constant(draft, edge) for edge in (*spread.input[1:3], *gather.input[1:3])
        ]
        if any(x is None for x in found) or rates.shape != (2,) or not np.array_equal(rates, again):
            continue
        weights = _constant(draft, convolution.input[1])
        reach = (np.array(weights.shape[:2]) - 1) * rates
        margins = {b"VALID": np.zeros((2, 2)), b"SAME": np.stack([reach // 2, reach - reach // 2], 1)}
        for padding, margin in margins.items():
            if np.array_equal(pads - crops, margin):
                sparse = np.zeros((*(reach + 1), *weights.shape[2:]), weights.dtype)
                sparse[:: rates[0], :: rates[1]] = weights
                flat = _renamed(convolution, gather.name)
                flat.input[0], flat.attr["padding"].s = spread.input[0], padding
                flat.attr.pop("_output_shapes", None)
                _replace_weights(draft, flat, sparse, uses)
                draft.put(flat)
                break
    draft.drop_orphans(uses)
