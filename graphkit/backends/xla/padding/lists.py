"""Lists, whose length and whose elements may both have spare room."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.site import Padded, Site, fitted, padded, require
from graphkit.graph.registry import Array
from graphkit.ops.lists import WRITTEN_TWICE


def _check_index(site: Site, index: Padded, handle: Padded) -> None:
    is_inside, length = (index.array >= 0) & (index.array < handle.sizes[0]), jnp.asarray(handle.sizes[0])
    site.xp.check(is_inside, "Tried to use index {} of a TensorArray of size {}", index.array, length)


padded("ListReserve")(lambda site, count: site.apply(site.out.shape[0, ...]))
padded("ListZerosLike", "ListAdd")(lambda site, *lists: site.apply(*(x.array for x in lists)))
padded("ListStack")(lambda site, handle, shape: site.apply(handle.array, site.out.shape[1:]))


@padded("ListSet")
def _set(site: Site, handle: Padded, index: Padded, item: Padded) -> Any:
    if not site.attrs["accumulate"]:
        _check_index(site, index, site.out)
    return site.apply(fitted(handle.array, site.out.capacities), index.array, item.array)


@padded("ListGet")
def _get(site: Site, handle: Padded, index: Padded, shape: Padded) -> Any:
    if site.attrs["checked"]:
        _check_index(site, index, handle)
    return site.apply(handle.array, index.array, site.out.shape, checked=False)


@padded("ListUnstack")
def _unstack(site: Site, handle: Padded, rows: Padded) -> Any:
    require(rows.extents[0] == handle.extents[0], "it fills a part of a list")
    return site.apply(handle.array, rows.array)


@padded("ListScatter")
def _scatter(site: Site, handle: Padded, indices: Padded, rows: Padded) -> Any:
    places = site.limited(indices, handle.sizes[0])
    if site.attrs["accumulate"] or not indices.varies(0):
        return site.apply(handle.array, places, rows.masked(0, [0]))
    places = indices.masked(np.iinfo(np.int32).max)  # So that those writes are dropped.
    writes = site.xp.scatter(handle.array.written.astype(np.int32), places, 1, "add")
    site.xp.check(writes <= 1, WRITTEN_TWICE.format("of this scatter"))
    return site.unchecked(handle.array, places, rows.array)


@padded("ListGather")
def _gather(site: Site, handle: Padded, indices: Padded, shape: Padded) -> Array:
    return site.unchecked(handle.array, site.limited(indices, handle.sizes[0]), site.out.shape[1:])
