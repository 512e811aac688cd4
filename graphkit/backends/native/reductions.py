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


def _pool(
    kernel: str, shape: Sizes, operands: tuple[int, ...], data_format: str, **attrs: Any
) -> Call | None:
    """`shape` is that of the pool's input."""
    slides = windows.to_last(pooling.slides_over(shape, **attrs), data_format[1] == "C")
    batch, *space, channels = slides
    if channels != windows.Slide(channels.size, channels.size) or not all(s.size and s.out for s in slides):
        return None
    is_gradient = kernel.endswith("gradient")
    floor = [pooling.has_floor(attrs["ksize"], data_format)] if kernel == "max_pool" else []
    return Call(
        kernel,
        (*window(batch.size, channels.size, space), *floor),
        operands,
        (tuple(s.size if is_gradient else s.out for s in slides),),
        data_format,
        operands,
        has_epilogue=kernel == "max_pool_gradient",
        overwrites=False,
        beats_xla=channels.size >= _LEAST_COLUMNS and kernel.startswith("max"),
    )


def _pools(suffix: str) -> dict[str, Callable[..., Call | None]]:
    return {
        f"MaxPool{suffix}": lambda x, **attrs: _pool("max_pool", x.shape, (0,), **attrs),
        f"MaxPool{suffix}Grad": lambda x, y, g, **attrs: _pool("max_pool_gradient", x.shape, (0, 2), **attrs),
        f"AvgPool{suffix}": lambda x, **attrs: _pool("average_pool", x.shape, (0,), **attrs),
        f"AvgPool{suffix}Grad": lambda sizes, g, **attrs: _pool(
            "average_pool_gradient", sizes.tolist(), (1,), **attrs
        ),
    }


def _matrix(shape: Sizes) -> tuple[int, int]:
    return math.prod(shape[:-1]), shape[-1]


def _batch_norm(
    x: Array, *vectors: Array, epsilon: float, data_format: str, is_training: bool, reserves: bool = False
) -> Call | None:
    shape = _last(x, data_format)
    rows, columns = _matrix(shape)
    return Call(
        "batch_norm",
        (rows, columns, epsilon, is_training),
        tuple(range(3 if is_training else 5)),
        (shape, *[(columns,)] * 3),
        data_format,
        (0,),
        has_epilogue=True,
        beats_xla=is_training and columns >= _LEAST_COLUMNS,
        results=(0, 1, 3, 1, 2, *[np.zeros((), np.float32)] * reserves),
    )


def _batch_norm_gradient(
    g: Array, *others: Array, epsilon: float, data_format: str, is_training: bool
) -> Call | None:
    shape = _last(g, data_format)
    return Call(
        "batch_norm_gradient",
        (*_matrix(shape), epsilon, is_training),
        (0, 1, 2, 3, 4),
        (shape, shape[-1:], shape[-1:]),
        data_format,
        (0, 1),
        beats_xla=shape[-1] >= _LEAST_COLUMNS,
        results=(0, 1, 2, *[np.zeros(0, np.float32)] * 2),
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
    **_pools(""),
    **_pools("3D"),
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
