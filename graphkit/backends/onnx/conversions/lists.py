"""Lists of tensors, as ONNX's sequences. An unwritten element is an empty tensor of an odd shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.gathering import past_last
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Inexpressible, Operand, Size, Term, Write, either, element_type
from graphkit.graph.dtypes import DType

_MARK = 1_000_000_007


@converts("ListLength")
def _length(g: Builder, items: Term) -> Term:
    if items.rows is not None:
        return g.index(g.size(items.rows, 0))
    return g.SequenceLength(items) if items.length is None else items.length


def _grown(g: Builder, items: Term, count: Term) -> Term:
    mark = g.constant(np.zeros((0, _MARK), items.dtype.numpy), items.dtype)
    append = lambda turn, items: [True, replace(items, name=g.SequenceInsert(items, mark).name)]
    return g.loop(append, items, turns=g.Max(count - g.SequenceLength(items), 0))[0]


def _is_unwritten(g: Builder, item: Term) -> Term:
    return g.Equal(g.reduce("Sum", g.term([g.Shape(item), 0])), _MARK)


def _at(g: Builder, items: Term, index: Term) -> Term:
    """Of unknown shape, as it may be the mark."""
    return replace(g.SequenceAt(items, g.unwrapped(index)), shape=None)


@converts("ListReserve")
def _reserve(g: Builder, count: Term) -> Term:
    empty = replace(g.SequenceEmpty(dtype=element_type(g.results[0].dtype)), is_blank=True)
    count = g.index(g.scalar(count))
    return replace(_grown(g, empty, count), length=count)


@converts("ListSet")
def _set(g: Builder, items: Term, index: Term, item: Term, *, grows: bool, accumulate: bool = False) -> Term:
    if accumulate or item.is_list:
        raise Inexpressible("its gradient is needed" if accumulate else "of lists")
    place = g.unwrapped(index)
    roomy = _grown(g, items, g.index(index) + 1) if grows else items
    found = g.SequenceInsert(g.SequenceErase(roomy, place), item, place)
    length, write = None if grows else items.length, Write(items.name, place, item, grows)
    return replace(either(items, item, found.name), length=length, write=write)


def _written(
    g: Builder, items: Term, count: Size, pair: Callable[[Term], tuple[Term, Term]], **attrs: Any
) -> Term:
    return g.loop(lambda turn, items: [True, _set(g, items, *pair(turn), **attrs)], items, turns=count)[0]


@converts("ListUnstack")
def _unstack(g: Builder, items: Term, rows: Term, *, grows: bool) -> Term:
    """If nothing else is written to the list, reads go to the rows and the sequence is never made."""
    count = g.size(rows, 0)
    found = _written(g, items, count, lambda i: (i, g.Gather(rows, i)), grows=grows)
    if not items.is_blank or rows.shape is None:
        return found
    if (symbol := g.term(count).symbol) is not None and symbol == _length(g, items).symbol:
        return replace(found, rows=rows)
    spare = _length(g, items) - count
    spare = g.Max(spare, 0) if grows else g.checked(spare, spare >= 0, "The TensorArray is too short")
    zeros = g.full([spare, *g.sizes(rows)[1:]], g.zero(rows.dtype))
    return replace(found, rows=rows if spare.holds(0) else g.Concat(rows, zeros, axis=0))


def _counts_up(indices: Term) -> bool:
    if indices.value is not None:
        return np.array_equal(indices.value, np.arange(indices.value.size))
    kind, inputs, _ = indices.maker or ("", (), {})
    return kind == "Range" and inputs[0].holds(0) and inputs[2].holds(1)


@converts("ListScatter")
def scatter(
    g: Builder, items: Term, indices: Term, rows: Term, *, grows: bool, accumulate: bool = False
) -> Term:
    if _counts_up(indices) and not accumulate:
        return _unstack(g, items, rows, grows=grows)
    pair = lambda i: (g.Gather(indices, i), g.Gather(rows, i))
    found = _written(g, items, g.size(indices, 0), pair, grows=grows, accumulate=accumulate)
    if not items.is_blank or rows.shape is None:
        return found
    length = g.Max(_length(g, items), past_last(g, indices)) if grows else _length(g, items)
    zeros = g.full([length, *g.sizes(rows)[1:]], g.zero(rows.dtype))
    whole = g.ScatterND(zeros, g.trailing(g.unwrapped(indices), 1), rows)
    return replace(found, rows=whole.shaped((length.symbol, *rows.dims[1:])))


@converts("ListSplit")
def _split(g: Builder, items: Term, rows: Term, lengths: Term, *, grows: bool) -> Term:
    ends = g.CumSum(g.term([0, lengths]), 0)
    ends = g.checked(
        ends, g.Equal(g.Gather(ends, -1), g.size(rows, 0)), "The lengths do not add up to the rows"
    )
    part = lambda i: g.cut(rows, 0, g.Gather(ends, i), g.Gather(ends, i + 1))
    pair = lambda i: (i, part(i).shaped((None, *rows.dims[1:])))
    return _written(g, items, g.size(lengths, 0), pair, grows=grows)


def _blank(g: Builder, items: Term, shape: Term) -> Term:
    """What an element that was never written reads as: zeros of this shape, or like the first written."""
    is_ranked = shape.shape != ()
    if is_ranked and (shape >= 0).holds(True):
        return g.full(shape, g.zero(items.dtype))

    def look(turn: Term, found: Term) -> list[Operand]:
        item = _at(g, items, turn)
        kept = g.branch(_is_unwritten(g, item), lambda: [found], lambda: [g.Shape(item)])
        return [_is_unwritten(g, item), *kept]

    known = [n if isinstance(n, int) else 0 for n in items.shape or ()]
    (found,) = g.loop(look, g.Max(g.index(shape), 0) if is_ranked else g.term(known), turns=_length(g, items))
    return g.full(found, g.zero(items.dtype))


def _read(g: Builder, items: Term, index: Term, blank: Callable[[], Term]) -> Term:
    item = _at(g, items, index)
    return g.branch(_is_unwritten(g, item), lambda: [blank()], lambda: [item])[0]


@converts("ListGet")
def _get(g: Builder, items: Term, index: Term, shape: Term, *, element_dtype: DType, checked: bool) -> Term:
    if items.rows is not None:
        return g.Gather(items.rows, g.unwrapped(index))
    return _read(g, items, index, lambda: _blank(g, items, shape)).shaped(items.shape)


@converts("ListGather")
def _gather(g: Builder, items: Term, indices: Term, shape: Term, *, element_dtype: DType) -> Term:
    """One more row is stacked and dropped, so that there is one to tell the shape."""
    if items.rows is not None:
        return g.Gather(items.rows, g.unwrapped(indices))
    blank, count = _blank(g, items, shape), g.size(indices, 0)

    def row(turn: Term) -> list[Operand]:
        chosen = lambda: [_read(g, items, g.Gather(indices, turn), lambda: blank)]
        return [True, *g.branch(turn < count, chosen, lambda: [blank])]

    found = g.cut(g.loop(row, turns=count + 1)[0], 0, 0, -1)
    return found.shaped(None if items.shape is None else (indices.shaped((None,)).dims[0], *items.shape))


@converts("ListStack")
def _stack(g: Builder, items: Term, shape: Term, *, element_dtype: DType) -> Term:
    if items.rows is not None:
        return items.rows
    return _gather(g, items, g.arange(_length(g, items)), shape, element_dtype=element_dtype)


@converts("ListConcat")
def _concat(
    g: Builder, items: Term, row_shape: Term, *, element_dtype: DType, unwritten_rows: int
) -> list[Term]:
    shape = row_shape if row_shape.shape == () else g.term([unwritten_rows, row_shape])
    first = _blank(g, items, shape)
    sizes = g.term([unwritten_rows, g.cut(g.Shape(first), 0, 1)])
    blank = first if unwritten_rows < 0 else g.full(sizes, g.zero(items.dtype))

    def join(turn: Term, joined: Term, lengths: Term) -> list[Operand]:
        item = _read(g, items, turn, lambda: blank)
        return [True, g.SequenceInsert(joined, item), g.term([lengths, g.size(item, 0)])]

    joined, lengths = g.loop(
        join, g.SequenceConstruct(g.cut(first, 0, 0, 0)), g.term([]), turns=_length(g, items)
    )
    return [g.ConcatFromSequence(joined, axis=0).shaped(items.shape and (None, *items.shape[1:])), lengths]
