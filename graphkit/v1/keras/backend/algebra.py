"""Elementwise functions, reductions and products."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export_as
from graphkit.v1.keras.backend.values import internal, is_sparse, public
from graphkit.v1.layers import activations, core
from graphkit.v1.layers.config import floatx
from graphkit.v1.nn import activations as nn
from graphkit.v1.nn import normalization
from graphkit.v1.tensors import arithmetic, arrays, linalg, math, reductions
from graphkit.v1.tensors.clip import clip_by_value


def _unary(name: str, function: Callable[..., Tensor]) -> None:
    export_as(f"keras.backend.{name}", lambda x: function(x))


def _binary(name: str, function: Callable[..., Tensor]) -> None:
    export_as(f"keras.backend.{name}", lambda x, y: function(x, y))


def _reduction(name: str, function: Callable[..., Tensor]) -> None:
    export_as(f"keras.backend.{name}", lambda x, axis=None, keepdims=False: function(x, axis, keepdims))


for _name in ("abs", "cos", "exp", "log", "round", "sigmoid", "sign", "sin", "square", "tanh"):
    _unary(_name, getattr(math, _name))
for _name in ("hard_sigmoid", "softplus", "softsign"):
    _unary(_name, getattr(activations, _name))
for _name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal", "maximum", "minimum"):
    _binary(_name, getattr(arithmetic, _name))
for _name in ("max", "min", "sum", "prod"):
    _reduction(_name, getattr(reductions, f"reduce_{_name}"))


def _numeric(x: Any) -> Tensor:
    x = convert_to_tensor(x)
    return arrays.cast(x, floatx()) if x.dtype.is_bool else x


@public
def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_mean(_numeric(x), axis, keepdims)


@public
def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_variance(_numeric(x), axis, keepdims)


@public
def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_std(_numeric(x), axis, keepdims)


@public
def any(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_any(arrays.cast(x, dtypes.bool), axis, keepdims)


@public
def all(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_all(arrays.cast(x, dtypes.bool), axis, keepdims)


@internal
def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return reductions.reduce_logsumexp(x, axis, keepdims)


@public
def argmax(x: Any, axis: Any = -1) -> Tensor:
    return reductions.argmax(x, axis)


@public
def argmin(x: Any, axis: Any = -1) -> Tensor:
    return reductions.argmin(x, axis)


@public
def cumsum(x: Any, axis: Any = 0) -> Tensor:
    return reductions.cumsum(x, axis)


@public
def cumprod(x: Any, axis: Any = 0) -> Tensor:
    return reductions.cumprod(x, axis)


@public
def sqrt(x: Any) -> Tensor:
    return math.sqrt(clip_by_value(x, 0.0, np.inf))


@public
def pow(x: Any, a: Any) -> Tensor:
    return arithmetic.pow(x, a)


@public
def clip(x: Any, min_value: Any, max_value: Any) -> Tensor:
    x = convert_to_tensor(x)
    if isinstance(min_value, (int, float)) and isinstance(max_value, (int, float)):
        max_value = builtins.max(min_value, max_value)
    if min_value is None or max_value is None:
        x = x if max_value is None else arithmetic.minimum(x, max_value)
        return x if min_value is None else arithmetic.maximum(x, min_value)
    return clip_by_value(x, min_value, max_value)


@public
def relu(x: Any, alpha: float = 0.0, max_value: Any = None, threshold: Any = 0) -> Tensor:
    return activations.relu(x, alpha, max_value, threshold)


@public
def elu(x: Any, alpha: float = 1.0) -> Tensor:
    return activations.elu(x, alpha)


@public
def softmax(x: Any, axis: int = -1) -> Tensor:
    return nn.softmax(x, axis)


@public
def l2_normalize(x: Any, axis: Any = None) -> Tensor:
    return normalization.l2_normalize(x, axis)


@public
def dot(x: Any, y: Any) -> Tensor:
    """The sum over the last axis of `x` and the last but one of `y`."""
    if is_sparse(x):
        return core.dot(x, y)
    x, y = convert_to_tensor(x), convert_to_tensor(y)
    if x.spec.rank is None or builtins.max(x.spec.rank, y.spec.rank or 2) <= 2:
        return linalg.matmul(x, y)
    return linalg.tensordot(x, y, [[x.spec.rank - 1], [builtins.max(len(y.shape) - 2, 0)]])


@public
def batch_dot(x: Any, y: Any, axes: Any = None) -> Tensor:
    """A matrix product for each index of the leading axes. The operand of lower rank gains axes of 1."""
    x, y = convert_to_tensor(x), convert_to_tensor(y)
    x_rank, y_rank = len(x.shape), len(y.shape)
    if axes is None:
        axes = x_rank - 1, y_rank - 2
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes
    rank, gained = builtins.max(x_rank, y_rank), abs(x_rank - y_rank)
    x, y = x[(..., *[None] * (rank - x_rank))], y[(..., *[None] * (rank - y_rank))]
    if rank == 2:
        product = reductions.reduce_sum((x if x_axis == y_axis else arrays.transpose(x)) * y, y_axis)
    else:
        product = linalg.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if gained:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = arrays.squeeze(product, list(range(first, first + gained)))
    return arrays.expand_dims(product, 1) if product.spec.rank == 1 else product
