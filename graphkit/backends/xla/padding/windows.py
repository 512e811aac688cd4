"""Convolutions, pools, batch normalization and resizing, for batches and images of any size.

Where a window's first place lies depends on an image's real size. So the image is moved there and filled
around, and the op then runs without padding of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.reductions import divided
from graphkit.backends.xla.padding.site import Padded, Site, Size, padded, require
from graphkit.graph.registry import Array
from graphkit.ops.cropping import Cells
from graphkit.ops.nn import windows
from graphkit.ops.nn.convolution import FAMILIES, Family
from graphkit.ops.reductions import limits

_Step = tuple[int, int, windows.Padding]
"""Along one axis: the cells that a window spans, its stride, and the padding."""


class _Frame(NamedTuple):
    """The cells that the windows of a whole output, spare room included, would read."""

    image: Padded
    # Each with the cells before the image, and all cells. It is empty if no size varies.
    axes: list[tuple[int, Size, int]]

    @classmethod
    def of(cls, site: Site, image: Padded, output: Padded, steps: Sequence[_Step]) -> _Frame:
        first = 2 if site.attrs["data_format"][1] == "C" else 1
        require(not image.varies(1 if first == 2 else -1), "its channels vary")
        found = []
        for axis, (span, stride, padding) in enumerate(steps, first):
            before: Size = 0 if isinstance(padding, str) else padding[0]
            if padding == "SAME":
                missing = (output.sizes[axis] - 1) * stride + span - image.sizes[axis]
                before = (span - 1) // 2 if stride == 1 else missing * (missing > 0) // 2
            found.append((axis, before, (output.capacities[axis] - 1) * stride + span))
        return cls(image, found if image.varies(*range(first, first + len(steps))) else [])

    @property
    def shape(self) -> np.ndarray:
        shape = self.image.shape
        for axis, _, cells in self.axes:
            shape[axis] = cells
        return shape

    def apply(self, site: Site, *arrays: Array, **attrs: Any) -> Array:
        if self.axes:
            attrs |= {"padding": "VALID"} | (
                {"explicit_paddings": ()} if "explicit_paddings" in site.attrs else {}
            )
        return site.apply(*arrays, **attrs)

    def around(self, array: Array, fill: Any = 0) -> Array:
        x = self.image.holding(array)
        for axis, before, cells in self.axes:
            x = x.window(axis, -before, cells, fill)
        return x.array

    def inside(self, array: Array) -> Array:
        x = Padded(array, array.shape, array.shape)
        for axis, before, _ in self.axes:
            x = x.window(axis, before, self.image.capacities[axis], 0)
        return x.array


def _convolution_frame(family: Family, site: Site, image: Padded, weights: Padded, output: Padded) -> _Frame:
    require(not weights.varies(*range(family.rank)), "its filter varies")
    pairs = zip(weights.capacities, family.steps(site.attrs))
    return _Frame.of(
        site, image, output, [((n - 1) * gap + 1, stride, pads) for n, (stride, gap, pads) in pairs]
    )


def _convolve(family: Family, site: Site, x: Padded, weights: Padded) -> Array:
    frame = _convolution_frame(family, site, x, weights, site.out)
    return frame.apply(site, frame.around(x.array), weights.array)


def _input_gradient(family: Family, site: Site, sizes: Padded, weights: Padded, g: Padded) -> Array:
    frame = _convolution_frame(family, site, site.out, weights, g)
    return frame.inside(frame.apply(site, frame.shape, weights.array, g.masked()))


def _filter_gradient(family: Family, site: Site, x: Padded, sizes: Padded, g: Padded) -> Array:
    frame = _convolution_frame(family, site, x, site.out, g)
    return frame.apply(site, frame.around(x.masked(0, [0])), site.out.shape, g.masked())


for _family in FAMILIES:
    padded(_family.forward)(partial(_convolve, _family))
    padded(_family.backprop_input)(partial(_input_gradient, _family))
    padded(_family.backprop_filter)(partial(_filter_gradient, _family))


def _pool_frame(site: Site, image: Padded, output: Padded) -> _Frame:
    is_first = site.attrs["data_format"][1] == "C"
    *steps, depth = windows.to_last(list(zip(site.attrs["ksize"], site.attrs["strides"])), is_first)[1:]
    require(depth == (1, 1), "it pools channels")
    return _Frame.of(site, image, output, [(*step, site.attrs["padding"]) for step in steps])


@padded("MaxPool", "MaxPool3D")
def _max_pool(site: Site, x: Padded) -> Array:
    frame = _pool_frame(site, x, site.out)
    return frame.apply(site, frame.around(x.array, limits(x.array)[0]))


@padded("MaxPoolGrad", "MaxPool3DGrad")
def _max_pool_gradient(site: Site, x: Padded, y: Padded, g: Padded) -> Array:
    frame = _pool_frame(site, x, g)
    return frame.inside(frame.apply(site, frame.around(x.array, limits(x.array)[0]), y.array, g.masked()))


def _share(site: Site, frame: _Frame, like: Array) -> Array:
    """How much of each window lies on the image."""
    if not frame.axes:
        return jnp.ones((), like.dtype)
    ones = frame.around(jnp.ones((1, *frame.image.capacities[1:]), like.dtype))
    return frame.apply(site, ones, op=site.op.name.removesuffix("Grad"))


@padded("AvgPool", "AvgPool3D")
def _average_pool(site: Site, x: Padded) -> Array:
    frame = _pool_frame(site, x, site.out)
    return frame.apply(site, frame.around(x.array)) / _share(site, frame, x.array)


@padded("AvgPoolGrad", "AvgPool3DGrad")
def _average_pool_gradient(site: Site, sizes: Padded, g: Padded) -> Array:
    frame = _pool_frame(site, site.out, g)
    return frame.inside(
        frame.apply(site, frame.shape, g.holding(g.array / _share(site, frame, g.array)).masked())
    )


@padded("LRN", "LRNGrad")
def _across_channels(site: Site, *images: Padded) -> Array:
    return site.apply(*(x.masked(0, [3]) for x in images))


@padded("SpaceToDepth", "DepthToSpace", "ResizeArea", "ResizeBicubic")
def _image_by_image(site: Site, x: Padded, *sizes: Padded) -> Array:
    require(not x.varies(1, 2, 3), "its images vary")
    return site.apply(x.array, *(size.constant for size in sizes))


def _channels(site: Site, x: Padded) -> tuple[int, tuple[int, ...]]:
    """Their axis, and the others."""
    axis = 1 if site.attrs["data_format"] == "NCHW" else 3
    require(not x.varies(axis), "its channels vary")
    return axis, tuple(other for other in range(4) if other != axis)


@padded("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _batch_norm(site: Site, x: Padded, scale: Padded, offset: Padded, *given: Padded) -> Any:
    (axis, others), wide = _channels(site, x), x.array.astype(scale.array.dtype)
    if not site.attrs["is_training"]:
        return site.apply(x.array, scale.array, offset.array, *(vector.array for vector in given))
    count = x.count(others)
    average = lambda array: divided(site, x.holding(array).masked().sum(others), count)
    mean = average(wide)
    variance = average(jnp.square(wide - x.along(axis, mean)))
    y, _, _, *rest = site.apply(x.array, scale.array, offset.array, mean, variance, is_training=False)
    correction = jnp.where(count > 1, count / jnp.maximum(count - 1, 1), 1).astype(variance.dtype)
    return y, mean, variance * correction, *rest


@padded("FusedBatchNormGrad")
def _batch_norm_gradient(site: Site, g: Padded, x: Padded, *vectors: Padded) -> Any:
    (axis, others), (scale, mean, variance) = _channels(site, x), (vector.array for vector in vectors)
    for_x, for_scale, for_offset, *rest = site.apply(
        g.masked(), x.masked(), scale, mean, variance, is_training=False
    )
    if site.attrs["is_training"]:
        inverse = 1 / jnp.sqrt(variance + site.attrs["epsilon"])
        along, factor = partial(x.along, axis), divided(site, scale * inverse, x.count(others))
        for_x -= along(factor) * (along(for_offset) + (x.array - along(mean)) * along(for_scale * inverse))
    return for_x, for_scale, for_offset, *rest


def _resized(site: Site, x: Padded, out: Padded, is_bilinear: bool) -> Array:
    """As ops/resizing.py has it, from real sizes that are traced."""
    aligns, shift = site.attrs["align_corners"], np.float32(0.5 * site.attrs["half_pixel_centers"])
    for axis in (2, 1):
        size, count = x.sizes[axis], out.sizes[axis]
        corners = aligns * (count > 1)
        scale = divided(site, jnp.asarray(size - corners, np.float32), count - corners)
        centres = site.xp.rounded((np.arange(out.capacities[axis], dtype=np.float32) + shift) * scale)
        pick = lambda places: x.picked(axis, jnp.clip(places, 0, size - 1)).array  # noqa: B023
        if is_bilinear:
            places = centres - shift
            low, high = (pick(ends).astype(np.float32) for ends in (jnp.floor(places), jnp.ceil(places)))
            x = x.holding(low + site.xp.rounded((high - low) * x.along(axis, places - jnp.floor(places))))
        else:
            x = x.holding(pick(jnp.floor(centres.astype(np.float64) + 0.5 * aligns)))
    return x.array


@padded("ResizeBilinear", "ResizeNearestNeighbor")
def _resize(site: Site, x: Padded, size: Padded) -> Array:
    return _resized(site, x, site.out, site.op.name == "ResizeBilinear")


@padded("ResizeGrad")
def _resize_gradient(site: Site, g: Padded, size: Padded) -> Array:
    method = site.attrs["method"]
    if not g.varies(1, 2) and not site.out.varies(1, 2):
        return site.apply(g.array, size.constant)
    require(method in ("Bilinear", "NearestNeighbor"), "its images vary")
    forward = lambda x: _resized(site, site.out.holding(x), g, method == "Bilinear").astype(x.dtype)
    return jax.vjp(forward, jnp.zeros(site.out.capacities, g.array.dtype))[1](g.masked())[0]


def _cells(site: Site, boxes: Padded, box_ind: Padded, images: Padded, crops: Padded) -> Cells:
    require(not crops.varies(1, 2), "the size of its crops varies")
    method = site.attrs.get("method", "bilinear")
    return Cells(site.xp, boxes.masked(), box_ind.masked(), images.sizes, crops.capacities[1:], method)


@padded("CropAndResize")
def _crop(site: Site, images: Padded, boxes: Padded, box_ind: Padded, size: Padded) -> Array:
    return _cells(site, boxes, box_ind, images, site.out).crops(
        images.array, site.attrs["extrapolation_value"]
    )


@padded("CropAndResizeGradImage")
def _crop_image_gradient(site: Site, g: Padded, boxes: Padded, box_ind: Padded, shape: Padded) -> Array:
    return _cells(site, boxes, box_ind, site.out, g).image_gradient(g.masked(), site.out.capacities)


@padded("CropAndResizeGradBoxes")
def _crop_box_gradient(site: Site, g: Padded, images: Padded, boxes: Padded, box_ind: Padded) -> Array:
    return _cells(site, boxes, box_ind, images, g).box_gradient(g.masked(), images.masked(0, [3]))
