"""Ops that choose some of their input. Each kernel gives, after the op's outputs, how many it chose."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.site import Padded, Site, fitted, padded
from graphkit.graph.registry import Array

Overlaps = Callable[[Array], Array]
"""How much one box overlaps each of them all."""


def _chosen(site: Site, flags: Array) -> tuple[Array, Array]:
    """The places of the true elements, first and in order, and their number."""
    flags = flags.reshape(flags.size)
    ranks = site.xp.cumsum(flags, dtype=np.int32)
    places = jnp.where(flags, ranks - 1, np.iinfo(np.int32).max)
    order = jnp.zeros_like(ranks).at[places].set(jnp.arange(flags.size, dtype=np.int32), mode="drop")
    return order, flags.sum()


def _rows(x: Array, places: Array) -> Array:
    return jnp.take(fitted(x, (x.shape[0] + 1, *x.shape[1:])), places, 0, mode="clip")


@padded("Where")
def _where(site: Site, x: Padded) -> Any:
    places, count = _chosen(site, x.masked() != 0)
    columns = []
    for size in x.capacities[::-1]:
        places, column = jnp.divmod(places, jnp.maximum(jnp.asarray(size, np.int32), 1))
        columns.append(column)
    return jnp.stack(columns[::-1], 1) if columns else jnp.zeros((1, 0), np.int64), count


@padded("DynamicPartition")
def _partition(site: Site, data: Padded, partitions: Padded) -> Any:
    site.limited(partitions, len(site.outputs) // 2, "partitions")
    ids = partitions.masked(-1)
    rows = data.array.reshape(ids.size, *data.capacities[ids.ndim :])
    parts = [_chosen(site, ids == i) for i in range(site.attrs["num_partitions"])]
    return *(_rows(rows, places) for places, _ in parts), *(count for _, count in parts)


@padded("DynamicStitch")
def _stitch(site: Site, *inputs: Padded) -> Any:
    found, count = jnp.zeros(site.out.capacities, inputs[-1].array.dtype), jnp.zeros((), np.int32)
    for ids, rows in zip(inputs, inputs[len(inputs) // 2 :]):
        site.xp.check(ids.masked() >= 0, "An index must not be negative")
        found = site.xp.scatter(found, ids.masked(np.iinfo(np.int32).max), rows.array)
        count = jnp.maximum(count, ids.masked(-1).max(initial=-1) + 1)
    return found, count


@padded("Unique", "UniqueWithCounts")
def _unique(site: Site, x: Padded) -> Any:
    """A stable sort puts each element's first occurrence at the start of its run."""
    is_real, places = x.is_real(0), jnp.arange(x.capacities[0], dtype=np.int32)
    _, ordered, order = jax.lax.sort((~is_real, x.array, places), num_keys=2)
    starts = (ordered != jnp.roll(ordered, 1)) | (places == 0)
    leaders = _chosen(site, starts)[0][site.xp.cumsum(starts, dtype=np.int32) - 1]
    first = jnp.zeros_like(order).at[order].set(order[leaders])
    is_first = is_real & (first == places)
    kept, count = _chosen(site, is_first)
    index = (site.xp.cumsum(is_first, dtype=np.int32) - 1)[first]
    tallies = jnp.zeros_like(index).at[index].add(is_real.astype(np.int32))
    return *(_rows(x.array, kept), index, tallies)[: len(site.outputs) - 1], count


@padded("ListDiff")
def _difference(site: Site, x: Padded, y: Padded) -> Any:
    kept, count = _chosen(site, x.is_real(0) & ~((x.array[:, None] == y.array) & y.is_real(0)).any(1))
    return _rows(x.array, kept), kept, count


def _intersection_over_union(site: Site, boxes: Array) -> Overlaps:
    """As ops/boxes.py has it, to the last bit."""
    rounded, boxes = site.xp.rounded, fitted(boxes, (boxes.shape[0] + 1, 4))
    low, high = jnp.minimum(boxes[:, :2], boxes[:, 2:]), jnp.maximum(boxes[:, :2], boxes[:, 2:])

    def area(low: Array, high: Array) -> Array:
        sides = jnp.maximum(high - low, 0)
        return rounded(sides[:, 0] * sides[:, 1])

    def overlaps(i: Array) -> Array:
        shared = area(jnp.maximum(low[i], low), jnp.minimum(high[i], high))
        return shared / jnp.where(shared > 0, rounded(areas[i] + areas) - shared, 1)

    areas = area(low, high)
    return overlaps


def _suppressed(
    overlaps: Overlaps, scores: Array, room: Any, most: Any, threshold: Array, least: Array, sigma: Any = None
) -> tuple[Array, Array, Array]:
    """The chosen boxes, their scores and their number. One more box keeps arrays from being empty."""

    def alive(scores: Array) -> Array:
        return jnp.where(scores > least, scores, -np.inf)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        chosen, final, count, left = state
        best = jnp.argmax(left).astype(np.int32)
        shares, others = overlaps(best), left.at[best].set(-np.inf)
        if sigma is not None:
            others = alive(others * jnp.exp(jnp.where(sigma > 0, -0.5 / sigma, 0) * shares**2))
        others = jnp.where(shares >= threshold, -np.inf, others)
        return chosen.at[count].set(best), final.at[count].set(left[best]), count + 1, others

    left = jnp.concatenate([alive(scores), jnp.full(1, -np.inf, scores.dtype)])
    start = jnp.zeros(room + 1, np.int32), jnp.zeros(room + 1, scores.dtype), np.int32(0), left
    return jax.lax.while_loop(lambda state: (state[2] < most) & (state[3].max() > -np.inf), step, start)[:3]


def _check_threshold(site: Site, threshold: Array) -> None:
    site.xp.check((threshold >= 0) & (threshold <= 1), "iou_threshold must be in [0, 1]")


@padded(*(f"NonMaxSuppression{kind}" for kind in ("V2", "V3", "V4", "V5", "WithOverlaps")))
def _suppression(site: Site, boxes: Padded, scores: Padded, *others: Padded) -> Any:
    most, threshold, *rest = (x.array for x in others)
    site.xp.check(most >= 0, "max_output_size must not be negative")
    if site.op.name == "NonMaxSuppressionWithOverlaps":
        table = fitted(boxes.array, [size + 1 for size in boxes.capacities])
        overlaps: Overlaps = lambda i: table[:, i]
    else:
        _check_threshold(site, threshold)
        overlaps = _intersection_over_union(site, boxes.array)
    if len(rest) > 1:
        site.xp.check(rest[1] >= 0, "soft_nms_sigma must be >= 0")
    room = site.out.capacities[0]
    chosen, final, count = _suppressed(
        overlaps, scores.masked(-np.inf), room, most, threshold, *(rest or [-np.inf])
    )
    return *{2: [chosen], 3: [chosen, count], 4: [chosen, final, count]}[len(site.outputs)], count


@padded("CombinedNonMaxSuppression")
def _combined(site: Site, boxes: Padded, scores: Padded, each: Padded, total: Padded, *limits: Padded) -> Any:
    size, room, (threshold, least) = site.out.capacities[1], int(each.constant), (x.array for x in limits)
    _check_threshold(site, threshold)

    def in_class(corners: Array, marks: Array) -> tuple[Array, Array]:
        chosen, final, count = _suppressed(
            _intersection_over_union(site, corners), marks, room, room, threshold, least
        )
        return _rows(corners, chosen), jnp.where(jnp.arange(room + 1) < count, final, -np.inf)

    def in_image(corners: Array, marks: Array) -> tuple[Array, ...]:
        corners, marks = jax.vmap(in_class, 1)(jnp.broadcast_to(corners, (*marks.shape, 4)), marks)
        best, places = jax.lax.top_k(
            jnp.concatenate([marks.ravel(), jnp.full(size, -np.inf, marks.dtype)]), size
        )
        is_real, found = best > -np.inf, _rows(corners.reshape(-1, 4), places)
        found = jnp.where(is_real[:, None], found.clip(0, 1) if site.attrs["clip_boxes"] else found, 0)
        return found, jnp.where(is_real, best, 0), jnp.where(is_real, places // (room + 1), 0), is_real.sum()

    return jax.vmap(in_image)(boxes.array, scores.masked(-np.inf, [1, 2]))
