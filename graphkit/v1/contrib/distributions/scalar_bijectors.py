"""Bijectors of scalars that have parameters or a limited domain."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.bijector_base import Bijector, Formula, bijector
from graphkit.v1.distributions.base import (
    checked,
    floats,
    positive,
)
from graphkit.v1.tensors.arrays import reshape
from graphkit.v1.tensors.math import abs, exp, log, log1p, square


def _within(validate: bool, low: Any, high: Any = None) -> Callable[[Callable[[Tensor], Any]], Any]:
    """Gives functions a check of their argument."""

    def check(x: Tensor) -> Tensor:
        holds = x >= low if high is None else (x >= low) & (x <= high)
        return checked(x, holds, f"The argument must be in [{low}, {'inf' if high is None else high}]")

    return lambda function: (lambda x: function(check(x))) if validate else function


@bijector
class AbsoluteValue(Bijector):
    """Not injective: the inverse gives both sources."""

    _is_injective = False

    def __init__(self, validate_args: bool = False, name: str = "absolute_value") -> None:
        super().__init__(None, True, validate_args, forward_min_event_ndims=0, name=name)
        valid = _within(validate_args, 0)
        self._forward, self._inverse = abs, valid(lambda y: (-y, y))
        self._inverse_log_det_jacobian = valid(lambda y: (raw.Sum(raw.ZerosLike(reshape(y, [-1])), 0),) * 2)


@bijector
class Square(Formula):
    def __init__(self, validate_args: bool = False, name: str = "square") -> None:
        functions = square, raw.Sqrt, lambda x: math.log(2) + log(x)
        super().__init__(0, validate_args, name, *map(_within(validate_args, 0), functions))


@bijector
class PowerTransform(Formula):
    """`(1 + power * x) ** (1 / power)`, which for a power of 0 is `exp`."""

    def __init__(self, power: Any = 0.0, validate_args: bool = False, name: str = "power_transform") -> None:
        self.power = folding.needed_value(convert_to_tensor(power))
        if self.power is None or self.power < 0:
            raise ValueError("power must be known while the graph is built, and must not be negative")
        c = float(self.power)
        valid = _within(validate_args and c > 0, -1 / (c or 1))
        log_of = valid(lambda x: log1p(x * c) / c if c else x)

        def inverse(y: Tensor) -> Tensor:
            logs = log(positive(y, "y", validate_args))
            return raw.Expm1(logs * c) / c if c else logs

        super().__init__(
            0, validate_args, name, lambda x: exp(log_of(x)), inverse, lambda x: (1 - c) * log_of(x)
        )
        self._inverse_log_det_jacobian = lambda y: (c - 1) * log(positive(y, "y", validate_args))


@bijector
class Gumbel(Formula):
    """The distribution function of a Gumbel variable."""

    def __init__(
        self, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool = False, name: str = "gumbel"
    ) -> None:
        self.loc, self.scale = floats(loc, scale)
        self.scale = positive(self.scale, "scale", validate_args)
        z, share = lambda x: (x - self.loc) / self.scale, _within(validate_args, 0, 1)
        functions = lambda x: exp(-exp(-z(x))), share(lambda y: self.loc - self.scale * log(-log(y)))
        super().__init__(0, validate_args, name, *functions, lambda x: -z(x) - exp(-z(x)) - log(self.scale))
        self._inverse_log_det_jacobian = share(lambda y: log(self.scale / (-log(y) * y)))


@export("contrib.distributions.bijectors.weibull.Weibull")
class Weibull(Formula):
    """The distribution function of a Weibull variable."""

    def __init__(
        self, scale: Any = 1.0, concentration: Any = 1.0, validate_args: bool = False, name: str = "weibull"
    ) -> None:
        s, k = (positive(x, "A parameter", validate_args) for x in floats(scale, concentration))
        self.scale, self.concentration, valid = s, k, _within(validate_args, 0)
        super().__init__(
            0,
            validate_args,
            name,
            valid(lambda x: -raw.Expm1(-((x / s) ** k))),
            _within(validate_args, 0, 1)(lambda y: s * (-log1p(-y)) ** (1 / k)),
            valid(lambda x: log(k / s) + (k - 1) * log(x / s) - (x / s) ** k),
        )


@bijector
class Kumaraswamy(Bijector):
    """The quantile function of a Kumaraswamy variable."""

    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        name: str = "kumaraswamy",
    ) -> None:
        super().__init__(None, False, validate_args, forward_min_event_ndims=0, name=name)
        a, b = (positive(x, "A concentration", validate_args) for x in floats(concentration1, concentration0))
        self.concentration1, self.concentration0, share = a, b, _within(validate_args, 0, 1)
        self._forward = share(lambda x: (-raw.Expm1(log1p(-x) / b)) ** (1 / a))
        self._inverse = share(lambda y: 1 - (1 - y**a) ** b)
        self._inverse_log_det_jacobian = share(
            lambda y: log(a * b) + (a - 1) * log(y) + (b - 1) * log1p(-(y**a))
        )


def _hypot_with_one(x: Tensor) -> Tensor:
    small = abs(x) < np.finfo(x.dtype.numpy).eps ** -0.5
    return raw.SelectV2(small, raw.Sqrt(square(raw.SelectV2(small, x, 0)) + 1), abs(x))


@bijector
class SinhArcsinh(Formula):
    def __init__(
        self,
        skewness: Any = None,
        tailweight: Any = None,
        validate_args: bool = False,
        name: str = "SinhArcsinh",
    ) -> None:
        skew, tail = floats(0.0 if skewness is None else skewness, 1.0 if tailweight is None else tailweight)
        self.skewness, self.tailweight = skew, tail = skew, positive(tail, "tailweight", validate_args)
        outward, inward = lambda x: (raw.Asinh(x) + skew) * tail, lambda y: raw.Asinh(y) / tail - skew
        slope = lambda angle, x: log(raw.Cosh(angle(x)) / _hypot_with_one(x))
        functions = lambda x: raw.Sinh(outward(x)), lambda y: raw.Sinh(inward(y))
        super().__init__(0, validate_args, name, *functions, lambda x: slope(outward, x) + log(tail))
        self._inverse_log_det_jacobian = lambda y: slope(inward, y) - log(tail)
