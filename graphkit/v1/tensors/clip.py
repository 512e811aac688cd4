"""Clipping by value and by norm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import shapes
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import beside, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.math import add_n
from graphkit.v1.tensors.reductions import reduce_sum


def _values(t: Any) -> Tensor:
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t, name="t")


def _like(t: Any, values: Tensor) -> Any:
    """New values in the form of `t`, dense or not."""
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


def _require_list(t_list: Any) -> None:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"t_list should be a sequence, not {type(t_list).__name__}")


@export("clip_by_value")
def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """Limits each element to a range. Clipped elements get no gradient."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        values = _values(t)
        clipped = raw.Maximum(raw.Minimum(values, clip_value_max), clip_value_min, name=scope)
        shapes.merge(values.spec.shape, clipped.spec.shape)
        return _like(t, clipped)


@export("clip_by_norm")
def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """Scales a tensor down, if need be, so that its Euclidean norm over `axes` is at most `clip_norm`."""
    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        values = _values(t)
        squares = reduce_sum(raw.Square(values), axes, keepdims=True)
        nonzero = squares > 0
        norm = raw.SelectV2(nonzero, raw.Sqrt(raw.SelectV2(nonzero, squares, 1)), squares)
        scaled = values * clip_norm
        shapes.merge(values.spec.shape, scaled.spec.shape)
        return _like(t, raw.RealDiv(scaled, raw.Maximum(norm, clip_norm), name=scope))


def _sum_of_squares(values: Tensor) -> Tensor:
    with beside(values):
        return reduce_sum(raw.Square(values))


def _scaled(values: Tensor, scale: Tensor) -> Tensor:
    with beside(values):
        return values * scale


@export("linalg.global_norm")
def global_norm(t_list: Any, name: str | None = None) -> Tensor:
    """The Euclidean norm of all the elements of a list of tensors together. None entries are skipped."""
    _require_list(t_list)
    with name_scope(name, "global_norm", t_list):
        squares = [_sum_of_squares(_values(t)) for t in t_list if t is not None]
        return raw.Sqrt(add_n(squares) if squares else 0.0, name="global_norm")


@export("clip_by_global_norm")
def clip_by_global_norm(
    t_list: Any, clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Any]:
    """Scales tensors by one factor, so that their joint norm is at most `clip_norm`.

    It gives the list, and the norm before clipping.

    If the norm is not finite, every result is NaN.
    """
    _require_list(t_list)
    if use_norm is None:
        use_norm = global_norm(t_list, name)
    with name_scope(name, "clip_by_global_norm", [*t_list, clip_norm]):
        norm = convert_to_tensor(use_norm)
        limit = convert_to_tensor(clip_norm, norm.dtype)
        scale = raw.SelectV2(raw.IsFinite(norm), limit * raw.Minimum(1 / norm, 1 / limit), np.nan)
        return [None if t is None else _like(t, _scaled(_values(t), scale)) for t in t_list], use_norm


@export("clip_by_average_norm")
def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t, name="t")
        limit = convert_to_tensor(clip_norm, t.dtype)
        inverse = raw.Rsqrt(reduce_sum(raw.Square(t))) * raw.Cast(raw.Size(t), DstT=t.dtype)
        return raw.Mul(t * limit, raw.Minimum(inverse, 1 / limit), name=scope)
