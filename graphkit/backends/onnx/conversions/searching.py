"""Ops that find, order and deduplicate elements."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.reductions import without_nan
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Operand, Term
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType


@converts("Where")
def where(g: Builder, x: Term) -> Term:
    if x.shape == ():
        return g.full([x.to(dtypes.bool), 0], g.index(0))
    return g.Transpose(g.NonZero(x.to(dtypes.bool)), perm=[1, 0])


@converts("Unique", "UniqueWithCounts", "UniqueV2")
def _unique(g: Builder, x: Term, axis: Term | None = None, *, out_idx: DType) -> list[Term]:
    along = {} if axis is None or x.rank == 1 else {"axis": axis.constant.item()}
    keys = x
    if x.dtype.is_floating and not along:  # Each NaN is distinct, and would upset ONNX Runtime's map.
        codes = g.Unique(without_nan(g, x, 0), outputs=3)[2]
        keys = g.Where(g.IsNaN(x), -1 - g.arange(g.size(x, 0)), codes)
    _, firsts, places, counts = g.Unique(keys, sorted=0, outputs=4, **along)
    return [g.Gather(x, firsts, **along), places, counts][: len(g.results)]


@converts("ListDiff")
def _difference(g: Builder, x: Term, y: Term, *, out_idx: DType) -> list[Term]:
    is_kept = g.Equal(g.count(g.Equal(g.trailing(x, 1), y), 1), 0)
    return [g.Compress(z, is_kept, axis=0) for z in (x, g.arange(g.size(x, 0)))]


@converts("TopKV2")
def _top_k(g: Builder, x: Term, k: Term, *, sorted: bool) -> list[Term]:
    keys = x
    if x.dtype.is_floating:  # NaN comes last, after -inf.
        keys = without_nan(g, g.Max(x.to(dtypes.float64), dtypes.float64.min), -np.inf)
    order = g.TopK(keys, [g.scalar(k)], outputs=2)[1]
    return [g.GatherElements(x, order, axis=-1), order]


@converts("InTopKV2")
def _in_top_k(g: Builder, scores: Term, targets: Term, k: Term) -> Term:
    is_target = g.Equal(g.trailing(g.index(targets), 1), g.arange(g.size(scores, 1)))
    own = g.reduce("Sum", g.Where(is_target, scores, 0), 1, keep=True)
    is_valid = (g.count(is_target, 1) > 0) & g.Equal(g.count(~(abs(scores) < np.inf), 1), 0)
    return is_valid & (g.count(scores > own, 1) < g.index(k))


def bound(is_upper: bool, g: Builder, rows: Term, values: Term, out_type: DType | None = None) -> Term:
    """A binary search, by steps that halve."""
    size = g.index(g.size(rows, 1))

    def probe(turn: Term, places: Term, step: Term) -> list[Operand]:
        step = (step + 1) // 2
        met = g.GatherElements(rows, g.Min(places + step, size) - 1, axis=1)
        passes = (~(values < met) if is_upper else met < values) & (places + step <= size)
        return [step > 1, g.Where(passes, places + step, places), step]

    return g.loop(probe, g.full(g.Shape(values), g.index(0)), 2 * size, going=size > 0)[0]


converts("LowerBound")(functools.partial(bound, False))
converts("UpperBound")(functools.partial(bound, True))


@converts("Bucketize")
def _bucketize(g: Builder, x: Term, *, boundaries: Sequence[float]) -> Term:
    x = x if x.dtype.is_floating else x.to(dtypes.float32)
    return g.count(~(g.trailing(x, 1) < g.constant(np.float32(boundaries)).to(x.dtype)), -1)


@converts("CTCGreedyDecoder")
def _greedy_labels(g: Builder, logits: Term, lengths: Term, *, merge_repeated: bool) -> list[Operand]:
    logits = g.Transpose(logits, perm=[1, 0, 2])
    batch, steps, classes = g.sizes(logits)
    lengths = g.checked(g.index(lengths), g.index(lengths) <= steps, "A sequence_length exceeds the time")
    best, is_real = g.ArgMax(logits, axis=2, keepdims=0), g.arange(steps) < g.trailing(lengths, 1)
    is_kept = is_real & (best < classes - 1)
    if merge_repeated:
        is_kept &= ~g.Equal(best, g.cut(g.pad(best, [(0, 0), (1, 0)], -1), 1, 0, -1))
    places = where(g, is_kept)
    columns = g.GatherND(g.CumSum(g.index(is_kept), 1, exclusive=1), places)
    indices = g.stack([g.Gather(places, 0, axis=1), columns], 1)
    longest = g.reduce("Max", g.term([g.count(is_kept, 1), 0]))
    cost = -g.reduce("Sum", g.Where(is_real, g.reduce("Max", logits, 2), 0), 1, keep=True)
    return [indices, g.GatherND(best, places), g.term([batch, longest]), cost]
