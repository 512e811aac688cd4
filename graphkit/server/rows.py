"""Joins, cuts and pads batches along their first axis."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from graphkit.server.signatures import Arrays


class NotByRows(Exception):
    """An output does not have one row for each row of the inputs."""


def count(arrays: Arrays) -> int:
    """The first size that all share, or else 0."""
    sizes = {array.shape[:1] for array in arrays.values()}
    return sum(sizes.pop()) if len(sizes) == 1 else 0


def join(parts: Sequence[Arrays]) -> Arrays:
    if len(parts) == 1:
        return parts[0]
    if len({tuple(array.shape[1:] for array in part.values()) for part in parts}) > 1:
        raise NotByRows
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def split(arrays: Arrays, counts: Sequence[int]) -> list[Arrays]:
    if count(arrays) != sum(counts):
        raise NotByRows
    bounds = itertools.pairwise([0, *itertools.accumulate(counts)])
    return [{name: array[start:end] for name, array in arrays.items()} for start, end in bounds]


def at_sizes(run: Callable[[Arrays], Arrays], feeds: Arrays, sizes: Sequence[int]) -> Arrays:
    """Runs a batch in pieces of the given sizes, which rise. Copies of a real row fill the last one."""
    total, found = count(feeds), []
    for start in range(0, total, sizes[-1]):
        real = min(total - start, sizes[-1])
        size = sizes[bisect.bisect_left(sizes, real)]
        chosen = (
            slice(start, start + real) if size == real else np.minimum(start + np.arange(size), total - 1)
        )
        found.append(split(run({name: x[chosen] for name, x in feeds.items()}), [real, size - real])[0])
    return join(found)
