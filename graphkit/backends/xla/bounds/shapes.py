"""The real shapes of the ops whose rules compute with sizes. For all others, `probing` asks the rule."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from graphkit.backends.xla.bounds.arithmetic import Shape
from graphkit.backends.xla.bounds.counts import (
    Count,
    clipped,
    is_positive,
    maximum,
    minimum,
    product,
    where,
)
from graphkit.backends.xla.bounds.sizing import Operand, Sizing, replaced
from graphkit.compiler.ir import ListType, TensorType
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph.registry import OPS
from graphkit.ops import slicing

_K = TypeVar("_K", bound=Callable[..., Any])
SIZINGS: dict[str, Callable[..., list[Shape]]] = {}


def sizes(*ops: str) -> Callable[[_K], _K]:
    """Register `shapes(sizing, *operands)`, for ops whose rule computes with sizes."""

    def register(function: _K) -> _K:
        SIZINGS.update(dict.fromkeys((OPS[name].name for name in ops), function))
        return function

    return register


def broadcast(s: Sizing, *inputs: Operand) -> list[Shape]:
    shape = []
    for axis in range(-max(len(x.shape) for x in inputs), 0):
        given = dict.fromkeys(x.shape[axis] for x in inputs if len(x.shape) >= -axis)
        size, *others = sorted([n for n in given if n != 1], key=lambda n: n.varies) or [Count(1)]
        for other in others:
            differs = lambda a, b: maximum(is_positive(a - b), is_positive(b - a))
            clash = minimum(differs(size, other), minimum(differs(size, Count(1)), differs(other, Count(1))))
            s.at_most(clash, Count(0), "Incompatible shapes")
            size = where(differs(size, Count(1)), size, other) if size.varies else size
        shape.append(size)
    return [tuple(shape)] * len(s.node.outputs)


@sizes("Reshape")
def _reshape(s: Sizing, x: Operand, shape: Operand) -> list[Shape]:
    wanted, left, right = list(shape.elements.flat), list(x.shape), []
    for size in wanted:
        if size in left:
            left.remove(size)
        elif size != -1:
            right.append(size)
    if -1 in wanted:
        right.append(product(left) // product(right))
        wanted[wanted.index(-1)] = right[-1]
    s.equal([product(left), product(right)], "The requested shape has another number of elements")
    return [tuple(wanted)]


@sizes("ConcatV2")
def _concat(s: Sizing, *inputs: Operand) -> list[Shape]:
    *parts, given = inputs
    along = given.constant.item() % len(parts[0].shape)
    total = sum((part.shape[along] for part in parts), Count(0))
    axes = range(len(parts[0].shape))
    return [tuple(total if axis == along else s.tie([(part, axis) for part in parts]) for axis in axes)]


@sizes("Slice")
def _slice(s: Sizing, x: Operand, begin: Operand, size: Operand) -> list[Shape]:
    shape = []
    for whole, start, asked in zip(x.shape, begin.elements.flat, size.elements.flat, strict=True):
        length = where(is_positive(-asked), whole - start, asked)
        s.at_most(start + length, whole, "The slice reaches past the end")
        s.at_most(-asked, Count(1), "The size of a slice must be at least -1")
        shape.append(clipped(length, 0, whole) if length.varies else length)
    return [tuple(shape)]


def _length(item: slice, size: Count) -> Count:
    step = item.step
    first, last = (Count(0), size) if step is None or step > 0 else (Count(-1), size - 1)

    def place(given: Count | None, default: Count) -> Count:
        return (
            default
            if given is None
            else clipped(where(is_positive(-given), given + size, given), first, last)
        )

    if step is None or step > 0:
        span = place(item.stop, last) - place(item.start, first)
    else:
        span = place(item.start, last) - place(item.stop, first)
    return maximum((span + abs(step or 1) - 1) // abs(step or 1), 0)


@sizes("StridedSlice")
def _strided_slice(s: Sizing, x: Operand, begin: Operand, end: Operand, strides: Operand) -> list[Shape]:
    key = slicing.key_of(len(x.shape), begin.elements, end.elements, strides.constant.tolist(), s.node.attrs)
    axes, shape = iter(x.shape), []
    for item in key:
        size = Count(1) if item is None else next(axes)
        if item is None or isinstance(item, slice):
            shape.append(size if item is None else _length(item, size))
    return [tuple(shape)]


@sizes("Pad", "PadV2")
def _pad(s: Sizing, x: Operand, paddings: Operand, *filler: Operand) -> list[Shape]:
    for amount in paddings.elements.flat:
        s.at_most(Count(0), amount, "Paddings must be non-negative")
    return [
        tuple(size + before + after for size, (before, after) in zip(x.shape, paddings.elements, strict=True))
    ]


@sizes("Tile")
def _tile(s: Sizing, x: Operand, multiples: Operand) -> list[Shape]:
    return [tuple(size * maximum(n, 0) for size, n in zip(x.shape, multiples.elements, strict=True))]


@sizes("Range")
def _range(s: Sizing, start: Operand, limit: Operand, delta: Operand) -> list[Shape]:
    step = int(delta.constant.item())
    span = (limit.elements.item() - start.elements.item()) * int(np.sign(step))
    s.at_most(Count(0), span, "The range's limit lies before its start")
    return [((span + abs(step) - 1) // abs(step),)]


@sizes("TopKV2")
def _top_k(s: Sizing, x: Operand, k: Operand) -> list[Shape]:
    count = k.elements.item()
    s.at_most(count, x.shape[-1], "The input must have at least k columns")
    return [replaced(x.shape, -1, minimum(count, x.shape[-1]) if count.varies else count)] * 2


# Lists. A list's shape is its length and then its elements' shape, which must not vary.


def _held(handle: Operand) -> Shape:
    assert isinstance(handle.value.type, ListType)
    if not isinstance(element := handle.value.type.element, TensorType):
        raise NeedsHost("it reads a list that was never written")
    return tuple(map(Count, element.shape or ()))


def _require_fixed(shape: Shape) -> None:
    if any(size.varies for size in shape):
        raise NeedsHost("the elements of its list may differ in shape")


sizes("ListReserve")(lambda s, count: [(count.elements.item(),)])
sizes("ListGet")(lambda s, handle, index, shape: [_held(handle)])
sizes("ListStack")(lambda s, handle, shape: [(handle.shape[0], *_held(handle))])
sizes("ListGather")(lambda s, handle, indices, shape: [(indices.shape[0], *_held(handle))])


@sizes("ListSet")
def _set(s: Sizing, handle: Operand, index: Operand, item: Operand) -> list[Shape]:
    _require_fixed(item.shape)
    return [(maximum(handle.shape[0], index.elements.item() + 1),) if s.node.attrs["grows"] else handle.shape]


@sizes("ListUnstack")
def _unstack(s: Sizing, handle: Operand, rows: Operand) -> list[Shape]:
    _require_fixed(rows.shape[1:])
    if s.node.attrs["grows"]:
        raise NeedsHost("its list grows by many elements at once")
    s.equal([handle.shape[0], rows.shape[0]], "The rows must fill the TensorArray")
    rows.shape = replaced(rows.shape, 0, handle.shape[0])
    return [handle.shape]


@sizes("ListScatter")
def _scatter(s: Sizing, handle: Operand, indices: Operand, rows: Operand) -> list[Shape]:
    _require_fixed(rows.shape[1:])
    if s.node.attrs["grows"]:
        raise NeedsHost("its list grows by many elements at once")
    s.tie([(indices, 0), (rows, 0)])
    return [handle.shape]


# The ops that a session runs on the host, as only their kernels find their sizes.

sizes("Where")(lambda s, x: [(s.found(product(x.shape)), Count(len(x.shape)))])


@sizes("Unique", "UniqueWithCounts")
def _unique(s: Sizing, x: Operand) -> list[Shape]:
    distinct = (s.found(x.shape[0]),)
    return [distinct, x.shape, distinct][: len(s.node.outputs)]


sizes("ListDiff")(lambda s, x, y: [(s.found(x.shape[0]),)] * 2)


@sizes("DynamicPartition")
def _partition(s: Sizing, data: Operand, partitions: Operand) -> list[Shape]:
    count = product([s.tie([(data, axis), (partitions, axis)]) for axis in range(len(partitions.shape))])
    return [(s.found(count), *data.shape[len(partitions.shape) :]) for _ in s.node.outputs]


@sizes("DynamicStitch")
def _stitch(s: Sizing, *inputs: Operand) -> list[Shape]:
    pairs = list(zip(inputs, inputs[len(inputs) // 2 :]))
    for ids, rows in pairs:
        _require_fixed(rows.shape[len(ids.shape) :])
        for axis in range(len(ids.shape)):
            s.tie([(ids, axis), (rows, axis)])
    most = functools.reduce(maximum, (ids.any + 1 for ids, _ in pairs), Count(0))
    return [(s.found(most), *pairs[0][1].shape[len(pairs[0][0].shape) :])]


@sizes(*(f"NonMaxSuppression{kind}" for kind in ("V2", "V3", "V4", "V5", "WithOverlaps")))
def _suppression(s: Sizing, boxes: Operand, scores: Operand, most: Operand, *limits: Operand) -> list[Shape]:
    square = [(boxes, 1)] * (s.node.op.name == "NonMaxSuppressionWithOverlaps")
    count, asked = s.tie([(boxes, 0), (scores, 0), *square]), most.elements.item()
    chosen = s.found(minimum(count, maximum(asked, 0)))
    shape = (asked if s.node.attrs.get("pad_to_max_output_size") else chosen,)
    return [shape] * max(len(s.node.outputs) - 1, 1) + [()] * (len(s.node.outputs) > 1)


@sizes("CombinedNonMaxSuppression")
def _combined(
    s: Sizing, boxes: Operand, scores: Operand, each: Operand, total: Operand, *limits: Operand
) -> list[Shape]:
    batch, _ = (s.tie([(boxes, axis), (scores, axis)]) for axis in (0, 1))
    size = Count(total.constant.item())
    if s.node.attrs["pad_per_class"]:
        size = minimum(size, scores.shape[2] * each.constant.item())
    return [(batch, size, Count(4)), (batch, size), (batch, size), (batch,)]
