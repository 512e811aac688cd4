"""Elementwise ops of two operands, and those on bits."""

from __future__ import annotations

import functools
import math
import operator

import numpy as np

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.registry import convert_all, converts, same_as
from graphkit.backends.onnx.terms import Operand, Term
from graphkit.graph import dtypes

_RENAMED = {
    "Add AddV2": "Add",
    "LessEqual": "LessOrEqual",
    "GreaterEqual": "GreaterOrEqual",
    "LogicalAnd": "And",
    "LogicalOr": "Or",
    "Invert": "BitwiseNot",
    "SelectV2": "Where",
    **{kind: kind for kind in "Sub Mul Less Greater Equal BitwiseAnd BitwiseOr BitwiseXor".split()},
}
convert_all({names: same_as(kind) for names, kind in _RENAMED.items()})


def _never_nan(x: Term) -> bool:
    return not x.dtype.is_floating or (x.value is not None and not np.isnan(x.value).any())


@converts("Maximum")
def maximum(g: Builder, x: Term, y: Term) -> Term:
    """TensorFlow ignores a NaN in `y`."""
    return g.Max(x, y) if _never_nan(y) else g.Where(x < y, y, x)


@converts("Minimum")
def minimum(g: Builder, x: Term, y: Term) -> Term:
    return g.Min(x, y) if _never_nan(y) else g.Where(y < x, y, x)


def _divisor(g: Builder, y: Term) -> Term:
    """An integer zero may end the process that divides by it."""
    return y if y.dtype.is_floating else g.checked(y, ~g.Equal(y, 0), "Integer division by zero")


@converts("FloorDiv")
def _floor_divide(g: Builder, x: Term, y: Term) -> Term:
    if x.dtype.is_floating:
        return g.Floor(x / y)
    y = _divisor(g, y)
    wide = x.dtype if x.dtype.size >= 4 else dtypes.int32
    size_x, size_y = abs(x).to(wide), abs(y).to(wide)
    return g.Where((x < 0) ^ (y < 0), (1 - size_x - size_y) // size_y, x.to(wide) // y.to(wide))


@converts("FloorMod")
def floor_mod(g: Builder, x: Term, y: Term) -> Term:
    rest = x % _divisor(g, y)
    return g.Where(~g.Equal(rest, 0) & ((rest < 0) ^ (y < 0)), rest + y, rest)


@converts("Pow")
def _power(g: Builder, x: Term, y: Term) -> Term:
    if x.dtype.is_floating:
        return g.Pow(x, y)

    def square(turn: Term, total: Term, base: Term, left: Term) -> list[Operand]:
        return [
            g.count(left > 1) > 0,
            g.Where(g.Equal(left % 2, 1), total * base, total),
            base * base,
            left // 2,
        ]

    # ONNX Runtime would go through floats.
    y = g.checked(y, y >= 0, "Integers to negative integer powers are not allowed")
    return g.loop(square, (x + y) * 0 + 1, x, y)[0]


@converts("Atan2")
def atan2(g: Builder, y: Term, x: Term) -> Term:
    def is_negative(z: Term) -> Term:
        return (z < 0) | (1 / z < 0)

    both_infinite, both_zero = g.IsInf(x) & g.IsInf(y), g.Equal(x, 0) & g.Equal(y, 0)
    acute = g.Atan(g.Where(both_zero, 0, g.Where(both_infinite, 1, abs(y / x))))
    return g.Where(is_negative(x), math.pi - acute, acute) * (1 - 2 * is_negative(y).to(y.dtype))


def _shifted(g: Builder, x: Term, y: Term, direction: str) -> Term:
    """ONNX shifts only unsigned numbers. A negative one is inverted before and after a shift to the right."""
    places = g.Min(g.Max(y, 0), 8 * x.dtype.size - 1).to(dtypes.uint64)
    signs = -(x < 0).to(x.dtype) if direction == "RIGHT" else g.zero(x.dtype)
    moved = g.BitShift(g.BitwiseXor(x, signs).to(dtypes.uint64), places, direction=direction)
    return g.BitwiseXor(moved.to(x.dtype), signs)


@converts("PopulationCount")
def _ones(g: Builder, x: Term) -> Term:
    places = np.arange(8 * x.dtype.size, dtype=np.uint64)
    bits = g.BitwiseAnd(g.BitShift(g.trailing(x.to(dtypes.uint64), 1), places, direction="RIGHT"), 1)
    return g.count(bits, -1)


convert_all(
    {
        "AddN": lambda g, *inputs: functools.reduce(operator.add, inputs),
        "ApproximateEqual": lambda g, x, y, tolerance: abs(x - y).to(dtypes.float64) < tolerance,
        "ClipByValue": lambda g, x, low, high: maximum(g, minimum(g, x, high), low),
        "DivNoNan": lambda g, x, y: g.Where(g.Equal(y, 0), 0, x / y),
        "LeftShift": lambda g, x, y: _shifted(g, x, y, "LEFT"),
        "MulNoNan": lambda g, x, y: g.Where(g.Equal(y, 0), 0, x * y),
        "NotEqual": lambda g, x, y: ~g.Equal(x, y),
        "RealDiv Div TruncateDiv": lambda g, x, y: x / _divisor(g, y),
        "RightShift": lambda g, x, y: _shifted(g, x, y, "RIGHT"),
        "SquaredDifference": lambda g, x, y: (x - y) * (x - y),
        "TruncateMod Mod": lambda g, x, y: x % _divisor(g, y),
        "Xdivy": lambda g, x, y: g.Where(g.Equal(x, 0), 0, x / y),
        "Xlogy": lambda g, x, y: g.Where(g.Equal(x, 0), 0, x * g.Log(y)),
    }
)
