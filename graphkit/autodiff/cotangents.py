"""Sums of cotangents. Zero is None, and sparse terms stay sparse for as long as they can."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.ops.lists import ListSlice


def has_gradient(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "fc" or tensor.dtype is dtypes.variant


def is_zero(cotangent: Any) -> bool:
    """Whether a gradient function gave zeros and not None, as the second derivative of a ReLU does."""
    return isinstance(cotangent, Tensor) and cotangent.op.type == "ZerosLike"


def zeros_for(found: Sequence[Any], inputs: Sequence[Tensor]) -> list[Any]:
    """A node's gradients if its cotangents are all zero, with none of the work of computing them."""
    is_plain = lambda g: isinstance(g, Tensor) and g.dtype.kind in "fc"
    return [raw.ZerosLike(x) if is_plain(g) else g for g, x in zip(found, inputs)]


def total(terms: Sequence[Any], of: Tensor) -> Any:
    """The cotangent of a tensor: None, a tensor, or IndexedSlices if every term is."""
    if not terms:
        return None
    if of.dtype is dtypes.variant:
        whole = [term for term in terms if not isinstance(term, ListSlice)] or [zeros_like(of)]
        found = functools.reduce(raw.ListAdd, whole)
        for term in terms:
            if isinstance(term, ListSlice):
                found = raw.ListSet(found, term.position, term.value, accumulate=True)
        return found
    if any(isinstance(term, Tensor) and not is_zero(term) for term in terms):
        terms = [term for term in terms if not is_zero(term)]
    if len(terms) == 1:
        return terms[0]
    if all(isinstance(term, IndexedSlices) for term in terms):
        mixed = len({term.indices.dtype for term in terms}) > 1
        indices = [raw.Cast(term.indices, DstT=dtypes.int64) if mixed else term.indices for term in terms]
        values = raw.ConcatV2(*[term.values for term in terms], 0)
        return IndexedSlices(values, raw.ConcatV2(*indices, 0), terms[0].dense_shape)
    return raw.AddN(*map(convert_to_tensor, terms))


def dense(cotangent: Any, of: Tensor) -> Tensor:
    """A cotangent as one tensor, with zero made real."""
    return zeros_like(of) if cotangent is None else convert_to_tensor(cotangent)
