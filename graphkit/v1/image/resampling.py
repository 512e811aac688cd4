"""Scaling and shifting images by a weighted sum of the pixels around each place."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from graphkit.graph import folding
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.tensors import arrays, linalg


def _lanczos(radius: float, x: Tensor) -> Tensor:
    wave = radius * raw.Sin(math.pi * x) * raw.Sin(math.pi * x / radius) / raw.Square(math.pi * x)
    return raw.SelectV2(x > 1e-3, wave, 1.0)


def _cubic(b: float, c: float, x: Tensor) -> Tensor:
    """Mitchell and Netravali's family."""
    near = ((12 - 9 * b - 6 * c) * x + (12 * b + 6 * c - 18)) * x * x + (6 - 2 * b)
    far = (((-b - 6 * c) * x + (6 * b + 30 * c)) * x - (12 * b + 48 * c)) * x + (8 * b + 24 * c)
    return raw.SelectV2(x < 1, near, far) / 6


# Each kernel's radius, and its weight at a distance within that.
KERNELS: dict[str, tuple[float, Callable[[Tensor], Tensor]]] = {
    "box": (1, lambda x: (raw.Sign(0.5 - x) + 1) / 2),
    "triangle": (1, lambda x: 1 - x),
    "keyscubic": (2, partial(_cubic, 0, 1 / 2)),
    "mitchellcubic": (2, partial(_cubic, 1 / 3, 1 / 3)),
    "lanczos1": (1, partial(_lanczos, 1)),
    "lanczos3": (3, partial(_lanczos, 3)),
    "lanczos5": (5, partial(_lanczos, 5)),
    "gaussian": (1.5, lambda x: raw.Exp(-2 * x * x)),
}


def _weights(old: Any, new: Any, scale: Any, shift: Any, kind: str, antialias: bool) -> Tensor:
    """The share of each old row in each new one. A new row from outside the image has none."""
    (radius, kernel), step = KERNELS[kind], 1 / scale
    centres = lambda count: arrays.to_float(arrays.range(count)) + 0.5
    places = centres(new)[:, None] * step - shift * step
    distances = raw.Abs(places - centres(old))
    if antialias:
        distances /= raw.Maximum(step, 1.0)
    is_near = (distances < radius) & (places >= 0) & (places <= arrays.to_float(old))
    weights = raw.SelectV2(is_near, kernel(distances), 0.0)
    return raw.DivNoNan(weights, raw.Sum(weights, 1, keep_dims=True))


def scale_and_translate(
    images: Tensor, size: Tensor, scale: Any, translation: Any, *, kernel_type: str, antialias: bool
) -> Tensor:
    if kernel_type not in KERNELS:
        raise ValueError(f"There is no resampling kernel {kernel_type!r}")
    old = arrays.sizes_of(images, 4)[1:3]
    rows, columns = (
        _weights(old[i], size[i], scale[i], translation[i], kernel_type, antialias) for i in (0, 1)
    )
    result = linalg.einsum("nhwc,yh,xw->nyxc", arrays.to_float(images), rows, columns)
    result.set_shape([None, *(folding.constant_shape(size) or (None, None)), None])
    return result
