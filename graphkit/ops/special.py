"""Special functions, and the rarer elementwise ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import ALL, Array, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.arithmetic import binary
from graphkit.ops.unary import unary


def _special(function: str) -> Callable[..., Array]:
    return lambda xp, *inputs: getattr(xp.special, function)(*inputs)


def _erf_slope(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return g * (2 / math.sqrt(math.pi)) * raw.Exp(-raw.Square(x))


def _i1e_slope(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    away = raw.Abs(x) > np.finfo(x.dtype.numpy).eps
    safe = raw.SelectV2(away, x, 1)
    return g * raw.SelectV2(away, raw.BesselI0e(safe) - y * (raw.Sign(safe) + 1 / safe), 0.5)


def _digamma(xp: Backend, x: Array) -> Array:
    return xp.where((x <= 0) & (x == xp.floor(x)), np.inf, xp.special.digamma(x))


unary("Erf", "f", _erf_slope, _special("erf"))
unary("Erfc", "f", lambda g, x, y: -_erf_slope(g, x, y), _special("erfc"))
unary("Ndtri", "f", lambda g, x, y: g * math.sqrt(math.tau) * raw.Exp(raw.Square(y) / 2), _special("ndtri"))
unary("Lgamma", "f", lambda g, x, y: g * raw.Digamma(x), _special("gammaln"))
unary("Digamma", "f", lambda g, x, y: g * raw.Polygamma(1, x), _digamma)
unary("BesselI0e", "f", lambda g, x, y: g * (raw.BesselI1e(x) - raw.Sign(x) * y), _special("i0e"))
unary("BesselI1e", "f", _i1e_slope, _special("i1e"))


def _igamma_slopes(g: Tensor, a: Tensor, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    return g * raw.IgammaGradA(a, x), g * raw.Exp((a - 1) * raw.Log(x) - x - raw.Lgamma(a))


binary("Igamma", "f", _igamma_slopes)(_special("gammainc"))
binary("Igammac", "f", lambda g, a, x, z: _igamma_slopes(-g, a, x, z))(_special("gammaincc"))
binary("IgammaGradA", "f", None, runs=Runs.XLA)(
    lambda xp, a, x: xp.lax.igamma_grad_a(*xp.broadcast_arrays(a, x))
)
binary("Zeta", "f", lambda g, x, q, z: (None, -g * x * raw.Zeta(x + 1, q)))(_special("zeta"))
binary("NextAfter", "f", lambda g, x, y, z: (g, raw.ZerosLike(g)))(lambda xp, x1, x2: xp.nextafter(x1, x2))


@binary("Polygamma", "f", lambda g, a, x, z: (None, g * raw.Polygamma(a + 1, x)))
def _polygamma(xp: Backend, a: Array, x: Array) -> Array:
    result = xp.lax.polygamma(*xp.broadcast_arrays(a, x)) if xp.traced else xp.special.polygamma(a, x)
    return xp.where(a == xp.floor(a), result, np.nan)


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
    return xp.where(x == 0, xp.zeros_like(x), x / y)


@op(
    "ApproximateEqual",
    rules.giving(dtypes.bool, rules.broadcast),
    same=ALL,
    kinds="iufc",
    grad=None,
    elementwise=True,
)
def _approximate_equal(xp: Backend, x: Array, y: Array, *, tolerance: float = 1e-5) -> Array:
    return xp.abs(x - y) < tolerance


def _clip_grad(node: Operation, g: Tensor) -> Any:
    t, low, high = node.inputs
    shares = (t >= low) & (t <= high), t < low, t > high
    return [rules.unbroadcast(raw.SelectV2(share, g, 0), x) for share, x in zip(shares, node.inputs)]


@op("ClipByValue", rules.unchanged, same=ALL, kinds="iuf", grad=_clip_grad, elementwise=True, exact=True)
def _clip_by_value(xp: Backend, t: Array, clip_value_min: Array, clip_value_max: Array) -> Array:
    return xp.maximum(xp.minimum(t, clip_value_max), clip_value_min)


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
    inner = start + xp.arange(steps, dtype=start.dtype) * ((stop - start) / max(steps, 1))
    return xp.append(inner, stop if steps else start)
