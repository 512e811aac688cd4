"""Routines for pools, batch normalization, softmax and the gradients of biases."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from graphkit.backends.native.routine import Call, window
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Sizes
from graphkit.ops.nn import pooling, softmax, windows

_LEAST_ELEMENTS = 1 << 12  # XLA merges a smaller reduction with the ops around it.
_LEAST_COLUMNS = 8  # Vectors run along the last axis.


def _last(x: Array, data_format: str) -> Sizes:
    return windows.to_last(x.shape, data_format[1] == "C")


def _max_pool(x: Array, *others: Array, data_format: str, **attrs: Any) -> Call | None:
    """With `others`, its gradient."""
    slides = windows.to_last(pooling.slides_over(x.shape, **attrs), data_format[1] == "C")
    batch, *space, channels = slides
    if channels != windows.Slide(channels.size, channels.size) or channels.size < _LEAST_COLUMNS:
        return None
    parameters = window(batch.size, channels.size, space)
    if not others:
        return Call("max_pool", parameters, (0,), (tuple(s.out for s in slides),), data_format, (0,))
    shapes = (_last(x, data_format),)
    return Call(
        "max_pool_gradient",
        parameters,
        (0, 2),
        shapes,
        data_format,
        (0, 2),
        has_epilogue=True,
        overwrites=False,
    )


def _matrix(shape: Sizes) -> tuple[int, int]:
    return math.prod(shape[:-1]), shape[-1]


def _batch_norm(
    x: Array, *vectors: Array, epsilon: float, data_format: str, is_training: bool, reserves: bool = False
) -> Call | None:
    shape = _last(x, data_format)
    rows, columns = _matrix(shape)
    if not is_training or columns < _LEAST_COLUMNS:
        return None

    def finish(xp: Backend, inputs: object, y: Array, mean: Array, variance: Array) -> Sequence[Array]:
        reported = xp.rounded(variance * (rows / max(rows - 1, 1)))
        return [y, mean, reported, mean, variance, *[np.zeros((), np.float32)] * reserves]

    shapes = shape, (columns,), (columns,)
    return Call(
        "batch_norm",
        (rows, columns, epsilon),
        (0, 1, 2),
        shapes,
        data_format,
        (0,),
        has_epilogue=True,
        finish=finish,
    )


def _batch_norm_gradient(
    g: Array, *others: Array, epsilon: float, data_format: str, is_training: bool
) -> Call | None:
    shape = _last(g, data_format)
    if shape[-1] < _LEAST_COLUMNS:
        return None
    parameters, shapes = (*_matrix(shape), epsilon, is_training), (shape, shape[-1:], shape[-1:])
    finish = lambda xp, inputs, *found: [*found, *[np.zeros(0, np.float32)] * 2]
    return Call(
        "batch_norm_gradient", parameters, (0, 1, 2, 3, 4), shapes, data_format, (0, 1), finish=finish
    )


def _is_large(x: Array, columns: int) -> bool:
    return x.size >= _LEAST_ELEMENTS and columns >= _LEAST_COLUMNS


def _sum_columns(x: Array, shape: Sizes) -> Call | None:
    """The sum to a shape, if that is over leading axes alone."""
    columns = math.prod(shape)
    kept = shape[next((i for i, size in enumerate(shape) if size > 1), 0) :]
    if not _is_large(x, columns) or x.shape[x.ndim - len(kept) :] != kept or x.size == columns:
        return None
    return Call("sum_columns", (x.size // columns, columns), (0,), (shape,))


def _softmax(use: Callable[..., Sequence[Array]], logits: Array, *labels: Array) -> Call | None:
    """`use(xp, *inputs, normalize)` gives the op's outputs."""
    if not _is_large(logits, logits.shape[-1]) or any(x.ndim > 1 and x.shape != logits.shape for x in labels):
        return None

    def finish(xp: Backend, inputs: Sequence[Array], y: Array, peak: Array, total: Array) -> Sequence[Array]:
        return use(xp, *inputs, lambda xp, logits: softmax.Rows(peak, y, xp.log(total)))

    shapes = logits.shape, *[(*logits.shape[:-1], 1)] * 2
    return Call("softmax", _matrix(logits.shape), (0,), shapes, finish=finish)


CHOOSERS: dict[str, Callable[..., Call | None]] = {
    **dict.fromkeys(("MaxPool", "MaxPool3D", "MaxPoolGrad", "MaxPool3DGrad"), _max_pool),
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2"), _batch_norm),
    "FusedBatchNormV3": partial(_batch_norm, reserves=True),
    "FusedBatchNormGrad": _batch_norm_gradient,
    "BiasAddGrad": lambda g, data_format: _sum_columns(g, g.shape[-1:]) if data_format == "NHWC" else None,
    "SumToShape": lambda x, shape: _sum_columns(x, tuple(shape.tolist())),
    "Softmax": partial(_softmax, lambda xp, logits, normalize: [normalize(xp, logits).softmax]),
    "LogSoftmax": partial(_softmax, lambda *args: [softmax.log_softmax(*args)]),
    "SoftmaxCrossEntropyWithLogits": partial(_softmax, softmax.cross_entropy),
    "SparseSoftmaxCrossEntropyWithLogits": partial(_softmax, softmax.sparse_cross_entropy),
}
