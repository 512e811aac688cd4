"""Ops that move elements, and those that make an array of a given shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.padding.site import Padded, Site, Size, fitted, padded, places_in, require
from graphkit.compiler.padding import Slot
from graphkit.graph.registry import Array, positions
from graphkit.ops import philox, slicing


@padded("AddN", "BiasAdd", "Select", "ClipByValue", "IdentityN", "FromBranch", "Pack", "Unpack", "Transpose")
@padded("MatrixTranspose", "MatrixBandPart", "MatrixDiag", "MatrixDiagPart", "Bucketize", "Cross")
@padded("RGBToHSV", "HSVToRGB", "AdjustHue", "AdjustSaturation", "FakeQuantWithMinMaxArgs")
def _unchanged(site: Site, *inputs: Padded) -> Any:
    """For ops in which no real result depends on spare room."""
    statics = positions(site.op.static, len(inputs))
    return site.apply(*(x.constant if i in statics else x.array for i, x in enumerate(inputs)))


@padded("EnsureShape", "PlaceholderWithDefault")
def _declared(site: Site, x: Padded) -> Array:
    return x.array


@padded("CheckNumerics", "Assert")
def _checking(site: Site, first: Padded, *others: Padded) -> Any:
    return site.apply(first.masked(1), *(x.masked() for x in others))


def _strides(sizes: Sequence[Size]) -> list[Size]:
    return [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def _reshaped(x: Padded, y: Padded) -> Array:
    """Only the axes between those that both have at their ends need their elements moved."""
    if 0 in (*x.capacities, *y.capacities):
        return jnp.zeros(y.capacities, x.array.dtype)
    old, new = ([axis for axis, extent in enumerate(z.extents) if extent != 1] for z in (x, y))
    kept = []
    for end in (0, -1):
        kept.append(1)
        while old and new and x.extents[old[end]] == y.extents[new[end]]:
            kept[-1] *= x.capacities[old.pop(end)]
            new.pop(end)
    rows = x.array.reshape(kept[0], math.prod(x.capacities[axis] for axis in old), kept[1])
    room = [y.capacities[axis] for axis in new]
    if not x.varies(*old[1:]) and not y.varies(*new[1:]):  # The real elements come first in both.
        return fitted(rows, (kept[0], math.prod(room), kept[1])).reshape(y.capacities)
    places = [places_in(n).reshape(-1, *[1] * (len(room) - 1 - i)) for i, n in enumerate(room)]
    number = sum(jnp.asarray(at) * step for at, step in zip(places, _strides([y.sizes[a] for a in new])))
    sizes = [jnp.maximum(x.sizes[axis], 1) for axis in old]
    steps = zip(sizes, _strides(sizes), _strides([x.capacities[a] for a in old]))
    source = sum(number // step % size * room_step for size, step, room_step in steps)
    return jnp.take(rows, jnp.ravel(source).astype(np.int32), 1, mode="clip").reshape(y.capacities)


@padded("Reshape", "ExpandDims", "Squeeze")
def _reshape(site: Site, x: Padded, *shape: Padded) -> Array:
    return _reshaped(x, site.out)


@padded("RandomUniform", "RandomStandardNormal", "TruncatedNormal", "RandomUniformInt")
def _random(site: Site, stream: Padded, shape: Padded, *bounds: Padded) -> tuple[Array, Array]:
    """A longer draw starts with the numbers of a shorter one."""
    out = site.outputs[1]
    room, count = math.prod(out.capacities), out.count(range(len(out.extents)))
    _, numbers = site.apply(stream.array, np.array([room]), *(bound.array for bound in bounds))
    following = stream.array.at[2].add(jnp.asarray(count * philox.RESERVED, np.uint64))
    return following, _reshaped(Padded(numbers, (Slot(-1, room),), (count,)), out)


@padded("Fill")
def _fill(site: Site, dims: Padded, value: Padded) -> Array:
    return site.apply(site.out.shape, value.array)


@padded("BroadcastTo")
def _broadcast_to(site: Site, x: Padded, shape: Padded) -> Array:
    return site.apply(x.conformed(site.out), site.out.shape)


@padded("Range")
def _range(site: Site, start: Padded, limit: Padded, delta: Padded) -> Array:
    require(start.array.dtype.kind == "i", "it counts in floats")
    return start.array + delta.array * jnp.arange(site.out.capacities[0], dtype=start.array.dtype)


@padded("OneHot")
def _one_hot(site: Site, indices: Padded, depth: Padded, on: Padded, off: Padded) -> Array:
    return site.apply(indices.array, site.out.shape[site.attrs["axis"], ...], on.array, off.array)


@padded("Tile")
def _tile(site: Site, x: Padded, multiples: Padded) -> Array:
    for axis, room in enumerate(site.out.capacities):
        if x.extents[axis] != site.out.extents[axis]:
            x = x.picked(axis, places_in(room) % jnp.maximum(x.sizes[axis], 1))
    return x.array


@padded("ReverseV2")
def _reverse(site: Site, x: Padded, axes: Padded) -> Array:
    for axis in axes.constant.tolist():
        x = x.window(axis % x.array.ndim, x.sizes[axis] - 1, x.capacities[axis], step=-1)
    return x.array


@padded("ConcatV2")
def _concat(site: Site, *inputs: Padded) -> Array:
    *parts, given = inputs
    axis = given.constant.item() % len(site.out.extents)
    if not any(part.varies(axis) for part in parts[:-1]):
        return site.apply(*(x.array for x in inputs))
    room, start, joined = site.out.capacities[axis], 0, None
    for part in parts:
        moved = part.window(axis, -start, room).array
        joined = (
            moved if joined is None else jnp.where(part.along(axis, places_in(room) >= start), moved, joined)
        )
        start += part.sizes[axis]
    return joined


def _pieces(site: Site, x: Padded, given: Padded) -> list[Array]:
    axis, start, pieces = given.constant.item() % len(x.extents), 0, []
    for piece in site.outputs:
        pieces.append(x.window(axis, start, piece.capacities[axis]).array)
        start += piece.sizes[axis]
    return pieces


padded("Split")(lambda site, axis, x: _pieces(site, x, axis))
padded("SplitV")(lambda site, x, sizes, axis: _pieces(site, x, axis))


def _windows(x: Padded, starts: Sequence[Size], out: Padded, fill: Any = None) -> Array:
    for axis, room in enumerate(out.capacities):
        x = x.window(axis, starts[axis], room, fill)
    return x.array


def _check_begin(site: Site, whole: Padded, begin: Array, part: Padded) -> None:
    for axis, (total, size) in enumerate(zip(whole.sizes, part.sizes)):
        ok = (begin[axis] >= 0) & (begin[axis] <= total - size)
        site.xp.check(
            ok, f"Expected begin[{axis}] in [0, {{}}], but got {{}}", jnp.asarray(total - size), begin[axis]
        )


@padded("Slice")
def _slice(site: Site, x: Padded, begin: Padded, size: Padded) -> Array:
    _check_begin(site, x, begin.array, site.out)
    return _windows(x, begin.array, site.out)


@padded("SliceGrad")
def _slice_gradient(site: Site, shape: Padded, begin: Padded, g: Padded) -> Array:
    _check_begin(site, site.out, begin.array, g)
    return _windows(g, -begin.array, site.out, 0)


@padded("Pad", "PadV2")
def _pad(site: Site, x: Padded, paddings: Padded, *filler: Padded) -> Array:
    return _windows(x, -paddings.array[:, 0], site.out, filler[0].array if filler else 0)


@padded("MirrorPad")
def _mirror_pad(site: Site, x: Padded, paddings: Padded) -> Array:
    repeated = int(site.attrs["mode"] == "SYMMETRIC")
    for axis, (room, size) in enumerate(zip(site.out.capacities, x.sizes)):
        places = places_in(room) - paddings.array[axis, 0]
        beyond = 2 * (size - 1) + repeated - places
        x = x.picked(
            axis, jnp.where(places < 0, -places - repeated, jnp.where(places < size, places, beyond))
        )
    return x.array


def _start(site: Site, item: slice | Size, size: Size, axis: int) -> Size:
    """Where an item of a strided slice starts. One that starts outside the axis takes nothing."""
    is_forward = not isinstance(item, slice) or (item.step or 1) > 0
    given = item.start if isinstance(item, slice) else item
    if given is None:
        return 0 if is_forward else size - 1
    if isinstance(given, np.generic):  # A start that is known makes a slice, and any other a gather.
        start: Size = int(given) if int(given) >= 0 else int(given) + size
    else:
        start = jnp.where(given < 0, given + size, given)
    if not isinstance(item, slice):
        site.xp.check(
            (start >= 0) & (start < size), f"slice index {{}} of dimension {axis} out of bounds.", given
        )
        return start
    return start * (start > 0) if is_forward else jnp.minimum(start, size - 1)


def _walks(site: Site, whole: Padded, part: Padded, *bounds: Padded) -> list[tuple[Size, int, Size, int]]:
    """For each axis of the whole, a strided slice's start and step, and its real length and its capacity."""
    begin, end, strides = bounds
    key = slicing.key_of(len(whole.extents), begin.array, end.array, strides.constant.tolist(), site.attrs)
    lengths, found = zip(part.sizes, part.capacities), list[tuple[Size, int, Size, int]]()
    for item in key:
        step, length = (item.step or 1, next(lengths)) if isinstance(item, slice) else (1, (1, 1))
        if item is None:
            next(lengths)
        else:
            found.append((_start(site, item, whole.sizes[len(found)], len(found)), step, *length))
    return found


@padded("StridedSlice")
def _strided_slice(site: Site, x: Padded, *bounds: Padded) -> Array:
    for axis, (start, step, _, room) in enumerate(_walks(site, x, site.out, *bounds)):
        x = x.window(axis, start, room, step=step)
    return x.array.reshape(site.out.capacities)


@padded("StridedSliceGrad")
def _strided_slice_gradient(site: Site, shape: Padded, *others: Padded) -> Array:
    *bounds, given = others
    walks = _walks(site, site.out, given, *bounds)
    rooms = tuple(room for *_, room in walks)
    g = Padded(given.array.reshape(rooms), rooms, tuple(length for _, _, length, _ in walks))
    for axis, ((start, step, _, _), room) in enumerate(zip(walks, site.out.capacities)):
        if step == 1:
            g = g.window(axis, -start, room, 0)
        else:
            places = np.arange(room) - start
            g = g.picked(axis, jnp.where(places % step == 0, places // step, -1), 0)
    return g.array
