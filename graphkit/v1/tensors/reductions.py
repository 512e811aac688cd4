"""Reductions along axes, the positions of extremes, and running sums."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, size_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.arrays import cast, either

Reduce = Callable[[Tensor, Tensor, bool, str], Tensor]
"""`reduce(x, axes, keepdims, name)`."""


def axes_of(x: Tensor, axis: Any) -> Tensor:
    """An `axis` argument as a tensor, where None stands for every axis."""
    if axis is not None:
        return size_tensor(axis, "reduction_indices")
    if x.spec.shape is None:
        return raw.Range(0, raw.Rank(x), 1)
    return constant(np.arange(x.spec.rank, dtype=np.int32))


def _reduce(reduce: Reduce, x: Any, axis: Any, keepdims: Any, name: str, hint: Any) -> Tensor:
    with name_scope(name, values=[x]) as scope:
        x = convert_to_tensor(x, name="input", dtype_hint=hint)
        result = reduce(x, axes_of(x, axis), bool(keepdims), scope)
    if axis is None and not keepdims:
        result.set_shape(())
    return result


def _by_op(kind: str) -> Reduce:
    return lambda x, axes, keepdims, name: getattr(raw, kind)(x, axes, keep_dims=keepdims, name=name)


def _modern(public: str, label: str, reduce: Reduce) -> Callable[..., Tensor]:
    hint = dtypes.bool if label in ("All", "Any") else None

    def function(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor:
        return _reduce(reduce, input_tensor, axis, keepdims, name or label, hint)

    function.__name__ = function.__qualname__ = public.rpartition(".")[2]
    return export(public)(function)


def _classic(public: str, label: str, reduce: Reduce | None = None, *, doc: str) -> Callable[..., Tensor]:
    """Export a reduction that takes the older argument names too, and its TensorFlow 2 form."""
    modern = _modern(f"compat.v2.math.{public}", label, reduce or _by_op(label))

    def function(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either("axis", axis, "reduction_indices", reduction_indices)
        return modern(input_tensor, axis, either("keepdims", keepdims, "keep_dims", keep_dims), name)

    return export_as(f"math.{public}", function, doc=doc)


def _logsumexp(x: Tensor, axes: Tensor, keepdims: bool, name: str) -> Tensor:
    top = raw.Max(x, axes, keep_dims=True)
    top = raw.StopGradient(raw.SelectV2(raw.IsFinite(top), top, 0))
    total = raw.Log(raw.Sum(raw.Exp(x - top), axes, keep_dims=keepdims))
    return raw.Add(total, top if keepdims else raw.Sum(top, axes))


def _variance(x: Tensor, axes: Tensor, keepdims: bool, name: str) -> Tensor:
    deviations = x - raw.Mean(x, axes, keep_dims=True)
    return raw.Mean(raw.Square(deviations), axes, keep_dims=keepdims)


def _std(x: Tensor, axes: Tensor, keepdims: bool, name: str) -> Tensor:
    return raw.Sqrt(_variance(x, axes, keepdims, name))


reduce_sum = _classic(
    "reduce_sum",
    "Sum",
    doc="The sum over `axis`, or over all axes by default. `keepdims` keeps them with size 1.",
)
reduce_mean = _classic(
    "reduce_mean",
    "Mean",
    doc="The mean over `axis`, or over all axes by default. A mean of integers is truncated.",
)
reduce_prod = _classic("reduce_prod", "Prod", doc="The product over `axis`, or over all axes by default.")
reduce_max = _classic(
    "reduce_max", "Max", doc="The largest value over `axis`, or over all axes by default. NaN is skipped."
)
reduce_min = _classic(
    "reduce_min", "Min", doc="The smallest value over `axis`, or over all axes by default. NaN is skipped."
)
reduce_all = _classic(
    "reduce_all", "All", doc="Whether all booleans are true over `axis`, or over all axes by default."
)
reduce_any = _classic(
    "reduce_any", "Any", doc="Whether any boolean is true over `axis`, or over all axes by default."
)
reduce_logsumexp = _classic(
    "reduce_logsumexp",
    "ReduceLogSumExp",
    _logsumexp,
    doc="`log(sum(exp(x)))` without overflow, over `axis` or all axes.",
)
reduce_variance = _modern("math.reduce_variance", "reduce_variance", _variance)
reduce_std = _modern("math.reduce_std", "reduce_std", _std)
reduce_euclidean_norm = _modern("math.reduce_euclidean_norm", "EuclideanNorm", _by_op("EuclideanNorm"))


@export("math.count_nonzero")
def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: Any = None,
) -> Tensor:
    """The number of elements that are not 0, over `axis` or all axes, as int64 by default."""
    x = either("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [x]):
        x = convert_to_tensor(x, name="input")
        nonzero = raw.Cast(raw.NotEqual(x, b"" if x.dtype.kind == "S" else 0), DstT=dtypes.int64)
        count = reduce_sum(nonzero, axis, keepdims, None, reduction_indices, keep_dims)
        return cast(count, dtype)


@export("compat.v2.math.count_nonzero")
def count_nonzero_v2(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    return count_nonzero(input, axis, keepdims, dtype, name)


def _position(kind: str, public: str, *, doc: str) -> Callable[..., Tensor]:
    """Export argmax or argmin in its three forms."""

    @export(public.replace("arg", "arg_"), public.replace("arg", "python.ops.math_ops.arg_"))
    def plain(input: Any, dimension: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Tensor:
        axis = 0 if dimension is None else dimension
        return getattr(raw, kind)(input, axis, output_type=as_dtype(output_type), name=name)

    @export(f"compat.v2.math.{public}")
    def modern(
        input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
    ) -> Tensor:
        return plain(input, axis, output_type, name)

    def function(
        input: Any,
        axis: Any = None,
        name: str | None = None,
        dimension: Any = None,
        output_type: Any = dtypes.int64,
    ) -> Tensor:
        return plain(input, either("axis", axis, "dimension", dimension), output_type, name)

    return export_as(f"math.{public}", function, doc=doc)


argmax = _position(
    "ArgMax",
    "argmax",
    doc="The index of the largest value along `axis`, as int64. The default axis is 0, not the last.",
)
argmin = _position(
    "ArgMin",
    "argmin",
    doc="The index of the smallest value along `axis`, as int64. The default axis is 0, not the last.",
)


def _running(kind: str, public: str) -> Callable[..., Tensor]:
    def function(
        x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
    ) -> Tensor:
        return getattr(raw, kind)(x, axis, exclusive=bool(exclusive), reverse=bool(reverse), name=name)

    function.__name__ = function.__qualname__ = public
    return export(f"math.{public}")(function)


cumsum = _running("Cumsum", "cumsum")
cumprod = _running("Cumprod", "cumprod")
cumulative_logsumexp = _running("CumulativeLogsumexp", "cumulative_logsumexp")
