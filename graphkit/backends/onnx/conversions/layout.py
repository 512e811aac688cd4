"""Ops that move elements without choosing among them, and slices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.backends.onnx.builder import END, Builder
from graphkit.backends.onnx.conversions.arithmetic import floor_mod
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Size, Term
from graphkit.ops.slicing import key_of

convert_all(
    {
        "ConcatV2": lambda g, *inputs: g.Concat(*inputs[:-1], axis=inputs[-1].constant.item()),
        "ExpandDims": lambda g, x, dim: g.Unsqueeze(x, g.items(dim)),
        "MatrixTranspose": lambda g, x: g.moveaxis(x, -1, -2),
        "Pack": lambda g, *values, axis: g.stack(values, axis),
        "Tile": lambda g, x, multiples: x if x.shape == () else g.Tile(x, g.index(multiples)),
        "Transpose ConjugateTranspose": lambda g, x, perm: g.Transpose(x, perm=perm.constant.tolist()),
    }
)


@converts("Reshape")
def _reshape(g: Builder, x: Term, shape: Term) -> Term:
    return g.reshape(x, [shape] if shape.shape == () else shape)


@converts("Squeeze")
def _squeeze(g: Builder, x: Term, *, squeeze_dims: Sequence[int]) -> Term:
    axes = {axis if x.shape is None else axis % x.rank for axis in squeeze_dims}
    return g.Squeeze(x, sorted(axes)) if axes else g.Squeeze(x)


@converts("Unpack")
def _unpack(g: Builder, x: Term, *, num: int, axis: int) -> list[Term]:
    if x.known is not None:  # So that the known sizes of a shape stay known.
        return [g.Gather(x, i, axis=axis) for i in range(num)]
    return [g.Squeeze(row, [axis]) for row in g.Split(x, [1] * num, axis=axis, outputs=num)]


@converts("Split")
def _split(g: Builder, axis: Term, x: Term, *, num_split: int) -> list[Term]:
    along = axis.constant.item()
    return g.Split(x, [g.size(x, along) // num_split] * num_split, axis=along, outputs=num_split)


@converts("SplitV")
def _split_unevenly(g: Builder, x: Term, sizes: Term, axis: Term, *, num_split: int) -> list[Term]:
    along, given = axis.constant.item(), g.items(sizes.shaped((num_split,)))
    rest = g.size(x, along) - sum(given) - 1
    found = [g.Where(g.Equal(n, -1), rest, n) for n in given]
    return g.Split(x, found, axis=along, outputs=num_split)


def pairs(g: Builder, paddings: Term) -> list[tuple[Size, Size]]:
    flat = g.items(g.checked(paddings, paddings >= 0, "Paddings must be non-negative"))
    return list(zip(flat[::2], flat[1::2]))


@converts("Pad", "PadV2")
def _pad(g: Builder, x: Term, paddings: Term, fill: Term | None = None) -> Term:
    return g.pad(x, pairs(g, paddings.shaped((x.rank, 2))), fill)


@converts("MirrorPad")
def _mirror_pad(g: Builder, x: Term, paddings: Term, *, mode: str) -> Term:
    margins = pairs(g, paddings.shaped((x.rank, 2)))
    if mode == "REFLECT":
        return g.pad(x, margins, mode="reflect")
    for axis, (before, after) in enumerate(margins):
        if not g.term([before, after]).holds(0):
            size = g.size(x, axis)
            head, tail = g.cut(x, axis, 0, before), g.cut(x, axis, size - after)
            x = g.checked(x, g.Max(before, after) <= size, "Paddings must be no greater than the size")
            x = g.Concat(g.flip(head, axis), x, g.flip(tail, axis), axis=axis)
    return x


@converts("ReverseV2")
def _reverse(g: Builder, x: Term, axes: Term) -> Term:
    chosen = g.items(axes)
    count = len(chosen)
    return g.Slice(x, [-1] * count, [-END] * count, chosen, [-1] * count).shaped(x.shape) if chosen else x


@converts("Roll")
def _roll(g: Builder, x: Term, shifts: Term, axes: Term) -> Term:
    for shift, axis in zip(g.items(shifts), axes.constant.reshape(-1).tolist()):
        size = g.size(x, axis)
        x = g.Gather(x, floor_mod(g, g.arange(size) - shift, g.Max(size, 1)), axis=axis)
    return x


@converts("Slice")
def _slice(g: Builder, x: Term, begin: Term, size: Term) -> Term:
    """ONNX would cut a slice short that does not fit."""
    spans = zip(g.items(begin.shaped((x.rank,))), g.items(size.shaped((x.rank,))))
    for axis, (start, count) in enumerate(spans):
        if not (g.term(start).holds(0) and g.term(count).holds(-1)):
            total = g.size(x, axis)
            stop = g.Where(g.Equal(count, -1), total, start + count)
            fits = g.GreaterOrEqual(start, 0) & (stop >= start) & (stop <= total)
            x = g.cut(x, axis, start, g.checked(stop, fits, "The slice is out of range"))
    return x


def _bounds(g: Builder, size: Size, item: slice) -> tuple[Any, Any]:
    is_forward = g.Greater(item.step, 0)
    start = g.Where(is_forward, 0, -1) if item.start is None else item.start
    stop = g.Where(is_forward, END, -END) if item.stop is None else item.stop
    if item.start is None or is_forward.holds(True):
        return start, stop
    # Going backwards from before the first element, ONNX would give that element.
    return start, g.Where(~is_forward & g.Less(start, -size), size, stop)


@converts("StridedSlice")
def _strided_slice(g: Builder, x: Term, begin: Term, end: Term, strides: Term, **masks: int) -> Term:
    key = key_of(x.rank, g.items(begin), g.items(end), g.items(strides), masks)
    own = list(enumerate(item for item in key if item is not None))
    cuts = [
        (*_bounds(g, g.size(x, axis), item), axis, item.step)
        for axis, item in own
        if isinstance(item, slice) and item not in (slice(None), slice(None, None, 1))
    ]
    if cuts:
        kept = tuple(None if any(axis == cut[2] for cut in cuts) else n for axis, n in enumerate(x.dims))
        x = g.Slice(x, *zip(*cuts)).shaped(kept)
    for axis, item in reversed(own):
        if not isinstance(item, slice):
            x = g.Gather(x, item, axis=axis)
    left = [item for item in key if item is None or isinstance(item, slice)]
    added = [axis for axis, item in enumerate(left) if item is None]
    return g.Unsqueeze(x, added) if added else x
