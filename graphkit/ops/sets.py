"""Ops that take the last axis of a sparse tensor as a set or a sequence."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import rules, sparse
from graphkit.ops.scattering import checked_coordinates

_HOST: dict[str, Any] = {"runs": Runs.HOST, "grad": None}
_OPERATIONS = {
    "a-b": operator.sub,
    "b-a": lambda a, b: b - a,
    "intersection": operator.and_,
    "union": operator.or_,
}


def _groups(xp: Backend, indices: Array, values: Array, shape: Array, validate: bool) -> dict[Any, list[Any]]:
    """The values along the last axis, by the indices that lead to them."""
    checked_coordinates(xp, indices, shape)
    if validate:
        sparse.check_order(xp, indices)
    groups: dict[Any, list[Any]] = {}
    for index, value in zip(indices[:, :-1].tolist(), values.tolist()):
        groups.setdefault(tuple(index), []).append(value)
    return groups


def _shared_rank(*parts: Spec) -> int | None:
    ranks = [sparse.sizes(*parts[i : i + 3])[1] for i in range(0, len(parts), 3)]
    rank = rules.equal_size(ranks[0], ranks[-1], "The ranks")
    if rank is not None and rank < 2:
        raise ValueError(f"The sparse tensors must be at least rank 2 but are rank {rank}")
    return rank


def _set_size_rule(*parts: Spec) -> Spec:
    _shared_rank(*parts)
    return Spec(dtypes.int32, None)


@op("SetSize", _set_size_rule, **_HOST)
def _set_size(
    xp: Backend, set_indices: Array, set_values: Array, set_shape: Array, *, validate_indices: bool = True
) -> Array:
    sparse.check_shape(xp, set_shape)
    counts = np.zeros(set_shape[:-1], np.int32)
    for index, members in _groups(xp, set_indices, set_values, set_shape, validate_indices).items():
        counts[index] = len(set(members))
    return counts


def _operation_rule(*parts: Spec, set_operation: str) -> list[Spec]:
    if set_operation not in _OPERATIONS:
        raise ValueError(f"set_operation must be one of {list(_OPERATIONS)}, not {set_operation!r}")
    rank = _shared_rank(*parts)
    return [parts[0].like((None, rank)), parts[1].like((None,)), parts[2].like((rank,))]


@op("SparseToSparseSetOperation", _operation_rule, same=[1, 4], **_HOST)
def _set_operation(xp: Backend, *parts: Array, set_operation: str, validate_indices: bool = True) -> Any:
    _, values, shape, _, _, other_shape = parts
    xp.check(
        shape[:-1] == other_shape[:-1], f"Shapes {shape} and {other_shape} must agree but for the last size"
    )
    a, b = (_groups(xp, parts[i], parts[i + 1], parts[i + 2], validate_indices) for i in (0, 3))
    combine = _OPERATIONS[set_operation]
    sets = {key: sorted(combine(set(a.get(key, ())), set(b.get(key, ())))) for key in sorted({*a, *b})}
    indices = [(*key, i) for key, members in sets.items() for i in range(len(members))]
    return (
        np.array(indices, np.int64).reshape(-1, shape.size),
        np.array([member for members in sets.values() for member in members], values.dtype),
        np.append(shape[:-1], max(map(len, sets.values()), default=0)),
    )


def _levenshtein(a: Sequence[Any], b: Sequence[Any]) -> int:
    steps = np.arange(len(b) + 1)
    row, others = steps, np.array(b, object if b and isinstance(b[0], bytes) else None)
    for i, item in enumerate(a, 1):
        without_insertions = np.append(i, np.minimum(row[1:] + 1, row[:-1] + (others != item)))
        row = np.minimum.accumulate(without_insertions - steps) + steps
    return int(row[-1])


def _edit_distance_rule(*parts: Spec) -> Spec:
    _shared_rank(*parts)
    known = parts[2].value is not None and parts[5].value is not None
    return Spec(dtypes.float32, np.maximum(parts[2].value, parts[5].value)[:-1].tolist() if known else None)


@op("EditDistance", _edit_distance_rule, static=[2, 5], same=[1, 4], **_HOST)
def _edit_distance(xp: Backend, *parts: Array, normalize: bool = True) -> Array:
    sparse.check_shape(xp, parts[2])
    sparse.check_shape(xp, parts[5])
    distances = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
    bounds = [*distances.shape, np.iinfo(np.int64).max]
    guesses, truths = (_groups(xp, parts[i], parts[i + 1], bounds, False) for i in (0, 3))
    for key in {*guesses, *truths}:
        truth = truths.get(key, [])
        distance = _levenshtein(guesses.get(key, []), truth)
        distances[key] = distance if not normalize else distance / len(truth) if truth else np.inf
    return distances
