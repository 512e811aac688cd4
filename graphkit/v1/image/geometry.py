"""Flips, crops, pads and resizes of one image or a batch of them."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays, control_flow, indexing, random

_ROWS, _COLUMNS = -3, -2


def as_image(image: Any) -> Tensor:
    """A tensor of rank 3 or 4. One of unknown rank must turn out to be a single image."""
    image = convert_to_tensor(image, name="image")
    if image.spec.shape is None:
        return raw.EnsureShape(image, shape=(None,) * 3)
    if image.spec.rank not in (3, 4):
        raise ValueError(f"'image' must have either 3 or 4 dimensions, but has shape {image.shape}")
    return image


def _flip(image: Any, axis: int, name: str) -> Tensor:
    with name_scope(name, None, [image]):
        return raw.ReverseV2(as_image(image), [axis])


@export("image.flip_left_right")
def flip_left_right(image: Any) -> Tensor:
    """Mirrors an image, or a batch, along its width."""
    return _flip(image, _COLUMNS, "flip_left_right")


@export("image.flip_up_down")
def flip_up_down(image: Any) -> Tensor:
    return _flip(image, _ROWS, "flip_up_down")


def _random_flip(image: Any, axis: int, seed: int | None, name: str) -> Tensor:
    with name_scope(name, None, [image]) as scope:
        image = as_image(image)
        batch = arrays.sizes_of(image)[:-3]
        coins = random.random_uniform(batch, seed=seed)
        return raw.Select(
            coins > 0.5 if batch else coins < 0.5, raw.ReverseV2(image, [axis]), image, name=scope
        )


@export("image.random_flip_left_right")
def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Mirrors an image, or each image of a batch, with a probability of one half."""
    return _random_flip(image, _COLUMNS, seed, "random_flip_left_right")


@export("image.random_flip_up_down")
def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    return _random_flip(image, _ROWS, seed, "random_flip_up_down")


@export("image.transpose")
def transpose(image: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "transpose", [image]) as scope:
        image = as_image(image)
        return raw.Transpose(image, [1, 0, 2] if image.spec.rank == 3 else [0, 2, 1, 3], name=scope)


@export("image.rot90")
def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turns an image, or a batch, anticlockwise by `k` quarter turns."""
    with name_scope(name, "rot90", [image, k]):
        image, k = as_image(image), convert_to_tensor(k, dtypes.int32, "k")
        k.spec.dims(0, "k")
        turned = control_flow.smart_cond(
            raw.Equal(k % 2, 1), lambda: transpose(flip_left_right(image)), lambda: image
        )
        return control_flow.smart_cond(
            k % 4 >= 2, lambda: raw.ReverseV2(turned, [_ROWS, _COLUMNS]), lambda: turned
        )


def _requiring(*claims: tuple[Any, str]) -> Any:
    """A block whose nodes wait for checks. A claim that is known to be false raises ValueError now."""
    checks = []
    for holds, message in claims:
        known = folding.constant_value(holds)
        if known is None:
            checks.append(raw.Assert(holds, message))
        elif not known:
            raise ValueError(message)
    return control_dependencies(checks)


def _size(value: Any) -> Any:
    """A size as an int if it is known, and otherwise as an int32 tensor."""
    known = arrays.static_int(value)
    return arrays.to_int32(value) if known is None else known


@export("image.crop_to_bounding_box")
def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Cuts a rectangle, given by its top left corner and its size in pixels, from an image or a batch."""
    with name_scope(None, "crop_to_bounding_box", [image]):
        image = as_image(image)
        *batch, height, width, depth = arrays.sizes_of(image)
        top, left, rows, columns = map(_size, (offset_height, offset_width, target_height, target_width))
        with _requiring(
            ((top >= 0) & (left >= 0), "offset_height and offset_width must be >= 0."),
            ((rows > 0) & (columns > 0), "target_height and target_width must be > 0."),
            (height >= top + rows, "height must be >= target + offset."),
            (width >= left + columns, "width must be >= target + offset."),
        ):
            return raw.Slice(image, [0] * len(batch) + [top, left, 0], [*batch, rows, columns, depth])


@export("image.pad_to_bounding_box")
def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Puts an image at an offset on a canvas of zeros of the target size."""
    with name_scope(None, "pad_to_bounding_box", [image]):
        image = as_image(image)
        *batch, height, width, _ = arrays.sizes_of(image)
        top, left, rows, columns = map(_size, (offset_height, offset_width, target_height, target_width))
        bottom, right = rows - top - height, columns - left - width
        with _requiring(
            ((top >= 0) & (left >= 0), "offset_height and offset_width must be >= 0"),
            (bottom >= 0, "height must be <= target - offset"),
            (right >= 0, "width must be <= target - offset"),
        ):
            padded = raw.Pad(image, [[0, 0]] * len(batch) + [[top, bottom], [left, right], [0, 0]])
        padded.set_shape([None] * len(batch) + [arrays.static_int(rows), arrays.static_int(columns), None])
        return padded


@export("image.central_crop")
def central_crop(image: Any, central_fraction: float) -> Tensor:
    """The middle of an image, with the share `central_fraction` of its height and of its width."""
    if not 0 < central_fraction <= 1:
        raise ValueError("central_fraction must be within (0, 1]")
    with name_scope(None, "central_crop", [image]):
        image = as_image(image)
        height, width = arrays.sizes_of(image)[-3:-1]
        top, left = (_size((n - n * central_fraction) / 2) for n in map(arrays.to_double, (height, width)))
        return crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)


@export("image.resize_with_crop_or_pad")
def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Crops an image about its centre, or pads it with zeros, to the target size. It never scales."""
    with name_scope(None, "resize_image_with_crop_or_pad", [image]):
        image = as_image(image)
        sizes, targets = arrays.sizes_of(image)[-3:-1], [_size(target_height), _size(target_width)]
        kept = [raw.Minimum(size, target) for size, target in zip(sizes, targets)]
        cropped = crop_to_bounding_box(image, *[(size - n) // 2 for size, n in zip(sizes, kept)], *kept)
        return pad_to_bounding_box(
            cropped, *[(target - n) // 2 for target, n in zip(targets, kept)], *targets
        )


@export("image.ResizeMethod")
class ResizeMethod:
    """How `resize_images` interpolates: `BILINEAR`, `NEAREST_NEIGHBOR`, `BICUBIC` and `AREA`."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


def _resizer(kind: str, public: str, *, doc: str) -> Any:
    def function(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        flags = {"align_corners": bool(align_corners), "half_pixel_centers": bool(half_pixel_centers)}
        return getattr(raw, kind)(images, size, name=name, **flags)

    return export_as(f"image.{public}", function, doc=doc)


resize_bilinear = _resizer(
    "ResizeBilinear",
    "resize_bilinear",
    doc="Resizes a batch of images to `size`, `[height, width]`, by linear interpolation. The result is "
    "float32, on the input's scale.",
)
resize_nearest_neighbor = _resizer(
    "ResizeNearestNeighbor",
    "resize_nearest_neighbor",
    doc="Resizes a batch of images to `size`, `[height, width]`, by copying pixels. It keeps the dtype, so "
    "it suits masks.",
)
resize_bicubic = _resizer(
    "ResizeBicubic",
    "resize_bicubic",
    doc="Resizes a batch of images to `size` by cubic interpolation. The result is float32.",
)


@export("image.resize_area")
def resize_area(images: Any, size: Any, align_corners: bool = False, name: str | None = None) -> Tensor:
    """Resizes a batch of images to float32 by averaging the pixels that each new one covers."""
    return raw.ResizeArea(images, size, align_corners=bool(align_corners), name=name)


RESIZERS = {
    **dict.fromkeys((ResizeMethod.BILINEAR, "bilinear"), resize_bilinear),
    **dict.fromkeys((ResizeMethod.NEAREST_NEIGHBOR, "nearest"), resize_nearest_neighbor),
    **dict.fromkeys((ResizeMethod.BICUBIC, "bicubic"), resize_bicubic),
    **dict.fromkeys((ResizeMethod.AREA, "area"), resize_area),
}


def _resize(images: Tensor, size: Tensor, method: Any, align_corners: bool) -> Tensor:
    if method not in RESIZERS:
        raise ValueError(f"Resize method {method!r} is not implemented.")
    if images.spec.rank == 4:
        return RESIZERS[method](images, size, align_corners)
    return raw.Squeeze(RESIZERS[method](raw.ExpandDims(images, 0), size, align_corners), squeeze_dims=(0,))


def resize_operands(images: Any, size: Any, preserve_aspect_ratio: bool) -> tuple[Tensor, Tensor]:
    images = convert_to_tensor(images, name="images")
    if images.spec.shape is None:
        raise ValueError("'images' contains no shape; give it a rank with set_shape.")
    try:
        size = convert_to_tensor(size, dtypes.int32, "size")
        size.shape.assert_is_compatible_with([2])
    except (TypeError, ValueError):
        raise ValueError("'size' must be a 1-D int32 Tensor of 2 elements: new_height, new_width") from None
    images = as_image(images)
    if preserve_aspect_ratio:
        extent = arrays.to_float(arrays.sizes_of(images)[-3:-1])
        size = arrays.to_int32(raw.Round(raw.Min(arrays.to_float(size) / extent, [0]) * extent))
    return images, size


@export("image.resize")
def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch to `size`, `[height, width]`; by default bilinearly, to float32.

    An image that is known to have the size already is returned as it is, in its own dtype.
    """
    with name_scope(name, "resize", [images, size]):
        images, size = resize_operands(images, size, preserve_aspect_ratio)
        if list(folding.constant_shape(size) or ()) == arrays.sizes_of(images)[-3:-1]:
            return images
        return _resize(images, size, method, align_corners)


@export("image.resize_image_with_pad")
def resize_image_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    return fitted_and_padded(
        image, target_height, target_width, lambda image, size: _resize(image, size, method, align_corners)
    )


def fitted_and_padded(image: Any, target_height: Any, target_width: Any, resize: Any) -> Tensor:
    with name_scope(None, "resize_image_with_pad", [image]):
        image, rows, columns = as_image(image), _size(target_height), _size(target_width)
        with _requiring(((rows > 0) & (columns > 0), "target_height and target_width must be > 0.")):
            extent, target = (
                arrays.to_double(arrays.sizes_of(image)[-3:-1]),
                arrays.to_double([rows, columns]),
            )
        fitted = extent / raw.Max(extent / target, [0])
        top, left = arrays.unstack(arrays.to_int32((target - fitted) / 2))
        resized = resize(image, arrays.to_int32(fitted))
        return pad_to_bounding_box(resized, top, left, rows, columns)


@export("image.crop_and_resize")
def crop_and_resize(
    image: Any,
    boxes: Any,
    box_ind: Any = None,
    crop_size: Any = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: Any = None,
) -> Tensor:
    """Cuts boxes from a batch of images, and resizes each to `crop_size`.

    A box is `[y1, x1, y2, x2]`, in shares of the image's size.
    """
    box_ind = arrays.either("box_indices", box_indices, "box_ind", box_ind)
    with name_scope(name, "CropAndResize", [image, boxes]) as scope:
        boxes, box_ind = convert_to_tensor(boxes, dtypes.float32), convert_to_tensor(box_ind, dtypes.int32)
        return raw.CropAndResize(
            image,
            boxes,
            box_ind,
            crop_size,
            method=method,
            extrapolation_value=float(extrapolation_value),
            name=scope,
        )


@export("image.extract_glimpse")
def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:
    return glimpse(
        input, size, offsets, centered, normalized, "uniform" if uniform_noise else "gaussian", name
    )


def glimpse(
    input: Any, size: Any, offsets: Any, centered: bool, normalized: bool, noise: str, name: Any
) -> Tensor:
    """What lies outside an image is zero, uniform in [0, 1), or normal like each of its channels."""
    with name_scope(name, "ExtractGlimpse", [input, size, offsets]) as scope:
        images, size = convert_to_tensor(input, dtypes.float32), convert_to_tensor(size, dtypes.int32)
        batch, height, width, depth = arrays.sizes_of(images, 4)
        extent, centres = arrays.to_float([height, width]), convert_to_tensor(offsets, dtypes.float32)
        centres = centres * extent if normalized else centres
        centres = centres / 2 + extent / 2 if centered else centres
        corners = arrays.to_int32(centres - arrays.to_float(size) / 2)
        rows, columns = (corners[:, i, None] + arrays.range(size[i]) for i in range(2))
        clamped = [raw.Maximum(raw.Minimum(at, n - 1), 0) for at, n in ((rows, height), (columns, width))]
        pixels = indexing.gather(
            indexing.gather(images, clamped[0], batch_dims=1), clamped[1], axis=2, batch_dims=1
        )
        inside = (
            raw.Equal(rows, clamped[0])[:, :, None, None] & raw.Equal(columns, clamped[1])[:, None, :, None]
        )
        shape = [batch, size[0], size[1], depth]
        outside: Any = 0.0
        if noise != "zero":
            outside = random.random_uniform(shape) if noise == "uniform" else _noise_like(images, shape)
        return raw.StopGradient(raw.SelectV2(inside, pixels, outside), name=scope)


def _noise_like(images: Tensor, shape: list[Any]) -> Tensor:
    over_space = lambda reduce, x: reduce(x, [1, 2], keep_dims=True)
    mean = over_space(raw.Mean, images)
    noise = mean + random.random_normal(shape) * raw.Sqrt(over_space(raw.Mean, raw.Square(images - mean)))
    return raw.Maximum(raw.Minimum(noise, over_space(raw.Max, images)), over_space(raw.Min, images))
