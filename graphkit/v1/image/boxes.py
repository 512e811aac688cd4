"""Non-max suppression, and sampling and drawing bounding boxes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export

_ANY_SCORE = float("-inf")
_HALF_STEPS = [
    (2, 2, 0),
    (0, 0, 2),
    (2, 0, 0),
    (0, 2, 0),
    (1, 0, 1),
    (1, 1, 0),
    (1, 0, 0),
    (0, 0, 1),
    (0, 2, 2),
    (2, 0, 2),
]
_PALETTE = np.float32([(*colour, 2) for colour in _HALF_STEPS]) / 2


class NonMaxSuppressionV4(NamedTuple):
    selected_indices: Tensor
    valid_outputs: Tensor


class CombinedNonMaxSuppression(NamedTuple):
    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


class SampleDistortedBoundingBoxV2(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


def _floats(*values: Any) -> list[Tensor]:
    return [convert_to_tensor(value, dtype_hint=dtypes.float32) for value in values]


@export("image.non_max_suppression")
def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes by score, without those that overlap a better one by more than
    `iou_threshold`.

    A box is `[y1, x1, y2, x2]`.
    """
    with name_scope(name, "non_max_suppression", [boxes, scores]):
        return raw.NonMaxSuppressionV3(
            *_floats(boxes, scores), max_output_size, *_floats(iou_threshold, score_threshold)
        )


@export("image.non_max_suppression_padded")
def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> NonMaxSuppressionV4:
    with name_scope(name, "non_max_suppression_padded", [boxes, scores]):
        inputs = [*_floats(boxes, scores), max_output_size, *_floats(iou_threshold, score_threshold)]
        return NonMaxSuppressionV4(
            *raw.NonMaxSuppressionV4(*inputs, pad_to_max_output_size=pad_to_max_output_size)
        )


@export("image.non_max_suppression_with_scores")
def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "non_max_suppression_with_scores", [boxes, scores]):
        limits = _floats(iou_threshold, score_threshold, soft_nms_sigma)
        chosen, final, _ = raw.NonMaxSuppressionV5(*_floats(boxes, scores), max_output_size, *limits)
        return chosen, final


@export("image.non_max_suppression_overlaps")
def non_max_suppression_with_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "non_max_suppression_overlaps", [overlaps, scores]):
        limits = _floats(overlap_threshold, score_threshold)
        return raw.NonMaxSuppressionWithOverlaps(*_floats(overlaps, scores), max_output_size, *limits)


@export("image.combined_non_max_suppression")
def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> CombinedNonMaxSuppression:
    with name_scope(name, "combined_non_max_suppression", [boxes, scores]):
        inputs = [
            *_floats(boxes, scores),
            max_output_size_per_class,
            max_total_size,
            *_floats(iou_threshold, score_threshold),
        ]
        found = raw.CombinedNonMaxSuppression(*inputs, pad_per_class=pad_per_class, clip_boxes=clip_boxes)
        return CombinedNonMaxSuppression(*found)


@export("image.sample_distorted_bounding_box")
def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBoxV2:
    """Chooses a random crop that covers enough of a box: `begin` and `size` for `tf.slice`, and the crop as a
    box.

    As in TensorFlow, the graph's seed plays no part.
    """
    given: dict[str, Any] = {
        "seed": seed,
        "seed2": seed2,
        "aspect_ratio_range": None if aspect_ratio_range is None else tuple(map(float, aspect_ratio_range)),
        "area_range": None if area_range is None else tuple(map(float, area_range)),
        "max_attempts": max_attempts,
        "use_image_if_no_bounding_boxes": use_image_if_no_bounding_boxes,
    }
    attrs = {key: value for key, value in given.items() if value is not None}
    with name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        found = raw.SampleDistortedBoundingBoxV2(
            image_size, *_floats(bounding_boxes, min_object_covered), **attrs
        )
        return SampleDistortedBoundingBoxV2(*found)


@export("image.draw_bounding_boxes")
def draw_bounding_boxes(images: Any, boxes: Any, name: str | None = None, colors: Any = None) -> Tensor:
    """Draws outlines on a batch of float images.

    A box is `[y1, x1, y2, x2]`, in shares of the image's size.
    """
    with name_scope(name, "DrawBoundingBoxes", [images, boxes]) as scope:
        images, boxes = _floats(images, boxes)
        if colors is None:  # On grey images every box is white.
            colors = raw.SelectV2(raw.Equal(raw.Shape(images)[-1], 1), 1.0, convert_to_tensor(_PALETTE))
        return raw.DrawBoundingBoxesV2(images, boxes, *_floats(colors), name=scope)
