"""What a padded kernel sees of its node, and the few operations that all of them are made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import jax.numpy as jnp
import numpy as np

from graphkit.backends.lists import DeviceList, mapped
from graphkit.backends.xla import symbols
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.padding import Extent, Slot, capacity_of
from graphkit.compiler.primitives import lenient
from graphkit.graph import evaluation
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OPS, Array, OpDef, positions

Size = int | Array
"""A real size, which is traced if it varies."""
_K = TypeVar("_K", bound=Callable[..., Any])


def fitted(array: Array, capacities: Iterable[int]) -> Array:
    """With more or less spare room."""
    wanted = tuple(capacities)
    if isinstance(array, DeviceList):
        return mapped(lambda x: fitted(x, (*wanted[:1], *x.shape[1:])), array) if wanted else array
    return symbols.refitted(array, wanted)


def places_in(capacity: int) -> Array:
    """`arange`. In an export, a capacity may be a symbol."""
    return (jnp if symbols.is_open(capacity) else np).arange(capacity)


@dataclass(frozen=True)
class Padded:
    array: Array  # None for an output.
    extents: tuple[Extent, ...]
    sizes: tuple[Size, ...]

    @property
    def capacities(self) -> tuple[int, ...]:
        return tuple(map(capacity_of, self.extents))

    @property
    def shape(self) -> np.ndarray:
        """The capacities, as ops take a shape."""
        return np.array(self.capacities, object if any(map(symbols.is_open, self.capacities)) else np.int32)

    @property
    def constant(self) -> np.ndarray:
        require(isinstance(self.array, np.ndarray), "an axis or a step varies")
        return self.array

    def varies(self, *axes: int) -> bool:
        return any(isinstance(self.extents[axis], Slot) for axis in axes)

    def count(self, axes: Iterable[int]) -> Size:
        return math.prod(self.sizes[axis] for axis in axes)

    def holding(self, array: Array) -> Padded:
        return replace(self, array=array)

    def along(self, axis: int, vector: Array) -> Array:
        return vector.reshape(-1, *[1] * (len(self.extents) - 1 - axis % len(self.extents)))

    def is_real(self, axis: int) -> Array:
        return jnp.arange(self.capacities[axis]) < self.sizes[axis]

    def masked(self, fill: Any = 0, axes: Iterable[int] | None = None) -> Array:
        """With the spare room along some axes, or along all, set to a number."""
        array = self.array
        for axis in range(len(self.extents)) if axes is None else axes:
            if self.varies(axis):
                array = jnp.where(self.along(axis, self.is_real(axis)), array, jnp.asarray(fill, array.dtype))
        return array

    def picked(self, axis: int, places: Array, fill: Any = None) -> Padded:
        """The elements at some places along an axis. Those outside the real ones are `fill`, or anything."""
        array = self.array
        if not symbols.is_provable(array.shape[axis], 1):
            array = fitted(array, [size + (i == axis % array.ndim) for i, size in enumerate(array.shape)])
        array = jnp.take(array, jnp.asarray(places, np.int32), axis, mode="clip")
        return self._filled(array, axis, places, fill)

    def window(self, axis: int, start: Size, count: int, fill: Any = None, step: int = 1) -> Padded:
        """`picked`, for evenly spaced places."""
        places = start + step * places_in(count)
        if symbols.is_open(count) or symbols.has_open_sizes(self.array):
            if isinstance(start, (int, np.integer)) and start == 0 and step == 1:
                room = [count if i == axis % self.array.ndim else n for i, n in enumerate(self.array.shape)]
                return self._filled(fitted(self.array, room), axis, places, fill)
            return self.picked(axis, places, fill)
        if not isinstance(start, (int, np.integer)) or step < 0:
            return self.picked(axis, places, fill)
        start = min(int(start), self.array.shape[axis])
        edges = [(0, 0)] * self.array.ndim
        edges[axis] = -start, start + count * step - self.array.shape[axis]
        array = jnp.pad(self.array, np.maximum(edges, 0))
        first = max(start, 0)
        return self._filled(
            array[(slice(None),) * axis + (slice(first, first + count * step, step),)], axis, places, fill
        )

    def _filled(self, array: Array, axis: int, places: Array, fill: Any) -> Padded:
        if fill is not None:
            is_real = (places >= 0) & (places < self.sizes[axis])
            array = jnp.where(self.along(axis, is_real), array, jnp.asarray(fill, array.dtype))
        return self.holding(array)

    def conformed(self, whole: Padded) -> Array:
        """Ready to broadcast, also along an axis whose size is 1 in some runs only."""
        found = self
        for axis in range(-len(self.extents), 0):
            if self.extents[axis] not in (1, whole.extents[axis]):
                places = places_in(whole.capacities[axis]) * (jnp.asarray(self.sizes[axis]) != 1)
                found = found.picked(axis, places)
        return found.array


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise NeedsHost(f"it cannot be padded, as {otherwise}")


@dataclass(frozen=True)
class Site:
    xp: Any
    op: OpDef
    attrs: Mapping[str, Any]
    outputs: list[Padded]

    @property
    def out(self) -> Padded:
        return self.outputs[0]

    def apply(self, *arrays: Array, op: str | None = None, **attrs: Any) -> Any:
        """The op itself, or another with its attributes, on whole arrays."""
        return self.xp.apply(OPS[op] if op else self.op, arrays, {**self.attrs, **attrs})

    def unchecked(self, *arrays: Array) -> Any:
        with self.xp.unchecked():
            return self.apply(*arrays)

    def limited(self, indices: Padded, limit: Size, what: str = "indices") -> Array:
        """The indices with zeros in their spare room. The run fails if a real one is out of range.

        A lenient op gets -1 for both, as the arrays that it sees are larger than the limit.
        """
        if self.op.is_lenient:
            return indices.holding(jnp.where(indices.array < limit, indices.array, -1)).masked(-1)
        is_real = indices.holding(jnp.ones(indices.array.shape, bool)).masked(False)
        if is_real.size != 0:
            is_bad = (is_real & ((indices.array < 0) | (indices.array >= limit))).ravel()
            worst = jnp.ravel(indices.array)[jnp.argmax(is_bad)]
            self.xp.check(~is_bad, what + " holds {}, which is not in [0, {})", worst, jnp.asarray(limit))
        return jnp.asarray(indices.masked())


KERNELS: dict[str, Callable[..., Any]] = {}


def padded(*ops: str) -> Callable[[_K], _K]:
    """Register `kernel(site, *inputs)`. Its results may have any spare room."""

    def register(kernel: _K) -> _K:
        tolerant = [lenient(OPS[name]) for name in ops if OPS[name].lenient]
        KERNELS.update(dict.fromkeys((op.name for op in (*map(OPS.__getitem__, ops), *tolerant)), kernel))
        return kernel

    return register


def _elementwise(site: Site, *inputs: Padded) -> Any:
    """1 passes every check."""
    arrays = [x.masked(1) if site.op.checks else x.array for x in inputs]
    return site.apply(*(x.holding(array).conformed(site.out) for x, array in zip(inputs, arrays)))


def run(
    xp: Backend,
    sizes: Array,
    arrays: Sequence[Array],
    op: OpDef,
    attrs: Mapping[str, Any],
    takes: Sequence[tuple[Extent, ...]],
    gives: Sequence[tuple[Extent, ...]],
    types: Sequence[DType],
) -> list[Array]:
    """The kernel of a Padded node."""

    def described(array: Array, extents: tuple[Extent, ...]) -> Padded:
        return Padded(array, extents, tuple(map(real, extents)))

    def real(extent: Extent) -> Size:
        if isinstance(extent, Slot):
            return sizes[extent.place]
        return jnp.asarray(extent).astype(np.int64) if symbols.is_open(extent) else extent

    in_numpy = {*positions(op.static, len(arrays)), *positions(op.constant_if_known, len(arrays))}
    arrays = [
        jnp.asarray(x) if isinstance(x, np.ndarray) and i not in in_numpy else x for i, x in enumerate(arrays)
    ]
    site = Site(xp, op, attrs, [described(None, extents) for extents in gives])
    found = KERNELS.get(op.name, _elementwise)(site, *map(described, arrays, takes))
    found = [found] if isinstance(found, DeviceList) else evaluation.as_outputs(found, len(types))
    return [fitted(array, output.capacities) for array, output in zip(found, site.outputs, strict=True)]
