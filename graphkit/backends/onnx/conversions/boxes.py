"""Non-max suppression."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Operand, Term
from graphkit.graph import dtypes

_JUST_BELOW_ONE = 1 - 2.0**-24


def _selected(g: Builder, boxes: Term, scores: Term, most: Term, threshold: Term, least: Term | None) -> Term:
    """Rows of a group and a box, for boxes of [groups, count, 4] and scores of [groups, 1, count].

    TensorFlow suppresses at the threshold and ONNX only above it, so ONNX gets the float before. At 0,
    every box suppresses all others.
    """
    boxes, scores, threshold = (x.to(dtypes.float32) for x in (boxes, scores, threshold))
    most = g.Where(threshold > 0, g.index(most), g.Min(g.index(most), 1))
    least = g.constant(-np.inf, dtypes.float32) if least is None else least.to(dtypes.float32)
    limits = [g.reshape(x, [1]) for x in (most, threshold * _JUST_BELOW_ONE, least)]
    return g.Gather(g.NonMaxSuppression(boxes, scores, *limits), [0, 2], axis=1)


@converts("NonMaxSuppressionV2", "NonMaxSuppressionV3")
def _suppress(
    g: Builder, boxes: Term, scores: Term, most: Term, threshold: Term, least: Term | None = None
) -> Term:
    found = _selected(g, g.Unsqueeze(boxes, [0]), g.Unsqueeze(scores, [0, 1]), most, threshold, least)
    return g.Gather(found, 1, axis=1)


def _one_by_one(
    g: Builder,
    overlap: Callable[[Term], Term],
    scores: Term,
    most: Term,
    threshold: Term,
    least: Term,
    sigma: Term,
) -> list[Term]:
    """The chosen boxes and their last scores. One whose score has fallen since it was queued queues again."""
    places, most = g.arange(g.size(scores, 0)), g.index(most)
    rate = g.Where(sigma > 0, -0.5 / sigma, 0)

    def goes_on(chosen: Term, is_left: Term) -> Term:
        return (g.count(is_left) > 0) & (most > g.size(chosen, 0))

    def step(turn: Term, chosen: Term, queued: Term, current: Term, is_left: Term) -> list[Operand]:
        best = g.ArgMax(g.Where(is_left, queued, -np.inf), keepdims=0)
        is_best, score, shares = g.Equal(places, best), g.Gather(current, best), overlap(best)
        is_taken = g.Equal(score, g.Gather(queued, best))
        chosen = g.term([chosen, g.cut(g.term([best]), 0, 0, g.index(is_taken))])
        is_left &= ~(is_taken & (shares >= threshold)) & ~(is_best & (is_taken | (score <= least)))
        lowered = g.Where(is_taken & is_left, current * g.Exp(rate * shares * shares), current)
        return [goes_on(chosen, is_left), chosen, g.Where(is_best, current, queued), lowered, is_left]

    none, is_left = g.term([]), scores > least
    chosen, final, _, _ = g.loop(step, none, scores, scores, is_left, going=goes_on(none, is_left))
    return [chosen, g.Gather(final, chosen)]


def _intersection_over_union(g: Builder, boxes: Term) -> Callable[[Term], Term]:
    corners = g.cut(boxes, 1, 0, 2), g.cut(boxes, 1, 2)
    low, high = g.Min(*corners), g.Max(*corners)
    areas = g.reduce("Prod", high - low, 1)

    def overlap(i: Term) -> Term:
        sides = g.Min(g.Gather(high, i), high) - g.Max(g.Gather(low, i), low)
        shared = g.reduce("Prod", g.Max(sides, 0), 1)
        return shared / g.Where(shared > 0, g.Gather(areas, i) + areas - shared, 1)

    return overlap


@converts("NonMaxSuppressionV4", "NonMaxSuppressionV5")
def _counted(
    g: Builder, boxes: Term, scores: Term, *limits: Term, pad_to_max_output_size: bool
) -> list[Operand]:
    if len(limits) == 4 and not limits[3].holds(0):
        found = _one_by_one(g, _intersection_over_union(g, boxes), scores, *limits)
    else:
        chosen = _suppress(g, boxes, scores, *limits[:3])
        found = [chosen, g.Gather(scores, chosen)][: len(limits) - 2]
    count = g.size(found[0], 0)
    return [
        *(g.pad(x, [(0, g.index(limits[0]) - count)]) if pad_to_max_output_size else x for x in found),
        count,
    ]


@converts("NonMaxSuppressionWithOverlaps")
def _by_overlaps(g: Builder, overlaps: Term, scores: Term, most: Term, threshold: Term, least: Term) -> Term:
    column = lambda i: g.Gather(overlaps, i, axis=1)
    return _one_by_one(g, column, scores, most, threshold, least, g.zero(scores.dtype))[0]


@converts("CombinedNonMaxSuppression")
def _combined(
    g: Builder,
    boxes: Term,
    scores: Term,
    per_class: Term,
    total: Term,
    *limits: Term,
    pad_per_class: bool,
    clip_boxes: bool,
) -> list[Term]:
    batch, count, classes = g.sizes(scores)
    size = g.Min(g.index(total), g.index(per_class) * classes) if pad_per_class else g.index(total)
    boxes = g.full([batch, classes, count, 4], g.moveaxis(boxes, 1, 2))
    scores = g.reshape(g.moveaxis(scores, 1, 2), [batch * classes, 1, count])
    chosen = _selected(g, g.reshape(boxes, [batch * classes, count, 4]), scores, per_class, *limits)
    places, flat = g.reduce("Sum", chosen * [count, 1], 1), g.reshape(scores, [batch * classes * count])
    kept = g.ScatterElements(
        g.full(g.Shape(flat), g.constant(-np.inf, flat.dtype)), places, g.Gather(flat, places)
    )
    kept, room = g.reshape(kept, [batch, classes * count]), [(0, 0), (0, size)]
    best, order = g.TopK(g.pad(kept, room, -np.inf), [size], outputs=2)
    rows = g.pad(g.reshape(boxes, [batch, classes * count, 4]), room)
    found, is_real = g.GatherND(rows, g.trailing(order, 1), batch_dims=1), best > -np.inf
    return [
        g.Where(g.trailing(is_real, 1), g.Clip(found, 0, 1) if clip_boxes else found, 0),
        g.Where(is_real, best, 0),
        g.Where(is_real, order // g.Max(count, 1), 0),
        g.count(is_real, 1),
    ]
