"""Lists, whose length and whose elements may both have spare room."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp

from graphkit.backends.xla.padding.site import Padded, Site, padded, require
from graphkit.graph.registry import Array


def _check_index(site: Site, index: Padded, handle: Padded) -> None:
    is_inside, length = (index.array >= 0) & (index.array < handle.sizes[0]), jnp.asarray(handle.sizes[0])
    site.xp.check(is_inside, "Tried to use index {} of a TensorArray of size {}", index.array, length)


padded("ListReserve")(lambda site, count: site.apply(site.out.shape[0]))
padded("ListZerosLike", "ListAdd")(lambda site, *lists: site.apply(*(x.array for x in lists)))
padded("ListStack")(lambda site, handle, shape: site.apply(handle.array, site.out.shape[1:]))


@padded("ListSet")
def _set(site: Site, handle: Padded, index: Padded, item: Padded) -> Any:
    if not site.attrs["accumulate"]:
        _check_index(site, index, handle)
    return site.apply(handle.array, index.array, item.array)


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
    require(site.attrs["accumulate"] or not indices.varies(0), "the number of its writes varies")
    return site.apply(handle.array, site.limited(indices, handle.sizes[0]), rows.masked(0, [0]))


@padded("ListGather")
def _gather(site: Site, handle: Padded, indices: Padded, shape: Padded) -> Array:
    return site.unchecked(handle.array, site.limited(indices, handle.sizes[0]), site.out.shape[1:])
