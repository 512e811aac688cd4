"""Ops that reduce or accumulate along axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.conversions.unary import log1p
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Operand, Term
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

Reduce = Callable[[str, Term], Term]
"""One of ONNX's reductions, over the axes of the op in hand."""


def without_nan(g: Builder, x: Term, worst: float) -> Term:
    """In TensorFlow, NaN never wins."""
    return g.Where(g.IsNaN(x), worst, x) if x.dtype.is_floating else x


def _count(g: Builder, x: Term, axes: Term) -> Term:
    """The elements in each reduction."""
    if axes.value is not None:
        return g.index(product(g.size(x, axis) for axis in axes.value.tolist()))
    is_reduced = g.count(g.Equal(g.trailing(g.arange(g.Size(g.Shape(x))), 1), axes), 1) > 0
    return g.reduce("Prod", g.Where(is_reduced, g.Shape(x), 1))


def _wide(x: Term) -> Term:
    return x.to(dtypes.float32) if x.dtype.is_floating and x.dtype.size == 2 else x


def _sum(g: Builder, x: Term, reduce: Reduce, count: Term) -> Term:
    """ONNX Runtime adds integers as float64, and does not wrap around. So it gets half their bits."""
    if x.dtype.is_floating:
        return reduce("Sum", x)
    wide = g.index(x)
    if x.dtype.size < 8:
        return reduce("Sum", wide).to(x.dtype)
    return (reduce("Sum", wide // 2**32) * 2**32 + reduce("Sum", wide % 2**32)).to(x.dtype)


def _mean(g: Builder, x: Term, reduce: Reduce, count: Term) -> Term:
    """That of no floats is NaN, where ONNX Runtime gives 0."""
    if not x.dtype.is_floating:
        return _sum(g, x, reduce, count) // g.Max(count, 1).to(x.dtype)
    if (count > 0).holds(True):
        return reduce("Mean", x)
    return reduce("Sum", _wide(x)) / count.to(_wide(x).dtype)


def _extreme(kind: str, worst: float, g: Builder, x: Term, reduce: Reduce, count: Term) -> Term:
    """TensorFlow copies a lone element, be it NaN."""
    if x.dtype.is_floating:
        is_skipped = g.IsNaN(x) if (count > 1).holds(True) else g.IsNaN(x) & (count > 1)
        return reduce(kind, g.Where(is_skipped, worst, x))
    found = reduce(kind, x)
    return (
        found
        if (count > 0).holds(True)
        else g.Where(count > 0, found, x.dtype.min if worst < 0 else x.dtype.max)
    )


def _norm(g: Builder, x: Term, reduce: Reduce, count: Term) -> Term:
    squares = reduce("Sum", x * x)
    root = g.Sqrt(squares if x.dtype.is_floating else squares.to(dtypes.float64)).to(x.dtype)
    return g.Where(g.Equal(count, 1), reduce("Sum", x), root)


def _reduction(compute: Callable[..., Term], g: Builder, x: Term, given: Term, *, keep_dims: bool) -> Term:
    axes = g.index(given if len(given.shape or ()) == 1 else g.reshape(given, [-1]))
    if x.shape is not None or axes.value is None:
        axes = g.Where(axes < 0, axes + (g.Size(g.Shape(x)) if x.shape is None else x.rank), axes)
    if axes.value is not None:
        axes = g.constant(np.unique(axes.value))
    if axes.shape == (0,):
        return x
    attrs = {"keepdims": int(keep_dims)} | ({"noop_with_empty_axes": 1} if axes.value is None else {})
    return compute(g, x, lambda kind, y: g.node(f"Reduce{kind}", y, axes, **attrs), _count(g, x, axes))


_REDUCTIONS: dict[str, Callable[..., Term]] = {
    "Sum": _sum,
    "Prod": lambda g, x, reduce, count: reduce("Prod", x),
    "All": lambda g, x, reduce, count: g.Equal(reduce("Sum", g.index(~x)), 0),
    "Any": lambda g, x, reduce, count: reduce("Sum", g.index(x)) > 0,
    "Mean": _mean,
    "Max": functools.partial(_extreme, "Max", -np.inf),
    "Min": functools.partial(_extreme, "Min", np.inf),
    "EuclideanNorm": _norm,
}
convert_all({name: functools.partial(_reduction, compute) for name, compute in _REDUCTIONS.items()})


def _position(kind: str, worst: float, g: Builder, x: Term, axis: Term, *, output_type: DType) -> Term:
    along = axis.constant.item()
    return g.node(
        kind, without_nan(g, x, worst), axis=along if x.shape is None else along % x.rank, keepdims=0
    )


converts("ArgMax")(functools.partial(_position, "ArgMax", -np.inf))
converts("ArgMin")(functools.partial(_position, "ArgMin", np.inf))


@converts("Cumsum")
def _running_sum(g: Builder, x: Term, axis: Term, *, exclusive: bool, reverse: bool) -> Term:
    return g.CumSum(x, g.index(axis), exclusive=int(exclusive), reverse=int(reverse))


def _scan(
    g: Builder,
    x: Term,
    axis: int,
    combine: Callable[[Term, Term], Term],
    start: float,
    exclusive: bool,
    reverse: bool,
) -> Term:
    """Each turn combines an element with one that is twice as far away."""
    size = g.size(x, axis)

    def shifted(y: Term, distance: Operand) -> Term:
        sources = g.arange(size) + distance if reverse else g.arange(size) - distance
        is_inside = g.trailing((sources >= 0) & (sources < size), x.rank - 1 - axis)
        return g.Where(is_inside, g.Gather(y, g.Clip(sources, 0, size - 1), axis=axis), start).shaped(x.shape)

    def double(turn: Term, y: Term, distance: Term) -> list[Term]:
        return [distance * 2 < size, combine(shifted(y, distance), y), distance * 2]

    return g.loop(double, shifted(x, 1) if exclusive else x, g.index(1))[0]


@converts("Cumprod")
def _running_product(g: Builder, x: Term, axis: Term, **attrs: Any) -> Term:
    return _scan(g, x, axis.constant.item() % x.rank, g.Mul, 1, **attrs)


@converts("CumulativeLogsumexp")
def _running_logsumexp(g: Builder, x: Term, axis: Term, **attrs: Any) -> Term:
    def combine(a: Term, b: Term) -> Term:
        return g.Max(a, b) + log1p(g, g.Exp(-abs(g.Where(g.Equal(a, b), 0, a - b))))

    return _scan(g, g.Max(x, x.dtype.min), axis.constant.item() % x.rank, combine, x.dtype.min, **attrs)
