"""Special functions, and the rarer elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import ALL, Array, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.arithmetic import binary, maximum, minimum
from graphkit.ops.unary import unary


def _special(function: str) -> Callable[..., Array]:
    return lambda xp, *inputs: getattr(xp.special, function)(*inputs)


def _erf_grad(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return g * (2 / math.sqrt(math.pi)) * raw.Exp(-raw.Square(x))


def _i1e_grad(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    away = raw.Abs(x) > float(ml_dtypes.finfo(x.dtype.numpy).eps)
    safe = raw.SelectV2(away, x, 1)
    return g * raw.SelectV2(away, raw.BesselI0e(safe) - y * (raw.Sign(safe) + 1 / safe), 0.5)


def _digamma(xp: Backend, x: Array) -> Array:
    return xp.where((x <= 0) & (x == xp.floor(x)), np.inf, xp.special.digamma(x))


def _lgamma(xp: Backend, x: Array) -> Array:
    return xp.where(xp.isinf(x), np.inf, xp.special.gammaln(x))


def _ndtri_grad(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """From 0 down and from 1 up the result is an infinite constant, as in TensorFlow."""
    is_flat, zero = raw.IsInf(y), raw.ZerosLike(y)
    slope = math.sqrt(math.tau) * raw.Exp(raw.Square(raw.SelectV2(is_flat, zero, y)) / 2)
    return raw.SelectV2(is_flat, zero, g * slope)


unary("Erf", "f", _erf_grad, _special("erf"))
unary("Erfc", "f", lambda g, x, y: -_erf_grad(g, x, y), _special("erfc"))
unary("Ndtri", "f", _ndtri_grad, lambda xp, x: _special("ndtri")(xp, xp.clip(x, 0, 1)))
unary("Lgamma", "f", lambda g, x, y: g * raw.Digamma(x), _lgamma)
unary("Digamma", "f", lambda g, x, y: g * raw.Polygamma(1, x), _digamma)
unary("BesselI0e", "f", lambda g, x, y: g * (raw.BesselI1e(x) - raw.Sign(x) * y), _special("i0e"))
unary("BesselI1e", "f", _i1e_grad, _special("i1e"))


def _igamma_grad(g: Tensor, a: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    return g * raw.IgammaGradA(a, x), g * raw.Exp((a - 1) * raw.Log(x) - x - raw.Lgamma(a))


@binary("Igamma", "f", _igamma_grad)
def _igamma(xp: Backend, a: Array, x: Array) -> Array:
    return xp.where(x == 0, 0, xp.where(a > 0, xp.special.gammainc(a, x), np.nan))


@binary("Igammac", "f", lambda g, a, x, z: _igamma_grad(-g, a, x, z))
def _igammac(xp: Backend, a: Array, x: Array) -> Array:
    return xp.where(a > 0, xp.where(x == np.inf, 0, xp.special.gammaincc(a, x)), np.nan)


@binary("Zeta", "f", lambda g, x, q, z: (None, -g * x * raw.Zeta(x + 1, q)))
def _zeta(xp: Backend, x: Array, q: Array) -> Array:
    is_pole = (x == 1) | ((q <= 0) & (q == xp.floor(q)))
    return xp.where(x < 1, np.nan, xp.where(is_pole, np.inf, xp.special.zeta(x, q)))


@binary("IgammaGradA", "f", None, runs=Runs.XLA)
def _igamma_grad_a(xp: Backend, a: Array, x: Array) -> Array:
    """In float64, as the last bits of the series depend on how XLA vectorizes it."""
    return xp.lax.igamma_grad_a(*xp.broadcast_arrays(a.astype(np.float64), x.astype(np.float64)))


binary("NextAfter", "f", lambda g, x, y, z: (g, raw.ZerosLike(g)))(lambda xp, x1, x2: xp.nextafter(x1, x2))


def polygamma_with_poles(xp: Backend, a: Array, x: Array, elsewhere: Array) -> Array:
    """TensorFlow's values at the poles, and for orders that are not whole."""
    at_pole = xp.where((a == 0) | (a % 2 == 1), np.inf, -np.inf)
    result = xp.where((a >= 0) & (x <= 0) & (x == xp.floor(x)), at_pole, elsewhere)
    return xp.where(a == xp.floor(a), result, np.nan)


@binary("Polygamma", "f", lambda g, a, x, z: (None, g * raw.Polygamma(a + 1, x)))
def _polygamma(xp: Backend, a: Array, x: Array) -> Array:
    return polygamma_with_poles(xp, a, x, xp.special.polygamma(a, x))


def _betainc_grad(node: Operation, g: Tensor) -> Any:
    a, b, x = node.inputs
    log_beta = raw.Lgamma(a) + raw.Lgamma(b) - raw.Lgamma(a + b)
    density = raw.Exp((b - 1) * raw.Log1p(-x) + (a - 1) * raw.Log(x) - log_beta)
    return [None, None, rules.unbroadcast(g * density, x)]


op("Betainc", rules.broadcast, same=ALL, kinds="f", grad=_betainc_grad, elementwise=True)(_special("betainc"))


def _is_nonzero(x: Tensor) -> Tensor:
    return raw.Cast(raw.NotEqual(x, 0), DstT=x.dtype)


@binary("Xlogy", "fc", lambda g, x, y, z: (g * raw.Xlogy(_is_nonzero(x), y), g * raw.Xdivy(x, y)))
def _xlogy(xp: Backend, x: Array, y: Array) -> Array:
    return xp.where(x == 0, xp.zeros_like(x), x * xp.log(y))


@binary("Xdivy", "fc", lambda g, x, y, z: (g * raw.Xdivy(_is_nonzero(x), y), g * raw.Xdivy(-x, y * y)))
def _xdivy(xp: Backend, x: Array, y: Array) -> Array:
    return xp.where(x == 0, xp.zeros_like(x), xp.divide(x, y))


@op(
    "ApproximateEqual",
    lambda x, y: Spec(dtypes.bool, shapes.merge(x.shape, y.shape)),
    same=ALL,
    kinds="iufc",
    grad=None,
)
def _approximate_equal(xp: Backend, x: Array, y: Array, *, tolerance: float = 1e-5) -> Array:
    return xp.abs(x - y) < tolerance


def _clip_grad(node: Operation, g: Tensor) -> Any:
    t, low, high = node.inputs
    shares = (t >= low) & (t <= high), t < low, t > high
    return [rules.unbroadcast(raw.SelectV2(share, g, 0), x) for share, x in zip(shares, node.inputs)]


def _clip_rule(t: Spec, low: Spec, high: Spec) -> Spec:
    for bound in (low, high):
        if bound.shape != ():
            shapes.merge(t.shape, bound.shape)
    return t.like(t.shape)


@op("ClipByValue", _clip_rule, same=ALL, kinds="iuf", grad=_clip_grad, exact=True)
def _clip_by_value(xp: Backend, t: Array, clip_value_min: Array, clip_value_max: Array) -> Array:
    return maximum(xp, minimum(xp, t, clip_value_max), clip_value_min)


def _lin_space_rule(start: Spec, stop: Spec, num: Spec) -> Spec:
    for what, x in (("start", start), ("stop", stop), ("num", num)):
        x.dims(0, what)
    if not num.dtype.is_integer:
        raise TypeError(f"num must be an integer, not {num.dtype.name}")
    if num.partial is not None and num.partial <= 0:
        raise ValueError(f"Requires num > 0, but it is {num.partial}")
    return start.like((num.partial,))


@op("LinSpace", _lin_space_rule, same=[0, 1], static=[2], kinds="f", grad=None)
def _lin_space(xp: Backend, start: Array, stop: Array, num: Array) -> Array:
    steps = int(num) - 1
    step = xp.divide(stop - start, max(steps, 1))
    inner = start + xp.rounded(xp.arange(steps, dtype=start.dtype) * step)
    return xp.append(inner, stop if steps else start)
