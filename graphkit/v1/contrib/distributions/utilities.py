"""Functions that prepare parameters and summarize samples."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.folding import needed_value
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.rules import axis_in
from graphkit.v1.api import export
from graphkit.v1.distributions.base import checked
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast, concat, reshape
from graphkit.v1.tensors.clip import clip_by_value
from graphkit.v1.tensors.indexing import gather
from graphkit.v1.tensors.reductions import reduce_max, reduce_sum
from graphkit.v1.tensors.sorting import argsort, sort


def _spiral(size: Any, upper: bool) -> Tensor:
    """For each place of a triangle, the element that goes there; -1 outside it."""
    order = arrays.range(size * (size + 1) // 2) + 1
    filled = reshape(
        concat([order, order[size:][::-1]] if upper else [order[size:], order[::-1]], 0), [size, size]
    )
    return raw.MatrixBandPart(filled, *((0, -1) if upper else (-1, 0))) - 1


def triangle_side(count: int) -> int:
    size = math.isqrt(2 * count)
    if size * (size + 1) != 2 * count:
        raise ValueError(f"{count} elements do not fill a triangular matrix")
    return size


def vector_size_to_side(d: Any, validate_args: bool, name: str | None = None) -> Any:
    """`triangle_side`, also of a tensor."""
    if not isinstance(d, Tensor):
        return triangle_side(int(d))
    with name_scope(name, "triangle_side", [d]):
        side = cast(raw.Sqrt(cast(2 * d, dtypes.float64)), d.dtype)
        fills = raw.Equal(side * (side + 1), 2 * d)
        return checked(side, fills, "The elements do not fill a triangular matrix") if validate_args else side


@export("contrib.distributions.fill_triangular")
def fill_triangular(x: Any, upper: bool = False, name: str | None = None) -> Tensor:
    with name_scope(name, "fill_triangular", [x]):
        x = convert_to_tensor(x, name="x")
        count = x.shape.with_rank_at_least(1)[-1].value
        places = _spiral(vector_size_to_side(raw.Shape(x)[-1] if count is None else count, True), upper)
        return raw.SelectV2(places >= 0, gather(x, raw.Maximum(places, 0), axis=-1), 0)


@export("contrib.distributions.fill_triangular_inverse")
def fill_triangular_inverse(x: Any, upper: bool = False, name: str | None = None) -> Tensor:
    with name_scope(name, "fill_triangular_inverse", [x]):
        x = convert_to_tensor(x, name="x")
        size = x.shape.with_rank_at_least(2)[-1].value or raw.Shape(x)[-1]
        flat = reshape(x, concat([raw.Shape(x)[:-2], [size * size]], 0))
        order = argsort(reshape(_spiral(size, upper), [-1]))
        return gather(flat, order[size * (size - 1) // 2 :], axis=-1)


@export("contrib.distributions.matrix_diag_transform")
def matrix_diag_transform(matrix: Any, transform: Any = None, name: str | None = None) -> Tensor:
    with name_scope(name, "matrix_diag_transform", [matrix]):
        matrix = convert_to_tensor(matrix, name="matrix")
        return (
            matrix if transform is None else raw.MatrixSetDiag(matrix, transform(raw.MatrixDiagPart(matrix)))
        )


@export("contrib.distributions.softplus_inverse")
def softplus_inverse(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "softplus_inverse", [x]):
        x = convert_to_tensor(x, name="x")
        return x + raw.Log(-raw.Expm1(-x))


@export("contrib.distributions.tridiag")
def tridiag(below: Any = None, diag: Any = None, above: Any = None, name: str | None = None) -> Tensor:
    with name_scope(name, "tridiag", [below, diag, above]):
        parts = [] if diag is None else [raw.MatrixDiag(diag)]
        for side, shift in ((below, slice(-1)), (above, slice(1, None))):
            if side is not None:
                side = convert_to_tensor(side)
                edge = raw.ZerosLike(side[..., :1])
                other = slice(1, None) if shift.start is None else slice(-1)
                parts.append(raw.MatrixDiag(concat([edge, side, edge], -1))[..., shift, other])
        if not parts:
            raise ValueError("Give at least one of below, diag and above")
        return sum(parts[1:], parts[0])


@export("contrib.distributions.reduce_weighted_logsumexp")
def reduce_weighted_logsumexp(
    logx: Any,
    w: Any = None,
    axis: Any = None,
    keep_dims: bool = False,
    return_sign: bool = False,
    name: str | None = None,
) -> Any:
    with name_scope(name, "reduce_weighted_logsumexp", [logx, w]):
        logx = convert_to_tensor(logx, name="logx")
        w = convert_to_tensor(1 if w is None else w, logx.dtype, "w")
        logs = logx + raw.Log(raw.Abs(w))
        top = reduce_max(logs, axis, keepdims=True)
        top = raw.StopGradient(raw.SelectV2(raw.IsInf(top), 0, top))
        total = reduce_sum(raw.Sign(w) * raw.Exp(logs - top), axis, keep_dims)
        result = reshape(top, raw.Shape(total)) + raw.Log(raw.Abs(total))
        return (result, raw.Sign(total)) if return_sign else result


@export("contrib.distributions.percentile")
def percentile(
    x: Any,
    q: Any,
    axis: Any = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> Tensor:
    # Counted from the largest, which decides how `nearest` rounds a tie.
    rounders = {None: raw.Round, "nearest": raw.Round, "lower": raw.Ceil, "higher": raw.Floor}
    if interpolation not in rounders:
        raise ValueError(f"interpolation must be 'lower', 'higher' or 'nearest', but is {interpolation!r}")
    with name_scope(name, "percentile", [x, q]):
        x, q = convert_to_tensor(x, name="x"), cast(q, dtypes.float64)
        q.shape.assert_has_rank(0)
        if validate_args:
            q = checked(q, (q >= 0) & (q <= 100), "q must be between 0 and 100")
        if axis is None:
            rows = reshape(x, [-1])
        else:
            rank = len(arrays.sizes_of(x))
            gone = [axis_in(i, rank) for i in np.ravel(needed_value(axis))]
            moved = arrays.transpose(x, [i for i in range(rank) if i not in gone] + gone)
            rows = reshape(moved, arrays.sizes_of(moved)[: rank - len(gone)] + [-1])
        last = raw.Shape(rows)[-1] - 1
        place = cast(rounders[interpolation](cast(last, q.dtype) * (1 - q / 100)), dtypes.int32)
        result = gather(sort(rows), clip_by_value(last - place, 0, last), axis=-1)
        return reshape(result, raw.Shape(reduce_sum(x, axis, keepdims=True))) if keep_dims else result
