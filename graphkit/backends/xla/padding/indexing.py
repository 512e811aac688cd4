"""Gathers and scatters. An index in spare room is never checked, and what it would write is dropped."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.site import Padded, Site, padded, require
from graphkit.graph.registry import Array
from graphkit.ops.segments import UNSORTED
from graphkit.ops.state import SCATTERS


@padded("GatherV2")
def _gather(site: Site, params: Padded, indices: Padded, axis: Padded) -> Array:
    return site.unchecked(
        params.array, site.limited(indices, params.sizes[axis.constant.item()]), axis.constant
    )


@padded("GatherGrad")
def _gather_gradient(site: Site, g: Padded, indices: Padded, axis: Padded, shape: Padded) -> Array:
    places = site.limited(indices, site.out.sizes[axis.constant.item()])
    return site.unchecked(g.masked(), places, axis.constant, site.out.shape)


def _coordinates(site: Site, indices: Padded, target: Padded) -> Array:
    require(not indices.varies(-1) and indices.capacities[-1] > 0, "its number of coordinates varies")
    column = lambda axis: Padded(indices.array[..., axis], indices.extents[:-1], indices.sizes[:-1])
    return jnp.stack([site.limited(column(a), target.sizes[a]) for a in range(indices.capacities[-1])], -1)


@padded("GatherNd")
def _gather_nd(site: Site, params: Padded, indices: Padded) -> Array:
    return site.unchecked(params.array, _coordinates(site, indices, params))


@padded("ScatterNd")
def _scatter_nd(site: Site, indices: Padded, updates: Padded, shape: Padded) -> Array:
    are_rows = len(indices.extents) == 1 and len(updates.extents) == len(site.out.extents)
    places = site.limited(indices, site.out.sizes[0]) if are_rows else _coordinates(site, indices, site.out)
    return site.unchecked(places, updates.masked(), site.out.shape)


@padded(*SCATTERS)
def _scatter(site: Site, variable: Padded, indices: Padded, updates: Padded) -> Array:
    rows = variable.capacities[0]
    site.limited(indices, rows)
    return site.unchecked(variable.array, indices.masked(rows), updates.array)


@padded(*UNSORTED)
def _segments(site: Site, data: Padded, ids: Padded, count: Padded) -> Array:
    places, limit = ids.masked(-1), site.out.sizes[0]
    if site.op.is_lenient:
        places = site.limited(ids, limit)
    else:
        worst, message = places.max(initial=-1), "segment_ids holds {}, which is out of range [0, {})"
        site.xp.check(worst < limit, message, worst, jnp.asarray(limit))
    return site.unchecked(data.array, places, site.out.shape[0, ...])


@padded("SumDuplicates")
def _sum_duplicates(site: Site, values: Padded, indices: Padded) -> Any:
    return site.apply(values.array, indices.masked(np.iinfo(np.int32).max))


@padded("SparseTensorDenseMatMul")
def _sparse_product(site: Site, indices: Padded, values: Padded, shape: Padded, dense: Padded) -> Array:
    flips_a, flips_b = site.attrs["adjoint_a"], site.attrs["adjoint_b"]
    rows, columns = (values.holding(indices.array[:, axis ^ flips_a]) for axis in (0, 1))
    site.limited(rows, site.out.sizes[0])
    matrix = dense.array.T.conj() if flips_b else dense.array
    chosen = jnp.take(matrix, site.limited(columns, dense.sizes[flips_b]), 0, mode="clip")
    terms = (values.array.conj() if flips_a else values.array)[:, None] * chosen
    return site.xp.scatter(
        jnp.zeros(site.out.capacities, terms.dtype), rows.masked(site.out.shape[0]), terms, "add"
    )


@padded("ReverseSequence")
def _reverse_sequence(site: Site, x: Padded, lengths: Padded) -> Array:
    return site.unchecked(x.array, site.limited(lengths, x.sizes[site.attrs["seq_dim"]] + 1, "seq_lengths"))
