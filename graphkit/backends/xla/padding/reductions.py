"""Ops that sum or compare along axes. The spare room is first set to what changes no result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.site import Padded, Site, padded, require
from graphkit.backends.xla.symbols import is_provable
from graphkit.graph.registry import Array
from graphkit.ops.reductions import axes_in, limits

_NEUTRAL: dict[str, Callable[[Array], Any]] = {
    **dict.fromkeys(("Sum", "Any", "Cumsum"), lambda x: 0),
    **dict.fromkeys(("Prod", "All", "Cumprod"), lambda x: 1),
    **dict.fromkeys(("Max", "ArgMax"), lambda x: limits(x)[0]),
    **dict.fromkeys(("Min", "ArgMin"), lambda x: limits(x)[1]),
}


@padded(*_NEUTRAL)
def _reduce(site: Site, x: Padded, given: Padded) -> Array:
    axes = axes_in(given.constant, len(x.extents))
    if site.op.name.startswith("Arg"):
        site.xp.check(x.count(axes) > 0, f"Reduction axis {given.constant} is empty")
    return site.apply(x.masked(_NEUTRAL[site.op.name](x.array), axes), given.constant)


def divided(site: Site, x: Array, count: Array) -> Array:
    """In float32 at least, in which a count fits."""
    wide = jnp.promote_types(x.dtype, np.float32)
    return site.xp.divide(x.astype(wide), jnp.asarray(count, wide))


@padded("Mean")
def _mean(site: Site, x: Padded, given: Padded) -> Array:
    axes = axes_in(given.constant, len(x.extents))
    if not x.varies(*axes):
        return site.apply(x.array, given.constant)
    require(x.array.dtype.kind not in "iu", "it averages integers")
    return divided(site, site.apply(x.masked(0, axes), given.constant, op="Sum"), x.count(axes))


@padded("Unreduce")
def _unreduce(site: Site, x: Padded, shape: Padded, given: Padded) -> Array:
    count = site.out.count(axes_in(given.constant, len(site.out.extents)))
    array = divided(site, x.array, jnp.maximum(count, 1)) if site.attrs["average"] else x.array
    return site.apply(array, site.out.shape, given.constant, average=False)


@padded("SumToShape")
def _sum_to_shape(site: Site, x: Padded, shape: Padded) -> Array:
    out, array = site.out, x.array
    for axis in range(-len(x.extents), 0):
        extent = out.extents[axis] if -axis <= len(out.extents) else 1
        if extent != x.extents[axis]:
            total = x.holding(array).masked(0, [axis]).sum(axis, array.dtype, keepdims=True)
            array = total if extent == 1 else jnp.where(out.sizes[axis] == 1, total, array)
    return array.reshape(array.shape[array.ndim - len(out.extents) :])


@padded("L2Loss", "BiasAddGrad", "MatMul", "BatchMatMul", "Einsum")
def _sums(site: Site, *inputs: Padded) -> Array:
    return site.apply(*(x.masked() for x in inputs))


@padded("BatchMatMulV2")
def _broadcast_product(site: Site, x: Padded, y: Padded) -> Array:
    stacks = zip(x.extents[-3::-1], y.extents[-3::-1])
    require(all(a == b or 1 in (a, b) for a, b in stacks), "it broadcasts in some runs only")
    return _sums(site, x, y)


@padded("Softmax", "LogSoftmax")
def _softmax(site: Site, logits: Padded) -> Array:
    return site.apply(logits.masked(-np.inf, [-1]))


@padded("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(site: Site, logits: Padded, labels: Padded) -> Any:
    whole = site.outputs[1]
    logits, labels = (
        whole.holding(jnp.broadcast_to(x.conformed(whole), whole.capacities)) for x in (logits, labels)
    )
    # A label of 0 times an infinite logarithm would be NaN.
    return site.apply(logits.masked(jnp.finfo(logits.array.dtype).min / 2, [1]), labels.masked(0, [1]))


@padded("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(site: Site, logits: Padded, labels: Padded) -> Any:
    return site.unchecked(logits.masked(-np.inf, [1]), site.limited(labels, logits.sizes[1], "labels"))


@padded("TopKV2")
def _top_k(site: Site, x: Padded, k: Padded) -> Any:
    """NaN comes last, and of equal elements the earlier comes first."""
    last = np.nan if jnp.issubdtype(x.array.dtype, jnp.floating) else limits(x.array)[0]
    room, array = site.out.capacities[-1], x.masked(last, [-1])
    if not is_provable(x.capacities[-1] - room, 0):
        array = jnp.concatenate([array, jnp.full((*array.shape[:-1], room), last, array.dtype)], -1)
    return site.apply(array, site.out.shape[-1, ...])


@padded("InTopKV2")
def _in_top_k(site: Site, predictions: Padded, targets: Padded, k: Padded) -> Array:
    require(not predictions.varies(1), "its classes vary")
    return site.apply(predictions.array, targets.array, k.array)
