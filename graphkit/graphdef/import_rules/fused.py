"""Import rules for the ops that TensorFlow's graph optimizers leave behind."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import import_rule

_ACTIVATIONS = ("Relu", "Relu6", "Elu")


@import_rule("FusedPadConv2D")
def _pad_conv(
    x: Tensor, paddings: Tensor, filters: Tensor, *, mode: str, strides: Any, padding: str
) -> Tensor:
    return raw.Conv2D(raw.MirrorPad(x, paddings, mode=mode), filters, strides=strides, padding=padding)


@import_rule("FusedResizeAndPadConv2D")
def _resize_conv(x: Tensor, size: Tensor, *rest: Tensor, resize_align_corners: bool, **attrs: Any) -> Tensor:
    resized = raw.ResizeBilinear(x, size, align_corners=resize_align_corners)
    return _pad_conv(raw.Cast(resized, DstT=x.dtype), *rest, **attrs)


def _epilogue(y: Tensor, args: Sequence[Tensor], steps: Sequence[str], epsilon: float, layout: str) -> Tensor:
    if (steps[:1], len(args)) == (("BiasAdd",), 1):
        y = raw.BiasAdd(y, args[0], data_format=layout)
    elif (steps[:1], len(args)) == (("FusedBatchNorm",), 4):
        y = raw.FusedBatchNorm(y, *args, epsilon=epsilon, data_format=layout, is_training=False)[0]
    else:
        raise UnsupportedError(f"It fuses {list(steps)} with {len(args)} arguments")
    if not set(steps[1:]) <= set(_ACTIVATIONS):
        raise UnsupportedError(f"It fuses {list(steps)}")
    return _chain(y, op_names=steps[1:])


@import_rule("_FusedConv2D")
def _conv(x: Tensor, filters: Tensor, *args: Tensor, fused_ops: Any, epsilon: float, **attrs: Any) -> Tensor:
    return _epilogue(raw.Conv2D(x, filters, **attrs), args, fused_ops, epsilon, attrs["data_format"])


@import_rule("_FusedMatMul")
def _product(a: Tensor, b: Tensor, *args: Tensor, fused_ops: Any, epsilon: float, **attrs: Any) -> Tensor:
    return _epilogue(raw.MatMul(a, b, **attrs), args, fused_ops, epsilon, "NHWC")


@import_rule("_FusedBatchNormEx")
def _batch_norm(*inputs: Tensor, activation_mode: str, **attrs: Any) -> Any:
    if activation_mode not in ("Identity", "Relu"):
        raise UnsupportedError(f"Its activation is {activation_mode}")
    y, *statistics = raw.FusedBatchNormV3(*inputs[:5], **attrs)
    return [_chain(raw.AddN(y, *inputs[5:]), op_names=[activation_mode]), *statistics]


@import_rule("_UnaryOpsComposition")
def _chain(x: Tensor, *, op_names: Sequence[str]) -> Tensor:
    def apply(y: Tensor, name: str) -> Tensor:
        found = getattr(raw, name)(y)
        if not isinstance(found, Tensor) or not found.op.op_def.elementwise:
            raise UnsupportedError(f"{name} is not an elementwise op")
        return found

    return functools.reduce(apply, op_names, x)


def _places(of: str, among: str) -> Tensor:
    if sorted(of) != sorted(among) or len(set(of)) != 4:
        raise ValueError(f"{of} and {among} are not two orders of the same four axes")
    return constant([among.index(axis) for axis in of])


@import_rule("DataFormatDimMap")
def _map_axes(axes: Tensor, *, src_format: str, dst_format: str) -> Tensor:
    return raw.Cast(raw.GatherV2(_places(src_format, dst_format), axes % 4, 0), DstT=axes.dtype)


@import_rule("DataFormatVecPermute")
def _permute_sizes(sizes: Tensor, *, src_format: str, dst_format: str) -> Tensor:
    return raw.GatherV2(sizes, _places(dst_format, src_format), 0)
