"""TF2's resizing: centred on half pixels, with more kernels and with antialiasing."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from graphkit.graph import folding
from graphkit.graph.build import raw
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.image import geometry
from graphkit.v1.tensors import arrays, linalg


@export("compat.v2.image.ResizeMethod")
class ResizeMethod:
    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def _lanczos(radius: float, x: Tensor) -> Tensor:
    wave = radius * raw.Sin(math.pi * x) * raw.Sin(math.pi * x / radius) / raw.Square(math.pi * x)
    return raw.SelectV2(x > 1e-3, wave, 1.0)


def _cubic(b: float, c: float, x: Tensor) -> Tensor:
    """Mitchell and Netravali's family."""
    near = ((12 - 9 * b - 6 * c) * x + (12 * b + 6 * c - 18)) * x * x + (6 - 2 * b)
    far = (((-b - 6 * c) * x + (6 * b + 30 * c)) * x - (12 * b + 48 * c)) * x + (8 * b + 24 * c)
    return raw.SelectV2(x < 1, near, far) / 6


# Each kernel's radius, and its weight at a distance within that.
_KERNELS: dict[str, tuple[float, Callable[[Tensor], Tensor]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, partial(_cubic, 0, 1 / 2)),
    "mitchellcubic": (2, partial(_cubic, 1 / 3, 1 / 3)),
    "lanczos3": (3, partial(_lanczos, 3)),
    "lanczos5": (5, partial(_lanczos, 5)),
    "gaussian": (1.5, lambda x: raw.Exp(-2 * x * x)),
}


def _weights(old: Any, new: Any, method: str, antialias: bool) -> Tensor:
    """The share of each old row in each new one."""
    radius, kernel = _KERNELS[method]
    step = 1 / (arrays.to_float(new) / arrays.to_float(old))
    centres = lambda count: arrays.to_float(arrays.range(count)) + 0.5
    distances = raw.Abs(centres(new)[:, None] * step - centres(old))
    if antialias:
        distances /= raw.Maximum(step, 1.0)
    weights = raw.SelectV2(distances < radius, kernel(distances), 0.0)
    return raw.DivNoNan(weights, raw.Sum(weights, 1, keep_dims=True))


def _resampled(images: Tensor, size: Tensor, method: str, antialias: bool) -> Tensor:
    if method == "area":
        return geometry.resize_area(images, size)
    if method == "nearest" or (method in ("bilinear", "bicubic") and not antialias):
        return geometry.RESIZERS[method](images, size, half_pixel_centers=True)
    if method not in _KERNELS:
        raise ValueError(f"There is no resize method {method!r}")
    rows, columns = (_weights(arrays.sizes_of(images)[1 + i], size[i], method, antialias) for i in range(2))
    result = linalg.einsum("nhwc,yh,xw->nyxc", arrays.to_float(images), rows, columns)
    result.set_shape([None, *(folding.constant_shape(size) or (None, None)), None])
    return result


def _resize(images: Tensor, size: Tensor, method: str, antialias: bool) -> Tensor:
    if images.spec.rank == 4:
        return _resampled(images, size, method, antialias)
    return raw.Squeeze(_resampled(raw.ExpandDims(images, 0), size, method, antialias), squeeze_dims=(0,))


@export("compat.v2.image.resize")
def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "resize", [images, size]):
        return _resize(*geometry.resize_operands(images, size, preserve_aspect_ratio), method, antialias)


@export("compat.v2.image.resize_with_pad")
def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    return geometry.fitted_and_padded(
        image, target_height, target_width, partial(_resize, method=method, antialias=antialias)
    )


@export("compat.v2.image.extract_glimpse")
def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    if noise not in ("uniform", "gaussian", "zero"):
        raise ValueError(f"noise must be 'uniform', 'gaussian' or 'zero', not {noise!r}")
    return geometry.glimpse(input, size, offsets, centered, normalized, noise, name)
