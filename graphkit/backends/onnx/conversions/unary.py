"""Elementwise ops of one operand, activations and casts."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import convert_all, converts, same_as
from graphkit.backends.onnx.terms import Inexpressible, Term
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

_ALIKE = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Exp Floor IsInf Log Neg Selu Sin Sinh "
    "Softplus Softsign Sqrt Tan Tanh"
)
_RENAMED = {"IsNan": "IsNaN", "LogicalNot": "Not", "Rint": "Round", **{kind: kind for kind in _ALIKE.split()}}
convert_all({name: same_as(kind) for name, kind in _RENAMED.items()})


@converts("Log1p")
def log1p(g: Builder, x: Term) -> Term:
    """The quotient undoes the rounding of the sum."""
    total = 1 + x
    return g.Where(g.Equal(total, 1) | g.Equal(x, np.inf), x, g.Log(total) * (x / (total - 1)))


@converts("Reciprocal", "Inv")
def _reciprocal(g: Builder, x: Term) -> Term:
    return g.Reciprocal(x) if x.dtype.is_floating else x * g.Equal(abs(x), 1).to(x.dtype)


@converts("Cast")
def _cast(g: Builder, x: Term, *, DstT: DType) -> Term:
    """Floats wrap around from int32 or int64 into other integers."""
    if "S" in (x.dtype.kind, DstT.kind):
        raise Inexpressible("of type string")
    if x.dtype.is_floating and DstT is dtypes.uint64:
        high = (x.to(dtypes.float64) >= 2.0**63).to(DstT) * 2**63
        return (x - high.to(x.dtype)).to(dtypes.int64).to(DstT) + high
    if x.dtype.is_floating and DstT.is_integer:
        x = x.to(dtypes.int32 if np.can_cast(DstT.numpy, np.int32) else dtypes.int64)
        x = g.BitwiseAnd(x, 2**32 - 1) if DstT is dtypes.uint32 else x  # Or the two casts are merged.
    return x.to(DstT)


@converts("AsString")
def _as_string(g: Builder, x: Term, *, width: int, **style: Any) -> Term:
    """For the classes of a classifier."""
    if not x.dtype.is_integer or width > 0:
        raise Inexpressible("of anything but plain integers")
    return x.to(dtypes.string)


convert_all(
    {
        "Expm1": lambda g, x: g.Tanh(x / 2) * (g.Exp(x) + 1),
        "IsFinite": lambda g, x: abs(x) < np.inf,
        "LeakyRelu": lambda g, x, alpha: g.LeakyRelu(x, alpha=float(alpha)),
        "Relu": lambda g, x: g.Relu(x) if x.dtype.is_floating else g.Max(x, 0),
        "Relu6": lambda g, x: g.Clip(x, 0, 6),
        "Round": lambda g, x: g.Round(x) if x.dtype.is_floating else x,
        "Rsqrt": lambda g, x: g.Reciprocal(g.Sqrt(x)),
        "Sigmoid": lambda g, x: 1 / (1 + g.Exp(-x)) if x.dtype is dtypes.float64 else g.Sigmoid(x),
        "Sign": lambda g, x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype),  # NaN gives 0.
        "Square": lambda g, x: x * x,
    }
)
