"""Edges of images, and how alike two images are."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export
from graphkit.v1.image.colours import convert_image_dtype
from graphkit.v1.image.geometry import as_image
from graphkit.v1.tensors import arrays

_ROWS, _COLUMNS = -3, -2
_PIXELS = [-3, -2, -1]


def _along(x: Tensor, axis: int, start: int | None, stop: int | None, step: int | None = None) -> Tensor:
    return x[(..., slice(start, stop, step), *[slice(None)] * (-1 - axis))]


def _filtered(x: Tensor, axis: int, weights: Any) -> Tensor:
    """The correlation with a line of weights, where it fits."""
    terms = [_along(x, axis, i, i + 1 - len(weights) or None) * w for i, w in enumerate(weights) if w]
    return raw.AddN(*terms)


def _steps(x: Tensor, axis: int) -> Tensor:
    return _along(x, axis, 1, None) - _along(x, axis, None, -1)


@export("image.total_variation")
def total_variation(images: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "total_variation", [images]):
        images = as_image(images)
        down, across = (raw.Sum(abs(_steps(images, axis)), _PIXELS) for axis in (_ROWS, _COLUMNS))
        return down + across


def _batch(image: Any) -> Tensor:
    image = convert_to_tensor(image, name="image")
    image.spec.dims(4, "The images")
    return image


@export("image.image_gradients")
def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    image = _batch(image)
    down, across = (
        raw.Pad(_steps(image, axis), rules.replaced([[0, 0]] * 4, axis, [0, 1])) for axis in (_ROWS, _COLUMNS)
    )
    return down, across


@export("image.sobel_edges")
def sobel_edges(image: Any) -> Tensor:
    padded = arrays.pad(_batch(image), [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    edges = lambda across, along: _filtered(_filtered(padded, across, [-1, 0, 1]), along, [1, 2, 1])
    return raw.Pack(edges(_ROWS, _COLUMNS), edges(_COLUMNS, _ROWS), axis=-1)


def _comparable(a: Any, b: Any, max_val: Any) -> list[Tensor]:
    """Two images of one size and the top of their range, as float32."""
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    for image in (a, b):
        rules.require_rank(image.spec, 3, "An image")
    sizes = [image.spec.shape and image.spec.shape[-3:] for image in (a, b)]
    shapes.merge(*sizes)
    checks = []
    if not all(map(shapes.is_known, sizes)):
        first, second = arrays.shape(a), arrays.shape(b)
        same = raw.All(raw.Equal(first[-3:], second[-3:]), [0])
        checks.append(raw.Assert(same, "The images differ in size:", first, second, summarize=-1))
    with control_dependencies(checks):
        return [convert_image_dtype(x, dtypes.float32) for x in (a, b, arrays.cast(max_val, a.dtype))]


@export("image.psnr")
def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "PSNR", [a, b]):
        a, b, top = _comparable(a, b, max_val)
        return (2 * raw.Log(top) - raw.Log(raw.Mean(raw.SquaredDifference(a, b), _PIXELS))) * (
            10 / np.log(10)
        )


def _similarity(
    a: Tensor, b: Tensor, top: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """For each channel, the structural similarity, and its part that leaves out brightness."""
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / sigma) ** 2)
    weights = (bell / bell.sum()).tolist()
    blurred = lambda x: _filtered(_filtered(x, _ROWS, weights), _COLUMNS, weights)
    fits = raw.All(arrays.shape(a)[-3:-1] >= size, [0])
    with control_dependencies(
        [raw.Assert(fits, "The images are smaller than the filter:", arrays.shape(a), summarize=-1)]
    ):
        mean_a, mean_b = blurred(a), blurred(b)
    cross, squares = 2 * mean_a * mean_b, raw.Square(mean_a) + raw.Square(mean_b)
    c1, c2 = raw.Square(k1 * top), raw.Square(k2 * top)
    structure = (2 * blurred(a * b) - cross + c2) / (blurred(raw.Square(a) + raw.Square(b)) - squares + c2)
    whole = (cross + c1) / (squares + c1) * structure
    return raw.Mean(whole, [_ROWS, _COLUMNS]), raw.Mean(structure, [_ROWS, _COLUMNS])


@export("image.ssim")
def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    with name_scope(None, "SSIM", [img1, img2]):
        a, b, top = _comparable(img1, img2, max_val)
        return raw.Mean(_similarity(a, b, top, filter_size, filter_sigma, k1, k2)[0], [-1])


def _halved(x: Tensor) -> Tensor:
    """Means of 2 by 2 pixels; an odd last row or column stands alone."""
    for axis in (_ROWS, _COLUMNS):
        longer = raw.ConcatV2(x, _along(x, axis, -1, None), axis)
        x = (_along(x, axis, 0, None, 2) + _along(longer, axis, 1, None, 2)) / 2
    return x


@export("image.ssim_multiscale")
def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Any = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    with name_scope(None, "MS-SSIM", [img1, img2]):
        a, b, top = _comparable(img1, img2, max_val)
        scales = [_similarity(a, b, top, filter_size, filter_sigma, k1, k2)]
        for _ in power_factors[1:]:
            a, b = _halved(a), _halved(b)
            scales.append(_similarity(a, b, top, filter_size, filter_sigma, k1, k2))
        factors = raw.Pack(*[structure for _, structure in scales[:-1]], scales[-1][0], axis=-1)
        return raw.Mean(raw.Prod(raw.Relu(factors) ** power_factors, [-1]), [-1])
