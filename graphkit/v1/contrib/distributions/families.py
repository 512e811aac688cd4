"""More families of scalars."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.base import Family, checked, floats, positive, salted
from graphkit.v1.distributions.continuous import (
    LOG_TAU,
    Gamma,
    LocationScale,
    open_uniform,
)
from graphkit.v1.distributions.discrete import (
    counted,
    logits_and_probs,
)
from graphkit.v1.nn.activations import softplus
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.math import (
    abs,
    atan,
    digamma,
    erf,
    exp,
    floor,
    lgamma,
    log,
    log1p,
    sigmoid,
    square,
    tan,
)
from graphkit.v1.tensors.random import random_gamma, random_normal, random_poisson, random_uniform


@export("contrib.distributions.Logistic")
class Logistic(LocationScale):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Logistic",
    ) -> None:
        self._place(locals(), *floats(loc, scale))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self._quantile(open_uniform(self, n, seed))

    def _quantile(self, p: Tensor) -> Tensor:
        return (log(p) - log1p(-p)) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self._z(x)
        return -z - 2 * softplus(-z) - log(self.scale)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return -softplus(-z)

    def _entropy(self) -> Tensor:
        return self._full(2 + log(self.scale))

    def _stddev(self) -> Tensor:
        return self._full(self.scale * (math.pi / math.sqrt(3)))


@export("contrib.distributions.Cauchy")
class Cauchy(LocationScale):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Cauchy",
    ) -> None:
        self._place(locals(), *floats(loc, scale))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self._quantile(random_uniform(self._sample_shape(n), dtype=self.dtype, seed=seed))

    def _quantile(self, p: Tensor) -> Tensor:
        return self.loc + self.scale * tan(math.pi * (p - 0.5))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -log1p(square(self._z(x))) - log(math.pi * self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return atan(z) / math.pi + 0.5

    def _entropy(self) -> Tensor:
        return self._full(log(4 * math.pi * self.scale))

    def _mean(self) -> Tensor:
        if not self.allow_nan_stats:
            raise ValueError("A Cauchy distribution has no mean or variance.")
        return self._mode() * np.nan

    _stddev = _mean


@export("contrib.distributions.HalfNormal")
class HalfNormal(Family):
    _of_scalars = True

    def __init__(
        self, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "HalfNormal"
    ) -> None:
        self.scale = positive(floats(scale)[0], "scale", validate_args)
        self._start(locals(), self.scale)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return abs(random_normal(self._sample_shape(n), dtype=self.dtype, seed=seed) * self.scale)

    def _log_prob(self, x: Tensor) -> Tensor:
        return raw.SelectV2(x < 0, -np.inf, log(2 / self.scale) - (LOG_TAU + square(x / self.scale)) / 2)

    def _cdf(self, x: Tensor) -> Tensor:
        return erf(raw.Maximum(x, 0) / self.scale / math.sqrt(2))

    def _quantile(self, p: Tensor) -> Tensor:
        return self.scale * raw.Ndtri((1 + p) / 2)

    def _entropy(self) -> Tensor:
        return log(self.scale / 2) + (LOG_TAU + 1) / 2

    def _mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    def _variance(self) -> Tensor:
        return square(self.scale) * (1 - 2 / math.pi)

    def _mode(self) -> Tensor:
        return raw.ZerosLike(self.scale)


@export("contrib.distributions.InverseGamma")
class InverseGamma(Family):
    _of_scalars = True

    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "InverseGamma",
    ) -> None:
        self._reciprocal = Gamma(concentration, rate, validate_args)
        self.concentration, self.rate = self._reciprocal.concentration, self._reciprocal.rate
        self._start(locals(), self.concentration, self.rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return 1 / self._reciprocal.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._reciprocal.log_prob(1 / x) - 2 * log(x)

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Igammac(self.concentration, self.rate / x)

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a + log(self.rate) + lgamma(a) - (1 + a) * digamma(a)

    def _mean(self) -> Tensor:
        a = self.concentration
        return self._where_defined(self.rate / (a - 1), a > 1, "The mean needs concentration > 1")

    def _variance(self) -> Tensor:
        a = self.concentration
        return self._where_defined(
            square(self.rate / (a - 1)) / (a - 2), a > 2, "The variance needs concentration > 2"
        )

    def _mode(self) -> Tensor:
        return self.rate / (1 + self.concentration)


@export("contrib.distributions.Chi2")
class Chi2(Gamma):
    def __init__(
        self, df: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Chi2"
    ) -> None:
        self.df = floats(df)[0]
        super().__init__(self.df / 2, 0.5, validate_args, allow_nan_stats, name)
        self._parameters = dict(locals())


@export("contrib.distributions.Poisson")
class Poisson(Family):
    _reparameterized = False

    def __init__(
        self,
        rate: Any = None,
        log_rate: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Poisson",
    ) -> None:
        if (rate is None) == (log_rate is None):
            raise ValueError("Must specify exactly one of rate and log_rate.")
        given = floats(rate, log_rate)
        self.rate = exp(given[1]) if rate is None else positive(given[0], "rate", validate_args)
        self.log_rate = log(self.rate) if log_rate is None else given[1]
        self._start(locals(), self.rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random_poisson(self.rate, [n], self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = counted(x, "Samples", self.validate_args)
        return x * self.log_rate - lgamma(1 + x) - self.rate

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Igammac(1 + counted(x, "Samples", self.validate_args), self.rate)

    def _mean(self) -> Tensor:
        return raw.Identity(self.rate)

    _variance = _mean

    def _mode(self) -> Tensor:
        return floor(self.rate)


class _Trials(Family):
    """A count that arises from repeated trials with one chance of success."""

    _reparameterized = False

    def _count(self, arguments: dict[str, Any], total_count: Any) -> None:
        validate = arguments["validate_args"]
        self.logits, self.probs = logits_and_probs(arguments["logits"], arguments["probs"], validate)
        self.total_count = floats(self.logits, total_count)[1]
        self.total_count = (
            checked(self.total_count, self.total_count >= 0, "total_count is negative")
            if validate
            else self.total_count
        )
        self._start(arguments, self.logits, self.total_count)

    def _log_chance(self, successes: Tensor, failures: Tensor) -> Tensor:
        return -raw.MulNoNan(softplus(-self.logits), successes) - raw.MulNoNan(
            softplus(self.logits), failures
        )


@export("contrib.distributions.Binomial")
class Binomial(_Trials):
    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Binomial",
    ) -> None:
        self._count(locals(), total_count)

    def _counts(self, x: Tensor) -> Tensor:
        x = counted(x, "Counts", self.validate_args)
        return self._valid(x, x <= self.total_count, "Counts must not exceed total_count")

    def _log_prob(self, x: Tensor) -> Tensor:
        n, x = self.total_count, self._counts(x)
        return self._log_chance(x, n - x) + lgamma(n + 1) - lgamma(x + 1) - lgamma(n - x + 1)

    def _cdf(self, x: Tensor) -> Tensor:
        left = self.total_count - self._counts(x)
        return raw.SelectV2(left > 0, raw.Betainc(raw.SelectV2(left > 0, left, 1), x + 1, 1 - self.probs), 1)

    def _mean(self) -> Tensor:
        return self.total_count * self.probs

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self.probs)

    def _mode(self) -> Tensor:
        return floor((1 + self.total_count) * self.probs)


@export("contrib.distributions.NegativeBinomial")
class NegativeBinomial(_Trials):
    """The successes before `total_count` failures."""

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "NegativeBinomial",
    ) -> None:
        self._count(locals(), total_count)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        rate = random_gamma([n], self.total_count, exp(-self.logits), self.dtype, seed)
        return random_poisson(rate, [], self.dtype, salted(seed, "negative_binom"))

    def _log_prob(self, x: Tensor) -> Tensor:
        n, x = self.total_count, counted(x, "Counts", self.validate_args)
        return self._log_chance(x, n) + lgamma(n + x) - lgamma(1 + x) - lgamma(n)

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Betainc(
            self.total_count, 1 + counted(x, "Counts", self.validate_args), sigmoid(-self.logits)
        )

    def _mean(self) -> Tensor:
        return self.total_count * exp(self.logits)

    def _variance(self) -> Tensor:
        return self._mean() / sigmoid(-self.logits)

    def _mode(self) -> Tensor:
        return floor(raw.Maximum(self.total_count - 1, 0) * exp(self.logits))


@export("contrib.distributions.Deterministic")
class Deterministic(Family):
    _reparameterized = False

    def __init__(
        self,
        loc: Any,
        atol: Any = None,
        rtol: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Deterministic",
    ) -> None:
        self.loc = convert_to_tensor(loc, name="loc")
        self.atol, self.rtol = (
            convert_to_tensor(0 if x is None else x, self.loc.dtype) for x in (atol, rtol)
        )
        self._slack = self.atol + self.rtol * abs(self.loc)
        if validate_args:
            for tolerance in (self.atol, self.rtol):
                self.loc = checked(self.loc, tolerance >= 0, "atol and rtol must not be negative")
        self._place(locals())

    def _place(self, arguments: dict[str, Any]) -> None:
        self._start(arguments, self.loc)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return raw.BroadcastTo(self.loc, self._sample_shape(n))

    def _prob(self, x: Tensor) -> Tensor:
        return cast(abs(x - self.loc) <= self._slack, self.dtype)

    def _cdf(self, x: Tensor) -> Tensor:
        return cast(x >= self.loc - self._slack, self.dtype)

    def _mean(self) -> Tensor:
        return raw.Identity(self.loc)

    def _variance(self) -> Tensor:
        return raw.ZerosLike(self.loc)

    _mode, _entropy = _mean, _variance


@export("contrib.distributions.VectorDeterministic")
class VectorDeterministic(Deterministic):
    def __init__(
        self,
        loc: Any,
        atol: Any = None,
        rtol: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "VectorDeterministic",
    ) -> None:
        super().__init__(loc, atol, rtol, validate_args, allow_nan_stats, name)

    def _place(self, arguments: dict[str, Any]) -> None:
        self.loc.shape.with_rank_at_least(1)
        self._start(arguments, event=self.loc)

    def _prob(self, x: Tensor) -> Tensor:
        x = self._valid(x, raw.Rank(x) >= 1, "A sample must be a vector")
        x = self._valid(
            x, raw.Equal(raw.Shape(x)[-1:], self.event_shape_tensor()), "A sample has the wrong size"
        )
        return cast(raw.All(abs(x - self.loc) <= self._slack, -1), self.dtype)

    _cdf = Family._undefined

    def _entropy(self) -> Tensor:
        return raw.Sum(self._variance(), -1)
