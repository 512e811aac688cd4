"""Special functions. ONNX has only erf, so the others are polynomials in float64, fitted to SciPy's."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import converts
from graphkit.backends.onnx.terms import Term
from graphkit.graph import dtypes

Smooth = Callable[[np.ndarray], np.ndarray]
_DEGREE = 40
_BEND = 4.0
_SHIFT = 10  # From here on, a few terms of Stirling's series do.
_STIRLING = special.bernoulli(12)[2::2] / np.arange(2, 13, 2)


def _fitted(function: Smooth, t: Term) -> Term:
    """On [-1, 1], by Clenshaw's recurrence."""
    first, *rest, last = np.polynomial.chebyshev.chebinterpolate(function, _DEGREE).tolist()
    twice, near, far = 2 * t, t.g.constant(last), t.g.constant(0.0)
    for coefficient in reversed(rest):
        near, far = twice * near - far + coefficient, near
    return t * near - far + first


def _on_half_line(function: Smooth, x: Term) -> Term:
    """For a function that has a limit at infinity."""
    return _fitted(lambda t: function(_BEND * (1 + t) / (1 - t)), 1 - 2 * _BEND / (x + _BEND))


@converts("Erfc")
def _erfc(g: Builder, x: Term) -> Term:
    size = abs(x.to(dtypes.float64))
    tail = _on_half_line(lambda z: special.erfcx(z) * (1 + z), size) / (1 + size) * g.Exp(-size * size)
    return g.Where(x < 0, 2 - tail, tail)


@converts("Erf")
def _erf(g: Builder, x: Term) -> Term:
    if x.dtype is not dtypes.float64:
        return g.Erf(x)
    near_zero = x * _fitted(lambda t: special.hyp1f1(0.5, 1.5, -t * t) * 2 / math.sqrt(math.pi), x)
    return g.Where(abs(x) < 1, near_zero, 1 - _erfc(g, x))


@converts("BesselI0e")
def _bessel_0(g: Builder, x: Term) -> Term:
    size = abs(x.to(dtypes.float64))
    return _on_half_line(lambda z: special.i0e(z) * np.sqrt(1 + z), size) / g.Sqrt(1 + size)


@converts("BesselI1e")
def _bessel_1(g: Builder, x: Term) -> Term:
    x = x.to(dtypes.float64)
    ratio = _on_half_line(lambda z: special.i1e(z) / z * (1 + z) ** 1.5, abs(x))
    return g.Where(g.IsInf(x), 0, ratio * (x / (1 + abs(x))) / g.Sqrt(1 + abs(x)))


@converts("Ndtri")
def normal_quantile(g: Builder, p: Term) -> Term:
    """It is smooth in log(-log(p)), from p = 1/2 to the least float."""
    p, low, high = p.to(dtypes.float64), math.log(math.log(2)), math.log(750)
    tail = g.Min(p, 1 - p)
    place = (g.Log(-g.Log(tail)) - low) / (high - low)

    def slope(t: np.ndarray) -> np.ndarray:
        return -special.ndtri_exp(-np.exp(low + (t + 1) / 2 * (high - low))) / ((t + 1) / 2)

    size = g.Where(tail <= 0, np.inf, place * _fitted(slope, 2 * place - 1))
    return g.Where(p < 0.5, -size, size)


def _series(z: Term, coefficients: np.ndarray) -> Term:
    """The sum of each over z to the powers 2, 4 and so on."""
    total = z.g.constant(0.0)
    for coefficient in reversed(coefficients.tolist()):
        total = (total + coefficient) / (z * z)
    return total


def _reflected(g: Builder, x: Term) -> tuple[Term, Term, Term, Term]:
    """Whether x is mirrored at 1/2, the steps from there to `_SHIFT` higher, that end, and the angle."""
    x = x.to(dtypes.float64)
    z = g.Where(x < 0.5, 1 - x, x)
    return x < 0.5, g.trailing(z, 1) + np.arange(float(_SHIFT)), z + _SHIFT, math.pi * (x - g.Round(x))


@converts("Lgamma")
def _log_gamma(g: Builder, x: Term) -> Term:
    is_mirrored, steps, z, angle = _reflected(g, x)
    far = (z - 0.5) * g.Log(z) - z + math.log(math.tau) / 2 + z * _series(z, _STIRLING / np.arange(1, 12, 2))
    found = far - g.reduce("Sum", g.Log(steps), -1)
    found = g.Where(is_mirrored, math.log(math.pi) - g.Log(abs(g.Sin(angle))) - found, found)
    return g.Where(g.IsInf(x), np.inf, g.Where(g.Equal(x, 1) | g.Equal(x, 2), 0, found))


@converts("Digamma")
def _digamma(g: Builder, x: Term) -> Term:
    is_mirrored, steps, z, angle = _reflected(g, x)
    found = g.Log(z) - 0.5 / z - _series(z, _STIRLING) - g.reduce("Sum", 1 / steps, -1)
    found = g.Where(is_mirrored, found - math.pi * g.Cos(angle) / g.Sin(angle), found)
    return g.Where((x <= 0) & g.Equal(x, g.Floor(x)), np.inf, found)
