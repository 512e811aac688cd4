"""Elementwise ops of one operand, and the ops that take complex numbers apart and build them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.registry import ALL, Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.arithmetic import binary

Slope = Callable[[Tensor, Tensor, Tensor], Any]
"""`slope(g, x, y)` gives the gradient of x for y = f(x)."""


def unary(
    name: str, kinds: str, slope: Slope | None, kernel: Callable[[Backend, Array], Array], exact: bool = False
) -> None:
    """Define an op that keeps its operand's shape and dtype."""

    def grad(node: Operation, g: Tensor) -> Any:
        assert slope is not None
        return [slope(g, rules.conj(node.inputs[0]), rules.conj(node.outputs[0]))]

    op(name, rules.unchanged, kinds=kinds, grad=grad if slope else None, elementwise=True, exact=exact)(
        kernel
    )


def _named(function: str) -> Callable[[Backend, Array], Array]:
    return lambda xp, x: getattr(xp, function)(x)


def _sign(xp: Backend, x: Array) -> Array:
    """NaN gives 0."""
    return xp.sign(x) if x.dtype.kind == "c" else (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _reciprocal(xp: Backend, x: Array) -> Array:
    return x * (xp.abs(x) == 1) if x.dtype.kind == "i" else 1 / x


def _rsqrt(xp: Backend, x: Array) -> Array:
    return xp.lax.rsqrt(x) if xp.traced else 1 / xp.sqrt(x)


def _sigmoid(xp: Backend, x: Array) -> Array:
    return xp.lax.logistic(x) if xp.traced else 1 / (1 + xp.exp(-x))


def _round(xp: Backend, x: Array) -> Array:
    return x if x.dtype.kind == "i" else xp.rint(x)


def _reciprocal_slope(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return raw.MulNoNan(-raw.Square(y), g)


# MulNoNan keeps a gradient of zero at zero where the slope is infinite, as in a masked sqrt.
_FUNCTIONS: dict[str, tuple[str, Slope | None, Callable[[Backend, Array], Array]]] = {
    "Sign": ("ifc", lambda g, x, y: zeros_like(x), _sign),
    "Square": ("ifc", lambda g, x, y: g * (x * 2), _named("square")),
    "Sqrt": ("fc", lambda g, x, y: raw.MulNoNan(0.5 / y, g), _named("sqrt")),
    "Rsqrt": ("fc", lambda g, x, y: raw.MulNoNan(-0.5 * y * raw.Square(y), g), _rsqrt),
    "Reciprocal": ("ifc", _reciprocal_slope, _reciprocal),
    "Inv": ("ifc", _reciprocal_slope, _reciprocal),
    "Exp": ("fc", lambda g, x, y: g * y, _named("exp")),
    "Expm1": ("fc", lambda g, x, y: g * raw.Exp(x), _named("expm1")),
    "Log": ("fc", lambda g, x, y: g / x, _named("log")),
    "Log1p": ("fc", lambda g, x, y: g / (1 + x), _named("log1p")),
    "Sigmoid": ("fc", lambda g, x, y: raw.SigmoidGrad(y, g), _sigmoid),
    "Sin": ("fc", lambda g, x, y: g * raw.Cos(x), _named("sin")),
    "Cos": ("fc", lambda g, x, y: -g * raw.Sin(x), _named("cos")),
    "Tan": ("fc", lambda g, x, y: g / raw.Square(raw.Cos(x)), _named("tan")),
    "Asin": ("fc", lambda g, x, y: g / raw.Sqrt(1 - raw.Square(x)), _named("arcsin")),
    "Acos": ("fc", lambda g, x, y: -g / raw.Sqrt(1 - raw.Square(x)), _named("arccos")),
    "Atan": ("fc", lambda g, x, y: g / (1 + raw.Square(x)), _named("arctan")),
    "Sinh": ("fc", lambda g, x, y: g * raw.Cosh(x), _named("sinh")),
    "Cosh": ("fc", lambda g, x, y: g * raw.Sinh(x), _named("cosh")),
    "Tanh": ("fc", lambda g, x, y: raw.TanhGrad(y, g), _named("tanh")),
    "Asinh": ("fc", lambda g, x, y: g / raw.Cosh(y), _named("arcsinh")),
    "Acosh": ("fc", lambda g, x, y: g / raw.Sinh(y), _named("arccosh")),
    "Atanh": ("fc", lambda g, x, y: g / (1 - raw.Square(x)), _named("arctanh")),
    "Floor": ("f", None, _named("floor")),
    "Ceil": ("f", None, _named("ceil")),
    "Rint": ("f", None, _round),
    "Round": ("if", None, _round),
    "LogicalNot": ("b", None, _named("logical_not")),
    "Conj": ("c", lambda g, x, y: raw.Conj(g), _named("conj")),
}
for _name, _entry in _FUNCTIONS.items():
    unary(_name, *_entry)
unary("Neg", "ifc", lambda g, x, y: -g, _named("negative"), exact=True)
unary("Abs", "if", lambda g, x, y: g * raw.Sign(x), _named("abs"), exact=True)

for _name in ("IsNan", "IsInf", "IsFinite"):
    op(_name, rules.giving(dtypes.bool), kinds="f", grad=None, elementwise=True)(_named(_name.lower()))


# One node each, because unrolled recurrent networks hold thousands of these.
@binary("TanhGrad", "fc", lambda g, y, dy, z: (-2 * g * dy * y, raw.TanhGrad(y, g)))
def _tanh_grad(xp: Backend, y: Array, dy: Array) -> Array:
    return dy * (1 - y * y)


@binary("SigmoidGrad", "fc", lambda g, y, dy, z: (g * dy * (1 - 2 * y), raw.SigmoidGrad(y, g)))
def _sigmoid_grad(xp: Backend, y: Array, dy: Array) -> Array:
    return dy * y * (1 - y)


def _complex_rule(real: Spec, imag: Spec) -> Spec:
    if real.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(f"The parts must be float32 or float64, not {real.dtype.name}")
    dtype = dtypes.complex64 if real.dtype is dtypes.float32 else dtypes.complex128
    return Spec(dtype, rules.broadcast(real, imag).shape)


def _complex_grad(node: Operation, g: Tensor) -> Any:
    return [rules.unbroadcast(part, x) for part, x in zip((raw.Real(g), raw.Imag(g)), node.inputs)]


@op("Complex", _complex_rule, same=ALL, grad=_complex_grad, elementwise=True, exact=True)
def _complex(xp: Backend, real: Array, imag: Array) -> Array:
    real, imag = xp.broadcast_arrays(real, imag)
    if xp.traced:
        return xp.lax.complex(real, imag)
    return xp.stack([real, imag], -1).view(xp.result_type(real, 1j))[..., 0]


def _part(name: str, function: str, slope: Slope) -> None:
    """Define a real function of a complex number. Its slope gets the gradient as a complex number."""

    def grad(node: Operation, g: Tensor) -> Any:
        return [slope(raw.Complex(g, 0), node.inputs[0], node.outputs[0])]

    op(name, lambda x: Spec(x.dtype.real_dtype, x.shape), kinds="c", grad=grad, elementwise=True)(
        _named(function)
    )


_part("Real", "real", lambda g, x, y: g)
_part("Imag", "imag", lambda g, x, y: g * 1j)
_part("Angle", "angle", lambda g, x, y: g * 1j / raw.Conj(x))
_part("ComplexAbs", "abs", lambda g, x, y: raw.DivNoNan(g * x, raw.Complex(y, 0)))


def _atan2_slopes(g: Tensor, y: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    scaled = g / (raw.Square(x) + raw.Square(y))
    return x * scaled, -y * scaled


binary("Atan2", "f", _atan2_slopes)(lambda xp, y, x: xp.arctan2(y, x))
