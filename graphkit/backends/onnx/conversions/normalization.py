"""Normalizations, softmax and cross entropies."""

from __future__ import annotations

import functools
import operator

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.conversions.blocks import taps
from graphkit.backends.onnx.conversions.windows import in_channels_first
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Term

convert_all(
    {
        "Softmax": lambda g, x: g.Softmax(x, axis=-1),
        "LogSoftmax": lambda g, x: g.LogSoftmax(x, axis=-1),
        "L2Loss": lambda g, x: g.reduce("Sum", x * x) / 2,
    }
)


@converts("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _batch_norm(
    g: Builder, x: Term, *statistics: Term, epsilon: float, data_format: str, is_training: bool
) -> list[Term]:
    scale, offset, mean, variance = statistics
    x, reported = x.to(scale.dtype).shaped((None,) * 4), variance
    if is_training:
        axes = [axis for axis, letter in enumerate(data_format) if letter != "C"]
        count = g.index(product(g.size(x, axis) for axis in axes)).to(x.dtype)
        mean = g.reduce("Sum", x, *axes) / count
        centred = x - g.trailing(mean, 2 * (data_format == "NCHW"))
        variance = g.reduce("Sum", centred * centred, *axes) / count
        reported = variance * (count / g.Max(count - 1, 1))
    normalize = lambda x: g.BatchNormalization(x, scale, offset, mean, variance, epsilon=float(epsilon))
    return [in_channels_first(x, data_format, normalize), mean, reported, mean, variance, g.index(0)][
        : len(g.results)
    ]


@converts("LRN")
def _local_response(
    g: Builder, x: Term, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Term:
    size = 2 * depth_radius + 1
    if alpha > 0 and beta > 0:  # ONNX Runtime takes no others.
        attrs = {"size": size, "alpha": float(alpha * size), "beta": float(beta), "bias": float(bias)}
        return in_channels_first(x, "NHWC", lambda x: g.LRN(x, **attrs))
    squares = taps(g, x * x, (1, 1, 1, size), (1,) * 4, (1,) * 4, "SAME", 0)
    return x * g.Pow(bias + alpha * functools.reduce(operator.add, squares), g.constant(-beta, x.dtype))


@converts("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(g: Builder, logits: Term, labels: Term) -> list[Term]:
    logs = g.LogSoftmax(g.Expand(logits, g.Shape(labels)), axis=-1)
    return [g.reduce("Sum", labels * -logs, -1), g.Exp(logs) - labels]


@converts("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(g: Builder, logits: Term, labels: Term) -> list[Term]:
    logs, column = g.LogSoftmax(logits, axis=-1), g.trailing(g.unwrapped(labels), 1)
    chosen = g.Equal(column, g.arange(g.size(logits, 1))).to(logits.dtype)
    return [-g.Squeeze(g.GatherElements(logs, column, axis=1), [1]), g.Exp(logs) - chosen]
