"""Diagonals and bands of matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.registry import ALL, Array, Fails, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules


def _matrix_diag_rule(diagonal: Spec) -> Spec:
    rules.require_rank(diagonal, 1, "The diagonal")
    return diagonal.like(diagonal.shape and diagonal.shape + diagonal.shape[-1:])


@op("MatrixDiag", _matrix_diag_rule, grad=lambda node, g: [raw.MatrixDiagPart(g)])
def _matrix_diag(xp: Backend, diagonal: Array) -> Array:
    return xp.where(xp.eye(diagonal.shape[-1], dtype=bool), diagonal[..., None], rules.zero(diagonal.dtype))


def _diag_part_rule(x: Spec) -> Spec:
    rules.require_rank(x, 2)
    return x.like(x.shape and (*x.shape[:-2], None if None in x.shape[-2:] else min(x.shape[-2:])))


@op(
    "MatrixDiagPart",
    _diag_part_rule,
    grad=lambda n, g: [raw.MatrixSetDiag(zeros_like(n.inputs[0]), g)],
    moves_data=True,
)
def _matrix_diag_part(xp: Backend, input: Array) -> Array:
    return xp.diagonal(input, axis1=-2, axis2=-1)


def _set_diag_rule(x: Spec, diagonal: Spec) -> Spec:
    shapes.merge(_diag_part_rule(x).shape, diagonal.shape)
    return x.like(x.shape)


def _set_diag_grad(node: Operation, g: Tensor) -> Any:
    return [raw.MatrixSetDiag(g, zeros_like(node.inputs[1])), raw.MatrixDiagPart(g)]


@op("MatrixSetDiag", _set_diag_rule, same=ALL, grad=_set_diag_grad)
def _matrix_set_diag(xp: Backend, input: Array, diagonal: Array) -> Array:
    rows, columns = input.shape[-2:]
    stretched = diagonal[..., :, None] if rows <= columns else diagonal[..., None, :]
    return xp.where(xp.eye(rows, columns, dtype=bool), stretched, input)


def _band_rule(x: Spec, lower: Spec, upper: Spec) -> Spec:
    rules.require_rank(x, 2)
    for width in (lower, upper):
        rules.require_integers(width, "The width of a band")
        width.dims(0, "The width of a band")
    return x.like(x.shape)


@op(
    "MatrixBandPart",
    _band_rule,
    same=[1, 2],
    constant_if_known=[1, 2],
    fails=Fails([1, 2]),
    grad=lambda n, g: [raw.MatrixBandPart(g, *n.inputs[1:])],
)
def _matrix_band_part(xp: Backend, input: Array, num_lower: Array, num_upper: Array) -> Array:
    rows, columns = input.shape[-2:]
    for name, width, most in (("num_lower", num_lower, rows), ("num_upper", num_upper, columns)):
        if not (isinstance(width, np.ndarray) and width <= (most if isinstance(most, int) else 0)):
            xp.check(
                xp.asarray(width) <= most, f"{name} must be negative or at most {most}, but is {{}}", width
            )
    below = xp.arange(rows)[:, None] - xp.arange(columns)
    inside = ((below <= num_lower) | (num_lower < 0)) & ((-below <= num_upper) | (num_upper < 0))
    return xp.where(inside, input, rules.zero(input.dtype))


def _tensor_diag_rule(diagonal: Spec) -> Spec:
    rules.require_rank(diagonal, 1, "The diagonal")
    return diagonal.like(diagonal.shape and diagonal.shape * 2)


@op("Diag", _tensor_diag_rule, grad=lambda node, g: [raw.DiagPart(g)])
def _diag(xp: Backend, diagonal: Array) -> Array:
    return xp.diag(diagonal.reshape(-1)).reshape(diagonal.shape * 2)


def _tensor_diag_part_rule(x: Spec) -> Spec:
    if x.shape is None:
        return x.like(None)
    if x.rank % 2 or not x.rank:
        raise ValueError(f"The input must have an even, non-zero rank, but has rank {x.rank}")
    return x.like(shapes.merge(x.shape[: x.rank // 2], x.shape[x.rank // 2 :]))


@op("DiagPart", _tensor_diag_part_rule, grad=lambda node, g: [raw.Diag(g)], moves_data=True)
def _diag_part(xp: Backend, input: Array) -> Array:
    half = input.shape[: input.ndim // 2]
    return xp.diagonal(input.reshape(math.prod(half), math.prod(half))).reshape(half)
