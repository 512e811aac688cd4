"""TF2's resizing: centred on half pixels, with more kernels and with antialiasing."""

from __future__ import annotations

from functools import partial
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.image import geometry, resampling
from graphkit.v1.tensors import arrays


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


def _resampled(images: Tensor, size: Tensor, method: str, antialias: bool) -> Tensor:
    if method == "area":
        return geometry.resize_area(images, size)
    if method == "nearest" or (method in ("bilinear", "bicubic") and not antialias):
        return geometry.RESIZERS[method](images, size, half_pixel_centers=True)
    kind = {"bilinear": "triangle", "bicubic": "keyscubic"}.get(method, method)
    if method not in vars(ResizeMethod).values():
        raise ValueError(f"There is no resize method {method!r}")
    scale = [arrays.to_float(size[i]) / arrays.to_float(arrays.sizes_of(images)[1 + i]) for i in range(2)]
    return resampling.scale_and_translate(images, size, scale, (0, 0), kernel_type=kind, antialias=antialias)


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
