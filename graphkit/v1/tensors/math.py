"""Elementwise functions, complex numbers and sums of several tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.composite import IndexedSlices, SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.arithmetic import binary

Unary = Callable[..., Any]


def unary(kind: str, public: str, sparse: bool = False, *, doc: str) -> Unary:
    """Export the function that builds one op of one operand. With `sparse`, it takes a SparseTensor too."""

    def function(x: Any, name: str | None = None) -> Any:
        if sparse and isinstance(x, SparseTensor):
            return SparseTensor(x.indices, function(x.values, name), x.dense_shape)
        return getattr(raw, kind)(x, name=name)

    return export_as(f"math.{public}", function, doc=doc)


negative = unary("Neg", "negative", sparse=True, doc="`-x` for each element.")
sign = unary("Sign", "sign", sparse=True, doc="-1, 0 or 1 for each element, in the dtype of `x`.")
square = unary("Square", "square", sparse=True, doc="`x * x` for each element.")
sqrt = unary(
    "Sqrt", "sqrt", sparse=True, doc="The square root of each element. Its gradient at 0 is infinite."
)
tanh = unary("Tanh", "tanh", sparse=True, doc="The hyperbolic tangent of each element, from -1 to 1.")
rsqrt = unary("Rsqrt", "rsqrt", doc="`1 / sqrt(x)` for each element.")
reciprocal = unary("Reciprocal", "reciprocal", doc="`1 / x` for each element.")
exp = unary("Exp", "exp", doc="e to the power of each element.")
expm1 = unary("Expm1", "expm1", doc="`exp(x) - 1` for each element, accurate near 0.")
log = unary("Log", "log", doc="The natural logarithm of each element: -inf at 0, and NaN below it.")
log1p = unary("Log1p", "log1p", doc="`log(1 + x)` for each element, accurate near 0.")
sigmoid = unary("Sigmoid", "sigmoid", doc="`1 / (1 + exp(-x))` for each element, from 0 to 1.")
sin = unary("Sin", "sin", doc="The sine of each element, an angle in radians.")
cos = unary("Cos", "cos", doc="The cosine of each element, an angle in radians.")
tan = unary("Tan", "tan", doc="The tangent of each element, an angle in radians.")
asin = unary("Asin", "asin", doc="The arcsine of each element, in radians.")
acos = unary("Acos", "acos", doc="The arccosine of each element, in radians.")
atan = unary("Atan", "atan", doc="The arctangent of each element, in radians.")
sinh = unary("Sinh", "sinh", doc="The hyperbolic sine of each element.")
cosh = unary("Cosh", "cosh", doc="The hyperbolic cosine of each element.")
asinh = unary("Asinh", "asinh", doc="The inverse hyperbolic sine of each element.")
acosh = unary("Acosh", "acosh", doc="The inverse hyperbolic cosine of each element.")
atanh = unary("Atanh", "atanh", doc="The inverse hyperbolic tangent of each element.")
floor = unary("Floor", "floor", doc="Each element rounded down. The result is still a float.")
ceil = unary("Ceil", "ceil", doc="Each element rounded up. The result is still a float.")
rint = unary("Rint", "rint", doc="Each float rounded to a whole number, halves to the even one.")
round = unary("Round", "round", doc="Each element rounded to a whole number, halves to the even one.")
logical_not = unary("LogicalNot", "logical_not", doc="The opposite of each boolean.")
erf = unary("Erf", "erf", sparse=True, doc="The Gauss error function of each element.")
erfc = unary("Erfc", "erfc", doc="`1 - erf(x)` for each element, accurate for large `x`.")
lgamma = unary("Lgamma", "lgamma", doc="`log(abs(gamma(x)))` for each element.")
digamma = unary("Digamma", "digamma", doc="The derivative of `lgamma` at each element.")
bessel_i0e = unary(
    "BesselI0e", "bessel_i0e", sparse=True, doc="The Bessel function I0, times `exp(-abs(x))`."
)
bessel_i1e = unary(
    "BesselI1e", "bessel_i1e", sparse=True, doc="The Bessel function I1, times `exp(-abs(x))`."
)
is_nan = unary("IsNan", "is_nan", doc="Whether each element is NaN.")
is_inf = unary("IsInf", "is_inf", doc="Whether each element is infinite, of either sign.")
is_finite = unary("IsFinite", "is_finite", doc="Whether each element is neither NaN nor infinite.")
xlogy = binary("Xlogy", "math.xlogy", doc="`x * log(y)`, and 0 wherever `x` is 0.")
xdivy = binary("Xdivy", "math.xdivy", doc="`x / y`, and 0 wherever `x` is 0.")


@export("math.abs")
def abs(x: Any, name: str | None = None) -> Any:
    """The absolute value of each element. That of a complex number is real."""
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, abs(x.values, name), x.dense_shape)
    with name_scope(name, "Abs", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        return (raw.ComplexAbs if x.dtype.is_complex else raw.Abs)(x, name=scope)


@export("math.atan2")
def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    return raw.Atan2(y, x, name=name)


@export("math.reciprocal_no_nan")
def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    return raw.DivNoNan(1, convert_to_tensor(x), name=name or "reciprocal_no_nan")


@export("dtypes.complex")
def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    return raw.Complex(real, imag, name=name)


def _complex_part(kind: str, of_real: Callable[[Tensor], Tensor], x: Any, name: str | None) -> Tensor:
    with name_scope(name, kind, [x]) as scope:
        x = convert_to_tensor(x, name="input")
        if kind == "Conj" and x.dtype.kind in "bS":
            raise TypeError(f"Only numbers have a conjugate, and {x} holds none")
        return getattr(raw, kind)(x, name=scope) if x.dtype.is_complex else of_real(x)


@export("math.real")
def real(input: Any, name: str | None = None) -> Tensor:
    return _complex_part("Real", lambda x: x, input, name)


@export("math.imag")
def imag(input: Any, name: str | None = None) -> Tensor:
    return _complex_part("Imag", zeros_like, input, name)


@export("math.angle")
def angle(input: Any, name: str | None = None) -> Tensor:
    return _complex_part("Angle", lambda x: raw.Cast(x < 0, DstT=x.dtype) * np.pi, input, name)


@export("math.conj")
def conj(x: Any, name: str | None = None) -> Tensor:
    return _complex_part("Conj", lambda x: x, x, name)


@export("math.add_n")
def add_n(inputs: Any, name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape and dtype. It does not broadcast."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError("inputs must be a list of at least one tensor, all of one dtype and shape")
    if len(inputs) == 1:
        only = convert_to_tensor(inputs[0])
        return raw.Identity(only, name=name) if name else only
    return raw.AddN(*inputs, name=name)


@export("math.accumulate_n")
def accumulate_n(inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None) -> Tensor:
    total = add_n(inputs, name)
    if tensor_dtype is not None and total.dtype != dtypes.as_dtype(tensor_dtype):
        raise TypeError(f"tensor_dtype is {tensor_dtype}, but the inputs are {total.dtype.name}")
    total.set_shape(shape)
    return total


@export("math.scalar_mul")
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    scalar = convert_to_tensor(scalar, x.dtype, "scalar")
    if scalar.spec.shape != ():
        raise ValueError(f"The factor must be a scalar, but has shape {scalar.shape}")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(raw.Mul(scalar, x.values, name=name), x.indices, x.dense_shape)
    return raw.Mul(scalar, x, name=name)


@export("math.polyval")
def polyval(coeffs: Any, x: Any, name: str | None = None) -> Tensor:
    """A polynomial by Horner's rule, highest power first."""
    with name_scope(name, "polyval", [*coeffs, x]):
        x = convert_to_tensor(x, name="x")
        if not len(coeffs):
            return zeros_like(x)
        total = convert_to_tensor(coeffs[0], dtype_hint=x.dtype)
        for coefficient in coeffs[1:]:
            total = total * x + coefficient
        return total


@export("linspace")
def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    """`num` evenly spaced floats from `start` to `stop`, both included."""
    return raw.LinSpace(start, stop, num, name=name)


@export("math.nextafter")
def nextafter(x1: Any, x2: Any, name: str | None = None) -> Tensor:
    return raw.NextAfter(x1, x2, name=name)


@export("math.bessel_i0")
def bessel_i0(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "bessel_i0", [x]):
        return exp(abs(x)) * bessel_i0e(x)


@export("math.bessel_i1")
def bessel_i1(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "bessel_i1", [x]):
        return exp(abs(x)) * bessel_i1e(x)


@export("math.igamma")
def igamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    return raw.Igamma(a, x, name=name)


@export("math.igammac")
def igammac(a: Any, x: Any, name: str | None = None) -> Tensor:
    return raw.Igammac(a, x, name=name)


@export("math.polygamma")
def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    return raw.Polygamma(a, x, name=name)


@export("math.zeta")
def zeta(x: Any, q: Any, name: str | None = None) -> Tensor:
    return raw.Zeta(x, q, name=name)


@export("math.betainc")
def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Tensor:
    """Only scalars are broadcast."""
    result = raw.Betainc(a, b, x, name=name)
    for operand in result.op.inputs:
        shapes.merge(operand.spec.shape or None, result.spec.shape)
    return result


@export("math.lbeta")
def lbeta(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate beta function, over the last axis."""
    with name_scope(name, "lbeta", [x]):
        x = convert_to_tensor(x, name="x")
        return raw.Sum(lgamma(x), -1) - lgamma(raw.Sum(x, -1))
