"""A size as a function of one symbol. Such a function soon repeats itself, so a table of it tells all."""

from __future__ import annotations

import ast
import functools
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

_NAME = re.compile(r"\b[^\W\d]\w*\b(?!\()")


class Curve(NamedTuple):
    """From `start` on, each `period` adds the same amount to it."""

    at: Callable[[np.ndarray], np.ndarray]
    slope: Fraction
    slack: Fraction  # How far it strays from `slope * n` at most.
    start: int = 1
    period: int = 1

    @property
    def settled(self) -> int:
        """From where its sign repeats too."""
        return max(self.start, math.floor(self.slack / abs(self.slope)) + 1) if self.slope else self.start


def names_in(size: object) -> set[str]:
    return set(_NAME.findall(str(size)))


def curve_of(size: object) -> tuple[str, Curve] | None:
    """The symbol of a size and its curve; None if it has several symbols, or is not linear."""
    return _parsed(str(size))


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> tuple[str, Curve] | None:
    """JAX shows an expression's parts only in its text, which is also how it serializes one."""
    names = names_in(text)
    if len(names) != 1:
        return None
    try:
        return names.pop(), _curve(ast.parse(_NAME.sub("n", text), mode="eval").body)
    except _NotLinear:
        return None


class _NotLinear(Exception):
    pass


def _curve(tree: ast.expr) -> Curve:
    match tree:
        case ast.Name():
            return Curve(lambda n: n, Fraction(1), Fraction(0))
        case ast.Constant(int(value)):
            return Curve(lambda n: np.full_like(n, value), Fraction(0), Fraction(value))
        case ast.UnaryOp(ast.USub(), x):
            return _scaled(_curve(x), -1)
        case ast.BinOp(x, ast.Add(), y):
            return _sum(_curve(x), _curve(y))
        case ast.BinOp(x, ast.Sub(), y):
            return _sum(_curve(x), _scaled(_curve(y), -1))
        case ast.BinOp(x, ast.Mult(), y):
            return _scaled(_curve(y), _number(x))
        case ast.Call(ast.Name("floordiv"), [x, y]):
            return _quotient(_curve(x), _number(y))
        case ast.Call(ast.Name("mod"), [x, y]):
            return _sum(_curve(x), _scaled(_quotient(_curve(x), _number(y)), -_number(y)))
        case ast.Call(ast.Name("max"), [x, y]):
            return _larger(_curve(x), _curve(y))
        case ast.Call(ast.Name("min"), [x, y]):
            return _scaled(_larger(_scaled(_curve(x), -1), _scaled(_curve(y), -1)), -1)
    raise _NotLinear


def _number(tree: ast.expr) -> int:
    match tree:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.USub(), x):
            return -_number(x)
    raise _NotLinear


def _scaled(x: Curve, factor: int) -> Curve:
    return x._replace(at=lambda n: x.at(n) * factor, slope=x.slope * factor, slack=x.slack * abs(factor))


def _sum(x: Curve, y: Curve, combine: Callable[..., np.ndarray] = operator.add) -> Curve:
    start, period = max(x.start, y.start), math.lcm(x.period, y.period)
    return Curve(lambda n: combine(x.at(n), y.at(n)), x.slope + y.slope, x.slack + y.slack, start, period)


def _quotient(x: Curve, divisor: int) -> Curve:
    period = x.period * (x.slope * x.period / divisor).denominator
    return Curve(lambda n: x.at(n) // divisor, x.slope / divisor, x.slack / abs(divisor) + 1, x.start, period)


def _larger(x: Curve, y: Curve) -> Curve:
    return _sum(x, y, np.maximum)._replace(
        slope=max(x.slope, y.slope), slack=max(x.slack, y.slack), start=_sum(x, _scaled(y, -1)).settled
    )
