"""Distributions that round, reshape, iterate or warp another."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions import scalar_bijectors
from graphkit.v1.contrib.distributions.bijectors import AffineScalar, Chain
from graphkit.v1.contrib.distributions.compound import (
    ConditionalDistribution,
    Derived,
    TransformedDistribution,
)
from graphkit.v1.contrib.distributions.multivariate import loc_and_scale
from graphkit.v1.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    checked,
    floats,
    salted,
)
from graphkit.v1.distributions.continuous import Normal, Uniform
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import concat, reshape
from graphkit.v1.tensors.math import digamma, exp, floor, lgamma, log, log1p, square


class _Shaped(Derived):
    """Has the shapes of `_source`."""

    _source: Distribution

    def _batch_shape(self) -> TensorShape:
        return self._source.batch_shape

    def _batch_shape_tensor(self) -> Tensor:
        return self._source.batch_shape_tensor()

    def _event_shape(self) -> TensorShape:
        return self._source.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self._source.event_shape_tensor()


@export("contrib.distributions.QuantizedDistribution")
class QuantizedDistribution(_Shaped):
    """The ceiling of a variable, kept between `low` and `high`."""

    def __init__(
        self,
        distribution: Distribution,
        low: Any = None,
        high: Any = None,
        validate_args: bool = False,
        name: str = "QuantizedDistribution",
    ) -> None:
        self.distribution = self._source = distribution
        self._derive(locals(), distribution, name, NOT_REPARAMETERIZED)
        bounds = floats(arrays.zeros([], self.dtype), low, high)[1:]
        self.low, self.high = (None if x is None else self._whole(x) for x in bounds)
        if validate_args and self.low is not None and self.high is not None:
            self.low = checked(self.low, self.low < self.high, "low must be less than high")

    def _whole(self, x: Tensor) -> Tensor:
        return checked(x, raw.Equal(x, floor(x)), "Expected whole numbers") if self.validate_args else x

    def _bounded(self, function: Callable[[Tensor], Tensor], y: Tensor, below: Any, above: Any) -> Tensor:
        result = function(y)
        result = result if self.low is None else raw.SelectV2(y < self.low, below, result)
        return result if self.high is None else raw.SelectV2(y >= self.high, above, result)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self._bounded(raw.Identity, raw.Ceil(self.distribution.sample(n, seed)), self.low, self.high)

    def _cdf(self, y: Tensor) -> Tensor:
        return self._bounded(self.distribution.cdf, floor(y), 0, 1)

    def _log_cdf(self, y: Tensor) -> Tensor:
        return self._bounded(self.distribution.log_cdf, floor(y), -np.inf, 0)

    def _survival_function(self, y: Tensor) -> Tensor:
        return self._bounded(self.distribution.survival_function, raw.Ceil(y), 1, 0)

    def _log_survival_function(self, y: Tensor) -> Tensor:
        return self._bounded(self.distribution.log_survival_function, raw.Ceil(y), 0, -np.inf)

    def _tails(
        self, y: Tensor, lower: Callable[..., Tensor], upper: Callable[..., Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The smaller tail with and without `y`, whose difference is the more precise."""
        y = self._whole(y)
        below, above = lower(y), upper(y)
        return raw.SelectV2(above < below, upper(y - 1), below), raw.SelectV2(
            above < below, above, lower(y - 1)
        )

    def _prob(self, y: Tensor) -> Tensor:
        return raw.Sub(*self._tails(y, self._cdf, self._survival_function))

    def _log_prob(self, y: Tensor) -> Tensor:
        including, excluding = self._tails(y, self._log_cdf, self._log_survival_function)
        return including + log1p(-exp(excluding - including))


@export("contrib.distributions.Autoregressive")
class Autoregressive(_Shaped):
    def __init__(
        self,
        distribution_fn: Callable[..., Distribution],
        sample0: Any = None,
        num_steps: int | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Autoregressive",
    ) -> None:
        self.distribution_fn, self.sample0 = distribution_fn, sample0
        self.distribution0 = self._source = distribution_fn() if sample0 is None else distribution_fn(sample0)
        self.num_steps: Any = self._source.event_shape.num_elements() if num_steps is None else num_steps
        if (self.num_steps or 0) < 1:
            raise ValueError(
                "num_steps must be at least 1, and must be given if the event's size is not known"
            )
        self._derive(locals(), self._source, name)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        # Every step must draw the same noise.
        seed = salted(np.random.randint(2**32 - 1), "autoregressive") if seed is None else seed
        sample = self._source.sample(n, seed)
        for _ in range(self.num_steps):
            sample = self.distribution_fn(sample).sample(seed=seed)
        return sample

    def _log_prob(self, x: Tensor) -> Tensor:
        return self.distribution_fn(x).log_prob(x)


@export("contrib.distributions.BatchReshape")
class BatchReshape(_Shaped):
    def __init__(
        self,
        distribution: Distribution,
        batch_shape: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        self.distribution = self._source = distribution
        wanted = convert_to_tensor(batch_shape, dtypes.int32)
        wanted.shape.assert_has_rank(1)
        members = arrays.zeros(distribution.batch_shape_tensor(), dtypes.bool)
        self._members = reshape(members, wanted)
        self._derive(locals(), distribution, name or f"BatchReshape{distribution.name.strip('/')}")
        for key in ("mean", "mode", "variance", "stddev"):
            setattr(self, f"_{key}", functools.partial(self._statistic, key, 1))
        self._entropy = functools.partial(self._statistic, "entropy", 0)
        self._covariance = functools.partial(self._statistic, "covariance", 2)
        for key in ("log_prob", "prob", "log_cdf", "cdf", "log_survival_function", "survival_function"):
            setattr(self, f"_{key}", functools.partial(self._of_samples, key))

    def _batch_shape(self) -> TensorShape:
        return self._members.shape

    def _batch_shape_tensor(self) -> Tensor:
        return raw.Shape(self._members)

    def _statistic(self, key: str, events: int) -> Tensor:
        sizes = concat([self.batch_shape_tensor(), *[self.event_shape_tensor()] * events], 0)
        return reshape(getattr(self.distribution, key)(), sizes)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        sizes = concat([[n], self.batch_shape_tensor(), self.event_shape_tensor()], 0)
        return reshape(self.distribution.sample(n, seed), sizes)

    def _of_samples(self, key: str, x: Tensor) -> Tensor:
        batch, event = self.batch_shape_tensor(), self.event_shape_tensor()
        x = raw.BroadcastTo(x, raw.BroadcastArgs(raw.Shape(x), concat([batch, event], 0)))
        samples = raw.Shape(x)[: raw.Rank(x) - raw.Size(batch) - raw.Size(event)]
        x = reshape(x, concat([samples, self.distribution.batch_shape_tensor(), event], 0))
        return reshape(getattr(self.distribution, key)(x), concat([samples, batch], 0))


@export("contrib.distributions.Kumaraswamy")
class Kumaraswamy(TransformedDistribution):
    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Kumaraswamy",
    ) -> None:
        quantiles = scalar_bijectors.Kumaraswamy(concentration1, concentration0, validate_args)
        self.concentration1, self.concentration0 = a, b = quantiles.concentration1, quantiles.concentration0
        shares = Uniform(arrays.zeros([], a.dtype), 1, allow_nan_stats=allow_nan_stats)
        super().__init__(shares, quantiles, raw.Shape(a + b), None, validate_args, name)
        self._parameters = dict(locals())

    def _moment(self, n: int) -> Tensor:
        a, b = 1 + n / self.concentration1, self.concentration0
        return b * exp(lgamma(a) + lgamma(b) - lgamma(a + b))

    def _mean(self) -> Tensor:
        return self._moment(1)

    def _variance(self) -> Tensor:
        return self._moment(2) - square(self._moment(1))

    def _entropy(self) -> Tensor:
        """TensorFlow's formula, which is not the entropy."""
        a, b = self.concentration1, self.concentration0
        return 1 - 1 / a + (1 - 1 / b) * (digamma(b + 1) + np.euler_gamma) + log(a * b)

    def _mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        mode = ((a - 1) / (a * b - 1)) ** (1 / a)
        return self._where_defined(mode, (a > 1) & (b > 1), "The mode needs concentrations > 1")


class _Warped(TransformedDistribution):
    def _warp(self, arguments: Mapping[str, Any], loc: Any, scale: Tensor, event_rank: int) -> None:
        self.loc, zero = loc, arrays.zeros([], scale.dtype)
        given = [arguments["skewness"], arguments["tailweight"]]
        _, self.skewness, self.tailweight = floats(
            zero, *(d if x is None else x for x, d in zip(given, (0.0, 1.0)))
        )
        base = arguments["distribution"] or Normal(zero, 1, allow_nan_stats=arguments["allow_nan_stats"])
        if base.dtype != scale.dtype:
            raise TypeError(f"distribution must have dtype {scale.dtype.name}, not {base.dtype.name}")
        if base.batch_shape.ndims or base.event_shape.ndims:
            raise ValueError("distribution must have a scalar batch and a scalar event")
        # Without skew, the points two scales from `loc` stay where they are.
        stretch = 2 * scale / raw.Sinh(math.asinh(2) * self.tailweight)
        warp = Chain(
            [AffineScalar(loc, stretch), scalar_bijectors.SinhArcsinh(self.skewness, self.tailweight)]
        )
        sizes = raw.Shape(stretch + self.skewness + (zero if loc is None else loc))
        batch, event = (sizes[:-1], [sizes[-1]]) if event_rank else (sizes, None)
        super().__init__(base, warp, batch, event, arguments["validate_args"], arguments["name"])
        self._parameters = dict(arguments)


@export("contrib.distributions.SinhArcsinh")
class SinhArcsinh(_Warped):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        skewness: Any = None,
        tailweight: Any = None,
        distribution: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "SinhArcsinh",
    ) -> None:
        shift, self.scale = floats(loc, scale)
        self._warp(locals(), shift, self.scale, 0)


@export("contrib.distributions.VectorSinhArcsinhDiag")
class VectorSinhArcsinhDiag(_Warped):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        skewness: Any = None,
        tailweight: Any = None,
        distribution: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalLinearOperator",
    ) -> None:
        shift, self.scale = loc_and_scale(loc, scale_identity_multiplier, scale_diag)
        self._warp(locals(), shift, self.scale.diag_part(), 1)


class _Conditioned:
    """A distribution or a bijector whose methods all get the same keyword arguments."""

    def __init__(self, inner: Any, conditions: Mapping[str, Any] | None) -> None:
        self._inner, self._conditions = inner, conditions or {}

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        is_formula = callable(found) and "shape" not in name
        return functools.partial(found, **self._conditions) if is_formula else found


def _given_conditions(method: str) -> Callable[..., Tensor]:
    def call(
        self: Any, *args: Any, bijector_kwargs: Any = None, distribution_kwargs: Any = None, **kwargs: Any
    ) -> Tensor:
        plain = TransformedDistribution.__new__(TransformedDistribution)
        vars(plain).update(vars(self))
        plain.bijector = _Conditioned(self.bijector, bijector_kwargs)
        vars(plain)["distribution"] = _Conditioned(self.distribution, distribution_kwargs)
        return getattr(plain, method)(*args, **kwargs)

    return call


@export("contrib.distributions.ConditionalTransformedDistribution")
class ConditionalTransformedDistribution(ConditionalDistribution, TransformedDistribution):
    """Its methods take `bijector_kwargs` and `distribution_kwargs`."""


for _method in "sample log_prob prob log_cdf cdf log_survival_function survival_function quantile".split():
    setattr(ConditionalTransformedDistribution, _method, _given_conditions(_method))
