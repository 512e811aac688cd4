"""Bounding boxes, given as [top, left, bottom, right]: choosing among them, sampling and drawing them."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import philox, rules

_HOST: dict[str, Any] = {"runs": Runs.HOST, "grad": None}
_F32 = np.float32
Overlap = Callable[[int, Any], Array]
"""How much one box overlaps each of some others."""


def _area(low: Array, high: Array) -> Array:
    sides = np.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def _intersection_over_union(boxes: Array) -> Overlap:
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = _area(low, high)

    def overlap(i: int, others: Any) -> Array:
        shared = _area(np.maximum(low[i], low[others]), np.minimum(high[i], high[others]))
        return shared / np.where(shared > 0, areas[i] + areas[others] - shared, 1)

    return overlap


def _ranked(scores: Array, least: Any) -> Array:
    order = np.argsort(-scores, kind="stable")
    return order[scores[order] > least]


def _suppress(overlap: Overlap, scores: Array, most: Any, threshold: Any, least: Any) -> Array:
    """The best boxes, leaving out each that overlaps a better one by the threshold."""
    left, chosen = _ranked(scores, least), list[int]()
    while left.size and len(chosen) < most:
        chosen.append(left[0])
        left = left[1:][~(overlap(left[0], left[1:]) >= threshold)]
    return np.array(chosen, np.int32)


def _soften(
    overlap: Overlap, scores: Array, most: Any, threshold: Any, least: Any, sigma: Any
) -> tuple[Array, Array]:
    """Soft suppression: an overlap below the threshold lowers a box's score."""
    queue = [(-scores[i], i, 0) for i in _ranked(scores, least)]
    chosen, final = list[int](), list[float]()
    while queue and len(chosen) < most:
        negated, i, seen = heapq.heappop(queue)
        shares = overlap(i, chosen[seen:])
        if (shares >= threshold).any():
            continue
        score = -negated * np.exp(-0.5 / sigma * shares**2).prod()
        if score == -negated:
            chosen.append(i)
            final.append(score)
        elif score > least:
            heapq.heappush(queue, (-score, i, len(chosen)))
    return np.array(chosen, np.int32), np.array(final, scores.dtype)


def _selection(
    boxes: Spec, scores: Spec, most: Spec, *limits: Spec, padded: bool = False, width: Any = 4
) -> Spec:
    count, found = boxes.dims(2, "boxes")
    rules.equal_size(found, width, "The second dimension of boxes and 4")
    rules.equal_size(count, scores.dims(1, "scores")[0], "The numbers of boxes and scores")
    for limit in limits:
        limit.dims(0, "A threshold")
    size = rules.count(most, "max_output_size")
    return Spec(dtypes.int32, (size if padded else None,))


def _check_threshold(xp: Backend, iou_threshold: Any) -> None:
    xp.check(0 <= iou_threshold <= 1, "iou_threshold must be in [0, 1]")


def _by_iou(
    xp: Backend,
    boxes: Array,
    scores: Array,
    max_output_size: Array,
    iou_threshold: Array,
    score_threshold: Array = -np.inf,
) -> Array:
    _check_threshold(xp, iou_threshold)
    return _suppress(_intersection_over_union(boxes), scores, max_output_size, iou_threshold, score_threshold)


for _name in ("NonMaxSuppressionV2", "NonMaxSuppressionV3"):
    op(_name, lambda *inputs: _selection(*inputs), **_HOST)(_by_iou)


def _padded(x: Array, length: Any) -> Array:
    return np.pad(x, [(0, int(length) - len(x))] + [(0, 0)] * (x.ndim - 1))


def _counted_rule(*inputs: Spec, pad_to_max_output_size: bool) -> list[Spec]:
    return [_selection(*inputs, padded=pad_to_max_output_size), Spec(dtypes.int32, ())]


@op("NonMaxSuppressionV4", _counted_rule, static=[2], **_HOST)
def _counted(xp: Backend, *inputs: Array, pad_to_max_output_size: bool = False) -> Any:
    chosen = _by_iou(xp, *inputs)
    return _padded(chosen, inputs[2] if pad_to_max_output_size else len(chosen)), len(chosen)


def _scored_rule(*inputs: Spec, pad_to_max_output_size: bool) -> list[Spec]:
    chosen, count = _counted_rule(*inputs, pad_to_max_output_size=pad_to_max_output_size)
    return [chosen, inputs[1].like(chosen.shape), count]


@op("NonMaxSuppressionV5", _scored_rule, static=[2], **_HOST)
def _scored(xp: Backend, *inputs: Array, pad_to_max_output_size: bool = False) -> Any:
    boxes, scores, most, threshold, _, sigma = inputs
    xp.check(sigma >= 0, "soft_nms_sigma must be >= 0")
    if sigma > 0:
        _check_threshold(xp, threshold)
        chosen, final = _soften(_intersection_over_union(boxes), *inputs[1:])
    else:
        chosen = _by_iou(xp, *inputs[:5])
        final = scores[chosen]
    length = most if pad_to_max_output_size else len(chosen)
    return _padded(chosen, length), _padded(final, length), len(chosen)


@op(
    "NonMaxSuppressionWithOverlaps",
    lambda square, *rest: _selection(square, *rest, width=square.dims(2)[0]),
    **_HOST,
)
def _by_overlaps(
    xp: Backend,
    overlaps: Array,
    scores: Array,
    max_output_size: Array,
    overlap_threshold: Array,
    score_threshold: Array,
) -> Array:
    return _suppress(
        lambda i, others: overlaps[others, i], scores, max_output_size, overlap_threshold, score_threshold
    )


def _combined_rule(
    boxes: Spec, scores: Spec, per_class: Spec, total: Spec, *limits: Spec, pad_per_class: bool
) -> list[Spec]:
    (batch, count, kinds, corners), (rows, scored, classes) = boxes.dims(4, "boxes"), scores.dims(3, "scores")
    batch = rules.equal_size(batch, rows)
    for found, wanted in ((count, scored), (corners, 4), (None if kinds == 1 else kinds, classes)):
        rules.equal_size(found, wanted)
    for limit in limits:
        limit.dims(0, "A threshold")
    size, each = rules.count(total, "max_total_size"), rules.count(per_class, "max_output_size_per_class")
    if pad_per_class:
        size = None if size is None or each is None or classes is None else min(size, each * classes)
    return [boxes.like((batch, size, 4)), *[scores.like((batch, size))] * 2, Spec(dtypes.int32, (batch,))]


@op("CombinedNonMaxSuppression", _combined_rule, static=[2, 3], **_HOST)
def _combined(xp: Backend, *inputs: Array, pad_per_class: bool = False, clip_boxes: bool = True) -> Any:
    boxes, scores, per_class, total, *limits = inputs
    batch, _, classes = scores.shape
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    size = int(min(total, per_class * classes) if pad_per_class else total)
    best_boxes, best_scores, labels = (np.zeros((batch, size, *tail), _F32) for tail in ([4], [], []))
    counts = np.zeros(batch, np.int32)
    for i in range(batch):
        found = [
            (j, c)
            for c in range(classes)
            for j in _by_iou(xp, boxes[i, :, c], scores[i, :, c], per_class, *limits)
        ]
        found = sorted(found, key=scores[i].__getitem__, reverse=True)[:size]
        counts[i] = len(found)
        for k, (j, c) in enumerate(found):
            best_boxes[i, k], best_scores[i, k], labels[i, k] = boxes[i, j, c], scores[i, j, c], c
    return best_boxes.clip(0, 1) if clip_boxes else best_boxes, best_scores, labels, counts


def _random_window(words: Iterator[Any], height: int, width: int, areas: Sequence[float], aspect: Any) -> Any:
    """A window of this aspect ratio and an area in the range, or None. It draws as TensorFlow does."""
    least, most = (_F32(share) * _F32(width) * _F32(height) for share in areas)
    width_for = lambda rows: round(_F32(rows) * aspect)
    shortest, tallest = (round(np.sqrt(area / aspect)) for area in (least, most))
    if width_for(tallest) > width:
        tallest = int((width + 0.5 - 1e-7) / float(aspect))
    tallest = min(tallest, height)
    rows = tallest if shortest >= tallest else shortest + int(next(words)) % (tallest - shortest + 1)
    rows += bool(rows * width_for(rows) < least)
    rows -= bool(rows * width_for(rows) > most)
    columns = width_for(rows)
    if not (least <= rows * columns <= most and 0 < rows <= height and 0 < columns <= width):
        return None
    top, left = (int(next(words)) % room if room else 0 for room in (height - rows, width - columns))
    return np.array([top, left, top + rows, left + columns])


def _covers(window: Array, objects: Array, share: Any) -> bool:
    areas = _area(objects[:, :2], objects[:, 2:])
    inside = _area(np.maximum(objects[:, :2], window[:2]), np.minimum(objects[:, 2:], window[2:]))
    return bool(np.any((areas >= 1) & ((inside / np.maximum(areas, 1)).astype(_F32) >= share)))


def _sample_rule(
    size: Spec, boxes: Spec, covered: Spec, *, aspect_ratio_range: Any, area_range: Any, max_attempts: int
) -> list[Spec]:
    rules.equal_size(size.dims(1, "image_size")[0], 3)
    rules.equal_size(boxes.dims(3, "bounding_boxes")[2], 4)
    covered.dims(0, "min_object_covered")
    if len(aspect_ratio_range) != 2 or min(aspect_ratio_range) <= 0:
        raise ValueError(f"aspect_ratio_range must be two positive numbers, but is {aspect_ratio_range}")
    if len(area_range) != 2 or min(area_range) <= 0 or max(area_range) > 1:
        raise ValueError(f"area_range must be two numbers in (0, 1], but is {area_range}")
    if max_attempts < 1:
        raise ValueError(f"max_attempts must be positive, but is {max_attempts}")
    return [size.like((3,)), size.like((3,)), Spec(dtypes.float32, (1, 1, 4))]


@op("SampleDistortedBoundingBoxV2", _sample_rule, state=philox.start, kinds="iu", **_HOST)
def _sample_box(
    xp: Backend,
    stream: Array,
    image_size: Array,
    bounding_boxes: Array,
    min_object_covered: Array,
    *,
    seed: int = 0,
    seed2: int = 0,
    aspect_ratio_range: Sequence[float] = (0.75, 1.33),
    area_range: Sequence[float] = (0.05, 1.0),
    max_attempts: int = 100,
    use_image_if_no_bounding_boxes: bool = False,
) -> Any:
    height, width = image_size[:2].tolist()
    xp.check(height >= 0 and width >= 0, f"image_size must not be negative, but is {image_size}")
    whole, extent = np.array([0, 0, height, width]), _F32([height, width] * 2)
    xp.check(
        (bounding_boxes >= 0) & (bounding_boxes <= 1), "All bounding box coordinates must be in [0.0, 1.0]"
    )
    xp.check(
        bounding_boxes.size or use_image_if_no_bounding_boxes,
        "No bounding boxes were provided; set use_image_if_no_bounding_boxes to allow that",
    )
    objects = (bounding_boxes.reshape(-1, 4) * extent).astype(int) if bounding_boxes.size else whole[None]
    words = np.stack(philox.blocks(stream, np.arange(max_attempts, dtype=np.uint64)), -1).flat
    narrowest, widest = _F32(aspect_ratio_range)
    for _ in range(max_attempts):
        share = philox.uniforms(xp, [next(words)], _F32)[0]
        window = _random_window(words, height, width, area_range, share * (widest - narrowest) + narrowest)
        if window is not None and _covers(window, objects, min_object_covered):
            break
    else:
        window = whole
    begin, size = np.append(window[:2], 0), np.append(window[2:] - window[:2], -1)
    return philox.skip(stream, max_attempts), begin, size, (window / extent).reshape(1, 1, 4)


def _draw_rule(images: Spec, boxes: Spec, colors: Spec) -> Spec:
    sizes, (batch, _, corners) = images.dims(4, "images"), boxes.dims(3, "boxes")
    rules.equal_size(corners, 4)
    if sizes[3] not in (None, 1, 3, 4):
        raise ValueError(f"The images must have 1, 3 or 4 channels, not {sizes[3]}")
    colors.dims(2, "colors")
    return images.like((rules.equal_size(sizes[0], batch), *sizes[1:]))


@op("DrawBoundingBoxesV2", _draw_rule, kinds="f", **_HOST)
def _draw(xp: Backend, images: Array, boxes: Array, colors: Array) -> Array:
    canvas, (height, width, depth) = images.copy(), images.shape[1:]
    xp.check(
        colors.shape[1] >= depth and len(colors), f"colors must have at least one row of {depth} channels"
    )
    for image, corners in zip(canvas, (boxes * _F32([height - 1, width - 1] * 2)).astype(int)):
        for i, (top, left, bottom, right) in enumerate(corners):
            if top > bottom or left > right or bottom < 0 or right < 0:
                continue
            colour = colors[i % len(colors), :depth]
            image[[row for row in (top, bottom) if 0 <= row < height], max(left, 0) : right + 1] = colour
            image[max(top, 0) : bottom + 1, [column for column in (left, right) if 0 <= column < width]] = (
                colour
            )
    return canvas
