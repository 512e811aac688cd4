"""Crops of images at boxes, each resized to one size, with their gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import Array, Fails, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.resizing import image_sizes, new_size

_F32 = np.float32


def _count(boxes: Spec, box_ind: Spec, method: str) -> int | None:
    if method not in ("bilinear", "nearest"):
        raise ValueError(f"method must be 'bilinear' or 'nearest', not {method!r}")
    rules.require_integers(box_ind, "box_ind")
    count, corners = boxes.dims(2, "boxes")
    rules.equal_size(corners, 4, "The number of coordinates of a box and 4")
    return rules.equal_size(count, *box_ind.dims(1, "box_ind"))


def _crop_rule(image: Spec, boxes: Spec, box_ind: Spec, crop_size: Spec, *, method: str) -> Spec:
    count = _count(boxes, box_ind, method)
    return Spec(dtypes.float32, (count, *new_size(crop_size, "crop_size"), image_sizes(image)[3]))


def _positions(xp: Backend, first: Array, last: Array, size: Array, count: int) -> Array:
    """Each step is rounded to float32 by itself, as a last bit decides whether an edge lies inside."""
    wide = lambda x: x[:, None].astype(np.float64)
    middle = lambda: (wide(first + last) * 0.5 * (size - 1)).astype(_F32)
    if count == 1:
        return middle()
    step = (wide((last - first) * xp.asarray(size - 1, _F32)) / (count - 1)).astype(_F32)
    found = (wide(first) * (size - 1)).astype(_F32) + (wide(step[:, 0]) * xp.places(count)).astype(_F32)
    return (
        found if isinstance(count, (int, np.integer)) else xp.where(xp.asarray(count) == 1, middle(), found)
    )


class Cells:
    """Where the cells of the crops lie in images of these real sizes, which may be traced."""

    def __init__(
        self,
        xp: Backend,
        boxes: Array,
        box_ind: Array,
        sizes: Sequence[Array],
        crop: Sequence[int],
        method: str,
    ) -> None:
        batch, height, width = sizes[:3]
        in_batch = (box_ind >= 0) & (box_ind < batch)
        xp.check(
            in_batch, "box_ind has values outside [0, {})", xp.asarray(batch), error=errors.OutOfRangeError
        )
        self._xp, self._owners, self._is_nearest = xp, box_ind[:, None, None], method == "nearest"
        self._y = _positions(xp, boxes[:, 0], boxes[:, 2], height, crop[0])[:, :, None]
        self._x = _positions(xp, boxes[:, 1], boxes[:, 3], width, crop[1])[:, None, :]
        self._last = height - 1, width - 1
        self._inside = ((self._y >= 0) & (self._y <= height - 1) & (self._x >= 0) & (self._x <= width - 1))[
            ..., None
        ]

    def _key(self, rows: Array, columns: Array) -> tuple[Array, ...]:
        pairs = zip((rows, columns), self._last)
        return self._owners, *(self._xp.clip(places.astype(np.int32), 0, last) for places, last in pairs)

    def _ends(self, at: Array) -> list[tuple[Array, Array]]:
        """The places on either side, each with its weight."""
        xp = self._xp
        if self._is_nearest:
            return [(xp.floor(at + 0.5), _F32(1))]
        share = (at - xp.floor(at))[..., None]
        return [(xp.floor(at), 1 - share), (xp.ceil(at), share)]

    def _between(self, at: Array, look_up: Callable[[Array], Array]) -> Array:
        (first, _), *others = self._ends(at)
        low = look_up(first)
        return low + (look_up(others[0][0]) - low) * others[0][1] if others else low

    def crops(self, image: Array, outside: float) -> Array:
        pixels = lambda rows, columns: image[self._key(rows, columns)].astype(_F32)
        found = self._between(
            self._y, lambda rows: self._between(self._x, lambda columns: pixels(rows, columns))
        )
        return self._xp.where(self._inside, found, _F32(outside))

    def image_gradient(self, g: Array, shape: Sequence[int]) -> Array:
        total = self._xp.zeros(shape, _F32)
        for rows, height in self._ends(self._y):
            for columns, width in self._ends(self._x):
                terms = self._xp.where(self._inside, g * height * width, _F32(0))
                total = self._xp.scatter(total, self._key(rows, columns), terms, "add")
        return total

    def box_gradient(self, g: Array, image: Array) -> Array:
        xp, (y, x) = self._xp, (self._y, self._x)
        pixels = lambda rows, columns: image[self._key(rows, columns)].astype(_F32)
        down = self._between(x, lambda columns: pixels(xp.ceil(y), columns) - pixels(xp.floor(y), columns))
        across = self._between(y, lambda rows: pixels(rows, xp.ceil(x)) - pixels(rows, xp.floor(x)))
        firsts, lasts = [], []
        for axis, (slopes, last) in enumerate(zip((down, across), self._last), 1):
            moves = xp.where(self._inside, g * slopes, _F32(0)).sum((3 - axis, 3)) * xp.asarray(last, _F32)
            shares = np.linspace(0, 1, g.shape[axis], dtype=_F32) if g.shape[axis] > 1 else _F32(0.5)
            firsts.append((moves * (1 - shares)).sum(1))
            lasts.append((moves * shares).sum(1))
        return xp.stack([*firsts, *lasts], 1)


def _crop_grad(node: Operation, g: Tensor) -> Any:
    (image, boxes, box_ind, _), method = node.inputs, node.attrs["method"]
    # Bilinear for any method, as in TensorFlow.
    for_boxes = raw.CropAndResizeGradBoxes(g, image, boxes, box_ind)
    if not image.dtype.is_floating:
        return [None, for_boxes]
    for_image = raw.CropAndResizeGradImage(g, boxes, box_ind, shape_of(image), method=method)
    return [raw.Cast(for_image, DstT=image.dtype), for_boxes]


@op("CropAndResize", _crop_rule, static=[3], kinds="iuf", grad=_crop_grad, fails=Fails([2]))
def _crop_and_resize(
    xp: Backend,
    image: Array,
    boxes: Array,
    box_ind: Array,
    crop_size: Array,
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> Array:
    return Cells(xp, boxes, box_ind, image.shape, crop_size.tolist(), method).crops(
        image, extrapolation_value
    )


def _check_gradient(g: Spec, image: Spec, boxes: Spec, box_ind: Spec, method: str) -> None:
    shapes.merge(g.dims(4, "grads"), (_count(boxes, box_ind, method), None, None, image_sizes(image)[3]))


def _image_rule(g: Spec, boxes: Spec, box_ind: Spec, image_size: Spec, *, method: str) -> Spec:
    _check_gradient(g, image := g.like(rules.requested_shape(image_size)), boxes, box_ind, method)
    return image


@op("CropAndResizeGradImage", _image_rule, static=[3], kinds="f", fails=Fails([2]))
def _image_gradient(
    xp: Backend, grads: Array, boxes: Array, box_ind: Array, image_size: Array, *, method: str = "bilinear"
) -> Array:
    shape = image_size.tolist()
    return Cells(xp, boxes, box_ind, shape, grads.shape[1:], method).image_gradient(grads, shape)


def _boxes_rule(g: Spec, image: Spec, boxes: Spec, box_ind: Spec, *, method: str) -> Spec:
    _check_gradient(g, image, boxes, box_ind, method)
    return boxes.like(boxes.shape)


@op("CropAndResizeGradBoxes", _boxes_rule, kinds="f", fails=Fails([3]))
def _box_gradient(
    xp: Backend, grads: Array, image: Array, boxes: Array, box_ind: Array, *, method: str = "bilinear"
) -> Array:
    return Cells(xp, boxes, box_ind, image.shape, grads.shape[1:], method).box_gradient(grads, image)
