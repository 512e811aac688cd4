"""Reductions over the rows that share a segment id, and tensors in coordinate form."""

from __future__ import annotations

import functools

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.conversions.gathering import as_rows, past_last, scatter, scatter_rows
from graphkit.backends.onnx.registry import convert_all, converts
from graphkit.backends.onnx.terms import Operand, Size, Term
from graphkit.graph import dtypes

_COMBINED = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}


def _combined(how: str, g: Builder, rows: Term, ids: Term, count: Size) -> Term:
    start = {"add": 0, "mul": 1, "max": rows.dtype.min, "min": rows.dtype.max}[how]
    return scatter_rows(g, g.full([count, *g.sizes(rows)[1:]], g.constant(start, rows.dtype)), ids, rows, how)


def _unsorted(how: str, g: Builder, data: Term, ids: Term, count: Term) -> Term:
    """Rows with a negative id are left out."""
    ids, rows = as_rows(g, data, ids)
    return _combined(
        how, g, g.Compress(rows, ids >= 0, axis=0), g.Compress(ids, ids >= 0, axis=0), g.scalar(count)
    )


def _sorted(how: str, power: float, g: Builder, rows: Term, ids: Term) -> Term:
    """Each segment is divided by its length to the `power`. One without rows is 0, or 1 for a product."""
    ids = g.index(ids.shaped((None,)))
    ids = g.checked(ids, g.cut(ids, 0, 1) >= g.cut(ids, 0, 0, -1), "segment ids are not increasing")
    count = past_last(g, ids)
    found = _combined(how, g, rows, ids, count)
    lengths = g.trailing(_combined("add", g, g.full(g.Shape(ids), g.index(1)), ids, count), rows.rank - 1)
    if power:
        divisor = g.Max(lengths, 1).to(rows.dtype)
        return found / (divisor if power == 1 else g.Sqrt(divisor))
    return g.Where(lengths > 0, found, 0) if how in ("max", "min") else found


def _sparse(power: float, g: Builder, data: Term, indices: Term, ids: Term) -> Term:
    return _sorted("add", power, g, g.Gather(data, g.unwrapped(indices)), ids)


for _name, _how in _COMBINED.items():
    converts(f"UnsortedSegment{_name}")(functools.partial(_unsorted, _how))
    converts(f"Segment{_name}")(functools.partial(_sorted, _how, 0))
converts("SegmentMean")(functools.partial(_sorted, "add", 1))
convert_all(
    {f"SparseSegment{k}": functools.partial(_sparse, n) for k, n in (("Sum", 0), ("Mean", 1), ("SqrtN", 0.5))}
)


@converts("SparseToDense")
def _to_dense(
    g: Builder, indices: Term, shape: Term, values: Term, default: Term, *, validate_indices: bool
) -> Term:
    indices = g.trailing(indices, 2 - indices.rank)
    sizes = g.items(shape.shaped(indices.dims[1:]))
    return scatter(g, g.full(sizes, default), indices, g.full([g.size(indices, 0)], values))


@converts("SparseTensorDenseMatMul")
def _sparse_product(
    g: Builder, indices: Term, values: Term, shape: Term, b: Term, *, adjoint_a: bool, adjoint_b: bool
) -> Term:
    rows, columns = (g.Gather(indices, axis ^ adjoint_a, axis=1) for axis in (0, 1))
    terms = g.trailing(values, 1) * g.Gather(g.moveaxis(b, 0, int(adjoint_b)), g.unwrapped(columns))
    return _combined("add", g, terms, rows, g.Gather(shape, int(adjoint_a)))


def _strides(g: Builder, shape: Term) -> Term:
    sizes = g.items(shape)
    return g.term([product(sizes[axis + 1 :]) for axis in range(len(sizes))])


def _order(g: Builder, keys: Term) -> Term:
    """A stable sort."""
    return g.TopK(keys, g.Shape(keys), largest=0, outputs=2)[1]


@converts("SparseReorder")
def _reorder(g: Builder, indices: Term, values: Term, shape: Term) -> list[Term]:
    order = _order(g, g.reduce("Sum", indices * _strides(g, shape), 1))
    return [g.Gather(indices, order), g.Gather(values, order)]


@converts("SparseSlice")
def _slice(g: Builder, indices: Term, values: Term, shape: Term, start: Term, size: Term) -> list[Term]:
    inside = g.Equal(g.count((indices < start) | (indices >= start + size), 1), 0)
    kept = [g.Compress(x, inside, axis=0) for x in (indices - start, values)]
    return [*kept, g.Min(g.Max(shape - start, 0), size)]


@converts("SparseReshape")
def _reshape(g: Builder, indices: Term, shape: Term, wanted: Term) -> list[Term]:
    total = g.reduce("Prod", shape)
    found = g.Where(wanted < 0, total // g.Max(abs(g.reduce("Prod", wanted)), 1), wanted)
    found = g.checked(found, g.Equal(g.reduce("Prod", found), total), "Cannot reshape a SparseTensor")
    flat = g.reduce("Sum", indices * _strides(g, shape), 1, keep=True)
    return [flat // g.Max(_strides(g, found), 1) % g.Max(found, 1), found]


@converts("SparseFillEmptyRows")
def _fill_empty_rows(g: Builder, indices: Term, values: Term, shape: Term, default: Term) -> list[Operand]:
    rows, count = g.Gather(indices, 0, axis=1), g.Gather(shape, 0)
    is_empty = ~_combined("add", g, g.full(g.Shape(rows), g.index(1)), rows, count).to(dtypes.bool)
    added = g.Compress(g.arange(count), is_empty, axis=0)
    order = _order(g, g.term([rows, added]))
    firsts = g.trailing(added, 1) * g.index(g.Equal(g.arange(g.size(indices, 1)), 0))
    joined = g.Concat(indices, firsts, axis=0), g.Concat(values, g.full(g.Shape(added), default), axis=0)
    return [*(g.Gather(x, order) for x in joined), is_empty, g.cut(_order(g, order), 0, 0, g.size(rows, 0))]
