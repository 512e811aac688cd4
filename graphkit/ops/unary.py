"""Elementwise ops of one operand, and the ops that take complex numbers apart and build them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.registry import ALL, Array, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.arithmetic import binary

UnaryGrad = Callable[[Tensor, Tensor, Tensor], Any]
"""`grad(g, x, y)` gives the gradient of x for y = f(x)."""

TANH_IS_ONE = {np.dtype(np.float32): 9.0, np.dtype(np.float64): 27.5 * float(np.log(2))}
"""From where on TensorFlow's tanh is exactly 1."""


def unary(
    name: str,
    kinds: str,
    grad: UnaryGrad | None,
    kernel: Callable[[Backend, Array], Array],
    exact: bool = False,
) -> None:
    """Define an op that keeps its operand's shape and dtype."""

    def node_grad(node: Operation, g: Tensor) -> Any:
        assert grad is not None
        return [grad(g, rules.conj(node.inputs[0]), rules.conj(node.outputs[0]))]

    fields = {"grad": node_grad if grad else None, "elementwise": True, "exact": exact}
    op(name, rules.unchanged, kinds=kinds, **fields)(kernel)


def _named(function: str) -> Callable[[Backend, Array], Array]:
    return lambda xp, x: getattr(xp, function)(x)


def _sign(xp: Backend, x: Array) -> Array:
    """NaN gives 0."""
    return xp.sign(x) if x.dtype.kind == "c" else (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _reciprocal(xp: Backend, x: Array) -> Array:
    return x * (xp.abs(x) == 1) if x.dtype.kind == "i" else 1 / x


def saturated(xp: Backend, x: Array, y: Array, start: float) -> Array:
    """An odd function's values `y`, made to reach 1 exactly where `x` reaches `start`."""
    nearly_one = np.nextafter(y.dtype.type(1), y.dtype.type(0))
    return xp.where(xp.abs(x) >= start, xp.sign(x), xp.clip(y, -nearly_one, nearly_one))


def _tanh(xp: Backend, x: Array) -> Array:
    start = TANH_IS_ONE.get(x.dtype)
    if start is None or np.abs(x).max(initial=0) < start - 1:
        return np.tanh(x)
    return saturated(xp, x, np.tanh(x), start)


def cut_off_sigmoid(xp: Backend, x: Array, y: Array) -> Array:
    """In float32 alone, TensorFlow's sigmoid is exactly 0 below -18."""
    return xp.where(x < -18, np.float32(0), y) if x.dtype == np.float32 else y


def _sigmoid(xp: Backend, x: Array) -> Array:
    y = 1 / (1 + np.exp(-x))
    return y if x.dtype != np.float32 or x.min(initial=0) >= -18 else cut_off_sigmoid(xp, x, y)


def _round(xp: Backend, x: Array) -> Array:
    """Unlike Rint, it rounds a small negative number to a positive zero."""
    return x if x.dtype.kind in "iu" else xp.where((x < 0) & (x >= -0.5), xp.zeros_like(x), xp.rint(x))


def _reciprocal_grad(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return raw.MulNoNan(-raw.Square(y), g)


# MulNoNan keeps a gradient of zero at zero where the derivative is infinite, as in a masked sqrt.
_FUNCTIONS: dict[str, tuple[str, UnaryGrad | None, Callable[[Backend, Array], Array]]] = {
    "Sign": ("ifc", lambda g, x, y: zeros_like(x), _sign),
    "Square": ("ifc", lambda g, x, y: g * (x * 2), _named("square")),
    "Sqrt": ("fc", lambda g, x, y: raw.MulNoNan(0.5 / y, g), _named("sqrt")),
    "Rsqrt": ("fc", lambda g, x, y: raw.MulNoNan(-0.5 * y * raw.Square(y), g), lambda xp, x: 1 / xp.sqrt(x)),
    "Reciprocal": ("ifc", _reciprocal_grad, _reciprocal),
    "Inv": ("ifc", _reciprocal_grad, _reciprocal),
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
    "Tanh": ("fc", lambda g, x, y: raw.TanhGrad(y, g), _tanh),
    "Asinh": ("fc", lambda g, x, y: g / raw.Cosh(y), _named("arcsinh")),
    "Acosh": ("fc", lambda g, x, y: g / raw.Sinh(y), _named("arccosh")),
    "Atanh": ("fc", lambda g, x, y: g / (1 - raw.Square(x)), _named("arctanh")),
    "Floor": ("f", None, _named("floor")),
    "Ceil": ("f", None, _named("ceil")),
    "Rint": ("f", None, _named("rint")),
    "Round": ("iuf", None, _round),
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
    return np.stack(np.broadcast_arrays(real, imag), -1).view(np.result_type(real, 1j))[..., 0]


def _part(name: str, function: str, grad: UnaryGrad) -> None:
    """Define a real function of a complex number. Its `grad` gets the gradient as a complex number."""

    def node_grad(node: Operation, g: Tensor) -> Any:
        return [grad(raw.Complex(g, 0), node.inputs[0], node.outputs[0])]

    op(name, lambda x: Spec(x.dtype.real_dtype, x.shape), kinds="c", grad=node_grad, elementwise=True)(
        _named(function)
    )


_part("Real", "real", lambda g, x, y: g)
_part("Imag", "imag", lambda g, x, y: g * 1j)
_part("Angle", "angle", lambda g, x, y: g * 1j / raw.Conj(x))
_part("ComplexAbs", "abs", lambda g, x, y: raw.DivNoNan(g * x, raw.Complex(y, 0)))


def _atan2_grad(g: Tensor, y: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    scaled = g / (raw.Square(x) + raw.Square(y))
    return x * scaled, -y * scaled


binary("Atan2", "f", _atan2_grad)(lambda xp, y, x: xp.arctan2(y, x))
