"""Sizes that a graph computes by way of floats or booleans, as in `to_int32(ceil(height / 2))`.

Each such value is followed as an exact fraction. Floats round, so the program still computes them, and checks
that they give the same size.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import jax
import numpy as np

from graphkit.backends.xla.sizes.numbers import each
from graphkit.backends.xla.symbols import Size, is_open
from graphkit.compiler.ir import Node
from graphkit.graph import evaluation

_FINEST = 4096  # The largest denominator that a float constant is taken to have.


class _Inexpressible(Exception):
    pass


@dataclass(frozen=True)
class Ratio:
    top: Size
    bottom: int = 1
    lead: Size = None  # For a comparison, which is 0 or 1: a size that is positive just where it holds.

    def __add__(self, other: Ratio) -> Ratio:
        return _combined(operator.add, self, other)

    def __sub__(self, other: Ratio) -> Ratio:
        return _combined(operator.sub, self, other)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(self.top * other.top, self.bottom * other.bottom)


_ZERO, _ONE = Ratio(0), Ratio(1)


def _combined(combine: Callable[[Size, Size], Size], x: Ratio, y: Ratio) -> Ratio:
    bottom = math.lcm(x.bottom, y.bottom)
    return Ratio(combine(x.top * (bottom // x.bottom), y.top * (bottom // y.bottom)), bottom)


def _ratio(number: Any) -> Ratio:
    if is_open(number):
        return Ratio(number)
    if not math.isfinite(number):
        raise _Inexpressible
    near = Fraction(number).limit_denominator(_FINEST)
    if not math.isclose(near, number, rel_tol=1e-6):
        raise _Inexpressible
    return Ratio(*near.as_integer_ratio())


def _quotient(x: Ratio, y: Ratio) -> Ratio:
    if is_open(y.top) or y.top == 0:
        raise _Inexpressible
    return x * Ratio(*Fraction(y.bottom, y.top).as_integer_ratio())


def _floor(x: Ratio) -> Ratio:
    return Ratio(x.top // x.bottom)


def _ceil(x: Ratio) -> Ratio:
    return Ratio((x.top + x.bottom - 1) // x.bottom)


def _round(x: Ratio) -> Ratio:
    """A half goes to the even neighbour."""
    top, bottom = 2 * x.top, 2 * x.bottom
    return Ratio((top + x.bottom) // (2 * bottom) + (top + 3 * x.bottom - 1) // (2 * bottom))


_maximum = functools.partial(_combined, jax.core.max_dim)
_minimum = functools.partial(_combined, jax.core.min_dim)


def _truncated(x: Ratio) -> Ratio:
    return x if x.bottom == 1 else _floor(_maximum(x, _ZERO)) + _ceil(_minimum(x, _ZERO))


def _less(x: Ratio, y: Ratio, or_equal: bool = False) -> Ratio:
    lead = (y - x).top + or_equal
    return Ratio(jax.core.min_dim(jax.core.max_dim(lead, 0), 1), 1, lead)


def _select(condition: Ratio, x: Ratio, y: Ratio) -> Ratio:
    """Only a choice that stays linear, as that of the larger size. JAX stalls on products of choices."""
    gap = x - y
    if not is_open(condition.top) or not is_open(gap.top):
        return y + condition * gap
    for sign, shift in itertools.product((1, -1), (0, 1)) if condition.lead is not None else ():
        if gap.top == sign * (condition.lead - shift):
            return y + Ratio(sign * jax.core.max_dim(condition.lead - shift, 0), gap.bottom)
    raise _Inexpressible


_ELEMENTWISE: dict[str, Callable[..., Ratio]] = {
    **dict.fromkeys(["Add", "AddV2"], operator.add),
    **dict.fromkeys(["Round", "Rint"], _round),
    **dict.fromkeys(["Select", "SelectV2"], _select),
    **dict.fromkeys(["Minimum", "LogicalAnd"], _minimum),
    **dict.fromkeys(["Maximum", "LogicalOr"], _maximum),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": lambda x: _ZERO - x,
    "Floor": _floor,
    "Ceil": _ceil,
    "FloorDiv": lambda x, y: _floor(_quotient(x, y)),
    "Less": _less,
    "Greater": lambda x, y: _less(y, x),
    "LessEqual": lambda x, y: _less(x, y, or_equal=True),
    "GreaterEqual": lambda x, y: _less(y, x, or_equal=True),
    "Equal": lambda x, y: _ONE - _less(x, y) - _less(y, x),
    "NotEqual": lambda x, y: _less(x, y) + _less(y, x),
    "LogicalNot": lambda x: _ONE - x,
}


def _function(node: Node) -> Callable[..., Ratio] | None:
    name, dtype = node.op.name, node.outputs[0].dtype
    if name == "Cast":
        return _truncated if dtype.is_integer else (lambda x: x) if dtype.is_floating else None
    if name in ("Div", "RealDiv"):
        return _quotient if dtype.is_floating else None
    if name == "Select" and node.inputs[0].type.shape not in ((), node.inputs[1].type.shape):
        return None
    return _ELEMENTWISE.get(name)


def followed(node: Node, arrays: Sequence[np.ndarray]) -> Sequence[np.ndarray] | None:
    """A node's outputs as arrays of ratios, from inputs that are such arrays or constants."""
    if any(value.dtype.kind not in "bif" for value in (*node.inputs, *node.outputs)):
        return None
    try:
        given = [
            x if i in node.static_inputs else each(lambda n: n if isinstance(n, Ratio) else _ratio(n), x)
            for i, x in enumerate(arrays)
        ]
        if function := _function(node):
            return [each(function, *given)]
        if node.op.name in ("Identity", "Pack", "Unpack", "StridedSlice", "Reshape", "ConcatV2", "Squeeze"):
            if not any(given[i].dtype.hasobject for i in node.static_inputs):
                return evaluation.run_kernel(node.op, given, node.attrs, len(node.outputs))
    except _Inexpressible:
        pass
    return None


def whole(ratios: np.ndarray) -> np.ndarray | None:
    """The same numbers as sizes, if they are integers."""
    if any(x.top % x.bottom != 0 for x in ratios.flat):
        return None
    return each(lambda x: x.top // x.bottom, ratios)
