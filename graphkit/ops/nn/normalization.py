"""Batch normalization and local response normalization."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.ir.backend import Backend
from graphkit.ir.build import raw
from graphkit.ir.registry import Array, Spec, op
from graphkit.ir.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows
from graphkit.ops.nn.forms import reductions


def _batch_norm_rule(x: Spec, *vectors: Spec, data_format: str, is_training: bool) -> list[Spec]:
    first = windows.is_channels_first(data_format, 4)
    *others, channels = windows.to_last(x.dims(4), first)
    for vector, what in zip(vectors[: 2 if is_training else 4], ("scale", "offset", "mean", "variance")):
        channels = rules.equal_size(
            channels, vector.dims(1, f"The {what}")[0], f"The channels of x and {what}"
        )
    return [x.like(windows.from_last([*others, channels], first))] + [vectors[0].like([channels])] * 4


def _batch_norm(
    xp: Backend,
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
) -> Any:
    """Gives y, the statistics for moving averages, and the statistics that were used."""
    axis = data_format.index("C")
    along = functools.partial(reductions.along, axis=axis, rank=4)
    x, reported = x.astype(scale.dtype), variance
    if is_training:
        count = x.size // max(scale.size, 1)
        mean = reductions.per_channel(xp, x, axis) / count
        variance = reductions.per_channel(xp, xp.square(x - along(mean)), axis) / count
        reported = variance * (count / max(count - 1, 1) if count else 1)
    y = (x - along(mean)) * along(scale / xp.sqrt(variance + epsilon)) + along(offset)
    return y, mean, reported, mean, variance


def _batch_norm_grad(node: Operation, g: Tensor | None, *others: Tensor | None) -> Any:
    x, scale, _, mean, variance = node.inputs
    training = node.attrs["is_training"]
    if training:
        mean, variance = node.outputs[3:5]
    g = raw.ZerosLike(node.outputs[0]) if g is None else g
    dx, dscale, doffset, _, _ = raw.FusedBatchNormGrad(g, x, scale, mean, variance, **node.attrs)
    if training and (others[2] is not None or others[3] is not None):
        dx += _through_statistics(node, *[raw.ZerosLike(mean) if d is None else d for d in others[2:4]])
    return [dx, dscale, doffset]


def _through_statistics(node: Operation, g_mean: Tensor, g_variance: Tensor) -> Tensor:
    """The gradient reads the batch's statistics, so a second derivative comes back through them."""
    mean = node.outputs[3]
    x = raw.Cast(node.inputs[0], DstT=mean.dtype)
    along = lambda vector: raw.Reshape(vector, [-1, 1, 1] if node.attrs["data_format"] == "NCHW" else [-1])
    count = raw.Cast(raw.Size(x) // raw.Size(mean), DstT=mean.dtype)
    dx = (along(g_mean) + 2 * along(g_variance) * (x - along(mean))) / count
    return raw.Cast(dx, DstT=node.inputs[0].dtype)


for _name in ("FusedBatchNorm", "FusedBatchNormV2"):
    op(_name, _batch_norm_rule, same=[1, 2, 3, 4], kinds="f", grad=_batch_norm_grad)(_batch_norm)


def _v3_rule(*inputs: Spec, data_format: str, is_training: bool) -> list[Spec]:
    return [
        *_batch_norm_rule(*inputs, data_format=data_format, is_training=is_training),
        inputs[1].like(None),
    ]


@op("FusedBatchNormV3", _v3_rule, same=[1, 2, 3, 4], kinds="f", grad=_batch_norm_grad)
def _batch_norm_v3(
    xp: Backend, *inputs: Array, epsilon: float = 0.0001, data_format: str = "NHWC", is_training: bool = True
) -> Any:
    found = _batch_norm(xp, *inputs, epsilon=epsilon, data_format=data_format, is_training=is_training)
    return *found, np.zeros(())


def _backward_rule(
    g: Spec, x: Spec, scale: Spec, mean: Spec, variance: Spec, *, data_format: str
) -> list[Spec]:
    x = x.like([rules.equal_size(a, b) for a, b in zip(g.dims(4), x.dims(4))])
    found = _batch_norm_rule(x, scale, scale, mean, variance, data_format=data_format, is_training=False)
    return [*found[:3], scale.like([0]), scale.like([0])]


@op("FusedBatchNormGrad", _backward_rule, same=[0, 1], kinds="f")
def _batch_norm_backward(
    xp: Backend,
    y_backprop: Array,
    x: Array,
    scale: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
) -> Any:
    axis = data_format.index("C")
    along = functools.partial(reductions.along, axis=axis, rank=4)
    g, centred = y_backprop.astype(scale.dtype), x.astype(scale.dtype) - along(mean)
    inverse = 1 / xp.sqrt(variance + epsilon)
    doffset = reductions.per_channel(xp, g, axis)
    dscale = reductions.per_channel(xp, g * centred, axis) * inverse
    if is_training and x.size:
        count = x.size // scale.size
        g = g - along(doffset / count) - centred * along(dscale * inverse / count)
    nothing = np.zeros(0, scale.dtype)
    return g * along(scale * inverse), dscale, doffset, nothing, nothing


def _lrn_rule(x: Spec, *, depth_radius: int) -> Spec:
    if depth_radius < 0:
        raise ValueError(f"depth_radius must be >= 0, not {depth_radius}")
    return x.like(x.dims(4))


@op("LRN", _lrn_rule, kinds="f")
def _lrn(
    xp: Backend,
    input: Array,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Array:
    if not input.size:
        return input
    depth = input.shape[-1]
    slides = [windows.Slide(size, size) for size in input.shape[:-1]]
    slides.append(windows.slide(depth, 2 * min(depth_radius, depth) + 1, 1, 1, "SAME"))
    energy = functools.reduce(xp.add, windows.taps(xp, xp.square(input), slides))
    return input * (bias + alpha * energy) ** -beta
