"""`special_math` and `util`, from which libraries build distributions of their own."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as, export_value
from graphkit.v1.distributions import continuous
from graphkit.v1.distributions.base import Distribution, kl_divergence, salted
from graphkit.v1.distributions.discrete import counted, logits_and_probs
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.math import lgamma

_SPECIAL, _UTIL = "python.ops.distributions.special_math", "python.ops.distributions.util"


def _real(x: Any) -> Tensor:
    x = convert_to_tensor(x, name="x")
    if x.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(f"Expected float32 or float64, not {x.dtype.name}")
    return x


def _special(public: str, function: Any) -> None:
    def call(x: Any, name: str = public) -> Tensor:
        with name_scope(name, values=[x]):
            return function(_real(x))

    export_as(f"{_SPECIAL}.{public}", call)


_special("ndtr", continuous.ndtr)
_special("erfinv", lambda x: raw.Ndtri((x + 1) / 2) / math.sqrt(2))
_special("log_cdf_laplace", continuous.log_laplace_cdf)


@export(f"{_SPECIAL}.ndtri")
def ndtri(p: Any, name: str = "ndtri") -> Tensor:
    return raw.Ndtri(_real(p), name=name)


@export(f"{_SPECIAL}.log_ndtr")
def log_ndtr(x: Any, series_order: int = 3, name: str = "log_ndtr") -> Tensor:
    if not isinstance(series_order, int):
        raise TypeError(f"series_order must be a Python integer, not {series_order!r}")
    if not 0 <= series_order <= 30:
        raise ValueError(f"series_order must be from 0 to 30, not {series_order}")
    with name_scope(name, values=[x]):
        return continuous.log_ndtr(_real(x), series_order)


@export("python.ops.distributions.kullback_leibler.cross_entropy")
def cross_entropy(
    ref: Distribution, other: Distribution, allow_nan_stats: bool = True, name: Any = None
) -> Tensor:
    with name_scope(name, "cross_entropy"):
        return ref.entropy() + kl_divergence(ref, other, allow_nan_stats)


export_value(f"{_UTIL}.gen_new_seed", salted)


@export(f"{_UTIL}.get_logits_and_probs")
def get_logits_and_probs(
    logits: Any = None,
    probs: Any = None,
    multidimensional: bool = False,
    validate_args: bool = False,
    name: str = "get_logits_and_probs",
    dtype: Any = None,
) -> tuple[Tensor, Tensor]:
    with name_scope(name, values=[logits, probs]):
        given = [None if x is None else convert_to_tensor(x, dtype) for x in (logits, probs)]
        return logits_and_probs(given[0], given[1], validate_args, multidimensional)


@export(f"{_UTIL}.embed_check_nonnegative_integer_form")
def checked_counts(x: Any, name: str = "embed_check_nonnegative_integer_form") -> Tensor:
    with name_scope(name, values=[x]):
        return counted(convert_to_tensor(x), "The elements", True)


@export(f"{_UTIL}.log_combinations")
def log_combinations(n: Any, counts: Any, name: str = "log_combinations") -> Tensor:
    with name_scope(name, values=[n, counts]):
        return lgamma(convert_to_tensor(n) + 1) - raw.Sum(lgamma(convert_to_tensor(counts) + 1), -1)


@export(f"{_UTIL}.prefer_static_value")
def prefer_static_value(x: Any) -> Any:
    known = folding.constant_value(x)
    return x if known is None else np.asarray(known)


export_value(f"{_UTIL}.prefer_static_rank", lambda x: prefer_static_value(raw.Rank(x)))
export_value(f"{_UTIL}.prefer_static_shape", lambda x: prefer_static_value(raw.Shape(x)))


@export(f"{_UTIL}.pick_vector")
def pick_vector(cond: Any, true_vector: Any, false_vector: Any, name: str = "pick_vector") -> Any:
    with name_scope(name, values=[cond, true_vector, false_vector]):
        cond = convert_to_tensor(cond, dtypes.bool)
        if (known := folding.constant_value(cond)) is not None:
            return true_vector if known else false_vector
        both, count = arrays.concat([true_vector, false_vector], 0), raw.Size(true_vector)
        return both[raw.Select(cond, 0, count) : raw.Select(cond, count, raw.Size(both))]


@export(f"{_UTIL}.rotate_transpose")
def rotate_transpose(x: Any, shift: Any, name: str = "rotate_transpose") -> Tensor:
    """`x` with its axes turned to the right."""
    with name_scope(name, values=[x, shift]):
        rank = raw.Rank(x)
        return arrays.transpose(x, (arrays.range(rank) - shift) % raw.Maximum(rank, 1))
