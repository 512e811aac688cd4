"""Ops that pass a tensor on, read its shape, or make one from a shape."""

from __future__ import annotations

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Term

convert_all(
    {
        "Identity StopGradient PreventGradient EnsureShape": lambda g, x, **attrs: x,
        "PlaceholderWithDefault CheckNumerics Print": lambda g, x, *data, **attrs: x,
        "IdentityN": lambda g, *inputs: list(inputs),
        "Marker": lambda g: True,
        "Shape": lambda g, x, out_type: g.Shape(x),
        "Size": lambda g, x, out_type: g.reduce("Prod", g.Shape(x)) if x.shape != () else 1,
        "Rank": lambda g, x: g.Size(g.Shape(x)) if x.shape is None else x.rank,
        "Fill": lambda g, dims, value: g.full(dims, g.scalar(value)),
        "ZerosLike": lambda g, x: g.full(g.Shape(x), g.zero(x.dtype)),
        "OnesLike": lambda g, x: g.full(g.Shape(x), g.constant(1, x.dtype)),
        "BroadcastTo": lambda g, x, shape: g.reshape(g.full(shape, x), shape),  # Expand goes both ways.
    }
)


@converts("Range")
def _range(g: Builder, start: Term, limit: Term, delta: Term) -> Term:
    found = g.Range(start, limit, delta)
    return (
        found.shaped((limit.symbol,))
        if start.holds(0) and delta.holds(1) and isinstance(limit.symbol, str)
        else found
    )


@converts("FromBranch")
def _from_branch(g: Builder, value: Term, predicate: Term, *, branch: bool) -> Term:
    if value.is_list:
        return value
    return g.checked(value, g.Equal(predicate, branch), "This tensor's tf.cond branch was not taken")


@converts("BroadcastArgs")
def _broadcast_shape(g: Builder, a: Term, b: Term) -> Term:
    count = g.Max(g.size(a, 0), g.size(b, 0))
    a, b = (g.pad(x, [(count - g.size(x, 0), 0)], 1) for x in (a, b))
    fits = g.Equal(a, b) | g.Equal(a, 1) | g.Equal(b, 1)
    return g.checked(g.Where(g.Equal(a, 1), b, a), fits, "Incompatible shapes")


@converts("LinSpace")
def _evenly_spaced(g: Builder, start: Term, stop: Term, num: Term) -> Term:
    places, last = g.arange(num), g.Max(g.index(num) - 1, 1)
    inner = start + places.to(start.dtype) * ((stop - start) / last.to(start.dtype))
    return g.Where(g.Equal(places, last), stop, inner)
