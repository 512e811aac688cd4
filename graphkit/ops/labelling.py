"""Greedy matching of two sets, and the connected regions of an image."""

from __future__ import annotations

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops.values import single


def _match_rule(distances: Spec, rows: Spec, *, top_k: int = -1) -> list[Spec]:
    return [Spec(dtypes.int32, (size,)) for size in distances.dims(2, "distance_mat")]


@op("BipartiteMatch", _match_rule, kinds="f", runs=Runs.HOST, grad=None)
def _bipartite_match(xp: Backend, distance_mat: Array, num_valid_rows: Array, *, top_k: int = -1) -> Array:
    """Pairs the nearest free row and column, again and again. What stays free gets -1."""
    wanted, (rows, columns) = single(num_valid_rows, "num_valid_rows"), distance_mat.shape
    valid = rows if wanted < 0 else int(wanted + 0.1)
    xp.check(valid <= rows, "num_valid_rows is {}, but distance_mat has {} rows", valid, rows)
    of_row, of_column = np.full(rows, -1, np.int32), np.full(columns, -1, np.int32)
    left = min(valid, columns, top_k if top_k > 0 else valid)
    for pair in np.argsort(distance_mat[:valid], axis=None, kind="stable").tolist():
        row, column = divmod(pair, columns)
        if of_row[row] < 0 and of_column[column] < 0:
            of_row[row], of_column[column] = column, row
            if not (left := left - 1):
                break
    return of_row, of_column


@op(
    "ImageConnectedComponents",
    lambda image: Spec(dtypes.int64, image.dims(3, "The images")),
    runs=Runs.HOST,
    grad=None,
)
def _connected_components(xp: Backend, image: Array) -> Array:
    """Each pixel gets one more than the least index in its region of equal neighbours. Zeros stay zero."""
    index = np.arange(image.size).reshape(image.shape)
    down, across = image[:, 1:] == image[:, :-1], image[:, :, 1:] == image[:, :, :-1]
    first = np.concatenate([index[:, :-1][down], index[:, :, :-1][across]])
    second = np.concatenate([index[:, 1:][down], index[:, :, 1:][across]])
    roots = np.arange(image.size)
    while (apart := roots[first] != roots[second]).any():
        first, second = first[apart], second[apart]
        ends = roots[first], roots[second]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while ((further := roots[roots]) != roots).any():
            roots = further
    return np.where(image == (b"" if image.dtype == object else 0), 0, roots.reshape(image.shape) + 1)
