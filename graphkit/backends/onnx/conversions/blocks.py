"""Ops that move blocks of space into the batch or the depth, and back; diagonals and bands."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.conversions.layout import pairs
from graphkit.backends.onnx.conversions.windows import in_channels_first, same_margins
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Inexpressible, Term


def _blocks_first(count: int, rank: int) -> list[int]:
    return [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, rank)]


@converts("SpaceToBatchND")
def _space_to_batch(g: Builder, x: Term, block_shape: Term, paddings: Term) -> Term:
    block = g.items(block_shape)
    x = g.pad(x, [(0, 0), *pairs(g, paddings.shaped((len(block), 2)))])
    batch, *sizes = g.sizes(x)
    space, rest = [size // n for size, n in zip(sizes, block)], sizes[len(block) :]
    x = g.reshape(x, [batch, *itertools.chain(*zip(space, block)), *rest])
    return g.reshape(
        g.Transpose(x, perm=_blocks_first(len(block), x.rank)), [batch * product(block), *space, *rest]
    )


@converts("BatchToSpaceND")
def _batch_to_space(g: Builder, x: Term, block_shape: Term, crops: Term) -> Term:
    block, (rows, *sizes) = g.items(block_shape), g.sizes(x)
    batch, space = rows // product(block), [size * n for size, n in zip(sizes, block)]
    x = g.reshape(x, [*block, batch, *sizes])
    x = g.Transpose(x, perm=np.argsort(_blocks_first(len(block), x.rank)).tolist())
    x = g.reshape(x, [batch, *space, *sizes[len(block) :]])
    for axis, (before, after) in enumerate(pairs(g, crops.shaped((len(block), 2)))):
        x = g.cut(x, axis + 1, before, space[axis] - after)
    return x


@converts("SpaceToDepth")
def _space_to_depth(g: Builder, x: Term, *, block_size: int, data_format: str) -> Term:
    return in_channels_first(x, data_format, lambda x: g.SpaceToDepth(x, blocksize=block_size))


@converts("DepthToSpace")
def _depth_to_space(g: Builder, x: Term, *, block_size: int, data_format: str) -> Term:
    return in_channels_first(x, data_format, lambda x: g.DepthToSpace(x, blocksize=block_size))


def taps(
    g: Builder,
    x: Term,
    window: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    fill: float,
) -> list[Term]:
    """For each cell of a window, in row-major order, what it reads at every position."""
    spans = [(n - 1) * rate + 1 for n, rate in zip(window, rates)]
    if padding == "SAME":
        x = g.pad(x, [same_margins(g, *along) for along in zip(g.sizes(x), spans, strides)], fill)
    reach = [g.Max(size - span + 1, 0) for size, span in zip(g.sizes(x), spans)]
    starts = itertools.product(*(range(0, span, rate) for span, rate in zip(spans, rates)))
    return [g.Slice(x, at, [a + n for a, n in zip(at, reach)], range(x.rank), strides) for at in starts]


@converts("ExtractImagePatches", "ExtractVolumePatches")
def _patches(
    g: Builder,
    x: Term,
    *,
    ksizes: Sequence[int],
    strides: Sequence[int],
    padding: str,
    rates: Sequence[int] = (1,) * 5,
) -> Term:
    return g.Concat(*taps(g, x, ksizes, strides, rates, padding, 0), axis=x.rank - 1)


@converts("Dilation2D")
def _dilation(
    g: Builder, x: Term, filter: Term, *, strides: Sequence[int], rates: Sequence[int], padding: str
) -> Term:
    window = (1, *filter.spec.dims(3)[:2], 1)
    if None in window:
        raise Inexpressible("the shape of its filter is unknown")
    heights = [g.Gather(g.Gather(filter, row), column) for row, column in np.ndindex(window[1:3])]
    inside = taps(g, g.full(g.Shape(x), g.constant(1)), window, strides, rates, padding, 0)
    best = g.constant(x.dtype.min, x.dtype)
    for cells, is_real, height in zip(taps(g, x, window, strides, rates, padding, 0), inside, heights):
        best = g.Where((is_real > 0) & (cells + height > best), cells + height, best)
    return best


def _below(g: Builder, x: Term) -> Term:
    """How far each cell of a matrix is below the diagonal."""
    return g.trailing(g.arange(g.size(x, -2)), 1) - g.arange(g.size(x, -1))


@converts("MatrixDiag")
def _diagonal_matrix(g: Builder, x: Term) -> Term:
    places = g.arange(g.size(x, -1))
    return g.Where(g.Equal(g.trailing(places, 1), places), g.trailing(x, 1), g.zero(x.dtype))


@converts("MatrixDiagPart")
def _diagonal(g: Builder, x: Term) -> Term:
    *batch, rows, columns = g.sizes(x)
    places = g.arange(g.Min(rows, columns)) * (columns + 1)
    return g.Gather(g.reshape(x, [*batch, rows * columns]), places, axis=-1)


@converts("MatrixSetDiag")
def _with_diagonal(g: Builder, x: Term, values: Term) -> Term:
    padded = g.pad(values, [*[(0, 0)] * (x.rank - 2), (0, g.size(x, -2) - g.size(values, -1))])
    return g.Where(g.Equal(_below(g, x), 0), g.trailing(padded, 1), x)


@converts("MatrixBandPart")
def _band(g: Builder, x: Term, lower: Term, upper: Term) -> Term:
    below, lower, upper = _below(g, x), g.index(lower), g.index(upper)
    return g.Where(((below <= lower) | (lower < 0)) & ((-below <= upper) | (upper < 0)), x, g.zero(x.dtype))


@converts("Diag")
def _diagonal_tensor(g: Builder, x: Term) -> Term:
    return g.reshape(_diagonal_matrix(g, g.reshape(x, [-1])), g.sizes(x) * 2)


@converts("DiagPart")
def _diagonal_of_tensor(g: Builder, x: Term) -> Term:
    half = g.sizes(x)[: x.rank // 2]
    return g.reshape(_diagonal(g, g.reshape(x, [product(half)] * 2)), half)
