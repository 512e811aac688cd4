"""Sorting, searching and finding distinct elements."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


class ListDiff(NamedTuple):
    out: Tensor
    idx: Tensor


@export("nn.top_k")
def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> TopKV2:
    """The `k` largest values along the last axis and their indices, largest first."""
    return TopKV2(*raw.TopKV2(input, k, sorted=bool(sorted), name=name))


@export("nn.in_top_k")
def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "in_top_k", [predictions, targets]):
        targets = convert_to_tensor(targets, name="targets")
        return raw.InTopKV2(predictions, targets, arrays.cast(k, targets.dtype), name=name)


@export("python.ops.nn_ops.nth_element")
def nth_element(input: Any, n: Any, reverse: bool = False, name: str | None = None) -> Tensor:
    """The element that sorting the last axis would put at place `n`. Ties share the gradient."""
    with name_scope(name, "NthElement", [input, n]) as scope:
        x, n = convert_to_tensor(input, name="input"), convert_to_tensor(n, dtypes.int32, "n")
        rules.require_rank(x.spec, 1)
        place, size = rules.count(folding.known_spec(n), "n"), x.shape[-1].value
        if place is not None and size is not None and place >= size:
            raise ValueError(f"n must be less than the last dimension, {size}, but is {place}")
        largest = top_k(x, n + 1 if reverse else arrays.shape(x)[-1] - n).values
        lowest = -np.inf if x.dtype.is_floating else x.dtype.min
        return raw.Max(raw.SelectV2(x <= largest[..., -1, None], x, lowest), -1, name=scope)


def _with_last_swapped(x: Tensor, axis: int) -> Tensor:
    """The axes of `x`, where one has changed places with the last."""
    if x.spec.rank is not None:
        rules.axis_in(axis, x.spec.rank)
    axes = arrays.range(arrays.rank(x))
    one, last = axes[axis], axes[-1]
    return raw.SelectV2(raw.Equal(axes, one), last, raw.SelectV2(raw.Equal(axes, last), one, axes))


def _sorted(values: Any, axis: Any, direction: str, output: int) -> Tensor:
    """The sorted values, or with `output` 1 their places. Equal elements keep their order."""
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"{direction} should be one of ASCENDING, DESCENDING")
    values, axis = convert_to_tensor(values), arrays.static_int(axis)
    if axis is None:
        raise ValueError("axis must be a constant scalar")
    order = None if axis == -1 else _with_last_swapped(values, axis)
    swap = lambda x: x if order is None else raw.Transpose(x, order)
    flip = (raw.Invert if values.dtype.is_integer else raw.Neg) if direction == "ASCENDING" else raw.Identity
    largest, places = top_k(flip(swap(values)), arrays.shape(values)[axis])
    return swap(places if output else flip(largest))


@export("sort")
def sort(values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    with name_scope(name, "sort", [values]):
        return _sorted(values, axis, direction, 0)


@export("argsort")
def argsort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", stable: bool = False, name: str | None = None
) -> Tensor:
    with name_scope(name, "argsort", [values]):
        return _sorted(values, axis, direction, 1)


@export("searchsorted")
def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    if side not in ("left", "right"):
        raise ValueError(f"side must be either 'right' or 'left'.  Saw: {side}.")
    with name_scope(name, "searchsorted", [sorted_sequence, values]) as scope:
        sequences = convert_to_tensor(sorted_sequence)
        values = convert_to_tensor(values, dtype_hint=sequences.dtype)
        rows = [raw.Reshape(x, [-1, arrays.shape(x)[-1]]) for x in (sequences, values)]
        found = (raw.LowerBound if side == "left" else raw.UpperBound)(*rows, out_type=as_dtype(out_type))
        return raw.Reshape(found, arrays.shape(values), name=scope)


@export("unique")
def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    return Unique(*raw.Unique(x, out_idx=as_dtype(out_idx), name=name))


@export("unique_with_counts")
def unique_with_counts(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> UniqueWithCounts:
    return UniqueWithCounts(*raw.UniqueWithCounts(x, out_idx=as_dtype(out_idx), name=name))


@export("setdiff1d")
def setdiff1d(x: Any, y: Any, index_dtype: Any = dtypes.int32, name: str | None = None) -> ListDiff:
    return ListDiff(*raw.ListDiff(x, y, out_idx=as_dtype(index_dtype), name=name))
