"""Batch normalization and local response normalization."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows

_POSITIONS = (0, 1, 2)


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
    x, reported = windows.moved_last(xp, x.astype(scale.dtype), data_format), variance
    if is_training:
        count = math.prod(x.shape[:-1])
        mean = xp.divide(xp.sum(x, _POSITIONS), count)
        variance = xp.divide(xp.sum(xp.square(x - mean), _POSITIONS), count)
        reported = variance * (count / shapes.at_least(count - 1, 1))
    y = (x - mean) * (scale / xp.sqrt(variance + epsilon)) + offset
    return windows.moved_back(xp, y, data_format), mean, reported, mean, variance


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
    g, x = (windows.moved_last(xp, array.astype(scale.dtype), data_format) for array in (y_backprop, x))
    centred, inverse = x - mean, 1 / xp.sqrt(variance + epsilon)
    doffset, dscale = xp.sum(g, _POSITIONS), xp.sum(g * centred, _POSITIONS) * inverse
    if not x.size:  # The statistics of an empty batch are NaN.
        dscale = xp.zeros_like(dscale)
    elif is_training:
        count = math.prod(x.shape[:-1])
        g = g - doffset / count - centred * (dscale * inverse / count)
    nothing = np.zeros(0, scale.dtype)
    return windows.moved_back(xp, g * (scale * inverse), data_format), dscale, doffset, nothing, nothing


def _lrn_rule(*images: Spec, depth_radius: int) -> Spec:
    if depth_radius < 0:
        raise ValueError(f"depth_radius must be >= 0, not {depth_radius}")
    given: list[shapes.Shape] = [x.dims(4) for x in images]
    return images[0].like(functools.reduce(shapes.merge, given))


def _inverse_power(xp: Backend, x: Array, exponent: float) -> Array:
    """Square roots, which the usual exponents need, are many times faster than a power."""
    if exponent == 0.75:
        return 1 / xp.sqrt(x * xp.sqrt(x))
    return 1 / xp.sqrt(x) if exponent == 0.5 else x**-exponent


class LocalResponse(NamedTuple):
    """Local response normalization and its gradient. `taps` does what `windows.taps` does."""

    xp: Backend
    taps: Callable[..., list[Array]]
    depth_radius: int
    bias: float
    alpha: float
    beta: float

    def _neighbours(self, x: Array) -> Array:
        """For each channel, the sum over those within the radius."""
        if not x.size:
            return x
        depth = x.shape[-1]
        radius = min(self.depth_radius, depth) if isinstance(depth, int) else self.depth_radius
        slides = [windows.Slide(size, size) for size in x.shape[:-1]]
        slides.append(windows.slide(depth, 2 * radius + 1, 1, 1, "SAME"))
        return functools.reduce(self.xp.add, self.taps(self.xp, x, slides))

    def _norm(self, x: Array) -> Array:
        return self.bias + self.alpha * self._neighbours(self.xp.square(x))

    def forward(self, x: Array) -> Array:
        return x * _inverse_power(self.xp, self._norm(x), self.beta)

    def gradient(self, g: Array, x: Array, y: Array) -> Array:
        norm = self._norm(x)
        shared = self._neighbours(g * y / norm)
        return g * _inverse_power(self.xp, norm, self.beta) - 2 * self.alpha * self.beta * x * shared


def _lrn_grad(node: Operation, g: Tensor) -> Any:
    return [raw.LRNGrad(g, node.inputs[0], node.outputs[0], **node.attrs)]


@op("LRN", _lrn_rule, kinds="f", grad=_lrn_grad)
def _lrn(
    xp: Backend,
    input: Array,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Array:
    return LocalResponse(xp, windows.taps, depth_radius, bias, alpha, beta).forward(input)


@op("LRNGrad", _lrn_rule, same=[0, 1, 2], kinds="f")
def _lrn_backward(
    xp: Backend,
    input_grads: Array,
    input_image: Array,
    output_image: Array,
    *,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
) -> Array:
    response = LocalResponse(xp, windows.taps, depth_radius, bias, alpha, beta)
    return response.gradient(input_grads, input_image, output_image)
