"""Unsorted segment reductions as one scatter, whose shapes do not depend on the ids."""

from __future__ import annotations

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops import segments


def _register(name: str, how: str) -> None:
    @lowering(name)
    def kernel(xp: Backend, data: Array, segment_ids: Array, num_segments: Array) -> Array:
        count = num_segments.item()
        ids, rows = segments.checked_rows(xp, data, segment_ids, count)
        empty = segments.empty_segments(xp, rows, count, how)
        # XLA drops an update that lies past the end, while a negative index would count from there.
        return xp.scatter(empty, xp.where(ids < 0, count, ids), rows, how)


for _name, _how in segments.UNSORTED.items():
    _register(_name, _how)
